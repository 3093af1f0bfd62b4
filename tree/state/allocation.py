"""Making the core's arrays, and remaking them when the data or the tree outgrows them.

Nothing here changes a tree in place, so an interrupt leaves either the old one or the new one.
"""

import math
from ctypes import addressof, c_char
from typing import Any

import numpy as np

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
    L.NODES: ("nodes", "ids", "values", "totals"),
    L.LEAVES: ("leaves", "histogram_of", "n_slots", "edges", "sample", "sample_classes", "weights"),
    L.HISTOGRAMS: ("histograms", "priors"),
    L.ROUTES: ("routes",),
    L.SPLITS: ("splits",),
    L.COUNTS: ("counts",),
}


def fields(record: L.Record) -> dict[str, Any]:
    """A record's fields as Python values, which are far quicker to read."""
    return dict(zip(record.dtype.names, record.item(), strict=True))


def _padded(columns: int) -> int:
    return -(-columns // LANES) * LANES


def _doubled(size: int) -> int:
    return size and 1 << (size - 1).bit_length()


def _tree_specs(size: dict[str, int], bayes: bool, counter: Any) -> Specs:
    """For a pooled array, the shape is that of one item."""
    columns, dense, classes = size["columns"], size["dense"], size["classes"]
    return {
        "columns": ((columns,), L.COLUMN),
        "order": ((dense,), "u4"),
        "flags": ((_padded(dense),), "u1"),
        "limits": ((_padded(columns),), "f8"),
        "nodes": ((), L.NODE),
        "ids": ((), "i4"),
        "values": ((), "f8"),
        "totals": ((classes,), "f8"),
        "leaves": ((), L.STATISTICS),
        "histogram_of": ((classes,), "i4"),
        "n_slots": ((columns,), "i4"),
        "edges": ((size["edges"],), "f8"),
        "sample": ((size["sample"], columns), "f8"),
        "sample_classes": ((size["sample"],), "u2"),
        "weights": ((_padded(dense) * bayes,), "f4"),
        "histograms": ((size["cells"],), counter),
        "priors": ((size["cells"] * bayes,), "f4"),
        "routes": ((), "i4"),
        "splits": ((), L.SPLIT),
        "counts": ((), "i8"),
    }


def _scratch_specs(columns: int, dense: int, classes: int) -> Specs:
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
    if len(shape) != 2:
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
    new, common = _zeros(shape, array.dtype), (slice(rows), *map(slice, map(min, array.shape[1:], shape[1:])))
    if rows:
        new[common] = array[common]
    return new


def empty(settings: Settings) -> Tree:
    """A tree of one leaf, with no columns or classes, and no room yet."""
    head, pools, dtfs = np.zeros(1, L.HEAD), np.zeros(len(POOLED), L.POOL), settings.learner == "dtfs"
    head["rule"] = {None: L.UNTESTED, "certified": L.CERTIFIED}.get(settings.rule, L.PER_TEST)  # pyright: ignore
    head["dtfs"], head["bayes"] = dtfs, settings.leaves != "majority" and not dtfs
    head["entropy"] = settings.criterion == "gain" or settings.rule is None
    head["delta"] = settings.delta
    head["tolerance"] = np.nan if settings.tolerance is None else settings.tolerance
    head["codes"] = min(settings.s, MAX_CATEGORIES + 1) if dtfs else MAX_CATEGORIES + 1
    head["sample"] = settings.s * dtfs
    head["cells"] = head["created"] = pools["used"][L.NODES] = pools["live"][L.NODES] = 1
    pools["free"] = L.NONE
    root = np.array([(np.inf, 0, 0, 0, L.UNOPENED, L.NONE, 0, L.LEAF, 0)], L.NODE)
    nodes = {
        "nodes": root,
        "ids": np.zeros(1, "i4"),
        "values": np.full(1, np.nan),
        "totals": np.zeros((1, 0)),
    }
    return Tree(head=head, wanted=np.zeros(1, L.WANTED), pools=pools, **_NOTHING | nodes)


_NOTHING = {
    name: np.zeros((0, *shape) if any(name in names for names in POOLED.values()) else shape, dtype)
    for name, (shape, dtype) in _tree_specs(dict.fromkeys(L.SIZES, 0), False, "u4").items()
}


def scratch(tree: Tree) -> Scratch:
    return Scratch(**_made(_scratch_specs(len(tree.columns), len(tree.order), tree.totals.shape[1])))


def no_workspace() -> Workspace:
    return Workspace(**_NO_WORKSPACE)


_NO_WORKSPACE = _made(_workspace_specs(dict.fromkeys(L.SIZES, 0), 0))


class Plan:
    """The arrays that a tree needs, for all that it holds and wants, and their bytes. Nothing is made yet.

    The shapes depend only on what has been learned, so the memory limit acts at the same row however the
    stream is cut, and after loading.
    """

    def __init__(self, tree: Tree, limit: int) -> None:
        head, wanted = fields(tree.head[0]), fields(tree.wanted[0])
        size = {name: max(head[name], wanted[name]) for name in L.SIZES}
        self.limit, self.classes, self.slots = limit, size["classes"], size["slots"]
        size["classes"] = _doubled(size["classes"])
        if size["columns"] > (L.DENSE if head["dtfs"] else size["dense"]):  # more are likely to come
            size |= {name: _doubled(size[name]) for name in ("columns", "cells", "edges")}
            size["dense"] = size["columns"] if head["dtfs"] else size["dense"]
        if head["rows"] < YOUNG and self.classes <= 16 and limit >= 1 << 26 and not head["dtfs"]:
            size |= {name: max(size[name], least) for name, least in YOUNG_SIZES.items()}
        slots, classes = size["slots"] + 2, size["classes"]
        branches = slots if head["dtfs"] or (head["rule"] == L.PER_TEST and head["entropy"]) else 2
        rivals = slots if head["tolerance"] > 0 else branches
        # The most that one row adds to each pool: a split, with its children and its certificate.
        self._most = branches, 2, 2 * classes + 1, 2 * slots, 1, (branches + rivals) * classes
        self._tree = _tree_specs(size, head["bayes"], tree.histograms.dtype)
        self._workspace = _workspace_specs(size, branches)
        working = [
            *self._workspace.values(),
            *_scratch_specs(size["columns"], size["dense"], classes).values(),
        ]
        self.item_bytes = [sum([_bytes(*self._tree[name]) for name in names]) for names in POOLED.values()]
        self.fixed_bytes = sum([_bytes(*spec) for spec in (*working, *map(self._tree.get, _BY_COLUMN))])

    def memory(self, items: Any) -> int:
        """The bytes that count towards the limit, with so many items in each pool."""
        return self.fixed_bytes + sum(map(int.__mul__, self.item_bytes, items))

    def carry_out(self, tree: Tree) -> tuple[Tree, Scratch, Workspace]:
        """The tree in these shapes, with room in every pool for the most that one row can add."""
        new = {name: getattr(tree, name) for name in _BY_COLUMN}
        new = {name: _resized(array, len(array), self._tree[name][0]) for name, array in new.items()}
        head, pools, safe = tree.head.copy(), tree.pools.copy(), []
        for names, used, most, size in zip(
            POOLED.values(), pools["used"].tolist(), self._most, self.item_bytes, strict=True
        ):
            capacity = len(getattr(tree, names[0]))
            if used + most + 1 > capacity or size != pools["bytes"][len(safe)]:
                capacity = min(3 * used + min(SPARE // size, 256), max(self.limit // size, used)) + most + 1
            for name in names:
                new[name] = _resized(getattr(tree, name), used, (capacity, *self._tree[name][0]))
            safe.append(capacity - most - 1)
        pools["safe"], pools["bytes"] = safe, self.item_bytes
        head["spare"], head["out_of_capacity"] = self.limit - self.memory(pools["live"].tolist()), False
        tree = Tree(head=head, wanted=np.zeros(1, L.WANTED), pools=pools, **new)
        return tree, scratch(tree), Workspace(**_made(self._workspace))


_BY_COLUMN = "columns", "order", "flags", "limits"
