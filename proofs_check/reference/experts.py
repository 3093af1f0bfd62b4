"""Two predictors with a short memory: the nearest of each class's latest centroids, and a linear model."""

from collections.abc import Callable
from typing import Any

import numpy as np
import numpy.typing as npt

from .binning import COMMON

Array = npt.NDArray[Any]
LAG = 64  # *delayed* knowledge is brought up to date after so many rows
GROUP = 3  # a *centroid* is the mean of so many successive rows of a class
CENTROIDS, FEWEST = 256, 16  # centroids that are kept of all classes together, and at least of each
AVERAGED = 256  # rows over which a column's mean and deviation are averaged
CAP = 3.0  # deviations: the most that one column can say
STEP = 0.2
TINY, HUGE = 1e-30, 1e30


def softmax(scores: Array) -> Array:
    odds = np.exp(scores - scores.max())
    return odds / odds.sum()


def grown(array: Array, *shape: int) -> Array:
    """With zeros for new classes and columns."""
    return np.pad(array, np.array([(0, new - old) for old, new in zip(array.shape, shape, strict=True)]))


class Experts:
    """Arrays whose first axis has length 2 hold what is known now, and then the delayed knowledge."""

    def __init__(self) -> None:
        self.rows, self.categorical = 0, np.zeros(0, bool)
        self.values = self.mean = self.deviation = np.zeros(0)  # by column
        self.slopes = np.zeros((2, 0, 1))  # by class and input
        self.kept = np.zeros((0, 0, 0), np.float32)  # by class: a ring of its latest centroids
        self.groups: dict[int, list[Array]] = {}  # by class: the rows of its next one
        self.counts = np.zeros((2, 0), int)  # by class: the centroids ever put there

    def widen(self, classes: int, categorical: list[bool]) -> None:
        """The centroids are lost if there are more columns, or if the rings must be shorter."""
        columns, ring = len(categorical), max(CENTROIDS >> max(classes - 1, 1).bit_length(), FEWEST)
        if self.kept.shape == (classes, ring, columns):
            return
        if self.kept.shape[1:] != (ring, columns):
            self.kept = np.zeros((0, ring, columns), np.float32)
            self.counts = 0 * self.counts
            self.groups = {}
        self.kept, self.counts = grown(self.kept, classes, ring, columns), grown(self.counts, 2, classes)
        self.slopes, self.categorical = grown(self.slopes, 2, classes, 1 + columns), np.array(categorical)
        self.values, self.mean, self.deviation = (
            grown(old, columns) for old in (self.values, self.mean, self.deviation)
        )

    def nearest(self, row: Array, delayed: bool) -> Array:
        """Each class's centroids count as their distance ** -16. The oldest count as four times as far."""
        ring, scale = self.kept.shape[1], np.where(self.categorical, CAP, self._scales())
        with np.errstate(invalid="ignore", over="ignore"):
            gaps = np.fmin(abs(self.kept - row.astype(np.float32)) * scale, CAP)
        distances = 0.1 + gaps @ ~np.isnan(row)
        count, known = self.counts[0, :, None], self.counts[int(delayed), :, None]
        arrival = count - 1 - (count - 1 - np.arange(ring)) % ring  # of the row in each place
        far = distances * (1 + GROUP * abs(known - 1 - arrival) / ring)
        chances = (far**-16).sum(axis=1, where=(arrival >= 0) & (arrival < known))
        return chances / (chances.sum() or 1)

    def linear(self, row: Array, delayed: bool) -> Array:
        return softmax(self.slopes[int(delayed)] @ self._inputs(row))

    def learn(self, row: Array, y: int, rare: Callable[[Array], Array]) -> None:
        """Each class in turn also rehearses a centroid. Only that moves the intercepts."""
        self.rows += 1
        self._step(row, y, intercepts=False)
        self._keep(row, y, rare)
        classes, ring, _ = self.kept.shape
        if held := min(self.counts[0, k := self.rows % classes], ring):
            self._step(self.kept[k, self.rows * 0x9E3779 % 2**24 * held // 2**24], k, intercepts=True)
        if self.rows % LAG == 0:
            self.slopes[1], self.counts[1] = self.slopes[0], self.counts[0]

    def _scales(self) -> Array:
        return (self.values >= COMMON) / self.deviation.clip(TINY)

    def _inputs(self, row: Array) -> Array:
        """1, and then each numeric column in deviations from its mean."""
        with np.errstate(invalid="ignore", over="ignore"):
            z = (row - self.mean) * self._scales()
        return np.append(1, np.where(np.isnan(z) | self.categorical, 0, z.clip(-CAP, CAP)))

    def _step(self, row: Array, y: int, intercepts: bool) -> None:
        inputs = self._inputs(row)
        rate, errors = STEP / np.linalg.norm(inputs), -softmax(self.slopes[0] @ inputs)
        errors[y] += 1
        inputs[0] = intercepts
        self.slopes[0] += rate * np.outer(errors, inputs)

    def _keep(self, row: Array, y: int, rare: Callable[[Array], Array]) -> None:
        """A centroid has a category only if its rows agree on a common one. They are never all one row."""
        group = self.groups.setdefault(y, [])
        if len(group) != 1 or not np.array_equal(group[0], row, equal_nan=True):
            group.append(row)
        if len(group) == GROUP:
            rows, mean = np.array(self.groups.pop(y)), group[0]
            for n, x in enumerate(rows[1:], 2):
                with np.errstate(invalid="ignore", over="ignore"):
                    mean = np.where(x == mean, x, np.where(self.categorical, np.nan, mean + (x - mean) / n))
            with np.errstate(over="ignore"):
                self.kept[y, self.counts[0, y] % self.kept.shape[1]] = np.where(rare(mean), np.nan, mean)
            self.counts[0, y] += 1
        for a in np.flatnonzero(abs(row) < HUGE):
            n = self.values[a] = min(self.values[a] + 1, AVERAGED)
            gap = row[a] - self.mean[a] if abs(row[a] - self.mean[a]) > TINY else 0
            self.mean[a] += gap / n
            self.deviation[a] += (abs(gap) * (n > 1) + TINY - self.deviation[a]) / n
