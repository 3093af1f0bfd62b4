"""Costs that could grow wrongly: memory, the first compilation, ever-new keys, and undeclared classes."""

import os
import resource
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
from mcdiarmid.tree import McDiarmidTreeClassifier
from report import race, rate, row, seconds, spread, table

FIRST_FIT = """
import numpy as np
from mcdiarmid.tree import McDiarmidTreeClassifier
X = np.random.default_rng(0).normal(size=(1000, 10))
McDiarmidTreeClassifier().fit(X, X[:, 0] > 0).predict(X)
"""
WORDS, CLASSES = 30_000, 4096


def costs(options):
    _memory(options)  # first, since a child's peak memory starts from its parent's size
    _first_fit()
    _bag_of_words(options)
    _undeclared(options)


def _memory(options):
    rows = options.rows(200_000)
    table(
        "Peak memory with 300 classes and a column of 8,000 values",
        f"{rows:,} rows whose class follows from that column. Growth is that of the process's peak, from "
        "after the rows are made and the kernels loaded.",
        *["max_memory_mb", "peak, MB", "growth, MB", "outcome"],
    )
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        pool.submit(_within, 256, 1000).result()  # any compiling is done in a process that is not measured
        for limit in 16, 256:
            row(limit, *pool.submit(_within, limit, rows).result())


def _peak():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // (
        2**20 if sys.platform == "darwin" else 2**10
    )


def _within(limit, rows):
    values = np.random.default_rng(0).integers(8000, size=rows + 1000)
    X, y = values[:, None].astype(float), values % 300
    new = partial(McDiarmidTreeClassifier, categorical=[0], max_memory_mb=limit)
    new().fit(X[:1000] % 4, y[:1000] % 2).predict(X[:10])
    before = _peak()
    with warnings.catch_warnings(record=True) as caught:
        try:
            outcome = f"accuracy {new().fit(X[:rows], y[:rows]).score(X[rows:], y[rows:]):.3f}"
        except ValueError as error:
            outcome = f"ValueError: {error}"
    return _peak(), _peak() - before, "; ".join([outcome, *(each.category.__name__ for each in caught)])


def _first_fit():
    table(
        "The first `fit` and `predict`",
        "The wall time of a whole process, on 1,000 rows of 10 numeric columns. One run each.",
        *["numba's cache", "seconds"],
    )
    with tempfile.TemporaryDirectory() as folder:
        command, environment = [sys.executable, "-c", FIRST_FIT], os.environ | {"NUMBA_CACHE_DIR": folder}
        for state in "empty", "filled by that run":
            row(state, seconds(partial(subprocess.run, command, env=environment, check=True)))


def _documents(rows):
    """Counts of 20 words, drawn by Zipf's law, and of one more that hints at the class."""
    rng, chances = np.random.default_rng(0), 1 / np.arange(1, WORDS + 1)
    y = rng.integers(2, size=rows)
    words = np.column_stack(
        [rng.choice(WORDS, (rows, 20), p=chances / chances.sum()), 10 + (y ^ (rng.random(rows) < 0.3))]
    )
    return [
        (dict(Counter(f"w{word}" for word in text)), k)
        for text, k in zip(words.tolist(), y.tolist(), strict=True)
    ]


def _bag_of_words(options):
    from mcdiarmid.tree import river
    from river.tree import HoeffdingTreeClassifier

    def loop(new, documents):
        model = new()
        for x, y in documents:
            model.predict_one(x)
            model.learn_one(x, y)

    table(
        f"A bag of words with up to {WORDS:,} distinct keys",
        "`predict_one`, then `learn_one`, on dicts of about 20 keys. Above 1, we are faster.",
        *["rows", "distinct keys", "ours, 1,000 rows/s", "River HT", "over River HT"],
    )
    for documents in _documents(options.rows(5000)), _documents(options.rows(20_000)):
        field = river.McDiarmidTreeClassifier, HoeffdingTreeClassifier
        ours, theirs = race({new: partial(loop, new, documents) for new in field}, options.repeats).values()
        rows, keys = len(documents), len({key for x, _ in documents for key in x})
        row(f"{rows:,}", f"{keys:,}", rate(rows, ours), rate(rows, theirs), spread(theirs / ours))


def _undeclared(options):
    rng, rows = np.random.default_rng(0), options.rows(20_000)
    X, y = rng.normal(size=(rows, 10)), rng.integers(CLASSES, size=rows)
    table(
        f"{CLASSES:,} classes that arrive undeclared",
        "One `partial_fit` of 10 numeric columns, with and without `classes=`. Here a lower ratio is better.",
        *["rows", "declared, s", "undeclared, s", "undeclared over declared"],
    )
    calls = {
        "declared": lambda: McDiarmidTreeClassifier().partial_fit(X, y, classes=np.arange(CLASSES)),
        "undeclared": lambda: McDiarmidTreeClassifier().partial_fit(X, y),
    }
    declared, undeclared = race(calls, options.repeats).values()
    row(f"{rows:,}", np.median(declared), np.median(undeclared), spread(undeclared / declared))
