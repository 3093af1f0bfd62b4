"""A tree as named arrays, its *members*: what a saved file holds, and what a snapshot is made from.

Nothing here depends on how the kernels store a tree. `docs/saving.md` explains the members.
"""

from typing import Any, NamedTuple

import numpy as np

Members = dict[str, np.ndarray]

NONE = -1  # no node, column, branch or round
EMPTY, BINARY, GENERAL = range(3)  # columns.state
LEAF, THRESHOLD, SETS, NEAREST, EQUAL = range(5)  # nodes.test
FAMILIES = {0: "single", 1: "ordered", 2: "subsets"}  # splits.family
REASONS = {1: "gap", 2: "tie-break", 3: "real gain", 4: "untested", 5: "real gain"}  # splits.reason
HUGE = 2**62
WIDEST = 8196  # more slots or branches than any column can have


class Member(NamedTuple):
    dtype: str  # "int" is any integer type
    shape: str  # the name of each axis's size; members that share a name agree on it. A number may be 0
    meaning: str
    within: tuple[float, float | str] | None = None  # the least value, and a limit that all are below
    default: float | None = None  # for a version-1 file


_COUNT, _INDEX = (0, HUGE), (NONE, HUGE)
MEMBERS = {
    "tree.rows": Member("int", "", "examples learned", _COUNT),
    "tree.rounds": Member("int", "", "rounds started", _COUNT),
    "tree.created": Member("int", "", "nodes made; the id of the next", (1, 2**31)),
    "tree.dense": Member("int", "", "the columns before the first sparse one", _COUNT),
    "tree.limited": Member("bool", "", "leaves have been retired at the memory limit"),
    "tree.full": Member("bool", "", "there is no memory for another leaf"),
    "tree.dependent": Member("bool", "", "it shuffled dependent rows, so no split is certified", None, False),
    "tree.swap_tests": Member("int", "", "swap tests begun", _COUNT, 0),
    "tree.review_at": Member("int", "", "the row from which retired leaves are reconsidered", _INDEX, 0),
    "tree.stale": Member("int", "", "the id of a node whose subtree is about to be replaced", _INDEX, NONE),
    "columns.state": Member("int", "columns", "values so far: 0 none, 1 only zeros and ones, 2 any", (0, 3)),
    "columns.categorical": Member("bool", "columns", "it has had values, and they are category codes"),
    "columns.slots": Member("int", "columns", "its slots in a histogram", (0, WIDEST)),
    "columns.seen": Member("int", "columns", "category codes counted so far", (0, WIDEST)),
    "nodes.id": Member("int", "nodes", "increasing; the root is first", (0, 2**31)),
    "nodes.parent": Member("int", "nodes", "its parent's id", _INDEX),
    "nodes.test": Member("int", "nodes", "0 a leaf, 1 threshold, 2 sets, 3 nearest, 4 equal", (0, 5)),
    "nodes.feature": Member("int", "nodes", "the column tested", (NONE, "columns")),
    "nodes.threshold": Member("float64", "nodes", "values above it take branch 1; NaN in other tests"),
    "nodes.missing": Member("int", "nodes", "the branch of a missing value", (NONE, WIDEST)),
    "nodes.other": Member("int", "nodes", "sets: the branch of a code that is not listed", (NONE, WIDEST)),
    "nodes.codes": Member("int", "nodes", "sets: how many codes it has in `codes.branch`", (0, WIDEST)),
    "nodes.value": Member("float64", "nodes", "the value that a nearest or equal test gives this child"),
    "nodes.totals": Member("float64", "nodes, classes", "examples seen or inherited", _COUNT),
    "nodes.label": Member("int", "nodes", "the code of its majority class", _COUNT),
    "nodes.retired": Member("bool", "nodes", "a leaf that stopped learning at the memory limit"),
    "codes.branch": Member("int", "codes", "by node, then by code from 0: its branch", (NONE, WIDEST)),
    "splits.node": Member("int", "splits", "the id of the node that was split; oldest first", _COUNT),
    "splits.feature": Member("int", "splits", "the column chosen", (0, "columns")),
    "splits.rival": Member("int", "splits", "the runner-up column", (NONE, "columns")),
    "splits.reason": Member(
        "int", "splits", "1 gap, 2 tie-break, 3 beta, 4 untested, 5 Fisher's test", (1, 6)
    ),
    "splits.row": Member("int", "splits", "examples that the tree had learned"),
    "splits.n": Member("int", "splits", "examples that the test counted"),
    "splits.gain": Member("float64", "splits", "of the split"),
    "splits.rival_gain": Member("float64", "splits", "of the runner-up, or a bound on it"),
    "splits.nats": Member("float64", "splits", "ln(1 / the level of the test)"),
    "splits.statistic": Member("float64", "splits", "N times the mutual information, the gap or the ratio"),
    "splits.threshold": Member("float64", "splits", "what the statistic had to pass"),
    "splits.shortfall": Member("float64", "splits", "with a tolerance: no other column is better by more"),
    "splits.round": Member("int", "splits", "the index of the leaf's round"),
    "splits.check": Member("int", "splits", "the index of the check in that round"),
    "splits.columns": Member("int", "splits", "columns that shared the level"),
    "splits.family": Member("int", "splits", "the candidates: 0 single, 1 ordered, 2 subsets", (0, 3)),
    "splits.slots": Member("int", "splits", "slots that the candidates were made of"),
    "splits.subset": Member("int", "splits", "subsets: slots on the first branch"),
    "splits.widest": Member("int", "splits", "the most branches of any candidate"),
    "splits.declared": Member("bool", "splits", "the classes were declared"),
    "splits.classes": Member("int", "splits", "columns of its two tables", (2, HUGE)),
    "splits.branches": Member("int", "splits", "rows of its own table", (2, WIDEST)),
    "splits.rival_branches": Member("int", "splits", "rows of the runner-up's table", (0, WIDEST)),
    "splits.swap_id": Member("int", "splits", "the index of its swap test, if it took one", _INDEX, NONE),
    "splits.won": Member("int", "splits", "pairs that its column's vote got right", _COUNT, 0),
    "splits.lost": Member("int", "splits", "pairs that it got wrong", _COUNT, 0),
    "tables.counts": Member("int", "cells", "by split: the runner-up's table, then its own", _COUNT),
    "leaves.node": Member("int", "leaves", "the id of each leaf that is learning; increasing", _COUNT),
    "leaves.round": Member("int", "leaves", "its round's index, once its candidates are fixed", _INDEX),
    "leaves.n": Member("int", "leaves", "examples counted in this round", _COUNT),
    "leaves.due": Member("int", "leaves", "n at the next check", _COUNT),
    "leaves.check": Member("int", "leaves", "the index of that check", _COUNT),
    "leaves.patience": Member("int", "leaves", "n at which its candidates are next reviewed"),
    "leaves.born": Member("int", "leaves", "examples that the tree had learned when counting began", _COUNT),
    "leaves.columns": Member("int", "leaves", "columns that existed when the round began", _COUNT),
    "leaves.gradients": Member(
        "float64", "leaves", "the Bayes weights' summed squared gradients", (0, 1e300)
    ),
    "leaves.sparse_weight": Member("float32", "leaves", "its trust in the sparse columns", _COUNT, 0.6),
    "leaves.sampled": Member("int", "leaves", "examples ever put in its sample", _COUNT),
    "leaves.held": Member("int", "leaves", "the latest of those, which `sample` holds", _COUNT),
    "leaves.candidates": Member("int", "leaves, columns", "edges or categories fixed", (NONE, WIDEST)),
    "leaves.ordered": Member("int", "leaves", "examples of this round that came in order", _COUNT, 0),
    "leaves.repeats": Member("int", "leaves", "those with the label of the one before", _COUNT, 0),
    "leaves.last": Member("int", "leaves", "the latest of those labels", (NONE, "classes"), NONE),
    "leaves.label_counts": Member("float64", "leaves, 17, classes", "how they cluster in time", _COUNT, 0),
    "leaves.swap_id": Member("int", "leaves", "the index of its swap test, if it needs one", _INDEX, NONE),
    "leaves.frozen": Member("int", "leaves", "n when its voting counts were copied", _COUNT, 0),
    "leaves.unpaired": Member("bool", "leaves", "its swap test holds the first row of a pair", None, False),
    "edges.value": Member("float64", "edges", "by leaf, then by column: its edges"),
    "sample.rows": Member("float64", "examples, columns", "by leaf, oldest first; NaN is missing"),
    "sample.label": Member("int", "examples", "the class of each", (0, "classes")),
    "histograms.node": Member("int", "histograms", "the id of its leaf", _COUNT),
    "histograms.label": Member("int", "histograms", "its class; increasing within a leaf", (0, "classes")),
    "histograms.total": Member("int", "histograms", "examples of that class in this round", _COUNT),
    "histograms.counts": Member("int", "histograms, slots", "those examples, by column and slot", _COUNT),
    "bayes.total": Member("float32", "priors", "by histogram: the examples that it inherited", _COUNT),
    "bayes.counts": Member("float32", "priors, slots", "those examples, by column and slot", _COUNT),
    "bayes.weights": Member("float32", "weights, dense", "by leaf: its trust in each dense column", _COUNT),
    "swaps.votes": Member("float64", "swaps, 3, columns", "by swap test: won, lost, the row held", None, 0),
    "swaps.total": Member(
        "float32", "voting", "by histogram of those leaves: its voting copy's total", _COUNT, 0
    ),
    "swaps.counts": Member("float32", "voting, slots", "that copy, by column and slot", _COUNT, 0),
}


