"""What both learners do with a row, and the kernels that they share."""

import numpy as np

from .bayes import answer, ask, write_probabilities
from .counting import locate
from .jit import inline, kernel
from .lanes import convert, load, store
from .layout import BLOCK, LANES, NONE, Array, Bench, Scratch, Tree, Vector
from .machine import prefetch
from .routing import route
from .rules import judge


@inline
def label(t: Tree, node: int, k: int) -> None:
    """Add an example of class k to a node, and label it with its majority class, or the first of equals."""
    t.totals[node, k] += 1
    held = t.nodes[node].label
    if t.totals[node, k] - t.totals[node, held] > (k - held) * 1e-300:  # one test, which is seldom true
        t.nodes[node].label = k


@inline
def keep(t: Tree, leaf: int, row: Vector, k: int, place: int) -> None:
    """Store a row and its class in a leaf's sample."""
    kept = t.sample[leaf, place]
    for a in range(0, len(row), LANES):
        store(kept, a, len(row) - a, convert(load(row, a, len(row) - a), np.float64))
    kept[len(row)] = k
    t.leaves[leaf].stored += 1


@kernel
def predict(t: Tree, w: Scratch, X: Array, labels: Array, nodes: Array, probabilities: Array) -> None:
    """Each row's likeliest class, last node and probabilities; an output with no rows is skipped."""
    scored = t.head[0].bayes and len(probabilities) + len(labels) > 0
    for block in range(0, len(X), BLOCK):
        stop = min(block + BLOCK, len(X))
        route(t, w, X, block, stop)
        for i in range(block, stop):
            prefetch(X, i + BLOCK)
            node = w.where[i - block]
            if len(labels):
                labels[i] = t.nodes[node].label
            if len(nodes):
                nodes[i] = node
            if len(probabilities):
                write_probabilities(t.totals[node], w.options[:0], t.nodes[node].label, probabilities[i])
            if scored and t.nodes[node].leaf >= 0:
                locate(t, w, t.nodes[node].leaf, X[i])
                if ask(t, w, node, X[i], i, NONE):
                    answer(t, w, labels, probabilities)
    answer(t, w, labels, probabilities)


@kernel
def preview(t: Tree, b: Bench, leaf: int) -> int:
    """Draft what a check of the leaf would find now, and decide nothing."""
    return judge(t, b, leaf)
