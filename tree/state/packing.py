"""Between the kernels' arrays and the members of `format`. Snapshots and files know no other layout.

A member `nodes.x`, `leaves.x` and so on is copied from and to the field `x` of the matching record.
Only what the kernels store in some other way has code here.
"""

from typing import Any

import numpy as np

from ..core import layout as L
from ..core.bayes import FIRST_WEIGHT
from ..core.binning import SAMPLE
from ..core.layout import Array, Tree
from ..settings import Settings
from . import allocation
from . import format as F
from .format import Members, require, runs
from .store import Store

_FIELDS = {"round": "serial"}  # where a record's name is not the member's


def _shared(name: str, records: L.Records) -> dict[str, str]:
    """The members of a group that are fields of these records, and the field of each."""
    found = {f"{name}.{field}": _FIELDS.get(field, field) for field in F.group(F.MEMBERS, name)}
    return {member: field for member, field in found.items() if field in records.dtype.names}


def _learning(t: Tree) -> Array:
    """Where each learning leaf's statistics are, in the order of the nodes."""
    leaves = t.nodes["leaf"][: t.pools[L.NODES].used]
    return leaves[leaves >= 0]


def structure(t: Tree) -> Members:
    """A copy of the nodes, the splits and the leaves' progress: all but the leaves' large arrays."""
    nodes, splits = t.nodes[: t.pools[L.NODES].used], t.splits[: t.pools[L.SPLITS].used]
    records = {"tree": t.head.reshape(()), "nodes": nodes, "splits": splits, "leaves": t.leaves[_learning(t)]}
    m = {key: np.array(r[field]) for name, r in records.items() for key, field in _shared(name, r).items()}

    children, first, counts = F.siblings(nodes["parent"])
    branch = np.full(len(nodes) + 1, F.NONE)  # of each node; the last is for a route to no node
    branch[children] = runs(0 * first, counts)
    is_leaf, sets = nodes["test"] == L.TIP, nodes["test"] == L.LOOKUP
    starts, spans = nodes["child"][sets].astype(np.int64), nodes["span"][sets]
    missing, other = np.where(is_leaf, F.NONE, nodes["missing"].astype(int)), np.full(len(nodes), F.NONE)
    missing[sets], other[sets] = branch[t.routes[starts]], branch[t.routes[starts + 1]]
    return m | {
        "nodes.id": np.arange(len(nodes)),
        "nodes.feature": np.where(is_leaf, F.NONE, nodes["feature"].astype(int)),
        "nodes.threshold": np.where(is_leaf, np.nan, nodes["threshold"]),
        "nodes.missing": missing,
        "nodes.other": other,
        "nodes.codes": np.where(sets, nodes["span"], 0),
        "nodes.value": t.values[: len(nodes)].copy(),
        "nodes.totals": t.totals[: len(nodes)].copy(),
        "nodes.retired": is_leaf & (nodes["leaf"] == L.RETIRED),
        "codes.branch": branch[t.routes[runs(starts + 2, spans)]],
        "tables.counts": t.counts[runs(splits["at"], F.table_sizes(m))],
    }


def previews(store: Store) -> dict[int, dict[str, Any]]:
    """By id, for each leaf whose candidates are fixed: what a check would find now."""
    t, found = store.tree, {}
    for leaf in _learning(t).tolist():
        if t.leaves[leaf].serial != L.NONE:
            draft = allocation.fields(store.preview(leaf))
            mixed = (
                draft["feature"] != L.NONE or sum(t.planes[p, 0] > 0 for p in t.plane_of[leaf] if p >= 0) > 1
            )
            found[draft["node"]] = draft | {"mixed": bool(mixed)}
    return found


def _cells(columns: L.Records) -> tuple[Array, Array]:
    """Each column's number of slots, and the cell of each slot."""
    slots = np.where(columns["state"] == L.WIDE, columns["width"], columns["state"] == L.FLAG)
    return slots, runs(columns["offset"].astype(np.int64), slots)


def _edges(t: Tree, m: Members, leaves: Array) -> Array:
    """The flat index of each edge."""
    columns, counts = F.edge_counts(m, t.head["dtfs"][0])
    return runs((leaves[:, None] * t.edges.shape[1] + t.columns["edge"][columns]).ravel(), counts.ravel())


def _examples(t: Tree, m: Members, leaves: Array) -> tuple[Array, Array]:
    """The leaf and the place in its ring of each stored example."""
    held = m["leaves.sampled"]
    return leaves.repeat(held), runs(m["leaves.stored"] - held, held) % max(t.sample.shape[1], 1)


def unpack(t: Tree) -> Members:
    """A copy of all that a tree has learned."""
    m, leaves, (slots, cells) = structure(t), _learning(t).astype(np.int64), _cells(t.columns)
    m |= {key: t.columns[field].copy() for key, field in _shared("columns", t.columns).items()}
    m["columns.slots"], m["leaves.candidates"] = slots, t.known[leaves]
    m["leaves.sampled"] = np.minimum(m["leaves.stored"], t.sample.shape[1])
    owners, labels = np.nonzero(t.plane_of[leaves] != L.NONE)
    histograms, examples = t.plane_of[leaves[owners], labels], _examples(t, m, leaves)
    counts, priors = t.planes[histograms], np.zeros((0, t.planes.shape[1]), np.float32)
    weights = np.zeros((0, len(t.columns)), np.float32)
    if t.head["bayes"][0]:
        priors, weights = t.priors[histograms], t.weights[leaves, : len(t.columns)]
    return m | {
        "edges.value": t.edges.take(_edges(t, m, leaves)),
        "sample.rows": t.sample[*examples, :-1],
        "sample.label": t.sample[*examples, -1].astype(np.int32),
        "histograms.node": m["leaves.node"][owners],
        "histograms.label": labels,
        "histograms.total": counts[:, 0],
        "histograms.counts": counts.take(cells, axis=1),
        "bayes.total": priors[:, 0],
        "bayes.counts": priors.take(cells, axis=1),
        "bayes.weights": weights,
    }


