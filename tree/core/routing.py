"""Sorting rows into tips, and spotting rows that the arrays have no place for yet."""

from .jit import inline
from .layout import BELOW, LOOKUP, NEAREST, NONE, TIP, Array, Scratch, Tree


@inline
def pick(values: Array, start: int, size: int, x: float, nearest: bool) -> int:
    """Which of `size` edge values x follows: the nearest or the equal one, and else the first."""
    best, chosen = 0, values[start]
    for v in range(1, size):
        value = values[start + v]
        # Midpoints, unlike distances, still tell the sides apart for a huge or infinite x.
        middle = value / 2 + chosen / 2
        nearer = ((value > chosen) & (x > middle)) | ((value < chosen) & (x < middle))
        better = nearer if nearest else x == value
        best = v if better else best
        chosen = value if better else chosen
    return best


@inline
def step(t: Tree, index: int, X: Array, i: int) -> int:
    """The child that row i goes to; NONE at a tip, or where its value has no branch yet."""
    node = t.nodes[index]
    x = X[i, node.feature]
    if node.test == BELOW:
        return int(node.child) + int((x > node.threshold) | ((x != x) & (node.missing != 0)))
    if node.test == TIP:
        return NONE
    if node.test == LOOKUP:
        return int(t.routes[node.child + (2 + int(x) if x < node.span else 1 if x == x else 0)])
    return int(node.child) + pick(t.values, node.child, node.span, x, node.test == NEAREST)


@inline
def descend(t: Tree, node: int, X: Array, i: int) -> int:
    """The last node on row i's path, from `node` on."""
    while True:
        child = step(t, node, X, i)
        if child == NONE:
            return node
        node = child


@inline
def route(t: Tree, w: Scratch, X: Array, start: int, stop: int) -> None:
    """Put the last node of each row's path in `w.where`.

    The rows descend a level at a time, so the processor overlaps their walks and guesses no branch.
    """
    for j in range(stop - start):
        w.where[j], w.active[j] = 0, j
    count = stop - start if t.nodes[0].test != TIP else 0
    while count:
        kept = 0
        for position in range(count):
            j = w.active[position]
            child = step(t, w.where[j], X, start + int(j))
            if child != NONE:
                w.where[j], w.active[kept] = child, j
                kept += int(t.nodes[w.where[j]].test != TIP)
        count = kept


@inline
def first_misfit(t: Tree, X: Array, y: Array, start: int, stop: int) -> int:
    """The first row with a new class, or with a value that its column cannot store; else `stop`."""
    head = t.head[0]
    for i in range(start, stop):
        misfit = y[i] >= t.totals.shape[1]
        if head.stored > head.wide:
            for a in range(len(t.flags)):
                misfit |= (t.flags[a] != 0) & (X[i, a] != 0) & (X[i, a] != 1)
        for position in range(head.numeric, head.wide):
            a = t.order[position]
            misfit |= X[i, a] > t.columns[a].top
        for position in range(head.stored, len(t.order)):
            x = X[i, t.order[position]]
            misfit |= x == x
        if misfit:
            return i
    return stop
