"""The McDiarmid tree's loop over a stream: sort each example into a leaf, count it, and try to split."""

from ..jit.addresses import prefetch
from ..jit.compilation import helper, inline, kernel
from ..jit.lanes import where
from .bayes import LONGEST_GAP, flush_predictions, queue_prediction, tuning
from .dependence import note_label
from .drift import monitor_drift
from .grower import reach_leaf, try_split
from .histogram import count_class, count_row, keep_row
from .layout import (
    BLOCK,
    DONE,
    NONE,
    PER_TEST,
    UNPREDICTED,
    Array,
    Examples,
    Scratch,
    Tree,
    Vector,
    Workspace,
    unsigned,
)
from .order import track_order
from .pools import needs_room
from .routing import descend, look_ahead, outgrows_cache, route
from .turnover import note_codes
from .widening import first_misfit, widen


@inline
def _learn_row(tree: Tree, scratch: Scratch, node: int, row: Vector, k: int) -> bool:
    """Count a row at its node. Returns whether the leaf is due for a check."""
    head, leaf = tree.head[0], int(tree.nodes[node].leaf)
    count_class(tree, node, k)
    head.rows += 1
    tree.class_counts[k] += 1
    if leaf < 0:
        return False
    note_label(tree, leaf, row, k)
    count_row(tree, scratch, leaf, row, k)
    state = tree.leaves[leaf]
    state.n += 1
    if max(state.due - state.n, 0) < head.sample:  # only the last rows before a check are read
        keep_row(tree, leaf, row, k)
    if state.n < state.due:
        return False
    one_class = tree.histograms[tree.histogram_of[leaf, k], 0] == state.n
    if one_class and head.rule == PER_TEST and state.round_id != NONE:
        state.due += 1  # Table 1 tests nothing while the examples are of one class
        return False
    return True


@helper
def _learn_block(
    tree: Tree, scratch: Scratch, workspace: Workspace, X: Array, y: Array, labels: Array, chances: Array
) -> int:
    """Learn rows that fit, and predict those that are not yet. Returns how many there was room for."""
    head = tree.head[0]
    large = outgrows_cache(tree)
    predicts = head.bayes or len(labels) > 0
    adapts = head.adapt and head.ordered
    tracks = (head.adapt or head.experts > 0) and head.ordered
    route(tree, scratch, X, 0, len(X))
    for i in range(len(X)):
        if needs_room(head):
            return i
        if large:
            look_ahead(tree, scratch, y, i)
        prefetch(X, i + BLOCK)
        row, k = X[i], unsigned(y[i])
        node = descend(tree, scratch.where[i], row)  # it may have split since it was reached
        if adapts:
            monitor_drift(tree, node, k)
        if len(tree.turnover):
            note_codes(tree, scratch, row)
        if tracks:
            track_order(tree, row, k)
        if predicts:
            place = i if i < len(labels) and labels[i] == UNPREDICTED else NONE
            tunes = tuning(head.rows, LONGEST_GAP)
            queue_prediction(tree, scratch, node, row, place, where(tunes, k, NONE), labels, chances)
        node = reach_leaf(tree, node, row)
        if _learn_row(tree, scratch, node, row, k):
            flush_predictions(tree, scratch, labels, chances)
            try_split(tree, workspace, tree.nodes[node].leaf)
    return len(X)


@helper
def _predict_now(tree: Tree, scratch: Scratch, row: Vector, labels: Array, chances: Array) -> None:
    queue_prediction(tree, scratch, descend(tree, 0, row), row, 0, NONE, labels, chances)
    flush_predictions(tree, scratch, labels, chances)


@kernel
def learn(tree: Tree, scratch: Scratch, workspace: Workspace, examples: Examples, at: int) -> int:
    """Learn from row `at` on. Returns DONE, or the row to go on from once the arrays have more room."""
    X, y, categorical, labels, chances = examples
    while not needs_room(tree.head[0]):
        if at == len(X):
            return DONE
        stop = first_misfit(tree, scratch, X, y, at, min(at + BLOCK, len(X)))
        if stop > at:
            outputs = labels[at:stop], chances[at:stop]
            at += _learn_block(tree, scratch, workspace, X[at:stop], y[at:stop], *outputs)
            if scratch.used[0].options:
                flush_predictions(tree, scratch, *outputs)
            continue
        if len(labels) and labels[at] == UNPREDICTED:  # before the tree hears of what is new in the row
            _predict_now(tree, scratch, X[at], labels[at:], chances[at:])
        if not widen(tree, scratch, workspace, X[at : at + 1], y[at], categorical):
            break
    return at
