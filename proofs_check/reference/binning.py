"""The default learner's columns and bins.

A *row* maps each column's name to a number, or to a category's *code*: its place in the order of arrival.
Missing is None or absent. For one round, a leaf sorts a column's values into *slots*, which a test counts.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from dataclasses import dataclass, field
from decimal import ROUND_CEILING, Decimal
from math import inf
from typing import Any

Row = dict[str, Any]
BINS = 16
COMMON = 5  # a value that has been seen fewer times is rare


@dataclass
class Column:
    """What the whole tree knows of a column."""

    categorical: bool
    binary: bool  # every row of the stream so far has held 0 or 1
    empty: bool = True
    known: int = 0  # a new round gives a slot to each code below this
    codes: dict[Any, int] = field(default_factory=dict)
    occurrences: Counter[Any] = field(default_factory=Counter)  # by value, among the rows counted

    def rare(self, x: Any) -> bool:
        return self.categorical and x is not None and self.occurrences[x] < COMMON

    def see(self, x: Any) -> None:
        if self.binary and x not in (0, 1):
            self.binary, self.known = False, 0 if self.empty else 2
        self.empty &= x is None
        if self.categorical and x is not None:
            self.known = max(self.known, 1 if self.binary else x + 1)

    @property
    def needs_sample(self) -> bool:
        return not (self.categorical or self.binary or self.empty)

    def first_bins(self) -> "Bins":
        """Bins for a leaf that has seen none of its values."""
        return Bins(self, [0] if self.binary else [])

    def bins(self, values: list[float]) -> "Bins":
        """Bins for a new round, from values that came before it."""
        if self.categorical:
            return Bins(self, list(range(self.known)))
        return Bins(self, [0] if self.binary else quantiles([x for x in values if x < inf]))


@dataclass
class Bins:
    """A slot for the values up to each edge, then one for the rest, and last one for missing."""

    column: Column
    edges: list[float]

    @property
    def slots(self) -> int:
        return len(self.edges) + 2

    def slot(self, x: Any) -> int:
        return self.slots - 1 if x is None else bisect_left(self.edges, x)

    def cell(self, x: Any) -> Any:
        """What Bayes leaves count in place of x: any category itself, and a number's upper edge."""
        if x is None or self.column.categorical:
            return x
        return self.edges[slot] if (slot := self.slot(x)) < len(self.edges) else inf

    def overlapped(self, old: "Bins", cell: Any) -> list[Any]:
        """The cells of these bins that a cell of older bins overlaps."""
        if cell is None or self.column.categorical:
            return [cell]
        first = bisect_right(self.edges, old.edges[slot - 1]) if (slot := old.slot(cell)) else 0
        return [*self.edges, inf][first : self.slot(cell) + 1]

    def blur(self, values: list[Any]) -> float:
        """The largest share of the values that one bin holds, less repeats of its edge or its first value."""
        held: dict[float, list[float]] = {}
        for x in values:
            if x is not None:
                held.setdefault(self.cell(x), []).append(x)
        mixed = [len(xs) - max(xs.count(edge), xs.count(xs[0])) for edge, xs in held.items()]
        return max(mixed, default=0) / max(len(values), 1)


def quantiles(values: list[float]) -> list[float]:
    """At most BINS - 1 edges. A repeated value weighs about one bin at most, so as not to use them up."""
    repeats, whole = sorted(Counter(values).items()), len(values)
    weights: list[float] = []
    for _ in range(3):
        weights = [min(count, max(whole / BINS, 1)) for _, count in repeats]
        whole = sum(weights)
    edges: list[float] = []
    for j, (x, count) in enumerate(repeats):
        spare = BINS - 1 - len(edges)
        reached = sum(weights[: j + 1]) * (BINS - 1) >= (len(edges) + 0.5) * whole
        if spare and (reached or len(repeats) - j <= spare):
            limit = (
                repeats[j + 1][0] if j + 1 < len(repeats) else x + abs(x - (repeats[j - 1][0] if j else 0))
            )
            edges.append(x if count >= COMMON or not -inf < x < limit else rounded(x, limit))
    return edges


def rounded(x: float, limit: float) -> float:
    """x rounded up, but below a limit, to the first digit of their gap or the one before; else x itself."""
    place = Decimal(str(min(max(limit - x, 1e-299), 1e299))).adjusted()
    steps = [Decimal(10) ** power for power in (place + 1, place)]
    edges = [float((Decimal(str(x)) / step).to_integral_value(ROUND_CEILING) * step) for step in steps]
    return next((edge for edge in edges if edge < limit), x)
