"""Each column's best candidate split of a leaf.

`Bench.table` holds one column's counts by class and slot. Its last two slots are the *rest* (above
the last edge, or categories that were unknown when the round began) and the missing values. A
candidate is a `side` for each slot, and `merge` adds the slots up into its class-by-branch table.

A group's *purity* is its size times minus its impurity, up to a term that cancels in a gain.
"""

import math
from typing import Any

import numpy as np

from ..jit.compilation import helper, inline
from ..jit.lanes import convert, first, greatest, indices, load, log2, running, spread, store, where
from .crew import Part, divided, span
from .layout import (
    CERTIFIED,
    FLAG,
    LANES,
    NONE,
    ORDERED,
    PER_TEST,
    ROUNDING,
    SINGLE,
    SUBSETS,
    WIDE,
    Array,
    Bench,
    Tree,
)
from .pools import cell

Cut = tuple[Any, Any, Any]  # a two-way split: the size of the left, and each side's summed terms

EXHAUSTIVE = 12  # with more than two classes, the most values whose partitions are all tried
TOTAL, PART = range(2)  # rows of Bench.sums


@inline
def _term(count: Any, entropy: bool) -> Any:
    """This and the next three take scalars or lanes."""
    return count * log2(where(count > 0, count, 1.0)) if entropy else count * count


@inline
def _purity(terms: Any, size: Any, entropy: bool) -> Any:
    """From the sum of `_term` over a group's class counts."""
    return terms - _term(size, True) if entropy else terms / size


@inline
def _cut_purity(cut: Cut, n: float, entropy: bool) -> Any:
    """Minus infinity if all examples go one way."""
    size, left, right = cut
    valid = (size > 0) & (size < n)
    size = where(valid, size, 0.5)
    return where(valid, _purity(left, size, entropy) + _purity(right, n - size, entropy), -math.inf)


@inline
def _with_class(cut: Cut, left: Any, total: float, entropy: bool) -> Cut:
    """Add a class to a cut: `left` of its `total` examples go left."""
    return cut[0] + left, cut[1] + _term(left, entropy), cut[2] + _term(total - left, entropy)


@helper
def sort_by(keys: Array, items: Array, count: int) -> None:
    """Shell sort of the first `count` items by (keys[item], item)."""
    gap = 1
    while gap < count // 3:
        gap = 3 * gap + 1
    while gap:
        for j in range(gap, count):
            item, at = items[j], j
            while at >= gap and (keys[items[at - gap]], items[at - gap]) > (keys[item], item):
                items[at] = items[at - gap]
                at -= gap
            items[at] = item
        gap //= 3


@helper
def _best_threshold(
    t: Tree, b: Bench, leaf: int, a: int, known: int, classes: int
) -> tuple[float, int, bool]:
    """The best cut of ordered slots: its purity, the last slot on its left, and if the missing are too."""
    column, n, entropy = t.columns[a], float(t.leaves[leaf].n), t.head[0].entropy
    best, chosen, missing_left = -math.inf, 0, False
    for with_missing in range(2):
        cuts, absent = (spread(0.0), spread(0.0), spread(0.0)), 0.0
        for j in range(classes):
            p, total = t.plane_of[leaf, b.classes[j]], b.sums[TOTAL, j]
            if column.state == WIDE:
                left = convert(
                    running(load(t.planes[p], column.offset, min(column.width, LANES))), np.float64
                )
            else:
                left = spread(cell(t.planes, p, column, 0))
            missing = cell(t.planes, p, column, column.width - 1)
            left = where(indices() < known, left, total - missing) + with_missing * missing
            cuts, absent = _with_class(cuts, left, total, entropy), absent + missing
        purities = _cut_purity(cuts, n, entropy)
        if greatest(purities) > best + ROUNDING * n:
            best = greatest(purities)
            chosen = first(purities >= best - ROUNDING * n)
            left_is_larger = first(cuts[0] > n / 2) <= chosen
            missing_left = with_missing == 1 if absent else left_is_larger
        if not absent:
            break
    return best, chosen, missing_left


@inline
def _move_left(b: Bench, slot: int, sign: float, classes: int, n: float, entropy: bool) -> float:
    """Move a slot to the left side, or back if the sign is -1. Returns the purity of the two sides."""
    cut = 0.0, 0.0, 0.0
    for k in range(classes):
        b.sums[PART, k] += sign * b.table[k, slot]
        cut = _with_class(cut, b.sums[PART, k], b.sums[TOTAL, k], entropy)
    return _cut_purity(cut, n, entropy)


