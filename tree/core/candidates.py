"""Each column's best candidate split of a leaf.

`Bench.table` holds one column's counts by class and slot. Its last two slots are the *rest* (above
the last edge, or categories that were unknown when the round began) and the missing values. A
candidate is a `side` for each slot, and `merge` adds the slots up into its class-by-branch table.

A group's *purity* is its size times minus its impurity, up to a term that cancels in a gain.
"""

import math

from .jit import helper, inline
from .layout import CERTIFIED, FLAG, NONE, ORDERED, PER_TEST, ROUNDING, SINGLE, SUBSETS, Array, Bench, Tree
from .pools import cell

EXHAUSTIVE = 12  # with more than two classes, the most values whose partitions are all tried
TOTAL, PART = range(2)  # rows of Bench.sums
SIZE, LEFT, RIGHT = range(3)  # rows of Bench.cuts: the size of the left, and each side's summed terms


@inline
def _term(count: float, entropy: bool) -> float:
    if entropy:
        return count * math.log2(count) if count > 0 else 0.0
    return count * count


@inline
def _purity(terms: float, size: float, entropy: bool) -> float:
    """From the sum of `_term` over a group's class counts."""
    return terms - _term(size, True) if entropy else terms / size


@inline
def _clear_cuts(b: Bench, count: int) -> None:
    for j in range(count):
        b.cuts[SIZE, j] = b.cuts[LEFT, j] = b.cuts[RIGHT, j] = 0.0


@inline
def _add_class(b: Bench, j: int, left: float, total: float, entropy: bool) -> None:
    """Add a class to two-way split j: `left` of its `total` examples go left."""
    b.cuts[SIZE, j] += left
    b.cuts[LEFT, j] += _term(left, entropy)
    b.cuts[RIGHT, j] += _term(total - left, entropy)


@inline
def _cut_purity(b: Bench, j: int, n: float, entropy: bool) -> float:
    """The purity of two-way split j; minus infinity if all examples go one way."""
    size = b.cuts[SIZE, j]
    if size == 0 or size == n:
        return -math.inf
    return _purity(b.cuts[LEFT, j], size, entropy) + _purity(b.cuts[RIGHT, j], n - size, entropy)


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
def _best_threshold(b: Bench, slots: int, classes: int, n: float, entropy: bool) -> float:
    """The best cut of ordered slots, with the missing values on either side or on their own."""
    missing, best, cut, missing_left = slots - 1, -math.inf, 0, False
    absent = b.table[-1, missing] > 0
    for with_missing in range(1 + absent):
        _clear_cuts(b, missing)
        for k in range(classes):
            left, total = with_missing * b.table[k, missing], b.sums[TOTAL, k]
            for slot in range(missing):
                left += b.table[k, slot]
                _add_class(b, slot, left, total, entropy)
        for slot in range(missing):
            purity = _cut_purity(b, slot, n, entropy)
            if purity > best + ROUNDING * n:
                best, cut = purity, slot
                missing_left = with_missing == 1 if absent else 2 * b.cuts[SIZE, slot] > n
    for slot in range(missing):
        b.side[slot] = slot > cut
    b.side[missing] = not missing_left
    return best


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
        slot, sign = b.ranked[j], 1.0 if members >> j & 1 else -1.0
        _clear_cuts(b, 1)
        for k in range(classes):
            b.sums[PART, k] += sign * b.table[k, slot]
            _add_class(b, 0, b.sums[PART, k], b.sums[TOTAL, k], entropy)
        purity = _cut_purity(b, 0, n, entropy)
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
            b.keys[0, slot] = b.table[by, slot] / b.table[-1, slot]
        sort_by(b.keys[0], b.ranked, present)
        _clear_cuts(b, present)
        for k in range(classes):
            left, total = 0.0, b.sums[TOTAL, k]
            for j in range(present - 1):
                left += b.table[k, b.ranked[j]]
                _add_class(b, j, left, total, entropy)
        cut = NONE
        for j in range(present - 1):
            purity = _cut_purity(b, j, n, entropy)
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
        purity += _purity(terms, b.table[-1, slot], entropy)
    return purity


