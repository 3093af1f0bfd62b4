"""Populations that are known exactly, and the true gains of the splits that a model has deployed on them.

A population lists every distinct row, with a whole-number *weight* for each class. So a true gain is
computed, not estimated, and "zero" means zero.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from . import exact
from .measures import Table

if TYPE_CHECKING:
    from ..tree.learner import Learner

Column = dict[Any, int]  # the weight of each value; NaN is missing


def uniform(values: int, missing: int = 0) -> Column:
    return dict.fromkeys(range(values), 1) | ({np.nan: missing} if missing else {})


BIT = uniform(2)


@dataclass(frozen=True)
class Population:
    rows: np.ndarray
    weights: np.ndarray  # by row and class
    categorical: Sequence[int] = ()

    def sample(self, size: int, seed: Any) -> tuple[np.ndarray, np.ndarray]:
        """Independent examples."""
        rng, weights = np.random.default_rng(seed), self.weights.ravel()
        cells = rng.permutation(
            np.repeat(np.arange(len(weights)), rng.multinomial(size, weights / weights.sum()))
        )
        rows, labels = np.divmod(cells, self.weights.shape[1])
        return self.rows.take(rows, axis=0), labels

    def table(self, among: np.ndarray, branch: np.ndarray) -> Table:
        """The weights of some rows, by branch and class."""
        return [self.weights[among & (branch == v)].sum(axis=0).tolist() for v in np.unique(branch[among])]

    def true_gains(self, model: Learner) -> Iterator[tuple[int, np.ndarray, Fraction]]:
        """For each split: its column, the rows that reach it, and its gain in the population."""
        ends, inverse = np.unique(model.apply(self.rows), return_inverse=True)
        paths = list(map(model.view().path, ends.tolist()))
        for c in model.certificates():
            onward = [dict(zip(path, [*path[1:], path[-1]], strict=True)).get(c.node, -1) for path in paths]
            branch = np.array(onward)[inverse]
            yield int(c.feature), branch >= 0, exact.gain(self.table(branch >= 0, branch), c.criterion)

    def best_rival(self, column: int, among: np.ndarray, criterion: Any) -> Fraction:
        """The highest true gain of another column. They must be bits, which have one candidate each."""
        others = (self.rows[:, a] for a in range(self.rows.shape[1]) if a != column)
        return max(exact.gain(self.table(among, bits), criterion) for bits in others)


def independent(
    columns: Sequence[Column], classes: Callable[..., Sequence[int]], categorical: Sequence[int] = ()
) -> Population:
    """Independent columns. `classes(*row)` gives the classes' odds, with the same sum for every row."""
    rows = list(product(*columns))
    weights = np.prod(list(product(*(column.values() for column in columns))), axis=1)
    return Population(
        np.array(rows, float), weights[:, None] * np.array([classes(*row) for row in rows]), categorical
    )


def witnesses(right: Sequence[int], out_of: int) -> Population:
    """Two equal classes, and bits that each match the class with their own odds, independently."""
    rows = np.array(list(product((0, 1), repeat=len(right))))
    odds = [np.where(rows == k, right, out_of - np.array(right)).prod(axis=1) for k in (0, 1)]
    return Population(rows.astype(float), np.column_stack(odds))
