"""Between the kernels' arrays and the members of `format`. Snapshots and files know no other layout.

Most members have a *place*, an array and an index into it, which serves for reading and for writing. A member
`nodes.x`, `leaves.x` and so on is the field `x` of the matching record, and needs no code here.
"""

from functools import cache
from typing import Any

import numpy as np

from ..core import layout as L
from ..core.dependence import HELD
from ..core.layout import Array, Tree
from ..core.widening import lay_out
from ..settings import Settings
from . import allocation
from . import format as F
from .format import Members, require, runs

Places = dict[str, tuple[Array, Any]]


@cache
def _field_names(group: str, record: np.dtype[Any]) -> dict[str, str]:
    """The members of a group that are fields of a record, and the field of each."""
    found = {f"{group}.{name}": "round_id" if name == "round" else name for name in F.group(F.MEMBERS, group)}
    return {member: field for member, field in found.items() if field in (record.names or ())}


def _fields(group: str, records: L.Records, index: Any) -> Places:
    return {member: (records[field], index) for member, field in _field_names(group, records.dtype).items()}


def _read(places: Places) -> Members:
    """Copies. An index of arrays has already made one."""
    return {member: np.require(array[index], None, ("O", "W")) for member, (array, index) in places.items()}


def _write(places: Places, m: Members) -> None:
    for member, (array, index) in places.items():
        if m[member].size and array.size:  # a tree that was saved while it asked for room may lack either
            array[index] = m[member]


def _used(tree: Tree, pool: int) -> slice:
    return slice(tree.pools[pool].used)


def _slots(columns: L.Records) -> Array:
    return np.where(columns["state"] == L.WIDE, columns["width"], columns["state"] == L.FLAG)


def learning(tree: Tree) -> Array:
    """Where each learning leaf's statistics are, in the order of the nodes."""
    leaves = tree.nodes["leaf"][_used(tree, L.NODES)]
    return leaves[leaves >= 0].astype(np.int64)


def _structure_places(tree: Tree, leaves: Array) -> Places:
    nodes, classes = _used(tree, L.NODES), slice(tree.head[0].classes)
    return {
        **_fields("tree", tree.head, 0),
        **_fields("columns", tree.columns, slice(tree.head[0].columns)),
        **_fields("nodes", tree.nodes, nodes),
        **_fields("splits", tree.splits, _used(tree, L.SPLITS)),
        **_fields("changes", tree.changes, _used(tree, L.CHANGES)),
        **_fields("leaves", tree.leaves, leaves),
        "nodes.id": (tree.ids, nodes),
        "nodes.value": (tree.values, nodes),
        "nodes.totals": (tree.totals, (nodes, classes)),
        "stream.classes": (tree.class_counts, classes),
    }


def _statistics_places(tree: Tree, m: Members, leaves: Array, histograms: Array) -> Places:
    """All the others. They depend on the structure, and on the members that `to_members` works out first."""
    head, nodes = tree.head[0], _used(tree, L.NODES)
    columns, dense, inputs, classes = map(slice, (head.columns, head.dense, 1 + head.dense, head.classes))
    cells = runs(tree.columns["offset"][columns].astype(np.int64), m["columns.slots"])

    def table(group: str, array: Array, rows: Any) -> Places:
        if not array.shape[1]:  # the tree has no such array yet, so its rows are zeros
            array, rows = np.zeros((1, head.cells), array.dtype), 0 * rows
        return {f"{group}.total": (array, (rows, 0)), f"{group}.counts": (array, (rows[..., None], cells))}

    binned, edges = F.edge_counts(m, head.dtfs)
    first_edges = leaves[:, None] * tree.edges.shape[1] + tree.columns["edge"][binned]
    held, swapping = m["leaves.held"], m["leaves.swap_id"] != L.NONE
    examples = leaves.repeat(held), runs(m["leaves.sampled"] - held, held) % max(head.sample, 1)  # a ring
    weights = tree.weights if head.bayes else np.zeros((0, head.dense), np.float32)
    return {
        **table("stream", tree.occurrences, np.array(0)),
        **table("histograms", tree.histograms, histograms),
        **table("bayes", tree.priors, histograms if head.bayes else histograms[:0]),
        **table("swaps", tree.voting, histograms[np.isin(m["histograms.node"], m["leaves.node"][swapping])]),
        **_fields("epoch", tree.epoch, 0),
        **_fields("recent", tree.recent, 0),
        **_fields("monitors", tree.monitors, nodes),
        **_fields("windows", tree.windows, nodes),
        **_fields("turnover", tree.turnover, columns),
        "turnover.last_met": (tree.last_met, np.s_[:, cells[: tree.last_met.size]]),
        "leaves.label_counts": (tree.label_counts, np.s_[leaves, :, classes]),
        "swaps.votes": (tree.votes, np.s_[leaves[swapping], :, columns]),
        "edges.value": (tree.edges.reshape(-1), runs(first_edges.ravel(), edges.ravel())),
        "sample.rows": (tree.sample, (*examples, columns)),
        "sample.label": (tree.sample_classes, examples),
        "bayes.weights": (weights, (leaves[: len(weights)], dense)),
        "experts.weights": (tree.ensemble_weights, ...),
        "experts.column_trends": (tree.column_trends, np.s_[:, dense]),
        "experts.class_trends": (tree.class_trends, np.s_[:, classes]),
        "experts.highs": (tree.highs, np.s_[classes, :, : tree.column_trends[:, dense].shape[1]]),
        "experts.centroids": (tree.centroids, np.s_[dense, : head.classes * tree.recent[0].ring]),
        "experts.forming": (tree.forming, (classes, inputs)),
        "experts.slopes": (tree.slopes, np.s_[:, classes, inputs]),
    }


