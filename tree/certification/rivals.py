"""Counting one column at every split, and searching it for rivals.

Counts are by *part* (pilot or counted rows), slot and class.

A *grouping* of the counted rows gives each a loss h, that of its group's shares. With the split's own loss l,
its *terms* are the sums of -h and of h * (h - 2 * l). A row that is in a group alone adds nothing to them.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from ..jit.compilation import helper, inline, kernel
from .slots import MISSING, UNKNOWN

Array = np.ndarray
PILOT, COUNTED = range(2)
EXHAUSTIVE = 10  # the commonest values of a column, whose divisions in two are all tried
allocating = partial(kernel, _nrt=True)  # unlike the core's kernels, these make their own working space


@inline
def _terms(group: Array) -> tuple[float, float]:
    """Of one group, given by class: its rows, and the sum of their own losses."""
    n = squares = second = 0.0
    for k in range(len(group)):
        n += group[k, 0]
        squares += group[k, 0] ** 2
    scale = 1 / max(n, 1.0)
    for k in range(len(group)):
        loss = 1 + (squares * scale - 2 * group[k, 0]) * scale
        second += loss * (group[k, 0] * loss - 2 * group[k, 1])
    return squares * scale - n, second


@inline
def _add(group: Array, slot: Array, times: float) -> None:
    for k in range(len(group)):
        group[k, 0] += times * slot[k, 0]
        group[k, 1] += times * slot[k, 1]


@helper
def _offer(left: Array, right: Array, rest: tuple[float, float], weights: Array, best: Array) -> None:
    """Raise `best`, by stake, to the weighted terms of two groups and of the rest."""
    (a, b), (c, d) = _terms(left), _terms(right)
    for at in range(len(weights)):
        best[at] = max(best[at], a + c + rest[0] + weights[at] * (b + d + rest[1]))


@helper
def _try_thresholds(table: Array, occupied: Array, sides: Array, weights: Array, best: Array) -> None:
    """A threshold is at an edge, or between two; the rows between those are then each a group."""
    left, right = sides[0], sides[1]
    missing = int(len(occupied) > 0 and occupied[0] == MISSING)
    for missing_left in range(1 + missing):
        sides[:] = 0.0
        for slot in occupied:
            _add(left if slot == MISSING and missing_left else right, table[slot], 1.0)
        for slot in occupied[missing:]:
            _add(right, table[slot], -1.0)
            if slot % 2:
                _offer(left, right, (0.0, 0.0), weights, best)
            _add(left, table[slot], 1.0)
            if not slot % 2:
                _offer(left, right, (0.0, 0.0), weights, best)


@helper
def _try_subsets(table: Array, ranked: Array, sides: Array, weights: Array, best: Array) -> None:
    """`ranked` is the known values that occur, the commonest first. Each rare one is a group."""
    first = second = 0.0
    for slot in ranked[EXHAUSTIVE:]:
        a, b = _terms(table[slot])
        first, second = first + a, second + b
    sides[:] = 0.0
    for slot in ranked[:EXHAUSTIVE]:
        _add(sides[0], table[slot], 1.0)
    _offer(sides[0], sides[1], (first, second), weights, best)
    for step in range(1, 2 ** min(len(ranked), EXHAUSTIVE) // 2):  # a Gray code moves one value at a time
        moved = 0
        while not step >> moved & 1:
            moved += 1
        side = step >> moved + 1 & 1
        _add(sides[side], table[ranked[moved]], -1.0)
        _add(sides[1 - side], table[ranked[moved]], 1.0)
        _offer(sides[0], sides[1], (first, second), weights, best)


@helper
def _best_cut(table: Array, ranked: Array, sides: Array) -> tuple[float, int]:
    """The highest first term of a cut in these slots, and how many of them are left of it."""
    sides[:] = 0.0
    best, cut = -math.inf, 0
    for slot in ranked:
        _add(sides[1], table[slot], 1.0)
    for at in range(len(ranked)):
        _add(sides[0], table[ranked[at]], 1.0)
        _add(sides[1], table[ranked[at]], -1.0)
        term = _terms(sides[0])[0] + _terms(sides[1])[0]
        if term > best:
            best, cut = term, at + 1
    return best, cut


@helper
def _count(slots: Array, rows: Array, counts: Array) -> None:
    for i in range(len(rows)):
        part, slot = rows[i, 1], slots[rows[i, 0]]
        counts[part, slot, rows[i, 2]] += 1
        counts[part, slot, -1] += 1


@allocating
def _tabulated(branches: Array, part: int, losses: Array, classes: Array) -> tuple[Array, Array]:
    """Each slot as a group, unless it is empty; and each one's size."""
    left, right = branches[0, part], branches[1, part]
    table, sizes = np.empty((len(left), len(classes), 2)), np.empty(len(left))
    for slot in range(len(sizes)):
        sizes[slot] = left[slot, -1] + right[slot, -1]
        for at in range(len(classes) if sizes[slot] else 0):
            k = classes[at]
            table[slot, at, 0] = left[slot, k] + right[slot, k]
            table[slot, at, 1] = left[slot, k] * losses[0, k] + right[slot, k] * losses[1, k]
    return table, sizes


