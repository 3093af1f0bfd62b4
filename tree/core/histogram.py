"""Where a row falls in a leaf's histograms, adding it there, and reading the counts."""

import numpy as np

from ..jit.compilation import helper, inline
from ..jit.lanes import LANES, convert, indices, load, store, total, where
from .layout import (
    BINS,
    COMMON,
    EMPTY,
    FLAG,
    NONE,
    SAMPLE,
    WIDE,
    Array,
    Record,
    Scratch,
    Tree,
    Vector,
    unsigned,
)
from .pools import histogram_for


@inline
def bin_of(edges: Vector, start: int, x: float) -> int:
    """How many of BINS edges x is not at or below: its bin, or BINS if it is NaN."""
    above = 0
    for at in range(0, BINS, LANES):
        above += total((load(edges, start + at, BINS - at) >= x) & (indices() < BINS - at))
    return BINS - above


@inline
def _numeric_cell(column: Record, edges: Vector, start: int, x: float) -> int:
    return unsigned(column.offset + bin_of(edges, start, x))


@inline
def _categorical_cell(column: Record, x: float) -> int:
    """A category that has no cell gets the class's own."""
    slot = int(where(x <= column.top, x, column.top + 1))
    return unsigned(where(x > column.top, 0, column.offset + slot))


@inline
def _sparse_cell(tree: Tree, leaf: int, a: int, x: float) -> int:
    column = tree.columns[a]
    if column.state != WIDE:
        return 0
    return (
        _categorical_cell(column, x)
        if column.categorical
        else _numeric_cell(column, tree.edges[leaf], column.edge, x)
    )


@inline
def _evidence_cell(tree: Tree, column: Record, x: float) -> int:
    """In a prediction, a rare category stands for an unknown one. So a saved model need not name it."""
    cell, head = _categorical_cell(column, x), tree.head[0]
    if tree.occurrences[0, cell] < head.common and x == x:
        return _categorical_cell(column, head.codes - 1.0)
    return cell


@inline
def locate_sparse(tree: Tree, leaf: int, a: int, x: float) -> int:
    column = tree.columns[a]
    return _evidence_cell(tree, column, x) if column.categorical else _sparse_cell(tree, leaf, a, x)


@helper
def find_present(tree: Tree, row: Vector, keys: Array, out: Array) -> int:
    """List the sparse columns in which a row has values. Any `keys` cover them, and save a search."""
    head, count = tree.head[0], 0
    for j in range(len(keys) or head.columns):
        a = out[count] = int(keys[j]) if len(keys) else j
        count += (head.dense <= a < head.columns) and row[a] == row[a]
    return count


@inline
def list_present(tree: Tree, scratch: Scratch, row: Vector) -> int:
    """As `find_present`, into `scratch.present`."""
    return find_present(tree, row, scratch.keys[: scratch.used[0].keys], scratch.present)


@inline
def has_sparse(tree: Tree) -> bool:
    return tree.head[0].columns > tree.head[0].dense


@inline
def locate(tree: Tree, leaf: int, row: Vector, cells: Array) -> None:
    """Write the cell that each dense WIDE column predicts from."""
    head, edges = tree.head[0], tree.edges[leaf]
    for position in range(head.numeric):
        a = tree.wide_columns[position]
        cells[a] = _numeric_cell(tree.columns[a], edges, position * BINS, row[a])
    for position in range(unsigned(head.numeric), head.wide):
        a = tree.wide_columns[position]
        cells[a] = _evidence_cell(tree, tree.columns[a], float(row[a]))


@inline
def note_category(column: Record, x: float) -> None:
    if x >= column.seen:
        column.seen = int(x) + 1


@helper
def add_sparse(tree: Tree, leaf: int, histogram: Vector, row: Vector, present: Array, amount: float) -> None:
    """The sparse columns' part of `add_dense`."""
    for a in present:
        histogram[_sparse_cell(tree, leaf, a, float(row[a]))] += histogram.dtype.type(amount)
        if tree.columns[a].categorical:
            note_category(tree.columns[a], row[a])


@inline
def _add_flags(histogram: Vector, row: Vector, dense: int, one: float) -> None:
    for a in range(0, dense, LANES):
        ones = load(histogram, 1 + a, dense - a)
        store(histogram, 1 + a, dense - a, where(load(row, a, dense - a) == 1, ones + one, ones))


