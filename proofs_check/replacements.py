"""Two samples that differ in one example, and how far f moves between them.

An *example* is (value of a, value of b, class). A *replacement* is the N - 1 examples that both
samples share, held as counts, with the *old* example and the *new* one that takes its place. Its
*change* is |f(Z) - f(Z')|, where f = G_b - G_a and G is a measure (Eq. 18).
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations_with_replacement, product
from numbers import Rational
from typing import NamedTuple, SupportsFloat

from .measures import Table, TableMeasure, fraction

Example = tuple[int, int, int]
Cell = tuple[Example, int]


class Alphabet(NamedTuple):
    """How many values a has, how many b has, and how many classes there are."""

    a: int
    b: int
    classes: int


def tables(alphabet: Alphabet, cells: Iterable[Cell]) -> tuple[Table, Table]:
    """The count tables of a and of b."""
    by_a = [[0] * alphabet.classes for _ in range(alphabet.a)]
    by_b = [[0] * alphabet.classes for _ in range(alphabet.b)]
    for (a, b, k), count in cells:
        by_a[a][k] += count
        by_b[b][k] += count
    return tuple(map(tuple, by_a)), tuple(map(tuple, by_b))


def merged(cells: Iterable[Cell]) -> tuple[Cell, ...]:
    """The same examples with each listed once, in order, and no empty cell."""
    counts = Counter[Example]()
    for example, count in cells:
        counts[example] += count
    return tuple(sorted((+counts).items()))


def measured(measure: TableMeasure, table: Table) -> tuple[Fraction, Fraction]:
    """A measure's value, and the relative size of one rounding in it: 0 unless it is in floating point."""
    value = measure(table)
    if isinstance(value, Rational):
        return fraction(value), Fraction(0)
    if not isinstance(value, SupportsFloat):
        raise TypeError(f"measure must return a number, not {value!r}")
    if not math.isfinite(value):
        raise ValueError(f"measure returned {value} for the table {table}; rows and columns may be empty")
    bits = getattr(getattr(value, "context", None), "prec", 53)  # mpmath's numbers know their precision
    return fraction(value), Fraction(1, 2**bits)


@dataclass(frozen=True)
class Replacement:
    """The samples `shared` + `old` and `shared` + `new`."""

    alphabet: Alphabet
    shared: tuple[Cell, ...]
    old: Example
    new: Example

    @property
    def n(self) -> int:
        """The size of either sample."""
        return 1 + sum(count for _, count in self.shared)

    def moved(self, measure: TableMeasure) -> tuple[Fraction, Fraction]:
        """|f(Z) - f(Z')| as computed, and how much of that a floating-point measure's rounding could be.

        Each value is allowed a thousand roundings. A measure that divides by a small number, as gain ratio
        does, can lose a factor of N, so the change is also allowed a hundred for each example.
        """
        old_a, old_b = tables(self.alphabet, [*self.shared, (self.old, 1)])
        new_a, new_b = tables(self.alphabet, [*self.shared, (self.new, 1)])
        values, units = zip(*(measured(measure, t) for t in (old_b, old_a, new_b, new_a)), strict=True)
        change, unit = abs(values[0] - values[1] - values[2] + values[3]), max(units)
        return change, unit and unit * (1000 * sum(max(1, abs(v)) for v in values) + 100 * self.n * change)

    def change(self, measure: TableMeasure) -> Fraction:
        """|f(Z) - f(Z')|, less whatever a floating-point measure's rounding could account for."""
        change, rounding = self.moved(measure)
        return max(Fraction(0), change - rounding)

    def __str__(self) -> str:
        def named(example: Example) -> str:
            return "(a{}, b{}, k{})".format(*(index + 1 for index in example))

        shared = " + ".join(f"{count:,} x {named(example)}" for example, count in self.shared) or "nothing"
        return (
            f"N = {self.n:,}, K = {self.alphabet.classes}: "
            f"keep {shared}, replace {named(self.old)} by {named(self.new)}"
        )


def completions(n: int, alphabet: Alphabet) -> Iterator[tuple[tuple[Cell, ...], dict[Example, tuple]]]:
    """Every sample of n - 1 examples, up to order, with the tables that each last example gives it."""
    examples = list(product(range(alphabet.a), range(alphabet.b), range(alphabet.classes)))
    for sample in combinations_with_replacement(examples, n - 1):
        shared = merged((example, 1) for example in sample)
        yield shared, {last: tables(alphabet, [*shared, (last, 1)]) for last in examples}
