"""Two predictors with a short memory: the nearest of each class's latest centroids, and a linear model.

A *centroid* is the mean of GROUP successive rows of a class. No prediction reads a row, so no saved model
need hold one. Each class is forgotten only as its own rows arrive, so one that is merely absent is kept. Both
experts can also answer from *delayed* knowledge, as it was up to LAG rows ago.
They write probabilities to `chances[ENSEMBLE]`.
"""

import math

import numpy as np

from ..jit.compilation import helper, inline
from ..jit.lanes import LANES, convert, indices, load, spread, store, total, where
from .bayes import fast_exp, scrambled
from .histogram import is_rare
from .layout import COMMON, Scratch, Tree, Vector
from .order import DEVIATION, KEPT, MEAN, VALUES

LEAF_ALONE, ENSEMBLE = range(2)  # rows of Scratch.chances
CURRENT, DELAYED = range(2)
LAG = 64
GROUP = 3
CENTROIDS, FEWEST = 256, 16  # centroids that are kept of all classes together, and at least of each
AVERAGED = 256  # rows over which a column's mean and deviation are averaged
CAP = 3.0  # deviations: the most that one column can say
STEP = 0.2
_F = np.float32


@inline
def softmax(tree: Tree, odds: Vector) -> None:
    classes, top, whole = tree.head[0].classes, -math.inf, 0.0
    for k in range(classes):
        top = max(top, odds[k])
    for k in range(classes):
        odds[k] = fast_exp(max(odds[k] - top, -40.0))
        whole += odds[k]
    for k in range(classes):
        odds[k] *= 1 / whole


@inline
def _ring(tree: Tree) -> int:
    """How many centroids are kept of each class: a power of 2."""
    ring = CENTROIDS // 2
    while ring > FEWEST and ring * tree.head[0].classes > CENTROIDS:
        ring //= 2
    return ring


@inline
def _scale(tree: Tree, a: int) -> float:
    """A column says nothing until it has had a few values."""
    return (tree.column_trends[VALUES, a] >= COMMON) / max(tree.column_trends[DEVIATION, a], 1e-30)


@helper
def _standardise(tree: Tree, scratch: Scratch, row: Vector) -> None:
    """The linear model's inputs: 1, and then each numeric column in deviations from its mean."""
    scratch.inputs[0] = 1
    for a in range(tree.head[0].dense):
        z = (row[a] - tree.column_trends[MEAN, a]) * _scale(tree, a)
        scratch.inputs[1 + a] = where((z == z) & ~tree.columns[a].categorical, min(max(z, -CAP), CAP), 0.0)


@helper
def read_row(tree: Tree, scratch: Scratch, row: Vector) -> None:
    """Standardise a row, and find its distance to each centroid. Both experts answer for that row."""
    _standardise(tree, scratch, row)
    distances, places = scratch.distances, tree.head[0].classes * _ring(tree)
    distances[:places] = 0.1
    for a in range(tree.head[0].dense):
        x = _F(row[a])
        scale = _F(where(tree.columns[a].categorical, CAP, _scale(tree, a)))
        kept = tree.centroids[a]
        for j in range(0, places if x == x else 0, LANES):
            gap = (load(kept, j, LANES) - x) * scale
            gap = where(gap < 0, 0 - gap, gap)
            store(distances, j, LANES, load(distances, j, LANES) + where(gap < CAP, gap, CAP))


@inline
def nearest(tree: Tree, scratch: Scratch, age: int) -> None:
    """Each class's centroids count as their distance ** -16. The oldest count as four times as far."""
    ring, chances, whole = _ring(tree), scratch.chances[ENSEMBLE], 1e-300
    for k in range(tree.head[0].classes):
        count, sums = int(tree.class_trends[KEPT + CURRENT, k]), spread(0.0)
        unknown = min(count - int(tree.class_trends[KEPT + age, k]), ring)
        for j in range(0, ring, LANES):
            ago = (((count - 1 - j) & (ring - 1)) - indices()) & (ring - 1)
            far = load(scratch.distances, k * ring + j, LANES) * (
                convert(ago - unknown, _F) * (GROUP / ring) + 1
            )
            near = convert(where((ago >= unknown) & (ago < min(count, ring)), 1 / far, 0), np.float64)
            for _ in range(4):
                near = near * near
            sums = sums + near
        chances[k] = total(sums)
        whole += chances[k]
    for k in range(tree.head[0].classes):
        chances[k] /= whole


