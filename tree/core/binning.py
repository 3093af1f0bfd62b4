"""Bin edges: drawing them from a leaf's latest rows, and noticing when they have gone stale.

A new round's edges are quantiles of rows that came before it, together with the edges of the round
before. They follow the data at any scale, and get finer with every split. Each is rounded, as
far as the next value allows, so that a saved model's edges are no list of its rows' values.
"""

import math

import numpy as np

from ..jit.compilation import helper, inline
from ..jit.lanes import LANES, load, total, where
from .histogram import bin_of, count_in
from .layout import BINS, CERTIFIED, COMMON, NONE, SAMPLE, WIDE, Array, Tree, unsigned

WORTH_A_ROUND = 256  # examples that spare edges or slots could tell apart
_UNITS = 301
_POWERS = np.array([float(f"1e{place - _UNITS}") for place in range(2 * _UNITS)])


@inline
def _sort(values: Array, out: Array, count: int) -> None:
    """Write each value at its rank. Equal values share one, and leave NaN after it."""
    out[:count], values[count : count + LANES] = math.nan, math.inf
    for x in values[:count]:
        rank = 0
        for j in range(0, count, LANES):
            rank += total(load(values, j, LANES) < x)
        out[rank] = x


@inline
def _rounded_to(x: float, place: int) -> float:
    """x rounded up to a multiple of 10 ** place. Dividing by a power of 10 gives the float nearest to it."""
    steps = x * _POWERS[_UNITS - place]
    whole = np.ceil(steps - abs(steps) * 4e-16)
    return whole * _POWERS[_UNITS + max(place, 0)] / _POWERS[_UNITS - min(place, 0)] + 0.0


@inline
def _rounded(x: float, limit: float) -> float:
    """x rounded up, but below a limit, to the first digit of their gap or the one before; else x itself."""
    gap = min(max(limit - x, 1e-299), 1e299)
    place = ((np.float64(gap).view(np.int64) >> 52) - 1023) * 78913 >> 18  # its exponent, times log10(2)
    place += gap >= _POWERS[_UNITS + place + 1]
    coarse, fine = _rounded_to(x, place + 1), _rounded_to(x, place)
    return where((x <= coarse) & (coarse < limit), coarse, where((x <= fine) & (fine < limit), fine, x))


@helper
def quantiles(keys: Array, count: int, edges: Array) -> int:
    """Choose edges among the first `count` of keys[0], and return how many.

    A value that is repeated counts for at most one bin, so that it does not use up the edges.
    """
    values, repeats = keys[1], keys[0]
    _sort(keys[0], values, count)
    distinct = 0
    for j in range(count):
        if not math.isnan(values[j]):
            values[distinct], repeats[distinct] = values[j], 0.0
            distinct += 1
        repeats[distinct - 1] += 1
    cap = whole = float(count)
    for _ in range(3 if distinct < count else 0):
        cap, whole = max(whole / BINS, 1.0), 0.0
        for j in range(distinct):
            whole += min(repeats[j], cap)
    chosen, running = 0, 0.0
    for j in range(distinct):
        running += min(repeats[j], cap)
        few_left = distinct - j <= BINS - 1 - chosen
        if chosen < BINS - 1 and (few_left or running * (BINS - 1) >= (chosen + 0.5) * whole):
            x, below = values[j], values[j - 1] if j else 0.0
            limit = values[j + 1] if j + 1 < distinct else x + abs(x - below)
            edges[chosen] = x if repeats[j] >= COMMON or x == -math.inf else _rounded(x, limit)
            chosen += 1
    return chosen


@inline
def draw_edges(tree: Tree, keys: Array, old: int, new: int, a: int, first: int, last: int) -> int:
    """Edges for column a of a new leaf, which takes over bins first..last of an old one."""
    start, count = tree.columns[a].edge, 0
    for row in range(min(tree.leaves[new].sampled, SAMPLE)):
        keys[0, count] = tree.sample[new, row, a]
        count += keys[0, count] < math.inf
    for slot in range(first, min(last, tree.n_slots[old, a])):
        keys[0, count] = tree.edges[old, start + slot]
        count += 1
    return quantiles(keys, count, tree.edges[new, start : start + BINS]) if count else 0


@inline
def _largest_bin(tree: Tree, leaf: int, a: int, keys: Array) -> float:
    """The largest share of the sample that one bin holds, unless it is all one repeated value."""
    sampled = tree.leaves[leaf].sampled
    rows, start, edges = min(sampled, SAMPLE), tree.columns[a].edge, tree.edges[leaf]
    firsts, off_first, off_edge = keys[0, :BINS], keys[1, :BINS], keys[1, BINS : 2 * BINS]
    firsts[:], keys[1, : 2 * BINS], most = math.nan, 0.0, 0.0
    for age in range(rows, 0, -1):
        x = tree.sample[leaf, unsigned((sampled - age) % SAMPLE), a]
        if not math.isnan(x):
            j = unsigned(bin_of(edges, start, x))
            firsts[j] = x if math.isnan(firsts[j]) else firsts[j]
            off_first[j] += x != firsts[j]
            off_edge[j] += x != edges[start + j]
    for j in range(BINS):
        most = max(most, min(off_first[j], off_edge[j]))
    return most / max(rows, 1)


@inline
def _unknown_share(tree: Tree, leaf: int, a: int) -> float:
    """The share of the examples whose category was unknown when the round began."""
    column, count = tree.columns[a], 0.0
    for h in tree.histogram_of[leaf, : tree.head[0].classes]:
        if h != NONE:
            for slot in range(tree.n_slots[leaf, a], column.seen):
                count += count_in(tree.histograms[h], column, slot)
    return count / tree.leaves[leaf].n if column.seen > tree.n_slots[leaf, a] + 1 else 0.0


@helper
def stale(tree: Tree, leaf: int, keys: Array) -> bool:
    """Whether new candidates would be worth starting the counts again."""
    head, state = tree.head[0], tree.leaves[leaf]
    if state.columns < head.columns:
        return True
    quick = head.rule == CERTIFIED and math.isnan(head.tolerance)  # other tests need long rounds
    for a in range(head.columns):
        column = tree.columns[a]
        if head.rule == CERTIFIED and tree.n_slots[leaf, a] == NONE:  # an eviction took it out of the round
            return True
        if column.state == WIDE and (head.rule == CERTIFIED or not column.categorical):
            lost = _unknown_share(tree, leaf, a) if column.categorical else _largest_bin(tree, leaf, a, keys)
            spare = quick and (column.categorical or tree.n_slots[leaf, a] < BINS // 2)
            if lost > 0.4 or (spare and lost * state.n > WORTH_A_ROUND):
                return True
    return False
