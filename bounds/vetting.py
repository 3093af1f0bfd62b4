"""What a user's bound must satisfy before it is compiled, saved or given to a tree.

The shape and the rounding are checked on a grid of N and K against mpmath. That is a test, not a proof,
and nothing here can tell whether c really bounds the effect of one example.
"""

import keyword
import re
from decimal import Decimal
from itertools import pairwise
from math import inf
from typing import Any

import sympy
from sympy.codegen.cfunctions import log1p

from .expressions import K, N
from .formula import LARGEST, MARGIN, Formula

SIZES = sorted({*range(2, 33), *(round(1.37**k) for k in range(11, 112)), *(10**k for k in range(16, 30))})
_CLASSES = (2, 3, 10, 1000, 10**6)
_DELTA = 0.05  # delta only scales epsilon

_KNOWN = {sympy.Ne: "is_nonzero", sympy.Gt: "is_positive", sympy.Ge: "is_nonnegative"}

# Words of C, Java and Rust, and the names that printed code relies on.
_RESERVED = """abstract as assert async auto await become bool boolean box break byte case catch char class
const continue crate default do double dyn else enum extends extern false final finally float fn for gen goto
if impl implements import in inline instanceof int interface let long loop macro main match mod move mut
native new null override package priv private protected pub public ref register restrict return self Self
short signed sizeof static strictfp struct super switch synchronized this throw throws trait transient true
try type typedef typeof union unsafe unsized unsigned use virtual void volatile where while yield
floor fmax inf INFINITY lgamma log log1p log2 max pow sqrt"""


def check_name(name: Any) -> None:
    """The name becomes a function's name in four languages."""
    if not isinstance(name, str):
        raise TypeError(f"name must be a string, not {type(name).__name__}")
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,63}", name):
        raise ValueError(f"name must be a letter, then up to 63 letters, digits or _, not {name[:80]!r}")
    if keyword.iskeyword(name) or name in _RESERVED.split():
        raise ValueError(f"name {name!r} is reserved in Python, C, Java or Rust")


def hazards(stable: Any) -> list[Any]:
    """The conditions, innermost first, under which no division, root or logarithm in it can fail."""
    valid = {N: 1 + sympy.Dummy(nonnegative=True), K: 2 + sympy.Dummy(nonnegative=True)}
    needed: list[Any] = []
    parts: Any = sympy.postorder_traversal(stable)
    for part in parts:
        if part.is_Pow and part.exp.is_Integer:
            needed += [(sympy.Ne, part.base, 0)] * bool(part.exp < 0)
        elif part.is_Pow:
            needed.append((sympy.Gt if part.exp < 0 else sympy.Ge, part.base, 0))
        elif part.func in (sympy.log, log1p):
            needed.append((sympy.Gt, part.args[0], 0 if part.func is sympy.log else -1))
    return [
        relation(value, end, evaluate=False)
        for relation, value, end in dict.fromkeys(needed)
        if not value.is_number and not getattr((value - end).xreplace(valid), _KNOWN[relation])
    ]


def check_values(bound: Formula) -> None:
    """Refuse an epsilon that is not positive, unimodal, vanishing and accurate in doubles."""
    for classes in _CLASSES if bound.expr.has(K) else _CLASSES[:1]:
        exact = {n: _exact(bound, n, classes) for n in [1, *SIZES, int(LARGEST)]}
        falls = [after < before for before, after in pairwise(exact.values())]
        if not (falls[-1] and _exact(bound, 10**600, classes) < 0.9 * _exact(bound, 10**300, classes)):
            raise ValueError("c must fall faster than 1/sqrt(N), or epsilon does not tend to 0")
        if falls != sorted(falls):
            n = SIZES[falls.index(False, falls.index(True)) - 1]
            raise ValueError(f"c makes epsilon rise again after N = {n}; once falling, it must keep falling")
        for n, value in exact.items():
            _check_rounding(bound, n, classes, value)
    for n in (2, int(LARGEST)):  # where a power would overflow first
        _check_rounding(bound, n, LARGEST, _exact(bound, n, LARGEST))


def _exact(bound: Formula, n: int, classes: float) -> Any:
    try:
        value = bound.exact(n, _DELTA, classes, digits=60 + n.bit_length() // 2)
    except (ArithmeticError, NotImplementedError, TypeError):
        value = None
    if value is None or value.imag or not (value.real >= 0 if n == 1 else 0 < value.real < inf):
        raise ValueError(
            f"c must be positive and finite, but is not at N = {Decimal(n):.6g}, K = {classes:g}"
        )
    return value.real


def _check_rounding(bound: Formula, n: int, classes: float, exact: Any) -> None:
    """Rounding may use a quarter of the margin at most; the rest is for the points between."""
    try:
        computed = bound.scalar(float(n), _DELTA, float(classes))
    except (ArithmeticError, ValueError) as error:
        raise ValueError(
            f"c cannot be computed in doubles at N = {n:g}, K = {classes:g}; use a simpler c"
        ) from error
    margin = float(MARGIN)
    if not (computed == exact or abs(computed - exact * (1 + margin)) <= exact * margin / 4 < inf):
        raise ValueError(
            f"c loses too many digits in doubles at N = {n:g}, K = {classes:g}. Avoid subtracting nearly "
            "equal terms: write log(1 + 1/N) for log(N + 1) - log(N), build on bounds.step_gain, or use a "
            "simpler and larger c, such as best_constant(measure).simple"
        )
