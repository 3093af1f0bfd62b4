"""The driver's part in learning from shards. `docs/dask.md` explains why the guarantee holds.

A *step* is a range of keys, fixed before any row is looked at. The driver learns the first step itself, as a
stream: the *warm-up*. In each later one the tree is frozen, the workers count, and then leaves are checked.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..core import tally as kernels
from ..core.layout import Array
from ..learner import Learner
from ..state.store import Store
from . import counts
from .counts import Order, Tally
from .shards import CHANGED, KEYS, Deck

WARM_UP_ROWS, WARM_UP_CELLS = 1 << 16, 1 << 23
SHOWN_SHARE, SHOWN_LEAST, SHOWN_CELLS = 1 / 64, 256, 1 << 18  # of a step's rows, sent to the driver whole


class Step(NamedTuple):
    """What one step did. Sizes are in bytes, after compression."""

    rows: int  # learned in this step
    remaining: int
    nodes: int  # in the tree afterwards
    accuracy: float | None  # before the step, on a random sample of its rows; None if that is empty
    sent: int  # the order, of which each worker gets one copy
    returned: int  # the tallies that reached the driver
    moved: int  # all tallies, with those that were merged on the workers
    driver_seconds: float  # while the workers waited
    seconds: float


def require_counts(model: Learner) -> None:
    if model.settings.learner == "dtfs":
        raise ValueError("DTFS cannot train on a cluster: its leaves store examples, not counts that add up")


class Driver:
    """Learns the stream that these witnesses stand for. Making one completes the model's schema."""

    def __init__(self, model: Learner, witnesses: Deck, classes: Any = None) -> None:
        require_counts(model)
        if not witnesses.stands_for:
            raise ValueError("data has no labelled rows")
        self.model, self.total, self._keys = model, witnesses.stands_for, witnesses.keys
        self._witnesses = witnesses.admit(model.schema, classes)
        if (classes := model.require_classes(classes, witnesses.examples[1])) is not None:
            model.schema.target.declare(classes)
        model.follow_schema()

    def steps(
        self, ask: Callable[[bytes], Sequence[bytes]], warm_up: int | None, growth: float
    ) -> Iterator[Step]:
        """Learn step by step. `ask` has an order carried out on every shard, and returns the tallies."""
        model, checksums, end = self.model, set(), self.model.rows + self.total
        for low, shown, high in self._ranges(warm_up, growth):
            began, before = time.perf_counter(), model.rows
            order = self._order(low, shown, high)
            parcel = counts.pack(order)
            asked = time.perf_counter()
            parcels = ask(parcel)
            waited = time.perf_counter() - asked
            tally = counts.merged(order, parcels)
            checksums.add(tally.checksum)
            if len(checksums) > 1:
                raise ValueError(CHANGED)
            accuracy = self._absorb(order, tally)
            sizes, seconds = (len(parcel), sum(map(len, parcels)), tally.moved), time.perf_counter() - began
            yield Step(
                model.rows - before,
                end - model.rows,
                model.n_nodes,
                accuracy,
                *sizes,
                seconds - waited,
                seconds,
            )
        if model.rows != end:
            raise ValueError(CHANGED)

    def _ranges(self, warm_up: int | None, growth: float) -> Iterator[tuple[int, int, int]]:
        """The keys of each step. The first has the stream's first row, and each is shown in part."""

        def key(rows: float) -> int:
            return min(int(rows) * KEYS // self.total, KEYS)

        known, columns = self.model.rows, len(self.model.schema.categorical)
        done = max((warm_up or min(WARM_UP_ROWS, WARM_UP_CELLS // columns)) - known, 0)
        low = max(key(done), int(self._keys[0]) + 1)
        yield 0, low, low
        while low < KEYS:
            size = max(int(growth * (known + done)), 1)
            shown = min(max(size * SHOWN_SHARE, SHOWN_LEAST), SHOWN_CELLS // columns, size)
            if (high := key(done + size)) > low:
                yield low, key(done + shown), high
            done, low = done + size, max(low, high)

    def _order(self, low: int, shown: int, high: int) -> Order:
        if low == 0:
            return Order(low, shown, high, None, np.zeros(1, np.uint8))
        # Only witnesses from before the step's end are met, so no candidate owes anything to later rows.
        X, y = (part[: self._keys.searchsorted(high)] for part in self._witnesses)
        store, at = self.model.store, 0
        while (at := kernels.meet(store.tree, X, y, at)) < len(X):
            store.widen(X[at], self.model.schema.categorical, int(y[at]) + 1)
        store.allow(self.total)
        return counts.order_for(store.tree, low, shown, high)

    def _absorb(self, order: Order, tally: Tally) -> float | None:
        """Learn from a tally, and return the accuracy on the rows that were shown."""
        store, sample = self.model.store, tally.sample
        X, y, shown = sample.X.astype(np.float64, copy=False), sample.y, sample.keys.searchsorted(order.shown)
        predicted: Array = np.empty(shown, np.int32)
        if order.tree is None:
            store.learn(X, y, self.model.schema.categorical, predicted)
        else:
            store.predict(X[:shown], store.state[1], labels=predicted)
            _run(store, kernels.study, X, y)
            for pairs, table in tally.sums:
                store.head.rows += int(table[:, 0].sum())
                _run(store, kernels.add_counts, pairs, table.astype(store.tree.planes.dtype))
        _run(store, kernels.settle)
        return float(np.mean(predicted == y[:shown])) if shown else None


def _run(store: Store, kernel: Callable[..., int], *arguments: Array) -> None:
    at = 0
    while (at := kernel(*store.state, *arguments, at)) != kernels.DONE:
        store.make_room()
