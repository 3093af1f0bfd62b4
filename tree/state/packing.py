"""Between the kernels' arrays and the members of `format`. Snapshots and files know no other layout.

A member `nodes.x`, `leaves.x` and so on is copied from and to the field `x` of the matching record.
Only what the kernels store in some other way has code here.
"""

import numpy as np

from ..core import layout as L
from ..core.dependence import HELD
from ..core.layout import Array, Tree
from ..core.widening import lay_out
from ..settings import Settings
from . import allocation
from . import format as F
from .format import Members, require, runs

_FIELDS = {"round": "round_id"}  # where a record's name is not the member's


def _shared(name: str, records: L.Records) -> dict[str, str]:
    """The members of a group that are fields of these records, and the field of each."""
    found = {f"{name}.{field}": _FIELDS.get(field, field) for field in F.group(F.MEMBERS, name)}
    return {member: field for member, field in found.items() if field in records.dtype.names}


def learning(tree: Tree) -> Array:
    """Where each learning leaf's statistics are, in the order of the nodes."""
    leaves = tree.nodes["leaf"][: tree.pools[L.NODES].used]
    return leaves[leaves >= 0]


def structure(tree: Tree) -> Members:
    """A copy of the nodes, the splits and the leaves' progress: all but the leaves' large arrays."""
    nodes, splits = tree.nodes[: tree.pools[L.NODES].used], tree.splits[: tree.pools[L.SPLITS].used]
    records = {
        "tree": tree.head.reshape(()),
        "nodes": nodes,
        "changes": tree.changes[: tree.pools[L.CHANGES].used],
        "splits": splits,
        "leaves": tree.leaves[learning(tree)],
    }
    m = {key: np.array(r[field]) for name, r in records.items() for key, field in _shared(name, r).items()}

    branch = F.branch_numbers(nodes["parent"])
    is_leaf, sets = nodes["test"] == L.LEAF, nodes["test"] == L.LOOKUP
    starts, spans = nodes["child"][sets].astype(np.int64), nodes["span"][sets]
    missing, other = np.where(is_leaf, F.NONE, nodes["missing"].astype(int)), np.full(len(nodes), F.NONE)
    missing[sets], other[sets] = branch[tree.routes[starts]], branch[tree.routes[starts + 1]]
    ids = tree.ids[: len(nodes)].astype(np.int64)
    return m | {
        "nodes.id": ids,
        "nodes.parent": np.append(F.NONE, ids[nodes["parent"][1:]]),
        "leaves.node": ids[m["leaves.node"]],
        "nodes.feature": np.where(is_leaf, F.NONE, nodes["feature"].astype(int)),
        "nodes.threshold": np.where(is_leaf, np.nan, nodes["threshold"]),
        "nodes.missing": missing,
        "nodes.other": other,
        "nodes.codes": np.where(sets, nodes["span"], 0),
        "nodes.value": tree.values[: len(nodes)].copy(),
        "nodes.totals": tree.totals[: len(nodes), : tree.head[0].classes].copy(),
        "nodes.retired": is_leaf & (nodes["leaf"] == L.RETIRED),
        "codes.branch": branch[tree.routes[runs(starts + 2, spans)]],
        "columns.since": tree.columns["since"][: tree.head[0].columns].copy(),
        "stream.classes": tree.class_counts[: tree.head[0].classes].copy(),
        "tables.counts": tree.counts[runs(splits["at"], F.table_sizes(m))],
    }


def _cells(columns: L.Records) -> tuple[Array, Array]:
    """Each column's number of slots, and the cell of each slot."""
    slots = np.where(columns["state"] == L.WIDE, columns["width"], columns["state"] == L.FLAG)
    return slots, runs(columns["offset"].astype(np.int64), slots)


def _edges(tree: Tree, m: Members, leaves: Array) -> Array:
    """The flat index of each edge."""
    columns, counts = F.edge_counts(m, tree.head["dtfs"][0])
    return runs(
        (leaves[:, None] * tree.edges.shape[1] + tree.columns["edge"][columns]).ravel(), counts.ravel()
    )


