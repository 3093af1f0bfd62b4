"""The split measures, Gini gain and information gain, on scalars or lanes.

A group's *purity* is its size times minus its impurity, up to a term that cancels in a gain.
"""

import math
from typing import Any

from ..jit.compilation import inline
from ..jit.lanes import log2, where
from .layout import Record

Cut = tuple[Any, Any, Any]  # a two-way split: the size of the left, and each side's summed terms


@inline
def term(count: Any, entropy: bool) -> Any:
    return count * log2(where(count > 0, count, 1.0)) if entropy else count * count


@inline
def purity(terms: Any, size: Any, entropy: bool) -> Any:
    """From the sum of `term` over a group's class counts."""
    return terms - term(size, True) if entropy else terms / size


@inline
def with_class(cut: Cut, left: Any, total: float, entropy: bool) -> Cut:
    """Add a class to a cut: `left` of its `total` examples go left."""
    return cut[0] + left, cut[1] + term(left, entropy), cut[2] + term(total - left, entropy)


@inline
def cut_purity(cut: Cut, n: float, entropy: bool) -> Any:
    """Minus infinity if all examples go one way."""
    size, left, right = cut
    valid = (size > 0) & (size < n)
    size = where(valid, size, 0.5)
    return where(valid, purity(left, size, entropy) + purity(right, n - size, entropy), -math.inf)


@inline
def gain(split_purity: Any, counted: Record) -> Any:
    """Never below 0."""
    return where(split_purity > counted.purity, split_purity - counted.purity, 0.0) / counted.n
