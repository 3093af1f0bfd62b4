"""The prover must refuse everything that it has not really proved."""

import pytest
import sympy
from mcdiarmid.proofs_check import prover
from mcdiarmid.proofs_check.claims import Failed
from mcdiarmid.proofs_check.prover import prove, prove_by_slope, prove_equal, split_logs
from sympy import log, sqrt

x, y = sympy.symbols("x y", positive=True)
t = sympy.Symbol("t", real=True)


def test_a_false_inequality_fails_with_values():
    prove(x**2 + y**2 >= 2 * x * y)
    with pytest.raises(Failed, match=r"does not follow.*x = "):
        prove(x**2 + y**2 >= 3 * x * y)


def test_logarithms_need_their_tangent():
    prove(log(x + 1) >= x / (x + 1), tangents=[1 / (x + 1)])
    with pytest.raises(Failed, match="does not follow"):
        prove(log(x + 1) >= x / (x + 1))


@pytest.mark.parametrize(
    "argument", [12 * x**2 / (y + 1), sympy.E * x, 1 + 1 / x, x**2 + x * y, sympy.S(9) / 8]
)
def test_splitting_a_logarithm_keeps_its_value(argument):
    at = {x: 2.5, y: 0.3}
    assert float(split_logs(log(argument)).subs(at)) == pytest.approx(float(log(argument).subs(at)))


def test_contradictory_hypotheses_prove_nothing():
    with pytest.raises(Failed, match="cannot be met"):
        prove(x > y, [x > 2, x < 1])


@pytest.mark.parametrize("part", [log(t), sqrt(t), 1 / t, log(x - 1)])
def test_an_undefined_expression_proves_nothing(part):
    with pytest.raises(Failed, match="not shown to be defined"):
        prove_equal(part, part)
    prove_equal(part, part, [t > 0, x > 1])


def test_a_tangent_must_be_at_a_positive_point():
    with pytest.raises(Failed, match="not shown to be defined"):
        prove(t**2 + t + 1 > 0, tangents=[t])


@pytest.mark.parametrize("goal", [sympy.sin(x) < x, x > 0.1 * x + y - y**2 - 1])
def test_unknown_functions_and_floats_are_refused(goal):
    with pytest.raises(Failed, match="cannot translate"):
        prove(goal)


def test_unknown_is_a_failure(monkeypatch):
    monkeypatch.setattr(prover.z3.Solver, "check", lambda self: prover.z3.unknown)
    with pytest.raises(Failed, match="could not decide"):
        prove(x**2 + y**2 >= 2 * x * y)


def test_slope_proves_both_sides_of_a_zero():
    prove_by_slope(x - 1 - log(x), x, 1, [])


@pytest.mark.parametrize(
    ("expr", "zero", "given"),
    [
        (log(x) - x + 1, 1, []),
        (x - 2 - log(x), 1, []),
        (t**2 * (t - 3) ** 2 - t**2, 0, [t >= sympy.Rational(7, 2)]),
    ],
    ids=["falls", "does not vanish", "falls between the zero and the domain"],
)
def test_slope_refuses(expr, zero, given):
    with pytest.raises(Failed, match="does not follow"):
        prove_by_slope(expr, *expr.free_symbols, zero, given)
