"""Each column's best candidate split of a leaf.

`tabulate` lays a column's counts out by slot and class. Its last two slots are the *rest* (above the
last edge, or categories that were unknown when the round began) and the missing values. A candidate
is a `side` for each slot, and `merge` adds the slots up into its branch-by-class table.
"""

import math

from .jit import helper, inline
from .layout import (
    CERTIFIED,
    FLAG,
    NONE,
    ORDERED,
    PER_TEST,
    ROUNDING,
    SINGLE,
    SUBSETS,
    Array,
    Bench,
    Tree,
)
from .pools import cell

EXHAUSTIVE = 12  # with more than two classes, the most values whose partitions are all tried
TOTAL, LEFT, RIGHT = range(3)  # rows of Bench.sums


@inline
def _purity(table: Array, row: int, classes: int, entropy: bool) -> float:
    """A row's size times minus its impurity, up to a term that cancels in a gain."""
    n = total = 0.0
    for k in range(classes):
        count = table[row, k]
        n += count
        if entropy:
            total += count * math.log2(count) if count > 0 else 0.0
        else:
            total += count * count
    return 0.0 if n == 0 else total - n * math.log2(n) if entropy else total / n


@inline
def size(table: Array, row: int, classes: int) -> float:
    total = 0.0
    for k in range(classes):
        total += table[row, k]
    return total


@inline
def _move(b: Bench, slot: int, classes: int, sign: float) -> None:
    """Move a slot from the right to the left, or back."""
    for k in range(classes):
        b.sums[LEFT, k] += sign * b.table[slot, k]
        b.sums[RIGHT, k] -= sign * b.table[slot, k]


@inline
def _all_right(b: Bench, classes: int) -> None:
    for k in range(classes):
        b.sums[LEFT, k], b.sums[RIGHT, k] = 0.0, b.sums[TOTAL, k]


@inline
def _both(b: Bench, classes: int, entropy: bool) -> float:
    return _purity(b.sums, LEFT, classes, entropy) + _purity(b.sums, RIGHT, classes, entropy)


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


@inline
def _best_threshold(b: Bench, slots: int, classes: int, entropy: bool, tie: float) -> float:
    """The best cut of ordered slots, with the missing values on either side or on their own."""
    missing, best, cut, missing_left = slots - 1, -math.inf, 0, False
    absent, n = size(b.table, missing, classes), size(b.sums, TOTAL, classes)
    for left in range(2 if absent else 1):
        _all_right(b, classes)
        _move(b, missing, classes, left)
        below = 0.0
        for slot in range(missing):
            here = size(b.table, slot, classes)
            below += here
            if here and below + left * absent < n:
                _move(b, slot, classes, 1.0)
                purity = _both(b, classes, entropy)
                if purity > best + tie:
                    best, cut, missing_left = purity, slot, left == 1 if absent else 2 * below > n
    for slot in range(missing):
        b.side[slot] = slot > cut
    b.side[missing] = not missing_left
    return best


@inline
def _try_all(b: Bench, present: int, classes: int, entropy: bool, tie: float) -> float:
    """Eq. 34 by trying every partition, in the Gray order that moves one slot at a time."""
    best, chosen, members = -math.inf, 0, 0
    _all_right(b, classes)
    for count in range(1, 1 << (present - 1)):
        j = 0
        while not count >> j & 1:
            j += 1
        members ^= 1 << j
        _move(b, b.ranked[j], classes, 1.0 if members >> j & 1 else -1.0)
        purity = _both(b, classes, entropy)
        if purity > best + tie:
            best, chosen = purity, members
    for j in range(present):
        b.side[b.ranked[j]] = 1 - (chosen >> j & 1)
    return best


@inline
def _try_sorted(b: Bench, present: int, classes: int, entropy: bool, tie: float) -> float:
    """The best cut of the slots sorted by a common class's share: Eq. 34 itself for two classes."""
    best = -math.inf
    for k in range(1 if classes == 2 else min(classes, 3)):
        for slot in b.ranked[:present]:
            b.keys[0, slot] = b.table[slot, k] / size(b.table, slot, classes)
        sort_by(b.keys[0], b.ranked, present)
        _all_right(b, classes)
        cut = NONE
        for j in range(present - 1):
            _move(b, b.ranked[j], classes, 1.0)
            purity = _both(b, classes, entropy)
            if purity > best + tie:
                best, cut = purity, j
        if cut != NONE:
            for j in range(present):
                b.side[b.ranked[j]] = j > cut
    return best


