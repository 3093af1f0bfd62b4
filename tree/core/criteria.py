"""The split measures, on scalars or lanes: Gini gain, information gain, or a user's own.

A *criterion* is GINI, ENTROPY or the address of a user's term. A group's *purity* is its size times minus its
impurity, up to a term that cancels in a gain. Only a user's term needs the group's size before its counts.
"""

import math
from typing import Any

from ..jit.addresses import call_term
from ..jit.compilation import inline
from ..jit.lanes import log2, where
from .layout import Record

GINI, ENTROPY = range(2)
Cut = tuple[Any, Any, Any]  # a two-way split: the size of the left, and each side's summed terms


@inline
def criterion_of(head: Record) -> int:
    return head.term + head.entropy


@inline
def term(count: Any, size: Any, criterion: int) -> Any:
    if criterion == GINI:
        return count * count
    if criterion == ENTROPY:
        return count * log2(where(count > 0, count, 1.0))
    return call_term(criterion, count / where(size > 0, size, 1.0))


@inline
def purity(terms: Any, size: Any, criterion: int) -> Any:
    """From the sum of `term` over a group's class counts."""
    if criterion == GINI:
        return terms / size
    return terms - term(size, size, ENTROPY) if criterion == ENTROPY else 0.0 - terms * size


@inline
def with_class(cut: Cut, left: Any, total: float, size: Any, n: float, criterion: int) -> Cut:
    """Add a class to a cut: `left` of its `total` examples go left, as `size` of all n will."""
    right = term(total - left, n - size, criterion)
    return cut[0] + left, cut[1] + term(left, size, criterion), cut[2] + right


@inline
def cut_purity(cut: Cut, n: float, criterion: int) -> Any:
    """Minus infinity if all examples go one way."""
    size, left, right = cut
    valid = (size > 0) & (size < n)
    size = where(valid, size, 0.5)
    return where(valid, purity(left, size, criterion) + purity(right, n - size, criterion), -math.inf)


@inline
def gain(split_purity: Any, counted: Record) -> Any:
    """Never below 0."""
    return where(split_purity > counted.purity, split_purity - counted.purity, 0.0) / counted.n
