"""Making a place for what a row has that is new: a class, a column, a category, or a kind of number.

Only the storage changes: each leaf keeps its counts and its candidates. Columns lie in a histogram in their
own order, so a new column seldom moves any other.
"""

import math

import numpy as np

from ..jit.compilation import helper, inline, kernel, vectorised
from ..jit.lanes import LANES, convert, first, load
from .bayes import FIRST_WEIGHT
from .histogram import count_in, list_present
from .layout import (
    BINS,
    CATEGORICAL_FLAG,
    DENSE,
    EMPTY,
    FLAG,
    HISTOGRAMS,
    LEAVES,
    NONE,
    NUMERIC_FLAG,
    PER_TEST,
    SAMPLE,
    WIDE,
    Array,
    Record,
    Scratch,
    Tree,
    Vector,
    Workspace,
)


@vectorised
def _highest(y: Array) -> int:
    highest = 0
    for i in range(len(y)):
        highest = max(highest, y[i])
    return highest


@vectorised
def all_bits(rows: Array) -> bool:
    bits = True
    for x in rows.flat:
        bits &= (x == 0) | (x == 1)
    return bits


@helper
def _first_change(tree: Tree, scratch: Scratch, row: Vector) -> int:
    """The first sparse column that cannot store a row's value; else the number of columns."""
    lowest = int(tree.head[0].columns)
    for a in scratch.present[: list_present(tree, scratch, row)]:
        lowest = min(lowest, int(a)) if row[a] >= tree.limits[a] else lowest
    return lowest


@inline
def _dense_fit(tree: Tree, rows: Array) -> bool:
    head, fit = tree.head[0], True
    if head.n_flags == rows.shape[1]:
        return all_bits(rows)
    for a in range(0, head.dense if head.numeric < head.dense else 0, LANES):
        count = head.dense - a
        flags, limits = load(tree.flags, a, LANES) != 0, load(tree.limits, a, LANES)
        for i in range(len(rows)):
            x = convert(load(rows[i], a, count), np.float64)
            fit &= first((x >= limits) | (flags & (x != 0) & (x != 1))) >= min(count, LANES)
    return fit


@inline
def _all_fit(tree: Tree, scratch: Scratch, rows: Array, y: Array) -> bool:
    head = tree.head[0]
    fit = rows.shape[1] == head.columns and max(_highest(y) + 1, head.declared) <= head.classes
    for i in range(len(rows) if head.columns > head.dense else 0):
        fit = fit and _first_change(tree, scratch, rows[i]) == head.columns
    return fit and _dense_fit(tree, rows)


