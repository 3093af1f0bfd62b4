"""The condition on each branch of a split, in the user's names and values.

Whatever the node's test, a branch takes an interval of a numeric column or a set of a categorical
one's values. The branches of a split never overlap, and say where the tree sends a row.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from ..data.attributes import MAX_CATEGORIES
from .snapshot import NONE, EdgeValues, Node, Sets, Snapshot, Threshold
from .spelling import literal, number, title

LISTED = 8  # values that a shortened set shows


@dataclass(frozen=True)
class Branch:
    """The rows that one child of a split gets."""

    feature: str | int
    missing: bool = False  # those with no value
    limits: tuple[tuple[str, float], ...] = ()  # those that pass each comparison, such as ("<=", 3.5)
    values: tuple[Any, ...] = ()  # those with one of these values,
    others: bool = False  # ... or with any value but these, even one that was never learned
    time: str | None = None  # the kind of time that the numbers stand for

    def test(self, short: Mapping[float, str] | None = None) -> str:
        """What follows the column's name, missing values aside. It is exact unless `short` is given."""
        if self.limits:
            return " and ".join(
                f"{sign} {short[x] if short else number(x, self.time)}" for sign, x in self.limits
            )
        if not self.values:
            return "is present" if self.others else "is missing" if self.missing else "in {}"
        shown = [literal(value, self.time) for value in self.values[: None if short is None else LISTED]]
        if len(shown) == 1:
            return f"{'!=' if self.others else '='} {shown[0]}"
        more = f", … {len(self.values) - len(shown):,} more" if len(shown) < len(self.values) else ""
        return f"{'not in' if self.others else 'in'} {{{', '.join(shown)}{more}}}"

    @property
    def also_missing(self) -> bool:
        return self.missing and bool(self.limits or self.values or self.others)

    def text(self, short: Mapping[float, str] | None = None) -> str:
        return f"{title(self.feature)} {self.test(short)}{' or missing' if self.also_missing else ''}"

    def __str__(self) -> str:
        return self.text()


def branches(view: Snapshot, node: Node) -> list[Branch]:
    """The branch to each of a split's children."""
    found, time = _branches(view, node), view.schema.attributes[node.feature].time
    return [replace(branch, time=time) for branch in found] if time else found


def _branches(view: Snapshot, node: Node) -> list[Branch]:
    feature, test = view.column_name(node.feature), node.test
    if isinstance(test, Threshold) and test.value == math.inf:
        return [Branch(feature, not test.missing, others=True), Branch(feature, bool(test.missing))]
    if not view.schema.categorical[node.feature]:
        if isinstance(test, EdgeValues):
            return _intervals(feature, test.values)
        if isinstance(test, Threshold):
            return [Branch(feature, test.missing == j, ((s, test.value),)) for j, s in enumerate(("<=", ">"))]
    return _sets(view, node)


def _intervals(feature: str | int, edges: tuple[float, ...]) -> list[Branch]:
    """The values nearest to each edge. A midpoint goes to the earlier branch."""
    limits: list[list[tuple[str, float]]] = [[] for _ in edges]
    for low, high in pairwise(sorted(range(len(edges)), key=edges.__getitem__)):
        middle = edges[low] / 2 + edges[high] / 2
        to_low = middle == edges[low] or (low < high and middle != edges[high])
        limits[low].append(("<=" if to_low else "<", middle))
        limits[high].append((">" if to_low else ">=", middle))
    return [Branch(feature, j == 0, tuple(own)) for j, own in enumerate(limits)]


def _sets(view: Snapshot, node: Node) -> list[Branch]:
    """Route every learned value, and one that is not, and group them by branch."""
    values, test = view.schema.attributes[node.feature].codes, node.test
    assert test is not None
    codes = [*range(len(values)), MAX_CATEGORIES]
    if isinstance(test, Threshold):
        taken, missing = [int(code > test.value) for code in codes], test.missing
    elif isinstance(test, Sets):
        by_code = dict(enumerate(test.branches))
        taken, missing = [by_code.get(code, test.other) for code in codes], test.missing
    else:
        by_value = {code: j for j, code in enumerate(test.values)}
        taken, missing = [by_value.get(code, 0) for code in codes], 0
    *known, unknown = taken
    listed: dict[int, list[Any]] = {j: [] for j in range(NONE, len(node.children))}
    for value, j in zip(values, known, strict=True):
        listed[j].append(value)
    listed[unknown] = [value for value, j in zip(values, known, strict=True) if j != unknown]
    if view.schema.attributes[node.feature].kind == "boolean":  # it has no third value
        listed[unknown], unknown = [value for value in (False, True) if value not in listed[unknown]], NONE
    feature = view.column_name(node.feature)
    return [
        Branch(feature, j == missing, (), tuple(sorted(listed[j], key=_rank)), j == unknown)
        for j in range(len(node.children))
    ]


def _rank(value: Any) -> tuple[str, Any]:
    """A sort key for values of mixed types."""
    return type(value).__name__ if isinstance(value, str | bytes) else "", value
