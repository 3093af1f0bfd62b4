"""What a saved model leaves out by default: rows, and rare categories that no split names.

A category that is left out keeps its code and its counts, but no value has that code any more.
"""

import warnings
from typing import Any

import numpy as np

from ..core import layout as L
from ..core import order
from ..core.layout import Tree
from ..data.schema import Schema
from . import format as F
from . import packing
from .eviction import named_codes
from .rounds import drop_held_rows, withdraw_column
from .subtrees import keep_statistics


def private(tree: Tree, schema: Schema) -> tuple[F.Members, dict[str, Any]]:
    """A tree's members and its schema's data, without those."""
    if tree.head[0].dtfs:  # its candidates are rows' values, and predict nothing
        learning = np.flatnonzero(tree.nodes["leaf"][: tree.pools[L.NODES].used] >= 0)
        tree = keep_statistics(tree, learning[:0])
        tree.nodes["leaf"][learning] = L.UNOPENED
    m, data = packing.to_members(tree), schema.to_data()
    _drop_rows(m)
    m["tree.common"] = np.array(L.COMMON)
    shown = 0
    for a, column in enumerate(data["columns"]):
        if not (values := column["values"]) or column["kind"] == "boolean":
            continue
        common, named = _kept(tree, a)
        rare = [
            code for code in np.setdiff1d(range(len(values)), [*common, *named]) if values[code] is not None
        ]
        shown += len(np.setdiff1d(named, common))
        for code in rare:
            values[code] = None
        if rare and tree.head[0].rule == L.CERTIFIED and a < tree.head[0].columns:
            n_slots = m["leaves.candidates"][:, a]
            changed = n_slots > rare[0]  # a value that is left out had a slot of its own
            withdraw_column(n_slots, m["leaves.round"], changed, tree.head[0].tolerance > 0)
    if shown:
        message = f"the saved model names categories that were seen only a few times ({shown:,} of them)"
        warnings.warn(f"{message}, as splits test them; leave an ID column out before learning", stacklevel=5)
    return m, data


def _kept(tree: Tree, a: int) -> tuple[list[int], list[int]]:
    """A column's common codes, and those that splits name. The rest predict as a value with no code does."""
    if a >= tree.head[0].columns:
        return [], []
    column, seen = tree.columns[a], tree.occurrences[0]
    counts = seen[column.offset :][: column.width - 1]
    if column.state == L.FLAG:
        counts = np.array([seen[0] - seen[column.offset], seen[column.offset]])
    named = [code for _, codes in named_codes(tree, a) for code in codes.tolist()]
    return np.flatnonzero(counts >= L.COMMON).tolist(), named


def _drop_rows(m: F.Members) -> None:
    for name in ("sample.rows", "sample.label"):
        m[name] = m[name][:0]
    m["leaves.sampled"][:] = m["leaves.held"][:] = 0
    drop_held_rows(m["swaps.votes"], m["leaves.unpaired"][m["leaves.swap_id"] != F.NONE])
    m["leaves.unpaired"][:] = False
    m["experts.forming"][:] = 0
    trends = m["experts.column_trends"]
    trends[order.LAST], trends[order.VALUES :, trends[order.VALUES] < L.COMMON] = np.nan, 0
    means = trends[[order.PIVOT, order.CENTRE]]  # of a column that is seldom present, each can be one value
    with np.errstate(all="ignore"):
        step = 2 ** np.floor(np.log2(abs(means[0] - means[1])) - 4)
        trends[[order.PIVOT, order.CENTRE]] = np.nan_to_num(np.round(means / step) * step)
