"""A compiled learner and its slow reference, fed the same examples. Any difference raises `Failed`.

Rows are arrays of floats with NaN for missing, and labels are integers.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..tree.settings import Settings
from .certificates import verify
from .claims import require
from .reference.dtfs import ReferenceDTFS
from .reference.table1 import Partition, ReferenceTree, Split

if TYPE_CHECKING:
    from ..tree.learner import Learner


def learner(**settings: Any) -> Learner:
    """A new model. Numba is loaded only now, so that listing the claims does not need it."""
    from ..tree.learner import Learner

    return Learner(Settings(**settings))


def depth(model: Learner) -> int:
    return max(node.depth for node in model.view().nodes.values())


def _examples(X: np.ndarray, y: np.ndarray) -> list[tuple[list[Any], int]]:
    rows = [[None if math.isnan(value) else value for value in row] for row in X.tolist()]
    return list(zip(rows, y.tolist(), strict=True))


def _same_splits(core: list[Any], reference: list[Any]) -> None:
    for ours, theirs in zip([*core, None], [*reference, None], strict=False):
        require(ours == theirs, f"the core made {ours}, and the reference {theirs}")


def _certified_splits(model: Learner) -> list[Split]:
    verdict = verify(model)
    require(verdict.ok, f"a certificate was rejected: {verdict.faults[:1]}")
    return [Split(c.row, int(c.feature), c.n, c.reason, sorted(c.counts)) for c in model.certificates()]


def _same_groups(core: Iterable[Any], reference: Iterable[Any]) -> None:
    """A leaf that has seen no example is left out: the core makes a value's branch only when it needs it."""
    pairs = {(ours, theirs) for ours, theirs in zip(core, reference, strict=True) if theirs.seen}
    same = len(pairs) == len({ours for ours, _ in pairs}) == len({theirs for _, theirs in pairs})
    require(same, "the two trees sort the examples into different leaves")


class TreeTwins:
    """The McDiarmid tree and Table 1, on categorical columns."""

    def __init__(self, columns: int, classes: Sequence[int] = (), **settings: Any) -> None:
        self.core = learner(categorical="all", **settings)
        chosen = self.core.settings
        self.reference = ReferenceTree(columns, chosen.rule, chosen.criterion, chosen.delta, chosen.tolerance)
        self.reference.classes, self.classes = dict.fromkeys(classes), list(classes) or None
        self.splits: list[Split] = []

    def learn(self, X: np.ndarray, y: np.ndarray) -> None:
        """The core gets the rows as one batch."""
        self.core.learn(X, y, self.classes)
        made = {c.row: self._partition(c.node) for c in self.core.certificates()[len(self.splits) :]}
        examples = _examples(X, y)
        for x, k in examples:
            if split := self.reference.learn(x, k, made.get(self.reference.rows + 1)):
                self.splits.append(split)
        _same_splits(_certified_splits(self.core), self.splits)
        _same_groups(self.core.apply(X).tolist(), (self.reference.sort(x) for x, _ in examples))

    def _partition(self, node: int) -> Partition:
        """The core's first branch against the rest. The reference follows it only if it is optimal."""
        from ..tree.views.branches import branches

        view = self.core.view()
        first = branches(view, view.nodes[node])[view.nodes[node].children[0]]
        return lambda value: first.missing if value is None else (value in first.values) != first.others


class DTFSTwins:
    """DTFS and its reference. For the certified rule, a second core goes row by row to tell its checks."""

    def __init__(self, categorical: Sequence[bool], classes: Sequence[int] = (), **settings: Any) -> None:
        self.core, self.stepper = (learner(learner="dtfs", categorical=categorical, **settings) for _ in "ab")
        self.reference = ReferenceDTFS(categorical, classes=classes, **settings)
        self.classes = list(classes) or None
        self.splits: list[Split] = []

    def learn(self, X: np.ndarray, y: np.ndarray) -> None:
        """The core gets the rows as one batch. Raises `TooClose` if rounding could decide an edge."""
        rule, examples = self.core.settings.rule, _examples(X, y)
        codes = self.core.learn(X, y, self.classes, predict=True).tolist()
        for i, (x, k) in enumerate(examples):
            if rule is None and self.reference.rows:
                same = self.core.schema.classes[codes[i]] == self.reference.predict(x)
                require(same, f"the predictions for row {self.reference.rows + 1} differ")
            looks = rule != "certified" or self._looks(X[i : i + 1], y[i : i + 1])
            if split := self.reference.learn(x, k, looks):
                self.splits.append(split)
        if rule == "certified":
            votes = [(c.swap_id, c.won, c.lost) for c in self.core.certificates()]
            _same_splits(votes, self.reference.votes)
        if rule is None:
            made = [(s.row, s.feature, s.n) for s in self.core.view().splits]
            _same_splits(made, [split[:3] for split in self.splits])
        else:
            _same_splits(_certified_splits(self.core), self.splits)
        _same_groups(self.core.apply(X).tolist(), (self.reference.sort(x)[2] for x, _ in examples))

    def _looks(self, X: np.ndarray, y: np.ndarray) -> bool:
        """Which checks the core skips is its own choice: skipping only leaves shares of delta unused."""
        view = self.stepper.view()
        leaf = view.leaves.get(int(self.stepper.apply(X)[0]) if view.rows else view.root)
        self.stepper.learn(X, y, self.classes)
        return leaf is not None and leaf.n + 1 >= leaf.due
