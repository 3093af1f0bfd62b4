"""Settle a measure's constant for every N and K. `docs/bounds.md` has the argument, in the same words.

The *rise* is what one more example adds to a branch's size times its impurity. If it is at most a *step* in
every branch of up to n = N - 1 examples, then 2 * step / N is a constant.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import Any

from ..bounds import K, Measure, N, p
from ..bounds.terms import vanishes
from . import prover
from .claims import Failed, require
from .climbing import shrink
from .measures import TableMeasure, fraction
from .replacements import Alphabet, Replacement
from .search import Finding, attack, constant_of, judge
from .symbolic import class_mass as g
from .symbolic import sympy

SIZES = [*range(2, 14), 25, 61, *(10**k for k in (3, 4, 6, 9, 12, 18))]
CLASSES = 2, 3, 4, 5, 11, 50
SECONDS = 5  # for each question to Z3

n, x, y = sympy.symbols("n x y", positive=True)


@dataclass(frozen=True)
class Proof:
    """`status` is "proved", "refuted" or "unknown", and `reason` says why. Only a proof is truthy."""

    status: str
    reason: str
    counterexample: Finding | None = None

    def __bool__(self) -> bool:
        return self.status == "proved"

    def __str__(self) -> str:
        return f"{self.status.capitalize()}. {self.reason}"


def prove(measure: TableMeasure, constant: Any) -> Proof:
    """Settle whether replacing one example moves f by at most `constant`, for every N >= 2 and K >= 2.

    `constant` is as for `attack`. Only a `bounds.Measure` can be proved; a function can be refuted.

    >>> prove(Measure("tsallis3", (p - p**3) / 2), 3 / N).status
    'proved'
    """
    c = constant_of(constant)
    if not isinstance(measure, Measure):
        found, reason = attack(measure, c).counterexample, "only a bounds.Measure can be proved"
    elif found := refutation(measure, c):
        find, reason = judge(measure, c), ""
        found = find(shrink(found.replacement, lambda pair: find(pair).refutes))
    else:
        try:
            return Proof(
                "proved", f"For every N and K: the term is concave, and {_argument(measure.term, c)}."
            )
        except Failed as failure:
            reason = str(failure)
    if found:
        return Proof("refuted", str(found), found)
    return Proof("unknown", f"No counterexample was found, but {reason}.")


def pure_step(term: Any) -> Any:
    """The rise when a new class joins n examples of one class."""
    return g(term, 1, n) + g(term, n, 1)


def even_step(term: Any) -> Any:
    """The rise when it joins n examples that the other classes share equally."""
    each = n / (K - 1)
    return g(term, 1, n) + (K - 1) * (g(term, each, n + 1 - each) - g(term, each, n - each))


def general_step(term: Any) -> Any:
    """At least the rise, for any concave term."""
    return pure_step(term) + g(term, 1, n)


def _holds(goal: Any, *given: Any, about: Any = (), tangents: Any = ()) -> bool:
    try:
        prover.prove(goal, given, tangents, about=about, seconds=SECONDS)
    except prover.Untranslatable:
        raise  # a better reason than the caller's
    except (Failed, sympy.PolynomialError):
        return False
    return True


def _for_all_shares(expr: Any, term: Any) -> bool:
    """Whether `expr` >= 0 for 0 < p < 1, where the term must be defined and have no root of 0."""
    share = {p: 1 / (1 + x)}  # so that each factor of a logarithm is positive
    roots = (power.base > 0 for power in term.atoms(sympy.Pow) if not power.exp.is_Integer)
    return _holds(sympy.And(expr >= 0, *roots).xreplace(share), about=[term.xreplace(share)])


def _steps(term: Any) -> Iterator[tuple[Any, str]]:
    """The steps that are proved for three or more classes. Raises unless the term is concave."""
    if term.has(sympy.Min, sympy.Max):
        left, right, middle = (term.xreplace({p: share}) for share in (x, y, (x + y) / 2))
        concave = _holds(2 * middle >= left + right, x < 1, y < 1, about=[left])
        one, other, both = (g(term, m, n + 1 - m) - g(term, m, n - m) for m in (x, y, x + y))
        pure, even = concave and _holds(one + other <= both, x + y < n), False
    else:
        psi = term - p * term.diff(p)
        concave = _for_all_shares(-term.diff(p, 2), term)
        pure = concave and _for_all_shares(sympy.expand(p * psi.diff(p) - psi), term)
        even = concave and not pure and _for_all_shares(-psi.diff(p, 2), term)
    require(concave, "Z3 did not show that the term is concave")
    require(vanishes(term), "sympy did not show that the term tends to exactly 0 at 0 and 1")
    if pure:
        yield pure_step(term), "the worst branch holds one class"
        return
    yield general_step(term), "c covers the step of any concave term"
    if even:
        yield even_step(term), "the worst branch holds its classes equally"
    yield pure_step(term) + g(term, 1, K - 2), "c covers the step of any concave term"


def _covers(c: Any, step: Any, *given: Any) -> bool:
    """Whether c >= 2 * step / N for all real N >= 2."""
    c, tangents = c.xreplace({N: n + 1}), [(n + 1) / n, n / (n + 1), 1 / (n + 1), 1 / K]
    try:
        spare = sympy.expand(prover.split_logs((n + 1) * c - 2 * step), log=False)
    except sympy.PolynomialError:
        return False
    return _holds(spare >= 0, n >= 1, *given, about=[c, step], tangents=tangents * spare.has(sympy.log))


def _slacks(term: Any) -> list[Any]:
    """What a step may be raised by. Taking g(n, 1) up to its limit spares Z3 the roots of n."""
    if all(power.exp.is_Integer for power in term.atoms(sympy.Pow)) or term.has(sympy.Min, sympy.Max):
        return [0]
    slope = sympy.limit(term / (1 - p), p, 1, "-")
    return [slope - g(term, n, 1), 0] if slope.is_positive else [0]


def _argument(term: Any, c: Any) -> str:
    steps, slacks = list(_steps(term)), _slacks(term)
    if not any(_covers(c.xreplace({K: sympy.S(2)}), pure_step(term) + slack) for slack in slacks):
        raise Failed("Z3 did not show that it holds for two classes and every real N >= 2")
    for slack, (step, why) in product(slacks, steps):
        if _covers(c, step + slack, K >= 3):
            return why
    raise Failed("it is proved only for two classes")


def _compositions(size: int, most: int) -> Iterator[list[int]]:
    """Class counts of a branch: all if it is small, and else those that are equal but perhaps for one."""
    if size <= 8:
        for parts in sympy.utilities.iterables.partitions(size, m=most):
            yield [count for count, times in parts.items() for _ in range(times)]
    else:
        for m in sorted({min(m, most, size) for m in (1, 2, 3, 4, 10, most)}):
            yield _equal(size, m)
            for first in (size * eighths // 8 for eighths in (4, 5, 6, 7) if m > 1):
                yield [first, *_equal(size - first, m - 1)]


def _equal(size: int, parts: int) -> list[int]:
    return [count for j in range(parts) if (count := (size + j) // parts)]


@lru_cache(maxsize=1 << 12)
def worst(measure: Measure, size: int, classes: int) -> Replacement:
    """The worst replacement found: the one example of a new class leaves a branch of a, and joins it in b."""

    def rise(counts: list[int]) -> Any:
        return fraction(size * measure([[*counts, 1]]) - (size - 1) * measure([counts]))

    counts = max(_compositions(size - 1, classes - 1), key=rise)
    shared, new = tuple(((0, 0, k), count) for k, count in enumerate(counts)), len(counts)
    return Replacement(Alphabet(2, 2, classes), shared, (0, 1, new), (1, 0, new))


def refutation(measure: Measure, c: Any) -> Finding | None:
    """The first of the worst replacements, on a grid of N and K, that breaks c."""
    find = judge(measure, c)
    findings = (find(worst(measure, size, classes)) for classes, size in product(CLASSES, SIZES))
    return next((finding for finding in findings if finding.refutes), None)
