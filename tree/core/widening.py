"""Choosing how each column is stored, and moving what the leaves hold from one layout to a wider one."""

import math

from ..jit.compilation import inline, kernel
from .layout import BINS, EMPTY, FLAG, WIDE, Array, Record, Records, Tree
from .pools import cell


@inline
def _fit(head: Record, column: Record, x: float, categorical: bool, classes: int, most: int) -> None:
    """Let a column store x as well as all that it holds. A categorical one gets at most `most` codes."""
    if column.state == EMPTY and not math.isnan(x):
        column.categorical, column.seen = categorical, head.rows == 0  # its first code is 0
        column.state = FLAG if head.rows == 0 and not head.dtfs else WIDE
    if column.state == FLAG and x != 0 and x != 1:
        column.state = WIDE
    if column.state != WIDE:
        slots = 2 if column.state == FLAG else 0
    elif column.categorical:
        slots = 4
        while slots <= x:
            slots *= 2
        slots = min(max(slots, column.width - 1), most)
    else:
        slots = classes if head.dtfs else BINS
    column.width, column.top = slots + 1, math.inf if head.dtfs and slots >= most else slots - 1


@inline
def _group(column: Record) -> int:
    """The part of `Tree.order` that a column is in."""
    if column.state == WIDE:
        return int(column.categorical)
    return 2 if column.state == FLAG else 3


@kernel
def lay_out(t: Tree, row: Array, categorical: Array, classes: int, most: int) -> tuple[int, int]:
    """Make the columns fit a row, and place them. Returns the size of a plane, and the edges of a leaf."""
    head, cells = t.head[0], 1
    for a in range(len(row)):
        column = t.columns[a]
        _fit(head, column, row[a], categorical[a], classes, most)
        t.flags[a] = column.state == FLAG
        if column.state == EMPTY:
            t.limits[a] = -math.inf
        elif column.state == FLAG:  # flags are counted in one sweep over the row, so every column has a cell
            cells = 1 + len(row)
        elif column.categorical:
            t.limits[a] = column.top + 1
    placed = head.numeric = head.wide = head.stored = 0
    for group in range(4):
        for a in range(len(row)):
            column = t.columns[a]
            if group == _group(column):
                column.offset = cells if column.state == WIDE else 1 + a
                column.edge = column.offset if head.dtfs else placed * BINS
                cells += int(column.width) if column.state == WIDE else 0
                t.order[placed] = a
                placed += 1
                head.numeric += group < 1
                head.wide += group < 2
                head.stored += group < 3
    return cells, cells if head.dtfs else head.numeric * BINS


@inline
def _move_planes(old: Array, new: Array, before: Records, after: Records, count: int) -> None:
    for p in range(count):
        new[p, 0] = old[p, 0]
        for a in range(len(after)):
            column = after[a]
            if column.state == FLAG:
                new[p, column.offset] = old[p, before[a].offset]
            elif column.state == WIDE and a >= len(before):
                new[p, column.offset + column.width - 1] = old[p, 0]
            elif column.state == WIDE:
                was = before[a]
                for slot in range(was.width - 1):
                    new[p, column.offset + slot] = max(cell(old, p, was, slot), 0.0)
                new[p, column.offset + column.width - 1] = cell(old, p, was, was.width - 1)


@kernel
def move(old: Tree, new: Tree, leaves: int, planes: int) -> None:
    """Fill a wider tree's planes, priors and edges, which are zeros, from so many of another's."""
    head = new.head[0]
    _move_planes(old.planes, new.planes, old.columns, new.columns, planes)
    _move_planes(old.priors, new.priors, old.columns, new.columns, planes if head.bayes else 0)
    for leaf in range(leaves):
        new.edges[leaf, :] = math.inf
        for a in new.order[: head.wide if head.dtfs else head.numeric]:
            start, state = new.columns[a].edge, old.columns[a].state if a < len(old.columns) else EMPTY
            if state == FLAG:
                new.edges[leaf, start] = 0
            elif state == WIDE:
                for slot in range(old.columns[a].width - 1):
                    new.edges[leaf, start + slot] = old.edges[leaf, old.columns[a].edge + slot]
