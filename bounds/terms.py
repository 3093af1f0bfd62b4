"""A measure's term as a function of a share, precisely or in doubles, and what a term must satisfy.

Both functions are 0 at shares of 0 and 1, where the expression itself may be undefined.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from itertools import pairwise
from typing import Any

import mpmath
import sympy

from .expressions import p
from .printing import define

DIGITS = 100
LOWEST_PEAK, HIGHEST = 1e-4, 100.0  # trees take gains within 1e-12 of each other as equal
MOST_OPERATIONS = 30  # in a term to differentiate and expand, as opening a saved model does
_mp: Any = mpmath.mp.clone()
_mp.dps = DIGITS
_x = sympy.Dummy(positive=True)

_NEAR_0 = [2.0**-k for k in range(40, 8, -1)]
_SHARES = [*_NEAR_0, *(k / 256 for k in range(1, 256)), *(1 - x for x in reversed(_NEAR_0))]
_FOLDS = {sympy.Add: sum, sympy.Mul: math.prod, sympy.Min: min, sympy.Max: max}


def _value(expr: Any, share: Any) -> Any:
    """In the share's own arithmetic: that of a Fraction, or of mpmath."""
    if expr.is_Symbol:
        return share
    if expr.is_Rational:
        return type(share)(expr.p) / expr.q
    if expr.is_NumberSymbol:
        return +{sympy.E: _mp.e, sympy.pi: _mp.pi}[expr]
    values = [_value(argument, share) for argument in expr.args]
    if expr.func in _FOLDS:
        return _FOLDS[expr.func](values)
    value = {sympy.Pow: pow, sympy.log: _mp.log}[expr.func](*values)
    if value.imag or not abs(value) < math.inf:
        raise ArithmeticError
    return value


def precise(term: Any) -> Callable[[Any], Any]:
    """Exact on Fractions if the term is made of polynomials, and otherwise good to DIGITS."""
    whole = all(power.exp.is_Integer and power.exp > 0 for power in term.atoms(sympy.Pow))
    exact = whole and not term.atoms(sympy.log, sympy.NumberSymbol)

    def at(share: Any) -> Any:
        if isinstance(share, Fraction) and not exact:
            share = _mp.mpf(share.numerator) / share.denominator
        try:
            return _value(term, share) if 0 < share < 1 else 0 * share
        except ArithmeticError:
            raise ValueError(f"term must be real and finite, but is not at p = {float(share):g}") from None

    return at


def _code(expr: Any) -> str:
    if expr.is_Atom:
        return "p" if expr.is_Symbol else f"({float(expr)!r})"
    first, *others = parts = list(map(_code, expr.args))
    if expr.is_Pow and expr.exp.q <= 2:  # whole powers compile to products
        return f"({'sqrt' * (expr.exp.q == 2)}({first}) ** {expr.exp.p})"
    if sign := {sympy.Add: " + ", sympy.Mul: " * ", sympy.Pow: " ** "}.get(expr.func):
        return f"({sign.join(parts)})"
    return f"{expr.func.__name__.lower()}({', '.join([first, *others])})"


def in_doubles(term: Any) -> Callable[[float], float]:
    """Compiled, it is finite whatever the term does between the shares that were checked."""
    code = f"""def term(p):
    value = {_code(term)} if 0.0 < p < 1.0 else 0.0
    return value if 0.0 < value <= {2 * HIGHEST} else 0.0"""
    return define("term", code, {"__name__": __name__, "log": math.log, "sqrt": math.sqrt})


def check(term: Any, scalar: Callable[[float], float]) -> None:
    """Refuse a term that is no impurity's, on a grid of shares."""
    if not term.has(p):
        raise ValueError("term must depend on bounds.p, the share of one class")
    at = precise(term)
    values = [at(_mp.mpf(share)) for share in _SHARES]
    if abs(first := at(_mp.mpf("1e-3000"))) > 1e-13:
        raise ValueError(
            f"term must tend to 0 at p = 0, or absent classes would count; at 1e-3000 it is {float(first):g}"
        )
    with _mp.workdps(10 * DIGITS):
        last = at(1 - _mp.mpf(10) ** (-9 * DIGITS))
    if abs(last) > 1e-13:
        raise ValueError(
            f"term must tend to 0 at p = 1, not {float(last):g}; subtract p times that, which changes no gain"
        )
    points = [(0.0, 0), *zip(_SHARES, values, strict=True), (1.0, 0)]
    slopes = [_mp.mpf(v - u) / (y - x) for (x, u), (y, v) in pairwise(points)]
    bends = [before - after for before, after in pairwise(slopes)]
    for share, bend in zip(_SHARES, bends, strict=True):
        if bend < -1e-80:
            raise ValueError(f"term must be concave, as p*(1 - p) is, but bends upward at p = {share:.3g}")
    if not LOWEST_PEAK <= max(values) <= HIGHEST:
        raise ValueError(
            f"term must peak between {LOWEST_PEAK:g} and {HIGHEST:g}, not at {float(max(values)):g}: scale it"
        )
    for share, value in zip(_SHARES, values, strict=True):
        try:
            close = abs(scalar(share) - value) <= 1e-13
        except (ArithmeticError, TypeError, ValueError):
            close = False
        if not close:
            raise ValueError(f"term loses too many digits in doubles at p = {share:.3g}")


def vanishes(term: Any) -> bool:
    """Whether sympy finds that the term tends to exactly 0 at both ends."""
    try:
        ends = (0, "+"), (1, "-")
        return all(term.subs(p, end) == 0 or sympy.limit(term, p, end, side) == 0 for end, side in ends)
    except (NotImplementedError, TypeError, ValueError):
        return False


def _sign(expr: Any) -> int:
    """1 or -1 if its form shows that `expr` has that sign for every positive x, and else 0."""
    if expr.is_Add:
        if len(signs := set(map(_sign, expr.args))) == 1 and 0 not in signs:
            return signs.pop()
        if not (expr.has(_x) and expr.is_rational_function(_x)):
            return 0
        parts = (set(map(_sign, sympy.Poly(part, _x).coeffs())) for part in expr.as_numer_denom())
        return math.prod(signs.pop() if len(signs) == 1 else 0 for signs in parts)
    if expr.is_Mul:
        return math.prod(map(_sign, expr.args))
    if expr.is_Pow:
        return _sign(expr.base) ** (expr.exp.p % 2 or 2) if expr.exp.is_Integer else max(_sign(expr.base), 0)
    if expr.func is sympy.log:
        return _sign(expr.args[0] - 1)
    return 1 if expr.is_positive else -1 if expr.is_negative else 0


def strictly_concave(term: Any) -> bool:
    """Whether algebra shows that the term is smooth between its zeros at 0 and 1, and bends downward.

    With p = 1/(1 + x), the shares are the positive x, where a sum of positive parts is plainly positive.
    """
    if term.has(sympy.Min, sympy.Max) or sympy.count_ops(term) > MOST_OPERATIONS:
        return False

    def sign(expr: Any) -> int:
        return _sign(expr.xreplace({p: 1 / (1 + _x)}))

    positive = [x.args[0] for x in term.atoms(sympy.log, sympy.Pow) if not (x.is_Pow and x.exp.is_Integer)]
    divisors = [x.base for x in term.atoms(sympy.Pow) if x.exp < 0]
    smooth = all(sign(x) > 0 for x in positive) and all(map(sign, divisors))
    bends = (sympy.Add(*(part.diff(p, 2) for part in parts)) for parts in ([term], sympy.Add.make_args(term)))
    return smooth and any(sign(bend) < 0 for bend in bends) and vanishes(term)
