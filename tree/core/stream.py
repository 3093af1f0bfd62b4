"""What both learners do with a row, and the kernels that they share."""

from ..jit.compilation import inline, kernel
from .bayes import answer, ask, write_probabilities
from .counting import copy_row
from .crew import Part, divided, span
from .layout import BLOCK, NONE, Array, Bench, Scratch, Tree, Vector
from .routing import route, warm
from .rules import judge


@inline
def label(t: Tree, node: int, k: int) -> None:
    """Add an example of class k to a node, and label it with its majority class, or the first of equals."""
    t.totals[node, k] += 1
    held = t.nodes[node].label
    handicap = (k - held) * 1e-300  # decides only a tie; a test of its own would often be mispredicted
    if t.totals[node, k] - t.totals[node, held] > handicap:
        t.nodes[node].label = k


@divided
def _copy(part: Part, row: Vector, kept: Vector) -> None:
    copy_row(row, kept, *span(part, 0, len(row)))


@inline
def keep(t: Tree, w: Scratch, leaf: int, row: Vector, k: int, place: int) -> None:
    """Store a row and its class in a leaf's sample."""
    _copy(w.crew, row, t.sample[leaf, place])
    t.sample[leaf, place, len(row)] = k
    t.leaves[leaf].stored += 1


@kernel
def predict(t: Tree, w: Scratch, X: Array, labels: Array, nodes: Array, probabilities: Array) -> None:
    """Each row's likeliest class, last node and probabilities; an output with no rows is skipped."""
    scored = t.head[0].bayes and len(probabilities) + len(labels) > 0
    for block in range(0, len(X), BLOCK):
        stop = min(block + BLOCK, len(X))
        warm(w, X[block:stop])
        route(t, w, X, block, stop)
        for i in range(block, stop):
            node = w.where[i - block]
            if len(labels):
                labels[i] = t.nodes[node].label
            if len(nodes):
                nodes[i] = node
            if len(probabilities):
                write_probabilities(t.totals[node], w.options[:0], t.nodes[node].label, probabilities[i])
            if scored and t.nodes[node].leaf >= 0 and ask(t, w, node, X[i], i, NONE):
                answer(t, w, labels, probabilities)
    answer(t, w, labels, probabilities)


@kernel
def preview(t: Tree, b: Bench, leaf: int) -> int:
    """Draft what a check of the leaf would find now, and decide nothing."""
    return judge(t, b, leaf)
