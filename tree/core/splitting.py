"""Each column's best candidate split of a leaf.

`Workspace.table` holds one column's counts by class and slot. Its last two slots are the *rest* (above the
last edge, or categories that were unknown when the round began) and the missing values. A candidate is a
`side` for each slot, and `merge` adds the slots up into its class-by-branch table.
"""

import math
from typing import Any

import numpy as np

from ..jit.compilation import helper, inline
from ..jit.lanes import LANES, convert, first, greatest, indices, load, running, spread, store, where
from .criteria import ENTROPY, criterion_of, cut_purity, gain, purity, term, with_class
from .histogram import count_in
from .layout import CERTIFIED, FLAG, NONE, ORDERED, PER_TEST, ROUNDING, SINGLE, SUBSETS, WIDE, Tree, Workspace
from .partitions import one_branch_each, put_smaller_side_first, sort_by, try_all, try_sorted

EXHAUSTIVE = 12  # with more than two classes, the most values whose partitions are all tried
FOUND, BOUND = range(2)  # rows of Workspace.gains


@inline
def count_classes(tree: Tree, workspace: Workspace, leaf: int) -> None:
    """List the classes counted in this round, with their totals and purity."""
    counted, criterion, keys = workspace.counted[0], criterion_of(tree.head[0]), workspace.keys[0]
    classes, terms = 0, 0.0
    for k in range(tree.head[0].classes):
        h = tree.histogram_of[leaf, k]
        if h != NONE and tree.histograms[h, 0] > 0:
            workspace.classes[classes], keys[k] = k, -float(tree.histograms[h, 0])
            classes += 1
    sort_by(keys, workspace.classes, classes)
    for j in range(classes):
        workspace.totals[j] = -keys[workspace.classes[j]]
        terms += term(workspace.totals[j], float(tree.leaves[leaf].n), criterion)
    counted.classes, counted.n = classes, tree.leaves[leaf].n
    counted.purity = purity(terms, max(counted.n, 1.0), criterion)


@inline
def _below(
    tree: Tree, workspace: Workspace, leaf: int, a: int, j: int, at: int, cuts: int
) -> tuple[Any, float]:
    """A class's examples up to each slot from `at` on, and those whose value is missing."""
    column, histogram = tree.columns[a], tree.histograms[tree.histogram_of[leaf, workspace.classes[j]]]
    if column.state == WIDE:
        left = convert(running(load(histogram, column.offset + at, column.width - at)), np.float64)
        for slot in range(at):
            left = left + float(histogram[column.offset + slot])
    else:
        left = spread(count_in(histogram, column, 0))
    missing = count_in(histogram, column, column.width - 1)
    return where(indices() < cuts - at, left, workspace.totals[j] - missing), missing


@helper
def _best_threshold(
    tree: Tree, workspace: Workspace, leaf: int, a: int, cuts: int
) -> tuple[float, int, bool]:
    """The best cut of ordered slots: its purity, the last slot on its left, and if the missing are too."""
    classes, n, criterion = workspace.counted[0].classes, workspace.counted[0].n, criterion_of(tree.head[0])
    best, chosen, missing_left, absent = -math.inf, 0, False, 0.0
    for with_missing in range(2):
        for at in range(0, cuts + 1, LANES):
            cut, size, absent = (spread(0.0), spread(0.0), spread(0.0)), spread(0.0), 0.0
            for j in range(classes if criterion > ENTROPY else 0):
                left, missing = _below(tree, workspace, leaf, a, j, at, cuts)
                size = size + left + with_missing * missing
            for j in range(classes):
                left, missing = _below(tree, workspace, leaf, a, j, at, cuts)
                cut = with_class(cut, left + with_missing * missing, workspace.totals[j], size, n, criterion)
                absent += missing
            if absent == n:
                break
            purities = cut_purity(cut, n, criterion)
            if greatest(purities) > best + ROUNDING * n:
                best = greatest(purities)
                lane = first(purities >= best - ROUNDING * n)
                chosen = at + lane
                missing_left = with_missing == 1 if absent else first(cut[0] > n / 2) <= lane
        if absent == 0 or absent == n:
            break
    return best, chosen, missing_left


@helper
def tabulate(tree: Tree, workspace: Workspace, leaf: int, a: int, slots: int) -> None:
    """Fill `Workspace.table`."""
    column, sizes = tree.columns[a], workspace.table[-1]
    sizes[:slots] = 0.0
    for j in range(workspace.counted[0].classes):
        histogram, counts = tree.histograms[tree.histogram_of[leaf, workspace.classes[j]]], workspace.table[j]
        missing = count_in(histogram, column, column.width - 1)
        rest = workspace.totals[j] - missing
        for slot in range(slots - 2):
            counts[slot] = count_in(histogram, column, slot)
            rest -= counts[slot]
        counts[slots - 2], counts[slots - 1] = rest, missing
        for slot in range(slots):
            sizes[slot] += counts[slot]