def structure(tree: Tree) -> Members:
    """A copy of the nodes, the splits and the leaves' progress: all but the leaves' large arrays."""
    m, nodes = _read(_structure_places(tree, learning(tree))), tree.nodes[_used(tree, L.NODES)]
    ids, branch = m["nodes.id"].astype(np.int64), F.branch_numbers(nodes["parent"])
    is_leaf, sets = nodes["test"] == L.LEAF, nodes["test"] == L.LOOKUP
    starts, spans = nodes["child"][sets].astype(np.int64), nodes["span"][sets]
    missing, other = np.where(is_leaf, F.NONE, nodes["missing"].astype(int)), np.full(len(nodes), F.NONE)
    missing[sets], other[sets] = branch[tree.routes[starts]], branch[tree.routes[starts + 1]]
    return m | {
        "nodes.id": ids,
        "nodes.parent": np.append(F.NONE, ids[nodes["parent"][1:]]),
        "nodes.feature": np.where(is_leaf, F.NONE, nodes["feature"].astype(int)),
        "nodes.threshold": np.where(is_leaf, np.nan, nodes["threshold"]),
        "nodes.missing": missing,
        "nodes.other": other,
        "nodes.codes": np.where(sets, nodes["span"], 0),
        "nodes.retired": is_leaf & (nodes["leaf"] == L.RETIRED),
        "codes.branch": branch[tree.routes[runs(starts + 2, spans)]],
        "leaves.node": ids[m["leaves.node"]],
        "tables.counts": tree.counts[runs(tree.splits["at"][_used(tree, L.SPLITS)], F.table_sizes(m))],
    }


def _link_nodes(tree: Tree, m: Members) -> None:
    """The inverse of what `structure` works out."""
    n, nodes = F.group(m, "nodes"), tree.nodes[_used(tree, L.NODES)]
    is_leaf, sets = n["test"] == F.LEAF, n["test"] == F.SETS
    nodes["parent"][1:] = n["id"].searchsorted(n["parent"][1:])
    children, first, counts = F.siblings(nodes["parent"])
    children = np.append(children, L.NONE)  # for a route to no node
    eldest, youngest = children[first], children[first + counts - 1]
    require(is_leaf | sets | (youngest - eldest == counts - 1), "a node's children were not made together")
    lengths = n["codes"][sets] + 2
    starts, branches = lengths.cumsum() - lengths, np.zeros(lengths.sum(), np.int64)
    branches[starts], branches[starts + 1] = n["missing"][sets], n["other"][sets]
    branches[runs(starts + 2, lengths - 2)] = m["codes.branch"]
    routes = np.where(branches == F.NONE, -1, first[sets].repeat(lengths) + branches)
    tree.routes[: len(routes)] = children[routes]
    nodes["child"] = np.where(is_leaf, np.arange(len(nodes)), eldest)
    nodes["span"] = np.where(sets, n["codes"], counts)
    nodes["child"][sets], nodes["missing"][sets | is_leaf] = starts, 0
    nodes["feature"][is_leaf], nodes["threshold"][is_leaf] = 0, np.inf
    nodes["leaf"] = np.where(is_leaf & ~n["retired"], L.UNOPENED, L.RETIRED)
    owners = n["id"].searchsorted(m["leaves.node"])
    nodes["leaf"][owners], tree.leaves["node"][: len(owners)] = np.arange(len(owners)), owners


