"""What training on a cluster needs from a tree's arrays: workers count in a frozen copy, the driver adds up.

Rows here are encoded: X is a C-contiguous matrix and y holds class codes.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..core import layout as L
from ..core import tally as kernels
from ..core.binning import SAMPLE
from ..core.layout import Array, Tree
from . import allocation
from .store import Store

_FOR_COUNTING = ("nodes", "edges", "routes")


class FrozenTree(NamedTuple):
    """A tree's tests and bins, without its counts. `quota` is how many whole rows each node wants to see."""

    tree: Tree
    quota: Array


class NodeCounts(NamedTuple):
    """A row of counts for each pair of node and class, in order. The first cell is the row's total."""

    pairs: Array
    table: Array


def freeze(store: Store, X: Array, y: Array, categorical: Array, rows: int) -> FrozenTree:
    """Widen a tree to fit these examples and the counts of `rows` more, and freeze it.

    A leaf asks for rows until its sample is full of its own round's.
    """
    at = 0
    while (at := kernels.meet(store.tree, X, y, at)) < len(X):
        store.widen(X[at], categorical, int(y[at]) + 1)
    store.allow(rows)
    t = store.tree
    used = {name: t.pools[pool].used for pool, names in allocation.POOLED.items() for name in names}
    frozen = t._replace(**{name: getattr(t, name)[: n * (name in _FOR_COUNTING)] for name, n in used.items()})
    leaf = frozen.nodes["leaf"]
    states, quota = t.leaves[leaf[leaf >= 0]], np.zeros(len(leaf), np.uint8)
    quota[frozen.nodes["test"] != L.TIP] = SAMPLE  # rows stop there only for want of a branch
    quota[leaf >= 0] = np.maximum(t.sample.shape[1] - np.minimum(states["n"], states["stored"]), 0)
    return FrozenTree(frozen, quota)


def within_quota(frozen: FrozenTree, nodes: Array) -> Array:
    """Which of some rows, that end at these nodes, are among the first that their node wants."""
    chosen = np.empty(len(nodes), bool)
    kernels.ration(nodes, frozen.quota.copy(), chosen)
    return chosen


class RowCounter:
    """Counts up to `rows` rows in a frozen tree."""

    def __init__(self, frozen: FrozenTree, rows: int) -> None:
        t = frozen.tree
        pools, shape = np.zeros(len(t.pools), L.POOL), (len(t.edges), t.totals.shape[1])
        pools["free"] = L.NONE
        self._tree = t._replace(
            pools=pools,
            totals=np.zeros((len(t.nodes), shape[1])),
            plane_of=np.full(shape, L.NONE, t.plane_of.dtype),
            planes=np.zeros((min(shape[0] * shape[1], rows), t.planes.shape[1]), t.planes.dtype),
        )

    def count(self, X: Array, y: Array) -> Array | None:
        """Count rows, and return the node at which each ends; None if one does not fit the tree."""
        t, nodes = self._tree, np.empty(len(y), np.int32)
        X, y = (np.require(part, None, ("C", "A", "W")) for part in (X, y))  # or numba compiles a variant
        return nodes if kernels.count_rows(t, allocation.scratch(t), X, y, nodes) else None

    def counts(self) -> list[NodeCounts]:
        """The histograms of the leaves that learn, and the class totals of all other nodes."""
        t = self._tree
        tips = np.flatnonzero(t.nodes["leaf"] >= 0)
        planes = t.plane_of[t.nodes["leaf"][tips]]
        tip, k = np.nonzero(planes != L.NONE)
        bare = np.flatnonzero(t.totals)
        return [
            NodeCounts(tips[tip] * planes.shape[1] + k, _small(t.planes[planes[tip, k]])),
            NodeCounts(bare, _small(t.totals.reshape(-1, 1)[bare])),
        ]


def _small(table: Array) -> Array:
    return table.astype(np.min_scalar_type(int(table[:, 0].max(initial=0))))


def summed(counts: Sequence[list[NodeCounts]]) -> list[NodeCounts]:
    """The sum of several counters' results."""
    return [_added(parts) for parts in zip(*counts, strict=True)]


def _added(parts: Sequence[NodeCounts]) -> NodeCounts:
    pairs = np.unique(np.concatenate([part.pairs for part in parts]))
    most = sum(int(part.table[:, 0].max(initial=0)) for part in parts)
    table = np.zeros((len(pairs), parts[0].table.shape[1]), np.min_scalar_type(most))
    for part in parts:
        table[pairs.searchsorted(part.pairs)] += part.table
    return NodeCounts(pairs, table)


def learn_rows(store: Store, X: Array, y: Array, categorical: Array) -> Array:
    """Learn rows as one machine does, and leave every leaf open. Returns the prediction before each."""
    predicted = np.empty(len(y), np.int32)
    store.learn(X, y, categorical, predicted)
    _run(store, kernels.settle)
    return predicted


def learn_counts(store: Store, counts: list[NodeCounts], X: Array, y: Array, scored: int) -> Array:
    """Add counts, of which X and y are a sample, and check each leaf that is due.

    Returns the predictions, from before, for the first `scored` rows.
    """
    predicted = np.empty(scored, np.int32)
    store.predict(X[:scored], store.state[1], labels=predicted)
    _run(store, kernels.study, X, y)
    for pairs, table in counts:
        store.head.rows += int(table[:, 0].sum())
        _run(store, kernels.add_counts, pairs, table.astype(store.tree.planes.dtype))
    _run(store, kernels.settle)
    return predicted


def _run(store: Store, kernel: Callable[..., int], *arguments: Array) -> None:
    at = 0
    while (at := kernel(*store.state, *arguments, at)) != kernels.DONE:
        store.make_room()
