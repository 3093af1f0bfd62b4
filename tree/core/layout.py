"""The arrays that make a tree, and the words for them.

A *node* is a test or a tip. A tip that is learning owns a *leaf*: the counts and all else that
is needed to split it. A leaf has one *plane* for each class that it has met. A plane's first cell
counts the class, and the others count it by column and *slot*: a bin of a numeric column or a value
of a categorical one. A column's last slot is for missing values.

A *round* is the time for which a leaf's candidate splits stay fixed; it starts with empty counts.
A *check* is one look at those counts. Nodes, leaves and so on are taken from *pools*.
"""

from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from ..jit.bundles import bundled

Array = npt.NDArray[Any]
Vector = Any  # a 1-D array that a kernel reads numbers from; numpy's types would call them arrays
Records = Any  # a record array, whose fields numpy's types cannot describe
Record = Any  # one of its elements; writing a field writes the array

LANES = 16  # numbers that are worked on at once; *padded* columns are a multiple of this
BINS = LANES  # of a numeric column in one leaf
BLOCK = 256  # rows that are routed together
ROUNDING = 1e-12  # gains closer than this are equal, and a test must pass by more than this

# Head.rule
UNTESTED, PER_TEST, CERTIFIED = range(3)
# Column.state. A column is stored as cheaply as its values so far allow: EMPTY while all are
# missing, FLAG (one cell, for the ones) while all are 0 or 1, and WIDE (a cell a slot) after that.
EMPTY, FLAG, WIDE = range(3)
# Node.test, and how it picks a child:
TIP = 0  # its own child, below an infinite threshold
BELOW = 1  # `child` up to the threshold and the next node above it; `missing` is 0 or 1
# The others have a threshold of NaN.
LOOKUP = 2  # routes[child:] holds the nodes for missing, for unknown values, then for `span` codes
NEAREST = 3  # of `span` nodes from `child` on, the one with the nearest value; the first if missing
EQUAL = 4  # likewise, the one with the same value, or else the first
# Node.leaf, where it is no index
UNOPENED, RETIRED = -1, -2
NONE = -1  # no plane, route, round or column
# Split.family: what the column's candidates were
SINGLE, ORDERED, SUBSETS = range(3)
# Split.reason
WAITING, BY_GAP, BY_TIE_BREAK, BY_REAL_GAIN, BY_GAIN_RATIO = range(5)
# Tree.pools
NODES, LEAVES, PLANES, ROUTES, SPLITS, COUNTS = range(6)


def _record(**fields: str) -> np.dtype[Any]:
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))


HEAD = _record(
    rows="i8",  # learned so far
    rounds="i8",  # started so far
    epsilon="i8",  # address of the compiled bound of a PER_TEST rule
    memory="i8",  # the limit, in bytes
    delta="f8",
    tolerance="f8",  # NaN for none
    numeric="i4",  # how many WIDE numeric columns lead `order`,
    wide="i4",  # ... where the WIDE categorical ones that follow end,
    stored="i4",  # ... and where the FLAG columns end; EMPTY ones are last
    rule="i1",
    entropy="?",  # the criterion: information gain, or else Gini
    bayes="?",
    dtfs="?",
    limited="?",  # leaves have been retired
    full="?",  # there is no memory for another leaf
    declared="?",  # the population has no classes but those known
)
POOL = _record(
    used="i8",  # items ever handed out
    live="i8",
    free="i8",  # first of a chain of returned items
    safe="i8",  # up to this many used, one more row cannot overrun the arrays
    bytes="i8",  # an item
)
COLUMN = _record(
    top="f8",  # the highest category code that fits
    offset="u4",  # of its cells in a plane
    width="i4",  # slots
    edge="i4",  # offset of its edges in a leaf
    seen="i4",  # category codes met so far
    state="i1",
    categorical="?",
)
NODE = _record(
    threshold="f8",
    feature="u4",
    child="u4",
    span="i4",
    leaf="i4",
    parent="i4",
    label="i2",
    test="i1",
    missing="i1",
)
LEAF = _record(
    n="i8",  # examples counted in this round
    due="i8",  # n at the next check
    check="i8",  # index of that check
    serial="i8",  # index of this round in the whole tree; NONE before the candidates are fixed
    patience="i8",  # n at which to ask whether the candidates still suit the data
    stored="i8",  # rows ever put in the sample, which is a ring
    born="i8",  # rows that the tree had learned when counting began
    energy="f8",  # running sum of the squared gradients of the Bayes weights
    node="i4",  # in a returned leaf, the next one of the chain
    columns="i4",  # columns that existed when the round began
)
SPLIT = _record(
    row="i8",
    n="i8",
    serial="i8",
    check="i8",
    at="i8",  # in `counts`: the rival's branch-by-class table, then the split's
    gain="f8",
    rival_gain="f8",
    nats="f8",  # ln(1 / the level of the test)
    statistic="f8",
    threshold="f8",
    shortfall="f8",
    node="i4",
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
OPTION = _record(score="f8", mass="f4", total="f4", k="u4")  # mass: the class's count and prior in the leaf
QUESTION = _record(i="i8", end="u4", node="u4", y="i4")


@bundled
class Tree(NamedTuple):
    """All that a model has learned."""

    head: Records  # one HEAD
    pools: Records  # POOL
    columns: Records  # COLUMN
    order: Array  # column indices, grouped as HEAD says
    flags: Array  # by padded column: is it a FLAG?
    limits: Array  # by padded column: the least value that is too high to store; NaN if none is
    nodes: Records  # NODE
    values: Array  # by node: the value on the edge that leads to it
    totals: Array  # by node and class: examples seen or inherited; for prediction only
    leaves: Records  # LEAF
    plane_of: Array  # by leaf and class
    known: Array  # by leaf and column: edges or categories fixed for the round; NONE if removed
    edges: Array  # by leaf: bin edges padded with infinity, or DTFS's edge values
    sample: Array  # by leaf: its latest rows, each followed by its class
    weights: Array  # by leaf and padded column: how far naive Bayes trusts the column
    planes: Array  # counts of this round, the only thing that a test reads
    priors: Array  # by plane: inherited counts; for prediction only
    routes: Array
    splits: Records  # SPLIT
    counts: Array


@bundled
class Scratch(NamedTuple):
    """Working space for routing and predicting, one for each thread."""

    crew: Array  # the desks of the threads that help this one
    where: Array  # by row of a block: its node
    active: Array  # rows of a block that have not reached a tip
    cells: Array  # by padded column: where the row falls in a plane; 0 unless the column is WIDE
    asked: Array  # one number: the options in use
    options: Records  # OPTION
    questions: Records  # QUESTION, at the index of its first option
    ratios: Array  # by option and padded column: counts, and then log likelihood ratios


@bundled
class Bench(NamedTuple):
    """Working space for checks and splits."""

    crew: Array
    spare: Array  # by thread: two rows of numbers
    stale: Array  # one flag
    classes: Array  # those counted in this round
    shares: Array  # by class: its part that goes to a new leaf
    sums: Array  # two rows, by such class: its total, and the part of it on the left
    unsplit: Array  # one number: the purity of all the examples
    table: Array  # by such class and slot; the last row adds the classes up
    merged: Array  # likewise, by branch
    side: Array  # by slot: its branch
    ranked: Array  # slots in some order
    keys: Array  # two rows of numbers to sort
    gains: Array  # two rows, by column: the best gain found, and a bound on the best there is
