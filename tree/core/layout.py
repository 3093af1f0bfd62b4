"""The arrays that make a tree, and the words for them.

A *node* is a split or a leaf. A leaf that is learning owns *statistics*; in a kernel, `leaf` is their index
and `node` is a node's. They include a *histogram* for each class that the leaf has met. Its first cell counts
the class, and the others count it by column and *slot*: a bin of a numeric column, or a value of a
categorical one. A column's last slot is for missing values.

A *round* is the time for which a leaf's candidate splits stay fixed; it starts with empty counts. A *check*
is one look at those counts. Nodes, statistics and so on are taken from *pools*. The *head* holds the
settings and the sizes in use; any array may have room beyond those.

Each array of a bundle is annotated with its type and its shape. An axis is a product of numbers and of the
sizes that `state.allocation` works out. A size that is 0 or 1, such as `bayes`, says whether the tree has
the array at all. The first axis may be a pool.

Columns that appear in mid-stream, beyond the first DENSE, are *sparse*: they cost nothing in a row that lacks
them. Their missing values are not counted, but worked out when needed.
"""

from typing import Annotated, Any, NamedTuple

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
COMMON = 5  # a value that has been seen fewer times is rare
SCALES = 8  # lengths of block in which a leaf looks for clustered labels
LENGTHS = 4  # of the windows in which a node looks for drift
OPINIONS = 7  # the most that the `ensemble` combines
BLOCK = 256  # rows that are routed together
ROUNDING = 1e-12  # gains closer than this are equal, and a test must pass by more than this
NONE = -1  # no histogram, route, round, row or column
UNPREDICTED = -2  # in place of a class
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
WAITING, BY_GAP, BY_TIE_BREAK, BY_INFORMATION, BY_GAIN_RATIO, BY_EXACT_TEST = range(6)
# Tree.flags
NUMERIC_FLAG, CATEGORICAL_FLAG = 1, 2
# Tree.pools
POOLS = "nodes", "leaves", "histograms", "routes", "splits", "counts", "changes"
NODES, LEAVES, HISTOGRAMS, ROUTES, SPLITS, COUNTS, CHANGES = range(7)


