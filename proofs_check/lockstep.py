"""The default learner and its specification, fed the same examples. Any difference raises `Failed`.

The core is seen only through a learner's public methods. Rows are arrays of floats with NaN for missing.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from .claims import require
from .reference.adaptive import DefaultTree
from .reference.binning import Row
from .reference.drift import Alarm
from .reference.grower import Node
from .twins import learner

Array = npt.NDArray[Any]
ROUNDING = 1e-5  # how far a test's numbers may differ: the core rounds up, a shortfall by some 1e-6
PROBABILITY = 0.003  # how far a probability may: the core's logarithms are good to 1e-3
NOVEL = 0.123  # a value that no stream holds


def _same(what: str, core: Sequence[Any], reference: Sequence[Any]) -> None:
    same = all(
        abs(a - b) <= ROUNDING if isinstance(a, float) and isinstance(b, float) else a == b
        for a, b in zip(core, reference, strict=True)
    )
    require(same, f"{what}: the core has {core}, and the reference {reference}")


def _numbers(test: Any) -> list[Any]:
    return [test.statistic, test.threshold, test.shortfall]


def _rows(X: Array) -> list[Row]:
    return [{f"x{j}": None if math.isnan(x) else x for j, x in enumerate(row)} for row in X.tolist()]


class Lockstep:
    """`tally` counts what has been exercised. `error` is the largest difference between probabilities."""

    def __init__(self, categorical: Sequence[bool], classes: Sequence[int] = (), **settings: Any) -> None:
        names = [f"x{j}" for j, flag in enumerate(categorical) if flag]
        self.core, self.classes = learner(categorical=names, **settings), list(classes) or None
        self.reference = DefaultTree(names, classes, **settings)
        self.tally: Counter[str] = Counter()
        self.depths, self.error = {0: 0}, 0.0
        self.made: dict[int, Node] = {}  # the node that split at each row

    @property
    def depth(self) -> int:
        return max(self.depths.values())

    def learn(self, X: Array, y: Array) -> None:
        """The core gets the rows as one batch, which may have more columns than the last."""
        from ..tree.data.tables import InputTable

        rows, tree = _rows(X), self.reference
        codes = self.core.learn(
            InputTable(X, list(rows[0]), *X.shape, grows=True), y, self.classes, predict=True
        )
        unseen = np.column_stack([np.roll(column, j) for j, column in enumerate(X[-20:].T)])
        probes = [*X[-10:].tolist(), *unseen.tolist(), [NOVEL] * X.shape[1], [math.nan] * X.shape[1]]
        for i, (row, label, code) in enumerate(zip(rows, y.tolist(), codes.tolist(), strict=True)):
            if tree.rows:
                self._same_label(code, tree.probabilities(row))
            old = tree.sort(row).leaf
            node = tree.learn(row, label)
            if node.split:
                self.made[tree.rows] = node
                self.depths |= {child.index: self.depths[node.index] + 1 for child in node.children}
                probes += self._around_split(node, X[i].tolist())
            self.tally["restarts"] += old.round is not None and node.leaf.round not in (None, old.round)
            self.tally["combined predictions"] += tree.order.matters
        self._same_alarms()
        self._same_splits(since=tree.rows - len(rows))
        _same(
            "nodes and classes",
            [self.core.n_nodes, self.core.schema.classes],
            [len(tree.nodes), [*tree.classes]],
        )
        self._same_leaves()
        self._same_answers(np.array(probes))

    def _same_label(self, code: int, p: list[float]) -> None:
        near_best = 0 <= code < len(p) and p[code] >= max(p) - 2 * PROBABILITY
        require(near_best, f"after row {self.reference.rows} the core predicts {code}, and the reference {p}")

    def _same_alarms(self) -> None:
        changes, alarms = self.core.changes(), self.reference.alarms
        _same("the alarms' rows", [[change.row for change in changes]], [[alarm.row for alarm in alarms]])
        for change, alarm in zip(changes, alarms, strict=True):
            _same("an alarm", [getattr(change, name) for name in Alarm._fields], alarm)
        self.tally["alarms"] = len(alarms)

    def _same_splits(self, since: int) -> None:
        """A split's certificate goes when its subtree is replaced."""
        nodes, certificates = self.reference.nodes, self.core.certificates()
        latest = {node.index: row for row, node in self.made.items() if node.split and node.index in nodes}
        _same("the splits' rows", [[made.row for made in certificates]], [sorted(latest.values())])
        for made in certificates:
            if made.row > since:
                self._same_split(made, self.made[made.row])

    def _same_split(self, made: Any, node: Node) -> None:
        check: Any = node.split
        _same(
            f"the split at row {made.row}",
            [made.node, made.spending.round, made.feature, made.spending.slots, made.counts],
            [node.index, node.leaf.round, check.column, node.leaf.bins[check.column].slots, check.counts],
        )
        _same(f"the test at row {made.row}", [made.nats, *_numbers(made)], [check.nats, *_numbers(check)])
        _same(f"the swap test at row {made.row}", [made.swap_id, made.won, made.lost], check.votes)
        self.tally["swap tests passed"] += made.swap_id is not None
        column = self.reference.columns[check.column]
        kind = "of a 0/1 column" if column.binary else "by a set" if column.categorical else "at a threshold"
        self.tally[f"splits {kind}"] += 1

    def _around_split(self, node: Node, row: list[float]) -> list[list[float]]:
        """A row of a node, with the split's column at and just above each edge, or at each category."""
        check: Any = node.split
        bins, j = node.leaf.bins[check.column], list(self.reference.columns).index(check.column)
        values = [*bins.edges, *(math.nextafter(edge, math.inf) for edge in bins.edges), math.inf]
        values = list(bins.column.codes) if bins.column.categorical else values
        return [[*row[:j], value, *row[j + 1 :]] for value in (*values, NOVEL, math.nan)]

    def _same_leaves(self) -> None:
        """Leaves that have not split must be as far into their rounds, with the same leading candidates."""
        leaves = [node for node in self.reference.nodes.values() if not node.split]
        for pending, node in zip(self.core.pending(), leaves, strict=True):
            what, check = (
                f"node {node.index} after row {self.reference.rows}",
                self.reference.check(node.leaf),
            )
            n = 0 if node.leaf.round is None else node.leaf.seen.total()
            _same(what, [pending.node, pending.n, pending.feature], [node.index, n, check and check.column])
            if check:
                _same(what, _numbers(pending), _numbers(check))

    def _same_answers(self, X: Array) -> None:
        tree, rows = self.reference, _rows(X)
        _same("the rows' leaves", self.core.apply(X).tolist(), [tree.sort(row).index for row in rows])
        expected = [tree.probabilities(row) for row in rows]
        error = float(np.abs(self.core.probabilities(X) - expected).max())
        require(error <= PROBABILITY, f"after row {tree.rows}, probabilities differ by {error:.3g}")
        self.error = max(self.error, error)
        for code, p in zip(self.core.predict(X).tolist(), expected, strict=True):
            self._same_label(code, p)