@inline
def _try_all(b: Bench, present: int, classes: int, n: float, entropy: bool) -> float:
    """Eq. 34 by trying every partition, in the Gray order that moves one slot at a time."""
    best, chosen, members = -math.inf, 0, 0
    b.sums[PART, :classes] = 0.0
    for count in range(1, 1 << (present - 1)):
        j = 0
        while not count >> j & 1:
            j += 1
        members ^= 1 << j
        purity = _move_left(b, b.ranked[j], 1.0 if members >> j & 1 else -1.0, classes, n, entropy)
        if purity > best + ROUNDING * n:
            best, chosen = purity, members
    for j in range(present):
        b.side[b.ranked[j]] = 1 - (chosen >> j & 1)
    return best


@inline
def _try_sorted(b: Bench, present: int, classes: int, n: float, entropy: bool) -> float:
    """The best cut of the slots sorted by a common class's share: Eq. 34 itself for two classes."""
    best = -math.inf
    for by in range(1 if classes == 2 else 3):
        for slot in b.ranked[:present]:
            b.keys[0, slot] = b.table[by, slot] / b.table[-1][slot]
        sort_by(b.keys[0], b.ranked, present)
        b.sums[PART, :classes], cut = 0.0, NONE
        for j in range(present - 1):
            purity = _move_left(b, b.ranked[j], 1.0, classes, n, entropy)
            if purity > best + ROUNDING * n:
                best, cut = purity, j
        if cut != NONE:
            for j in range(present):
                b.side[b.ranked[j]] = j > cut
    return best


@inline
def _one_branch_each(b: Bench, present: int, classes: int, entropy: bool) -> float:
    purity = 0.0
    for slot in b.ranked[:present]:
        terms = 0.0
        for k in range(classes):
            terms += _term(b.table[k, slot], entropy)
        purity += _purity(terms, b.table[-1][slot], entropy)
    return purity


@inline
def _name_the_smaller_side(b: Bench, present: int, n: float) -> None:
    """Make side 0 the one with fewer slots, or else fewer examples. Empty slots are on side 1."""
    balance = 0.0
    for slot in b.ranked[:present]:
        balance += (1 - 2 * b.side[slot]) * (1 + b.table[-1][slot] / (2 * n))
    if balance > 0:
        for slot in b.ranked[:present]:
            b.side[slot] = 1 - b.side[slot]


@inline
def count_classes(t: Tree, b: Bench, leaf: int) -> int:
    """List the classes counted in this round, the commonest first, with their totals and purity."""
    classes, terms = 0, 0.0
    for k in range(t.plane_of.shape[1]):
        p = t.plane_of[leaf, k]
        if p != NONE and t.planes[p, 0] > 0:
            b.classes[classes], b.keys[0, k] = k, -float(t.planes[p, 0])
            classes += 1
    sort_by(b.keys[0], b.classes, classes)
    for j in range(classes):
        b.sums[TOTAL, j] = -b.keys[0, b.classes[j]]
        terms += _term(b.sums[TOTAL, j], t.head[0].entropy)
    b.unsplit[0] = _purity(terms, max(float(t.leaves[leaf].n), 1.0), t.head[0].entropy)
    return classes


@helper
def tabulate(t: Tree, b: Bench, leaf: int, a: int, slots: int, classes: int) -> None:
    """Fill `b.table`."""
    column, sizes = t.columns[a], b.table[-1]
    sizes[:slots] = 0.0
    for j in range(classes):
        p = t.plane_of[leaf, b.classes[j]]
        missing = cell(t.planes, p, column, column.width - 1)
        rest = b.sums[TOTAL, j] - missing
        for slot in range(slots - 2):
            count = b.table[j, slot] = cell(t.planes, p, column, slot)
            sizes[slot] += count
            rest -= count
        b.table[j, slots - 2], b.table[j, slots - 1] = rest, missing
        sizes[slots - 2] += rest
        sizes[slots - 1] += missing


@inline
def family_of(t: Tree, leaf: int, a: int) -> tuple[int, int]:
    """A column's family of candidates in this round, and its number of slots."""
    head, column, known = t.head[0], t.columns[a], int(t.known[leaf, a])
    if head.dtfs:
        return SINGLE, known + 2
    if head.rule == PER_TEST and column.categorical:  # Table 1 knows every value from the start
        if head.entropy:
            return SINGLE, int(column.width) + 1
        known = 1 if column.state == FLAG else int(column.width) - 1
    # Three slots can be partitioned in the same three ways, whether they are ordered or not.
    return SUBSETS if column.categorical and known > 1 else ORDERED, known + 2


@inline
def _gains(best: Any, bound: Any, unsplit: float, n: float) -> tuple[Any, Any]:
    """The rows of `Bench.gains`, from purities."""
    found = where(best == -math.inf, best, where(best > unsplit, best - unsplit, 0.0) / n)
    return found, where(bound > unsplit, bound - unsplit, 0.0) / n


