"""The McDiarmid tree's loop over a stream: Table 1 of the paper."""

from .bayes import posterior, tune, tuning
from .binning import SAMPLE
from .counting import add_row
from .growth import add_branch, attend, open_leaf
from .jit import kernel
from .layout import BLOCK, NONE, PER_TEST, PLANES, TIP, UNOPENED, Array, Bench, Scratch, Tree
from .machine import prefetch
from .pools import cramped, crowded, plane
from .routing import descend, first_misfit, route
from .stream import keep, label


@kernel
def learn(t: Tree, w: Scratch, b: Bench, X: Array, y: Array, start: int, out: Array, first: int) -> int:
    """Learn rows from `start` on, and write the predictions for those from `first` on to `out`.

    Returns the first row that was not learned: one that does not fit the arrays, or the end. It is
    negated if the pools need room before another row.
    """
    head = t.head[0]
    if cramped(t.pools):  # an interrupt came between the last call and making room
        return start
    for block in range(start, len(X), BLOCK):
        end = min(block + BLOCK, len(X))
        stop = first_misfit(t, X, y, block, end)
        route(t, w, X, block, stop)
        for i in range(block, stop):
            node = descend(t, int(w.where[i - block]), X, i)  # it may have split since it was reached
            k, grew = int(y[i]), False
            prefetch(X, i + BLOCK)
            leaf = int(t.nodes[node].leaf)
            if head.bayes and leaf >= 0 and (i >= first or tuning(head.rows)):
                likeliest = posterior(t, w, node, X, i)
                if i >= first:
                    out[i] = likeliest
                if tuning(head.rows):
                    tune(t, w, leaf, k)
            elif i >= first:
                out[i] = t.nodes[node].label
            if t.nodes[node].test != TIP and not head.full:
                node, leaf = add_branch(t, node, X[i, t.nodes[node].feature]), UNOPENED
            if leaf == UNOPENED and not head.full:
                leaf, grew = open_leaf(t, node), True
            label(t, node, k)
            head.rows += 1
            if leaf < 0:
                continue
            state, planes = t.leaves[leaf], t.pools[PLANES].live
            p = plane(t, leaf, k)
            add_row(t, leaf, t.planes[p], X[i], 1)
            state.n += 1
            if state.due - state.n < t.sample.shape[1]:  # only the last rows before a check are read
                keep(t, leaf, X, i, k, state.stored % SAMPLE)
            if state.n >= state.due:
                if head.rule == PER_TEST and state.serial != NONE and t.planes[p, 0] == state.n:
                    state.due += 1  # Table 1 tests nothing while the examples are of one class
                else:
                    attend(t, w, b, leaf)
                    grew = True
            if (grew or t.pools[PLANES].live != planes) and crowded(t.pools, head.memory):
                return -(i + 1)
        if stop < end:
            return stop
    return len(X)
