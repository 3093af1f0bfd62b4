"""Predicting a batch, for both learners."""

from ..jit.compilation import inline, kernel
from .bayes import flush_predictions, queue_prediction
from .layout import BLOCK, NONE, Array, Scratch, Tree
from .routing import route
from .widening import all_bits


@inline
def _preload(scratch: Scratch, rows: Array) -> None:
    """Read rows of a few cache lines in order: that is quicker than waiting for each value on their paths."""
    if len(rows) > 1 and 128 < rows.strides[0] <= 1024:
        scratch.where[0] = all_bits(rows)  # any pass would do, if its result is kept


@kernel
def predict(tree: Tree, scratch: Scratch, X: Array, labels: Array, ids: Array, probabilities: Array) -> None:
    """Each row's likeliest class, last node and probabilities; an output with no rows is skipped."""
    for block in range(0, len(X), BLOCK):
        stop = min(block + BLOCK, len(X))
        _preload(scratch, X[block:stop])
        route(tree, scratch, X, block, stop)
        for i in range(block, stop):
            node = scratch.where[i - block]
            if len(ids):
                ids[i] = tree.ids[node]
            if len(labels) or len(probabilities):
                queue_prediction(tree, scratch, node, X[i], i, NONE, labels, probabilities)
    flush_predictions(tree, scratch, labels, probabilities)
