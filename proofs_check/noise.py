"""Dependent noise: streams whose columns say nothing about their labels, though both persist from row to row.

Each kind is a function of a generator, a number of rows and a number of classes, and returns X and y.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

Examples = tuple[np.ndarray, np.ndarray]
COLUMNS = 6


def _autoregressive(rng: Generator, rows: int, width: int, rho: float) -> np.ndarray:
    """Each value is rho times the one before, plus a standard normal."""
    from scipy.signal import lfilter

    return np.asarray(lfilter([1], [1, -rho], rng.standard_normal((rows, width)), axis=0))


def _latest_draw(rng: Generator, rows: int, stay: float) -> np.ndarray:
    """For each row, the latest row that drew afresh."""
    return np.maximum.accumulate(np.arange(rows) * (rng.random(rows) >= stay))


def _labels(rng: Generator, logits: np.ndarray) -> np.ndarray:
    return (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)


def _every_time_scale(rng: Generator, rows: int) -> np.ndarray:
    columns = [_autoregressive(rng, rows, 1, rho) for rho in (0.9, 0.99, 0.999, 0.9999, 1)]
    return np.column_stack([*columns, np.arange(rows)])


def autoregressive(rng: Generator, rows: int, classes: int, rho: float = 0.99) -> Examples:
    return _autoregressive(rng, rows, COLUMNS, rho), _autoregressive(rng, rows, classes, rho).argmax(axis=1)


def random_walks(rng: Generator, rows: int, classes: int) -> Examples:
    return autoregressive(rng, rows, classes, 1)


def sticky_labels(rng: Generator, rows: int, classes: int) -> Examples:
    return _every_time_scale(rng, rows), rng.integers(classes, size=rows)[_latest_draw(rng, rows, 0.95)]


def wandering_rates(rng: Generator, rows: int, classes: int) -> Examples:
    return _every_time_scale(rng, rows), _labels(rng, 0.02 * _autoregressive(rng, rows, classes, 0.999))


def seasons(rng: Generator, rows: int, classes: int) -> Examples:
    """Each column and each class's rate has a period of its own."""
    periods = 10 ** rng.uniform(2, 4, COLUMNS + classes)
    waves = np.sin(2 * np.pi * (np.arange(rows)[:, None] / periods + rng.random(len(periods))))
    return waves[:, :COLUMNS], _labels(rng, waves[:, COLUMNS:])


def sessions(rng: Generator, rows: int, classes: int) -> Examples:
    """The columns' means and the classes' rates jump at the same rows."""
    means = rng.standard_normal((rows, COLUMNS + classes))[_latest_draw(rng, rows, 0.99)]
    return rng.normal(means[:, :COLUMNS], 0.3), _labels(rng, 2 * means[:, COLUMNS:])


def repeated_rows(rng: Generator, rows: int, classes: int) -> Examples:
    """Independent rows, each as often as online bagging with a mean of 6 would give it."""
    at = np.arange(rows).repeat(rng.poisson(6, rows))[:rows]
    return rng.random((rows, COLUMNS))[at], rng.integers(classes, size=rows)[at]


KINDS: list[Callable[[Generator, int, int], Examples]] = [
    autoregressive,
    random_walks,
    sticky_labels,
    wandering_rates,
    seasons,
    sessions,
    repeated_rows,
]