@inline
def add_dense(tree: Tree, leaf: int, histogram: Vector, row: Vector, amount: float, new: bool) -> None:
    """Add a row that fits the columns to a leaf's histogram or priors; and if `new`, to the occurrences."""
    head, edges, occurrences = tree.head[0], tree.edges[leaf], tree.occurrences[0]
    one = histogram.dtype.type(amount)
    histogram[0] += one
    occurrences[0] += new
    _add_flags(histogram, row, head.dense if head.n_flags else 0, one)
    _add_flags(occurrences, row, head.dense if new and head.categorical_flags else 0, 1.0)
    for position in range(head.numeric):
        a = tree.wide_columns[position]
        histogram[_numeric_cell(tree.columns[a], edges, position * BINS, row[a])] += one
    for position in range(unsigned(head.numeric), head.wide):
        column, x = tree.columns[tree.wide_columns[position]], float(row[tree.wide_columns[position]])
        cell = _categorical_cell(column, x)
        histogram[cell] += one
        occurrences[cell] += new
        note_category(column, x)


@inline
def count_row(tree: Tree, scratch: Scratch, leaf: int, row: Vector, k: int) -> None:
    histogram, occurrences = tree.histograms[histogram_for(tree, leaf, k)], tree.occurrences[0]
    add_dense(tree, leaf, histogram, row, 1, True)
    if has_sparse(tree):
        present = scratch.present[: list_present(tree, scratch, row)]
        add_sparse(tree, leaf, histogram, row, present, 1)
        for a in present:
            if tree.columns[a].categorical:
                occurrences[_categorical_cell(tree.columns[a], float(row[a]))] += 1


@helper
def fill_missing(tree: Tree, leaf: int, histograms: Array) -> None:
    """Work out the sparse columns' missing values, in a leaf's counts or priors."""
    head = tree.head[0]
    for h in tree.histogram_of[leaf, : head.classes if has_sparse(tree) else 0]:
        for a in range(head.dense, head.columns if h != NONE else 0):
            column, missing = tree.columns[a], float(histograms[h, 0])
            if column.state == WIDE:
                slots = min(
                    column.seen if column.categorical else tree.n_slots[leaf, a] + 1, column.width - 1
                )
                for count in histograms[h, column.offset : column.offset + slots]:
                    missing -= count
                histograms[h, column.offset + column.width - 1] = max(missing, 0.0)


@inline
def count_in(histogram: Vector, column: Record, slot: int) -> float:
    """One slot of a column, however the column is stored."""
    if column.state == EMPTY:
        return float(histogram[0])
    if column.state == FLAG:
        ones = float(histogram[column.offset])
        return histogram[0] - ones if slot == 0 else ones if slot == 1 else 0.0
    return float(histogram[column.offset + slot])


@inline
def is_rare(tree: Tree, a: int, x: float) -> bool:
    """Whether a value of a column is a category that a saved model might not name."""
    column = tree.columns[a]
    coded = column.categorical and x <= column.top and x < tree.head[0].codes - 1
    return column.categorical and not (coded and count_in(tree.occurrences[0], column, int(x)) >= COMMON)


@inline
def keep_row(tree: Tree, leaf: int, row: Vector, k: int) -> None:
    """Put a row and its class in a leaf's sample, in place of the oldest."""
    state, head = tree.leaves[leaf], tree.head[0]
    place = unsigned(state.sampled if head.dtfs else state.sampled % SAMPLE)  # DTFS never overwrites
    kept, columns = tree.sample[leaf, place], head.columns
    for a in range(0, columns, LANES):
        store(kept, a, columns - a, convert(load(row, a, columns - a), np.float64))
    tree.sample_classes[leaf, place] = k
    state.sampled += 1


@inline
def examples_at(tree: Tree, node: int) -> float:
    examples = 0.0
    for k in range(tree.head[0].classes):
        examples += tree.totals[node, k]
    return examples


@inline
def count_class(tree: Tree, node: int, k: int) -> None:
    """Add an example of class k to a node, and label it with its majority class, or the first of equals."""
    totals = tree.totals[node]
    totals[k] += 1
    held = unsigned(tree.nodes[node].label)
    handicap = (k - held) * 1e-300  # decides only a tie; a test of its own would often be mispredicted
    if totals[k] - totals[held] > handicap:
        tree.nodes[node].label = k
