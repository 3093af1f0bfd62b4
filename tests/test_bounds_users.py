"""Users' own bounds: what is accepted, what is refused, and reading them from untrusted data."""

import json
import math
import pickle

import numba
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from mcdiarmid import bounds
from mcdiarmid.bounds import Bound, K, N, from_sensitivity
from sympy import Rational, log, sqrt


def test_a_constant_becomes_a_whole_bound():
    mine = from_sensitivity("mine", 2 / N, "gini")
    assert mine.epsilon(100, 0.05) == pytest.approx(2 * math.sqrt(math.log(20) / 200), rel=1e-12)
    assert mine.threshold_expr == 2 * log(1 / bounds.delta) / bounds.gap**2
    assert mine.min_samples(0.1, 0.05) == math.ceil(200 * math.log(20))
    assert "not checked" in mine.assumptions[-1]


@pytest.mark.parametrize(
    "c",
    [
        *(bound.sensitivity for bound in bounds.BOUNDS.values()),
        2.5 / N**0.75,
        sympy.pi * K / (N + K),
        1 / N**2,
    ],
    ids=str,
)
def test_bounds_round_trip_by_value(c):
    mine = from_sensitivity("mine", c, "gain")
    loaded = Bound.from_data(json.loads(json.dumps(mine.to_data())))
    assert loaded == mine and hash(loaded) == hash(mine)
    assert loaded.source("c") == mine.source("c")
    spread = float(sympy.sympify(N * c).subs({N: 70, K: 3}))
    assert loaded.epsilon(70, 0.1, 3) == pytest.approx(spread * math.sqrt(math.log(10) / 140), rel=1e-12)


def test_equality_is_by_name_constant_and_criterion():
    mine = from_sensitivity("mine", 2 / N)
    mine.compile("numpy")
    assert mine == pickle.loads(pickle.dumps(mine)) == from_sensitivity("mine", 2.0 / sympy.Symbol("N"))
    for other in [("yours", 2 / N), ("mine", 3 / N), ("mine", 2 / N, "gini")]:
        assert mine != from_sensitivity(*other)


@pytest.mark.parametrize(
    ("c", "reason"),
    [
        (0, "positive"),
        (-1 / N, "positive"),
        ((N - 5) / N**2, "positive"),
        (sqrt(100 - N) / N**2, "positive"),
        (1 / (N - 2) ** 2, "finite"),
        (1, "tend to 0"),
        (1 / sqrt(N), "tend to 0"),
        (1 / N + Rational(1, 10**9) / sqrt(N), "tend to 0"),
        (1 / N + 10**4 / (10**6 + (N - 5000) ** 2), "rise again"),
        (2 * ((N + 1) * log(N + 1, 2) - N * log(N, 2)) / N, "loses too many digits"),
        ((N**15 + 1) / N**16, "in doubles"),
        (bounds.delta / N, "only N, K"),
        (sympy.sin(N) / N, "only N, K"),
        (math.nan, "only N, K"),
        (2**-N, "exponents"),
        (N ** (-0.6667), "Rational"),
    ],
    ids=str,
)
def test_unsound_constants_are_refused(c, reason):
    with pytest.raises(ValueError, match=reason):
        from_sensitivity("mine", c)


def test_text_is_never_parsed():
    with pytest.raises(TypeError, match=r"^c "):
        from_sensitivity("mine", "2 / N")
    with pytest.raises(ValueError, match=r"^criterion "):
        from_sensitivity("mine", 2 / N, "entropy")


@pytest.mark.parametrize(
    "name",
    [
        "",
        "a b",
        "f(){}//",
        "x\n",
        "1x",
        "é",
        "_value",
        "x" * 65,
        "lambda",
        "double",
        "fn",
        "log",
        "sharp_gini",
    ],
)
def test_names_cannot_break_printed_code(name):
    with pytest.raises(ValueError, match=r"^name "):
        from_sensitivity(name, 2 / N)


@pytest.mark.parametrize("name", ["n", "np", "delta", "isinstance"])
def test_names_that_printed_code_also_uses_still_work(name):
    mine = from_sensitivity(name, 8 / N)
    assert mine.epsilon(9, 0.1) == pytest.approx(mine.epsilon([9], 0.1)[0]) == bounds.paper_gini(9, 0.1)


def test_a_pole_between_grid_points_gives_infinity_and_does_not_raise():
    mine = from_sensitivity("mine", 1 / N + Rational(1, 10**9) / (N - 777) ** 2)
    assert (
        mine.scalar(777, 0.1, 2) == numba.cfunc("f8(f8, f8, f8)")(mine.scalar).ctypes(777, 0.1, 2) == math.inf
    )


def nested(levels, wrap, tree="N"):
    for _ in range(levels):
        tree = wrap(tree)
    return tree


@pytest.mark.parametrize(
    "tree",
    [
        "__import__('os').getcwd()",
        ["sin", "N"],
        ["log"],
        ["ratio", 1, 0],
        ["ratio", "1", "2"],
        ["pow", 10, 10**9],
        ["pow", "N", "N"],
        ["pow", 0, -1],
        ["pow", ["ratio", 2**120 + 1, 3**70 + 2], ["ratio", 500, 997]],
        ["mul", *(["pow", 12, ["ratio", q // 9, q]] for q in (97, 89, 83, 79, 73, 71))],
        ["add", *["N"] * 10_000],
        [["add"], "N", "N"],
        nested(5000, lambda t: ["log", t]),
        nested(60, lambda t: ["mul", t, t]),
        nested(9, lambda t: ["pow", ["add", t, 1], 30], 9),
        2**200,
        0.5,
        None,
        {},
    ],
    ids=lambda tree: type(tree).__name__,
)
def test_malformed_or_oversized_trees_are_refused(tree):
    with pytest.raises(ValueError, match=r"^c"):
        Bound.from_data({"name": "mine", "criterion": None, "sensitivity": tree})


def test_data_cannot_pass_another_constant_off_as_built_in():
    genuine = bounds.paper_gini.to_data()
    for data in [genuine | {"sensitivity": ["pow", "N", -1]}, genuine | {"criterion": "gain"}, {}, [], None]:
        with pytest.raises(ValueError):
            Bound.from_data(data)


TREES = st.recursive(
    st.sampled_from(["N", "N", "K", "e", 1, 2, -1, -3, 0, ["ratio", 1, 2]]),
    lambda trees: (
        st.tuples(st.sampled_from(["add", "mul"]), trees, trees)
        | st.tuples(st.just("log"), trees)
        | st.tuples(st.just("pow"), trees, st.sampled_from([-1, 2, ["ratio", 1, 2], ["ratio", -1, 3]]))
    ),
    max_leaves=6,
)


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(TREES, st.integers(2, 10**15), st.integers(2, 500))
def test_any_tree_is_refused_or_keeps_the_promise(tree, n, classes):
    try:
        mine = Bound.from_data(
            {"name": "f", "criterion": None, "sensitivity": ["mul", tree, ["pow", "N", -1]]}
        )
    except ValueError as error:
        assert str(error).startswith("c")
    else:
        exact = mine.exact(n, 0.01, classes)
        assert exact <= mine.scalar(n, 0.01, classes) <= exact * (1 + 1e-12)
