"""Making the core's arrays, and remaking them when the data or the tree outgrows them.

Nothing here changes a tree in place, so an interrupt leaves either the old one or the new one.
"""

import math
from ctypes import addressof, c_char
from functools import lru_cache
from typing import Any

import numpy as np

from ..core import dependence, experts, forgetting, order, turnover
from ..core import layout as L
from ..core.layout import Array, Scratch, Tree, Workspace
from ..data.attributes import MAX_CATEGORIES
from ..jit.lanes import LANES
from ..settings import Settings

Shape = tuple[int, ...]
Specs = dict[str, tuple[Shape, Any]]  # by array: its shape and its type

SPARE = 1 << 16  # bytes that a pool gains besides, so that a small tree seldom asks for room
BATCH = 1 << 11  # counts that Bayes leaves score at once
# While a tree meets its classes and categories, it gets at least these sizes, and so is seldom remade.
YOUNG, YOUNG_SIZES = 4096, {"classes": 4, "cells": 512, "edges": 256, "slots": 257, "sample": L.SAMPLE}
POOLED = {
    L.NODES: ("nodes", "ids", "values", "totals", "monitors", "windows"),
    L.LEAVES: (
        "leaves",
        "histogram_of",
        "n_slots",
        "edges",
        "sample",
        "sample_classes",
        "weights",
        "label_counts",
        "votes",
    ),
    L.HISTOGRAMS: ("histograms", "priors", "voting"),
    L.ROUTES: ("routes",),
    L.SPLITS: ("splits",),
    L.COUNTS: ("counts",),
    L.CHANGES: ("changes",),
}


def fields(record: L.Record) -> dict[str, Any]:
    """A record's fields as Python values, which are far quicker to read."""
    return dict(zip(record.dtype.names, record.item(), strict=True))


