"""How a tree's members must agree with each other, checked for those that come from a file.

Kernels have no bounds checks, so every index must be in range and every walk must end.
"""

from typing import Any

import numpy as np

from ..data.schema import MAX_CATEGORIES, Schema
from ..settings import Settings
from . import format as F
from .format import NONE, Members, require


def validated(found: Members, settings: Settings, schema: Schema) -> Members:
    """The members of a tree that could have these settings and this schema, or a ValueError."""
    m = F.conformed(found)
    # By column: how many bins or category codes it has a place for.
    places = np.where(m["columns.state"] == F.GENERAL, m["columns.slots"] - 1, 2 * m["columns.slots"])
    _check_columns(m, settings, schema, places)
    _check_nodes(m, settings, places)
    _check_splits(m, settings)
    _check_leaves(m, settings)
    _check_candidates(m, settings, places)
    _check_histograms(m, settings)
    _check_time_order(m)
    return m


def _within(values: np.ndarray, low: Any, high: Any, name: str) -> None:
    require((low <= values) & (values <= high), f"{name} is out of range")


def _check_columns(m: Members, settings: Settings, schema: Schema, places: np.ndarray) -> None:
    state, (nodes, classes) = m["columns.state"], m["nodes.totals"].shape
    require(
        len(state) <= len(schema.categorical) and classes <= len(schema.classes), "the schema is too small"
    )
    require(nodes and (classes or not m["tree.rows"]), "the tree is empty")
    categorical = (state != F.EMPTY) & (schema.categorical[: len(state)] != 0)
    require(m["columns.categorical"] == categorical, "a column's kind is wrong")
    require((state != F.BINARY) | (settings.learner != "dtfs"), "DTFS has no binary columns")
    _within(m["tree.dense"], len(state) * (settings.learner == "dtfs"), len(state), "the dense columns")
    require(state[m["tree.dense"] :] != F.BINARY, "a sparse column is binary")
    require(m["bayes.weights"].shape[1] == m["tree.dense"], "the weights do not match the columns")
    _within(m["columns.seen"], 0, places, "a column's number of categories")


def _check_nodes(m: Members, settings: Settings, places: np.ndarray) -> None:
    n = F.group(m, "nodes")
    ids, test = n["id"], n["test"]
    is_leaf, sets, threshold = test == F.LEAF, test == F.SETS, test == F.THRESHOLD
    require(
        is_leaf | ((sets | threshold) != (settings.learner == "dtfs")), "a node's test is another learner's"
    )
    require(is_leaf == (n["feature"] == NONE), "a node's column is out of range")
    require(np.isnan(n["threshold"]) != threshold, "a threshold is misplaced")
    _within(n["label"], 0, max(n["totals"].shape[1] - 1, 0), "a node's label")
    require(np.diff(ids, append=m["tree.created"]) > 0, "the nodes are out of order")
    require(n["parent"] < ids, "a child is older than its parent")
    require(n["parent"][0] == NONE and np.isin(n["parent"][1:], ids).all(), "a node cannot be reached")
    children, first, counts = F.siblings(np.searchsorted(ids, n["parent"]))
    require(
        np.where(threshold, counts == 2, is_leaf == (counts == 0)), "a node's children do not suit its test"
    )
    _within(counts, 0, MAX_CATEGORIES + 2, "a node's number of children")
    _within(
        n["missing"], np.where(is_leaf | sets, NONE, 0), np.where(sets | threshold, counts - 1, 0), "a branch"
    )
    require(sets | ((n["codes"] == 0) & (n["other"] == NONE)), "a node has sets that it does not test")
    require(m["columns.categorical"][n["feature"][sets]], "a numeric column is split into sets")
    _within(n["codes"][sets], 1, places[n["feature"][sets]], "a node's number of codes")
    require(n["codes"].sum() == len(m["codes.branch"]), "the codes do not match the nodes")
    at = np.flatnonzero(sets)
    owners = np.concatenate([at, at, at.repeat(n["codes"][at])])
    branches = np.concatenate([n["missing"][at], n["other"][at], m["codes.branch"]])
    _within(branches, NONE, counts[owners] - 1, "a branch")
    reached = np.unique(children[(first[owners] + branches)[branches != NONE]])
    require(len(reached) == counts[at].sum(), "a node cannot be reached")


