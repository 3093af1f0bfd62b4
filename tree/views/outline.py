"""A learned tree as a reader sees it: what every view of a model is made from.

A node's *rows* are the examples known to have taken its branch: those that its parent's split
counted there, and all that have come since. Its *share* of the stream is its parent's share, divided
among the branches in proportion to their rows. So a node is not thought rare for being young.
"""

from collections import defaultdict
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from ..core import layout as L
from ..core.layout import Array
from ..learner import Learner
from .branches import Branch, branches
from .evidence import Certificate, Pending, column_name
from .spelling import counted, printable, shortened


class Outline:
    """A view of a model, by node index. Each part is worked out when first used; learning outdates it."""

    def __init__(self, model: Learner) -> None:
        self.model, self.tree = model, model.store.tree
        self.nodes = self.tree.nodes[: model.n_nodes]
        self.parents: list[int] = [L.NONE, *self.nodes["parent"][1:].tolist()]
        self.depths = [0] * len(self.nodes)
        self.children: list[list[int]] = [[] for _ in self.parents]
        for node, parent in enumerate(self.parents[1:], 1):  # a parent is older than its children
            self.children[parent].append(node)
            self.depths[node] = self.depths[parent] + 1
        splits = self.tree.splits[: self.tree.pools[L.SPLITS].used]
        self.splits: dict[int, L.Record] = dict(zip(splits["node"].tolist(), splits, strict=True))
        self._branches: dict[int, Branch] = {}

    def branch(self, node: int) -> Branch:
        """The condition that leads to a node other than the root."""
        if node not in self._branches:
            siblings = self.children[self.parents[node]]
            found = branches(self.tree, self.model.schema, self.parents[node], siblings)
            self._branches.update(zip(siblings, found, strict=True))
        return self._branches[node]

    def below(self, node: int) -> list[int]:
        """A node's children in reading order: intervals from low to high, then sets, then the rest."""

        def place(child: int) -> tuple[bool, bool, list[float], bool]:
            branch = self.branch(child)
            limits = [x for _, x in branch.limits]
            above = bool(limits) and branch.limits[0][0].startswith(">")
            return branch.missing and not branch.also_missing, above, limits, branch.others

        return sorted(self.children[node], key=place)

    def walk(self, depth: int | None = None) -> list[int]:
        """The nodes down to `depth`, each followed by its descendants."""
        if depth is not None and (not isinstance(depth, Integral) or depth < 0):
            raise ValueError(f"depth must be None or an integer from 0 up, not {depth!r}")
        order, stack = [], [0]
        while stack:
            order.append(node := stack.pop())
            if self.depths[node] != depth:
                stack += reversed(self.below(node))
        return order

    def short(self, nodes: list[int]) -> dict[Any, dict[float, str]]:
        """By column, the short spelling of each limit on the way to these nodes."""
        limits: dict[Any, list[float]] = defaultdict(list)
        for branch in (self.branch(node) for node in nodes if node):
            limits[branch.feature] += [x for _, x in branch.limits]
        return {feature: shortened(numbers) for feature, numbers in limits.items()}

    def feature(self, node: int) -> Any:
        """The column that a node splits on; None for a leaf."""
        return column_name(self.model.schema, self.nodes[node].feature if node in self.splits else L.NONE)

    def counts(self, node: int) -> Array:
        """A split's examples by child and class. Children that were added later have no row."""
        split = self.splits[node]
        start = split.at + split.rival_branches * split.classes
        return self.tree.counts[start : start + split.branches * split.classes].reshape(-1, split.classes)

    def majority(self, node: int) -> tuple[Any, float | None]:
        """A node's class, and that class's share of its examples if it has had any."""
        if not self.model.rows:
            return None, None
        code, totals = self.nodes[node].label, self.tree.totals[node]
        seen = totals.sum()
        return self.model.schema.classes[code], float(totals[code] / seen) if seen >= 1 else None

    @cached_property
    def sizes(self) -> list[int]:
        """How many nodes lie below each."""
        return [size - 1 for size in self._summed([1] * len(self.nodes))]

    @cached_property
    def rows(self) -> list[int]:
        tallied = np.zeros(len(self.nodes))
        own = self.tree.totals[: len(self.nodes)].sum(axis=1, dtype=float)
        for node, split in self.splits.items():
            first = self.children[node][: split.branches]
            tallied[first] = self.counts(node).sum(axis=1)
            # Take out what the core gave each child to predict with at first.
            own[first] -= 0.5 if split.reason == L.BY_GAIN_RATIO else tallied[first] + 1
        return (np.rint(self._summed(own.clip(0).tolist())) + tallied).astype(np.int64).tolist()

    @cached_property
    def shares(self) -> list[float]:
        shares, rows = [1.0] * len(self.nodes), self.rows
        for node, children in enumerate(self.children):
            total = max(sum(rows[child] for child in children), 1)
            for child in children:
                shares[child] = shares[node] * rows[child] / total
        return shares

    def _summed(self, values: list[Any]) -> list[Any]:
        """Add each node's value to all its ancestors', in place."""
        for node in range(len(values) - 1, 0, -1):
            values[self.parents[node]] += values[node]
        return values

    def importances(self) -> Array:
        """By column: the gains of its splits, each times its node's share, scaled to sum to 1."""
        result = np.zeros(len(self.model.schema.categorical))
        for node, split in self.splits.items():
            result[split.feature] += split.gain * self.shares[node]
        return result / (result.sum() or 1.0)

    def ranking(self) -> list[tuple[Any, float]]:
        """The columns that have any importance, the most important first."""
        found = self.importances()
        order = np.argsort(-found, kind="stable")[: np.count_nonzero(found)]
        return [(column_name(self.model.schema, column), float(found[column])) for column in order]

    @cached_property
    def certificates(self) -> dict[int, Certificate]:
        return {certificate.node: certificate for certificate in self.model.certificates()}

    @cached_property
    def pending(self) -> dict[int, Pending]:
        return {leaf.node: leaf for leaf in self.model.pending()}

    def evidence(self, node: int) -> str:
        """Why a node was split, or why it has not been."""
        if node not in self.splits:
            return str(self.pending[node])
        if node in self.certificates:
            return str(self.certificates[node])
        split = self.splits[node]
        return f"untested: the highest gain ratio, {split.statistic:.4g} (n = {split.n:,})"

    def heading(self) -> tuple[str, str, str]:
        """The learner, its size and its settings."""
        settings, leaves = self.model.settings, len(self.nodes) - len(self.splits)
        size = f"{counted(self.model.rows, 'example')}, {counted(len(self.nodes), 'node')}, "
        size += f"{counted(leaves, 'leaf', 'leaves')}, depth {max(self.depths):,}"
        parts = [f"s = {settings.s:,}"] if settings.learner == "dtfs" else []
        if settings.rule is None:
            parts.append("as published")
        else:
            parts.append(f"rule {printable(getattr(settings.rule, 'name', settings.rule))}")
            parts += [f"criterion {settings.criterion}", f"delta {settings.delta:g}"]
        if settings.tolerance is not None:
            parts.append(f"tolerance {settings.tolerance:g}")
        if self.model.store.head.bayes:
            parts.append("Bayes leaves, which may overrule the majority class shown")
        return "DTFS tree" if settings.learner == "dtfs" else "McDiarmid tree", size, ", ".join(parts)

    def table(self) -> dict[str, list[Any]]:
        """The nodes, as a list for each column of a table. Row i is node i."""
        records = [self._record(node) for node in range(len(self.nodes))]
        return {name: [record[name] for record in records] for name in records[0]}

    def _record(self, node: int) -> dict[str, Any]:
        split, leaf, (label, purity) = self.splits.get(node), self.pending.get(node), self.majority(node)
        return {
            "node": node,
            "parent": self.parents[node],
            "depth": self.depths[node],
            "condition": str(self.branch(node)) if node else None,
            "rows": self.rows[node],
            "share": self.shares[node],
            "label": label,
            "purity": purity,
            "is_leaf": split is None,
            "feature": self.feature(node),
            "gain": None if split is None else float(split.gain),
            "n": self.pending[node].n if split is None else int(split.n),
            "needs": leaf and leaf.needs,
            "evidence": self.evidence(node),
        }
