"""Where a row falls in a leaf's planes, and adding it there."""

import numpy as np

from .jit import inline
from .layout import BINS, Array, Tree, Vector
from .machine import bin_of


@inline
def numeric_cell(t: Tree, leaf: int, position: int, row: Vector) -> np.uintp:
    """The cell for the numeric column at a position of `Tree.order`."""
    a = t.order[position]
    return np.uintp(t.columns[a].offset + bin_of(t.edges, leaf, position * BINS, row[a]))


@inline
def add_row(t: Tree, leaf: int, cells: Array, row: Array, amount: float) -> None:
    """Add a row that fits the columns to one of a leaf's planes, or to its priors."""
    head = t.head[0]
    cells[0] += amount
    if head.stored > head.wide:
        ones = cells[1:]
        for a in range(len(t.flags)):
            ones[a] += amount * (row[a] == 1)
    for position in range(head.numeric):
        cells[numeric_cell(t, leaf, position, row)] += amount
    for a in t.order[head.numeric : head.wide]:
        x, column = row[a], t.columns[a]
        if x == x:
            cells[np.uintp(column.offset + int(x))] += amount
            column.seen = max(column.seen, int(x) + 1)
        else:
            cells[np.uintp(column.offset + column.width - 1)] += amount
