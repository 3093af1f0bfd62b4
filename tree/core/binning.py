"""Bin edges: drawing them from a leaf's latest rows, and noticing when they have gone stale.

A new round's edges are quantiles of rows that came before it, together with the edges of the round
before. They follow the data at any scale, and get finer with every split.
"""

import math

from ..jit.compilation import helper, inline
from ..jit.lanes import greatest, indices, load, spread, total, where
from .counting import bin_of
from .crew import Part, divided, span
from .layout import BINS, CERTIFIED, LANES, NONE, WIDE, Array, Bench, Tree
from .pools import cell

SAMPLE = 64  # rows that a leaf keeps
WORTH_A_ROUND = 256  # examples that spare edges or slots could tell apart


@inline
def _sort(values: Array, out: Array, count: int) -> None:
    """Write each value at its rank. Equal values share one, and leave NaN after it."""
    out[:count], values[count : count + LANES] = math.nan, math.inf
    for x in values[:count]:
        rank = 0
        for j in range(0, count, LANES):
            rank += total(load(values, j, LANES) < x)
        out[rank] = x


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
    for _ in range(3):
        cap, whole = max(whole / BINS, 1.0), 0.0
        for j in range(distinct):
            whole += min(repeats[j], cap)
    chosen, running = 0, 0.0
    for j in range(distinct):
        running += min(repeats[j], cap)
        few_left = distinct - j <= BINS - 1 - chosen
        if chosen < BINS - 1 and (few_left or running * (BINS - 1) >= (chosen + 0.5) * whole):
            edges[chosen] = values[j]
            chosen += 1
    return chosen


@inline
def draw_edges(t: Tree, keys: Array, old: int, new: int, a: int, first: int, last: int) -> int:
    """Edges for column a of a new leaf, which takes over bins first..last of an old one."""
    start, count = t.columns[a].edge, 0
    for row in range(min(t.leaves[new].stored, SAMPLE)):
        keys[0, count] = t.sample[new, row, a]
        count += keys[0, count] < math.inf
    for slot in range(first, min(last, t.known[old, a])):
        keys[0, count] = t.edges[old, start + slot]
        count += 1
    return quantiles(keys, count, t.edges[new, start : start + BINS])


@inline
def _blurred(t: Tree, leaf: int, a: int) -> float:
    """The largest share of the sample that one bin holds, unless it is all one repeated value."""
    rows, start = min(t.leaves[leaf].stored, SAMPLE), t.columns[a].edge
    edges = load(t.edges[leaf], start, BINS)
    firsts, off_first, off_edge = spread(math.nan), spread(0.0), spread(0.0)
    for row in range(rows):
        x = t.sample[leaf, row, a]
        inside = indices() == bin_of(t.edges[leaf], start, x)
        firsts = where(inside & (firsts != firsts), x, firsts)
        off_first = where(inside & (firsts != x), off_first + 1, off_first)
        off_edge = where(inside & (edges != x), off_edge + 1, off_edge)
    return greatest(where(off_first < off_edge, off_first, off_edge)) / max(rows, 1)


@inline
def _unknown(t: Tree, leaf: int, a: int) -> float:
    """The share of the examples whose category was unknown when the round began."""
    column, count = t.columns[a], 0.0
    for p in t.plane_of[leaf]:
        if p != NONE:
            for slot in range(t.known[leaf, a], column.seen):
                count += cell(t.planes, p, column, slot)
    return count / t.leaves[leaf].n if column.seen > t.known[leaf, a] + 1 else 0.0


@divided
def _find_stale(part: Part, t: Tree, b: Bench, leaf: int) -> None:
    n, rule = t.leaves[leaf].n, t.head[0].rule
    quick = rule == CERTIFIED and math.isnan(t.head[0].tolerance)  # other tests need long rounds
    for a in range(*span(part, 0, len(t.columns))):
        column = t.columns[a]
        if column.state == WIDE and (rule == CERTIFIED or not column.categorical):
            lost = _unknown(t, leaf, a) if column.categorical else _blurred(t, leaf, a)
            spare = quick and (column.categorical or t.known[leaf, a] < BINS // 2)
            if lost > 0.4 or (spare and lost * n > WORTH_A_ROUND):
                b.stale[0] = True
                return


@helper
def stale(t: Tree, b: Bench, leaf: int) -> bool:
    """Whether new candidates would be worth starting the counts again."""
    b.stale[0] = t.leaves[leaf].columns < len(t.columns)
    if not b.stale[0]:
        _find_stale(b.crew, t, b, leaf)
    return b.stale[0]
