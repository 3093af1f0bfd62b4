"""Between the kernels' arrays and the members of `format`. Snapshots and files know no other layout.

A member `nodes.x`, `leaves.x` and so on is copied from and to the field `x` of the matching record.
Only what the kernels store in some other way has code here.
"""

from typing import Any

import numpy as np

from ..core import layout as L
from ..core.layout import Array, Tree
from . import format as F
from .allocation import fields
from .format import Members, runs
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
            draft = fields(store.preview(leaf))
            mixed = (
                draft["feature"] != L.NONE or sum(t.planes[p, 0] > 0 for p in t.plane_of[leaf] if p >= 0) > 1
            )
            found[draft["node"]] = draft | {"mixed": bool(mixed)}
    return found
