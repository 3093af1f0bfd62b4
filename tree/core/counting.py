"""The McDiarmid tree's loop, cut in two for a cluster: workers count rows, and the driver decides from sums.

A *pair* is a node and a class, numbered node * classes + class. Pairs name nodes, because statistics are
renumbered when some leaves are retired. The driver's kernels start at index `at`, and return DONE or the
index to go on from once the arrays have been given room.
"""

from ..jit.compilation import kernel
from .bayes import flush_predictions, queue_prediction
from .grower import add_branch, open_leaf, try_split
from .histogram import count_class, count_row, keep_row, note_category
from .layout import BLOCK, DONE, LEAF, NODES, NONE, WIDE, Array, Scratch, Tree, Workspace
from .pools import histogram_for, needs_room
from .routing import descend, route
from .widening import first_misfit, widen


@kernel
def count_rows(tree: Tree, scratch: Scratch, X: Array, y: Array, nodes: Array) -> bool:
    """Count rows in a tree that does not grow, and write where each ends. False if one does not fit.

    A row that reaches a leaf with statistics goes into its histograms, and any other into `totals`.
    """
    for block in range(0, len(X), BLOCK):
        stop = min(block + BLOCK, len(X))
        if first_misfit(tree, scratch, X, y, block, stop) < stop:
            return False
        route(tree, scratch, X, block, stop)
        for i in range(block, stop):
            node, k = int(scratch.where[i - block]), int(y[i])
            nodes[i], leaf = node, int(tree.nodes[node].leaf)
            if leaf >= 0:
                count_row(tree, scratch, leaf, X[i], k)
            else:
                tree.totals[node, k] += 1
    return True


@kernel
def choose_first(nodes: Array, quota: Array, chosen: Array) -> None:
    """Choose the first rows at each node, until its quota is used up."""
    for i in range(len(nodes)):
        chosen[i] = quota[nodes[i]] > 0
        quota[nodes[i]] -= chosen[i]


@kernel
def widen_for(
    tree: Tree, scratch: Scratch, workspace: Workspace, X: Array, y: Array, categorical: Array, at: int
) -> int:
    """Give some rows a place and make their categories known, without counting them."""
    while at < len(X):
        at = first_misfit(tree, scratch, X, y, at, len(X))
        if at < len(X) and not widen(tree, scratch, workspace, X[at : at + 1], y[at], categorical):
            return at
    for a in range(X.shape[1]):
        for i in range(len(X) if tree.columns[a].categorical and tree.columns[a].state == WIDE else 0):
            note_category(tree.columns[a], X[i, a])
    return DONE


@kernel
def learn_uncounted(tree: Tree, scratch: Scratch, workspace: Workspace, X: Array, y: Array, at: int) -> int:
    """Use rows that are not counted yet for all but counting: weights, samples and missing branches."""
    head = tree.head[0]
    for i in range(at, len(X)):
        node, k = descend(tree, 0, X[i]), int(y[i])
        leaf = int(tree.nodes[node].leaf)
        queue_prediction(tree, scratch, node, X[i], NONE, k, y[:0], tree.totals[:0])
        flush_predictions(tree, scratch, y[:0], tree.totals[:0])
        if leaf >= 0 and head.sample:
            keep_row(tree, leaf, X[i], k)
        if tree.nodes[node].test != LEAF and not head.full:
            count_class(tree, add_branch(tree, node, X[i]), k)
        if needs_room(head):
            return i + 1
    return DONE


@kernel
def add_counts(
    tree: Tree, scratch: Scratch, workspace: Workspace, pairs: Array, table: Array, at: int
) -> int:
    """Add a histogram to each pair, or just its first cell where the node has no statistics."""
    for j in range(at, len(pairs)):
        node, k = divmod(int(pairs[j]), tree.head[0].classes)
        tree.totals[node, k] += table[j, 0] - 1
        tree.class_counts[k] += table[j, 0]
        count_class(tree, node, k)
        leaf = int(tree.nodes[node].leaf)
        if leaf >= 0:
            histogram = tree.histograms[histogram_for(tree, leaf, k)]
            for cell in range(table.shape[1]):
                histogram[cell] += table[j, cell]
                tree.occurrences[0, cell] += table[j, cell]
            tree.leaves[leaf].n += table[j, 0]
        if needs_room(tree.head[0]):
            return j + 1
    return DONE


@kernel
def try_splits(tree: Tree, scratch: Scratch, workspace: Workspace, at: int) -> int:
    """Check each leaf that is due, and open each that has no statistics yet."""
    while at < tree.pools[NODES].used:
        leaf = int(tree.nodes[at].leaf)
        if leaf < 0:
            open_leaf(tree, at)
        elif tree.leaves[leaf].n >= tree.leaves[leaf].due:
            try_split(tree, workspace, leaf)
        at += 1
        if needs_room(tree.head[0]):
            return at
    return DONE