def _counters(name: str, shape: str, meanings: dict[str, str], floats: str = "") -> None:
    """Members that are 0 in an older file. They are integers from 0, unless listed as floats."""
    for field, meaning in meanings.items():
        real = field in floats.split()
        MEMBERS[f"{name}.{field}"] = Member(
            "float64" if real else "int", shape, meaning, None if real else _COUNT, 0
        )


_counters(
    "epoch",
    "",
    {
        "index": "epochs of drift detection begun",
        "ends": "the row from which the next is due",
        "watch_at": "the next row that every node on its path counts",
        "alert": "so does every row before this one",
        "restless": "before this row, only long windows raise alarms",
        "planted": "the row at which the root was last replaced",
    },
)
_counters(
    "monitors",
    "nodes",
    {
        "seen": "its examples, as of the latest reviews of the memory",
        "errors": "its majority class's errors, likewise",
        "n": "rows that it counted in this epoch",
        "n_next": "those in its next reference",
        "wrong_next": "those that the next rule got wrong",
        "n_before": "rows in its reference",
        "wrong_before": "those that the tested rule got wrong",
        "tested": "its label in the tested rule",
        "next": "its label in the next rule",
    },
    "seen errors",
)
_counters(
    "windows",
    "nodes, 4",
    {
        "wrong": "the tested rule's errors",
        "turns": "changes of label",
        "loss": "above 0 if the rows contradict the node",
    },
    "loss",
)
_counters(
    "changes",
    "changes",
    {
        "row": "examples that the tree had learned at the alarm; oldest first",
        "node": "the id of the node whose subtree was replaced",
        "depth": "that node's depth",
        "epoch": "the index of the epoch",
        "window": "the index of the window, among those of its length",
        "n": "rows in the window",
        "wrong": "errors in the window",
        "n_before": "rows in the reference",
        "wrong_before": "errors in the reference",
        "nats": "ln(1 / the level of the test)",
        "statistic": "at most ln(1 / the chance of so many errors)",
    },
    "nats statistic",
)
_counters(
    "recent",
    "",
    {
        "looks": "rows looked at for signs that their order matters",
        "look_at": "the next row to look at",
        "looked": "the latest label looked at",
        "returned": "1 once a class has come back after another",
        "repeats": "a fading sum that shows dependent labels",
        "repeats_variance": "its variance",
        "shifts": "a fading sum that shows drifting columns",
        "shifts_variance": "its variance",
        "awake": "1 once the experts are in use",
        "rows": "rows that they have learned",
        "previous": "the latest label",
        "run": "how often it has just been repeated",
        "gradients": "their weights' summed squared gradients",
        "ring": "rows that are kept of each class",
        "columns": "the columns of those rows",
    },
    "repeats repeats_variance shifts shifts_variance gradients",
)
_counters(
    "turnover",
    "followed",
    {
        "clock": "by column, once one has over 4,096 categories: its values since it had",
        "misses": "those that had no code",
        "since": "its clock at the latest eviction",
        "freed": "the codes that were then freed",
        "pace": "the share of new values until they were used up",
        "excess": "misses beyond what that pace allows",
    },
    "pace excess",
)
MEMBERS |= {
    "turnover.last_met": Member("int", "marked, marks", "by slot: the clock at its latest value", _COUNT, 0),
    "experts.trust": Member("float64", "7", "each one's weight in the pool", _COUNT, 0),
    "experts.column_trends": Member("float64", "8, watched", "running figures of each column", None, 0),
    "experts.class_trends": Member("float64", "7, kinds", "running figures of each class", _COUNT, 0),
    "experts.highs": Member("float64", "kinds, 2, watched", "shares of values above a pivot", None, 0),
    "experts.neighbours": Member("float32", "kept, places", "by column: each class's latest rows", None, 0),
    "experts.slopes": Member("float32", "2, outputs, inputs", "the linear expert, fresh and stale", None, 0),
}


