"""What a leaf predicts: its class shares, sharpened by naive Bayes where that has been helping.

Each column's log likelihood ratio has a weight, which the leaf learns from its log loss on examples
that it has not yet counted, and hands down to its children. Weights of 0 give the majority class and
weights of 1 plain naive Bayes; those between undo the overconfidence that dependent columns cause.
Sparse columns share one weight, and say nothing where they are missing.

Scoring one row is a long chain of steps that wait for each other, so rows are queued and scored in batches.
A row's *query* copies what the leaf knows of each class, or *option*. The queue must be flushed before
anything else reads the weights or releases the leaf.
"""

import math

import numpy as np

from ..jit.compilation import helper, inline
from ..jit.lanes import LANES, Lanes, convert, gather, indices, load, reinterpret, spread, store, total, where
from .histogram import examples_at, has_sparse, list_present, locate, locate_sparse
from .layout import NONE, NUMERIC_FLAG, Array, Records, Scratch, Tree, Vector, unsigned

FIRST_WEIGHT = 0.6
SMOOTHING = 0.4  # examples added to a count and to its expectation, so that a rare slot says little
RATE, DAMPING = 0.4, 4.0  # a step is RATE times the gradient over sqrt(DAMPING + the squared gradients)
UNSEEN = 0.5  # examples' worth of probability that is spread over all classes
TUNED, LONGEST_GAP = 4096, 32  # the weights are tuned on so many first rows, and later on one in LONGEST_GAP
_F = np.float32


@inline
def fast_log(x: Lanes) -> Lanes:
    """ln x to within 1e-3, from the bits of x."""
    bits = reinterpret(x, np.int32)
    m = reinterpret((bits & 0x7FFFFF) | 0x3F800000, _F) - 1
    linear = convert(bits - 0x3F800000, _F) * (math.log(2) / (1 << 23))  # exact at each power of 2
    return linear + m * (0.29285 + m * (-0.4053 + m * 0.11245))


@inline
def fast_exp(x: float) -> float:
    """e to the x to within a relative 1e-3, for x from -40 to 0, likewise."""
    power = _F(x * (1 / math.log(2)) + 127)
    whole = np.int32(power)
    m = power - _F(whole)
    return float(
        np.int32(whole << 23).view(np.float32)
        * (_F(1) + m * (_F(0.6951) + m * (_F(0.2276) + m * _F(0.0771))))
    )


@inline
def scrambled(count: int) -> int:
    """24 bits that successive counts spread evenly, whatever the data's period."""
    return ((int(count) & 0xFFFFFF) * 0x9E3779) & 0xFFFFFF


@inline
def tuning(rows: int, rarest: int) -> bool:
    """Whether the row after so many tunes weights: all of the first, and one in `rarest` in the long run."""
    return (scrambled(rows) + 1) * min(rows, rarest * TUNED) <= TUNED << 24


@inline
def _copy_counts(tree: Tree, scratch: Scratch, h: int, row: Vector, option: int) -> None:
    """Give an option histogram h's counts of a located row's slots, priors included.

    A value that is rare, or cannot have been counted, gets the class's whole mass, which favours no class.
    """
    counts, priors, mass = tree.histograms[h], tree.priors[h], scratch.options[option].mass
    head, cells, dense = tree.head[0], scratch.cells, tree.head[0].dense
    for a in range(0, dense, LANES):
        flags, found, count = load(tree.flags, a, LANES) != 0, spread(mass), dense - a
        if total(flags) < min(count, LANES):
            found = convert(gather(counts, cells, a, count), _F) + gather(priors, cells, a, count)
        if total(flags):
            x = load(row, a, count)
            ones = convert(load(counts, 1 + a, count), _F) + load(priors, 1 + a, count)
            if head.categorical_flags:
                met = load(tree.occurrences[0], 1 + a, count)
                met = where(x == 0, tree.occurrences[0, 0] - met, met)
                flags = flags & ((load(tree.flags, a, LANES) == NUMERIC_FLAG) | (met >= head.common))
            found = where(flags & (x == 0), where(ones < mass, mass - ones, 0), found)
            found = where(flags & (x == 1), ones, found)
        store(scratch.ratios[option], a, LANES, where(indices() < count, found, 0))