def _examples(tree: Tree, m: Members, leaves: Array) -> tuple[Array, Array]:
    """The leaf and the place in its ring of each sampled example."""
    held = m["leaves.held"]
    return leaves.repeat(held), runs(m["leaves.sampled"] - held, held) % max(tree.head[0].sample, 1)


def _needed(tree: Tree, m: Members) -> Array:
    """How many of each leaf's latest rows it may yet read."""
    head, held = tree.head[0], np.minimum(m["leaves.sampled"], tree.head[0].sample)
    if head.dtfs:
        return held * (m["leaves.round"] == L.NONE)
    surviving = head.sample - (m["leaves.due"] - m["leaves.n"])  # until its next check
    return held.clip(0, surviving.clip(0)) if head.rule == L.CERTIFIED else held


def _experts(tree: Tree) -> Members:
    classes, dense, ring = tree.head[0].classes, tree.head[0].dense, tree.recent[0].ring
    return {
        "experts.trust": tree.trust.copy(),
        "experts.column_trends": tree.column_trends[:, :dense].copy(),
        "experts.class_trends": tree.class_trends[:, :classes].copy(),
        "experts.highs": tree.highs[:classes, :, : tree.column_trends[:, :dense].shape[1]].copy(),
        "experts.neighbours": tree.neighbours[:, : classes * ring].copy(),
        "experts.forming": tree.forming[:classes, : 1 + dense].copy(),
        "experts.slopes": tree.slopes[:, :classes, : 1 + dense].copy(),
    }


def unpack(tree: Tree) -> Members:
    """A copy of all that a tree has learned."""
    m, head, leaves = structure(tree), tree.head[0], learning(tree).astype(np.int64)
    columns = tree.columns[: head.columns]
    m |= {key: columns[field].copy() for key, field in _shared("columns", columns).items()}
    slots, cells = _cells(columns)
    m["columns.slots"], m["leaves.candidates"] = slots, tree.n_slots[leaves, : head.columns]
    m["leaves.held"] = _needed(tree, m)
    owners, labels = np.nonzero(tree.histogram_of[leaves, : head.classes] != L.NONE)
    histograms, examples = tree.histogram_of[leaves[owners], labels], _examples(tree, m, leaves)
    counts, priors = tree.histograms[histograms], np.zeros((0, head.cells), np.float32)
    weights = np.zeros((0, head.dense), np.float32)
    if head.bayes and len(leaves):
        priors, weights = tree.priors[histograms], tree.weights[leaves, : head.dense]
    sparse = columns[head.dense :][slots[head.dense :] > 0]
    derived = sparse["offset"] + sparse["width"] - 1  # their missing values, which may be out of date
    counts[:, derived] = priors[:, derived] = 0
    used, swapping = len(m["nodes.id"]), m["leaves.swap_id"] != L.NONE
    records = {"epoch": tree.epoch.reshape(()), "recent": tree.recent.reshape(())}
    records["turnover"] = tree.turnover[: head.columns]
    for name, r in (records | {"monitors": tree.monitors[:used], "windows": tree.windows[:used]}).items():
        m |= {key: r[field].astype(F.MEMBERS[key].dtype) for key, field in _shared(name, r).items()}
    votes = tree.votes[leaves[swapping], :, : head.columns]
    votes[~m["leaves.unpaired"][swapping], HELD:] = 0
    voters = histograms[swapping[owners]]
    voting = tree.voting[voters] if tree.voting.shape[1] else np.zeros((len(voters), head.cells), np.float32)
    return (
        m
        | _experts(tree)
        | {
            "leaves.label_counts": tree.label_counts[leaves, :, : head.classes],
            "turnover.last_met": tree.last_met[:, cells[: tree.last_met.size]].astype(np.int64),
            "swaps.votes": votes,
            "swaps.total": voting[:, 0],
            "swaps.counts": voting.take(cells, axis=1),
            "stream.total": np.array(tree.occurrences[0, :1].sum(), np.int64),
            "stream.counts": tree.occurrences[0, cells].astype(np.int64)
            * columns["categorical"].repeat(slots),
            "edges.value": tree.edges.take(_edges(tree, m, leaves)),
            "sample.rows": tree.sample[*examples, : head.columns],
            "sample.label": tree.sample_classes[examples],
            "histograms.node": m["leaves.node"][owners],
            "histograms.label": labels,
            "histograms.total": counts[:, :1].ravel(),
            "histograms.counts": counts.take(cells, axis=1),
            "bayes.total": priors[:, 0],
            "bayes.counts": priors.take(cells, axis=1),
            "bayes.weights": weights,
        }
    )


