"""A tree as named arrays, its *members*: what a saved file holds, and what a snapshot is made from.

Nothing here depends on how the kernels store a tree. `docs/format.md` explains the members.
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
    within: tuple[float, float | str] | None = None  # the least value, and a limit that all are below
    default: float | None = None  # for a version-1 file


_COUNT, _INDEX = (0, HUGE), (NONE, HUGE)
_TABLE: Any = (  # a group, some of its fields, and what they are
    ("tree", "rows rounds dense", "int", "", _COUNT),
    ("tree", "created", "int", "", (1, 2**31)),
    ("tree", "limited full", "bool", ""),
    ("tree", "dependent", "bool", "", None, False),
    ("tree", "swap_tests", "int", "", _COUNT, 0),
    ("tree", "review_at", "int", "", _INDEX, 0),
    ("tree", "stale", "int", "", _INDEX, NONE),
    ("tree", "common", "int", "", (0, 2**31), 0),
    ("stream", "classes", "float64", "classes", _COUNT),
    ("stream", "total", "int", "", _COUNT),
    ("stream", "counts", "int", "slots", _COUNT),
    ("columns", "state", "int", "columns", (0, 3)),
    ("columns", "categorical", "bool", "columns"),
    ("columns", "slots seen", "int", "columns", (0, WIDEST)),
    ("columns", "since", "int", "columns", _INDEX, NONE),
    ("nodes", "id", "int", "nodes", (0, 2**31)),
    ("nodes", "parent", "int", "nodes", _INDEX),
    ("nodes", "test", "int", "nodes", (0, 5)),
    ("nodes", "feature", "int", "nodes", (NONE, "columns")),
    ("nodes", "threshold value", "float64", "nodes"),
    ("nodes", "missing other", "int", "nodes", (NONE, WIDEST)),
    ("nodes", "codes", "int", "nodes", (0, WIDEST)),
    ("nodes", "totals", "float64", "nodes, classes", _COUNT),
    ("nodes", "label", "int", "nodes", _COUNT),
    ("nodes", "retired", "bool", "nodes"),
    ("codes", "branch", "int", "codes", (NONE, WIDEST)),
    ("splits", "node", "int", "splits", _COUNT),
    ("splits", "feature", "int", "splits", (0, "columns")),
    ("splits", "rival", "int", "splits", (NONE, "columns")),
    ("splits", "reason", "int", "splits", (1, 6)),
    ("splits", "row n round check columns slots subset widest", "int", "splits"),
    ("splits", "gain rival_gain nats statistic threshold shortfall", "float64", "splits"),
    ("splits", "family", "int", "splits", (0, 3)),
    ("splits", "declared", "bool", "splits"),
    ("splits", "classes", "int", "splits", (2, HUGE)),
    ("splits", "branches", "int", "splits", (2, WIDEST)),
    ("splits", "rival_branches", "int", "splits", (0, WIDEST)),
    ("splits", "swap_id", "int", "splits", _INDEX, NONE),
    ("splits", "won lost", "int", "splits", _COUNT, 0),
    ("splits", "cut", "float64", "splits", None, np.nan),
    ("splits", "missing", "int", "splits", (NONE, WIDEST), NONE),
    ("splits", "checksum", "int", "splits", _COUNT, 0),
    ("tables", "counts", "int", "cells", _COUNT),
    ("holdout", "round n columns", "int", "assessed", _COUNT, 0),
    ("holdout", "rival", "int", "assessed", (NONE, "columns"), 0),
    ("holdout", "sums", "float64", "assessed, 4, 8", (-1e300, 1e300), 0),
    ("holdout", "bounds", "float64", "assessed, 4", (-1e300, 1), 0),
    ("holdout", "checksum rows", "int", "given", _INDEX, 0),
    ("leaves", "node n due check columns sampled held", "int", "leaves", _COUNT),
    ("leaves", "round", "int", "leaves", _INDEX),
    ("leaves", "patience", "int", "leaves"),
    ("leaves", "gradients", "float64", "leaves", (0, 1e300)),
    ("leaves", "sparse_weight", "float32", "leaves", _COUNT, 0.6),
    ("leaves", "candidates", "int", "leaves, columns", (NONE, WIDEST)),
    ("leaves", "ordered repeats frozen", "int", "leaves", _COUNT, 0),
    ("leaves", "last", "int", "leaves", (NONE, "classes"), NONE),
    ("leaves", "label_counts", "float64", "leaves, 17, classes", _COUNT, 0),
    ("leaves", "swap_id", "int", "leaves", _INDEX, NONE),
    ("leaves", "unpaired", "bool", "leaves", None, False),
    ("edges", "value", "float64", "edges"),
    ("sample", "rows", "float64", "examples, columns"),
    ("sample", "label", "int", "examples", (0, "classes")),
    ("histograms", "node total", "int", "histograms", _COUNT),
    ("histograms", "label", "int", "histograms", (0, "classes")),
    ("histograms", "counts", "int", "histograms, slots", _COUNT),
    ("bayes", "total", "float32", "priors", _COUNT),
    ("bayes", "counts", "float32", "priors, slots", _COUNT),
    ("bayes", "weights", "float32", "weights, dense", _COUNT),
    ("swaps", "votes", "float64", "swaps, 3, columns", None, 0),
    ("swaps", "total", "float32", "voting", _COUNT, 0),
    ("swaps", "counts", "float32", "voting, slots", _COUNT, 0),
    ("epoch", "index ends watch_at warning_until long_only_until root_since", "int", "", _COUNT, 0),
    ("monitors", "seen errors", "float64", "nodes", None, 0),
    ("monitors", "n n_next wrong_next n_before wrong_before tested next", "int", "nodes", _COUNT, 0),
    ("windows", "wrong turns", "int", "nodes, 4", _COUNT, 0),
    ("windows", "loss", "float64", "nodes, 4", None, 0),
    ("changes", "row node depth epoch window n wrong n_before wrong_before", "int", "changes", _COUNT, 0),
    ("changes", "nats statistic", "float64", "changes", None, 0),
    ("recent", "looks look_at looked returned awake rows previous run ring columns", "int", "", _COUNT, 0),
    ("recent", "repeats repeats_variance shifts shifts_variance gradients", "float64", "", None, 0),
    ("turnover", "clock misses since freed", "int", "followed", _COUNT, 0),
    ("turnover", "pace excess", "float64", "followed", None, 0),
    ("turnover", "last_met", "int", "marked, marks", _COUNT, 0),
    ("experts", "weights", "float64", "7", _COUNT, 0),
    ("experts", "column_trends", "float64", "8, watched", None, 0),
    ("experts", "class_trends", "float64", "7, kinds", _COUNT, 0),
    ("experts", "highs", "float64", "kinds, 2, watched", None, 0),
    ("experts", "centroids", "float32", "kept, places", None, 0),
    ("experts", "forming", "float64", "outputs, inputs", None, 0),
    ("experts", "slopes", "float32", "2, outputs, inputs", None, 0),
)
MEMBERS = {f"{name}.{field}": Member(*kind) for name, fields, *kind in _TABLE for field in fields.split()}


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


def branch_numbers(parents: np.ndarray) -> np.ndarray:
    """The branch that leads to each node, and one more NONE for a route to no node."""
    (children, first, counts), branch = siblings(parents), np.full(len(parents) + 1, NONE)
    branch[children] = runs(0 * first, counts)
    return branch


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
