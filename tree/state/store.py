"""The owner of a tree's arrays: it runs the kernels on encoded rows, and makes the room they ask for."""

import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any

import numba
import numpy as np

from ...bounds import generated
from ..core import crew, dtfs, mcdiarmid, stream
from ..core import layout as L
from ..core.layout import Array, Scratch, Tree
from ..jit.compilation import DISABLED, cached, entry
from ..settings import Settings
from . import allocation

KEEP = 0.75  # the share of the memory limit that is still in use after leaves are retired
NO_CODES, NO_PROBABILITIES = np.zeros(0, np.int32), np.zeros((0, 0))


class MemoryLimitWarning(UserWarning):
    """The model has reached `max_memory_mb`."""


@cache
def _compiled(bound: Any) -> Any:
    """A bound as a C function, kept for as long as the process lives."""
    signature = "float64(float64, float64, float64)"
    if isinstance(bound, str):
        return cached(lambda **o: numba.cfunc(signature, **o), getattr(generated, bound), error_model="numpy")
    return numba.cfunc(signature, error_model="numpy")(bound.scalar)


@cache
def _entry(kernel: Any, counter: np.dtype[Any], values: Any = None) -> Callable[..., Any]:
    """A kernel, compiled for one type of counter and one type of value in a row."""
    t = allocation.empty(Settings())
    t = t._replace(planes=t.planes.astype(counter))
    tree, scratch, bench = (numba.typeof(x) for x in (t, allocation.scratch(t), allocation.bench(t)))
    if kernel is stream.preview:
        return entry(kernel, tree, bench, numba.int64)
    rows, codes = numba.types.Array(numba.from_dtype(values), 2, "C", readonly=True), numba.int32[::1]
    if kernel is stream.predict:
        return entry(kernel, tree, scratch, rows, codes, codes, numba.float64[:, ::1])
    return entry(kernel, tree, scratch, bench, rows, codes, numba.int64, codes, numba.int64)