def _records(m: Members, name: str, blank: L.Records) -> L.Records:
    for key, field in _shared(name, blank).items():
        blank[field] = m[key]
    return blank


def _packed_nodes(m: Members) -> tuple[L.Records, Array]:
    """The nodes and their routes."""
    n = F.group(m, "nodes")
    index, is_leaf, sets = np.arange(len(n["id"])), n["test"] == F.LEAF, n["test"] == F.SETS
    parents = np.append(L.NONE, n["id"].searchsorted(n["parent"][1:]))
    children, first, counts = F.siblings(parents)
    children = np.append(children, L.NONE)  # for a route to no node
    eldest, youngest = children[first], children[first + counts - 1]
    require(is_leaf | sets | (youngest - eldest == counts - 1), "a node's children were not made together")
    lengths = n["codes"][sets] + 2
    starts, branches = lengths.cumsum() - lengths, np.zeros(lengths.sum(), np.int64)
    branches[starts], branches[starts + 1] = n["missing"][sets], n["other"][sets]
    branches[runs(starts + 2, lengths - 2)] = m["codes.branch"]
    routes = children[np.where(branches == F.NONE, -1, first[sets].repeat(lengths) + branches)]

    nodes = _records(m, "nodes", np.zeros(len(index), L.NODE))
    nodes["parent"] = parents
    nodes["child"], nodes["span"] = np.where(is_leaf, index, eldest), np.where(sets, n["codes"], counts)
    nodes["child"][sets], nodes["missing"][sets | is_leaf] = starts, 0
    nodes["feature"][is_leaf], nodes["threshold"][is_leaf] = 0, np.inf
    nodes["leaf"] = np.where(is_leaf & ~n["retired"], L.UNOPENED, L.RETIRED)
    nodes["leaf"][n["id"].searchsorted(m["leaves.node"])] = np.arange(len(m["leaves.node"]))
    return nodes, routes.astype(np.int32)


def _laid_out(m: Members, settings: Settings) -> Tree:
    """A tree with the members' head and columns, and nothing in its pools."""
    tree, width = allocation.empty(settings), len(m["columns.state"])
    columns = _records(m, "columns", np.zeros(width, L.COLUMN))
    columns["width"] = m["columns.slots"]
    tree = tree._replace(
        head=_records(m, "tree", tree.head),
        columns=columns,
        order=np.zeros(m["tree.dense"], np.uint32),
        flags=np.zeros(m["tree.dense"], np.uint8),
        limits=np.zeros(width),
    )
    tree.wanted[["columns", "dense", "classes"]] = width, m["tree.dense"], m["nodes.totals"].shape[1]
    lay_out(tree, np.where(columns["state"] == L.FLAG, 0.0, np.nan), columns["categorical"].copy())
    return tree


