"""How the stream and its classes divide among the nodes.

A node's *rows* are the examples known to have taken its branch: those that its parent's split
counted there, and all that have come since. Its *share* of the stream is its parent's share, divided
among the branches in proportion to their rows. So a node is not thought rare for being young.
The rows of a replaced subtree go with it, but an estimate of them still counts towards the shares.
"""

from typing import Any

import numpy as np

from ..state import format as F
from ..state.format import NONE
from ..state.importances import importances
from ..state.store import Store
from .snapshot import Snapshot

Array = np.ndarray


class Traffic:
    """Its arrays are by node, in the order of the members: a node's entry is at `Node.at`."""

    def __init__(self, view: Snapshot) -> None:
        self._view = view
        members = view.members
        restarts, counted = self._restarts(), self._counted()
        totals = members["nodes.totals"]
        examples = totals.sum(axis=1)
        inherits = (counted != NONE) & (restarts == 0)
        inherited = 0.5 if view.settings.rule is None else counted + 1  # to predict with at first
        since = self.summed((examples - inherits * inherited).clip(0).tolist())
        self.rows = since.round().astype(np.int64) + inherits * counted
        self.shares = self._divided(self.rows + self._lost(counted.clip(0), restarts))

        # By class: a share of the stream. A split's own counts stopped, so it has its leaves'.
        of_leaves = (self.shares + 1e-12) * (members["nodes.feature"] == NONE)
        self._masses = self.summed(list(totals * (of_leaves / np.maximum(examples, 1e-12))[:, None]))
        self.mixes = _scaled(self._masses)  # each class's share of the rows at a node; all 0 if unknown
        if not restarts[0]:
            self.mixes[0] = _scaled(members["stream.classes"])

    def summed(self, values: list[Any]) -> Array:
        """Each node's value, with all its descendants' added. The list is overwritten."""
        parents = self._view.parents.tolist()
        for at in range(len(parents) - 1, 0, -1):
            values[parents[at]] += values[at]
        return np.array(values)

    def importances(self, store: Store) -> Array:
        """By column. A split counts with its Gini gain, from its leaves' classes, times its share."""
        view = self._view
        mixes = _scaled(self._masses)
        gains = self._masses.sum(axis=1) * ((mixes - mixes[view.parents]) ** 2).sum(axis=1)
        split_gains = np.zeros(len(view.categorical))
        np.add.at(split_gains, view.members["nodes.feature"][view.parents[1:]], gains[1:])
        return importances(store, split_gains, self.shares[view.index(view.members["leaves.node"])])

    def _restarts(self) -> Array:
        """The row at which each node last started afresh, or 0."""
        restarts = np.zeros(len(self._view.parents))
        log = F.group(self._view.members, "changes")
        remain = np.isin(log["node"], self._view.members["nodes.id"])
        np.maximum.at(restarts, self._view.index(log["node"][remain]), log["row"][remain])
        return restarts

    def _counted(self) -> Array:
        """The examples that each node's parent counted on its branch; NONE for a child that came later."""
        splits = F.group(self._view.members, "splits")
        heights = splits["rival_branches"] + splits["branches"]
        row_of_cell = np.arange(heights.sum()).repeat(splits["classes"].repeat(heights))
        sums = np.bincount(row_of_cell, self._view.members["tables.counts"])
        by_parent, first, children = self._view.siblings
        at = self._view.index(splits["node"])
        branches = np.minimum(splits["branches"], children[at])  # the same, unless the file was edited
        rows = F.runs(heights.cumsum() - splits["branches"], branches)
        counted = np.full(len(self._view.parents), NONE)
        counted[by_parent[F.runs(first[at], branches)]] = sums[rows]
        return counted

    def _lost(self, counted: Array, restarts: Array) -> Array:
        """The rows that went with subtrees. Their sum is known, and its parts are estimated."""
        members, now = self._view.members, self._view.rows
        lost = np.zeros(len(restarts))
        replaced = 1 + np.flatnonzero(restarts[1:])
        if not len(replaced):
            return lost
        split_at = np.zeros(len(restarts))
        split_at[self._view.index(members["splits.node"])] = members["splits.row"]
        row = restarts[replaced]
        count = counted[replaced]
        first_share = self._divided(counted)[replaced]
        rates = _ratio(self.rows[replaced] + count, now - row + _ratio(count, first_share))
        lost[replaced] = rates * (row - split_at[self._view.parents[replaced]])
        scale = (now - restarts[0] - self.rows[0]) / (lost.sum() or 1)
        scale = min(scale, 2)  # any more went with subtrees that were dropped without an alarm
        lost = scale * self.summed(lost.tolist())
        lost[replaced] += count
        return lost

    def _divided(self, weights: Array) -> Array:
        """Divide each node's share among its children by their weights, from the root down."""
        parents = self._view.parents[1:]
        totals = np.bincount(parents, weights[1:]).tolist()
        shares = [1.0]
        for parent, weight in zip(parents.tolist(), weights[1:].tolist(), strict=True):
            shares.append(shares[parent] * weight / (totals[parent] or 1))
        return np.array(shares)


def _ratio(parts: Array, wholes: Array) -> Array:
    return parts / np.where(wholes, wholes, 1)


def _scaled(parts: Array) -> Array:
    return _ratio(parts, parts.sum(axis=-1, keepdims=True))
