"""Taking nodes, leaves and planes from their pools, and giving them back."""

import numpy as np

from ..jit.compilation import helper, inline
from .layout import (
    EMPTY,
    FLAG,
    LEAVES,
    NODES,
    NONE,
    PLANES,
    RETIRED,
    TIP,
    UNOPENED,
    Array,
    Record,
    Records,
    Tree,
)


@inline
def take(pool: Record, count: int) -> int:
    """The first of `count` new items."""
    pool.used += count
    pool.live += count
    return int(pool.used - count)


@inline
def cramped(pools: Records) -> bool:
    """Whether another row could overrun the arrays."""
    short = False
    for pool in pools:
        short |= pool.used > pool.safe
    return short


@inline
def crowded(pools: Records, memory: int) -> bool:
    """Whether Python must make room before the next row."""
    size = 0
    for pool in pools:
        size += pool.live * pool.bytes
    return size > memory or cramped(pools)


@helper
def new_node(t: Tree, parent: int, value: float) -> int:
    index = take(t.pools[NODES], 1)
    node = t.nodes[index]
    node.test, node.leaf, node.parent = TIP, UNOPENED, parent
    node.child, node.threshold, t.values[index] = index, np.inf, value
    return index


@helper
def new_leaf(t: Tree, node: int) -> int:
    """An empty leaf for a tip, with no round yet and no edges."""
    pool = t.pools[LEAVES]
    index = int(pool.free)
    if index == NONE:
        index = take(pool, 1)
    else:
        pool.free = t.leaves[index].node
        pool.live += 1
    leaf = t.leaves[index]
    leaf.n = leaf.check = leaf.stored = leaf.patience = 0
    leaf.due, leaf.serial, leaf.born, leaf.energy = 1, NONE, t.head[0].rows, 0.0
    leaf.node, leaf.columns = node, len(t.columns)
    t.nodes[node].leaf = index
    t.plane_of[index, :] = NONE
    t.edges[index, :] = np.inf
    for a in range(len(t.columns)):
        t.known[index, a] = t.flags[a]
    return index


@inline
def plane(t: Tree, leaf: int, k: int) -> int:
    """The leaf's plane for class k, made if need be."""
    index = int(t.plane_of[leaf, k])
    if index != NONE:
        return index
    pool = t.pools[PLANES]
    index = int(pool.free)
    if index == NONE:
        index = take(pool, 1)
    else:
        pool.free = int(t.planes[index, 0]) - 1
        pool.live += 1
        t.planes[index, :] = 0
        t.priors[index, :] = 0
    t.plane_of[leaf, k] = index
    return index


@helper
def release(t: Tree, leaf: int) -> None:
    """Return a leaf and its planes."""
    pool = t.pools[PLANES]
    for index in t.plane_of[leaf]:
        if index != NONE:
            t.planes[index, 0], pool.free = pool.free + 1, index
            pool.live -= 1
    node = t.nodes[t.leaves[leaf].node]
    if node.leaf == leaf:
        node.leaf = RETIRED
    pool = t.pools[LEAVES]
    t.leaves[leaf].node, pool.free = pool.free, leaf
    pool.live -= 1


@inline
def cell(planes: Array, index: int, column: Record, slot: int) -> float:
    """One slot of a column in a plane, however the column is stored."""
    if column.state == EMPTY:
        return float(planes[index, 0])
    if column.state == FLAG:
        ones = float(planes[index, column.offset])
        return planes[index, 0] - ones if slot == 0 else ones if slot == 1 else 0.0
    return float(planes[index, column.offset + slot])
