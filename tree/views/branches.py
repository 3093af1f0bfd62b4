"""The condition on each branch of a split, in the user's names and values.

Whatever the node's test, a branch takes an interval of a numeric column or a set of a categorical
one's values. The branches of a split never overlap, and say where the tree sends a row.
"""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from numbers import Integral
from typing import Any

from ..data.attributes import MAX_CATEGORIES
from ..state.format import NONE, SETS, THRESHOLD
from .snapshot import Node, Snapshot
from .spelling import literal, number, shortened, title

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


Outline = dict[int, dict[int, Branch]]  # by node, each followed by its descendants: its `branches`


def outline(view: Snapshot, depth: int | None = None) -> Outline:
    """The nodes down to `depth`, where the splits are cut off without branches."""
    if depth is not None and (not isinstance(depth, Integral) or depth < 0):
        raise ValueError(f"depth must be None or an integer from 0 up, not {depth!r}")
    found, stack = {}, [view.root]
    while stack:
        node = view.nodes[stack.pop()]
        found[node.id] = {} if node.depth == depth else branches(view, node)
        stack += reversed(found[node.id])
    return found


def short_limits(shown: Outline) -> dict[Any, dict[float, str]]:
    """By column: the short spelling of each limit."""
    limits: dict[tuple[Any, str | None], list[float]] = defaultdict(list)
    for below in shown.values():
        for branch in below.values():
            limits[branch.feature, branch.time] += [x for _, x in branch.limits]
    return {feature: shortened(numbers, time) for (feature, time), numbers in limits.items()}


def branches(view: Snapshot, node: Node) -> dict[int, Branch]:
    """The branch to each child, in reading order: intervals from low to high, then sets, then the rest."""
    if not node.children:
        return {}
    feature = view.column_name(node.feature)
    if node.test == THRESHOLD and node.threshold == math.inf:
        found = [Branch(feature, node.missing == 0, others=True), Branch(feature, node.missing == 1)]
    elif view.categorical[node.feature]:
        found = _sets(view, node)
    elif node.test == THRESHOLD:
        found = [
            Branch(feature, node.missing == j, ((s, node.threshold),)) for j, s in enumerate(("<=", ">"))
        ]
    else:
        found = _intervals(feature, view.edge_values(node))
    if time := view.attributes[node.feature].time:
        found = [replace(branch, time=time) for branch in found]
    return dict(sorted(zip(node.children, found, strict=True), key=lambda pair: _place(pair[1])))


def _place(branch: Branch) -> tuple[bool, bool, list[float], bool]:
    only_missing = branch.missing and not branch.also_missing
    above = bool(branch.limits) and branch.limits[0][0].startswith(">")
    return only_missing, above, [x for _, x in branch.limits], branch.others


def _intervals(feature: str | int, edges: list[float]) -> list[Branch]:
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
    attribute = view.attributes[node.feature]
    values = attribute.codes
    codes = [*range(len(values)), MAX_CATEGORIES]
    if node.test == THRESHOLD:
        taken = [int(code > node.threshold) for code in codes]
        missing = node.missing
    elif node.test == SETS:
        by_code = dict(enumerate(node.routes))
        taken = [by_code.get(code, node.other) for code in codes]
        missing = node.missing
    else:
        by_value = {code: j for j, code in enumerate(view.edge_values(node))}
        taken = [by_value.get(code, 0) for code in codes]
        missing = 0
    *known, unknown = taken
    listed: dict[int, list[Any]] = {j: [] for j in range(NONE, len(node.children))}
    for value, j in zip(values, known, strict=True):
        listed[j].append(value)
    listed[unknown] = [value for value, j in zip(values, known, strict=True) if j != unknown]
    if attribute.kind == "boolean":  # it has no third value
        listed[unknown] = [value for value in (False, True) if value not in listed[unknown]]
        unknown = NONE
    feature = view.column_name(node.feature)
    return [
        Branch(feature, j == missing, (), tuple(sorted(listed[j], key=_rank)), j == unknown)
        for j in range(len(node.children))
    ]


def _rank(value: Any) -> tuple[str, Any]:
    """A sort key for values of mixed types."""
    return type(value).__name__ if isinstance(value, str | bytes) else "", value
