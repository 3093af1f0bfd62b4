"""The prover must refuse everything that it has not really proved."""

import pytest
import sympy
from mcdiarmid.proofs_check import prover
from mcdiarmid.proofs_check.claims import Failed
from mcdiarmid.proofs_check.prover import prove, prove_equal, split_logs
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


def test_roots_of_any_small_order():
    root = x ** sympy.Rational(1, 3)
    prove(3 * root <= x + 2)
    with pytest.raises(Failed, match="does not follow"):
        prove(3 * root <= x + sympy.Rational(199, 100))


@pytest.mark.parametrize(
    ("number", "below", "above"), [(sympy.pi, "3.141592", "3.1415927"), (sympy.E, "2.718281", "2.7182819")]
)
def test_e_and_pi_are_known_to_six_decimals(number, below, above):
    prove(x * number > x * sympy.Rational(below))
    with pytest.raises(Failed, match="does not follow"):
        prove(x * number > x * sympy.Rational(above))
