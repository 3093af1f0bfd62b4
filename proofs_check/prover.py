"""Prove statements about sympy expressions, for all real values of their symbols, with Z3.

Z3 decides polynomial inequalities over the reals. It knows no logarithms, so each one is split
into logarithms of irreducible factors, and each of those becomes an unknown real. Only these facts
about ln are taken as given:

1. ln(xy) = ln x + ln y for positive x and y, ln 1 = 0 and ln e = 1;
2. the *tangent* inequality ln z <= z - 1, at the positive points that a proof lists, and at 1/q for each
   prime q whose logarithm occurs.

The numbers e and pi are unknowns too, of which six decimals are given.

A proof also has to show that its hypotheses can be met, that what it takes the logarithm of is
positive, what it takes the root of is not negative and what it divides by is not zero. Integer
symbols range over the reals. Anything but a clear answer from Z3 is a failure.
"""

import operator
from collections.abc import Iterable
from functools import reduce
from typing import Any

import z3

from .claims import Failed, require
from .symbolic import sympy

SECONDS = 60
FINEST_ROOT = 20

_OPERATORS = {
    sympy.Add: operator.add,
    sympy.Mul: operator.mul,
    sympy.Le: operator.le,
    sympy.Lt: operator.lt,
    sympy.Ge: operator.ge,
    sympy.Gt: operator.gt,
    sympy.Eq: operator.eq,
    sympy.And: z3.And,
    sympy.Or: z3.Or,
    sympy.Min: lambda x, y: z3.If(x <= y, x, y),
    sympy.Max: lambda x, y: z3.If(x >= y, x, y),
}


class Untranslatable(Failed):
    """Z3 could not even be asked."""


def _split_log(argument: Any) -> Any:
    """ln(argument) as a sum over its irreducible factors."""
    total = sympy.S.Zero
    for sign, part in zip((1, -1), sympy.together(argument).as_numer_denom(), strict=True):
        number, factors = sympy.factor_list(part) if part.free_symbols else (1, [part.as_base_exp()])
        for factor, power in [(sympy.sympify(number), 1), *factors]:
            primes = sympy.factorrat(factor) if factor.is_Rational else {factor: 1}
            total += sign * power * sum(times * sympy.log(prime) for prime, times in primes.items())
    return total


def split_logs(expr: Any) -> Any:
    """`expr` with every logarithm split by the product rule."""
    return sympy.sympify(expr).replace(sympy.log, _split_log)


class _Translation:
    """Z3 terms for sympy expressions, with the facts that define new unknowns and the side conditions."""

    def __init__(self, seconds: float) -> None:
        self.context, self.seconds = z3.Context(), seconds
        self.unknowns: dict[Any, Any] = {}
        self.facts: list[Any] = []
        self.conditions: list[Any] = []

    def __call__(self, expr: Any) -> Any:
        if expr in (sympy.true, sympy.false):
            return z3.BoolVal(bool(expr), self.context)
        if expr.is_Rational:
            return z3.RealVal(str(expr), self.context)
        if expr.func in _OPERATORS:
            return reduce(_OPERATORS[expr.func], map(self, expr.args))
        if expr.is_Pow and expr.exp.is_Rational and expr.exp.q <= FINEST_ROOT:
            base = self(expr.base) if expr.exp.q == 1 else self.root(expr.base, expr.exp.q)
            power = reduce(operator.mul, [base] * abs(expr.exp.p))
            if expr.exp > 0:
                return power
            self.conditions.append(base != 0)
            return 1 / power
        if expr.is_Symbol:
            unknown = self.unknown(expr)
            if expr.is_nonnegative:
                self.facts.append(unknown > 0 if expr.is_positive else unknown >= 0)
            return unknown
        if expr.func is sympy.log:
            self.conditions.append(self(expr.args[0]) > 0)
            if expr.args[0].is_Integer:
                self.facts.append(self.unknown(expr) >= self(1 - 1 / expr.args[0]))  # the tangent at 1/q
            return self.unknown(expr)
        if expr in (sympy.E, sympy.pi):
            scaled, digits = 10**6 * self.unknown(expr), int(10**6 * expr)
            self.facts += [scaled > digits, scaled < digits + 1]
            return self.unknown(expr)
        raise Untranslatable(f"cannot translate {expr} for Z3")

    def unknown(self, expr: Any) -> Any:
        if expr not in self.unknowns:
            self.unknowns[expr] = z3.FreshReal("x", self.context)
        return self.unknowns[expr]

    def root(self, expr: Any, order: int) -> Any:
        power, root = self(expr), self.unknown(sympy.Pow(expr, sympy.Rational(1, order), evaluate=False))
        self.conditions.append(power >= 0)
        self.facts.append(z3.Implies(power >= 0, z3.And(root >= 0, z3.Product([root] * order) == power)))
        return root

    def model(self, about: Any, *formulas: Any) -> str | None:
        """Values that satisfy the facts and the formulas, or None if there are none."""
        solver = z3.SolverFor("QF_NRA", ctx=self.context)
        solver.set(timeout=int(1000 * self.seconds))
        solver.add(*self.facts, *formulas)
        answer = solver.check()
        if answer == z3.unsat:
            return None
        require(answer == z3.sat, f"Z3 could not decide {about}: {solver.reason_unknown()}")
        found = solver.model()
        return ", ".join(f"{name} = {found.eval(x, True)}" for name, x in self.unknowns.items())


def prove(
    goal: Any,
    given: Iterable[Any] = (),
    tangents: Iterable[Any] = (),
    *,
    about: Iterable[Any] = (),
    seconds: float = SECONDS,
) -> None:
    """Prove `goal` wherever all of `given` hold, or raise `Failed`.

    The proof may use ln z <= z - 1 at each z in `tangents`. The expressions `about` must be defined too.
    """
    to_z3, goal, given = _Translation(seconds), sympy.sympify(goal), list(given)
    hypotheses = [to_z3(split_logs(hypothesis)) for hypothesis in given]
    axioms = [to_z3(split_logs(sympy.log(z))) <= to_z3(split_logs(z)) - 1 for z in tangents]
    conclusion = to_z3(split_logs(goal))
    for part in sympy.Tuple(goal, *given, *about).atoms(sympy.log, sympy.Pow):
        to_z3(split_logs(part))  # a part that cancels still has its side condition
    defined = z3.And(*to_z3.conditions, to_z3.context)
    where = to_z3.model(goal, *hypotheses, z3.Not(defined))
    require(where is None, f"{goal} is not shown to be defined at {where}")
    require(to_z3.model(goal, *hypotheses, *axioms) is not None, f"the hypotheses of {goal} cannot be met")
    where = to_z3.model(goal, *hypotheses, *axioms, defined, z3.Not(conclusion))
    require(where is None, f"{goal} does not follow; Z3 offers {where}")


def prove_equal(left: Any, right: Any, given: Iterable[Any] = ()) -> None:
    """Prove an identity: sympy cancels what it can, and Z3 shows that what is left is zero."""
    rest = sympy.cancel(sympy.expand(split_logs(left - right), log=False))
    prove(sympy.Eq(rest, 0, evaluate=False), given, about=[left, right])
