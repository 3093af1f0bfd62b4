"""Older saved formats, as the members of the present one. The result is validated like any other file.

Version 1 held the arrays of release 0.1's kernels, a member for each field of a record.
"""

from typing import Any

import numpy as np

from . import format as F
from .format import NONE, Members, require

_SAME = {
    "columns": "state categorical seen",
    "nodes": "parent test label",
    "splits": "node feature rival reason row n gain rival_gain nats statistic threshold shortfall check "
    "columns family slots subset widest declared classes branches rival_branches",
    "leaves": "node n due check patience columns",
}
_RETIRED = -2  # in nodes.leaf


def from_version_1(header: dict[str, Any], old: Members) -> Members:
    """The same tree, as version 2 describes it."""
    m = {key: old[key] for name, fields in _SAME.items() for key in (f"{name}.{f}" for f in fields.split())}
    m |= {f"tree.{name}": np.array(header["progress"][name], np.int64) for name in ("rows", "rounds")}
    m |= {f"tree.{name}": np.array(header["progress"][name], bool) for name in ("limited", "full")}
    m |= {"splits.round": old["splits.serial"], "leaves.round": old["leaves.serial"]}
    m |= {"leaves.gradients": old["leaves.energy"], "leaves.sampled": old["leaves.stored"]}
    m |= {"tree.dense": np.array(len(old["columns.state"])), "tree.created": np.array(len(old["nodes.test"]))}
    m["tables.counts"] = _cut(old["counts"], old["splits.at"], F.table_sizes(m))
    m |= _nodes(old) | _leaves(old, header["settings"]["learner"] == "dtfs")
    # It had no counts of the whole stream. Those that it has give estimates.
    m["stream.classes"] = old["totals"].sum(axis=0) * (m["tree.rows"] / max(old["totals"].sum(), 1))
    for name in ("total", "counts"):
        m[f"stream.{name}"] = np.array(m[f"histograms.{name}"].sum(0) + m[f"bayes.{name}"].sum(0), np.int64)
    return m


def _cut(array: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Runs of an array's last axis that do not overlap, end to end."""
    starts, size = starts.astype(np.int64), array.shape[-1]
    inside = (lengths == 0) | ((starts >= 0) & (lengths > 0) & (starts + lengths <= size))
    require(inside.all() and lengths.sum() <= size, "an offset is out of range")
    return array.take(F.runs(starts, lengths), axis=-1)


def _nodes(old: Members) -> Members:
    n = F.group(old, "nodes")
    ids, is_leaf, sets = np.arange(len(n["test"])), n["test"] == F.LEAF, n["test"] == F.SETS
    require(n["parent"] < ids, "a child is older than its parent")
    branch = F.branch_numbers(n["parent"])
    # A node's routes were the children for a missing value, for unlisted codes, and for each listed code.
    lengths = n["span"][sets].astype(int) + 2
    targets, starts = _cut(old["routes"], n["child"][sets], lengths), lengths.cumsum() - lengths
    own = (targets > 0) & (n["parent"][targets] == ids[sets].repeat(lengths))
    require(own | (targets == NONE), "a node's children are another's")
    routes = branch[targets]
    missing, other = np.where(is_leaf, NONE, n["missing"].astype(int)), np.full(len(ids), NONE)
    missing[sets], other[sets] = routes[starts], routes[starts + 1]
    return {
        "nodes.id": ids,
        "nodes.feature": np.where(is_leaf, NONE, n["feature"].astype(int)),
        "nodes.threshold": np.where(is_leaf, np.nan, n["threshold"]),
        "nodes.missing": missing,
        "nodes.other": other,
        "nodes.codes": np.where(sets, n["span"], 0),
        "nodes.value": old["values"],
        "nodes.totals": old["totals"],
        "nodes.retired": is_leaf & (n["leaf"] == _RETIRED),
        "codes.branch": _cut(routes, starts + 2, lengths - 2),
    }


def _leaves(old: Members, dtfs: bool) -> Members:
    """Leaves were in the order of their nodes, and histograms in the order of their leaves and classes."""
    state, offsets, stored = old["columns.state"], old["columns.offset"], old["leaves.stored"]
    slots = np.where(state == F.GENERAL, old["columns.width"], state == F.BINARY)
    owners, labels = np.nonzero(old["plane_of"] != NONE)
    require(old["plane_of"][owners, labels] == np.arange(len(owners)), "the histograms are out of order")
    leaves, ring = np.arange(len(stored)), old["sample"].shape[1]
    sampled = stored.clip(0, ring)
    sample = old["sample"][leaves.repeat(sampled), F.runs(stored - sampled, sampled) % max(ring, 1)]
    require(np.isin(sample[:, -1], np.arange(old["totals"].shape[1])), "a stored example's class is unknown")
    columns, counts = F.edge_counts(old | {"leaves.candidates": old["known"]}, dtfs)
    starts = leaves[:, None] * old["edges"].shape[1] + old["columns.edge"][columns]
    priors, weights = np.zeros((0, old["planes"].shape[1]), np.float32), np.zeros((0, len(state)), np.float32)
    if old["priors"].shape[1]:  # the leaves are Bayes leaves
        priors, weights = old["priors"], old["weights"][:, : len(state)]
    return {
        "columns.slots": slots,
        "leaves.held": sampled,
        "leaves.candidates": old["known"],
        "edges.value": _cut(old["edges"].ravel(), starts.ravel(), counts.ravel()),
        "sample.rows": sample[:, :-1],
        "sample.label": sample[:, -1].astype(np.int64),
        "histograms.node": old["leaves.node"][owners],
        "histograms.label": labels,
        "histograms.total": old["planes"][:, 0],
        "histograms.counts": _cut(old["planes"], offsets, slots),
        "bayes.total": priors[:, 0],
        "bayes.counts": _cut(priors, offsets, slots),
        "bayes.weights": weights,
    }