def pack(m: Members, settings: Settings) -> Tree:
    """Lay validated members out for the kernels. A ValueError if they do not fit the kernels' own limits."""
    tree = _laid_out(m, settings)
    head, (slots, cells), ids = tree.head[0], _cells(tree.columns), m["nodes.id"]
    require(slots == m["columns.slots"], "a column's slots are out of range")
    held = m["leaves.held"]
    require(
        (_needed(tree, m) <= held) & (held <= m["leaves.sampled"].clip(0, head.sample)),
        "a leaf's sample is out of range",
    )
    (nodes, routes), tables = _packed_nodes(m), F.table_sizes(m)
    leaves, histograms = len(m["leaves.node"]), len(m["histograms.node"])
    most = max(int(head.rows), *(int(m[f"histograms.{name}"].max(initial=0)) for name in ("total", "counts")))
    tree = tree._replace(
        nodes=nodes,
        class_counts=m["stream.classes"].copy(),
        occurrences=np.zeros((1, head.cells)),
        ids=ids.astype(np.int32),
        routes=routes,
        values=m["nodes.value"],
        totals=m["nodes.totals"].astype(float),
        splits=_records(m, "splits", np.zeros(len(tables), L.SPLIT)),
        counts=m["tables.counts"],
        changes=_records(m, "changes", np.zeros(len(m["changes.row"]), L.CHANGE)),
        monitors=_records(m, "monitors", np.zeros(len(ids), L.MONITOR)),
        windows=_records(m, "windows", np.zeros(m["windows.loss"].shape, L.WINDOW)),
        epoch=_records(m, "epoch", tree.epoch),
        recent=_records(m, "recent", tree.recent),
        turnover=_records(m, "turnover", np.zeros(len(m["turnover.clock"]), L.TURNOVER)),
        last_met=np.zeros((len(m["turnover.last_met"]), head.cells)),
        label_counts=m["leaves.label_counts"].copy(),
        votes=np.zeros((leaves, *m["swaps.votes"].shape[1:])),
        voting=np.zeros((histograms, head.cells), np.float32),
        **{name: array.copy() for name, array in F.group(m, "experts").items() if array.size},
        leaves=_records(m, "leaves", np.zeros(leaves, L.STATISTICS)),
        n_slots=m["leaves.candidates"].astype(np.int32),
        edges=np.full((leaves, head.edges), np.inf),
        sample=np.zeros((leaves, head.sample, head.columns)),
        sample_classes=np.zeros((leaves, head.sample), np.uint16),
        weights=m["bayes.weights"].astype(np.float32) if head.bayes else np.zeros((leaves, 0), np.float32),
        histogram_of=np.full((leaves, head.classes), L.NONE, np.int32),
        histograms=np.zeros((histograms, head.cells), np.uint32 if most < 2**32 - 1 else np.int64),
        priors=np.zeros((histograms, head.cells * head.bayes), np.float32),
    )
    tree.splits["at"], tree.leaves["node"] = tables.cumsum() - tables, ids.searchsorted(m["leaves.node"])
    examples = _examples(tree, m, np.arange(leaves))
    tree.edges.put(_edges(tree, m, np.arange(leaves)), m["edges.value"])
    tree.sample[examples], tree.sample_classes[examples] = m["sample.rows"], m["sample.label"]
    tree.histogram_of[m["leaves.node"].searchsorted(m["histograms.node"]), m["histograms.label"]] = np.arange(
        histograms
    )
    tree.histograms[:, 0], tree.histograms[:, cells] = m["histograms.total"], m["histograms.counts"]
    tree.occurrences[0, 0], tree.occurrences[0, cells] = m["stream.total"], m["stream.counts"]
    swapping = m["leaves.swap_id"] != L.NONE
    tree.votes[swapping], voting = (
        m["swaps.votes"],
        np.flatnonzero(np.isin(m["histograms.node"], m["leaves.node"][swapping])),
    )
    tree.voting[voting, 0], tree.voting[voting[:, None], cells] = m["swaps.total"], m["swaps.counts"]
    if len(tree.last_met):
        tree.last_met[:, cells] = m["turnover.last_met"]
    if head.bayes:
        tree.priors[:, 0], tree.priors[:, cells] = m["bayes.total"], m["bayes.counts"]
    tree.pools["used"] = tree.pools["live"] = [
        len(getattr(tree, names[0])) for names in allocation.POOLED.values()
    ]
    return tree
