"""What a saved model leaves out by default: rows, and rare categories that no split names.

A category that is left out keeps its code and its counts, but no value has that code any more.
"""

from typing import Any

import numpy as np

from ..core import layout as L
from ..core import order
from ..core.dependence import HELD, LOST
from ..core.layout import Tree
from ..data.schema import Schema
from . import format as F
from . import packing
from .eviction import named_codes
from .pruning import keep_statistics


def private(tree: Tree, schema: Schema) -> tuple[F.Members, dict[str, Any]]:
    """A tree's members and its schema's data, without those."""
    if tree.head[0].dtfs:  # its candidates are rows' values, and predict nothing
        learning = np.flatnonzero(tree.nodes["leaf"][: tree.pools[L.NODES].used] >= 0)
        tree = keep_statistics(tree, learning[:0])
        tree.nodes["leaf"][learning] = L.UNOPENED
    m, data = packing.unpack(tree), schema.to_data()
    _drop_rows(m)
    m["tree.common"] = np.array(L.COMMON)
    for a, column in enumerate(data["columns"]):
        values = column["values"] if column["kind"] != "boolean" else []
        rare = [code for code in _rare(tree, a, len(values)) if values[code] is not None] if values else []
        for code in rare:
            values[code] = None
        if rare and tree.head[0].rule == L.CERTIFIED and a < tree.head[0].columns:
            _withdraw(m, a, rare[0], tree.head[0].tolerance > 0)
    return m, data


def _rare(tree: Tree, a: int, codes: int) -> list[int]:
    """The codes of a column that predict just as a value with no code does."""
    if a >= tree.head[0].columns:
        return list(range(codes))
    column, seen = tree.columns[a], tree.occurrences[0]
    counts = seen[column.offset :][: column.width - 1]
    if column.state == L.FLAG:
        counts = np.array([seen[0] - seen[column.offset], seen[column.offset]])
    kept = [np.flatnonzero(counts >= L.COMMON), *(named for _, named in named_codes(tree, a))]
    return np.setdiff1d(np.arange(codes), np.concatenate(kept)).tolist()


def _withdraw(m: F.Members, a: int, code: int, near_best: bool) -> None:
    """Take a column out of the rounds in which a value that is left out had a slot of its own."""
    changed = m["leaves.candidates"][:, a] > code
    m["leaves.candidates"][changed, a] = F.NONE
    if near_best:  # a round's rivals are fixed, so it ends
        m["leaves.round"][changed] = F.NONE


def _drop_rows(m: F.Members) -> None:
    for name in ("sample.rows", "sample.label"):
        m[name] = m[name][:0]
    m["leaves.sampled"][:] = m["leaves.held"][:] = 0
    votes, unpaired = m["swaps.votes"], m["leaves.unpaired"]
    if votes.size:  # a pair that is cut short counts as lost
        votes[:, LOST] += unpaired[m["leaves.swap_id"] != F.NONE, None]
        votes[:, HELD], unpaired[:] = 0, False
    m["experts.neighbours"][:] = m["experts.class_trends"][order.KEPT : order.SHARES] = 0
    trends = m["experts.column_trends"]
    seldom, often = np.sort(trends[[order.RISES, order.FALLS]], axis=0)
    is_sorted = (often > order.ONE_WAY * seldom + 0.3) & (m["recent.looks"] > order.BRIEF)
    trends[order.LAST, ~is_sorted] = np.nan  # predictions need to know how far a sorted column has come
    trends[order.VALUES :, trends[order.VALUES] < L.COMMON] = 0
    if m["recent.looks"] < L.COMMON:  # these means would be rows
        trends[order.PIVOT : order.VALUES] = 0
