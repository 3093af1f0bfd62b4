"""What a tip predicts: its class shares, sharpened by naive Bayes where that has been helping.

Each column's log likelihood ratio has a weight, which the leaf learns from its log loss on examples
that it has not yet counted, and hands down to its children. Weights of 0 give the majority class and
weights of 1 plain naive Bayes; those between undo the overconfidence that dependent columns cause.

Scoring one row is a long chain of steps that wait for each other, so rows are scored in batches. A row is
first *asked* about: its *question* copies what the leaf knows of each class, or *option*. Questions must be
*answered* before anything else reads the weights or releases the leaf.
"""

import math

import numpy as np

from ..jit.compilation import helper, inline
from ..jit.lanes import Lanes, convert, gather, load, reinterpret, spread, store, total, where
from .counting import locate
from .crew import Part, divided, span
from .layout import LANES, NONE, Array, Records, Scratch, Tree, Vector

FIRST_WEIGHT = 0.6
SHRINK = 0.4  # examples added to a count and to its expectation, so that a rare slot says little
RATE, CALM = 0.4, 4.0  # a step is RATE times the gradient over sqrt(CALM + the squared gradients so far)
UNSEEN = 0.5  # examples' worth of probability that is spread over all classes
_F = np.float32


@inline
def _log(x: Lanes) -> Lanes:
    """ln x to within 1e-3, from the bits of x."""
    bits = reinterpret(x, np.int32)
    m = reinterpret((bits & 0x7FFFFF) | 0x3F800000, _F) - 1
    linear = convert(bits - 0x3F800000, _F) * (math.log(2) / (1 << 23))  # exact at each power of 2
    return linear + m * (0.29285 + m * (-0.4053 + m * 0.11245))


@inline
def _exp(x: float) -> float:
    """e to the x to within a relative 1e-3, for x from -40 to 0, likewise."""
    power = _F(x * (1 / math.log(2)) + 127)
    whole = np.int32(power)
    m = power - _F(whole)
    return float(
        np.int32(whole << 23).view(np.float32)
        * (_F(1) + m * (_F(0.6951) + m * (_F(0.2276) + m * _F(0.0771))))
    )


@inline
def tuning(rows: int) -> bool:
    """Whether to tune the weights on this row: on all at first, and on one in 32 in the long run."""
    chance = (((int(rows) & 0xFFFFFF) * 0x9E3779) & 0xFFFFFF) + 1  # spread evenly, whatever the data's period
    return chance * min(rows, 32 << 12) <= 1 << 36


@divided
def _copy_counts(part: Part, t: Tree, w: Scratch, p: int, row: Vector, option: int) -> None:
    """Give an option plane p's counts of a located row's slots, priors included.

    A value that cannot have been counted gets the class's whole mass, which favours no class.
    """
    counts, priors, mass = t.planes[p], t.priors[p], w.options[option].mass
    first, last = span(part, 0, len(row))
    for a in range(first, last, LANES):
        flags, found, count = load(t.flags, a, LANES) != 0, spread(mass), last - a
        if total(flags) < min(count, LANES):
            found = convert(gather(counts, w.cells, a, count), _F) + gather(priors, w.cells, a, count)
        if total(flags):
            x, ones = (
                load(row, a, count),
                convert(load(counts, 1 + a, count), _F) + load(priors, 1 + a, count),
            )
            found = where(flags & (x == 0), where(ones < mass, mass - ones, 0), found)
            found = where(flags & (x == 1), ones, found)
        store(w.ratios[option], a, LANES, found)


@inline
def ask(t: Tree, w: Scratch, node: int, row: Vector, i: int, y: int) -> bool:
    """Note what a node's leaf has counted of a row. Returns whether `answer` must be called now.

    The prediction is for place i of the outputs, and the weights are tuned to class y. Either may be NONE.
    """
    leaf, start = int(t.nodes[node].leaf), w.asked[0]
    locate(w.crew, t, w, leaf, row)
    end = start
    for k in range(t.plane_of.shape[1]):
        p = t.plane_of[leaf, k]
        if p >= 0:
            option = w.options[end]
            option.k, option.mass, option.total = k, _F(t.planes[p, 0]) + t.priors[p, 0], t.totals[node, k]
            _copy_counts(w.crew, t, w, p, row, end)
            end += 1
    question = w.questions[start]
    question.end, question.node, question.i, question.y, w.asked[0] = end, node, i, y, end
    return end + t.plane_of.shape[1] > len(w.options)


