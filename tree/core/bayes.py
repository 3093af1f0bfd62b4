"""What a tip predicts: its class shares, sharpened by naive Bayes where that has been helping.

Each column's log likelihood ratio has a weight, which the leaf learns from its log loss on examples
that it has not yet counted, and hands down to its children. Weights of 0 give the majority class and
weights of 1 plain naive Bayes; those between undo the overconfidence that dependent columns cause.
"""

import math

import numpy as np

from .jit import helper, inline, unordered
from .layout import BINS, NONE, Array, Scratch, Tree
from .machine import bin_of

FIRST_WEIGHT = 0.7
UNSEEN = 0.05  # examples' worth of probability that is spread over all classes
_F = np.float32


@inline
def _log(x: np.float32) -> np.float32:
    """ln x to within 1e-3, from the bits of x, in a form that vectorises."""
    bits = _F(x).view(np.int32)
    m = np.int32((bits & 0x7FFFFF) | 0x3F800000).view(np.float32) - _F(1)
    return _F((bits >> 23) - 127) * _F(math.log(2)) + m * (_F(0.986) + m * (_F(-0.4053) + m * _F(0.11245)))


@unordered
def _dot(a: Array, i: int, b: Array, j: int) -> float:
    total = _F(0)
    for c in range(a.shape[1]):
        total += a[i, c] * b[j, c]
    return float(total)


@inline
def locate(t: Tree, w: Scratch, leaf: int, X: Array, i: int) -> None:
    """Find row i in the leaf's planes: its count in column a is `all * plane[0] + sign * plane[cell]`.

    A value that cannot have been counted gets a count of 0.
    """
    head = t.head[0]
    every, sign = w.factors[0], w.factors[1]
    for a in range(len(w.cells)):
        x, flag = X[i, a], t.flags[a] != 0
        w.cells[a] = 1 + a if flag else 0
        every[a] = _F(flag & (x == 0))
        sign[a] = _F(flag & (x == 1)) - every[a]
    for position in range(head.numeric):
        a = t.order[position]
        w.cells[a] = t.columns[a].offset + bin_of(t.edges, leaf, position * BINS, X[i, a])
        sign[a] = 1
    for position in range(head.numeric, head.wide):
        a = t.order[position]
        x, column = X[i, a], t.columns[a]
        w.cells[a] = column.offset + (int(x) if x <= column.top else column.width - 1)
        sign[a] = _F(not x > column.top)


@inline
def _likelihoods(t: Tree, w: Scratch, leaf: int) -> None:
    """Fill `w.terms` with ln(count / the count expected if class and column were independent)."""
    every, sign, pooled = w.factors[0], w.factors[1], w.factors[2]
    pooled[:] = 0
    total = _F(0)
    for k in range(len(w.scores)):
        p = t.plane_of[leaf, k]
        if p != NONE:
            mass = _F(t.planes[p, 0]) + t.priors[p, 0]
            total += mass
            for a in range(len(w.cells)):
                w.terms[k, a] = _F(t.planes[p, w.cells[a]]) + t.priors[p, w.cells[a]]
            for a in range(len(w.cells)):
                w.terms[k, a] = max(every[a] * mass + sign[a] * w.terms[k, a], _F(0))
                pooled[a] += w.terms[k, a]
    shrink = _F(t.head[0].k0)
    for k in range(len(w.scores)):
        p = t.plane_of[leaf, k]
        if p != NONE:
            share = (_F(t.planes[p, 0]) + t.priors[p, 0]) / total
            for a in range(len(w.cells)):
                w.terms[k, a] = _log((w.terms[k, a] + shrink) / (pooled[a] * share + shrink))


@helper
def posterior(t: Tree, w: Scratch, node: int, X: Array, i: int) -> int:
    """Fill `w.scores` with row i's class probabilities at a node, and return the likeliest class."""
    leaf, classes = t.nodes[node].leaf, len(w.scores)
    w.scores[:] = 1.0
    if t.head[0].bayes and leaf >= 0:
        locate(t, w, leaf, X, i)
        _likelihoods(t, w, leaf)
        top = -math.inf
        for k in range(classes):
            w.scores[k] = _dot(t.weights, leaf, w.terms, k) if t.plane_of[leaf, k] != NONE else -math.inf
            top = max(top, w.scores[k])
        for k in range(classes):
            gap = w.scores[k] - top
            w.scores[k] = 0.0 if gap < -40 else math.exp(gap) if gap < 0 else 1.0
    seen = total = 0.0
    for k in range(classes):
        w.scores[k] *= t.totals[node, k]
        seen += t.totals[node, k]
        total += w.scores[k]
    spare = t.head[0].k9 / (seen + 1) if total > 0 else 1.0
    scale, best = (1 - spare) / total if total > 0 else 0.0, 0
    for k in range(classes):
        w.scores[k] = w.scores[k] * scale + spare / classes
        best = k if w.scores[k] > w.scores[best] else best
    w.scores[best] *= 1 + 1e-15  # so that the likeliest class is the same in any order of the classes
    return best


@inline
def tuning(rows: int) -> bool:
    """Whether to tune the weights on this row: on all at first, and on one in 32 in the long run."""
    chance = (((int(rows) & 0xFFFFFF) * 0x9E3779) & 0xFFFFFF) + 1  # spread evenly, whatever the data's period
    return chance * min(rows, 32 << 14) <= 1 << 38


@helper
def tune(t: Tree, w: Scratch, leaf: int, y: int) -> None:
    """One gradient step on the log loss of the row that `posterior` has just scored."""
    if t.plane_of[leaf, y] == NONE or w.scores[y] > 0.995:
        return
    slope = w.factors[2]
    slope[:] = 0
    for k in range(len(w.scores)):
        if t.plane_of[leaf, k] != NONE:
            error = _F((k == y) - w.scores[k])
            for a in range(len(slope)):
                slope[a] += error * w.terms[k, a]
    state = t.leaves[leaf]
    state.energy += _dot(w.factors, 2, w.factors, 2)
    rate = _F(t.head[0].k1 / math.sqrt(state.energy + t.head[0].k2))
    for a in range(len(slope)):
        t.weights[leaf, a] = max(t.weights[leaf, a] + rate * slope[a], _F(0))
