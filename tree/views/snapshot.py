"""A copy of a tree at one moment, for reading. Learning goes on without changing it.

Nodes are known by their *ids*, which grow with age, so a parent's is below its children's. Ids need not
be consecutive. A split's *branches* are numbered as its children are listed. Columns and classes are codes.
"""

from dataclasses import replace
from functools import cached_property
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from ..data.schema import Schema
from ..settings import Settings
from ..state import format as F
from ..state.format import NONE, Members
from .evidence import Certificate, Change, Spending

_COPIED = "id", "parent", "label", "retired", "feature", "test", "threshold", "missing", "other"
_TESTS = {3: "information", 5: "exact"}  # by splits.reason


class Node(NamedTuple):
    """One node's part of the members `nodes.*`, which `docs/format.md` explains."""

    id: int
    parent: int  # NONE at the root
    label: int
    retired: bool
    feature: int  # NONE at a leaf
    test: int  # LEAF, THRESHOLD, SETS, NEAREST or EQUAL
    threshold: float  # THRESHOLD: values up to this take branch 0, and higher ones branch 1
    missing: int  # the branch of a missing value
    other: int  # SETS: the branch of the codes beyond `routes`
    routes: tuple[int, ...]  # SETS: each code's branch. A row whose branch is NONE stays at the split
    totals: np.ndarray  # by class: examples seen or inherited
    children: tuple[int, ...]
    depth: int
    at: int  # its index in the members


class Snapshot:
    """What `Learner.view` returns. A record is made only when it is asked for, since a tree may be large."""

    def __init__(self, settings: Settings, schema: Schema, members: Members) -> None:
        self.settings, self.members = settings, members
        self.names = schema.names and list(schema.names)
        self.classes = list(schema.classes)
        self.categorical = schema.categorical.copy()
        tested = {a: schema.attributes[a] for a in set(members["nodes.feature"].tolist()) - {NONE}}
        self.attributes = {a: replace(own, codes=own.codes.copy()) for a, own in tested.items()}
        self.rows = int(members["tree.rows"])
        self.dependent = bool(members["tree.dependent"])  # as in `Learner`
        self.root = int(members["nodes.id"][0])
        self._nodes = F.group(members, "nodes")
        self._splits = F.group(members, "splits")
        self._route_starts = np.append(0, self._nodes["codes"].cumsum())
        self._table_starts = np.append(0, F.table_sizes(members).cumsum())
        self._nodes["totals"].flags.writeable = False

    def index(self, ids: Any) -> Any:
        """Where these nodes are in the members."""
        return self._nodes["id"].searchsorted(ids)

    @cached_property
    def parents(self) -> np.ndarray:
        """By index: the parent's index. The root has its own."""
        return self.index(self._nodes["parent"])

    @cached_property
    def depths(self) -> list[int]:
        """By index."""
        depths = [0]
        for parent in self.parents[1:].tolist():
            depths.append(depths[parent] + 1)
        return depths

    @cached_property
    def siblings(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return F.siblings(self.parents)

    def node(self, node: int) -> Node:
        at = int(self.index(node))
        arrays = self._nodes
        routes = self.members["codes.branch"][self._route_starts[at] : self._route_starts[at + 1]]
        return Node(
            **{name: arrays[name].item(at) for name in _COPIED},
            routes=tuple(routes.tolist()),
            totals=arrays["totals"][at],
            children=self._children(at),
            depth=self.depths[at],
            at=at,
        )

    def _children(self, at: int) -> tuple[int, ...]:
        by_parent, first, counts = self.siblings
        return tuple(self._nodes["id"][by_parent[first[at] : first[at] + counts[at]]].tolist())

    @cached_property
    def nodes(self) -> dict[int, Node]:
        """By id, oldest first."""
        return {node: self.node(node) for node in self._nodes["id"].tolist()}

    @cached_property
    def leaves(self) -> dict[int, SimpleNamespace]:
        """By id: each learning leaf's part of the members `leaves.*`."""
        arrays = F.group(self.members, "leaves")
        return {node: SimpleNamespace(**_row(arrays, at)) for at, node in enumerate(arrays["node"].tolist())}

    @cached_property
    def splits(self) -> list[Certificate]:
        """The log of splits, oldest first."""
        return [self._certificate(at) for at in range(len(self._splits["node"]))]

    @cached_property
    def changes(self) -> list[Change]:
        """The log of drift alarms, oldest first."""
        log = F.group(self.members, "changes")
        return [Change(delta=self.settings.delta, **_row(log, at)) for at in range(len(log["row"]))]

    def path(self, node: int) -> list[int]:
        """The nodes from the root down to this one."""
        path = [node]
        while path[-1] != self.root:
            path.append(self._nodes["parent"].item(self.index(path[-1])))
        return path[::-1]

    def column_name(self, column: int) -> Any:
        """A column's name, or its index if the columns have none; None for NONE."""
        if column == NONE:
            return None
        return int(column) if self.names is None else self.names[column]

    def edge_values(self, node: Node) -> list[float]:
        """By branch of a NEAREST or EQUAL test: its value. A row that matches none takes branch 0."""
        return self._nodes["value"][self.index(node.children)].tolist()

    def majority(self, node: Node) -> tuple[Any, float | None]:
        """A node's class, and that class's share of its examples if it has had any."""
        if not self.rows:
            return None, None
        seen = node.totals.sum()
        return self.classes[node.label], float(node.totals[node.label] / seen) if seen >= 1 else None

    def certificate(self, node: int) -> Certificate:
        """One split's entry in `splits`, without the cost of making all the others."""
        return self._certificate(self._split_index[node])

    @cached_property
    def _split_index(self) -> dict[int, int]:
        return {node: at for at, node in enumerate(self._splits["node"].tolist())}

    def _certificate(self, at: int) -> Certificate:
        s = _row(self._splits, at)
        settings = self.settings
        cells = self.members["tables.counts"][self._table_starts[at] : self._table_starts[at + 1]]
        table = tuple(map(tuple, cells.reshape(-1, s["classes"]).tolist()))
        s["family"] = F.FAMILIES[s["family"]]
        s |= {
            "feature": self.column_name(s["feature"]),
            "rival": self.column_name(s["rival"]),
            "rule": getattr(settings.rule, "name", str(settings.rule)),
            "reason": F.REASONS[s["reason"]],
            "classes": tuple(self.classes[: s["classes"]]),
            "counts": table[s["rival_branches"] :],
            "children": self._children(self.index(s["node"]))[: s["branches"]],
            "rival_counts": table[: s["rival_branches"]],
            "shortfall": s["shortfall"] if settings.near_best else None,
            "spending": _record(Spending, s) if settings.rule == "certified" else None,
            "test": _TESTS.get(s["reason"]),
            "swap_id": None if s["swap_id"] == NONE else s["swap_id"],
        }
        if s["reason"] == "real gain" and not self.dependent:
            s["promise"] = "independent" if s["swap_id"] is None else "dependent"
        else:
            s["promise"] = "one test" if s["reason"] == "gap" else "none"
        return _record(Certificate, vars(settings) | s)


def _row(arrays: Members, at: int) -> dict[str, Any]:
    return {name: array.item(at) for name, array in arrays.items()}


def _record(kind: Any, values: dict[str, Any]) -> Any:
    """A dataclass, from those of the values that it has fields for."""
    return kind(*map(values.__getitem__, kind.__match_args__))
