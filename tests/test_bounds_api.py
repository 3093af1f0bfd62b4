"""The built-in bounds: sample sizes, errors, copying, lazy imports and the generated module."""

import copy
import math
import pickle
import subprocess
import sys
from pathlib import Path

import mpmath as mp
import numba
import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from mcdiarmid import bounds
from mcdiarmid.bounds import expressions as ex
from mcdiarmid.bounds import generated, regenerate

EVERY = pytest.mark.parametrize("bound", bounds.BOUNDS.values(), ids=list(bounds.BOUNDS))


def test_generated_module_is_up_to_date():
    assert Path(generated.__file__).read_text(encoding="utf-8") == regenerate.module_text()


def test_generated_module_loads_no_heavy_library():
    code = "import sys, mcdiarmid.bounds.generated; print({'sympy', 'numpy', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_every_public_name_loads():
    assert all(getattr(bounds, name) is not None for name in dir(bounds))
    assert not hasattr(bounds, "paper")


def test_equation_40_is_derived():
    assert bounds.paper_gini.threshold_expr == 64 * sympy.log(1 / bounds.delta) / (2 * bounds.gap**2)
    closed = {name for name, bound in bounds.BOUNDS.items() if bound.threshold_expr is not None}
    assert closed == {"paper_gini", "hoeffding_gini", "hoeffding_gain"}


def test_step_gain_is_the_textbook_difference_with_limit_zero():
    n = bounds.N
    difference = (n + 1) * sympy.log(n + 1, 2) - n * sympy.log(n, 2)
    assert sympy.expand(sympy.expand_log(bounds.step_gain, force=True).factor(deep=True) - difference) == 0
    assert sympy.limit(bounds.step_gain, n, 0) == 0 == generated.step_gain(0)


