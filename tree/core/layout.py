"""The arrays that make a tree, and the words for them.

A *node* is a split or a leaf. A leaf that is learning owns *statistics*, among them a *histogram* for each
class that it has met. A histogram's first cell counts the class, and the others count it by column and
*slot*: a bin of a numeric column, or a value of a categorical one. A column's last slot is for missing
values.

A *round* is the time for which a leaf's candidate splits stay fixed; it starts with empty counts. A *check*
is one look at those counts. Nodes, statistics and so on are taken from *pools*. Any array may have room
beyond the sizes that the head gives.

Columns that appear in mid-stream, beyond the first DENSE, are *sparse*: they cost nothing in a row that lacks
them. Their missing values are not counted, but worked out when needed.
"""

from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from ..jit.bundles import bundled
from ..jit.compilation import inline

Array = npt.NDArray[Any]
Vector = Any  # a 1-D array that a kernel reads numbers from; numpy's types would call them arrays
Records = Any  # a record array, whose fields numpy's types cannot describe
Record = Any  # one of its elements; writing a field writes the array

BINS = 16  # of a numeric column in one leaf
SAMPLE = 64  # rows that a leaf keeps, for its next bin edges
DENSE = 256
BLOCK = 256  # rows that are routed together
ROUNDING = 1e-12  # gains closer than this are equal, and a test must pass by more than this
NONE = -1  # no histogram, route, round, row or column
DONE = -1  # what a kernel returns in place of the row to go on from, once it has been given room

# Head.rule
UNTESTED, PER_TEST, CERTIFIED = range(3)
# Column.state. A column is stored as cheaply as its values so far allow: EMPTY while all are
# missing, FLAG (one cell, for the ones) while all are 0 or 1, and WIDE (a cell a slot) after that.
EMPTY, FLAG, WIDE = range(3)
# Node.test, and how it picks a child:
LEAF = 0  # its own child, below an infinite threshold
BELOW = 1  # `child` up to the threshold and the next node above it; `missing` is 0 or 1
# The others have a threshold of NaN.
LOOKUP = 2  # routes[child:] holds the nodes for missing, for unknown values, then for `span` codes
NEAREST = 3  # of `span` nodes from `child` on, the one with the nearest value; the first if missing
EQUAL = 4  # likewise, the one with the same value, or else the first
# Node.leaf, where it is no index of statistics
UNOPENED, RETIRED = -1, -2
# Split.family: what the column's candidates were
SINGLE, ORDERED, SUBSETS = range(3)
# Split.reason
WAITING, BY_GAP, BY_TIE_BREAK, BY_REAL_GAIN, BY_GAIN_RATIO = range(5)
# Tree.pools
NODES, LEAVES, HISTOGRAMS, ROUTES, SPLITS, COUNTS = range(6)


@inline
def unsigned(index: Any) -> Any:
    """An index that is never negative. Telling the compiler so saves it a test at each use."""
    return np.int64(np.uint32(index))


def record(**fields: str) -> np.dtype[Any]:
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))


