"""Taking nodes, statistics and histograms from their pools, and giving them back."""

import numpy as np

from ..jit.compilation import helper, inline
from .layout import FLAG, HISTOGRAMS, LEAF, LEAVES, NODES, NONE, RETIRED, UNOPENED, Record, Tree, unsigned


@inline
def needs_room(head: Record) -> bool:
    """Whether Python must enlarge the arrays, or retire leaves, before the next row."""
    return head.out_of_capacity | ((head.spare < 0) & ~head.full)


@inline
def account(tree: Tree, pool: Record, count: int) -> None:
    pool.live += count
    tree.head[0].spare -= count * pool.bytes


@helper
def take(tree: Tree, kind: int, count: int) -> int:
    """The first of `count` new items from a pool."""
    pool = tree.pools[kind]
    pool.used += count
    account(tree, pool, count)
    tree.head[0].out_of_capacity |= pool.used > pool.safe
    return int(pool.used - count)


@helper
def new_node(tree: Tree, parent: int, value: float) -> int:
    index = take(tree, NODES, 1)
    node = tree.nodes[index]
    node.test, node.leaf, node.parent = LEAF, UNOPENED, parent
    node.child, node.threshold, tree.values[index] = index, np.inf, value
    monitor, above = tree.monitors[index], tree.monitors[parent]
    monitor.tested, monitor.next = above.tested, above.next
    tree.ids[index] = tree.head[0].created
    tree.head[0].created += 1
    return index


@helper
def new_statistics(tree: Tree, node: int) -> int:
    """Empty statistics for a leaf, with no round yet and no edges."""
    head, pool = tree.head[0], tree.pools[LEAVES]
    leaf = int(pool.free)
    if leaf == NONE:
        leaf = take(tree, LEAVES, 1)
    else:
        pool.free = tree.leaves[leaf].node
        account(tree, pool, 1)
    state = tree.leaves[leaf]
    state.n = state.check = state.sampled = state.patience = state.sparse_weight = 0
    state.due, state.round_id, state.gradients = 1, NONE, 0.0
    state.node, state.columns = node, head.columns
    state.repeats = state.ordered = state.frozen = state.unpaired = 0
    state.swap_id = state.last = NONE
    tree.nodes[node].leaf = leaf
    tree.label_counts[leaf] = 0.0
    tree.histogram_of[leaf, :] = NONE
    tree.edges[leaf, : head.edges] = np.inf
    for a in range(head.columns):
        tree.n_slots[leaf, a] = tree.columns[a].state == FLAG
    return leaf


@helper
def _new_histogram(tree: Tree, leaf: int, k: int) -> int:
    pool, cells = tree.pools[HISTOGRAMS], tree.head[0].cells
    index = int(pool.free)
    if index == NONE:
        index = take(tree, HISTOGRAMS, 1)
    else:
        pool.free = int(tree.histograms[index, 0]) - 1
        account(tree, pool, 1)
        tree.histograms[index, :cells] = 0
        tree.priors[index, :cells] = 0
        tree.voting[index, :cells] = 0
    tree.histogram_of[leaf, k] = index
    return index


@inline
def histogram_for(tree: Tree, leaf: int, k: int) -> int:
    """The index of a leaf's histogram for class k, which is made if need be."""
    index = int(tree.histogram_of[leaf, k])
    return unsigned(index if index >= 0 else _new_histogram(tree, leaf, k))


@helper
def release(tree: Tree, leaf: int) -> None:
    """Return a leaf's statistics and its histograms."""
    pool = tree.pools[HISTOGRAMS]
    for index in tree.histogram_of[leaf, : tree.head[0].classes]:
        if index != NONE:
            tree.histograms[index, 0], pool.free = pool.free + 1, index
            account(tree, pool, -1)
    node = tree.nodes[tree.leaves[leaf].node]
    if node.leaf == leaf:
        node.leaf = RETIRED
    pool = tree.pools[LEAVES]
    tree.leaves[leaf].node, pool.free = pool.free, leaf
    account(tree, pool, -1)
