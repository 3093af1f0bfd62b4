"""Sorting rows into tips, and spotting rows that the arrays have no place for yet."""

import numpy as np

from ..jit.compilation import helper, inline, sweep
from ..jit.lanes import convert, first, load, where
from .layout import BELOW, LANES, LOOKUP, NEAREST, NONE, TIP, Array, Records, Scratch, Tree, Vector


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
    best, chosen = 0, values[start]
    for v in range(1, size):
        value = values[start + v]
        # Midpoints, unlike distances, still tell the sides apart for a huge or infinite x.
        middle = value / 2 + chosen / 2
        nearer = ((value > chosen) & (x > middle)) | ((value < chosen) & (x < middle))
        best, chosen = where(nearer, v, best), where(nearer, value, chosen)
    return best


@inline
def step(nodes: Records, routes: Array, values: Array, index: int, row: Vector) -> int:
    """The child that a row goes to; the same node at a tip, or if its value has no branch yet."""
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
def descend(t: Tree, node: int, row: Vector) -> int:
    """The last node on a row's path, from `node` on."""
    before = NONE
    while node != before and t.nodes[node].test != TIP:
        before, node = node, step(t.nodes, t.routes, t.values, node, row)
    return node


@helper
def _walk(nodes: Records, routes: Array, values: Array, rows: Array, where: Vector, active: Vector) -> None:
    count = len(rows)
    for j in range(count):
        where[j], active[j] = 0, j
    count *= nodes[0].test != TIP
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
            kept += int((where[j] != before) & (nodes[where[j]].test != TIP))
        count = kept


@inline
def route(t: Tree, w: Scratch, X: Array, start: int, stop: int) -> None:
    """Put the last node of each row's path in `w.where`.

    The rows descend a level at a time, so the processor overlaps their walks and guesses no branch.
    """
    if stop - start == 1:
        w.where[0] = descend(t, 0, X[start])
    else:
        _walk(t.nodes, t.routes, t.values, X[start:stop], w.where, w.active)


@sweep
def _all_below(y: Array, limit: int) -> bool:
    highest = 0
    for i in range(len(y)):
        highest = max(highest, y[i])
    return highest < limit


@sweep
def _all_bits(rows: Array) -> bool:
    bits = True
    for x in rows.flat:
        bits &= (x == 0) | (x == 1)
    return bits


@inline
def warm(w: Scratch, rows: Array) -> None:
    """Read rows of a few cache lines in order: that is quicker than waiting for each value on their paths."""
    if 128 < rows.strides[0] <= 1024:
        w.where[0] = _all_bits(rows)  # any sweep would do, if its result is kept


@inline
def _all_fit(t: Tree, rows: Array, y: Array) -> bool:
    head, fit = t.head[0], _all_below(y, t.totals.shape[1])
    if head.stored - head.wide == len(t.columns):
        fit &= _all_bits(rows)
    elif head.numeric < len(t.columns):
        for a in range(0, len(t.columns), LANES):
            count = len(t.columns) - a
            flags, limits = load(t.flags, a, LANES) != 0, load(t.limits, a, LANES)
            for i in range(len(rows)):
                x = convert(load(rows[i], a, count), np.float64)
                fit &= first((x >= limits) | (flags & (x != 0) & (x != 1))) == LANES
    return fit


@inline
def first_misfit(t: Tree, X: Array, y: Array, start: int, stop: int) -> int:
    """The first row with a new class, or with a value that its column cannot store; else `stop`."""
    size = stop - start
    while size and start < stop:  # all the rows at once, and if that fails, by halves
        end = min(start + size, stop)
        start, size = (end, size) if _all_fit(t, X[start:end], y[start:end]) else (start, size // 2)
    return start
