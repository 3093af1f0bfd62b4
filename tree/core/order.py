"""Looking, cheaply, for signs that the order of the rows matters.

Dependent labels or drifting columns wake the `ensemble`; a false waking costs speed, and no promise. A sorted
column means that the rows behind it are absent, and not out of date.
"""

import numpy as np

from ..jit.compilation import helper, inline
from ..jit.lanes import LANES, convert, load, spread, store, total, where
from .histogram import is_rare
from .layout import COMMON, Tree, Vector

# Rows of Tree.column_trends: the last value looked at, fading counts of its rises and falls, and the mean of
# its first values and of all; and for `experts`, its recent number of values, mean and mean deviation.
LAST, RISES, FALLS, PIVOT, CENTRE, VALUES, MEAN, DEVIATION, COLUMN_ROWS = range(9)
# Rows of Tree.class_trends: rows looked at; and for `ensemble`, centroids ever kept, now and a while ago,
# and then the class's share of the latest labels, over each of four spans.
LOOKS, KEPT, SHARES, CLASS_ROWS = 0, 1, 3, 7
FIRST, LONGEST_GAP = 128, 61  # the gap between looks grows by one for each FIRST rows, up to LONGEST_GAP
FADING = 0.999  # of a running sum, at each step
WAKE_AT = 20.0  # squared standard errors that wake the experts
RECENT_LOOKS = 32  # looks that fix the pivots, and that count as lately
ONE_WAY = 16  # a column is sorted if it goes one way over this many times as often as the other
STEADY = 0.1  # a clock's mean is this close to the middle of its range, as a share of that


@inline
def _track_columns(tree: Tree, row: Vector, k: int) -> float:
    """Returns how much more the row is like its class's latest than like all: on average 0 if shuffled."""
    recent, trends, dense = tree.recent[0], tree.column_trends, tree.head[0].dense
    ever = tree.highs[k, 0]
    lately = tree.highs[k, 1]
    rate = 1 / tree.class_trends[LOOKS, k]
    shift = spread(0.0)
    gap = min(1 + tree.head[0].rows // FIRST, LONGEST_GAP)
    recent.look_at, moves = tree.head[0].rows + gap, 1.0 if recent.looks > 1 else 0.0
    stands_for = gap / recent.look_at
    for a in range(0, dense, LANES):
        n = dense - a
        x, last = convert(load(row, a, n), np.float64), load(trends[LAST], a, n)
        pivot, centre = load(trends[PIVOT], a, n), load(trends[CENTRE], a, n)
        store(trends[RISES], a, n, load(trends[RISES], a, n) * FADING + where(x > last, moves, 1e-30))
        store(trends[FALLS], a, n, load(trends[FALLS], a, n) * FADING + where(x < last, moves, 1e-30))
        store(trends[LAST], a, n, x)
        store(trends[CENTRE], a, n, where(x == x, centre + (x - centre) * stands_for, centre))
        if recent.looks <= RECENT_LOOKS:
            store(trends[PIVOT], a, n, load(trends[CENTRE], a, n))
        high, slow, quick = where(x > pivot, 1.0, 1e-30), load(ever, a, n), load(lately, a, n)
        shift = shift + (high - slow) * (quick - slow)
        store(ever, a, n, slow + (high - slow) * rate)
        store(lately, a, n, quick + (high - quick) * max(rate, 1 / RECENT_LOOKS))
    return total(shift)


@helper
def _look_at(tree: Tree, row: Vector, k: int) -> None:
    recent, looks = tree.recent[0], tree.class_trends[LOOKS]
    recent.returned |= k != recent.looked and looks[k] > 0  # never, in a table that is sorted by class
    recent.looked, recent.looks, looks[k] = k, recent.looks + 1, looks[k] + 1
    share, shift = looks[k] / recent.looks, _track_columns(tree, row, k)
    recent.repeats = FADING * recent.repeats + (k == recent.previous) - share
    recent.repeats_variance = FADING * recent.repeats_variance + share * (1 - share)
    recent.shifts = FADING * recent.shifts + shift
    recent.shifts_variance = FADING * recent.shifts_variance + shift * shift
    repeats = recent.repeats**2 > WAKE_AT * (recent.repeats_variance + 1)
    shifts = recent.shifts**2 > WAKE_AT * (recent.shifts_variance + 1)
    if recent.returned and (repeats or shifts) and tree.head[0].experts and not recent.awake:
        recent.awake = tree.head[0].out_of_capacity = True


@inline
def track_order(tree: Tree, row: Vector, k: int) -> None:
    if tree.head[0].rows >= tree.recent[0].look_at:
        _look_at(tree, row, k)
    tree.recent[0].previous = k


@inline
def _direction(trends: Vector, a: int) -> int:
    """1 if a column has lately been sorted upward, -1 if downward, and else 0."""
    rises, falls = trends[RISES, a], trends[FALLS, a]
    return int(rises > ONE_WAY * falls + 0.3) - int(falls > ONE_WAY * rises + 0.3)


@inline
def behind(tree: Tree, row: Vector) -> bool:
    """Whether a row lies behind the latest ones in a sorted column, where they say nothing."""
    trends, found = tree.column_trends, False
    for a in range(tree.head[0].dense):
        if (row[a] - trends[MEAN, a]) * _direction(trends, a) < 0:
            found |= trends[VALUES, a] >= COMMON and not is_rare(tree, a, float(row[a]))
    return found


@helper
def sorted_by_feature(tree: Tree) -> bool:
    """Whether some column is sorted, and is no *clock*: one that moves steadily at nearly every look."""
    trends, found = tree.column_trends, False
    looks = (1 - FADING ** tree.recent[0].looks) / (1 - FADING)
    for a in range(tree.head[0].dense):
        first, last = trends[PIVOT, a], trends[LAST, a]
        steady = abs(trends[CENTRE, a] - (first + last) / 2) < STEADY * abs(last - first)
        clock = steady and trends[RISES, a] + trends[FALLS, a] > 0.9 * looks
        found |= _direction(trends, a) != 0 and not clock
    return found
