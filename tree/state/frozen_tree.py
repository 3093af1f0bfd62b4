"""What training on a cluster needs from a tree's arrays: workers count in a frozen copy, the driver adds up.

Rows here are encoded: X is a C-contiguous matrix and y holds class codes.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core import counting as kernels
from ..core import layout as L
from ..core.layout import SAMPLE, Array, Tree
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
    store.expect(ordered=False)
    store.run(kernels.widen_for, X, y, categorical)
    store.allow(rows)
    tree = store.tree
    used = {name: tree.pools[pool].used for pool, names in enumerate(allocation.POOLED) for name in names}
    frozen = tree._replace(
        **{name: getattr(tree, name)[: n * (name in _FOR_COUNTING)] for name, n in used.items()}
    )
    leaf = frozen.nodes["leaf"]
    states = tree.leaves[leaf[leaf >= 0]]
    quota = np.zeros(len(leaf), np.uint8)
    quota[frozen.nodes["test"] != L.LEAF] = SAMPLE  # rows stop there only for want of a branch
    quota[leaf >= 0] = np.maximum(store.head.sample - np.minimum(states["n"], states["sampled"]), 0)
    return FrozenTree(frozen, quota)


def within_quota(frozen: FrozenTree, nodes: Array) -> Array:
    """Which of some rows, that end at these nodes, are among the first that their node wants."""
    chosen = np.empty(len(nodes), bool)
    kernels.choose_first(nodes, frozen.quota.copy(), chosen)
    return chosen


def count(
    frozen: FrozenTree, blocks: list[tuple[Array, Array]]
) -> tuple[list[Array], list[NodeCounts]] | None:
    """Count blocks of X and y. None if a row does not fit the tree.

    Returns by block the node at which each row ends; and the histograms of the leaves that learn, followed
    by the class totals of all other nodes.
    """
    tree = _with_zero_counts(frozen.tree, sum(len(y) for _, y in blocks))
    ends = [np.empty(len(y), np.int32) for _, y in blocks]
    for block, nodes in zip(blocks, ends, strict=True):
        X, y = (np.require(part, None, ("C", "A", "W")) for part in block)  # or numba compiles a variant
        if not kernels.count_rows(tree, allocation.scratch(tree), X, y, nodes):
            return None
    learning = np.flatnonzero(tree.nodes["leaf"] >= 0)
    histograms = tree.histogram_of[tree.nodes["leaf"][learning]]
    j, k = np.nonzero(histograms != L.NONE)
    bare = np.flatnonzero(tree.totals)
    return ends, [
        NodeCounts(learning[j] * histograms.shape[1] + k, _small(tree.histograms[histograms[j, k]])),
        NodeCounts(bare, _small(tree.totals.reshape(-1, 1)[bare])),
    ]


def _with_zero_counts(tree: Tree, rows: int) -> Tree:
    """A frozen tree, with room to count so many rows."""
    leaves = len(tree.edges)
    head = tree.head[0]
    pools = np.zeros(len(tree.pools), L.POOL)
    pools["free"] = L.NONE
    return tree._replace(
        pools=pools,
        occurrences=np.zeros_like(tree.occurrences),
        totals=np.zeros((len(tree.nodes), head.classes)),
        histogram_of=np.full((leaves, head.classes), L.NONE, tree.histogram_of.dtype),
        histograms=np.zeros((min(leaves * int(head.classes), rows), head.cells), tree.histograms.dtype),
    )


def _small(table: Array) -> Array:
    return table.astype(np.min_scalar_type(int(table[:, 0].max(initial=0))))


def summed(counts: Sequence[list[NodeCounts]]) -> list[NodeCounts]:
    """The sum of the counts of several calls of `count`."""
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
    store.expect(ordered=False)
    store.learn(X, y, categorical, predicted)
    store.run(kernels.try_splits)
    return predicted


def learn_counts(store: Store, counts: list[NodeCounts], X: Array, y: Array, scored: int) -> Array:
    """Add counts, of which X and y are a sample, and check each leaf that is due.

    Returns the predictions, from before, for the first `scored` rows.
    """
    predicted = np.empty(scored, np.int32)
    store.predict(X[:scored], labels=predicted)
    store.run(kernels.learn_uncounted, X, y)
    for pairs, table in counts:
        store.head.rows += int(table[:, 0].sum())
        store.run(kernels.add_counts, pairs, table.astype(store.tree.histograms.dtype))
    store.run(kernels.try_splits)
    return predicted
