"""What both learners do with a row, and the kernels that they share."""

from .bayes import posterior, write_probabilities
from .jit import inline, kernel
from .layout import BLOCK, WIDE, Array, Bench, Records, Scratch, Tree
from .pools import cell
from .routing import route
from .rules import judge


@inline
def label(t: Tree, node: int, k: int) -> None:
    """Add an example of class k to a node, and label it with its majority class."""
    t.totals[node, k] += 1
    held = t.nodes[node].label
    lead = t.totals[node, k] - t.totals[node, held]
    t.nodes[node].label = k if (lead > 0) | ((lead == 0) & (k < held)) else held


@inline
def keep(t: Tree, leaf: int, X: Array, i: int, k: int, row: int) -> None:
    """Store row i and its class in a leaf's sample."""
    for a in range(X.shape[1]):
        t.sample[leaf, row, a] = X[i, a]
    t.sample[leaf, row, X.shape[1]] = k
    t.leaves[leaf].stored += 1


@kernel
def predict(t: Tree, w: Scratch, X: Array, labels: Array, nodes: Array, probabilities: Array) -> None:
    """Each row's likeliest class, last node and probabilities; an output with no rows is skipped."""
    scored = len(probabilities) > 0 or (t.head[0].bayes and len(labels) > 0)
    for block in range(0, len(X), BLOCK):
        stop = min(block + BLOCK, len(X))
        route(t, w, X, block, stop)
        for i in range(block, stop):
            node = int(w.where[i - block])
            likeliest = posterior(t, w, node, X, i) if scored else t.nodes[node].label
            if len(labels):
                labels[i] = likeliest
            if len(nodes):
                nodes[i] = node
            if len(probabilities):
                write_probabilities(t, w, node, likeliest, probabilities[i])


@kernel
def preview(t: Tree, b: Bench, leaf: int) -> int:
    """Draft what a check of the leaf would find now, and decide nothing."""
    return judge(t, b, leaf)


@kernel
def move(old: Array, new: Array, before: Records, after: Records, count: int) -> None:
    """Copy `count` planes from one layout of the columns to a wider one."""
    for p in range(count):
        new[p, 0] = old[p, 0]
        for a in range(len(after)):
            was, column = before[a], after[a]
            if column.state == WIDE:
                for slot in range(was.width - 1):
                    new[p, column.offset + slot] = max(cell(old, p, was, slot), 0.0)
                new[p, column.offset + column.width - 1] = cell(old, p, was, was.width - 1)
            elif column.width > 1:
                new[p, column.offset] = old[p, was.offset]
