"""Where a row falls in a leaf's planes, and adding it there."""

from .jit import inline
from .lanes import load, store, total, where
from .layout import BINS, LANES, Array, Scratch, Tree, Vector


@inline
def bin_of(edges: Vector, start: int, x: float) -> int:
    """How many of BINS edges x is not at or below: its bin, or BINS if it is NaN."""
    return BINS - total(load(edges, start, BINS) >= x)


@inline
def locate(t: Tree, w: Scratch, leaf: int, row: Vector) -> None:
    """Put the cell of each WIDE column in `w.cells`. A category that has no cell gets the class's own."""
    head, edges = t.head[0], t.edges[leaf]
    start = 1 + len(t.columns) * (head.stored > head.wide)  # the numeric columns' cells follow the flags'
    for position in range(head.numeric):
        a = t.order[position]
        w.cells[a] = start + position * (BINS + 1) + bin_of(edges, position * BINS, row[a])
    for position in range(head.numeric, head.wide):
        a = t.order[position]
        x, column = float(row[a]), t.columns[a]
        slot = int(where(x <= column.top, x, column.top + 1))
        w.cells[a] = where(x > column.top, 0, column.offset + slot)


@inline
def add_row(t: Tree, w: Scratch, plane: Array, row: Vector, amount: float) -> None:
    """Add a located row that fits the columns to a plane, or to its priors."""
    head, one = t.head[0], plane.dtype.type(amount)
    plane[0] += one
    for a in range(0, len(row) if head.stored > head.wide else 0, LANES):
        ones, count = load(plane, 1 + a, len(row) - a), len(row) - a
        store(plane, 1 + a, count, where(load(row, a, count) == 1, ones + one, ones))
    for position in range(head.numeric):
        plane[w.cells[t.order[position]]] += one
    for position in range(head.numeric, head.wide):
        a = t.order[position]
        plane[w.cells[a]] += one
        if row[a] >= t.columns[a].seen:
            t.columns[a].seen = int(row[a]) + 1
