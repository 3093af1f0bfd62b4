"""The McDiarmid tree's loop, cut in two: workers count rows, and the driver decides from the sums.

A *pair* is a node and a class, numbered node * classes + class. Pairs name nodes, because leaves are
renumbered when some are retired. The driver's kernels take the index to start from, and return DONE,
or the index to go on from once the pools have been given room.
"""

from ..jit.compilation import inline, kernel
from .bayes import answer, ask
from .binning import SAMPLE
from .counting import add_row
from .growth import add_branch, attend, open_leaf
from .layout import BLOCK, NODES, NONE, PLANES, TIP, UNOPENED, Array, Bench, Scratch, Tree
from .pools import crowded, plane
from .routing import descend, first_misfit, route
from .stream import keep, label

DONE = -1


@kernel
def count_rows(t: Tree, w: Scratch, X: Array, y: Array, nodes: Array) -> bool:
    """Count rows in a tree that does not grow, and write where each ends. False if one does not fit.

    A row that reaches a leaf goes into its planes, and any other into `totals`.
    """
    for block in range(0, len(X), BLOCK):
        stop = min(block + BLOCK, len(X))
        if first_misfit(t, X, y, block, stop) < stop:
            return False
        route(t, w, X, block, stop)
        for i in range(block, stop):
            node, k = int(w.where[i - block]), int(y[i])
            nodes[i], leaf = node, int(t.nodes[node].leaf)
            if leaf >= 0:
                add_row(w.crew, t, leaf, t.planes[plane(t, leaf, k)], X[i], 1)
            else:
                t.totals[node, k] += 1
    return True


@kernel
def ration(nodes: Array, quota: Array, chosen: Array) -> None:
    """Choose the first rows at each node, until its quota is used up."""
    for i in range(len(nodes)):
        chosen[i] = quota[nodes[i]] > 0
        quota[nodes[i]] -= chosen[i]


@kernel
def meet(t: Tree, X: Array, y: Array, start: int) -> int:
    """The first row from `start` on that does not fit. If all do, their categories become known."""
    stop = first_misfit(t, X, y, start, len(X))
    for i in range(len(X) if stop == len(X) else 0):
        for a in t.order[t.head[0].numeric : t.head[0].wide]:
            if X[i, a] >= t.columns[a].seen:
                t.columns[a].seen = int(X[i, a]) + 1
    return stop


@inline
def _crowded(t: Tree) -> bool:
    return crowded(t.pools, t.head[0].memory)


@kernel
def study(t: Tree, w: Scratch, b: Bench, X: Array, y: Array, start: int) -> int:
    """Use rows that are not counted yet for all but counting: weights, samples and missing branches."""
    for i in range(start, len(X)):
        node, k = descend(t, 0, X[i]), int(y[i])
        leaf = int(t.nodes[node].leaf)
        if leaf >= 0:
            if t.head[0].bayes:
                ask(t, w, node, X[i], NONE, k)
                answer(t, w, y[:0], t.totals[:0])
            if t.sample.shape[1]:
                keep(t, w, leaf, X[i], k, t.leaves[leaf].stored % SAMPLE)
        elif t.nodes[node].test != TIP and not t.head[0].full:
            label(t, add_branch(t, node, X[i, t.nodes[node].feature]), k)
            if _crowded(t):
                return i + 1
    return DONE


@kernel
def add_counts(t: Tree, w: Scratch, b: Bench, pairs: Array, table: Array, start: int) -> int:
    """Add a plane to each pair, or just its first cell where the node has no leaf."""
    for j in range(start, len(pairs)):
        node, k = divmod(int(pairs[j]), t.totals.shape[1])
        t.totals[node, k] += table[j, 0] - 1
        label(t, node, k)
        leaf, planes = int(t.nodes[node].leaf), t.pools[PLANES].live
        if leaf >= 0:
            p = plane(t, leaf, k)
            for cell in range(table.shape[1]):
                t.planes[p, cell] += table[j, cell]
            t.leaves[leaf].n += table[j, 0]
            if t.pools[PLANES].live != planes and _crowded(t):
                return j + 1
    return DONE


@kernel
def settle(t: Tree, w: Scratch, b: Bench, start: int) -> int:
    """Attend to each leaf that is due, and open each tip that has no leaf yet."""
    for node in range(start, len(t.nodes)):
        if node == t.pools[NODES].used:
            break
        leaf = int(t.nodes[node].leaf)
        if leaf == UNOPENED and not t.head[0].full:
            open_leaf(t, node)
        elif leaf >= 0 and t.leaves[leaf].n >= t.leaves[leaf].due:
            attend(t, b, leaf)
        else:
            continue
        if _crowded(t):
            return node + 1
    return DONE
