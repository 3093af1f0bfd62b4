"""Every compiled form, in every language, against formulas typed again here in mpmath."""

import math
from functools import cache, partial
from itertools import product

import exported
import mpmath as mp
import numpy as np
import pytest
import sympy
from mcdiarmid import bounds
from mcdiarmid.bounds import K, N, generated, stirling
from mcdiarmid.bounds.printing import LANGUAGES

# One with a root, a power and a pole at N = 1, which must give infinity there.
ODD = 3 * sympy.sqrt(K) / (N - 1) + sympy.log(N) ** 2 / N ** sympy.Rational(4, 3)
FORMULAS = bounds.BOUNDS | bounds.certified.FORMULAS | {"odd": bounds.from_sensitivity("odd", ODD)}


def log2(x):
    return mp.log(x, 2)


def g(m):
    return (m + 1) * log2(m + 1) - (m * log2(m) if m else 0)


def root(n, nats):
    return mp.sqrt(nats / (2 * n))


def beta(d, nats):
    upper = d + mp.sqrt(2 * d * nats) + nats
    return mp.findroot(lambda b: b - d - d * mp.log(b / d) - nats, upper, solver="newton", maxsteps=200)


def epsilon(spread):
    return lambda n, delta, k: spread(n, k) * root(n, -mp.log(delta))


def odd(n, k):
    return n * (3 * mp.sqrt(k) / (n - 1) + mp.log(n) ** 2 / mp.cbrt(n**4)) if n > 1 else mp.inf


def log_tail(a, b, c, d):
    if a * d <= b * c:
        return mp.inf
    first = mp.binomial(a + b, a) * mp.binomial(c + d, c) / mp.binomial(a + b + c + d, a + c)
    return mp.log(first * (a + 1) * (d + 1) / (a * d - b * c + a + d + 1))


REFERENCE = {
    "paper_gain": epsilon(lambda n, k: 6 * (k * log2(mp.e * n) + log2(2 * n)) + 2 * log2(k)),
    "paper_gini": epsilon(lambda n, k: 8),
    "sharp_gain": epsilon(lambda n, k: 2 * g(n - 1)),
    "sharp_gini": epsilon(lambda n, k: 4 * (n - 1) / n),
    "hoeffding_gain": epsilon(lambda n, k: log2(k)),
    "hoeffding_gini": epsilon(lambda n, k: 1),
    "odd": epsilon(odd),
    "step_gini": lambda n: 2 * n / (n + 1),
    "step_gain": g,
    "beta": beta,
    "share_nats": lambda i, s: mp.log((i + s) * (i + s + 1) / s),
    "subset_nats": lambda m, size: mp.log(mp.floor(m / 2) * mp.binomial(m, size)),
    "log_tail": log_tail,
    "pooling_nats": lambda k: mp.log(2**k - 2),
    "wealth_nats": lambda won, lost, s: -mp.log((1 + s) ** won * (1 - s) ** lost),
    "margin_gini": lambda n, nats, v: 4 * (n - 1) / n * root(n, nats) + v / n,
    "margin_gain": lambda n, nats, v, k: 2 * g(n - 1) * root(n, nats) + v * (k - 1) * log2(mp.e) / n,
    "radius": lambda n, b: mp.sqrt(2 * b / n),
    "shortfall": lambda s, r, t, q: (mp.sqrt(t) + q) ** 2 - max(0, mp.sqrt(s) - r) ** 2,
}
ABSOLUTE = {"subset_nats": 1e-8, "shortfall": 1e-11, "share_nats": 1e-13}
PER_COUNT = {
    "log_tail": 3e-12,
    "wealth_nats": 1e-13,
}  # their terms cancel, so the margin grows with the counts

# For each argument: its edge values, the decades to sample, and whether it is whole.
RANGES = {
    "n": ([1, 2, 3, 1e15, 1e30], (0, 15), True),
    "delta": ([5e-324, 1e-300, 0.05, 1 - 2**-53], (-20, 0), False),
    "classes": ([2, 1e6], (0.4, 3), True),
    "dof": ([1, 2, 1e8, 1e16], (0, 4), True),
    "nats": ([1e-9, 1e-3, 1e5, 1e30], (-3, 5), False),
    "index": ([0, 1e15], (0, 9), True),
    "scale": ([1e-9, 1], (-1, 6), False),
    "slots": ([2, 3, 1e4], (0.4, 4), True),
    "size": ([1, 5000], (0, 2), True),
    "branches": ([1, 2], (0.4, 4), True),
    "beta": ([1e-9, 1e9], (0, 8), False),
    "stake": ([1e-9, 0.75, 0.9], (-3, -0.1), False),
} | dict.fromkeys(["gain", "radius", "rival_gain", "rival_radius"], ([0, 1], (-12, 0), False))
RANGES |= dict.fromkeys(["a", "b", "c", "d", "won", "lost"], ([0, 1, 1e15], (0, 9), True))


