"""The condition on each branch of a split, in the user's names and values.

Whatever the node's test, a branch takes an interval of a numeric column or a set of a categorical
one's values. The branches of a split never overlap, and say where `routing.step` sends a row.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from ..core import layout as L
from ..data.schema import MAX_CATEGORIES, Schema
from .evidence import column_name
from .spelling import number, title

LISTED = 8  # values that a shortened set shows


@dataclass(frozen=True)
class Branch:
    """The rows that one child of a split gets."""

    feature: str | int
    missing: bool = False  # those with no value
    limits: tuple[tuple[str, float], ...] = ()  # those that pass each comparison, such as ("<=", 3.5)
    values: tuple[Any, ...] = ()  # those with one of these values,
    others: bool = False  # ... or with any value but these, even one that was never learned

    def test(self, short: Mapping[float, str] | None = None) -> str:
        """What follows the column's name, missing values aside. It is exact unless `short` is given."""
        if self.limits:
            return " and ".join(f"{sign} {short[x] if short else number(x)}" for sign, x in self.limits)
        if not self.values:
            return "is present" if self.others else "is missing" if self.missing else "in {}"
        if len(self.values) == 1:
            return f"{'!=' if self.others else '='} {self.values[0]!r}"
        shown = self.values if short is None else self.values[:LISTED]
        more = f", … {len(self.values) - len(shown):,} more" if len(shown) < len(self.values) else ""
        return f"{'not in' if self.others else 'in'} {{{', '.join(map(repr, shown))}{more}}}"

    @property
    def also_missing(self) -> bool:
        return self.missing and bool(self.limits or self.values or self.others)

    def text(self, short: Mapping[float, str] | None = None) -> str:
        return f"{title(self.feature)} {self.test(short)}{' or missing' if self.also_missing else ''}"

    def __str__(self) -> str:
        return self.text()


def branches(t: L.Tree, schema: Schema, index: int, children: list[int]) -> list[Branch]:
    """The branch to each of a split's children, which are listed in the order of their indices."""
    node = t.nodes[index]
    feature = column_name(schema, node.feature)
    if node.test == L.BELOW and node.threshold == math.inf:
        return [Branch(feature, not node.missing, others=True), Branch(feature, bool(node.missing))]
    if schema.categorical[node.feature]:
        return _sets(t, schema, node, children)
    if node.test == L.NEAREST:
        return _intervals(feature, t.values[children].tolist())
    signs = enumerate(("<=", ">"))
    return [Branch(feature, bool(node.missing == side), ((s, float(node.threshold)),)) for side, s in signs]


def _intervals(feature: str | int, edges: list[float]) -> list[Branch]:
    """The values nearest to each edge. A midpoint goes to the earlier branch."""
    limits: list[list[tuple[str, float]]] = [[] for _ in edges]
    for low, high in pairwise(sorted(range(len(edges)), key=edges.__getitem__)):
        middle = edges[low] / 2 + edges[high] / 2
        limits[low].append(("<=" if low < high else "<", middle))
        limits[high].append((">" if low < high else ">=", middle))
    return [Branch(feature, j == 0, tuple(own)) for j, own in enumerate(limits)]


def _sets(t: L.Tree, schema: Schema, node: L.Record, children: list[int]) -> list[Branch]:
    """Route every learned value, and one that is not, and group them by child."""
    values = schema.values[node.feature]
    codes = np.append(np.arange(len(values)), MAX_CATEGORIES)
    if node.test == L.BELOW:
        targets, missing = node.child + (codes > node.threshold), node.child + node.missing
    elif node.test == L.LOOKUP:
        targets = t.routes[node.child + np.where(codes < node.span, 2 + codes, 1)]
        missing = t.routes[node.child]
    else:
        equal = dict(zip(t.values[children].tolist(), children, strict=True))
        targets, missing = np.array([equal.get(code, node.child) for code in codes.tolist()]), node.child
    *known, unknown = targets.tolist()
    listed: dict[int, list[Any]] = {child: [] for child in (*children, L.NONE)}
    for value, child in zip(values, known, strict=True):
        listed[child].append(value)
    listed[unknown] = [value for value, child in zip(values, known, strict=True) if child != unknown]
    if schema.attributes[node.feature].kind == "boolean":  # it has no third value
        listed[unknown], unknown = [value for value in (False, True) if value not in listed[unknown]], L.NONE
    feature = column_name(schema, node.feature)
    return [
        Branch(feature, bool(child == missing), (), tuple(sorted(listed[child], key=_rank)), child == unknown)
        for child in children
    ]


def _rank(value: Any) -> tuple[str, Any]:
    """A sort key for values of mixed types."""
    return type(value).__name__ if isinstance(value, str | bytes) else "", value
