"""Combining a leaf's probabilities with the experts': a product of powers, whose exponents are learned."""

from collections.abc import Callable
from math import sqrt

import numpy as np

from .experts import Array, Experts, grown, softmax

FIRST_WEIGHTS = 0.5, 0.25, 0.25, 0.25, 0, 0, 0  # the leaf, the nearest centroids, the linear model, and SPANS
SPANS = 64, 1, 4, 16  # rows over which the latest labels are averaged, for `leaves="recent"`
FLOOR = 0.01  # probability that an expert spreads over all classes, and that the leaf keeps for itself
SMOOTH = 0.25  # likewise, for the latest labels
STEP, FADING = 0.2, 0.999  # a step is STEP times the gradient over sqrt(1 + the fading squared gradients)
LONGEST_GAP = 4  # in the long run, one row in so many tunes the weights
ABSENT = 4096  # after so many repeats of one label, the leaf answers alone


class Ensemble:
    """`own` is the leaf's probabilities for the row."""

    def __init__(self, recent: bool) -> None:
        self.recent, self.experts, self.spans = recent, Experts(), np.array(SPANS if recent else ())
        self.shares = np.zeros((len(self.spans), 0))  # of the latest labels, by span and class
        self.weights, self.gradients, self.run = np.array(FIRST_WEIGHTS[: 3 + len(self.spans)]), 0.0, 0

    def widen(self, classes: int, categorical: list[bool]) -> None:
        self.experts.widen(classes, categorical)
        if classes > self.shares.shape[1]:
            self.shares = grown(self.shares, len(self.spans), classes)

    def probabilities(self, row: Array, own: Array) -> Array:
        if self.run > ABSENT:
            return own
        return (1 - FLOOR) * softmax(self.weights @ self._opinions(row, own, delayed=False)) + FLOOR * own

    def tune(self, row: Array, own: Array, y: int) -> None:
        """One step on the log loss. Unless labels come at once, the experts answer from delayed knowledge."""
        opinions = self._opinions(row, own, delayed=not self.recent)
        slopes = opinions[:, y] - opinions @ softmax(self.weights @ opinions)
        self.gradients = FADING * self.gradients + slopes @ slopes
        self.weights = np.maximum(self.weights + STEP * slopes / sqrt(1 + self.gradients), 0)

    def learn(self, row: Array, y: int, repeated: bool, rare: Callable[[Array], Array]) -> None:
        self.experts.learn(row, y, rare)
        self.run = self.run + 1 if repeated else 0
        label = np.arange(self.shares.shape[1]) == y
        self.shares += (label - self.shares) / np.minimum(self.spans, self.experts.rows)[:, None]

    def _opinions(self, row: Array, own: Array, delayed: bool) -> Array:
        """Log probabilities, by member of the ensemble and class."""
        experts = [
            ask(row, delayed) + FLOOR / len(own) for ask in (self.experts.nearest, self.experts.linear)
        ]
        return np.log([own + FLOOR**2, *experts, *(self.shares + SMOOTH / len(own))])
