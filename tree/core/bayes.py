"""What a tip predicts: its class shares, sharpened by naive Bayes where that has been helping.

Each column's log likelihood ratio has a weight, which the leaf learns from its log loss on examples
that it has not yet counted, and hands down to its children. Weights of 0 give the majority class and
weights of 1 plain naive Bayes; those between undo the overconfidence that dependent columns cause.
"""

import math

import numpy as np

from .counting import numeric_cell
from .jit import inline, unordered
from .layout import NONE, Array, Scratch, Tree

FIRST_WEIGHT = 0.6
SHRINK = 0.4  # examples added to a count and to its expectation, so that a rare slot says little
RATE, CALM = 0.4, 4.0  # a step is RATE times the gradient over sqrt(CALM + the squared gradients so far)
UNSEEN = 0.5  # examples' worth of probability that is spread over all classes
EVERY, SIGN, POOLED, SLOPE = range(4)  # rows of Scratch.factors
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
def _locate(t: Tree, w: Scratch, leaf: int, row: Array) -> None:
    """Find a row in the leaf's planes. A flag's count is `every * the class's + sign * the ones`.

    A value that cannot have been counted gets the whole class's count, which favours no class.
    """
    head, every, sign = t.head[0], w.factors[EVERY], w.factors[SIGN]
    for a in range(len(t.flags) if head.stored > head.wide else 0):
        zero, one = _F((t.flags[a] != 0) & (row[a] == 0)), _F((t.flags[a] != 0) & (row[a] == 1))
        every[a], sign[a] = _F(1) - one, one - zero
    for position in range(head.numeric):
        w.cells[position] = numeric_cell(t, leaf, position, row)
    for position in range(head.numeric, head.wide):
        x, column = row[t.order[position]], t.columns[t.order[position]]
        w.cells[position] = 0 if x > column.top else column.offset + (int(x) if x == x else column.width - 1)


@inline
def _gather(t: Tree, w: Scratch, p: int, terms: Array) -> np.float32:
    """Copy plane p's counts of the located row, priors included. Returns the class's count."""
    head, counts, priors = t.head[0], t.planes[p], t.priors[p]
    mass, every, sign = _F(counts[0]) + priors[0], w.factors[EVERY], w.factors[SIGN]
    for a in range(len(t.flags) if head.stored > head.wide else 0):
        terms[a] = max(every[a] * mass + sign[a] * (_F(counts[1 + a]) + priors[1 + a]), _F(0))
    for position in range(head.wide):
        terms[t.order[position]] = _F(counts[w.cells[position]]) + priors[w.cells[position]]
    return mass


@inline
def _ratio(count: np.float32, pooled: np.float32, share: np.float32) -> np.float32:
    """ln(a class's count / what it would be if class and column were independent)."""
    return _log((count + _F(SHRINK)) / (pooled * share + _F(SHRINK)))


@unordered
def _evidence(terms: Array, pooled: Array, share: np.float32, weights: Array) -> float:
    total = _F(0)
    for a in range(len(terms)):
        total += weights[a] * _ratio(terms[a], pooled[a], share)
    return float(total)


@inline
def _likelihoods(t: Tree, w: Scratch, leaf: int) -> None:
    """Fill `w.scores` with each class's weighted likelihood of the located row, the highest being 1."""
    pooled, planes, total, top = w.factors[POOLED], t.plane_of[leaf], _F(0), -math.inf
    for k in range(len(planes)):
        if planes[k] != NONE:
            terms = w.terms[k]
            w.shares[k] = _gather(t, w, planes[k], terms)
            for a in range(len(pooled)):
                pooled[a] = terms[a] + (pooled[a] if total else _F(0))
            total += w.shares[k]
    for k in range(len(planes)):
        w.scores[k] = -math.inf
        if planes[k] != NONE:
            w.shares[k] /= total
            w.scores[k] = _evidence(w.terms[k], pooled, w.shares[k], t.weights[leaf])
            top = max(top, w.scores[k])
    for k in range(len(planes)):
        gap = w.scores[k] - top
        w.scores[k] = _exp(gap) if gap > -40 else 0.0


@inline
def posterior(t: Tree, w: Scratch, node: int, X: Array, i: int) -> int:
    """Fill `w.scores` with row i's class odds at a node, and return the likeliest class."""
    leaf, totals = t.nodes[node].leaf, t.totals[node]
    bayes = t.head[0].bayes and leaf >= 0
    if bayes:
        _locate(t, w, leaf, X[i])
        _likelihoods(t, w, leaf)
    best, top = int(t.nodes[node].label), 0.0
    for k in range(len(totals)):
        score = w.scores[k] = w.scores[k] * totals[k] if bayes else totals[k]
        best, top = k if score > top else best, max(score, top)
    return best


@inline
def _sum(values: Array) -> float:
    total = 0.0
    for k in range(len(values)):
        total += values[k]
    return total


@inline
def write_probabilities(t: Tree, w: Scratch, node: int, likeliest: int, out: Array) -> None:
    """Turn the odds that `posterior` has just found into probabilities, none of them 0."""
    total = _sum(w.scores)
    spare = UNSEEN / (_sum(t.totals[node]) + 1) if total > 0 else 1.0
    scale = (1 - spare) / total if total > 0 else 0.0
    for k in range(len(w.scores)):
        out[k] = w.scores[k] * scale + spare / len(w.scores)
    # A tie is broken here, so that the likeliest class is the same in any order of the classes.
    out[likeliest] = min(out[likeliest] * (1 + 1e-15), 1.0)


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
    total, slope, pooled = _sum(w.scores), w.factors[SLOPE], w.factors[POOLED]
    if t.plane_of[leaf, y] == NONE or w.scores[y] >= 0.995 * total:
        return
    slope[:] = 0
    for k in range(len(w.scores)):
        error = _F((k == y) - w.scores[k] / total)
        if abs(error) > 1e-3:
            terms, share = w.terms[k], w.shares[k]
            for a in range(len(slope)):
                slope[a] += error * _ratio(terms[a], pooled[a], share)
    state, weights = t.leaves[leaf], t.weights[leaf]
    state.energy += _squared(slope)
    rate = _F(RATE / math.sqrt(state.energy + CALM))
    for a in range(len(slope)):
        weights[a] = max(weights[a] + rate * slope[a], _F(0))
