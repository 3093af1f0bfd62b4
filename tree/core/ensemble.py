"""Predicting rows in time order, by an *ensemble* of the leaf's long memory and the experts' short ones.

Their log probabilities, or *opinions*, are added up with learned weights, so the model learns how fast to
forget. The weights are tuned on what the experts would have said from delayed knowledge, since labels usually
come late. With `leaves="recent"` the knowledge is current, and the classes' shares of the latest labels are
members too. No test reads any of this. It sleeps until `order` wakes it, and is compiled only then.
"""

import math

from ..jit.compilation import helper, inline, kernel
from ..jit.lanes import LANES, load, store
from . import mcdiarmid, predictor
from .bayes import fast_log, tuning
from .experts import (
    CURRENT,
    DELAYED,
    ENSEMBLE,
    LEAF_ALONE,
    linear,
    nearest,
    read_row,
    softmax,
    update_experts,
)
from .layout import DONE, UNPREDICTED, Array, Examples, Scratch, Tree, Vector, Workspace, int64
from .order import FADING, SHARES, behind

LEAF, NEAREST, LINEAR, LATEST = range(4)  # the members; LATEST is the first of those in SPANS
SPANS = 64, 1, 4, 16  # rows over which the latest labels are averaged
FIRST_WEIGHTS = 0.5, 0.25, 0.25, 0.25, 0.0, 0.0, 0.0
FLOOR = 0.01  # probability that an expert spreads over all classes, and that the leaf keeps for itself
SMOOTH = 0.25  # likewise, for the latest labels
WEIGHT_STEP, LONGEST_GAP = 0.2, 4  # in the long run, one row in LONGEST_GAP tunes the weights
ABSENT = 4096  # after so many rows of one class, the others are absent rather than contradicted


@helper
def _combine(tree: Tree, scratch: Scratch, age: int) -> None:
    """Put the members' opinions of a prepared row in the scratch, and their combination in the chances."""
    classes, opinions, combined = tree.head[0].classes, scratch.opinions, scratch.chances[ENSEMBLE]
    nearest(tree, scratch, age)
    for k in range(classes):
        opinions[NEAREST, k] = combined[k] + FLOOR / classes
    linear(tree, scratch, age)
    for k in range(classes):
        opinions[LEAF, k] = scratch.chances[LEAF_ALONE, k] + FLOOR**2
        opinions[LINEAR, k] = combined[k] + FLOOR / classes
        for v in range(LATEST, tree.head[0].experts):
            opinions[v, k] = tree.class_trends[SHARES + v - LATEST, k] + SMOOTH / classes
        combined[k] = 0.0
    for v in range(tree.head[0].experts):
        for k in range(0, classes, LANES):
            store(opinions[v], k, classes - k, fast_log(load(opinions[v], k, classes - k)))
        for k in range(classes):
            combined[k] += tree.ensemble_weights[v] * opinions[v, k]
    softmax(tree, combined)


@helper
def _prepare(tree: Tree, scratch: Scratch, X: Array, none: Array) -> None:
    """Ask the leaf about the one row of X, and show it to the experts."""
    predictor.predict(tree, scratch, X, none, none, scratch.chances[:1])
    read_row(tree, scratch, X[0])


@helper
def _write_prediction(
    tree: Tree, scratch: Scratch, row: Vector, i: int, labels: Array, chances: Array
) -> None:
    """Predict the row that was just prepared, for place i of the outputs that have rows."""
    own, combined, likeliest = scratch.chances[LEAF_ALONE], scratch.chances[ENSEMBLE], 0
    share = 1.0 if tree.recent[0].run > ABSENT or behind(tree, row) else FLOOR
    _combine(tree, scratch, CURRENT)
    for k in range(tree.head[0].classes):
        combined[k] = (1 - share) * combined[k] + share * own[k]
        likeliest = k if combined[k] > combined[likeliest] else likeliest
    combined[likeliest] = min(combined[likeliest] * (1 + 1e-15), 1.0)  # breaks a tie, as the leaves do
    if len(labels):
        labels[i] = likeliest
    for k in range(tree.head[0].classes if len(chances) else 0):
        chances[i, k] = combined[k]


@inline
def _tune(tree: Tree, scratch: Scratch, y: int) -> None:
    """One gradient step on the ensemble's log loss."""
    recent, experts, opinions = tree.recent[0], tree.head[0].experts, scratch.opinions
    _combine(tree, scratch, CURRENT if experts > LATEST else DELAYED)
    recent.gradients *= FADING
    for v in range(experts):
        slope = float(opinions[v, y])
        for k in range(tree.head[0].classes):
            slope -= scratch.chances[ENSEMBLE, k] * opinions[v, k]
        opinions[v, 0], recent.gradients = slope, recent.gradients + slope * slope
    for v in range(experts):
        tree.ensemble_weights[v] = max(
            tree.ensemble_weights[v] + WEIGHT_STEP / math.sqrt(1 + recent.gradients) * opinions[v, 0], 0.0
        )


@inline
def _count_label(tree: Tree, y: int, repeated: bool) -> None:
    recent = tree.recent[0]
    recent.rows, recent.run = recent.rows + 1, recent.run + 1 if repeated else 0
    for v in range(tree.head[0].experts - LATEST):
        shares, rate = tree.class_trends[SHARES + v], 1 / min(recent.rows, SPANS[v])
        for k in range(tree.head[0].classes):
            shares[k] += rate * ((k == y) + 1e-30 - shares[k])


@kernel
def learn(tree: Tree, scratch: Scratch, workspace: Workspace, examples: Examples, at: int) -> int:
    """As `mcdiarmid.learn`, which it is while the experts sleep."""
    if not len(tree.centroids):
        return mcdiarmid.learn(tree, scratch, workspace, examples, at)
    X, y, categorical, labels, chances = examples
    head, recent, none = tree.head[0], tree.recent[0], labels[:0]
    for i in range(at, len(X)):
        row = X[i : i + 1]
        tunes = tuning(head.rows, LONGEST_GAP)
        repeated = y[i] == recent.previous
        classes = head.classes
        if tunes or len(labels):
            _prepare(tree, scratch, row, none)
        if len(labels) and labels[i] == UNPREDICTED:
            _write_prediction(tree, scratch, X[i], i, labels, chances)
        alone = Examples(row, y[i : i + 1], categorical, none, chances[:0])
        reached = mcdiarmid.learn(tree, scratch, workspace, alone, int64(0))
        if reached != 0:  # the row was learned
            if tunes and head.classes == classes:
                _tune(tree, scratch, y[i])
            _count_label(tree, y[i], repeated)
            update_experts(tree, scratch, X[i], y[i])
        if reached != DONE:
            return i + reached
    return DONE


@kernel
def predict(tree: Tree, scratch: Scratch, X: Array, labels: Array, ids: Array, probabilities: Array) -> None:
    """As `predictor.predict`, which it is while the experts sleep."""
    if not len(tree.centroids) or len(ids):
        predictor.predict(tree, scratch, X, labels, ids, probabilities)
        return
    for i in range(len(X)):
        _prepare(tree, scratch, X[i : i + 1], ids)
        _write_prediction(tree, scratch, X[i], i, labels, probabilities)