@inline
def first_misfit(tree: Tree, scratch: Scratch, X: Array, y: Array, start: int, stop: int) -> int:
    """The first row that the tree has no place for; else `stop`."""
    size = stop - start
    while size and start < stop:  # all the rows at once, and if that fails, by halves
        end = min(start + size, stop)
        start, size = (
            (end, size) if _all_fit(tree, scratch, X[start:end], y[start:end]) else (start, size // 2)
        )
    return start


@inline
def _fit(head: Record, column: Record, x: float, categorical: bool, classes: int) -> None:
    """Let a column store x as well as all that it holds."""
    if column.state == EMPTY and not math.isnan(x):
        column.categorical, column.seen = categorical, head.rows == 0  # its first code is 0
        column.state = FLAG if head.rows == 0 and not head.dtfs else WIDE
    if column.state == FLAG and x != 0 and x != 1:
        column.state, column.seen = WIDE, 2
    if column.state != WIDE:
        slots = 2 if column.state == FLAG else 0
    elif column.categorical:
        slots = 4
        while slots <= x:
            slots *= 2
        slots = min(max(slots, column.width - 1), head.codes)
    else:  # DTFS has a slot for the mean of each class in a sample
        slots = max(min(classes, head.codes), column.width - 1) if head.dtfs else BINS
    column.width, column.top = slots + 1, math.inf if head.dtfs and slots >= head.codes else slots - 1


@helper
def _plan(tree: Tree, columns: Array, start: int, row: Vector, categorical: Array) -> None:
    """Fit and place the columns from `start` on, and note the sizes that they need."""
    head, wanted, flags = tree.head[0], tree.wanted[0], False
    wanted.cells, wanted.edges, wanted.slots = head.cells, head.edges, head.slots
    for a in range(start, wanted.columns):
        columns[a] = tree.columns[a]
        _fit(head, columns[a], row[a], categorical[a], wanted.classes)
        wanted.slots, flags = max(wanted.slots, int(columns[a].width)), flags or columns[a].state == FLAG
    if start == 0:  # flags are counted in one pass over the row, so then every dense column has a cell
        wanted.cells, wanted.edges = 1 + flags * wanted.dense, 0
    elif start < head.columns:
        wanted.cells, wanted.edges = tree.columns[start].offset, tree.columns[start].edge
    for a in range(start, wanted.columns):
        column = columns[a]
        column.offset, column.edge = 1 + a if column.state == FLAG else wanted.cells, wanted.edges
        if column.state == WIDE:
            wanted.cells += column.width
            wanted.edges += column.width - 1 if head.dtfs or not column.categorical else 0
    wanted.sample = SAMPLE if wanted.edges and not head.dtfs else head.sample


@helper
def _move_counts(tree: Tree, workspace: Workspace, histograms: Array, start: int) -> None:
    head, wanted, old = tree.head[0], tree.wanted[0], workspace.cells
    low = 1 if start == 0 else tree.columns[start].offset if start < head.columns else head.cells
    for h in range(len(histograms)):
        new = histograms[h]
        old[0] = new[0]
        for cell in range(low, max(head.cells, wanted.cells)):
            old[cell], new[cell] = new[cell], 0
        for a in range(start, wanted.columns):
            was, column = tree.columns[a], workspace.columns[a]
            if column.state == FLAG:
                new[column.offset] = old[was.offset]
            elif column.state == WIDE:
                for slot in range(was.width - 1):
                    new[column.offset + slot] = max(count_in(old, was, slot), 0.0)
                new[column.offset + column.width - 1] = count_in(old, was, was.width - 1)


@inline
def _move_leaf(tree: Tree, workspace: Workspace, leaf: int, start: int) -> None:
    head, wanted, state = tree.head[0], tree.wanted[0], tree.leaves[leaf]
    edges, end = tree.edges[leaf], wanted.edges
    for a in range(wanted.columns - 1, start - 1, -1):  # edges only ever move up
        was, column = tree.columns[a], workspace.columns[a]
        for slot in range(end - column.edge - 1, -1, -1):
            kept = was.state == WIDE and slot < was.width - 1
            edges[column.edge + slot] = edges[was.edge + slot] if kept else math.inf
        if was.state == FLAG and end > column.edge:
            edges[column.edge] = 0
        end = int(column.edge)
    tree.n_slots[leaf, head.columns : wanted.columns] = NONE if head.dtfs else 0
    tree.weights[leaf, head.dense : wanted.dense] = FIRST_WEIGHT
    tree.sample[leaf, : min(state.sampled, head.sample), head.columns : wanted.columns] = math.nan
    tree.histogram_of[leaf, head.classes : wanted.classes] = NONE
    if head.rule == PER_TEST and wanted.classes > head.classes:
        state.due = state.n + 1  # epsilon may depend on the number of classes


@helper
def _adopt(tree: Tree, columns: Array, start: int) -> None:
    """Make the planned columns and sizes the tree's own."""
    head, wanted = tree.head[0], tree.wanted[0]
    head.columns, head.dense, head.classes = wanted.columns, wanted.dense, wanted.classes
    head.cells, head.edges, head.slots, head.sample = wanted.cells, wanted.edges, wanted.slots, wanted.sample
    for a in range(start, head.columns):
        column = tree.columns[a] = columns[a]
        limited = column.state == WIDE and column.categorical
        tree.limits[a] = column.top + 1 if limited else -math.inf if column.state == EMPTY else math.nan
    if start < head.dense:
        head.numeric = head.wide = head.n_flags = head.categorical_flags = 0
        for a in range(head.dense):
            kind = CATEGORICAL_FLAG if tree.columns[a].categorical else NUMERIC_FLAG
            tree.flags[a] = kind if tree.columns[a].state == FLAG else 0
            head.n_flags += tree.flags[a] > 0
            head.categorical_flags |= tree.flags[a] == CATEGORICAL_FLAG
        for categorical in range(2):
            head.numeric = head.wide
            for a in range(head.dense):
                if tree.columns[a].state == WIDE and tree.columns[a].categorical == categorical:
                    tree.wide_columns[head.wide] = a
                    head.wide += 1


@inline
def _within_capacity(tree: Tree, workspace: Workspace) -> bool:
    wanted = tree.wanted[0]
    return (
        (wanted.classes <= tree.totals.shape[1])
        & (wanted.cells <= tree.histograms.shape[1])
        & (wanted.edges <= tree.edges.shape[1])
        & (wanted.slots + 2 <= len(workspace.side))
        & (wanted.sample <= tree.sample.shape[1])
    )


@helper
def widen(tree: Tree, scratch: Scratch, workspace: Workspace, X: Array, k: int, categorical: Array) -> bool:
    """Give the one row of X, and class k, a place. If the arrays lack the room, note what is wanted."""
    head, wanted, row = tree.head[0], tree.wanted[0], X[0]
    wanted.columns, wanted.classes = len(row), max(k + 1, head.classes, head.declared)
    wanted.dense = len(row) if head.rows == 0 or head.dtfs else max(head.dense, min(len(row), DENSE))
    if wanted.columns > len(tree.columns) or wanted.dense > len(tree.wide_columns):
        return False
    more_means = head.dtfs and min(wanted.classes, head.codes) > head.classes
    shifted = more_means or (head.n_flags and wanted.dense > head.dense)
    start = 0 if shifted or not _dense_fit(tree, X) else _first_change(tree, scratch, row)
    _plan(tree, workspace.columns, start, row, categorical)
    if not _within_capacity(tree, workspace):
        return False
    used = tree.pools[HISTOGRAMS].used
    _move_counts(tree, workspace, tree.histograms[:used], start)
    _move_counts(tree, workspace, tree.last_met, start)
    _move_counts(tree, workspace, tree.occurrences, start)
    if tree.voting.shape[1]:
        _move_counts(tree, workspace, tree.voting[:used], start)
    if head.bayes:
        _move_counts(tree, workspace, tree.priors[:used], start)
    for leaf in range(tree.pools[LEAVES].used):
        _move_leaf(tree, workspace, leaf, start)
    for a in range(head.columns, wanted.columns):
        workspace.columns[a].since = head.rounds
    _adopt(tree, workspace.columns, start)
    return True


@kernel
def lay_out(tree: Tree, row: Array, categorical: Array) -> None:
    """Place the columns of a tree that is being loaded, given a row that they can all store."""
    _plan(tree, tree.columns, 0, row, categorical)
    _adopt(tree, tree.columns, 0)