@helper
def best_candidate(t: Tree, b: Bench, leaf: int, a: int, classes: int) -> int:
    """Find a column's best candidate, and return its number of branches: 0 if all go one way.

    Sets `b.side` and the column's `b.gains`, and `b.table` unless the slots are ordered.
    """
    head, n = t.head[0], float(t.leaves[leaf].n)
    entropy, branches, best, bound = head.entropy, 2, -math.inf, -math.inf
    family, slots = family_of(t, leaf, a)
    if family == ORDERED:
        best, chosen, missing_left = _best_threshold(t, b, leaf, a, slots - 2, classes)
        store(b.side, 0, LANES, convert(indices() > chosen, np.int32))
        b.side[slots - 1] = not missing_left
    else:
        tabulate(t, b, leaf, a, slots, classes)
        present = 0
        for slot in range(slots):
            b.side[slot], b.ranked[present] = 1 if family == SUBSETS else NONE, slot
            present += b.table[-1][slot] > 0
        exact = head.rule != CERTIFIED or not math.isnan(head.tolerance)
        if present > 1 and family == SINGLE:
            best, branches = (
                _one_branch_each(b, present, classes, entropy),
                slots - 2 if head.dtfs else present,
            )
            for j in range(branches):
                b.side[j if head.dtfs else b.ranked[j]] = j
        elif present > 1:
            if classes > 2 and present <= (EXHAUSTIVE if exact else 4):
                best = _try_all(b, present, classes, n, entropy)
            else:
                best = _try_sorted(b, present, classes, n, entropy)
                bound = _one_branch_each(b, present, classes, entropy) if classes > 2 and exact else best
            _name_the_smaller_side(b, present, n)
    b.gains[0, a], b.gains[1, a] = _gains(best, max(best, bound), b.unsplit[0], n)
    return branches if best > -math.inf else 0


@inline
def _survey_flags(t: Tree, b: Bench, leaf: int, classes: int) -> None:
    """The gains of all flags in one sweep, as they are counted. Other columns' come out as nonsense."""
    n, entropy = float(t.leaves[leaf].n), t.head[0].entropy
    for a in range(0, len(t.columns), LANES):
        cuts, count = (spread(0.0), spread(0.0), spread(0.0)), len(t.columns) - a
        for j in range(classes):
            ones = load(t.planes[t.plane_of[leaf, b.classes[j]]], 1 + a, count)
            cuts = _with_class(cuts, convert(ones, np.float64), b.sums[TOTAL, j], entropy)
        purities = _cut_purity(cuts, n, entropy)
        for row, gains in enumerate(_gains(purities, purities, b.unsplit[0], n)):
            store(b.gains[row], a, count, gains)


@divided
def _survey_bins(part: Part, t: Tree, b: Bench, leaf: int, classes: int) -> None:
    for position in range(*span(part, 0, t.head[0].numeric)):
        a = t.order[position]
        best = _best_threshold(t, b, leaf, a, t.known[leaf, a], classes)[0]
        b.gains[0, a], b.gains[1, a] = _gains(best, best, b.unsplit[0], float(t.leaves[leaf].n))


@helper
def survey(t: Tree, b: Bench, leaf: int, classes: int) -> None:
    """Set the `b.gains` of every column that the round has."""
    head = t.head[0]
    if head.stored > head.wide:
        _survey_flags(t, b, leaf, classes)
    if not head.dtfs:
        _survey_bins(b.crew, t, b, leaf, classes)
    for position in range(0 if head.dtfs else head.numeric, len(t.columns)):
        a = t.order[position]
        if t.known[leaf, a] == NONE:
            b.gains[0, a] = b.gains[1, a] = -math.inf
        elif not t.flags[a]:
            best_candidate(t, b, leaf, a, classes)


@helper
def merge(b: Bench, slots: int, branches: int, classes: int) -> None:
    """Add the slots up by side, into `b.merged`."""
    sizes = b.merged[-1]
    b.merged[:classes, :branches] = sizes[:branches] = 0.0
    for slot in range(slots):
        side = b.side[slot]
        if side != NONE:
            sizes[side] += b.table[-1][slot]
            for k in range(classes):
                b.merged[k, side] += b.table[k, slot]


@inline
def information(b: Bench, branches: int, classes: int, n: int) -> float:
    """N times the mutual information of branch and class in `b.merged`, in nats."""
    total = 0.0
    for k in range(classes):
        for v in range(branches):
            if b.merged[k, v] > 0:
                total += b.merged[k, v] * math.log(b.merged[k, v] * n / (b.merged[-1][v] * b.sums[TOTAL, k]))
    return total
