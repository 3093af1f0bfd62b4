"""Each column's best candidate split of a leaf.

`Workspace.table` holds one column's counts by class and slot. Its last two slots are the *rest* (above the
last edge, or categories that were unknown when the round began) and the missing values. A candidate is a
`side` for each slot, and `merge` adds the slots up into its class-by-branch table.
"""

import math

import numpy as np

from ..jit.compilation import helper, inline
from ..jit.lanes import LANES, convert, first, greatest, indices, load, running, spread, store, where
from .criteria import cut_purity, gain, purity, term, with_class
from .histogram import count_in
from .layout import CERTIFIED, FLAG, NONE, ORDERED, PER_TEST, ROUNDING, SINGLE, SUBSETS, WIDE, Tree, Workspace
from .partitions import one_branch_each, put_smaller_side_first, sort_by, try_all, try_sorted

EXHAUSTIVE = 12  # with more than two classes, the most values whose partitions are all tried
FOUND, BOUND = range(2)  # rows of Workspace.gains


@inline
def count_classes(tree: Tree, workspace: Workspace, leaf: int) -> None:
    """List the classes counted in this round, with their totals and purity."""
    counted, entropy, keys = workspace.counted[0], tree.head[0].entropy, workspace.keys[0]
    classes, terms = 0, 0.0
    for k in range(tree.head[0].classes):
        h = tree.histogram_of[leaf, k]
        if h != NONE and tree.histograms[h, 0] > 0:
            workspace.classes[classes], keys[k] = k, -float(tree.histograms[h, 0])
            classes += 1
    sort_by(keys, workspace.classes, classes)
    for j in range(classes):
        workspace.totals[j] = -keys[workspace.classes[j]]
        terms += term(workspace.totals[j], entropy)
    counted.classes, counted.n = classes, tree.leaves[leaf].n
    counted.purity = purity(terms, max(counted.n, 1.0), entropy)


@helper
def _best_threshold(
    tree: Tree, workspace: Workspace, leaf: int, a: int, cuts: int
) -> tuple[float, int, bool]:
    """The best cut of ordered slots: its purity, the last slot on its left, and if the missing are too."""
    column, n, entropy = tree.columns[a], workspace.counted[0].n, tree.head[0].entropy
    best, chosen, missing_left, absent = -math.inf, 0, False, 0.0
    for with_missing in range(2):
        for at in range(0, cuts + 1, LANES):
            cut, absent = (spread(0.0), spread(0.0), spread(0.0)), 0.0
            for j in range(workspace.counted[0].classes):
                histogram, total = (
                    tree.histograms[tree.histogram_of[leaf, workspace.classes[j]]],
                    workspace.totals[j],
                )
                if column.state == WIDE:
                    left = convert(
                        running(load(histogram, column.offset + at, column.width - at)), np.float64
                    )
                    for slot in range(at):
                        left = left + float(histogram[column.offset + slot])
                else:
                    left = spread(count_in(histogram, column, 0))
                missing = count_in(histogram, column, column.width - 1)
                left = where(indices() < cuts - at, left, total - missing) + with_missing * missing
                cut, absent = with_class(cut, left, total, entropy), absent + missing
            if absent == n:
                break
            purities = cut_purity(cut, n, entropy)
            if greatest(purities) > best + ROUNDING * n:
                best = greatest(purities)
                lane = first(purities >= best - ROUNDING * n)
                chosen, missing_left = (
                    at + lane,
                    with_missing == 1 if absent else first(cut[0] > n / 2) <= lane,
                )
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
    entropy, branches, best, bound = head.entropy, 2, -math.inf, -math.inf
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
            best, branches = one_branch_each(workspace, present, entropy), slots - 2 if head.dtfs else present
            for j in range(branches):
                side[j if head.dtfs else workspace.ranked[j]] = j
        elif present > 1:
            if several and present <= (EXHAUSTIVE if exact else 4):
                best = try_all(workspace, present, entropy)
            else:
                best = try_sorted(workspace, present, entropy)
                bound = one_branch_each(workspace, present, entropy) if several and exact else best
            put_smaller_side_first(workspace, present)
    _set_gains(workspace, a, best, bound)
    return branches if best > -math.inf else 0


@inline
def _score_flags(tree: Tree, workspace: Workspace, leaf: int) -> None:
    """The gains of all flags in one pass, as they are counted. Other columns' come out as nonsense."""
    counted, entropy, dense = workspace.counted[0], tree.head[0].entropy, tree.head[0].dense
    for a in range(0, dense, LANES):
        cut = spread(0.0), spread(0.0), spread(0.0)
        for j in range(counted.classes):
            ones = load(tree.histograms[tree.histogram_of[leaf, workspace.classes[j]]], 1 + a, dense - a)
            cut = with_class(cut, convert(ones, np.float64), workspace.totals[j], entropy)
        purities = cut_purity(cut, counted.n, entropy)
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