@inline
def _name_the_smaller_side(b: Bench, present: int, n: float) -> None:
    """Make side 0 the one with fewer slots, or else fewer examples. Empty slots are on side 1."""
    balance = 0.0
    for slot in b.ranked[:present]:
        balance += (1 - 2 * b.side[slot]) * (1 + b.table[-1, slot] / (2 * n))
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
def _unsplit(b: Bench, classes: int, n: float, entropy: bool) -> float:
    terms = 0.0
    for k in range(classes):
        terms += _term(b.sums[TOTAL, k], entropy)
    return _purity(terms, n, entropy)


@inline
def _note_gain(b: Bench, a: int, best: float, bound: float, unsplit: float, n: float) -> None:
    b.gains[0, a] = best if best == -math.inf else max(best - unsplit, 0.0) / n
    b.gains[1, a] = max(bound - unsplit, 0.0) / n


@inline
def best_candidate(t: Tree, b: Bench, leaf: int, a: int, classes: int) -> int:
    """Find a column's best candidate, and return its number of branches: 0 if all go one way.

    Sets `b.table`, `b.side` and the column's `b.gains`.
    """
    head, n = t.head[0], float(t.leaves[leaf].n)
    entropy, branches, best, bound = head.entropy, 2, -math.inf, -math.inf
    family, slots = family_of(t, leaf, a)
    _tabulate(t, b, leaf, a, slots, classes)
    if family == ORDERED:
        best = _best_threshold(b, slots, classes, n, entropy)
    else:
        present = 0
        for slot in range(slots):
            b.side[slot], b.ranked[present] = 1 if family == SUBSETS else NONE, slot
            present += b.table[-1, slot] > 0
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
    _note_gain(b, a, best, max(best, bound), _unsplit(b, classes, n, entropy), n)
    return branches if best > -math.inf else 0


@inline
def _survey_flags(t: Tree, b: Bench, leaf: int, classes: int) -> None:
    """The gains of all flags in one sweep, as they are counted. Other columns' come out as nonsense."""
    n, entropy, columns = float(t.leaves[leaf].n), t.head[0].entropy, len(t.flags)
    _clear_cuts(b, columns)
    for k in range(classes):
        p, total = t.plane_of[leaf, b.classes[k]], b.sums[TOTAL, k]
        for a in range(columns):
            _add_class(b, a, float(t.planes[p, 1 + a]), total, entropy)
    unsplit = _unsplit(b, classes, n, entropy)
    for a in range(columns):
        purity = _cut_purity(b, a, n, entropy)
        _note_gain(b, a, purity, purity, unsplit, n)


@helper
def survey(t: Tree, b: Bench, leaf: int, classes: int) -> None:
    """Set every column's `b.gains`."""
    if t.head[0].stored > t.head[0].wide:
        _survey_flags(t, b, leaf, classes)
    for a in range(t.leaves[leaf].columns):
        if t.known[leaf, a] == NONE:
            b.gains[0, a] = b.gains[1, a] = -math.inf
        elif not t.flags[a]:
            best_candidate(t, b, leaf, a, classes)


@helper
def merge(b: Bench, slots: int, branches: int, classes: int) -> None:
    """Add the slots up by side, into `b.merged`."""
    for k in range(-1, classes):
        b.merged[k, :branches] = 0.0
        for slot in range(slots):
            if b.side[slot] != NONE:
                b.merged[k, b.side[slot]] += b.table[k, slot]


@inline
def information(b: Bench, branches: int, classes: int, n: int) -> float:
    """N times the mutual information of branch and class in `b.merged`, in nats."""
    total = 0.0
    for k in range(classes):
        for v in range(branches):
            if b.merged[k, v] > 0:
                total += b.merged[k, v] * math.log(b.merged[k, v] * n / (b.merged[-1, v] * b.sums[TOTAL, k]))
    return total