int64: Any = np.int64  # a bare constant would have numba compile a callee again for that value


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
    swap_tests="i8",  # begun so far
    review_at="i8",  # the row from which retired leaves may be reconsidered; NONE when that is to be done
    epsilon="i8",  # address of the compiled bound of a PER_TEST rule
    term="i8",  # address of the compiled term of a user's measure, or 0
    spare="i8",  # bytes that are left under the memory limit
    delta="f8",
    tolerance="f8",  # NaN for none
    numeric="i4",  # how many WIDE numeric columns lead `wide_columns`,
    wide="i4",  # ... and where the WIDE categorical ones that follow end
    n_flags="i4",  # how many columns are FLAG
    codes="i4",  # the most that a categorical column can have
    common="i4",  # COMMON; or 0, in a model from release 0.1, where rare categories too are evidence
    declared="i4",  # how many classes the population has; 0 if that is unknown
    stale="i4",  # the id of a node whose subtree is to be replaced, or NONE
    rule="i1",
    categorical_flags="?",  # some categorical column is FLAG
    entropy="?",  # the criterion: information gain, or else Gini or `term`
    bayes="?",
    dtfs="?",
    ordered="?",  # the rows at hand are in their own order, and not shuffled
    dependent="?",  # rows were shuffled whose labels depended on their past; no kernel reads this
    adapt="?",  # stale subtrees are replaced
    experts="i1",  # members of the `ensemble`, once it is awake; 0 if it never wakes
    out_of_capacity="?",  # Python must act before the next row: on the pools, `stale` or `review_at`
    eviction_due="?",  # some column's TURNOVER is due
    limited="?",  # leaves have been retired
    full="?",  # there is no memory for another leaf's statistics
)
EPOCH = record(
    index="i8",  # epochs begun so far
    ends="i8",  # the row from which the next is due
    watch_at="i8",  # the next row that every node on its path counts
    warning_until="i8",  # so does every row before this one
    long_only_until="i8",  # before this row, only long windows may raise an alarm
    root_since="i8",  # the row at which the root was last replaced
)
RECENT = record(
    looks="i8",  # rows that `order` has looked at,
    look_at="i8",  # ... and the next
    repeats="f8",  # a fading sum that shows dependent labels,
    repeats_variance="f8",
    shifts="f8",  # ... and one that shows drifting columns
    shifts_variance="f8",
    rows="i8",  # that the experts have learned
    run="i8",  # how many of them have just repeated the label before
    gradients="f8",  # fading sum of the squared gradients of the experts' weights
    previous="i4",  # the latest label,
    looked="i4",  # ... and the latest that was looked at
    ring="i4",  # centroids that are kept of each class,
    columns="i4",  # ... and their columns
    returned="u1",  # a class has come back after another
    awake="u1",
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
    since="i8",  # rounds that had begun when it joined; NONE if that is unknown
    offset="u4",  # of its cells in a histogram
    width="i4",  # slots
    edge="i4",  # offset of its edges in a leaf
    seen="i4",  # category codes met so far
    state="i1",
    categorical="?",
)
TURNOVER = record(
    clock="i8",  # values since `turnover` began to follow the column,
    misses="i8",  # ... and those that had no code
    since="i8",  # the clock at the latest eviction,
    freed="i8",  # ... and the codes that it freed
    pace="f8",  # the share of new values until those were used up; 0 before that
    excess="f8",  # misses beyond what that pace allows
    due="?",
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
MONITOR = record(
    scale="f8",  # at a split: 1 / the sum of its totals,
    purity="f8",  # ... and the sum of their squared shares; 0 until they are first needed
    seen="f8",  # at a leaf: its examples as of the latest reviews of the memory,
    errors="f8",  # ... and its majority class's errors
    n="i4",  # rows counted in this epoch
    n_next="i4",  # ... that are in the next reference,
    wrong_next="i4",  # ... and that the next rule got wrong
    n_before="i4",  # the reference: rows of the epoch before,
    wrong_before="i4",  # ... that the tested rule got wrong
    tested="u2",  # this leaf's label when the epoch before began,
    next="u2",  # ... and when this one did
)
WINDOW = record(wrong="i4", turns="i4", loss="f8")  # turns: labels unlike the stream's one before
CHANGE = record(
    row="i8",
    node="i8",  # its id
    epoch="i8",
    nats="f8",  # ln(1 / the level of the test)
    statistic="f8",
    depth="i4",
    window="i4",  # its index among those of its length, in the epoch
    n="i4",
    wrong="i4",
    n_before="i4",
    wrong_before="i4",
)
STATISTICS = record(
    n="i8",  # examples counted in this round
    due="i8",  # n at the next check
    check="i8",  # index of that check
    round_id="i8",  # index of this round in the whole tree; NONE before the candidates are fixed
    patience="i8",  # n at which to ask whether the candidates still suit the data
    sampled="i8",  # rows ever put in the sample, which is a ring
    repeats="i8",  # examples of this round, among those in order, with the label of the one before
    ordered="i8",  # how many were in order
    swap_id="i8",  # index of its swap test in the whole tree; NONE until it needs one
    frozen="i8",  # n when the voting counts were copied
    gradients="f8",  # running sum of the squared gradients of the Bayes weights
    sparse_weight="f4",  # the one Bayes weight of all sparse columns
    node="i4",  # in returned statistics, the next of the chain
    columns="i4",  # columns that existed when the round began
    last="i4",  # the latest label
    unpaired="?",  # the swap test holds a row that is in no pair yet
)
SPLIT = record(
    row="i8",
    n="i8",
    round_id="i8",
    check="i8",
    at="i8",  # in `counts`: the rival's branch-by-class table, then the split's
    node="i8",  # its id
    swap_id="i8",  # as in the leaf; unless it is NONE, the column's votes follow
    won="i8",
    lost="i8",
    checksum="i8",  # given when it is first saved; no kernel reads this
    cut="f8",  # a copy of the deployed threshold
    gain="f8",
    rival_gain="f8",
    nats="f8",  # ln(1 / the level of the test)
    statistic="f8",
    threshold="f8",  # what the statistic must pass
    shortfall="f8",  # with a tolerance: no other column gains more than this beyond it
    feature="i4",
    missing="i4",  # a copy of the deployed branch for missing values; NONE if that is unknown
    rival="i4",  # the runner-up column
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
QUERY = record(i="i8", seen="f8", end="u4", node="u4", y="i4")
COUNTED = record(n="f8", purity="f8", classes="i4")  # of a leaf's examples in this round


class Examples(NamedTuple):
    """Rows to learn, and places for the prediction that is made before each. Those may have no rows."""

    X: Array
    y: Array
    categorical: Array  # by column
    labels: Array  # only those that are UNPREDICTED are written
    chances: Array  # by row and class; written with the label


@bundled
class Tree(NamedTuple):
    """All that a model has learned."""

    head: Annotated[Records, HEAD, "1"]
    wanted: Annotated[Records, WANTED, "1"]
    epoch: Annotated[Records, EPOCH, "1"]
    recent: Annotated[Records, RECENT, "1"]
    pools: Annotated[Records, POOL, f"{len(POOLS)}"]
    columns: Annotated[Records, COLUMN, "columns"]
    wide_columns: Annotated[Array, "u4", "dense"]  # grouped as HEAD says
    flags: Annotated[Array, "u1", "padded_dense"]  # 0 unless the column is a FLAG
    limits: Annotated[Array, "f8", "padded_columns"]  # the least value that is too high to store, or NaN
    class_counts: Annotated[Array, "f8", "classes"]  # of the whole stream
    occurrences: Annotated[Array, "f8", "1, cells"]  # a histogram of the whole stream's categories
    nodes: Annotated[Records, NODE, "nodes"]  # a parent comes before its children
    ids: Annotated[Array, "i4", "nodes"]  # how many nodes were made before it
    values: Annotated[Array, "f8", "nodes"]  # the value on the edge that leads to it
    totals: Annotated[Array, "f8", "nodes, classes"]  # examples seen or inherited; for prediction only
    monitors: Annotated[Records, MONITOR, "nodes"]
    windows: Annotated[Records, WINDOW, "nodes, lengths * adapt"]
    leaves: Annotated[Records, STATISTICS, "leaves"]
    label_counts: Annotated[Array, "f8", "leaves, label_rows * certified, classes"]  # see `dependence`
    votes: Annotated[Array, "f8", "leaves, vote_rows * swapping, columns"]  # of the swap test
    histogram_of: Annotated[Array, "i4", "leaves, classes"]
    n_slots: Annotated[Array, "i4", "leaves, columns"]  # edges or categories of the round; NONE if removed
    edges: Annotated[Array, "f8", "leaves, edges"]  # of bins, padded with infinity; or DTFS's edge values
    sample: Annotated[Array, "f8", "leaves, sample, columns"]  # its latest rows
    sample_classes: Annotated[Array, "u2", "leaves, sample"]
    weights: Annotated[Array, "f4", "leaves, padded_dense * bayes"]  # how far naive Bayes trusts a column
    histograms: Annotated[Array, "counter", "histograms, cells"]  # of this round: all that a test reads
    priors: Annotated[Array, "f4", "histograms, cells * bayes"]  # inherited counts; for prediction only
    voting: Annotated[Array, "f4", "histograms, cells * swapping"]  # an earlier copy, for the swap test
    routes: Annotated[Array, "i4", "routes"]
    splits: Annotated[Records, SPLIT, "splits"]  # oldest first
    counts: Annotated[Array, "i8", "counts"]  # the splits' tables
    changes: Annotated[Records, CHANGE, "changes"]  # oldest first
    turnover: Annotated[Records, TURNOVER, "columns * crowded"]
    last_met: Annotated[Array, "f8", "crowded, cells * crowded"]  # by code: its column's clock at the time
    # The rest serve `order` and `ensemble`, for prediction only.
    column_trends: Annotated[Array, "f8", "column_rows, dense * watched"]
    class_trends: Annotated[Array, "f8", "class_rows, classes * watched"]
    highs: Annotated[Array, "f8", "classes * watched, 2, dense"]  # share above a pivot, ever and lately
    ensemble_weights: Annotated[Array, "f8", f"{OPINIONS}"]
    centroids: Annotated[Array, "f4", "dense * awake, centroids"]  # a ring of each class's latest
    forming: Annotated[Array, "f8", "classes * awake, inputs"]  # the next centroid's size, and then itself
    slopes: Annotated[Array, "f4", "2, classes * awake, padded_inputs"]  # linear expert: now, and delayed


@bundled
class Scratch(NamedTuple):
    """Working space for routing and predicting, one for each thread."""

    used: Annotated[Records, USED, "1"]
    where: Annotated[Array, "u4", "block"]  # each row's node
    active: Annotated[Array, "u4", "block"]  # the rows that have not reached a leaf
    keys: Annotated[Array, "u4", "0"]  # if any are used: the columns in which the row at hand has values
    present: Annotated[Array, "u4", "sparse"]  # the sparse columns in which a row has values
    cells: Annotated[Array, "u4", "padded_dense"]  # where a row falls in a histogram; 0 unless WIDE
    options: Annotated[Records, OPTION, "options"]
    queries: Annotated[Records, QUERY, "options"]  # each at the index of its first option
    ratios: Annotated[Array, "f4", "options, padded_dense"]  # counts, and then log likelihood ratios
    inputs: Annotated[Array, "f4", "padded_inputs"]  # of the linear expert
    distances: Annotated[Array, "f4", "centroids"]  # from a row
    opinions: Annotated[Array, "f4", f"{OPINIONS} * awake, classes"]  # log probabilities
    chances: Annotated[Array, "f8", "2 * awake, classes"]  # the leaf's probabilities, and the ensemble's


@bundled
class Workspace(NamedTuple):
    """Working space for checks, splits and widening."""

    split: Annotated[Records, SPLIT, "1"]  # the latest to be evaluated
    counted: Annotated[Records, COUNTED, "1"]
    classes: Annotated[Array, "u4", "classes"]  # those counted, the commonest first
    totals: Annotated[Array, "f8", "classes"]  # in that order: each one's examples,
    left: Annotated[Array, "f8", "classes"]  # ... and the part of them on the left
    table: Annotated[Array, "f8", "table_rows, sides"]  # by such class and slot; the last row adds them up
    merged: Annotated[Array, "f8", "table_rows, branches"]
    side: Annotated[Array, "i4", "sides"]  # each slot's branch
    ranked: Annotated[Array, "u4", "ranks"]  # slots, rows or columns, in some order
    keys: Annotated[Array, "f8", "2, longest"]
    gains: Annotated[Array, "f8", "2, columns"]  # the best gain found, and a bound on the best there is
    columns: Annotated[Records, COLUMN, "columns"]  # as they will be after widening
    cells: Annotated[Array, "f8", "cells"]  # a copy of one histogram