def _needed(tree: Tree, m: Members) -> Array:
    """How many of each leaf's latest rows it may yet read."""
    head, held = tree.head[0], np.minimum(m["leaves.sampled"], tree.head[0].sample)
    if head.dtfs:
        return held * (m["leaves.round"] == L.NONE)
    surviving = head.sample - (m["leaves.due"] - m["leaves.n"])  # until its next check
    return held.clip(0, surviving.clip(0)) if head.rule == L.CERTIFIED else held


def to_members(tree: Tree) -> Members:
    """A copy of all that a tree has learned."""
    m, head, leaves = structure(tree), tree.head[0], learning(tree)
    slots = m["columns.slots"] = _slots(tree.columns[: head.columns])
    m["leaves.candidates"], m["leaves.held"] = tree.n_slots[leaves, : head.columns], _needed(tree, m)
    owners, labels = np.nonzero(tree.histogram_of[leaves, : head.classes] != L.NONE)
    m["histograms.node"], m["histograms.label"] = m["leaves.node"][owners], labels
    m |= _read(_statistics_places(tree, m, leaves, tree.histogram_of[leaves[owners], labels]))
    for name in "stream.total", "stream.counts", "turnover.last_met":
        m[name] = m[name].astype(np.int64)
    # What no kernel will read may be out of date, and must not show in a file.
    m["stream.counts"] *= m["columns.categorical"].repeat(slots)
    sparse_missing = (slots.cumsum() - 1)[head.dense :][slots[head.dense :] > 0]
    m["histograms.counts"][:, sparse_missing] = m["bayes.counts"][:, sparse_missing] = 0
    m["swaps.votes"][~m["leaves.unpaired"][m["leaves.swap_id"] != L.NONE], HELD:] = 0
    return m


def _blank_for(m: Members, settings: Settings) -> Tree:
    """A tree with the members' head and columns, and with room for the rest."""
    tree, width, dense = allocation.empty(settings), len(m["columns.state"]), m["tree.dense"]
    columns = np.zeros(width, L.COLUMN)
    _write(_fields("tree", tree.head, 0) | _fields("recent", tree.recent, 0), m)
    _write(_fields("columns", columns, ...), m)
    columns["width"] = m["columns.slots"]
    most = max(int(m[name].max(initial=0)) for name in ("tree.rows", "histograms.total", "histograms.counts"))
    tree = tree._replace(
        columns=columns,
        wide_columns=np.zeros(dense, np.uint32),
        flags=np.zeros(dense, np.uint8),
        limits=np.zeros(width),
        histograms=tree.histograms.astype(np.uint32 if most < 2**32 - 1 else np.int64),
    )
    tree.wanted[["columns", "dense", "classes"]] = width, dense, m["nodes.totals"].shape[1]
    lay_out(tree, np.where(columns["state"] == L.FLAG, 0.0, np.nan), columns["categorical"].copy())
    require(_slots(columns) == m["columns.slots"], "a column's slots are out of range")
    items = "nodes.id", "leaves.node", "histograms.node", "codes.branch", "splits.node", "tables.counts"
    tree.pools["used"] = [len(m[name]) for name in (*items, "changes.row")]
    tree.pools[L.ROUTES].used += 2 * (m["nodes.test"] == F.SETS).sum()
    tree.pools["live"] = tree.pools["used"]
    return allocation.with_room(tree, settings.memory_limit)[0]


def from_members(m: Members, settings: Settings) -> Tree:
    """Lay validated members out for the kernels. A ValueError if they do not fit the kernels' own limits."""
    tree, held, tables = _blank_for(m, settings), m["leaves.held"], F.table_sizes(m)
    most = m["leaves.sampled"].clip(0, tree.head[0].sample)
    require((_needed(tree, m) <= held) & (held <= most), "a leaf's sample is out of range")
    leaves, histograms = np.arange(len(held)), np.arange(len(m["histograms.node"]))
    tree.edges[leaves], tree.histogram_of[leaves] = np.inf, L.NONE
    _write(_structure_places(tree, leaves) | _statistics_places(tree, m, leaves, histograms), m)
    _link_nodes(tree, m)
    tree.n_slots[leaves, : tree.head[0].columns] = m["leaves.candidates"]
    tree.histogram_of[m["leaves.node"].searchsorted(m["histograms.node"]), m["histograms.label"]] = histograms
    tree.splits["at"][: len(tables)] = tables.cumsum() - tables
    tree.counts[: tables.sum()] = m["tables.counts"]
    return tree
