"""The kernels of `certify`: counting one column at every split, and searching it for rivals.

A column's *slots* are MISSING, and then: for categories, UNKNOWN and one for each code; for numbers, by turns
the values between two edges and those equal to an edge. Counts are by pilot or counted rows, slot and class.

A *grouping* of the counted rows gives each a loss h, that of its group's shares. With the split's own loss l,
its *terms* are the sums of -h and of h * (h - 2 * l). A row that is in a group alone adds nothing to them.
"""

import math
from functools import partial

import numpy as np

from ..jit.compilation import helper, kernel

Array = np.ndarray
MISSING, UNKNOWN = range(2)
PILOT, COUNTED = range(2)
EXHAUSTIVE = 10  # the commonest values of a column, whose divisions in two are all tried


@kernel
def find_slots(X: Array, categorical: Array, edges: Array, sizes: Array, out: Array) -> None:
    """`sizes` is each column's number of codes, or a power of 2 above that of its edges, padded with inf."""
    for j in range(X.shape[1]):
        size, own = sizes[j], edges[j]
        if categorical[j]:
            for i in range(len(X)):
                out[i, j] = 2 + int(X[i, j]) if X[i, j] < size else UNKNOWN * (X[i, j] >= size)
            continue
        for i in range(len(X)):
            x, below, step = X[i, j], np.uint64(0), np.uint64(size // 2)
            while step:
                below += step * np.uint64(own[below + step - np.uint64(1)] < x)
                step >>= np.uint64(1)
            out[i, j] = (1 + 2 * np.int64(below) + (own[below] == x)) * (x == x)


@helper
def _terms(group: Array) -> tuple[float, float]:
    """Of one group, given by class: its rows, and the sum of their own losses."""
    n = squares = second = 0.0
    for k in range(len(group)):
        n, squares = n + group[k, 0], squares + group[k, 0] ** 2
    scale = 1 / max(n, 1.0)
    for k in range(len(group)):
        loss = 1 + (squares * scale - 2 * group[k, 0]) * scale
        second += loss * (group[k, 0] * loss - 2 * group[k, 1])
    return squares * scale - n, second


@helper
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
def _try_thresholds(table: Array, sizes: Array, sides: Array, weights: Array, best: Array) -> None:
    """A threshold is at an edge, or between two; the rows between those are then each a group."""
    left, right = sides[0], sides[1]
    for missing_left in range(1 + (sizes[MISSING] > 0)):
        left[:], right[:] = 0.0, 0.0
        _add(left if missing_left else right, table[MISSING], 1.0)
        for slot in range(1, len(table)):
            _add(right, table[slot], 1.0)
        for slot in range(1, len(table)):
            if sizes[slot]:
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
def _tabulate(branches: Array, part: int, losses: Array, classes: Array, table: Array, sizes: Array) -> None:
    for slot in range(len(table)):
        sizes[slot] = 0.0
        for at, k in enumerate(classes):
            left, right = branches[0, part, slot, k], branches[1, part, slot, k]
            table[slot, at, 0], table[slot, at, 1] = left + right, left * losses[0, k] + right * losses[1, k]
            sizes[slot] += left + right


@partial(kernel, _nrt=True)
def search(
    slots: Array,
    cells: Array,
    steps: Array,
    stack: Array,
    categorical: bool,
    losses: Array,
    present: Array,
    weights: Array,
) -> tuple[Array, Array, Array]:
    """By split: the highest weighted terms of the column's groupings, by stake; how pure the cut is that the
    pilot likes best; and that cut's counts, by part, side, the split's own branch and class.

    Rows are sorted by leaf, and `cells` is each one's part and class. `steps` lists the nodes, children
    first: where a leaf's rows end, or -1 for a split. `present` gives a split's classes, the commonest first.
    """
    splits, size, width = len(losses), stack.shape[2], stack.shape[3]
    best, purity = np.full((splits, len(weights)), -np.inf), np.full(splits, -np.inf)
    joint, sizes, side_of = np.zeros((splits, 2, 2, 2, width)), np.empty(size), np.empty(size, np.int64)
    top = start = split = 0
    for stop in steps:
        if stop >= 0:
            stack[top] = 0
            for i in range(start, stop):
                stack[top, cells[i, 0], slots[i], cells[i, 1]] += 1
            top, start = top + 1, stop
            continue
        branches, classes = stack[top - 2 : top], present[split][present[split] >= 0]
        table, sides = np.empty((size, len(classes), 2)), np.empty((2, len(classes), 2))
        _tabulate(branches, COUNTED, losses[split], classes, table, sizes)
        if categorical:
            sizes[UNKNOWN] = 0
            ranked = np.argsort(-sizes)[: np.count_nonzero(sizes)]
            _try_subsets(table, ranked, sides, weights, best[split])
        else:
            _try_thresholds(table, sizes, sides, weights, best[split])
        _tabulate(branches, PILOT, losses[split], classes, table, sizes)
        ranked = np.flatnonzero(sizes)
        if categorical and len(ranked):
            ranked = ranked[np.argsort(table[:, 0, 0][ranked] / sizes[ranked])]
        purity[split], cut = _best_cut(table, ranked, sides)
        side_of[:] = 1
        side_of[ranked[:cut]] = 0
        if cut and not categorical:
            side_of[1 : ranked[cut - 1]] = 0
        for part in range(2):
            for slot in range(size):
                for k in classes:
                    for branch in range(2):
                        joint[split, part, side_of[slot], branch, k] += branches[branch, part, slot, k]
                    branches[0, part, slot, k] += branches[1, part, slot, k]
        top, split = top - 1, split + 1
    return best, purity, joint
