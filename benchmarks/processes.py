"""Seeded streams whose order matters: noise that depends on its past, and concepts that change.

In NOISE, a function takes a generator, rows and classes; its columns say nothing about its labels.
In CONCEPTS, a function gives so many rows of the i-th concept of its kind.
"""

from functools import partial

import numpy as np
import pandas as pd
from mcdiarmid.paper_examples.concepts import Concept
from scipy.signal import lfilter

COLUMNS = 8


def _ar(rng, rows, width, rho):
    """Stationary AR(1) series of variance 1; if rho is 1, random walks that end with that variance."""
    steps = rng.standard_normal((width, rows))
    if rho == 1:
        return steps.cumsum(axis=1).T / np.sqrt(rows)
    steps[:, 1:] *= np.sqrt(1 - rho**2)
    return lfilter([1], [1, -rho], steps).T


def _held(rng, rows, stay):
    """For each row, the latest one that was drawn afresh."""
    return np.maximum.accumulate(np.where(rng.random(rows) < stay, 0, np.arange(rows)))


def _sticky(rng, rows, values, stay):
    return rng.integers(values, size=rows)[_held(rng, rows, stay)]


def _drawn(rng, logits):
    return (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)


def _persistent_columns(rng, rows):
    """At every time scale, and the row's number."""
    series = [_ar(rng, rows, 2, rho) for rho in (0.9, 0.99, 0.999, 1)]
    return np.column_stack([*series, np.arange(rows)])


def _autoregressive(rng, rows, classes, rho):
    return _ar(rng, rows, COLUMNS, rho), _ar(rng, rows, classes, rho).argmax(axis=1)


def _sticky_labels(rng, rows, classes):
    return _persistent_columns(rng, rows), _sticky(rng, rows, classes, 0.99)


def _sticky_text(rng, rows, classes):
    columns = {f"text{j}": _sticky(rng, rows, 30, 0.98) for j in range(COLUMNS)}
    return pd.DataFrame(columns).astype("category"), _sticky(rng, rows, classes, 0.95)


def _wandering_rate(rng, rows, classes, rho, size):
    return _persistent_columns(rng, rows), _drawn(rng, size * _ar(rng, rows, classes, rho))


def _seasons(rng, rows, classes):
    periods = np.exp(rng.uniform(np.log(20), np.log(20_000), COLUMNS + classes))
    waves = np.sin(2 * np.pi * (np.arange(rows)[:, None] / periods + rng.random(len(periods))))
    return waves[:, :COLUMNS], _drawn(rng, waves[:, COLUMNS:])


def _sessions(rng, rows, classes):
    at = _held(rng, rows, 0.995)
    X = rng.standard_normal((rows, COLUMNS))[at] + 0.3 * rng.standard_normal((rows, COLUMNS))
    return X, _drawn(rng, 2 * rng.standard_normal((rows, classes))[at])


def _repeated(rng, rows, classes):
    at = np.repeat(np.arange(rows), rng.poisson(6, rows))[:rows]
    return rng.random((rows, COLUMNS))[at], rng.integers(classes, size=rows)[at]


NOISE = {
    "AR(1) at 0.9": partial(_autoregressive, rho=0.9),
    "AR(1) at 0.99": partial(_autoregressive, rho=0.99),
    "random walks": partial(_autoregressive, rho=1),
    "sticky labels": _sticky_labels,
    "sticky labels and categories": _sticky_text,
    "class rates that wander": partial(_wandering_rate, rho=0.99, size=1),
    "class rates that wander slightly and slowly": partial(_wandering_rate, rho=0.9999, size=0.1),
    "seasons": _seasons,
    "sessions that move columns and class rates": _sessions,
    "each row about 6 times": _repeated,
}


def _curved(i, rows, flip=False):
    rng = np.random.default_rng(i)
    X = rng.standard_normal((rows, 10))
    a, b, c, d = X.T[:4] if flip else X.T[rng.permutation(10)[:4]]
    above = a + b * c + np.sin(2 * d) + 0.5 * rng.standard_normal(rows) > 0
    return X, (above ^ (flip and i % 2 == 1)).astype(int)


def _clouds(i, rows):
    rng = np.random.default_rng(i)
    y = rng.integers(20, size=rows)
    return rng.standard_normal((20, 10))[y] + rng.standard_normal((rows, 10)), y


def _half(i, rows):
    X = np.random.default_rng(i).standard_normal((rows, 10))
    changing, lasting = X[:, 1 + i % 4] + 0.5 * X[:, 9] > 0.3, X[:, 5] + 0.5 * X[:, 6] > 1
    return X, np.where(X[:, 0] > 0, changing, lasting).astype(int)


def _persistent(i, rows):
    rng = np.random.default_rng(i)
    X = _ar(rng, rows, 10, 0.9)
    return X, (X[:, rng.permutation(10)[:3]] @ rng.choice([-1, 1], 3) > 0).astype(int)


CONCEPTS = {
    "the paper's random trees": lambda i, rows: Concept(i).sample(rows),
    "a curved boundary in other columns": _curved,
    "the labels flip": partial(_curved, flip=True),
    "20 clouds that move": _clouds,
    "half of the space changes": _half,
    "a plane, in AR(1) columns": _persistent,
}
