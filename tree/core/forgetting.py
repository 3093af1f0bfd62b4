"""Predicting a stream in time order: the leaf's long memory, pooled with the `experts`' short ones.

Each has a weight, so the model learns how fast to forget. The weights are tuned on what the experts would
have said from stale knowledge, since labels usually come late. With `leaves="recent"` the knowledge is
fresh, and the classes' shares of the latest labels join the pool. The experts serve the whole tree, and no
test reads them. All this sleeps until `order` wakes it, and is compiled only then.
"""

import math

from ..jit.compilation import helper, inline, kernel
from ..jit.lanes import LANES, load, store
from . import mcdiarmid, predictor
from .bayes import fast_log, tuning
from .experts import FRESH, OWN, POOL, STALE, absorb, linear, measure, nearest, softmax
from .layout import DONE, UNPREDICTED, Array, Scratch, Tree, Vector, Workspace, int64
from .order import FADING, SHARES, behind

LEAF, NEAREST, LINEAR, LATEST = range(4)  # in the pool; LATEST is the first of those in SPANS
SPANS = 64, 1, 4, 16  # rows over which the latest labels are averaged
FIRST_TRUST = 0.5, 0.25, 0.25, 0.25, 0.0, 0.0, 0.0
FLOOR = 0.01  # probability that an expert spreads over all classes, and that the leaf keeps for itself
SMOOTH = 0.25  # likewise, for the latest labels
TRUST_STEP, RAREST = 0.2, 4  # in the long run, one row in RAREST tunes the weights
ABSENT = 4096  # after so many rows of one class, the others are absent rather than contradicted


@helper
def _pool(tree: Tree, scratch: Scratch, age: int) -> None:
    """Put the log probabilities of a measured row in the opinions, and their pool in the chances."""
    classes, opinions, pooled = tree.head[0].classes, scratch.opinions, scratch.chances[POOL]
    nearest(tree, scratch, age)
    for k in range(classes):
        opinions[NEAREST, k] = pooled[k] + FLOOR / classes
    linear(tree, scratch, age)
    for k in range(classes):
        opinions[LEAF, k] = scratch.chances[OWN, k] + FLOOR**2
        opinions[LINEAR, k] = pooled[k] + FLOOR / classes
        for v in range(LATEST, tree.head[0].experts):
            opinions[v, k] = tree.class_trends[SHARES + v - LATEST, k] + SMOOTH / classes
        pooled[k] = 0.0
    for v in range(tree.head[0].experts):
        for k in range(0, classes, LANES):
            store(opinions[v], k, classes - k, fast_log(load(opinions[v], k, classes - k)))
        for k in range(classes):
            pooled[k] += tree.trust[v] * opinions[v, k]
    softmax(tree, pooled)


@helper
def _consult(tree: Tree, scratch: Scratch, X: Array, none: Array) -> None:
    """Ask the leaf about the one row of X, and measure it for the experts."""
    predictor.predict(tree, scratch, X, none, none, scratch.chances[:1])
    measure(tree, scratch, X[0])


@helper
def _revise(tree: Tree, scratch: Scratch, row: Vector, i: int, labels: Array, chances: Array) -> None:
    """Predict a row that was just consulted from the pool, for place i of the outputs that have rows."""
    own, pooled, likeliest = scratch.chances[OWN], scratch.chances[POOL], 0
    share = 1.0 if tree.recent[0].run > ABSENT or behind(tree, row) else FLOOR
    _pool(tree, scratch, FRESH)
    for k in range(tree.head[0].classes):
        pooled[k] = (1 - share) * pooled[k] + share * own[k]
        likeliest = k if pooled[k] > pooled[likeliest] else likeliest
    pooled[likeliest] = min(pooled[likeliest] * (1 + 1e-15), 1.0)  # breaks a tie, as the leaves do
    if len(labels):
        labels[i] = likeliest
    for k in range(tree.head[0].classes if len(chances) else 0):
        chances[i, k] = pooled[k]


@inline
def _tune(tree: Tree, scratch: Scratch, y: int) -> None:
    """One gradient step on the log loss of the pool."""
    recent, experts, opinions = tree.recent[0], tree.head[0].experts, scratch.opinions
    _pool(tree, scratch, FRESH if experts > LATEST else STALE)
    recent.gradients *= FADING
    for v in range(experts):
        slope = float(opinions[v, y])
        for k in range(tree.head[0].classes):
            slope -= scratch.chances[POOL, k] * opinions[v, k]
        opinions[v, 0], recent.gradients = slope, recent.gradients + slope * slope
    for v in range(experts):
        tree.trust[v] = max(
            tree.trust[v] + TRUST_STEP / math.sqrt(1 + recent.gradients) * opinions[v, 0], 0.0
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
def learn(
    tree: Tree,
    scratch: Scratch,
    workspace: Workspace,
    X: Array,
    y: Array,
    categorical: Array,
    out: Array,
    chances: Array,
    at: int,
) -> int:
    """As `mcdiarmid.learn`, which it is while the experts sleep."""
    head, recent, none = tree.head[0], tree.recent[0], out[:0]
    if not len(tree.neighbours):
        return mcdiarmid.learn(tree, scratch, workspace, X, y, categorical, out, chances, at)
    for i in range(at, len(X)):
        row = X[i : i + 1]
        tunes = tuning(head.rows, RAREST)
        repeated = y[i] == recent.previous
        classes = head.classes
        if tunes or len(out):
            _consult(tree, scratch, row, none)
        if len(out) and out[i] == UNPREDICTED:
            _revise(tree, scratch, X[i], i, out, chances)
        reached = mcdiarmid.learn(
            tree, scratch, workspace, row, y[i : i + 1], categorical, none, chances[:0], int64(0)
        )
        if reached != 0:  # the row was learned
            if tunes and head.classes == classes:
                _tune(tree, scratch, y[i])
            _count_label(tree, y[i], repeated)
            absorb(tree, scratch, X[i], y[i])
        if reached != DONE:
            return i + reached
    return DONE


@kernel
def predict(tree: Tree, scratch: Scratch, X: Array, labels: Array, ids: Array, probabilities: Array) -> None:
    """As `predictor.predict`, which it is while the experts sleep."""
    if not len(tree.neighbours) or len(ids):
        predictor.predict(tree, scratch, X, labels, ids, probabilities)
        return
    for i in range(len(X)):
        _consult(tree, scratch, X[i : i + 1], ids)
        _revise(tree, scratch, X[i], i, labels, probabilities)
