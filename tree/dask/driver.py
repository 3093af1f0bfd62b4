"""The driver's part in learning from shards. `docs/argument.md` explains why the guarantee holds.

A *step* is a range of keys, fixed before any row is looked at. The driver learns the first step itself, as a
stream: the *warm-up*. In each later one the tree is frozen, the workers count, and then leaves are checked.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..data.errors import DataError
from ..learner import Learner
from ..state import frozen_tree
from .messages import CountReply, CountRequest, pack, total
from .shards import CHANGED
from .shuffling import KEYS, ShuffledPartition

WARM_UP_ROWS, WARM_UP_CELLS = 1 << 16, 1 << 23  # the most, by default
SAMPLE_SHARE, SAMPLE_LEAST, SAMPLE_CELLS = 1 / 64, 256, 1 << 18  # of a step's rows, sent to the driver whole

Done = tuple[int, int]  # how many rows of the stream a model has learned already, and up to which key


class Step(NamedTuple):
    """What one step did. Sizes are in bytes, after compression."""

    rows: int  # learned in this step
    remaining: int
    nodes: int  # in the tree afterwards
    accuracy: float | None  # before the step, on a random sample of its rows; None if that is empty
    sent: int  # the request, of which each worker gets one copy
    returned: int  # the replies that reached the driver
    moved: int  # all replies, with those that were merged on the workers
    driver_seconds: float  # while the workers waited
    seconds: float
    majority: float | None  # the share of the commonest class in the sample that gave `accuracy`
    key: int  # the stream is learned up to here


class Driver:
    """Learns the stream that has these first occurrences. Making one completes the model's schema."""

    def __init__(self, model: Learner, firsts: ShuffledPartition, classes: Any = None) -> None:
        if not firsts.total:
            raise DataError("data has no labelled rows")
        self.model = model
        self.total = firsts.total
        self._keys = firsts.keys
        self._firsts = firsts.admit(model.schema, classes)
        if (classes := model.require_classes(classes, firsts.examples[1])) is not None:
            model.schema.target.declare(classes)
        model.declare_classes()

    def steps(
        self,
        count: Callable[[bytes], Sequence[bytes]],
        warm_up: int | None,
        growth: float,
        done: Done = (0, 0),
    ) -> Iterator[Step]:
        """Learn step by step. `count` sends a request to every shard, and returns the replies."""
        model = self.model
        checksums = set()
        known = model.rows - done[0]  # rows of other streams
        end = known + self.total
        for low, sampled, high in self._ranges(warm_up, growth, known):
            if high <= done[1]:
                continue
            began = time.perf_counter()
            before = model.rows
            request = CountRequest(low, sampled, high, self._frozen(high) if low else None)
            message = pack(request)
            asked = time.perf_counter()
            replies = count(message)
            waited = time.perf_counter() - asked
            reply = total(request, replies)
            checksums.add(reply.checksum)
            if len(checksums) > 1:
                raise ValueError(CHANGED)
            model.record_dependence(reply.dependent)
            accuracy, majority = self._learn(request, reply)
            seconds = time.perf_counter() - began
            yield Step(
                rows=model.rows - before,
                remaining=end - model.rows,
                nodes=model.n_nodes,
                accuracy=accuracy,
                sent=len(message),
                returned=sum(map(len, replies)),
                moved=reply.moved,
                driver_seconds=seconds - waited,
                seconds=seconds,
                majority=majority,
                key=high,
            )
        if model.rows != end:
            raise ValueError(CHANGED)

    def _ranges(self, warm_up: int | None, growth: float, known: int) -> Iterator[tuple[int, int, int]]:
        """The keys of each step. The first has the stream's first row, and part of each is sampled."""

        def key(rows: float) -> int:
            return min(int(rows) * KEYS // self.total, KEYS)

        columns = len(self.model.schema.categorical)
        done = max((warm_up or min(WARM_UP_ROWS, WARM_UP_CELLS // columns)) - known, 0)
        low = max(key(done), int(self._keys[0]) + 1)
        yield 0, low, low
        while low < KEYS:
            size = max(int(growth * (known + done)), 1)
            sampled = min(max(size * SAMPLE_SHARE, SAMPLE_LEAST), SAMPLE_CELLS // columns, size)
            if (high := key(done + size)) > low:
                yield low, key(done + sampled), high
                low = high
            done += size

    def _frozen(self, high: int) -> frozen_tree.FrozenTree:
        # The tree fits only rows from before the step's end, so no candidate owes anything to later ones.
        X, y = (part[: self._keys.searchsorted(high)] for part in self._firsts)
        return frozen_tree.freeze(self.model.store, X, y, self.model.schema.categorical, self.total)

    def _learn(self, request: CountRequest, reply: CountReply) -> tuple[float, float] | tuple[None, None]:
        """Learn from a reply. Returns the accuracy and the majority of the rows sampled by key alone."""
        X, y = reply.sample.X.astype(np.float64, copy=False), reply.sample.y
        scored = int(reply.sample.keys.searchsorted(request.sampled))
        if request.tree is None:
            predicted = frozen_tree.learn_rows(self.model.store, X, y, self.model.schema.categorical)
        else:
            predicted = frozen_tree.learn_counts(self.model.store, reply.counts, X, y, scored)
        if not scored:
            return None, None
        return float(np.mean(predicted == y[:scored])), int(np.bincount(y[:scored]).max()) / scored