@helper
def linear(tree: Tree, scratch: Scratch, age: int) -> None:
    for k in range(tree.head[0].classes):
        sums = spread(_F(0))
        for a in range(0, len(scratch.inputs), LANES):
            sums = sums + load(tree.slopes[age, k], a, LANES) * load(scratch.inputs, a, LANES)
        scratch.chances[ENSEMBLE, k] = total(sums)
    softmax(tree, scratch.chances[ENSEMBLE])


@helper
def _step(tree: Tree, scratch: Scratch, y: int, intercepts: bool) -> None:
    """One gradient step of the linear model, on the inputs at hand."""
    linear(tree, scratch, CURRENT)
    inputs, squares = scratch.inputs, spread(_F(0))
    for a in range(0, len(inputs), LANES):
        squares = squares + load(inputs, a, LANES) * load(inputs, a, LANES)
    rate, inputs[0] = STEP / math.sqrt(total(squares)), intercepts
    for k in range(tree.head[0].classes):
        slopes, step = tree.slopes[CURRENT, k], _F(rate * ((k == y) - scratch.chances[ENSEMBLE, k]))
        for a in range(0, len(inputs), LANES):
            store(slopes, a, LANES, load(slopes, a, LANES) + load(inputs, a, LANES) * step)


@inline
def _keep(tree: Tree, row: Vector, y: int) -> None:
    """Add a row to its class's next centroid. That has a category only if all its rows have it."""
    kept, ring, forming = tree.class_trends[KEPT + CURRENT], _ring(tree), tree.forming[y]
    n, differs = forming[0] + 1, False
    for a in range(tree.head[0].dense):
        x, mean = float(row[a]), forming[1 + a]
        differs |= x != mean and (x == x or mean == mean)
        mixed = math.nan if tree.columns[a].categorical else mean + (x - mean) / n
        forming[1 + a] = x if n == 1 or x == mean else mixed
    forming[0] += differs or n != 2  # or the copies of one row would be their own centroid
    if forming[0] == GROUP:
        place = y * ring + (int(kept[y]) & (ring - 1))
        for a in range(tree.head[0].dense):
            tree.centroids[a, place] = math.nan if is_rare(tree, a, forming[1 + a]) else forming[1 + a]
        kept[y], forming[:] = kept[y] + 1, 0.0


@inline
def _follow_columns(tree: Tree, row: Vector) -> None:
    trends = tree.column_trends
    for a in range(tree.head[0].dense):
        if abs(row[a]) < 1e30:
            n = trends[VALUES, a] = min(trends[VALUES, a] + 1, AVERAGED)
            gap = row[a] - trends[MEAN, a]
            gap = gap if abs(gap) > 1e-30 else 0.0  # so that nothing fades to a denormal
            trends[MEAN, a] += gap / n
            trends[DEVIATION, a] += (abs(gap) * (n > 1) + 1e-30 - trends[DEVIATION, a]) / n


@helper
def update_experts(tree: Tree, scratch: Scratch, row: Vector, y: int) -> None:
    """Learn a row. Each class in turn also rehearses a centroid, so that the absent are not unlearned.

    Only rehearsals move the intercepts, which would otherwise follow the latest labels.
    """
    head, recent, ring = tree.head[0], tree.recent[0], _ring(tree)
    if ring != recent.ring or head.dense != recent.columns:  # the centroids no longer fit
        recent.ring, recent.columns, tree.class_trends[KEPT : KEPT + 2] = ring, head.dense, 0.0
        tree.centroids[:] = tree.forming[:] = 0
    _standardise(tree, scratch, row)
    _step(tree, scratch, y, False)
    _keep(tree, row, y)
    _follow_columns(tree, row)
    kept, classes = tree.class_trends[KEPT + CURRENT], head.classes
    k = recent.rows % classes
    if kept[k]:
        place = k * ring + (scrambled(recent.rows) * min(int(kept[k]), ring) >> 24)
        _standardise(tree, scratch, tree.centroids[:, place])
        _step(tree, scratch, k, True)
    for k in range(classes if recent.rows % LAG == 0 else 0):
        tree.class_trends[KEPT + DELAYED, k] = kept[k]
        for a in range(len(scratch.inputs)):
            tree.slopes[DELAYED, k, a] = tree.slopes[CURRENT, k, a]
