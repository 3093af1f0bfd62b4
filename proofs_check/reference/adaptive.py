"""The default learner in full: a growing tree whose stale subtrees are replaced, and experts that forget."""

from math import nan
from typing import Any

import numpy as np

from . import ensemble
from .bayes import tunes
from .binning import COMMON, Row
from .drift import Alarm, Drift
from .grower import GrowingTree, Node
from .order import Order


class DefaultTree(GrowingTree):
    """`leaves` is "bayes" or "recent". The ensemble sleeps until the order is seen to matter."""

    def __init__(self, *arguments: Any, leaves: str = "bayes", **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.order, self.ensemble = Order(), ensemble.Ensemble(leaves == "recent")
        self.drift = Drift(self.rule.delta, self.order.sorted_by_feature)
        self.alarms: list[Alarm] = []

    def probabilities(self, x: Row) -> list[float]:
        own = super().probabilities(x)
        if not self.order.matters or self._behind(numbers := self._numbers(x)):
            return own
        return self.ensemble.probabilities(np.array(numbers), np.array(own)).tolist()

    def learn(self, x: Row, y: Any) -> Node:
        awake = self.order.matters
        if awake and y in self.classes and tunes(self.rows, ensemble.LONGEST_GAP):
            self.ensemble.tune(
                np.array(self._numbers(x)), np.array(super().probabilities(x)), self.classes[y]
            )
        row, k = self._admit(x, y)
        numbers, repeated, path = self._numbers(x), k == self.order.previous, self._path(row)
        alarm = self.drift.observe(self.nodes, path, k, repeated, self.rows)
        self.order.notice(numbers, k, self.rows)
        self._count(path[-1], row, k)
        if self.order.matters:
            self.ensemble.widen(len(self.classes), [column.categorical for column in self.columns.values()])
        if awake:
            self.ensemble.learn(np.array(numbers), k, repeated, self._rare)
        if alarm:
            self.alarms.append(alarm)
            self._replace(self.nodes[alarm.node])
        return path[-1]

    def _rare(self, row: Any) -> Any:
        return np.array([column.rare(x) for column, x in zip(self.columns.values(), row, strict=True)])

    def _behind(self, row: list[float]) -> bool:
        """Whether a row lies behind the latest ones in a sorted column."""
        experts = self.ensemble.experts
        columns = zip(
            row, experts.mean, experts.values, self.order.directions(), self._rare(row), strict=False
        )
        return any(n >= COMMON and not rare and (x - mean) * way < 0 for x, mean, n, way, rare in columns)

    def _replace(self, top: Node) -> None:
        """The node becomes a leaf that knows nothing, and the ensemble trusts the leaves again."""
        below = list(top.children)
        while below:
            below += self.nodes.pop(below.pop().index).children
        top.reset()
        self.drift.forget(top, self.rows)
        self.ensemble.weights[0] = 1

    def _numbers(self, x: Row) -> list[float]:
        row = self._encode(x)
        return [nan if row.get(a) is None else row[a] for a in self.columns]