@cache
def cases(name):
    """Valid points with their exact values, then invalid points with infinity."""
    arguments = FORMULAS[name].arguments
    rng = np.random.default_rng(0)
    columns = []
    for _, decades, whole in map(RANGES.get, arguments):
        values = 10 ** rng.uniform(*decades, 250)
        columns.append((values.round() if whole else values).tolist())
    points = [*product(*(map(float, RANGES[a][0]) for a in arguments)), *zip(*columns, strict=True)]
    if name == "subset_nats":
        points = [(slots, min(size, slots // 2)) for slots, size in points]
    if name == "log_tail":  # nearly independent tables, where the series is longest
        points += [(n + 1, n, n, n) for n in (10.0**power for power in range(15))]
    if name.startswith("step"):
        points.append((0.0,))
    with mp.workdps(100):
        found = [(point, REFERENCE[name](*map(mp.mpf, point))) for point in points]
    special = {"n": [] if name.startswith("step") else [0.0, 0.5], "delta": [0.0, 1.0, 2.0], "size": [1e5]}
    special |= {"classes": [1.0], "dof": [0.0], "nats": [0.0], "scale": [0.0], "stake": [0.0, 1.0]}
    usual = points[-2]
    for i, argument in enumerate(arguments):
        unused = argument == "classes" and not FORMULAS[name].expr.has(K)
        for bad in [math.nan, -1.0, -math.inf, *[math.inf] * (not unused), *special.get(argument, [])]:
            found.append(((*usual[:i], bad, *usual[i + 1 :]), mp.inf))
    return found


def check(name, results):
    with mp.workdps(100):
        for (point, exact), result in zip(cases(name), map(float, results), strict=True):
            counts = 1 + sum(point) if name in PER_COUNT and exact < mp.inf else 0
            slack = 1e-12 * abs(exact) + ABSOLUTE.get(name, 0) + PER_COUNT.get(name, 0) * counts
            assert exact <= result <= exact + slack, (name, point)


def points(name):
    return [point for point, _ in cases(name)]


@pytest.mark.parametrize("name", FORMULAS)
def test_python_forms_are_never_below_and_within_1e_12(name):
    for function in (FORMULAS[name], getattr(generated, name, FORMULAS[name].scalar)):
        check(name, [function(*point) for point in points(name)])


@pytest.mark.parametrize("name", FORMULAS)
def test_numpy_form_on_columns_and_on_one_array(name):
    function = FORMULAS[name].compile("numpy")
    with np.errstate(all="raise"):
        check(name, function(*np.array(points(name)).T))
        check(name, [function(np.array([first]), *rest)[0] for first, *rest in points(name)])


@pytest.mark.parametrize("name", FORMULAS)
def test_numba_form(name):
    function = FORMULAS[name].compile("numba")
    check(name, [function(*point) for point in points(name)])


@pytest.mark.parametrize("name", FORMULAS)
def test_the_expression_itself_is_the_reference(name):
    for point, exact in cases(name)[::7]:
        if exact != mp.inf:
            assert mp.almosteq(FORMULAS[name].exact(*point, digits=100), exact, 1e-30, 1e-30), point


def test_beta_is_tight_where_newton_starts_worst():
    with mp.workdps(40):
        for nats in np.geomspace(0.01, 100, 200):
            exact = beta(mp.mpf(1), mp.mpf(nats))
            assert exact <= generated.beta(1, nats) <= exact * (1 + 5e-13)


@pytest.mark.parametrize("language", ["python", *exported.COMPILED])
def test_printed_source_compiles_and_keeps_the_promise(language, tmp_path):
    calls, lines = [], []
    for number, (name, formula) in enumerate(FORMULAS.items()):
        calls.append(f"mcdiarmid_{name}({', '.join(f'a[{i + 1}]' for i in range(len(formula.arguments)))})")
        lines += [[number, *point] for point in points(name)]
    results = iter(exported.run(language, partial(bounds.source, FORMULAS.values()), calls, lines, tmp_path))
    for name in FORMULAS:
        check(name, [next(results) for _ in points(name)])


def test_stirlings_series_errs_by_a_small_part_of_the_margins():
    namespace = vars(math).copy()
    exec(stirling.definition(LANGUAGES["python"]), namespace)
    with mp.workdps(40):
        for x in [*range(1, 200), *np.geomspace(1, 1e30, 500).tolist()]:
            error = abs(namespace["mcdiarmid_log_gamma"](x) - mp.loggamma(x))
            assert error < 1e-14 + 6e-16 * x * math.log(x + 8), x