class Store:
    """A tree that learns from float64 or uint8 rows and int32 class codes, both contiguous."""

    def __init__(self, settings: Settings, tree: Tree | None = None) -> None:
        self.settings = settings
        tree = (
            allocation.empty(settings) if tree is None else allocation.with_room(tree)
        )  # widening makes room
        if settings.bound is not None:
            tree.head["epsilon"] = _compiled(settings.bound).address
        self._equip(tree, allocation.ALONE)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self.settings, allocation.compacted(self.tree)._asdict())

    def adopt(self, tree: Tree) -> None:
        self._equip(tree, self.state[1].crew)

    def _equip(self, tree: Tree, desks: Array) -> None:
        self.state = tree, allocation.scratch(tree, desks), allocation.bench(tree, desks)

    @contextmanager
    def helped(self, hands: int) -> Iterator[None]:
        """While this lasts, so many more threads share the columns of each row that is learned."""
        if not hands or DISABLED:
            yield
            return
        desks, serve = allocation.desks(hands), entry(crew.serve, numba.typeof(allocation.ALONE), numba.int64)
        with ThreadPoolExecutor(hands) as pool:
            try:
                for hand in range(hands):
                    pool.submit(serve, desks, hand)
                self._equip(self.tree, desks)
                yield
            finally:
                desks[:, crew.CLOSED] = True
                self._equip(self.tree, allocation.ALONE)

    @property
    def tree(self) -> Tree:
        return self.state[0]

    @property
    def head(self) -> L.Record:
        return self.state[0].head[0]

    @property
    def memory(self) -> int:
        """The bytes that count towards the limit."""
        return int(self.tree.pools["live"] @ self.tree.pools["bytes"])

    @property
    def over_limit(self) -> bool:
        return self.memory > self.tree.head["memory"][0]

    @property
    def rows(self) -> int:
        return int(self.state[0].head["rows"][0])

    def widen(self, row: Array, categorical: Array, classes: int) -> None:
        old, scratch, bench = self.state
        new = allocation.widened(old, row, categorical, classes)
        if allocation.working_sizes(new) == allocation.working_sizes(old):
            self.state = new, scratch, bench
        else:
            self.adopt(new)
        if self.over_limit:
            self.make_room()

    def allow(self, rows: int) -> None:
        """Counts take 32 bits until that could be too few."""
        t = self.tree
        if self.rows + rows >= 2**32 - 1 and t.planes.dtype == np.uint32:
            self.adopt(allocation.with_room(t._replace(planes=t.planes.astype(np.int64))))

    def learn(self, X: Array, y: Array, categorical: Array, out: Array = NO_CODES) -> None:
        """Learn rows in order. Unless `out` is empty, it gets the prediction made before each."""
        self.allow(len(X))
        kernel = dtfs.learn if self.settings.learner == "dtfs" else mcdiarmid.learn
        learn, at, first = _entry(kernel, self.tree.planes.dtype, X.dtype), 0, 0 if len(out) else len(X)
        while at < len(X):
            at = learn(*self.state, X, y, at, out, first)
            if at < 0:
                at = -at
                self.make_room()
            elif at < len(X):
                if at >= first:  # predict now, before the tree hears of the row's class
                    self.predict(X[at : at + 1], self.state[1], labels=out[at : at + 1])
                    first = at + 1
                self.widen(X[at].astype(float), categorical, int(y[at]) + 1)

    def predict(
        self,
        X: Array,
        scratch: Scratch,
        labels: Array = NO_CODES,
        nodes: Array = NO_CODES,
        probabilities: Array = NO_PROBABILITIES,
    ) -> None:
        """Fill the outputs that are given. With no example learned, the label is -1."""
        if self.rows:
            t = self.tree
            _entry(stream.predict, t.planes.dtype, X.dtype)(t, scratch, X, labels, nodes, probabilities)
        else:
            labels[:], nodes[:], probabilities[:] = -1, 0, 1 / max(probabilities.shape[1], 1)

    def preview(self, leaf: int) -> L.Record:
        """What a check of the leaf would find now."""
        t, _, b = self.state
        _entry(stream.preview, t.planes.dtype)(t, b, leaf)
        return t.splits[t.pools[L.SPLITS].used].copy()

    def make_room(self) -> None:
        t = self._retire() if self.over_limit else self.tree
        self.state = allocation.with_room(t), *self.state[1:]

    def _retire(self) -> Tree:
        """Keep the leaves that misclassify the most examples a row of the stream."""
        t = self.tree
        tips = np.flatnonzero(t.nodes["leaf"][: t.pools[L.NODES].used] >= 0)
        leaves, totals = t.nodes["leaf"][tips], t.totals[tips]
        states = t.leaves[leaves]
        error = 1 - totals.max(axis=1) / (totals.sum(axis=1) + 1)
        traffic = (np.maximum(states["n"], states["stored"]) + 1) / (self.head.rows - states["born"] + 1000)
        leaves = leaves[np.argsort(-error * traffic, kind="stable")]
        planes = (t.plane_of[leaves] != L.NONE).sum(axis=1)
        sizes = t.pools[L.LEAVES].bytes + planes * t.pools[L.PLANES].bytes
        budget = KEEP * self.head.memory - (self.memory - sizes.sum())
        kept = leaves[sizes.cumsum() <= budget]
        first = not self.head.limited
        t = allocation.keeping(t, kept)
        t.head["limited"], t.head["full"] = True, len(kept) == 0
        if first:
            warnings.warn(
                f"the model has reached max_memory_mb={self.settings.max_memory_mb:g}: "
                "from now on its least promising leaves predict but no longer split",
                MemoryLimitWarning,
                stacklevel=2,
            )
        return t


def _restore(settings: Settings, fields: dict[str, Array]) -> Store:
    """Rebuild a pickled store. It copies the arrays, which may be read-only maps of a file."""
    template = allocation.empty(settings)._asdict()
    copies = {name: np.array(array, order="C") for name, array in fields.items()}
    records = {name: copies[name].view(like.dtype) for name, like in template.items() if like.dtype.names}
    return Store(settings, Tree(**copies | records))
