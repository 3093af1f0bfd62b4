"""A read-only view of a tree at one moment. Learning goes on without changing it.

Nodes are known by their *ids*, which grow with age, so a parent's is below its children's. Ids need not
be consecutive. A split's *branches* are numbered as its children are listed. Columns and classes are codes.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache, cached_property
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from ..data.attributes import Attribute
from ..data.schema import Schema
from ..settings import Settings
from ..state import format as F
from ..state.format import NONE, Members
from ..state.usage import Usage
from .evidence import Certificate, Change, Spending

_TESTS = {3: "information", 5: "exact"}  # by splits.reason


class Threshold(NamedTuple):
    """Values up to `value` take branch 0, and higher ones branch 1."""

    value: float
    missing: int  # the branch of a missing value


class Sets(NamedTuple):
    """Each category code has a branch. A row whose branch is NONE stays at the split."""

    branches: tuple[int, ...]  # by code
    other: int  # of all later codes
    missing: int


class EdgeValues(NamedTuple):
    """DTFS's test: the branch with the nearest or the equal value, and else branch 0."""

    values: tuple[float, ...]
    nearest: bool


class LeafProgress(NamedTuple):
    """How far a learning leaf has come."""

    round: int  # NONE until its candidates are fixed
    n: int
    due: int
    sampled: int
    swap_id: int  # NONE unless it needs a swap test


class Preview(NamedTuple):
    """What a check of a leaf would find now."""

    mixed: bool  # whether the examples counted differ in class
    feature: int  # the leading column, or NONE
    classes: int
    gain: float
    rival_gain: float
    nats: float
    statistic: float
    threshold: float
    shortfall: float


class Node(NamedTuple):
    id: int
    parent: int  # NONE at the root
    children: tuple[int, ...]
    totals: np.ndarray  # by class: examples seen or inherited
    label: int
    feature: int  # NONE at a leaf
    test: Threshold | Sets | EdgeValues | None
    split: Certificate | None
    progress: LeafProgress | None  # of a leaf that is learning
    retired: bool  # a leaf that the memory limit keeps from learning


class SchemaCopy(NamedTuple):
    """What a view needs of a `Schema`."""

    names: list[str] | None
    classes: list[Any]
    declared: bool
    categorical: np.ndarray
    attributes: dict[int, Attribute]  # of the columns that splits test


class _LazyNodes(Mapping[int, Node]):
    """Nodes by id, oldest first. Each is made when it is first asked for."""

    def __init__(self, ids: np.ndarray, make: Callable[[int], Node]) -> None:
        self._positions, self._make = _positions(ids), cache(make)

    def __getitem__(self, node: int) -> Node:
        return self._make(self._positions[node])

    def __iter__(self) -> Iterator[int]:
        return iter(self._positions)

    def __len__(self) -> int:
        return len(self._positions)


