"""The adversarial search: try to break a claim that replacing one example moves f by at most c.

A *finding* is a replacement with its change and the claimed constant at its N and K. Its *ratio* is
the one over the other, so a ratio above 1 refutes the claim. Finding none proves nothing.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from itertools import product
from random import Random
from typing import Any

from .. import bounds
from ..bounds.encoding import as_ratio
from .climbing import climb, shrink
from .measures import TableMeasure
from .replacements import Alphabet, Replacement, completions, measured
from .symbolic import sympy

SMALL_ALPHABETS = Alphabet(2, 2, 2), Alphabet(2, 3, 2), Alphabet(2, 2, 3)

# Logarithms are held to about 60 digits, so an excess this small may be their rounding.
_ROUNDING = Fraction(1, 10**45)


@dataclass(frozen=True)
class Finding:
    """How far one replacement moves f, beside how far the claim allows.

    `rounding` is how much of the change may be the error of a measure that answers in floating point.
    """

    replacement: Replacement
    change: Fraction
    allowed: Fraction
    rounding: Fraction = Fraction(0)

    @property
    def ratio(self) -> float:
        """The change as a share of the claimed constant."""
        return float(self.change / self.allowed)

    @property
    def refutes(self) -> bool:
        """Whether the change exceeds the claimed constant by more than rounding."""
        return self.change - self.rounding > self.allowed + _ROUNDING

    def __str__(self) -> str:
        change, allowed = f"{float(self.change):.6g}", f"{float(self.allowed):.6g}"
        if self.change > self.allowed + _ROUNDING and (change == allowed or not self.refutes):
            allowed += f"; the excess is {float(self.change - self.allowed):.2g}"
            allowed += "" if self.refutes else ", which is within rounding"
        return f"{self.replacement}; f moves by {change}, claimed {allowed}"


@dataclass(frozen=True)
class Report:
    """A shrunk counterexample if one was found, or else the closest call."""

    worst: Finding

    @property
    def counterexample(self) -> Finding | None:
        """The finding that refutes the claim, if any."""
        return self.worst if self.worst.refutes else None

    def __str__(self) -> str:
        if self.counterexample:
            return f"Refuted. {self.worst}"
        return f"Not refuted; the search reached {self.worst.ratio:.1%} of the constant. {self.worst}"


Judge = Callable[[Replacement], Finding]


def constant_of(constant: Any) -> Any:
    """A bound, a number or a sympy expression in N and K, as an exact expression."""
    expr = constant.sensitivity if isinstance(constant, bounds.Bound) else constant
    if not isinstance(expr, sympy.Expr | int | float | Fraction):
        raise TypeError(f"constant must be a bound, a number or a sympy expression, not {constant!r}")
    # Read 2.0 / N as 2 / N, or its rounding would refute a constant that is exactly right.
    expr = sympy.sympify(expr)
    expr = expr.xreplace({x: as_ratio(float(x)) for x in expr.atoms(sympy.Float)})
    if expr.free_symbols - {bounds.N, bounds.K}:
        raise ValueError(f"constant may use only the symbols bounds.N and bounds.K: {expr}")
    return expr


def judge(measure: TableMeasure, constant: Any) -> Judge:
    """A function that holds a replacement against a constant."""
    if isinstance(measure, sympy.Basic) or not callable(measure):
        raise TypeError(f"measure must be a bounds.Measure or a function of a count table, not {measure!r}")
    expr = constant_of(constant)

    @cache
    def allowed(n: int, classes: int) -> Fraction:
        value = expr.xreplace({bounds.N: sympy.Integer(n), bounds.K: sympy.Integer(classes)})
        value = value if value.is_Rational else value.evalf(60)
        if not value.is_positive:
            raise ValueError(f"constant must be positive and finite, not {value} at N = {n}, K = {classes}")
        return Fraction(str(value))

    def find(pair: Replacement) -> Finding:
        most, (change, rounding) = allowed(pair.n, pair.alphabet.classes), pair.moved(measure)
        if rounding and change > most + _ROUNDING:
            # Counts that are Fractions make plain arithmetic exact. A measure need not accept them.
            with suppress(Exception):
                again = pair.moved(lambda table: measure([[Fraction(x) for x in row] for row in table]))  # pyright: ignore
                change, rounding = (change, rounding) if again[1] else again
        return Finding(pair, change, most, rounding)

    return find


def exhaustive(measure: TableMeasure, n: int, alphabet: Alphabet) -> Replacement:
    """The replacement that moves f most, among all samples of n examples over the alphabet."""
    value = cache(lambda table: measured(measure, table)[0])

    def extremes() -> Iterator[tuple[Fraction, Replacement]]:
        for shared, ends in completions(n, alphabet):
            f = {last: value(by_b) - value(by_a) for last, (by_a, by_b) in ends.items()}
            old, new = min(f, key=f.__getitem__), max(f, key=f.__getitem__)
            yield f[new] - f[old], Replacement(alphabet, shared, old, new)

    return max(extremes(), key=lambda extreme: extreme[0])[1]


def local_search(
    measure: TableMeasure, n: int, alphabet: Alphabet, *, climbs: int = 4, seed: int = 0
) -> Replacement:
    """The replacement of n examples that moves f most, among the ends of several climbs."""
    rng, steps = Random(f"{seed} {n} {alphabet}"), 300 + 10 * max(alphabet)
    ends = (climb(measure, n, alphabet, steps, rng) for _ in range(climbs))
    return max(ends, key=lambda pair: pair.change(measure))


def targeted(find: Judge, max_n: int, largest: Alphabet, *, draws: int = 100, seed: int = 0) -> Finding:
    """Let Hypothesis maximise the ratio. Returns its shrunk counterexample, or else its best finding."""
    import hypothesis

    from .strategies import replacements

    class Refuted(Exception):
        pass

    findings: list[Finding] = []

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=draws,
        deadline=None,
        database=None,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.target, hypothesis.Phase.shrink],
        suppress_health_check=[hypothesis.HealthCheck.too_slow, hypothesis.HealthCheck.nested_given],
        report_multiple_bugs=False,
        verbosity=hypothesis.Verbosity.quiet,
    )
    @hypothesis.given(replacements(max_n, largest.a, largest.classes))
    def holds(pair: Replacement) -> None:
        findings.append(finding := find(pair))
        hypothesis.target(finding.ratio)
        if finding.refutes:
            raise Refuted(finding)

    try:
        holds()
    except Refuted as refuted:
        return refuted.args[0]
    return max(findings, key=lambda finding: finding.ratio)


def attack(
    measure: TableMeasure,
    constant: Any,
    *,
    max_n: int = 10**9,
    max_values: int = 8,
    max_classes: int = 50,
    effort: int = 1,
    seed: int = 0,
) -> Report:
    """Search for two samples that differ in one example and whose f differs by more than `constant`.

    `measure` is a `bounds.Measure`, or maps a value-by-class table of ints to a number. `constant` is c
    itself, not N times c: a sympy expression in `bounds.N` and `bounds.K`, or a bound. Tiny samples are
    tried exhaustively, then local search and Hypothesis go up to the limits. Time grows with `effort`.

    >>> from mcdiarmid.proofs_check.measures import misclassification
    >>> attack(misclassification, 2 / bounds.N).worst.ratio
    1.0
    """
    sizes = {"max_n": max_n, "max_values": max_values, "max_classes": max_classes}
    for name, value in {**sizes, "effort": effort}.items():
        least = 2 if name in sizes else 1
        if not isinstance(value, int) or value < least:
            raise ValueError(f"{name} must be an integer of at least {least}, not {value!r}")
    find, largest = judge(measure, constant), Alphabet(max_values, max_values, max_classes)

    def capped(alphabet: Alphabet) -> Alphabet:
        return Alphabet(*map(min, alphabet, largest))

    def findings() -> Iterator[Finding]:
        for n, alphabet in product(range(2, min(max_n, 4) + 1), SMALL_ALPHABETS):
            yield find(exhaustive(measure, n, capped(alphabet)))
        for n in sorted({min(n, max_n) for n in (10, 1000, 10**6, max_n)}):
            yield find(local_search(measure, n, capped(Alphabet(3, 3, 2)), climbs=2 * effort, seed=seed))
        for n in sorted({min(100, max_n), max_n}):
            yield find(local_search(measure, n, largest, climbs=effort, seed=seed))
        yield targeted(find, max_n, largest, draws=100 * effort, seed=seed)

    seen = []
    for finding in findings():
        if finding.refutes:
            return Report(find(shrink(finding.replacement, lambda pair: find(pair).refutes)))
        seen.append(finding)
    # Among the closest calls: one that only rounding excuses, and then the smallest.
    return Report(max(seen, key=lambda f: (min(f.ratio, 1), f.change > f.allowed, -f.replacement.n)))