SIZES = {
    "columns": "i4",
    "dense": "i4",  # the columns before the first sparse one
    "classes": "i4",
    "cells": "i8",  # of a histogram
    "edges": "i8",  # of a leaf
    "slots": "i4",  # the most of any column
    "sample": "i4",  # rows that a leaf keeps
}
HEAD = record(
    **SIZES,
    rows="i8",  # learned so far
    rounds="i8",  # started so far
    created="i8",  # nodes made so far
    epsilon="i8",  # address of the compiled bound of a PER_TEST rule
    spare="i8",  # bytes that are left under the memory limit
    delta="f8",
    tolerance="f8",  # NaN for none
    numeric="i4",  # how many WIDE numeric columns lead `order`,
    wide="i4",  # ... and where the WIDE categorical ones that follow end
    flags="i4",  # how many columns are FLAG
    codes="i4",  # the most that a categorical column can have
    declared="i4",  # how many classes the population has; 0 if that is unknown
    rule="i1",
    entropy="?",  # the criterion: information gain, or else Gini
    bayes="?",
    dtfs="?",
    out_of_capacity="?",  # another row could overrun the arrays
    limited="?",  # leaves have been retired
    full="?",  # there is no memory for another leaf's statistics
)
WANTED = record(**SIZES)  # what a row needs, if the arrays are too small for it
POOL = record(
    used="i8",  # items ever handed out
    live="i8",
    free="i8",  # first of a chain of returned items
    safe="i8",  # up to this many used, one more row cannot overrun the arrays
    bytes="i8",  # an item
)
COLUMN = record(
    top="f8",  # the highest category code that fits
    offset="u4",  # of its cells in a histogram
    width="i4",  # slots
    edge="i4",  # offset of its edges in a leaf
    seen="i4",  # category codes met so far
    state="i1",
    categorical="?",
)
NODE = record(
    threshold="f8",
    feature="u4",
    child="u4",
    span="i4",
    leaf="i4",  # its statistics
    parent="i4",
    label="u2",
    test="i1",
    missing="i1",
)
STATISTICS = record(
    n="i8",  # examples counted in this round
    due="i8",  # n at the next check
    check="i8",  # index of that check
    round_id="i8",  # index of this round in the whole tree; NONE before the candidates are fixed
    patience="i8",  # n at which to ask whether the candidates still suit the data
    sampled="i8",  # rows ever put in the sample, which is a ring
    born="i8",  # rows that the tree had learned when counting began
    gradients="f8",  # running sum of the squared gradients of the Bayes weights
    sparse_weight="f4",  # the one Bayes weight of all sparse columns
    node="i4",  # in returned statistics, the next of the chain
    columns="i4",  # columns that existed when the round began
)
SPLIT = record(
    row="i8",
    n="i8",
    round_id="i8",
    check="i8",
    at="i8",  # in `counts`: the rival's branch-by-class table, then the split's
    node="i8",  # its id
    gain="f8",
    rival_gain="f8",
    nats="f8",  # ln(1 / the level of the test)
    statistic="f8",
    threshold="f8",
    shortfall="f8",
    feature="i4",
    rival="i4",
    branches="i4",
    rival_branches="i4",
    widest="i4",  # the most branches of any candidate
    classes="i4",
    columns="i4",
    slots="i4",
    subset="i4",  # slots on the smaller side, in a family of SUBSETS
    family="i1",
    reason="i1",
    declared="?",
)
USED = record(options="u4", keys="u4")  # of a Scratch's arrays
OPTION = record(
    score="f8",
    sparse="f8",  # the sum of the sparse columns' log likelihood ratios
    mass="f4",  # the class's count and prior in the leaf
    total="f4",
    k="u4",
)
QUERY = record(i="i8", end="u4", node="u4", y="i4")
COUNTED = record(n="f8", purity="f8", classes="i4")  # of a leaf's examples in this round


@bundled
class Tree(NamedTuple):
    """All that a model has learned."""

    head: Records  # one HEAD
    wanted: Records  # one WANTED
    pools: Records  # POOL
    columns: Records  # COLUMN
    order: Array  # the dense WIDE columns, grouped as HEAD says
    flags: Array  # by dense column: is it a FLAG?
    limits: Array  # by column: the least value that is too high to store; NaN if none is
    nodes: Records  # NODE; a parent comes before its children
    ids: Array  # by node: how many nodes were made before it
    values: Array  # by node: the value on the edge that leads to it
    totals: Array  # by node and class: examples seen or inherited; for prediction only
    leaves: Records  # STATISTICS
    histogram_of: Array  # by leaf and class
    n_slots: Array  # by leaf and column: edges or categories fixed for the round; NONE if it is removed
    edges: Array  # by leaf: bin edges padded with infinity, or DTFS's edge values
    sample: Array  # by leaf: its latest rows
    sample_classes: Array  # by leaf: their classes
    weights: Array  # by leaf and dense column: how far naive Bayes trusts the column
    histograms: Array  # counts of this round, the only thing that a test reads
    priors: Array  # by histogram: inherited counts; for prediction only
    routes: Array
    splits: Records  # SPLIT, oldest first
    counts: Array


@bundled
class Scratch(NamedTuple):
    """Working space for routing and predicting, one for each thread."""

    used: Records  # one USED
    where: Array  # by row of a block: its node
    active: Array  # rows of a block that have not reached a leaf
    keys: Array  # if any are used: all the columns in which the one row at hand has values
    present: Array  # the sparse columns in which a row has values
    cells: Array  # by dense column: where a row falls in a histogram; 0 unless the column is WIDE
    options: Records  # OPTION
    queries: Records  # QUERY, at the index of its first option
    ratios: Array  # by option and dense column: counts, and then log likelihood ratios


@bundled
class Workspace(NamedTuple):
    """Working space for checks, splits and widening."""

    split: Records  # one SPLIT: the latest to be evaluated
    counted: Records  # one COUNTED
    classes: Array  # those counted, the commonest first
    totals: Array  # by such class: its examples,
    left: Array  # ... and the part of them on the left
    table: Array  # by such class and slot; the last row adds the classes up
    merged: Array  # likewise, by branch
    side: Array  # by slot: its branch
    ranked: Array  # slots, rows or columns, in some order
    keys: Array  # two rows of numbers
    gains: Array  # two rows, by column: the best gain found, and a bound on the best there is
    columns: Records  # COLUMN: as they will be after widening
    cells: Array  # a copy of one histogram