@helper
def _add_by_side(branches: Array, classes: Array, side_of: Array, joint: Array) -> None:
    for branch in range(2):
        for part in range(2):
            counts = branches[branch, part]
            for slot in range(len(counts)):
                if counts[slot, -1]:
                    for k in classes:
                        joint[part, side_of[slot], branch, k] += counts[slot, k]


@helper
def _join(branches: Array, classes: Array) -> None:
    """Move the second branch's counts to the first."""
    for part in range(2):
        left, right = branches[0, part], branches[1, part]
        for slot in range(len(left)):
            if right[slot, -1]:
                for k in classes:
                    left[slot, k] += right[slot, k]
                    right[slot, k] = 0
                left[slot, -1] += right[slot, -1]
                right[slot, -1] = 0


class Splits(NamedTuple):
    """What is known of each split, children first, and what the columns so far have offered."""

    feature: Array
    classes: Array  # those that occur, the pilot's commonest first; then -1
    losses: Array  # of its own forecast, by branch and class
    best: Array  # by stake: the highest weighted terms of a grouping,
    strongest: Array  # ... and the column that has them at the last stake
    purity: Array  # the first term, on the pilot, of the cut that is best there,
    leader: Array  # ... its column,
    joint: Array  # ... and its counts by part, side, the split's own branch and class


@allocating
def _try_rivals(
    splits: Splits, at: int, j: int, categorical: bool, branches: Array, classes: Array, weights: Array
) -> None:
    """Raise a split's `best` to the highest of column j's groupings of the counted rows."""
    table, sizes = _tabulated(branches, COUNTED, splits.losses[at], classes)
    sides = np.empty_like(table[:2])
    best = splits.best[at]
    before = best[-1]
    if categorical:
        sizes[UNKNOWN] = 0
        _try_subsets(table, np.argsort(-sizes)[: np.count_nonzero(sizes)], sides, weights, best)
    else:
        _try_thresholds(table, np.flatnonzero(sizes), sides, weights, best)
    if best[-1] > before:
        splits.strongest[at] = j


@allocating
def _try_leader(splits: Splits, at: int, j: int, categorical: bool, branches: Array, classes: Array) -> None:
    """Make column j a split's `leader`, if it has the best cut of the pilot so far."""
    table, sizes = _tabulated(branches, PILOT, splits.losses[at], classes)
    ranked = np.flatnonzero(sizes)
    if categorical and len(ranked):
        ranked = ranked[np.argsort(table[:, 0, 0][ranked] / sizes[ranked])]
    purity, cut = _best_cut(table, ranked, np.empty_like(table[:2]))
    if purity > splits.purity[at]:
        splits.purity[at] = purity
        splits.leader[at] = j
        side_of = np.ones(len(sizes), np.int64)
        if categorical:
            side_of[ranked[:cut]] = 0
        else:  # a threshold, with missing values on its left only if the pilot has some
            side_of[int(ranked[0] != MISSING) : ranked[cut - 1] + 1] = 0
        splits.joint[at] = 0.0
        _add_by_side(branches, classes, side_of, splits.joint[at])


@allocating
def search(
    splits: Splits, j: int, categorical: bool, slots: Array, rows: Array, steps: Array, weights: Array
) -> None:
    """Let column j offer its rivals. `rows` has each row's number, part and class, sorted by leaf.

    `steps` lists the nodes, children first: where a leaf's rows end, or -1 for a split. Each leaf puts its
    counts on a stack, and each split takes its two branches' from there and leaves their sum.
    """
    height = np.where(steps >= 0, 1, -1).cumsum().max()
    width = splits.losses.shape[2]
    stack = np.zeros((height, 2, int(slots.max()) + 2, width + 1), np.int32)  # the last class sums the others
    top = start = at = 0
    for stop in steps:
        if stop >= 0:
            _count(slots, rows[start:stop], stack[top])
            start = stop
            top += 1
            continue
        branches = stack[top - 2 : top]
        classes = splits.classes[at][splits.classes[at] >= 0]
        if splits.feature[at] != j:
            _try_rivals(splits, at, j, categorical, branches, classes, weights)
            _try_leader(splits, at, j, categorical, branches, classes)
        _join(branches, classes)
        top -= 1
        at += 1
