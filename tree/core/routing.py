"""Sorting rows into leaves."""

from ..jit.addresses import prefetch
from ..jit.compilation import helper, inline
from ..jit.lanes import LANES, first, load, where
from .layout import (
    BELOW,
    HISTOGRAMS,
    LEAF,
    LEAVES,
    LOOKUP,
    NEAREST,
    NONE,
    Array,
    Records,
    Scratch,
    Tree,
    Vector,
    unsigned,
)

CACHE = 1 << 24  # bytes
AHEAD = 8  # rows


@inline
def find(values: Vector, start: int, size: int, x: float) -> int:
    """Which of `size` values is the first to equal x; `size` if none does."""
    at, lane = 0, first(load(values, start, size) == x)
    while at + LANES < size and lane == LANES:
        at += LANES
        lane = first(load(values, start + at, size - at) == x)
    return min(at + lane, size)


@inline
def pick(values: Vector, start: int, size: int, x: float, nearest: bool) -> int:
    """Which of `size` edge values x follows: the nearest or the equal one, and else the first."""
    if not nearest:
        at = find(values, start, size, x)
        return where(at < size, at, 0)
    best, chosen = 0, values[unsigned(start)]
    for v in range(1, size):
        value = values[unsigned(start + v)]
        # Midpoints, unlike distances, still tell the sides apart for a huge or infinite x.
        middle = value / 2 + chosen / 2
        nearer = ((value > chosen) & (x > middle)) | ((value < chosen) & (x < middle))
        nearer |= (x == value) & (x != chosen)  # the middle of two adjacent floats is one of them
        best, chosen = where(nearer, v, best), where(nearer, value, chosen)
    return best


@inline
def step(nodes: Records, routes: Array, values: Array, index: int, row: Vector) -> int:
    """The child that a row goes to; the same node at a leaf, or if its value has no branch yet."""
    node = nodes[index]
    x = row[node.feature]
    if (x <= node.threshold) | (x > node.threshold):  # neither is NaN
        return int(node.child) + int(x > node.threshold)
    if node.test <= BELOW:
        return int(node.child) + int(node.missing)
    if node.test == LOOKUP:
        child = int(routes[node.child + (2 + int(x) if x < node.span else 1 if x == x else 0)])
        return index if child == NONE else child
    return int(node.child) + pick(values, int(node.child), node.span, x, node.test == NEAREST)


@inline
def descend(tree: Tree, node: int, row: Vector) -> int:
    """The last node on a row's path, from `node` on."""
    before = NONE
    while node != before and tree.nodes[node].test != LEAF:
        before, node = node, step(tree.nodes, tree.routes, tree.values, node, row)
    return unsigned(node)


@helper
def _walk(nodes: Records, routes: Array, values: Array, rows: Array, where: Vector, active: Vector) -> None:
    count = len(rows)
    for j in range(count):
        where[j], active[j] = 0, j
    count *= nodes[0].test != LEAF
    while count:
        for _ in range(2):
            for position in range(count):
                j = active[position]
                where[j] = step(nodes, routes, values, where[j], rows[j])
        kept = 0
        for position in range(count):
            j = active[position]
            before = where[j]
            where[j], active[kept] = step(nodes, routes, values, before, rows[j]), j
            kept += int((where[j] != before) & (nodes[where[j]].test != LEAF))
        count = kept


@inline
def route(tree: Tree, scratch: Scratch, X: Array, start: int, stop: int) -> None:
    """Put the last node of each row's path in `scratch.where`.

    The rows descend a level at a time, so the processor overlaps their walks and guesses no branch.
    """
    if stop - start == 1:
        scratch.where[0] = descend(tree, 0, X[start])
    else:
        _walk(tree.nodes, tree.routes, tree.values, X[start:stop], scratch.where, scratch.active)


@inline
def outgrows_cache(tree: Tree) -> bool:
    """Whether the leaves are too many for the processor's own cache."""
    histograms, leaves = tree.pools[HISTOGRAMS].live, tree.pools[LEAVES].live
    return histograms * tree.histograms.strides[0] + leaves * tree.edges.strides[0] > CACHE


@inline
def look_ahead(tree: Tree, scratch: Scratch, y: Array, j: int) -> None:
    """Fetch what the rows after row j of a routed block will touch, in two stages. `y` is their classes."""
    if j + 2 * AHEAD < len(y):
        node, leaf = scratch.where[j + 2 * AHEAD], tree.nodes[scratch.where[j + AHEAD]].leaf
        prefetch(tree.totals, node)
        prefetch(tree.leaves, tree.nodes[node].leaf)
        prefetch(tree.histogram_of, tree.nodes[node].leaf)
        if leaf >= 0:
            prefetch(tree.edges, leaf)
            prefetch(tree.histograms, int(tree.histogram_of[leaf, y[j + AHEAD]]))