def require(condition: Any, complaint: str) -> None:
    if not np.all(condition):
        raise ValueError(complaint)


def group(members: dict[str, Any], name: str) -> dict[str, Any]:
    """The members `name.field`, by field."""
    return {key.partition(".")[2]: array for key, array in members.items() if key.startswith(f"{name}.")}


def runs(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The ranges of these lengths from these starts, end to end."""
    lengths = lengths.astype(np.int64)
    return np.repeat(starts - (lengths.cumsum() - lengths), lengths) + np.arange(lengths.sum())


def siblings(parents: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From the position of each node's parent: the nodes by parent, and each one's first place and count."""
    counts = np.bincount(parents[1:], minlength=len(parents))
    return np.argsort(parents[1:], kind="stable") + 1, counts.cumsum() - counts, counts


def table_sizes(members: Members) -> np.ndarray:
    """How many of `tables.counts` each split has."""
    return (members["splits.rival_branches"] + members["splits.branches"]) * members["splits.classes"]


def edge_counts(members: Members, dtfs: bool) -> tuple[np.ndarray, np.ndarray]:
    """The columns that have edges, and by leaf and such column, how many."""
    columns = np.flatnonzero((members["columns.state"] == GENERAL) & (dtfs | ~members["columns.categorical"]))
    return columns, members["leaves.candidates"][:, columns].astype(np.int64).clip(0)


def narrowed(array: np.ndarray) -> np.ndarray:
    """Integers in the narrowest type that holds them."""
    if array.dtype.kind not in "iu":
        return array
    low, high = int(array.min(initial=0)), int(array.max(initial=0))
    return array.astype(np.min_scalar_type(min(low, -high - 1) if low < 0 else high), copy=False)


def conformed(found: Members, older: bool = False) -> Members:
    """The members of the table, each of its type, shape and range, or else a ValueError."""
    members, sizes = {}, {}
    for name, member in MEMBERS.items():
        axes = member.shape.split(", ") if member.shape else []
        dtype = np.dtype(np.int64 if member.dtype == "int" else member.dtype)
        require(name in found or (older and member.default is not None), f"{name} is absent")
        array = (
            found[name] if name in found else np.full([sizes.get(a, 0) for a in axes], member.default, dtype)
        )
        typed = (
            array.dtype.kind in "iu" if member.dtype == "int" else np.can_cast(array.dtype, dtype, "equiv")
        )
        require(typed, f"{name} has the wrong type")
        pairs = zip(axes, array.shape, strict=False)
        shape = tuple(
            size and int(axis) if axis.isdigit() else sizes.setdefault(axis, size) for axis, size in pairs
        )
        require(array.ndim == len(axes) and array.shape == shape, f"{name} has the wrong shape")
        if member.within and array.size:
            low, limit = member.within
            require(
                low <= array.min().item() <= array.max().item() < sizes.get(limit, limit),
                f"{name} is out of range",
            )
        members[name] = array if array.ndim > 1 else array.astype(dtype)  # the large ones stay narrow
    return members
