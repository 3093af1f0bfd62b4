"""Where a row falls in a leaf's planes, and adding it there."""

from typing import Any

import numpy as np

from ..jit.compilation import inline
from ..jit.intrinsics import prefetch
from ..jit.lanes import convert, load, store, total, where
from .crew import Part, divided, span
from .layout import BINS, LANES, LEAVES, PLANES, Array, Scratch, Tree, Vector

CACHE = 1 << 24  # bytes
AHEAD = 8  # rows


@inline
def bin_of(edges: Vector, start: int, x: float) -> int:
    """How many of BINS edges x is not at or below: its bin, or BINS if it is NaN."""
    return BINS - total(load(edges, start, BINS) >= x)


@inline
def _note(cells: Vector, a: int, cell: int, _: Any) -> None:
    cells[a] = cell


@inline
def _add(plane: Vector, _: int, cell: int, amount: Any) -> None:
    plane[cell] += amount


@inline
def _each_cell(part: Part, t: Tree, leaf: int, row: Vector, use: Any, out: Vector, amount: Any) -> None:
    """Call `use` with each WIDE column's cell. With an amount, the row's categories become known."""
    head, edges = t.head[0], t.edges[leaf]
    start = t.columns[t.order[0]].offset if head.numeric else 0  # the numeric columns' cells are adjacent
    for position in range(*span(part, 0, head.numeric)):
        a = t.order[position]
        use(out, a, start + position * (BINS + 1) + bin_of(edges, position * BINS, row[a]), amount)
    for position in range(*span(part, head.numeric, head.wide)):
        a = t.order[position]
        x, column = float(row[a]), t.columns[a]
        slot = int(where(x <= column.top, x, column.top + 1))
        use(out, a, where(x > column.top, 0, column.offset + slot), amount)
        if amount and x >= column.seen:
            column.seen = slot + 1


@divided
def locate(part: Part, t: Tree, w: Scratch, leaf: int, row: Vector) -> None:
    """Put the cell of each WIDE column in `w.cells`. A category that has no cell gets the class's own."""
    _each_cell(part, t, leaf, row, _note, w.cells, 0)


@divided
def add_row(part: Part, t: Tree, leaf: int, plane: Array, row: Vector, amount: float) -> None:
    """Add a row that fits the columns to one of a leaf's planes, or to its priors."""
    head, one = t.head[0], plane.dtype.type(amount)
    if part[0] == 0:
        plane[0] += one
    first, last = span(part, 0, len(row) if head.stored > head.wide else 0)
    for a in range(first, last, LANES):
        ones = load(plane, 1 + a, last - a)
        store(plane, 1 + a, last - a, where(load(row, a, last - a) == 1, ones + one, ones))
    _each_cell(part, t, leaf, row, _add, plane, one)


@inline
def copy_row(row: Vector, kept: Vector, first: int, last: int) -> None:
    """Copy some of a row's values into a sample."""
    for a in range(first, last, LANES):
        store(kept, a, last - a, convert(load(row, a, last - a), np.float64))


@inline
def outgrown(t: Tree) -> bool:
    """Whether the leaves are too many for the processor's own cache."""
    return t.pools[PLANES].live * t.planes.strides[0] + t.pools[LEAVES].live * t.edges.strides[0] > CACHE


@inline
def look_ahead(t: Tree, w: Scratch, y: Array, j: int) -> None:
    """Fetch what the rows after row j of a routed block will touch, in two stages. `y` is their classes."""
    if j + 2 * AHEAD < len(y):
        node, leaf = w.where[j + 2 * AHEAD], t.nodes[w.where[j + AHEAD]].leaf
        prefetch(t.totals, node)
        prefetch(t.leaves, t.nodes[node].leaf)
        prefetch(t.plane_of, t.nodes[node].leaf)
        if leaf >= 0:
            prefetch(t.edges, leaf)
            prefetch(t.planes, int(t.plane_of[leaf, y[j + AHEAD]]))