@inline
def family_of(tree: Tree, leaf: int, a: int) -> tuple[int, int]:
    """A column's family of candidates in this round, and its number of slots."""
    head, column, fixed = tree.head[0], tree.columns[a], int(tree.n_slots[leaf, a])
    if head.dtfs:
        return SINGLE, fixed + 2
    if head.rule == PER_TEST and column.categorical:  # Table 1 knows every value from the start
        if head.entropy:
            return SINGLE, int(column.width) + 1
        fixed = 1 if column.state == FLAG else int(column.width) - 1
    # Three slots can be partitioned in the same three ways, whether they are ordered or not.
    return SUBSETS if column.categorical and fixed > 1 else ORDERED, fixed + 2


@inline
def _set_gains(workspace: Workspace, a: int, best: float, bound: float) -> None:
    """From purities. A column that sends all examples one way has no candidate, and a bound of 0."""
    workspace.gains[FOUND, a] = best if best == -math.inf else gain(best, workspace.counted[0])
    workspace.gains[BOUND, a] = gain(max(best, bound), workspace.counted[0])


@helper
def best_candidate(tree: Tree, workspace: Workspace, leaf: int, a: int) -> int:
    """Find a column's best candidate, and return its number of branches: 0 if all go one way.

    Sets `Workspace.side` and the column's gains, and `Workspace.table` unless the slots are ordered.
    """
    head, side, several = tree.head[0], workspace.side, workspace.counted[0].classes > 2
    criterion, branches, best, bound = criterion_of(head), 2, -math.inf, -math.inf
    family, slots = family_of(tree, leaf, a)
    if family == ORDERED:
        best, chosen, missing_left = _best_threshold(tree, workspace, leaf, a, slots - 2)
        for slot in range(slots - 1):
            side[slot] = slot > chosen
        side[slots - 1] = not missing_left
    else:
        tabulate(tree, workspace, leaf, a, slots)
        present = 0
        for slot in range(slots):
            side[slot], workspace.ranked[present] = 1 if family == SUBSETS else NONE, slot
            present += workspace.table[-1, slot] > 0
        exact = head.rule != CERTIFIED or not math.isnan(head.tolerance)
        if present > 1 and family == SINGLE:
            best = one_branch_each(workspace, present, criterion)
            branches = slots - 2 if head.dtfs else present
            for j in range(branches):
                side[j if head.dtfs else workspace.ranked[j]] = j
        elif present > 1:
            if several and present <= (EXHAUSTIVE if exact else 4):
                best = try_all(workspace, present, criterion)
            else:
                best = try_sorted(workspace, present, criterion)
                bound = one_branch_each(workspace, present, criterion) if several and exact else best
            put_smaller_side_first(workspace, present)
    _set_gains(workspace, a, best, bound)
    return branches if best > -math.inf else 0


@inline
def _ones(tree: Tree, workspace: Workspace, leaf: int, j: int, a: int) -> Any:
    """A class's count of ones in each flag from column a on."""
    histogram = tree.histograms[tree.histogram_of[leaf, workspace.classes[j]]]
    return convert(load(histogram, 1 + a, tree.head[0].dense - a), np.float64)


@inline
def _score_flags(tree: Tree, workspace: Workspace, leaf: int) -> None:
    """The gains of all flags in one pass, as they are counted. Other columns' come out as nonsense."""
    counted, criterion, dense = workspace.counted[0], criterion_of(tree.head[0]), tree.head[0].dense
    for a in range(0, dense, LANES):
        cut, size = (spread(0.0), spread(0.0), spread(0.0)), spread(0.0)
        for j in range(counted.classes if criterion > ENTROPY else 0):
            size = size + _ones(tree, workspace, leaf, j, a)
        for j in range(counted.classes):
            ones = _ones(tree, workspace, leaf, j, a)
            cut = with_class(cut, ones, workspace.totals[j], size, counted.n, criterion)
        purities = cut_purity(cut, counted.n, criterion)
        gains = gain(purities, counted)
        store(workspace.gains[FOUND], a, dense - a, where(purities == -math.inf, purities, gains))
        store(workspace.gains[BOUND], a, dense - a, gains)


@helper
def score_columns(tree: Tree, workspace: Workspace, leaf: int) -> None:
    """Set the gains of every column that the round has."""
    if tree.head[0].n_flags:
        _score_flags(tree, workspace, leaf)
    for a in range(tree.leaves[leaf].columns):
        column, fixed = tree.columns[a], tree.n_slots[leaf, a]
        if fixed == NONE:
            workspace.gains[FOUND, a] = workspace.gains[BOUND, a] = -math.inf
        elif column.state == WIDE and not column.categorical and not tree.head[0].dtfs:
            _set_gains(workspace, a, _best_threshold(tree, workspace, leaf, a, fixed)[0], -math.inf)
        elif column.state != FLAG:
            best_candidate(tree, workspace, leaf, a)


@helper
def merge(workspace: Workspace, slots: int, branches: int) -> None:
    """Add the slots up by side, into `Workspace.merged`."""
    merged, classes = workspace.merged, workspace.counted[0].classes
    merged[:classes, :branches] = merged[-1, :branches] = 0.0
    for slot in range(slots):
        side = workspace.side[slot]
        if side != NONE:
            merged[-1, side] += workspace.table[-1, slot]
            for k in range(classes):
                merged[k, side] += workspace.table[k, slot]
