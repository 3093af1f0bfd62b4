"""Looking at the order in which labels were given, before a shuffle hides it.

A shuffle does not make dependent rows independent, so no split that is learned from them is certified.
"""

import math

import numpy as np

from ..core.dependence import EXAMPLES, LABEL_ROWS, count_labels
from ..core.layout import NONE, STATISTICS, Array, Records

EVIDENCE = 10.0  # nats, so that independent labels are almost never taken for dependent
FEW_RUNS = 0.8  # of the number that a random order has


class DependentRowsWarning(UserWarning):
    """Rows were shuffled although their labels depend on their past."""


class LabelOrder:
    """Takes labels batch by batch, in bounded memory. Later `part`s of one table need more evidence."""

    def __init__(self, part: int = 0) -> None:
        self._state: Records = np.zeros(1, STATISTICS)
        self._state["last"], self._counts = NONE, np.zeros((LABEL_ROWS, 0))
        self._evidence = EVIDENCE + 2 * math.log1p(part)
        self.dependent = False  # the labels so far depend on their past, and are not merely sorted by class
        self.long_runs = False  # they change far less often than in a random order

    def add(self, codes: Array) -> "LabelOrder":
        if (new := int(codes.max(initial=NONE)) + 1 - self._counts.shape[1]) > 0:
            self._counts = np.hstack([self._counts, np.zeros((LABEL_ROWS, new))])
        seen = count_labels(self._state, self._counts, codes.astype(np.int32), self._evidence)
        n, counts = self._state["ordered"].item(), self._counts[EXAMPLES]
        runs = n - self._state["repeats"].item()
        self.dependent = bool(seen and runs > np.count_nonzero(counts))
        self.long_runs = bool(runs * n < FEW_RUNS * (n * n - counts @ counts))
        return self


def dependent_table(codes: Array) -> bool:
    """Whether a whole table's labels are dependent. Unless their runs are long, that must also show without
    their most unusual tenth, since cutting out a stratified fold leaves a stretch that lacks some classes.
    """
    whole = LabelOrder().add(codes)
    if not whole.dependent or whole.long_runs:
        return whole.dependent
    size, classes, half = math.isqrt(len(codes)), int(codes.max()) + 1, len(codes) // 20
    blocks = np.array(
        [np.bincount(block, minlength=classes) for block in codes[: size * size].reshape(size, size)]
    )
    expected = blocks.mean(axis=0) + 1
    middle = size * int(((blocks + 1 - expected) ** 2 / expected).sum(axis=1).argmax()) + size // 2
    return LabelOrder().add(codes[: max(middle - half, 0)]).add(codes[middle + half :]).dependent