@inline
def _score(w: Scratch, weights: Vector, start: int, end: int) -> int:
    """Turn some options' counts into log likelihood ratios, and find their log odds and the best class."""
    everyone = _F(0)
    for j in range(start, end):
        everyone += w.options[j].mass
    for a in range(0, len(weights), LANES):
        pooled = spread(_F(0))
        for j in range(start, end):
            pooled = pooled + load(w.ratios[j], a, LANES)
        for j in range(start, end):
            found, expected = load(w.ratios[j], a, LANES), pooled * (w.options[j].mass / everyone)
            store(w.ratios[j], a, LANES, _log((found + SHRINK) / (expected + SHRINK)))
    best, top = 0, -math.inf
    for j in range(start, end):
        option = w.options[j]
        terms = _log(spread(_F(option.total))) * (1 / LANES)
        for a in range(0, len(weights), LANES):
            terms = terms + load(weights, a, LANES) * load(w.ratios[j], a, LANES)
        score = option.score = float(total(terms))
        best, top = where(score > top, int(option.k), best), max(score, top)
    return best


@inline
def _normalise(w: Scratch, start: int, end: int) -> None:
    """Turn log odds into probabilities."""
    top, whole = -math.inf, 0.0
    for j in range(start, end):
        top = max(top, w.options[j].score)
    for j in range(start, end):
        gap = w.options[j].score - top
        odds = w.options[j].score = where(gap > -40, _exp(max(gap, -40.0)), 0.0)
        whole += odds
    for j in range(start, end):
        w.options[j].score /= whole


@inline
def write_probabilities(totals: Vector, options: Records, likeliest: int, out: Vector) -> None:
    """Probabilities, none of them 0: the options' if there are any, or else the shares of a node's totals."""
    seen = 0.0
    for count in totals:
        seen += count
    spare = UNSEEN / (seen + 1) if seen else 1.0
    scale = (1 - spare) / seen if seen and not len(options) else 0.0
    for k in range(len(out)):
        out[k] = totals[k] * scale + spare / len(out)
    for option in options:
        out[option.k] += option.score * (1 - spare)
    # A tie is broken here, so that the likeliest class is the same in any order of the classes.
    out[likeliest] = min(out[likeliest] * (1 + 1e-15), 1.0)


@inline
def _tune(t: Tree, w: Scratch, leaf: int, start: int, end: int, y: int) -> None:
    """One gradient step on the log loss of some options' probabilities."""
    missed = 0.0
    for j in range(start, end):
        missed = max(missed, (w.options[j].k == y) - w.options[j].score)
    if missed <= 0.005:  # also if the row's class is no option
        return
    state, weights, slopes, squares = t.leaves[leaf], t.weights[leaf], w.ratios[start], spread(_F(0))
    for a in range(0, len(weights), LANES):
        slope = spread(_F(0))
        for j in range(start, end):
            slope = slope + load(w.ratios[j], a, LANES) * _F((w.options[j].k == y) - w.options[j].score)
        store(slopes, a, LANES, slope)
        squares = squares + slope * slope
    state.energy += total(squares)
    rate = _F(RATE / math.sqrt(state.energy + CALM))
    for a in range(0, len(weights), LANES):
        moved = load(weights, a, LANES) + load(slopes, a, LANES) * rate
        store(weights, a, LANES, where(moved > 0, moved, 0))


@helper
def answer(t: Tree, w: Scratch, labels: Vector, probabilities: Array) -> None:
    """Deal with the questions in the order that they were asked. An output with no rows is skipped."""
    start = 0
    while start < w.asked[0]:
        question = w.questions[start]
        end, leaf = int(question.end), t.nodes[question.node].leaf
        likeliest = _score(w, t.weights[leaf], start, end)
        if len(labels) and question.i != NONE:
            labels[question.i] = likeliest
        if len(probabilities) or question.y != NONE:
            _normalise(w, start, end)
            if question.y != NONE:
                _tune(t, w, leaf, start, end, question.y)
            else:
                write_probabilities(
                    t.totals[question.node], w.options[start:end], likeliest, probabilities[question.i]
                )
        start = end
    w.asked[0] = 0