@helper
def _score_sparse(tree: Tree, scratch: Scratch, leaf: int, row: Vector, options: Records) -> None:
    for a in scratch.present[: list_present(tree, scratch, row)]:
        cell, pooled, total_mass = locate_sparse(tree, leaf, a, float(row[a])), 0.0, 0.0
        for option in options:
            h = tree.histogram_of[leaf, option.k]
            pooled = pooled + tree.histograms[h, cell] + tree.priors[h, cell]
            total_mass = total_mass + option.mass
        for option in options:
            h = tree.histogram_of[leaf, option.k]
            found = tree.histograms[h, cell] + tree.priors[h, cell]
            expected = pooled * option.mass / total_mass
            # Short terms add up exactly, so the order of a dict's keys makes no difference.
            option.sparse += _F(math.log((found + SMOOTHING) / (expected + SMOOTHING)))


@inline
def _queue(tree: Tree, scratch: Scratch, node: int, row: Vector, i: int, y: int) -> bool:
    """Note what a node's leaf has counted of a row. Returns whether the queue must be flushed now."""
    leaf, start, classes = unsigned(tree.nodes[node].leaf), int(scratch.used[0].options), tree.head[0].classes
    histogram_of, totals, end, seen = tree.histogram_of[leaf], tree.totals[node], start, 0.0
    locate(tree, leaf, row, scratch.cells)
    for k in range(classes):
        h, seen = histogram_of[k], seen + totals[k]
        if h >= 0:
            option = scratch.options[end]
            option.k, option.sparse, option.total = k, 0.0, totals[k]
            option.mass = _F(tree.histograms[h, 0]) + tree.priors[h, 0]
            _copy_counts(tree, scratch, h, row, end)
            end += 1
    if has_sparse(tree):
        _score_sparse(tree, scratch, leaf, row, scratch.options[start:end])
    query = scratch.queries[start]
    query.end, query.node, query.seen, query.i, query.y = end, node, seen, i, y
    scratch.used[0].options = end
    return end + classes > len(scratch.options)


@inline
def _score(tree: Tree, scratch: Scratch, leaf: int, start: int, end: int) -> int:
    """Turn some options' counts into log likelihood ratios, and find their log odds and the best class."""
    weights, total_mass = tree.weights[leaf], _F(0)
    for j in range(start, end):
        total_mass += scratch.options[j].mass
    for a in range(0, len(weights), LANES):
        pooled = spread(_F(0))
        for j in range(start, end):
            pooled = pooled + load(scratch.ratios[j], a, LANES)
        for j in range(start, end):
            found = load(scratch.ratios[j], a, LANES)
            expected = pooled * (scratch.options[j].mass / total_mass)
            store(scratch.ratios[j], a, LANES, fast_log((found + SMOOTHING) / (expected + SMOOTHING)))
    best, top = 0, -math.inf
    for j in range(start, end):
        option = scratch.options[j]
        terms = fast_log(spread(_F(option.total))) * (1 / LANES)
        for a in range(0, len(weights), LANES):
            terms = terms + load(weights, a, LANES) * load(scratch.ratios[j], a, LANES)
        option.score = total(terms) + tree.leaves[leaf].sparse_weight * option.sparse
        best, top = where(option.score > top, int(option.k), best), max(option.score, top)
    return best


@inline
def _normalise(scratch: Scratch, start: int, end: int) -> None:
    """Turn log odds into probabilities."""
    top, whole = -math.inf, 0.0
    for j in range(start, end):
        top = max(top, scratch.options[j].score)
    for j in range(start, end):
        gap = scratch.options[j].score - top
        odds = scratch.options[j].score = where(gap > -40, fast_exp(max(gap, -40.0)), 0.0)
        whole += odds
    for j in range(start, end):
        scratch.options[j].score /= whole


