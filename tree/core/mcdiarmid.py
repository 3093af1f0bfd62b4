"""The McDiarmid tree's loop over a stream: Table 1 of the paper."""

from ..jit.compilation import helper, inline, kernel
from ..jit.intrinsics import prefetch
from ..jit.lanes import where
from .bayes import answer, ask, tuning
from .binning import SAMPLE
from .counting import add_row, look_ahead, outgrown
from .growth import add_branch, attend, open_leaf
from .layout import BLOCK, NONE, PER_TEST, TIP, UNOPENED, Array, Bench, Scratch, Tree, Vector
from .pools import cramped, crowded, plane
from .routing import descend, first_misfit, route
from .stream import keep, label


@inline
def _learn_row(t: Tree, w: Scratch, b: Bench, node: int, row: Vector, k: int, i: int, out: Array) -> bool:
    """Learn a row at its node, having predicted it for out[i] unless i is NONE. True if a pool grew."""
    head, leaf, grew = t.head[0], int(t.nodes[node].leaf), False
    if i != NONE:
        out[i] = t.nodes[node].label if head.rows else NONE
    if leaf < 0 and not head.full:
        if t.nodes[node].test != TIP:
            node, leaf = add_branch(t, node, row[t.nodes[node].feature]), UNOPENED
        if leaf == UNOPENED:
            leaf, grew = open_leaf(t, node), True
    if head.bayes and leaf >= 0:
        y = where(tuning(head.rows), k, NONE)
        if (i != NONE or y != NONE) and ask(t, w, node, row, i, y):
            answer(t, w, out, t.totals[:0])
    label(t, node, k)
    head.rows += 1
    if leaf < 0:
        return False
    state, grew = t.leaves[leaf], grew | (t.plane_of[leaf, k] == NONE)
    p = plane(t, leaf, k)
    add_row(w.crew, t, leaf, t.planes[p], row, 1)
    state.n += 1
    if state.due - state.n < t.sample.shape[1]:  # only the last rows before a check are read
        keep(t, w, leaf, row, k, state.stored % SAMPLE)
    if state.n < state.due:
        return grew
    if head.rule == PER_TEST and state.serial != NONE and t.planes[p, 0] == state.n:
        state.due += 1  # Table 1 tests nothing while the examples are of one class
        return grew
    answer(t, w, out, t.totals[:0])
    attend(t, b, leaf)
    return True


@helper
def _learn_rows(t: Tree, w: Scratch, b: Bench, X: Array, y: Array, start: int, out: Array, first: int) -> int:
    if cramped(t.pools):  # an interrupt came between the last call and making room
        return start
    for block in range(start, len(X), BLOCK):
        end = min(block + BLOCK, len(X))
        stop = first_misfit(t, X, y, block, end)
        route(t, w, X, block, stop)
        large = outgrown(t)
        for i in range(block, stop):
            if large:
                look_ahead(t, w, y[block:stop], i - block)
            prefetch(X, i + BLOCK)
            node = descend(t, w.where[i - block], X[i])  # it may have split since it was reached
            grew = _learn_row(t, w, b, node, X[i], int(y[i]), i if i >= first else NONE, out)
            if grew and crowded(t.pools, t.head[0].memory):
                return -(i + 1)
        if stop < end:
            return stop
    return len(X)


@kernel
def learn(t: Tree, w: Scratch, b: Bench, X: Array, y: Array, start: int, out: Array, first: int) -> int:
    """Learn rows from `start` on, and write the predictions for those from `first` on to `out`.

    Returns the first row that was not learned: one that does not fit the arrays, or the end. It is
    negated if the pools need room before another row.
    """
    reached = _learn_rows(t, w, b, X, y, start, out, first)
    answer(t, w, out, t.totals[:0])
    return reached