def _check_splits(m: Members, settings: Settings) -> None:
    s, tested = F.group(m, "splits"), m["nodes.test"] != F.LEAF
    order = np.argsort(s["node"])
    require(
        np.array_equal(s["node"][order], m["nodes.id"][tested]), "the certificates do not match the splits"
    )
    require(s["feature"][order] == m["nodes.feature"][tested], "a certificate is for another column")
    untested = np.isin(s["reason"], [code for code, reason in F.REASONS.items() if reason == "untested"])
    require(untested == (settings.rule is None), "a certificate's reason is another rule's")
    _within(s["classes"], 2, m["nodes.totals"].shape[1], "a certificate's classes")
    require(F.table_sizes(m).sum() == len(m["tables.counts"]), "the counts do not match the certificates")


def _check_leaves(m: Members, settings: Settings) -> None:
    leaves, learning = F.group(m, "leaves"), m["nodes.id"][(m["nodes.test"] == F.LEAF) & ~m["nodes.retired"]]
    require(np.isin(leaves["node"], learning), "the leaves do not match the nodes")
    require(np.diff(leaves["node"]) > 0, "the leaves are out of order")
    for field in ("n", "sampled", "check"):
        _within(leaves[field], 0, m["tree.rows"] + 64, f"a leaf's {field}")  # it may inherit a sample
    _within(leaves["due"], leaves["n"] + 1, F.HUGE, "a leaf's next check")
    _within(leaves["round"], NONE, m["tree.rounds"] - 1, "a leaf's round")
    _within(leaves["columns"], 0, len(m["columns.state"]), "a leaf's number of columns")
    _within(leaves["held"], 0, len(m["sample.label"]), "a leaf's sample")
    require(leaves["held"].sum() == len(m["sample.label"]), "the examples do not match the leaves")
    if settings.learner == "dtfs":
        _within(leaves["sampled"], 0, settings.s - (leaves["round"] == NONE), "a leaf's sample")


def _check_candidates(m: Members, settings: Settings, places: np.ndarray) -> None:
    """The candidates, and the examples that the next ones will be made from."""
    dtfs, categorical = settings.learner == "dtfs", m["columns.categorical"]
    listed = categorical | dtfs  # these have a value for each slot, and the others an edge between slots
    most = np.where(m["columns.state"] == F.BINARY, 1, np.maximum(places - 1 + listed, 0))
    _within(m["leaves.candidates"], np.where(listed, NONE, 0), most, "a leaf's number of candidates")
    edges, counts = m["edges.value"], F.edge_counts(m, dtfs)[1].ravel()
    require(counts.sum() == len(edges), "a leaf's edges are miscounted")
    if not dtfs:
        following = np.append(edges[1:], np.inf)
        following[counts.cumsum()[counts > 0] - 1] = np.inf
        require(edges < following, "a leaf's edges are out of order")
    # With a place for each value that a sample can hold, DTFS takes any code.
    top = np.where(dtfs & (places >= settings.s), MAX_CATEGORIES, np.minimum(places - 1, MAX_CATEGORIES))
    held = m["swaps.votes"][:, 2:].reshape(-1, len(places)) if len(places) else m["sample.rows"]
    codes = np.concatenate([m["sample.rows"], held])[:, categorical]
    known = (codes >= 0) & (codes <= top[categorical]) & (codes == np.floor(codes))
    require(known | np.isnan(codes), "a category is unknown")


def _check_histograms(m: Members, settings: Settings) -> None:
    nodes, leaves = m["histograms.node"], m["leaves.node"]
    require(np.isin(nodes, leaves), "the histograms do not match the leaves")
    keys = nodes * m["nodes.totals"].shape[1] + m["histograms.label"]
    require(np.diff(keys) > 0, "the histograms are out of order")
    require(
        m["histograms.counts"].shape[1] == m["columns.slots"].sum(), "the histograms do not match the columns"
    )
    expected = len(nodes) * settings.bayes, len(leaves) * settings.bayes
    require(
        (len(m["bayes.total"]), len(m["bayes.weights"])) == expected, "the Bayes arrays have the wrong shape"
    )


def _check_time_order(m: Members) -> None:
    swapping = m["leaves.node"][m["leaves.swap_id"] != NONE]
    _within(m["leaves.swap_id"], NONE, m["tree.swap_tests"] - 1, "a leaf's swap test")
    counts = len(swapping), np.isin(m["histograms.node"], swapping).sum()
    require(
        (len(m["swaps.votes"]), len(m["swaps.total"])) == counts, "the swap tests do not match the leaves"
    )
    require(np.isin(m["tree.stale"], np.append(m["nodes.id"], NONE)), "the stale node is unknown")
    require(len(m["experts.centroids"]) in (0, m["tree.dense"]), "the experts do not match the columns")
    require(np.isin(m["experts.forming"][:, :1], (0, 1, 2)), "a centroid's size is out of range")