def _records(m: Members, name: str, blank: L.Records) -> L.Records:
    for key, field in _shared(name, blank).items():
        blank[field] = m[key]
    return blank


def _packed_nodes(m: Members) -> tuple[L.Records, Array]:
    """The nodes and their routes."""
    n = F.group(m, "nodes")
    index, is_leaf, sets = np.arange(len(n["id"])), n["test"] == F.LEAF, n["test"] == F.SETS
    require(n["id"] == index, "its node ids have gaps, which this release does not make")
    children, first, counts = F.siblings(n["parent"])
    children = np.append(children, L.NONE)  # for a route to no node
    eldest, youngest = children[first], children[first + counts - 1]
    require(is_leaf | sets | (youngest - eldest == counts - 1), "a node's children were not made together")
    lengths = n["codes"][sets] + 2
    starts, branches = lengths.cumsum() - lengths, np.zeros(lengths.sum(), np.int64)
    branches[starts], branches[starts + 1] = n["missing"][sets], n["other"][sets]
    branches[runs(starts + 2, lengths - 2)] = m["codes.branch"]
    routes = children[np.where(branches == F.NONE, -1, first[sets].repeat(lengths) + branches)]

    nodes = _records(m, "nodes", np.zeros(len(index), L.NODE))
    nodes["child"], nodes["span"] = np.where(is_leaf, index, eldest), np.where(sets, n["codes"], counts)
    nodes["child"][sets], nodes["missing"][sets | is_leaf] = starts, 0
    nodes["feature"][is_leaf], nodes["threshold"][is_leaf] = 0, np.inf
    nodes["leaf"] = np.where(is_leaf & ~n["retired"], L.UNOPENED, L.RETIRED)
    nodes["leaf"][m["leaves.node"]] = np.arange(len(m["leaves.node"]))
    return nodes, routes.astype(np.int32)


def pack(m: Members, settings: Settings) -> Tree:
    """Lay validated members out for the kernels. A ValueError if they do not fit the kernels' own limits."""
    t, (leaves, width), classes = (
        allocation.empty(settings),
        m["leaves.candidates"].shape,
        m["nodes.totals"].shape[1],
    )
    columns = _records(m, "columns", np.zeros(width, L.COLUMN))
    columns["width"] = m["columns.slots"]
    t = t._replace(head=_records(m, "tree", t.head), columns=columns)
    t, size, edges = allocation.laid_out(
        t, allocation.fitting_row(t, width), m["columns.categorical"], classes
    )
    (slots, cells), head = _cells(t.columns), t.head[0]
    require(slots == m["columns.slots"], "a column's slots are out of range")
    ring = settings.s if head.dtfs else SAMPLE * bool(head.numeric)
    require(m["leaves.sampled"] == np.minimum(m["leaves.stored"], ring), "a leaf's sample is out of range")

    (nodes, routes), histograms, tables = _packed_nodes(m), len(m["histograms.node"]), F.table_sizes(m)
    most = max(int(head.rows), *(int(m[f"histograms.{name}"].max(initial=0)) for name in ("total", "counts")))
    t = t._replace(
        nodes=nodes,
        routes=routes,
        values=m["nodes.value"],
        totals=np.ascontiguousarray(m["nodes.totals"], float),
        splits=_records(m, "splits", np.zeros(len(tables), L.SPLIT)),
        counts=m["tables.counts"],
        leaves=_records(m, "leaves", np.zeros(leaves, L.LEAF)),
        known=np.ascontiguousarray(m["leaves.candidates"], np.int32),
        edges=np.full((leaves, edges), np.inf),
        sample=np.zeros((leaves, ring, width + 1)),
        weights=np.full((leaves, allocation.padded(width) * settings.bayes), FIRST_WEIGHT, np.float32),
        plane_of=np.full((leaves, classes), L.NONE, np.int32),
        planes=np.zeros((histograms, size), np.uint32 if most < 2**32 - 1 else np.int64),
        priors=np.zeros((histograms, size * settings.bayes), np.float32),
    )
    t.splits["at"], examples = tables.cumsum() - tables, _examples(t, m, np.arange(leaves))
    t.edges.put(_edges(t, m, np.arange(leaves)), m["edges.value"])
    t.sample[*examples, :-1], t.sample[*examples, -1] = m["sample.rows"], m["sample.label"]
    t.plane_of[nodes["leaf"][m["histograms.node"]], m["histograms.label"]] = np.arange(histograms)
    t.planes[:, 0], t.planes[:, cells] = m["histograms.total"], m["histograms.counts"]
    if settings.bayes:
        t.priors[:, 0], t.priors[:, cells] = m["bayes.total"], m["bayes.counts"]
        t.weights[:, :width] = m["bayes.weights"]
    t.pools["used"] = t.pools["live"] = [len(getattr(t, names[0])) for names in allocation.POOLED.values()]
    return t
