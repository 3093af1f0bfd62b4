"""The best way to send a categorical column's slots to two branches: Equation 34 of the paper.

Each search reads `Workspace.table` for the first `present` slots of `Workspace.ranked`, writes their `side`,
and returns the purity.
"""

import math

from ..jit.compilation import helper, inline
from ..jit.lanes import LANES, Lanes, first, greatest, indices, spread, where
from .criteria import cut_purity, purity, term, with_class
from .layout import NONE, ROUNDING, Array, Workspace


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
def _members(workspace: Workspace, row: int, present: int, at: int) -> Lanes:
    """A row's sum over each subset of the slots, in Gray's order from `at` on. The last slot is in none."""
    total = spread(0.0)
    for j in range(present - 1):
        member = ((indices() + (at + (1 << j))) & (2 << j)) != 0
        total = total + where(member, workspace.table[row, workspace.ranked[j]], 0.0)
    return total


@inline
def try_all(workspace: Workspace, present: int, criterion: int) -> float:
    """Every partition. Of those that tie, the first wins."""
    best, chosen, counted = -math.inf, 0, workspace.counted[0]
    for at in range(0, 1 << (present - 1), LANES):
        cut, size = (spread(0.0), spread(0.0), spread(0.0)), _members(workspace, -1, present, at)
        for k in range(counted.classes):
            left = _members(workspace, k, present, at)
            cut = with_class(cut, left, workspace.totals[k], size, counted.n, criterion)
        purities = cut_purity(cut, counted.n, criterion)
        while greatest(purities) > best + ROUNDING * counted.n:
            lane = first(purities > best + ROUNDING * counted.n)
            best, chosen = greatest(where(indices() == lane, purities, -math.inf)), at + lane
    for j in range(present):
        workspace.side[workspace.ranked[j]] = 1 - ((chosen ^ chosen >> 1) >> j & 1)
    return best


@inline
def _move_left(workspace: Workspace, slot: int, size: float, criterion: int) -> float:
    """Move a slot to the left side, which then has this size. Returns the purity of the two sides."""
    cut, counted = (0.0, 0.0, 0.0), workspace.counted[0]
    for k in range(counted.classes):
        workspace.left[k] += workspace.table[k, slot]
        cut = with_class(cut, workspace.left[k], workspace.totals[k], size, counted.n, criterion)
    return cut_purity(cut, counted.n, criterion)


@inline
def try_sorted(workspace: Workspace, present: int, criterion: int) -> float:
    """The cuts of the slots sorted by a common class's share. For two classes, one of them is the best."""
    best, counted, ranked = -math.inf, workspace.counted[0], workspace.ranked
    for by in range(1 if counted.classes == 2 else 3):
        for slot in ranked[:present]:
            workspace.keys[0, slot] = workspace.table[by, slot] / workspace.table[-1, slot]
        sort_by(workspace.keys[0], ranked, present)
        workspace.left[: counted.classes], size, cut = 0.0, 0.0, NONE
        for j in range(present - 1):
            size += workspace.table[-1, ranked[j]]
            found = _move_left(workspace, ranked[j], size, criterion)
            if found > best + ROUNDING * counted.n:
                best, cut = found, j
        for j in range(present if cut != NONE else 0):
            workspace.side[ranked[j]] = j > cut
    return best


@inline
def one_branch_each(workspace: Workspace, present: int, criterion: int) -> float:
    """The purity with a branch for each slot, which no partition beats. It writes no side."""
    whole = 0.0
    for slot in workspace.ranked[:present]:
        terms = 0.0
        for k in range(workspace.counted[0].classes):
            terms += term(workspace.table[k, slot], workspace.table[-1, slot], criterion)
        whole += purity(terms, workspace.table[-1, slot], criterion)
    return whole


@inline
def put_smaller_side_first(workspace: Workspace, present: int) -> None:
    """Make side 0 the one with fewer slots, or else fewer examples. Empty slots are on side 1."""
    slots, examples, side = 0, 0.0, workspace.side
    for slot in workspace.ranked[:present]:
        sign = 1 - 2 * side[slot]
        slots, examples = slots + sign, examples + sign * workspace.table[-1, slot]
    for slot in workspace.ranked[: present if (slots, examples) > (0, 0.0) else 0]:
        side[slot] = 1 - side[slot]