def test_shares_sum_to_one_and_rounding_only_shrinks_them():
    telescoped = ex.scale / (ex.index + ex.scale)
    assert sympy.simplify(telescoped - telescoped.subs(ex.index, ex.index + 1) - ex.share) == 0
    for slots in (2, 7, 64):
        sizes = range(1, slots // 2 + 1)
        total = math.fsum(math.comb(slots, s) * math.exp(-generated.subset_nats(slots, s)) for s in sizes)
        assert 1 - 1e-9 < total < 1


@EVERY
@settings(derandomize=True, deadline=None, database=None, max_examples=12)
@given(gap=st.floats(-6, -0.5), delta=st.floats(-300, -1), classes=st.integers(2, 1000))
def test_min_samples_is_exact_in_interval_arithmetic(bound, gap, delta, classes):
    gap, delta = 10**gap, 10**delta
    n = bound.min_samples(gap, delta, classes)
    context = type(mp.iv)()
    context.dps = 100
    names = {"log": context.log, "sqrt": context.sqrt, "E": context.e, "e": context.e}
    enclose = sympy.lambdify(bound.parameters, bound.expr, [names])
    before, at = (enclose(*map(context.mpf, (size, delta, classes))) for size in (n - 1, n))
    assert type(n) is int
    assert at.b < gap <= before.a


@EVERY
def test_min_samples_is_where_epsilon_stays_below_even_around_the_peak(bound):
    curve = bound.epsilon(np.arange(1, 3000), 0.3, 2)
    for gap in [*(curve[1:8] * 1.0001), *(curve[1:8] * 0.9999), curve.max() * 2]:
        failing = np.flatnonzero(curve >= gap)
        assert bound.min_samples(gap, 0.3, 2) == (failing[-1] + 2 if failing.size else 1)


def test_min_samples_at_the_extremes():
    with mp.workdps(700):
        assert (
            bounds.paper_gini.min_samples(1e-6, 1e-300) == int(-32 * mp.log(1e-300) / mp.mpf(1e-6) ** 2) + 1
        )


@pytest.mark.parametrize(
    ("argument", "values"),
    [
        ("n", [0, 0.5, -1, math.nan, math.inf, 10**400, [5, 0], np.array([[5, math.nan]])]),
        ("delta", [0, 1, -0.1, 2, math.nan, [0.5, 1]]),
        ("classes", [1, 0, math.nan, math.inf, None, [2, 1]]),
    ],
)
def test_epsilon_names_a_bad_argument(argument, values):
    for value in values:
        with pytest.raises(ValueError, match=f"^{argument} "):
            bounds.paper_gain.epsilon(**{"n": 10, "delta": 0.1, "classes": 2, argument: value})


@pytest.mark.parametrize(
    ("argument", "value"),
    [("gap", 0), ("gap", -1), ("gap", math.nan), ("gap", math.inf), ("delta", 1), ("classes", 1)],
)
def test_min_samples_names_a_bad_argument(argument, value):
    with pytest.raises(ValueError, match=f"^{argument} "):
        bounds.sharp_gini.min_samples(**{"gap": 0.1, "delta": 0.1, argument: value})


def test_wrong_types_and_options_are_named():
    with pytest.raises(TypeError, match=r"^n "):
        bounds.paper_gini.epsilon("10", 0.1)
    with pytest.raises(TypeError, match=r"^gap "):
        bounds.paper_gini.min_samples([0.1, 0.2], 0.1)
    with pytest.raises(ValueError, match=r"^backend "):
        bounds.paper_gini.compile("jax")
    with pytest.raises(ValueError, match=r"^language "):
        bounds.paper_gini.source("cobol")


def test_arrays_broadcast_and_narrow_types_are_widened():
    bound = bounds.sharp_gini
    assert bound.epsilon([[10], [20]], [0.1, 0.2, 0.3]).shape == (2, 3)
    assert bound.epsilon(10, 0.1, [2, 3]).shape == (2,)
    assert bound.epsilon([], 0.1).shape == (0,)
    expected = bound.epsilon(100, 0.5)
    assert type(expected) is float
    for kind in (np.float32, np.int8, np.uint64):
        assert bound.epsilon(kind(100), np.float32(0.5)) == bound.compile("numba")(kind(100), 0.5) == expected
        assert bound.compile("numpy")(np.array([100], kind), 0.5)[0] == pytest.approx(expected, rel=1e-15)
    assert bound.compile("numpy")([0, 100, math.nan], 0.5).tolist() == [
        math.inf,
        pytest.approx(expected),
        math.inf,
    ]


def test_jitted_code_can_call_a_bound():
    epsilon = bounds.sharp_gain.compile("numba")
    pointer = numba.cfunc("f8(f8, f8, f8)")(bounds.sharp_gain.scalar)
    expected = pytest.approx(bounds.sharp_gain.epsilon(50, 0.1), rel=1e-15)
    assert numba.njit(lambda n: epsilon(n, 0.1))(50) == expected
    assert pointer.ctypes(50, 0.1, 2) == expected


@EVERY
def test_built_in_bounds_carry_their_claim_and_survive_copying(bound):
    assert pickle.loads(pickle.dumps(bound)) is copy.deepcopy(bound) is bound
    assert bound.name.endswith(bound.criterion)
    assert ("No guarantee" in bound.statement) == bound.name.startswith("hoeffding")
    assert "independent" in bound.assumptions[0]
    assert sympy.latex(bound.expr) in bound._repr_latex_()


def test_certified_formulas_pickle_after_use():
    beta = bounds.certified.beta
    beta.compile("numpy")
    assert pickle.loads(pickle.dumps(beta))(3, 5) == beta(3, 5)


def test_plot_draws_each_bound():
    pytest.importorskip("matplotlib")
    chosen = [bounds.paper_gain, bounds.sharp_gain]
    lines = bounds.plot_epsilon(chosen, 0.01, 3, max_n=1e6, gap=0.1).axes[0].lines
    assert [line.get_label() for line in lines] == ["paper_gain", "sharp_gain", "gap = 0.1"]
    for bound, line in zip(chosen, lines, strict=False):
        assert line.get_ydata()[-1] == pytest.approx(bound.epsilon(1e6, 0.01, 3))