@inline
def _write(tree: Tree, node: int, seen: float, options: Records, likeliest: int, out: Vector) -> None:
    """Probabilities, none of them 0: the options' if there are any, or else the shares of a node's totals."""
    totals, classes = tree.totals[node], tree.head[0].classes
    spare = UNSEEN / (seen + 1) if seen else 1.0
    scale = (1 - spare) / seen if seen and not len(options) else 0.0
    for k in range(classes):
        out[k] = totals[k] * scale + spare / classes
    for option in options:
        out[option.k] += option.score * (1 - spare)
    # A tie is broken here, so that the likeliest class is the same in any order of the classes.
    out[likeliest] = min(out[likeliest] * (1 + 1e-15), 1.0)


@inline
def _tune(tree: Tree, scratch: Scratch, leaf: int, start: int, end: int, y: int) -> None:
    """One gradient step on the log loss of some options' probabilities."""
    missed = sparse = 0.0
    for j in range(start, end):
        residual = (scratch.options[j].k == y) - scratch.options[j].score
        missed, sparse = max(missed, residual), sparse + residual * scratch.options[j].sparse
    if missed <= 0.005:  # also if the row's class is no option
        return
    state = tree.leaves[leaf]
    weights = tree.weights[leaf]
    slopes = scratch.ratios[start]
    squares = spread(_F(0))
    for a in range(0, len(weights), LANES):
        slope = spread(_F(0))
        for j in range(start, end):
            slope = slope + load(scratch.ratios[j], a, LANES) * _F(
                (scratch.options[j].k == y) - scratch.options[j].score
            )
        store(slopes, a, LANES, slope)
        squares = squares + slope * slope
    state.gradients += total(squares) + sparse**2
    rate = _F(RATE / math.sqrt(state.gradients + DAMPING))
    state.sparse_weight = max(state.sparse_weight + rate * sparse, 0.0)
    for a in range(0, len(weights), LANES):
        moved = load(weights, a, LANES) + load(slopes, a, LANES) * rate
        store(weights, a, LANES, where(moved > 0, moved, 0))


@helper
def flush_predictions(tree: Tree, scratch: Scratch, labels: Vector, probabilities: Array) -> None:
    """Deal with the queries in the order that they came. An output with no rows is skipped."""
    start = 0
    while start < scratch.used[0].options:
        query = scratch.queries[start]
        end, leaf = unsigned(query.end), unsigned(tree.nodes[query.node].leaf)
        likeliest = _score(tree, scratch, leaf, start, end)
        if len(labels) and query.i != NONE:
            labels[query.i] = likeliest
        scored = len(probabilities) > 0 and query.i != NONE
        if scored or query.y != NONE:
            _normalise(scratch, start, end)
        if scored:
            _write(
                tree, query.node, query.seen, scratch.options[start:end], likeliest, probabilities[query.i]
            )
        if query.y != NONE:
            _tune(tree, scratch, leaf, start, end, query.y)
        start = end
    scratch.used[0].options = 0


@inline
def predict_majority(tree: Tree, scratch: Scratch, node: int, i: int, labels: Array, chances: Array) -> None:
    """Predict from a node's totals, for place i of the outputs. An output with no rows is skipped."""
    label, started = tree.nodes[node].label, tree.head[0].rows > 0
    if len(labels):
        labels[i] = label if started else NONE
    if len(chances) and started:
        _write(tree, node, examples_at(tree, node), scratch.options[:0], label, chances[i])


@inline
def queue_prediction(
    tree: Tree, scratch: Scratch, node: int, row: Vector, i: int, y: int, labels: Array, chances: Array
) -> None:
    """Predict a row for place i of the outputs, and tune the weights to class y. Either may be NONE."""
    if i != NONE:  # this stands unless the leaf has Bayes options
        predict_majority(tree, scratch, node, i, labels, chances)
    wanted = tree.head[0].bayes and tree.nodes[node].leaf >= 0 and (i != NONE or y != NONE)
    if wanted and _queue(tree, scratch, node, row, i, y):
        flush_predictions(tree, scratch, labels, chances)