@inline
def _name_the_smaller_side(b: Bench, slots: int, present: int, classes: int) -> None:
    """Make side 0 the one with fewer slots, or else fewer examples. Empty slots are on side 1."""
    balance = 0.0
    n = size(b.sums, TOTAL, classes)
    for slot in b.ranked[:present]:
        balance += (1 - 2 * b.side[slot]) * (1 + size(b.table, slot, classes) / (2 * n))
    if balance > 0:
        for slot in b.ranked[:present]:
            b.side[slot] = 1 - b.side[slot]


@inline
def count_classes(t: Tree, b: Bench, leaf: int) -> int:
    """List the classes counted in this round, the commonest first, with their totals."""
    classes = 0
    for k in range(t.plane_of.shape[1]):
        p = t.plane_of[leaf, k]
        if p != NONE and t.planes[p, 0] > 0:
            b.classes[classes], b.keys[0, k] = k, -float(t.planes[p, 0])
            classes += 1
    sort_by(b.keys[0], b.classes, classes)
    for j in range(classes):
        b.sums[TOTAL, j] = -b.keys[0, b.classes[j]]
    return classes


@inline
def _tabulate(t: Tree, b: Bench, leaf: int, a: int, slots: int, classes: int) -> None:
    column = t.columns[a]
    for j in range(classes):
        p = t.plane_of[leaf, b.classes[j]]
        missing = cell(t.planes, p, column, column.width - 1)
        rest = b.sums[TOTAL, j] - missing
        for slot in range(slots - 2):
            b.table[slot, j] = cell(t.planes, p, column, slot)
            rest -= b.table[slot, j]
        b.table[slots - 2, j], b.table[slots - 1, j] = rest, missing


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
def best_candidate(t: Tree, b: Bench, leaf: int, a: int, classes: int) -> int:
    """Find a column's best candidate, and return its number of branches: 0 if all go one way.

    Sets `b.table`, `b.side` and the column's `b.gains`.
    """
    head, n = t.head[0], float(t.leaves[leaf].n)
    entropy, tie = head.entropy, ROUNDING * n
    family, slots = family_of(t, leaf, a)
    _tabulate(t, b, leaf, a, slots, classes)
    branches, best, bound = 2, -math.inf, -math.inf
    if family == ORDERED:
        best = _best_threshold(b, slots, classes, entropy, tie)
    else:
        present, apart = 0, 0.0
        for slot in range(slots):
            b.side[slot] = 1 if family == SUBSETS else NONE
            if size(b.table, slot, classes):
                apart += _purity(b.table, slot, classes, entropy)
                b.ranked[present] = slot
                present += 1
        exact = head.rule != CERTIFIED or not math.isnan(head.tolerance)
        if present > 1 and family == SINGLE:
            best, branches = apart, slots - 2 if head.dtfs else present
            for j in range(branches):
                b.side[j if head.dtfs else b.ranked[j]] = j
        elif present > 1:
            if classes > 2 and present <= (EXHAUSTIVE if exact else 4):
                best = _try_all(b, present, classes, entropy, tie)
            else:
                best = _try_sorted(b, present, classes, entropy, tie)
                bound = apart if classes > 2 else best
            _name_the_smaller_side(b, slots, present, classes)
    if best == -math.inf:
        b.gains[0, a], b.gains[1, a] = -math.inf, 0.0
        return 0
    whole = _purity(b.sums, TOTAL, classes, entropy)
    b.gains[0, a], b.gains[1, a] = max(best - whole, 0.0) / n, max(max(best, bound) - whole, 0.0) / n
    return branches


@helper
def merge(b: Bench, slots: int, branches: int, classes: int) -> None:
    """Add the slots up by side, into `b.merged`."""
    b.merged[:branches, :classes] = 0.0
    for slot in range(slots):
        if b.side[slot] != NONE:
            for k in range(classes):
                b.merged[b.side[slot], k] += b.table[slot, k]


@helper
def information(b: Bench, branches: int, classes: int) -> float:
    """N times the mutual information of branch and class in `b.merged`, in nats."""
    n, total = size(b.sums, TOTAL, classes), 0.0
    for v in range(branches):
        share = size(b.merged, v, classes) / n
        for k in range(classes):
            if b.merged[v, k] > 0:
                total += b.merged[v, k] * math.log(b.merged[v, k] / (share * b.sums[TOTAL, k]))
    return total


@helper
def survey(t: Tree, b: Bench, leaf: int, first: int, last: int, classes: int) -> int:
    """`best_candidate` for a range of columns. Returns the last one's number of branches."""
    branches = 0
    for a in range(first, last):
        if t.known[leaf, a] == NONE:
            b.gains[0, a] = b.gains[1, a] = -math.inf
        else:
            branches = best_candidate(t, b, leaf, a, classes)
    return branches
