"""A read-only view of a tree at one moment. Learning goes on without changing it.

Nodes are known by their *ids*, which grow with age, so a parent's is below its children's. Ids need not
be consecutive. A split's *branches* are numbered as its children are listed. Columns and classes are codes.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..settings import Settings
from . import format as F
from .format import NONE, Members

if TYPE_CHECKING:
    from ..data.schema import Schema

Counts = tuple[tuple[int, ...], ...]  # by branch and class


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


class SplitRecord(NamedTuple):
    """An entry of the log of splits. `format.MEMBERS` says what each field means."""

    node: int
    feature: int
    rival: int
    reason: str
    row: int
    n: int
    gain: float
    rival_gain: float
    nats: float
    statistic: float
    threshold: float
    shortfall: float
    round: int
    check: int
    columns: int
    family: str
    slots: int
    subset: int
    widest: int
    declared: bool
    classes: int
    counts: Counts  # children that were added later have no row
    rival_counts: Counts


class LeafProgress(NamedTuple):
    """How far a learning leaf has come."""

    round: int  # NONE until its candidates are fixed
    n: int
    due: int
    sampled: int


class Preview(NamedTuple):
    """What a check of a leaf would find now."""

    mixed: bool  # whether the examples counted differ in class
    feature: int  # the leading column, or NONE
    classes: int
    gain: float
    rival_gain: float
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
    split: SplitRecord | None
    progress: LeafProgress | None  # of a leaf that is learning
    retired: bool  # a leaf that the memory limit keeps from learning


class _Nodes(Mapping[int, Node]):
    """Nodes by id, oldest first. Each is made when it is first asked for."""

    def __init__(self, ids: np.ndarray, make: Callable[[int], Node]) -> None:
        self._positions, self._make, self._made = _positions(ids), make, {}

    def __getitem__(self, node: int) -> Node:
        if node not in self._made:
            self._made[node] = self._make(self._positions[node])
        return self._made[node]

    def __iter__(self) -> Iterator[int]:
        return iter(self._positions)

    def __len__(self) -> int:
        return len(self._positions)


class Snapshot:
    """What `Learner.view` returns. The schema is the model's own, to which learning only adds."""

    def __init__(
        self, settings: Settings, schema: Schema, members: Members, memory: int, previews: dict[int, Any]
    ) -> None:
        self.settings, self.schema, self.memory = settings, schema, memory
        self.rows, self.rounds = int(members["tree.rows"]), int(members["tree.rounds"])
        self.limited, self._full = bool(members["tree.limited"]), bool(members["tree.full"])
        self.root = int(members["nodes.id"][0])
        self.previews = MappingProxyType({node: _record(Preview, draft) for node, draft in previews.items()})
        members["nodes.totals"].flags.writeable = False
        self._members = members
        self._nodes, self._splits, self._leaves = (F.group(members, g) for g in ("nodes", "splits", "leaves"))
        self._table_ends = F.table_sizes(members).cumsum()

    @cached_property
    def splits(self) -> tuple[SplitRecord, ...]:
        """The log of splits, oldest first."""
        return tuple(map(self._split, range(len(self._table_ends))))

    @cached_property
    def nodes(self) -> Mapping[int, Node]:
        n, routes = self._nodes, self._members["codes.branch"]
        by_parent, first, counts = F.siblings(np.searchsorted(n["id"], n["parent"]))
        splits, leaves = _positions(self._splits["node"]), _positions(self._leaves["node"])
        code_ends = n["codes"].cumsum()

        def test(at: int, children: np.ndarray) -> Threshold | Sets | EdgeValues | None:
            kind, missing = n["test"].item(at), n["missing"].item(at)
            if kind == F.THRESHOLD:
                return Threshold(n["threshold"].item(at), missing)
            if kind == F.SETS:
                listed = routes[code_ends[at] - n["codes"][at] : code_ends[at]]
                return Sets(tuple(listed.tolist()), n["other"].item(at), missing)
            return (
                None
                if kind == F.LEAF
                else EdgeValues(tuple(n["value"][children].tolist()), kind == F.NEAREST)
            )

        def make(at: int) -> Node:
            node, children = n["id"].item(at), by_parent[first[at] : first[at] + counts[at]]
            return Node(
                id=node,
                parent=n["parent"].item(at),
                children=tuple(n["id"][children].tolist()),
                totals=n["totals"][at],
                label=n["label"].item(at),
                feature=n["feature"].item(at),
                test=test(at, children),
                split=self._split(splits[node]) if len(children) and node in splits else None,
                progress=_record(LeafProgress, _row(self._leaves, leaves[node])) if node in leaves else None,
                retired=n["retired"].item(at) or (self._full and not len(children) and node not in leaves),
            )

        return _Nodes(n["id"], make)

    def path(self, node: int) -> list[int]:
        """The nodes from the root down to this one."""
        path = [node]
        while path[-1] != self.root:
            path.append(self.nodes[path[-1]].parent)
        return path[::-1]

    def column_name(self, column: int) -> Any:
        """A column's name, or its index if the columns have none; None for NONE."""
        return (
            None
            if column == NONE
            else int(column)
            if self.schema.names is None
            else self.schema.names[column]
        )

    def _split(self, at: int) -> SplitRecord:
        s = _row(self._splits, at)
        cells = self._members["tables.counts"][self._table_ends[at - 1] if at else 0 : self._table_ends[at]]
        table = tuple(map(tuple, cells.reshape(-1, s["classes"]).tolist()))
        s |= {"rival_counts": table[: s["rival_branches"]], "counts": table[s["rival_branches"] :]}
        return _record(SplitRecord, s | {"reason": F.REASONS[s["reason"]], "family": F.FAMILIES[s["family"]]})


def _positions(ids: np.ndarray) -> dict[int, int]:
    return dict(zip(ids.tolist(), range(len(ids)), strict=True))


def _row(arrays: Members, at: int) -> dict[str, Any]:
    return {name: array.item(at) for name, array in arrays.items()}


def _record(kind: Any, values: dict[str, Any]) -> Any:
    return kind(*map(values.__getitem__, kind._fields))
