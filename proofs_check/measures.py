"""Split measures, written for accuracy and not for speed.

A *table* counts a sample by one attribute: a row for each value, a column for each class. Rows may
be empty. A *measure* maps a table to the weighted impurity that is left after the split.
"""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import lru_cache
from numbers import Rational
from typing import Any

import mpmath
from mpmath.libmp import to_rational

Table = Sequence[Sequence[int]]
TableMeasure = Callable[[Table], Any]  # a `bounds.Measure` is one

_BITS = 200


def fraction(value: Any) -> Fraction:
    """A rational, a float or a number of mpmath, exactly."""
    if isinstance(value, Rational):
        return Fraction(int(value.numerator), int(value.denominator))
    return (
        Fraction(*map(int, to_rational(value._mpf_))) if hasattr(value, "_mpf_") else Fraction(float(value))
    )


def _size(table: Table) -> int:
    return sum(map(sum, table))


def gini(table: Table) -> Fraction:
    """The weighted Gini index with one branch a row (Eq. 33), exactly."""
    purity = sum(Fraction(sum(c * c for c in row if c), sum(row)) for row in table if any(row))
    return 1 - Fraction(purity, _size(table))


def best_partition_gini(table: Table) -> Fraction:
    """The Gini index of the best two-way partition of the rows (Eq. 34), exactly, by trying them all."""
    columns = [column for column in zip(*table, strict=True) if any(column)]
    first, *others = [row for row in zip(*columns, strict=True) if any(row)]
    lefts = [first]
    for row in others:
        lefts += [tuple(x + y for x, y in zip(left, row, strict=True)) for left in lefts]
    total = lefts[-1]
    return min(gini([left, [t - x for t, x in zip(total, left, strict=True)]]) for left in lefts)


@lru_cache(maxsize=1 << 16)
def _scaled_xlog2x(count: int) -> int:
    with mpmath.workprec(_BITS + 20):
        return count * int(mpmath.ldexp(mpmath.log(count, 2), _BITS))


def entropy(table: Table) -> Fraction:
    """The weighted entropy in bits with one branch a row (Eq. 7), to within 1e-58."""
    rows = [row for row in table if any(row)]
    scaled = sum(_scaled_xlog2x(sum(row)) - sum(_scaled_xlog2x(c) for c in row if c) for row in rows)
    return Fraction(scaled, _size(table) << _BITS)


def misclassification(table: Table) -> Fraction:
    """The share of examples outside their branch's majority class, exactly."""
    return 1 - Fraction(sum(map(max, table)), _size(table))
