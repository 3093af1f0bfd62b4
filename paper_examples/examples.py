"""Examples 1-4 of Rutkowski, Pietruczuk, Duda and Jaworski (2013), computed through the public API.

An example asks one question. Each of its *values* pairs a number as the paper prints it with the same
number computed here, and with what the sharp bound gives in its place.
"""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from .. import bounds


@dataclass(frozen=True)
class Value:
    """One number that the paper prints."""

    quantity: str
    printed: str
    computed: float
    sharp: float

    @property
    def rounded(self) -> str:
        """The computed value, to as many decimals as the paper gives."""
        return f"{Decimal(self.computed).quantize(Decimal(self.printed.replace(',', ''))):,}"

    @property
    def agrees(self) -> bool:
        """Whether every printed digit is reproduced."""
        return self.rounded == self.printed


@dataclass(frozen=True)
class Example:
    """One of the paper's worked examples."""

    number: int
    question: str
    values: tuple[Value, ...]


def _epsilon(criterion: str, printed: str, n: int, **level: Any) -> Value:
    paper, sharp = (bounds.BOUNDS[f"{rule}_{criterion}"].epsilon(n, **level) for rule in ("paper", "sharp"))
    return Value(f"epsilon at N = {n:,}", printed, paper, sharp)


def example_1() -> Example:
    """Theorem 1's epsilon for a given sample."""
    value = _epsilon("gain", "0.847229", 500_000, delta=0.05, classes=3)
    return Example(1, "Information gain, K = 3, delta = 0.05: how large a gap is needed?", (value,))


def example_2() -> Example:
    """Theorem 1's sample size for a given gap, and epsilon on both sides of it."""
    level = {"delta": 0.05, "classes": 8}
    n, sharp = (bound.min_samples(2.28885, **level) for bound in (bounds.paper_gain, bounds.sharp_gain))
    values = (
        Value("examples needed", "327,742", n, sharp),
        _epsilon("gain", "2.288853", n - 1, **level),
        _epsilon("gain", "2.2888496", n, **level),
    )
    return Example(2, "Information gain, K = 8, delta = 0.05: when is a gap of 2.28885 enough?", values)


def example_3() -> Example:
    """Theorem 2's epsilon for a given sample."""
    value = _epsilon("gini", "0.0979099", 10_000, delta=0.05)
    return Example(3, "Gini, delta = 0.05: how large a gap is needed?", (value,))


def example_4() -> Example:
    """Theorem 2's sample size for a given gap, from Eq. 40 and as a whole number."""
    import mpmath

    gap, delta = 0.354, 0.025
    n, sharp = (bound.min_samples(gap, delta) for bound in (bounds.paper_gini, bounds.sharp_gini))
    crossing = bounds.paper_gini.threshold_expr.subs({bounds.gap: gap, bounds.delta: delta})
    sharp_crossing: Any = mpmath.findroot(lambda n: bounds.sharp_gini.exact(n, delta, 2) - gap, sharp)
    values = (
        Value("N must exceed (Eq. 40)", "941.9718", float(crossing), float(sharp_crossing)),
        Value("examples needed", "942", n, sharp),
    )
    return Example(4, "Gini, delta = 0.025: when is a gap of 0.354 enough?", values)


def examples() -> list[Example]:
    """All four, in the paper's order."""
    return [example_1(), example_2(), example_3(), example_4()]