class Snapshot:
    """What `Learner.view` returns. It shares nothing with the model that learning could change."""

    def __init__(
        self,
        settings: Settings,
        schema: Schema,
        members: Members,
        drafts: dict[int, Any],
        experts: bool,
        usage: Usage | None = None,
    ) -> None:
        tested = {a: schema.attributes[a] for a in set(members["nodes.feature"].tolist()) - {NONE}}
        self.schema = SchemaCopy(
            schema.names and list(schema.names),
            list(schema.classes),
            schema.declared,
            schema.categorical.copy(),
            {a: replace(attribute, codes=attribute.codes.copy()) for a, attribute in tested.items()},
        )
        self.settings, self.members, self.usage = settings, members, usage
        self.experts = experts  # whether they are awake, and so have a say in predictions
        self.dependent = bool(members["tree.dependent"])  # as in `Learner`
        self.rows, self.rounds = int(members["tree.rows"]), int(members["tree.rounds"])
        self.limited, self._full = bool(members["tree.limited"]), bool(members["tree.full"])
        self.root = int(members["nodes.id"][0])
        self.previews = MappingProxyType({node: _record(Preview, draft) for node, draft in drafts.items()})
        members["nodes.totals"].flags.writeable = False
        self._nodes, self._splits, self._leaves = (F.group(members, g) for g in ("nodes", "splits", "leaves"))
        self._table_ends = F.table_sizes(members).cumsum()

    @cached_property
    def splits(self) -> tuple[Certificate, ...]:
        """The log of splits, oldest first."""
        return tuple(map(self._split, range(len(self._table_ends))))

    @cached_property
    def changes(self) -> tuple[Change, ...]:
        """The log of drift alarms, oldest first."""
        log, settings = F.group(self.members, "changes"), vars(self.settings)
        return tuple(_record(Change, settings | _row(log, at)) for at in range(len(log["row"])))

    @cached_property
    def _siblings(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return F.siblings(np.searchsorted(self._nodes["id"], self._nodes["parent"]))

    def _children(self, at: int) -> np.ndarray:
        by_parent, first, counts = self._siblings
        return by_parent[first[at] : first[at] + counts[at]]

    @cached_property
    def nodes(self) -> Mapping[int, Node]:
        n, routes = self._nodes, self.members["codes.branch"]
        splits, leaves = _positions(self._splits["node"]), _positions(self._leaves["node"])
        code_ends = n["codes"].cumsum()

        def test(at: int, children: np.ndarray) -> Threshold | Sets | EdgeValues:
            kind, missing = n["test"].item(at), n["missing"].item(at)
            if kind == F.THRESHOLD:
                return Threshold(n["threshold"].item(at), missing)
            if kind == F.SETS:
                listed = routes[code_ends[at] - n["codes"][at] : code_ends[at]]
                return Sets(tuple(listed.tolist()), n["other"].item(at), missing)
            return EdgeValues(tuple(n["value"][children].tolist()), kind == F.NEAREST)

        def make(at: int) -> Node:
            node, children = n["id"].item(at), self._children(at)
            return Node(
                id=node,
                parent=n["parent"].item(at),
                children=tuple(n["id"][children].tolist()),
                totals=n["totals"][at],
                label=n["label"].item(at),
                feature=n["feature"].item(at),
                test=test(at, children) if len(children) else None,
                split=self._split(splits[node]) if len(children) and node in splits else None,
                progress=_record(LeafProgress, _row(self._leaves, leaves[node])) if node in leaves else None,
                retired=n["retired"].item(at) or (self._full and not len(children) and node not in leaves),
            )

        return _LazyNodes(n["id"], make)

    def path(self, node: int) -> list[int]:
        """The nodes from the root down to this one."""
        path = [node]
        while path[-1] != self.root:
            path.append(self.nodes[path[-1]].parent)
        return path[::-1]

    def column_name(self, column: int) -> Any:
        """A column's name, or its index if the columns have none; None for NONE."""
        if column == NONE:
            return None
        return int(column) if self.schema.names is None else self.schema.names[column]

    def counted(self) -> dict[int, int]:
        """By node: the examples that its parent's split counted on its branch. A later child has no entry."""
        n, s, (by_parent, first, counts) = self._nodes, self._splits, self._siblings
        at, heights = np.searchsorted(n["id"], s["node"]), s["rival_branches"] + s["branches"]
        row_of_cell = np.arange(heights.sum()).repeat(s["classes"].repeat(heights))
        sums = np.bincount(row_of_cell, self.members["tables.counts"]).astype(np.int64)
        branches = np.minimum(s["branches"], counts[at])
        children = by_parent[F.runs(first[at], branches)]
        rows = F.runs(heights.cumsum() - s["branches"], branches)
        return dict(zip(n["id"][children].tolist(), sums[rows].tolist(), strict=True))

    def _split(self, at: int) -> Certificate:
        s, settings, ids = _row(self._splits, at), self.settings, self._nodes["id"]
        cells = self.members["tables.counts"][self._table_ends[at - 1] if at else 0 : self._table_ends[at]]
        table = tuple(map(tuple, cells.reshape(-1, s["classes"]).tolist()))
        s["family"] = F.FAMILIES[s["family"]]
        s |= {
            "feature": self.column_name(s["feature"]),
            "rival": self.column_name(s["rival"]),
            "rule": getattr(settings.rule, "name", str(settings.rule)),
            "reason": F.REASONS[s["reason"]],
            "classes": tuple(self.schema.classes[: s["classes"]]),
            "counts": table[s["rival_branches"] :],
            "children": tuple(ids[self._children(ids.searchsorted(s["node"]))[: s["branches"]]].tolist()),
            "rival_counts": table[: s["rival_branches"]],
            "shortfall": s["shortfall"] if settings.near_best else None,
            "spending": _record(Spending, s) if settings.rule == "certified" else None,
            "test": _TESTS.get(s["reason"]),
            "swap_id": None if s["swap_id"] == NONE else s["swap_id"],
        }
        certified = "independent" if s["swap_id"] is None else "dependent"
        certified = "none" if self.dependent else certified
        s["promise"] = {"real gain": certified, "gap": "one test"}.get(s["reason"], "none")
        return _record(Certificate, vars(settings) | s)


def _positions(ids: np.ndarray) -> dict[int, int]:
    return dict(zip(ids.tolist(), range(len(ids)), strict=True))


def _row(arrays: Members, at: int) -> dict[str, Any]:
    return {name: array.item(at) for name, array in arrays.items()}


def _record(kind: Any, values: dict[str, Any]) -> Any:
    return kind(*map(values.__getitem__, kind.__match_args__))