def _padded(columns: int) -> int:
    return -(-columns // LANES) * LANES


def _doubled(size: int) -> int:
    return size and 1 << (size - 1).bit_length()


def _tree_specs(size: dict[str, Any]) -> Specs:
    """For a pooled array, the shape is that of one item."""
    columns, dense, classes, bayes = size["columns"], size["dense"], size["classes"], size["bayes"]
    certified, awake = size["rule"] == L.CERTIFIED, size["awake"]
    crowded = int(size["adapt"] and size["slots"] > turnover.CROWDED + 1)
    watched = size["adapt"] or size["experts"] > 0
    return {
        "columns": ((columns,), L.COLUMN),
        "order": ((dense,), "u4"),
        "flags": ((_padded(dense),), "u1"),
        "limits": ((_padded(columns),), "f8"),
        "class_counts": ((classes,), "f8"),
        "occurrences": ((1, size["cells"]), "f8"),
        "nodes": ((), L.NODE),
        "ids": ((), "i4"),
        "values": ((), "f8"),
        "totals": ((classes,), "f8"),
        "monitors": ((), L.MONITOR),
        "windows": ((L.LENGTHS * size["adapt"],), L.WINDOW),
        "leaves": ((), L.STATISTICS),
        "histogram_of": ((classes,), "i4"),
        "n_slots": ((columns,), "i4"),
        "edges": ((size["edges"],), "f8"),
        "sample": ((size["sample"], columns), "f8"),
        "sample_classes": ((size["sample"],), "u2"),
        "weights": ((_padded(dense) * bayes,), "f4"),
        "label_counts": ((dependence.LABEL_ROWS * certified, classes), "f8"),
        "votes": ((dependence.VOTE_ROWS * size["swapping"], columns), "f8"),
        "histograms": ((size["cells"],), size["counter"]),
        "priors": ((size["cells"] * bayes,), "f4"),
        "voting": ((size["cells"] * size["swapping"],), "f4"),
        "routes": ((), "i4"),
        "splits": ((), L.SPLIT),
        "counts": ((), "i8"),
        "changes": ((), L.CHANGE),
        "turnover": ((columns * crowded,), L.TURNOVER),
        "last_met": ((crowded, size["cells"] * crowded), "f8"),
        "column_trends": ((order.COLUMN_ROWS, dense * watched), "f8"),
        "class_trends": ((order.CLASS_ROWS, classes * watched), "f8"),
        "highs": ((classes * watched, 2, dense), "f8"),
        "neighbours": ((dense * awake, awake * max(experts.NEIGHBOURS, experts.FEWEST * classes)), "f4"),
        "forming": ((classes * awake, awake * (1 + dense)), "f8"),
        "slopes": ((2, classes * awake, awake * _padded(1 + dense)), "f4"),
    }


def _scratch_specs(columns: int, dense: int, classes: int, neighbours: int) -> Specs:
    awake = neighbours > 0
    options = classes + BATCH // max(_padded(dense), LANES)
    return {
        "used": ((1,), L.USED),
        "where": ((L.BLOCK,), "u4"),
        "active": ((L.BLOCK,), "u4"),
        "keys": ((0,), "u4"),
        "present": ((columns - dense + 1,), "u4"),
        "cells": ((_padded(dense),), "u4"),
        "options": ((options,), L.OPTION),
        "queries": ((options,), L.QUERY),
        "ratios": ((options, _padded(dense)), "f4"),
        "inputs": ((awake * _padded(1 + dense),), "f4"),
        "distances": ((neighbours,), "f4"),
        "opinions": ((awake * len(forgetting.FIRST_TRUST), classes), "f4"),
        "chances": ((awake * 2, classes), "f8"),
    }


def _workspace_specs(size: dict[str, int], branches: int) -> Specs:
    columns, classes, slots = size["columns"], size["classes"], size["slots"] + 2
    longest = max(slots, classes, size["sample"], L.SAMPLE + 2 * L.BINS + LANES)
    return {
        "split": ((1,), L.SPLIT),
        "counted": ((1,), L.COUNTED),
        "classes": ((classes,), "u4"),
        "totals": ((classes,), "f8"),
        "left": ((classes,), "f8"),
        "table": ((classes + 1, slots), "f8"),
        "merged": ((classes + 1, branches), "f8"),
        "side": ((slots,), "i4"),
        "ranked": ((max(longest, columns),), "u4"),
        "keys": ((2, longest), "f8"),
        "gains": ((2, columns), "f8"),
        "columns": ((columns,), L.COLUMN),
        "cells": ((size["cells"],), "f8"),
    }


def _zeros(shape: Shape, dtype: Any) -> Array:
    """A table starts on a cache line, so that no vector load of a row straddles two."""
    if len(shape) != 2 or shape[1] < LANES or not shape[0]:
        return np.zeros(shape, dtype)
    raw = np.zeros(_bytes(shape, dtype) + 64, np.uint8)
    return np.ndarray(shape, dtype, raw, -addressof(c_char.from_buffer(raw.data)) % 64)


def _bytes(shape: Shape, dtype: Any) -> int:
    return math.prod(shape) * np.dtype(dtype).itemsize


def _made(specs: Specs) -> dict[str, Array]:
    return {name: _zeros(*spec) for name, spec in specs.items()}


def _resized(array: Array, rows: int, shape: Shape) -> Array:
    """An array of another shape, with the first rows of this one. Its unused pages cost no memory."""
    if array.shape == shape:
        return array
    new, rows = _zeros(shape, array.dtype), min(rows, shape[0])
    common = slice(rows), *map(slice, map(min, array.shape[1:], shape[1:]))
    if rows:
        new[common] = array[common]
    return new


def empty(settings: Settings) -> Tree:
    """A tree of one leaf, with no columns or classes, and no room yet."""
    head, pools, dtfs = np.zeros(1, L.HEAD), np.zeros(len(POOLED), L.POOL), settings.learner == "dtfs"
    head["rule"] = {None: L.UNTESTED, "certified": L.CERTIFIED}.get(settings.rule, L.PER_TEST)  # pyright: ignore
    head["dtfs"], head["bayes"], head["adapt"], head["stale"] = dtfs, settings.bayes, settings.adapts, L.NONE
    if settings.bayes and (settings.adapts or settings.leaves == "recent"):
        head["experts"] = forgetting.LATEST + len(forgetting.SPANS) * (settings.leaves == "recent")
    head["ordered"], head["common"] = True, L.COMMON
    head["entropy"] = settings.criterion == "gain" or settings.rule is None
    head["delta"] = settings.delta
    head["tolerance"] = np.nan if settings.tolerance is None else settings.tolerance
    head["codes"] = min(settings.s, MAX_CATEGORIES + 1) if dtfs else MAX_CATEGORIES + 1
    head["sample"] = settings.s * dtfs
    head["cells"] = head["created"] = pools["used"][L.NODES] = pools["live"][L.NODES] = 1
    pools["free"] = L.NONE
    root = np.array([(np.inf, 0, 0, 0, L.UNOPENED, L.NONE, 0, L.LEAF, 0)], L.NODE)
    nodes = {name: np.zeros((1, *_NOTHING[name].shape[1:]), _NOTHING[name].dtype) for name in POOLED[L.NODES]}
    nodes |= {"nodes": root, "values": np.full(1, np.nan), "trust": np.array(forgetting.FIRST_TRUST)}
    wanted, epoch, recent = (np.zeros(1, record) for record in (L.WANTED, L.EPOCH, L.RECENT))
    return Tree(head=head, wanted=wanted, epoch=epoch, recent=recent, pools=pools, **_NOTHING | nodes)


_SETTINGS = "rule", "bayes", "dtfs", "entropy", "adapt", "experts"
_NO_SIZE: dict[str, Any] = dict.fromkeys([*L.SIZES, *_SETTINGS, "awake", "swapping"], 0) | {"counter": "u4"}
_IN_POOLS = {name for names in POOLED.values() for name in names}
_NOTHING = {
    name: np.zeros((0, *shape) if name in _IN_POOLS else shape, dtype)
    for name, (shape, dtype) in _tree_specs(_NO_SIZE).items()
}


def scratch(tree: Tree) -> Scratch:
    sizes = len(tree.columns), len(tree.order), tree.totals.shape[1], tree.neighbours.shape[1]
    return Scratch(**_made(_scratch_specs(*sizes)))


def no_workspace() -> Workspace:
    return Workspace(**_NO_WORKSPACE)


_NO_WORKSPACE = _made(_workspace_specs(_NO_SIZE, 0))


class Plan:
    """The arrays for a tree of some size, and their bytes. Nothing is made until it is carried out."""

    def __init__(self, limit: int, **size: Any) -> None:
        self.limit, self.classes, self.slots = limit, size["classes"], size["slots"]
        size["classes"] = _doubled(size["classes"])
        if size["columns"] > (L.DENSE if size["dtfs"] else size["dense"]):  # more are likely to come
            size |= {name: _doubled(size[name]) for name in ("columns", "cells", "edges")}
            size["dense"] = size["columns"] if size["dtfs"] else size["dense"]
        if size["young"] and self.classes <= 16 and limit >= 1 << 26 and not size["dtfs"]:
            size |= {name: max(size[name], least) for name, least in YOUNG_SIZES.items()}
        if _bytes(*_tree_specs(size)["neighbours"]) > limit / 4:  # the experts must not crowd out the tree
            size["awake"] = False
        slots, classes = size["slots"] + 2, size["classes"]
        branches = slots if size["dtfs"] or (size["rule"] == L.PER_TEST and size["entropy"]) else 2
        rivals = slots if size["tolerance"] else branches
        # The most that one row adds to each pool: a split with its children and certificate, and an alarm.
        self._most = branches, 2, 2 * classes + 1, 2 * slots, 1, (branches + rivals) * classes, 1
        self._tree, self._workspace = _tree_specs(size), _workspace_specs(size, branches)
        working = _scratch_specs(size["columns"], size["dense"], classes, self._tree["neighbours"][0][1])
        fixed = [spec for name, spec in self._tree.items() if name not in _IN_POOLS]
        self.item_bytes = [sum(_bytes(*self._tree[name]) for name in names) for names in POOLED.values()]
        self._fixed_bytes = sum(
            _bytes(*spec) for spec in (*fixed, *working.values(), *self._workspace.values())
        )

    def memory(self, items: list[int]) -> int:
        """The bytes that count towards the limit, with so many items in each pool."""
        return self._fixed_bytes + sum(map(int.__mul__, self.item_bytes, items))

    def carry_out(self, tree: Tree) -> tuple[Tree, Scratch, Workspace]:
        """The tree in these shapes, with room in every pool for the most that one row can add."""
        head, pools, safe = tree.head.copy(), tree.pools.copy(), []
        new = {name: getattr(tree, name) for name in self._tree if name not in _IN_POOLS}
        new = {name: _resized(array, len(array), self._tree[name][0]) for name, array in new.items()}
        for pool, (used, before) in enumerate(pools[["used", "bytes"]].tolist()):
            capacity, size = min(len(getattr(tree, name)) for name in POOLED[pool]), self.item_bytes[pool]
            margin = self._most[pool] + 1
            if used + margin > capacity or size != before:
                capacity = min(3 * used + min(SPARE // size, 256), max(self.limit // size, used)) + margin
            for name in POOLED[pool]:
                new[name] = _resized(getattr(tree, name), used, (capacity, *self._tree[name][0]))
            safe.append(capacity - margin)
        pools["safe"], pools["bytes"] = safe, self.item_bytes
        head["spare"] = self.limit - self.memory(pools["live"].tolist())
        head["out_of_capacity"] = (head["stale"] != L.NONE) | (head["review_at"] == L.NONE)
        tree = tree._replace(head=head, wanted=np.zeros(1, L.WANTED), pools=pools, **new)
        return tree, scratch(tree), Workspace(**_made(self._workspace))


_plan = lru_cache(Plan)


def plan_for(tree: Tree, limit: int) -> Plan:
    """The plan for all that a tree holds and wants. It depends only on what has been learned, so the memory
    limit acts at the same row however the stream is cut, and after loading."""
    head, wanted = fields(tree.head[0]), fields(tree.wanted[0])
    return _plan(
        limit,
        **{name: max(head[name], wanted[name]) for name in L.SIZES},
        **{name: head[name] for name in _SETTINGS},
        swapping=head["swap_tests"] > 0,
        young=head["rows"] < YOUNG,
        tolerance=head["tolerance"] > 0,
        awake=tree.recent["awake"].item() and head["experts"] > 0,
        counter=tree.histograms.dtype,
    )
