"""A learned tree as a reader sees it: what every view of a model is made from.

A node's *rows* are the examples known to have taken its branch: those that its parent's split
counted there, and all that have come since. Its *share* of the stream is its parent's share, divided
among the branches in proportion to their rows. So a node is not thought rare for being young.
The rows of a replaced subtree go with it, but an estimate of them still counts towards the shares.
"""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from .branches import Branch, branches
from .pending import Pending, pending
from .quality import Quality, qualities
from .snapshot import NONE, Snapshot
from .spelling import percent, shortened

_BOUNDS = "gain_low", "gain_high", "shortfall_low", "shortfall"  # of a Quality, in the table of nodes


def _scaled(parts: np.ndarray) -> np.ndarray:
    return parts / (parts.sum() or 1)


class Outline:
    """What follows from a snapshot, by node id. Each part is worked out when first used."""

    def __init__(self, view: Snapshot) -> None:
        self.view, self.nodes, self.root = view, view.nodes, view.root
        self._branches: dict[int, Branch] = {}
        self._ids = view.members["nodes.id"].tolist()
        self._parents = dict(zip(self._ids[1:], view.members["nodes.parent"][1:].tolist(), strict=True))

    @cached_property
    def depths(self) -> dict[int, int]:
        depths = {self.root: 0}
        for node, parent in self._parents.items():
            depths[node] = depths[parent] + 1
        return depths

    def branch(self, node: int) -> Branch:
        """The condition that leads to a node other than the root."""
        if node not in self._branches:
            parent = self.nodes[self.nodes[node].parent]
            self._branches.update(zip(parent.children, branches(self.view, parent), strict=True))
        return self._branches[node]

    def below(self, node: int) -> list[int]:
        """A node's children in reading order: intervals from low to high, then sets, then the rest."""

        def place(child: int) -> tuple[bool, bool, list[float], bool]:
            branch = self.branch(child)
            limits = [x for _, x in branch.limits]
            above = bool(limits) and branch.limits[0][0].startswith(">")
            return branch.missing and not branch.also_missing, above, limits, branch.others

        return sorted(self.nodes[node].children, key=place)

    def walk(self, depth: int | None = None) -> list[int]:
        """The nodes down to `depth`, each followed by its descendants."""
        if depth is not None and (not isinstance(depth, Integral) or depth < 0):
            raise ValueError(f"depth must be None or an integer from 0 up, not {depth!r}")
        order, stack = [], [self.root]
        while stack:
            order.append(node := stack.pop())
            if self.depths[node] != depth:
                stack += reversed(self.below(node))
        return order

    def short(self, nodes: list[int]) -> dict[Any, dict[float, str]]:
        """By column, the short spelling of each limit on the way to these nodes."""
        limits: dict[tuple[Any, str | None], list[float]] = defaultdict(list)
        for branch in (self.branch(node) for node in nodes if node != self.root):
            limits[branch.feature, branch.time] += [x for _, x in branch.limits]
        return {feature: shortened(numbers, time) for (feature, time), numbers in limits.items()}

    def feature(self, node: int) -> Any:
        """The column that a node splits on; None for a leaf."""
        return self.view.column_name(self.nodes[node].feature)

    def majority(self, node: int) -> tuple[Any, float | None]:
        """A node's class, and that class's share of its examples if it has had any."""
        if not self.view.rows:
            return None, None
        code, totals = self.nodes[node].label, self.nodes[node].totals
        seen = totals.sum()
        return self.view.schema.classes[code], float(totals[code] / seen) if seen >= 1 else None

    @cached_property
    def sizes(self) -> dict[int, int]:
        """How many nodes lie below each."""
        return self._summed({node.id: len(node.children) for node in self.nodes.values()})

    @cached_property
    def _replaced(self) -> dict[int, int]:
        """The row at which each node last started afresh, if it has."""
        return {change.node: change.row for change in self.view.changes if change.node in self.depths}

    @cached_property
    def rows(self) -> dict[int, int]:
        own = dict(zip(self._ids, self.view.members["nodes.totals"].sum(axis=1).tolist(), strict=True))
        tallied, untested = self.view.counted(), self.view.settings.rule is None
        tallied = {node: count for node, count in tallied.items() if node not in self._replaced}
        for node, count in tallied.items():  # take out what it was given to predict with at first
            own[node] = max(own[node] - (0.5 if untested else count + 1), 0)
        return {node: round(since) + tallied.get(node, 0) for node, since in self._summed(own).items()}

    @cached_property
    def shares(self) -> dict[int, float]:
        lost = self._lost() if self._replaced.keys() - {self.root} else {}
        return self._divided({node: rows + lost.get(node, 0) for node, rows in self.rows.items()})

    def _lost(self) -> dict[int, float]:
        """By node: the rows that went with subtrees. Their sum is known, and its parts are estimated."""
        now, lost, tallied = self.view.rows, dict.fromkeys(self._ids, 0.0), self.view.counted()
        at_first, replaced = self._divided(tallied), self._replaced.keys() - {self.root}
        for node in replaced:
            row, split, count = (
                self._replaced[node],
                self.nodes[self._parents[node]].split,
                tallied.get(node, 0),
            )
            rate = (self.rows[node] + count) / (now - row + count / (at_first[node] or 1) or 1)
            lost[node] = rate * (row - split.row if split else 0)
        scale = (now - self._replaced.get(self.root, 0) - self.rows[self.root]) / (sum(lost.values()) or 1)
        scale = min(scale, 2)  # any more went with subtrees that were dropped without an alarm
        return {
            node: scale * x + tallied.get(node, 0) * (node in replaced)
            for node, x in self._summed(lost).items()
        }

    def _divided(self, weights: Mapping[int, float]) -> dict[int, float]:
        """Divide each node's share among its children by their weights, from the root down."""
        shares, totals = {self.root: 1.0}, defaultdict[int, float](float)
        for node, parent in self._parents.items():
            totals[parent] += weights.get(node, 0)
        for node, parent in self._parents.items():
            shares[node] = shares[parent] * weights.get(node, 0) / (totals[parent] or 1)
        return shares

    def _summed(self, values: dict[int, Any]) -> dict[int, Any]:
        """Add each node's value to all its ancestors', in place."""
        for node, parent in reversed(self._parents.items()):
            values[parent] += values[node]
        return values

    @cached_property
    def _masses(self) -> dict[int, np.ndarray]:
        """By node and class: a share of the stream. A split's own counts stopped, so it has its leaves'."""
        members, shares = self.view.members, np.fromiter(self.shares.values(), float) + 1e-12
        totals, shares = members["nodes.totals"], shares * (members["nodes.feature"] == NONE)
        masses = totals * (shares / np.maximum(totals.sum(axis=1), 1e-12))[:, None]
        return self._summed(dict(zip(self._ids, masses, strict=True)))

    def mix(self, node: int) -> np.ndarray:
        """Each class's share of the rows that reach a node; all 0 if that is unknown."""
        whole = node == self.root and node not in self._replaced
        return _scaled(self.view.members["stream.classes"] if whole else self._masses[node])

    @cached_property
    def _rare(self) -> np.ndarray:
        """The classes that have under half of an even share of the stream."""
        overall = self.mix(self.root)
        return np.flatnonzero((overall > 0) & (overall * np.count_nonzero(overall) < 0.5))

    def rare(self, node: int, besides: int = NONE) -> tuple[int, str] | None:
        """The rare class that is commonest at a node, and its rate there."""
        mix, rare = self.mix(node), self._rare[self._rare != besides]
        if not len(rare) or not mix.any():
            return None
        k = int(rare[mix[rare].argmax()])
        return k, percent(mix[k])

    def importances(self) -> np.ndarray:
        """By column: its Gini gains at splits and in Bayes leaves, each times the node's share, and its part
        in the experts. They are scaled to sum to 1."""
        members, usage, masses = self.view.members, self.view.usage, self._masses
        result = np.zeros(len(self.view.schema.categorical))
        features = dict(zip(self._ids, members["nodes.feature"].tolist(), strict=True))
        for node, parent in self._parents.items():
            change = _scaled(masses[node]) - _scaled(masses[parent])
            result[features[parent]] += masses[node].sum() * (change @ change)
        if usage:
            met = result[: len(usage.experts)]  # an interrupted batch may have named more columns
            met += [self.shares[node] for node in members["leaves.node"].tolist()] @ usage.leaves
            met += usage.experts * (met.sum() or 1.0)
        return _scaled(result)

    def ranking(self) -> list[tuple[Any, float]]:
        """The columns that have any importance, the most important first."""
        found = self.importances()
        order = np.argsort(-found, kind="stable")[: np.count_nonzero(found)]
        return [(self.view.column_name(column), float(found[column])) for column in order]

    @cached_property
    def pending(self) -> dict[int, Pending]:
        return {leaf.node: leaf for leaf in pending(self.view)}

    def evidence(self, node: int) -> tuple[str, str]:
        """Why a node was split, or why it has not been, in words and in numbers."""
        return (self.nodes[node].split or self.pending[node]).evidence()

    @cached_property
    def qualities(self) -> dict[int, Quality]:
        return qualities(self.view)

    def beaten(self, node: int) -> bool:
        """Whether a split is proved not to be the best."""
        return node in self.qualities and self.qualities[node].beaten

    def table(self) -> dict[str, list[Any]]:
        """The nodes, as a list for each column of a table, oldest first."""
        records = [self._record(node) for node in self.nodes]
        return {name: [record[name] for record in records] for name in records[0]}

    def _record(self, node: int) -> dict[str, Any]:
        split, leaf, (label, purity) = self.nodes[node].split, self.pending.get(node), self.majority(node)
        return {
            "node": node,
            "parent": self.nodes[node].parent,
            "depth": self.depths[node],
            "condition": str(self.branch(node)) if node != self.root else None,
            "rows": self.rows[node],
            "share": self.shares[node],
            "label": label,
            "purity": purity,
            "is_leaf": split is None,
            "feature": self.feature(node),
            "gain": split and split.gain,
            "n": (split or self.pending[node]).n,
            "needs": leaf and leaf.needs,
            "promise": split and split.promise,
            "evidence": str(split or leaf),
        } | {name: getattr(self.qualities.get(node), name, None) for name in _BOUNDS}
