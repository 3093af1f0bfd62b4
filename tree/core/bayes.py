"""What a tip predicts: its class shares, sharpened by naive Bayes where that has been helping.

Each column's log likelihood ratio has a weight, which the leaf learns from its log loss on examples
that it has not yet counted, and hands down to its children. Weights of 0 give the majority class and
weights of 1 plain naive Bayes; those between undo the overconfidence that dependent columns cause.
"""

import math

import numpy as np

from .jit import inline, unordered
from .layout import BINS, NONE, Array, Scratch, Tree
from .machine import bin_of

FIRST_WEIGHT = 0.6
SHRINK = 0.4  # examples added to a count and to its expectation, so that a rare slot says little
RATE, CALM = 0.4, 4.0  # a step is RATE times the gradient over sqrt(CALM + the squared gradients so far)
UNSEEN = 0.5  # examples' worth of probability that is spread over all classes
_F = np.float32


@inline
def _log(x: np.float32) -> np.float32:
    """ln x to within 1e-3, from the bits of x, in a form that vectorises."""
    bits = _F(x).view(np.int32)
    m = np.int32((bits & 0x7FFFFF) | 0x3F800000).view(np.float32) - _F(1)
    return _F((bits >> 23) - 127) * _F(math.log(2)) + m * (_F(0.986) + m * (_F(-0.4053) + m * _F(0.11245)))


@inline
def _exp(x: float) -> float:
    """e to the x to within a relative 1e-3, for x from -40 to 0, likewise."""
    power = _F(x / math.log(2) + 127)
    whole = np.int32(power)
    m = power - _F(whole)
    return float(
        np.int32(whole << 23).view(np.float32)
        * (_F(1) + m * (_F(0.6951) + m * (_F(0.2276) + m * _F(0.0771))))
    )


@inline
def locate(t: Tree, w: Scratch, leaf: int, X: Array, i: int) -> None:
    """Find row i in the leaf's planes: its count in column a is `every * plane[0] + sign * plane[cell]`.

    A value that cannot have been counted gets a count of 0.
    """
    head, row = t.head[0], X[i]
    every, sign = w.factors[0], w.factors[1]
    for a in range(len(w.cells) if head.wide < len(w.cells) else 0):
        w.cells[a] = 1 + a if t.flags[a] else 0
        zero, one = _F((t.flags[a] != 0) & (row[a] == 0)), _F((t.flags[a] != 0) & (row[a] == 1))
        every[a], sign[a] = zero, one - zero
    for position in range(head.numeric):
        a = t.order[position]
        w.cells[a] = t.columns[a].offset + bin_of(t.edges, leaf, position * BINS, row[a])
        every[a], sign[a] = 0, 1
    for a in t.order[head.numeric : head.wide]:
        x, column = row[a], t.columns[a]
        w.cells[a] = column.offset + (int(x) if x <= column.top else column.width - 1)
        every[a], sign[a] = 0, _F(not x > column.top)


@unordered
def _evidence(terms: Array, pooled: Array, share: float, weights: Array) -> float:
    """Turn a class's counts into ln(count / what independence would give), and add them up by weight."""
    total = _F(0)
    for a in range(len(terms)):
        terms[a] = _log((terms[a] + _F(SHRINK)) / (pooled[a] * _F(share) + _F(SHRINK)))
        total += weights[a] * terms[a]
    return float(total)


@inline
def _likelihoods(t: Tree, w: Scratch, leaf: int) -> None:
    """Fill `w.scores` with each class's weighted likelihood of the located row, the highest being 1."""
    every, sign, pooled = w.factors[0], w.factors[1], w.factors[2]
    total, top = 0.0, -math.inf
    for k in range(len(w.scores)):
        if t.plane_of[leaf, k] != NONE:
            counts, priors = t.planes[t.plane_of[leaf, k]], t.priors[t.plane_of[leaf, k]]
            mass, terms = _F(counts[0]) + priors[0], w.terms[k]
            for a in range(len(terms)):
                cell = w.cells[a]
                count = max(every[a] * mass + sign[a] * (_F(counts[cell]) + priors[cell]), _F(0))
                terms[a], pooled[a] = count, count + pooled[a] if total else count
            w.scores[k] = mass
            total += mass
    for k in range(len(w.scores)):
        met = t.plane_of[leaf, k] != NONE
        w.scores[k] = (
            _evidence(w.terms[k], pooled, w.scores[k] / total, t.weights[leaf]) if met else -math.inf
        )
        top = max(top, w.scores[k])
    for k in range(len(w.scores)):
        gap = w.scores[k] - top
        w.scores[k] = _exp(gap) if gap > -40 else 0.0


@inline
def posterior(t: Tree, w: Scratch, node: int, X: Array, i: int) -> int:
    """Fill `w.scores` with row i's class probabilities at a node, and return the likeliest class."""
    leaf, classes = t.nodes[node].leaf, len(w.scores)
    if t.head[0].bayes and leaf >= 0:
        locate(t, w, leaf, X, i)
        _likelihoods(t, w, leaf)
    else:
        w.scores[:] = 1.0
    seen = total = 0.0
    for k in range(classes):
        w.scores[k] *= t.totals[node, k]
        seen += t.totals[node, k]
        total += w.scores[k]
    spare = UNSEEN / (seen + 1) if total > 0 else 1.0
    scale, best = (1 - spare) / total if total > 0 else 0.0, 0
    for k in range(classes):
        w.scores[k] = w.scores[k] * scale + spare / classes
        best = k if w.scores[k] > w.scores[best] else best
    # A tie is broken here, so that the likeliest class is the same in any order of the classes.
    w.scores[best] = min(w.scores[best] * (1 + 1e-15), 1.0)
    return best


@inline
def tuning(rows: int) -> bool:
    """Whether to tune the weights on this row: on all at first, and on one in 32 in the long run."""
    chance = (((int(rows) & 0xFFFFFF) * 0x9E3779) & 0xFFFFFF) + 1  # spread evenly, whatever the data's period
    return chance * min(rows, 32 << 12) <= 1 << 36


@unordered
def _squared(values: Array) -> float:
    total = _F(0)
    for a in range(len(values)):
        total += values[a] * values[a]
    return float(total)


@inline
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
    state.energy += _squared(slope)
    rate = _F(RATE / math.sqrt(state.energy + CALM))
    for a in range(len(slope)):
        t.weights[leaf, a] = max(t.weights[leaf, a] + rate * slope[a], _F(0))
