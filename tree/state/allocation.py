"""Making the arrays that `core.layout` declares, and remaking them when the data or the tree outgrows them.

Nothing here changes a tree in place, so an interrupt leaves either the old one or the new one.
"""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from ..core import dependence, ensemble, experts, order, turnover
from ..core import layout as L
from ..core.layout import Array, Scratch, Tree, Workspace
from ..data.attributes import MAX_CATEGORIES
from ..jit.addresses import LINE
from ..jit.lanes import LANES
from ..settings import Settings

Shape = tuple[int, ...]
State = tuple[Tree, Scratch, Workspace]

SPARE = 1 << 16  # bytes that a pool gains besides, so that a small tree seldom asks for room
ALIGNED = 1 << 16  # bytes from which a table repays starting on a cache line
BATCH = 1 << 11  # counts that Bayes leaves score at once
# In its first rows a tree meets its classes and categories. With these sizes it is then seldom remade.
FIRST_ROWS = 4096
FIRST_SIZES = {"classes": 4, "cells": 512, "edges": 256, "slots": 257, "sample": L.SAMPLE}

_AXES = {name: hint.__metadata__[1].split(", ") for name, hint in Tree.__annotations__.items()}
POOLED = [[name for name, axes in _AXES.items() if axes[0] == pool] for pool in L.POOLS]
_UNPOOLED = [name for name, axes in _AXES.items() if axes[0] not in L.POOLS and not axes[-1].isdigit()]
_RULES: dict[Any, int] = {None: L.UNTESTED, "certified": L.CERTIFIED}  # those with no epsilon
_SETTINGS = "rule", "bayes", "dtfs", "entropy", "adapt", "experts"


def fields(record: L.Record) -> dict[str, Any]:
    """A record's fields as Python values, which are far quicker to read."""
    return dict(zip(record.dtype.names, record.item(), strict=True))


def _padded(columns: int) -> int:
    return -(-columns // LANES) * LANES


def _doubled(size: int) -> int:
    return size and 1 << (size - 1).bit_length()


def _scratch_sizes(columns: int, dense: int, classes: int, awake: bool) -> dict[str, int]:
    return {
        "classes": classes,
        "awake": awake,
        "block": L.BLOCK,
        "sparse": columns - dense + 1,
        "padded_dense": _padded(dense),
        "options": classes + BATCH // max(_padded(dense), LANES),
        "centroids": awake * max(experts.CENTROIDS, experts.FEWEST * classes),
        "inputs": awake * (1 + dense),
        "padded_inputs": awake * _padded(1 + dense),
    }


def _sizes(size: dict[str, Any]) -> dict[str, Any]:
    """All the sizes that `core.layout` names, from a head's sizes and settings. Each pool has one item."""
    multiway = size["dtfs"] or (size["rule"] == L.PER_TEST and size["entropy"])
    sides = size["slots"] + 2
    longest = max(sides, size["classes"], size["sample"], L.SAMPLE + 2 * L.BINS + LANES)
    return {
        **size,
        **dict.fromkeys(L.POOLS, 1),
        **_scratch_sizes(size["columns"], size["dense"], size["classes"], size["awake"]),
        "certified": size["rule"] == L.CERTIFIED,
        "crowded": size["adapt"] and size["slots"] > turnover.CROWDED + 1,
        "watched": size["adapt"] or size["experts"] > 0,
        "padded_columns": _padded(size["columns"]),
        "lengths": L.LENGTHS,
        "label_rows": dependence.LABEL_ROWS,
        "vote_rows": dependence.VOTE_ROWS,
        "column_rows": order.COLUMN_ROWS,
        "class_rows": order.CLASS_ROWS,
        "table_rows": size["classes"] + 1,
        "sides": sides,
        "branches": sides if multiway else 2,
        "longest": longest,
        "ranks": max(longest, size["columns"]),
    }


def _specs(bundle: Any, size: dict[str, Any]) -> dict[str, tuple[Shape, np.dtype[Any]]]:
    """The shape and the type of each of a bundle's arrays."""

    def length(axis: str) -> int:
        return math.prod(int(size.get(factor, factor)) for factor in axis.split(" * "))

    declared = {name: hint.__metadata__ for name, hint in bundle.__annotations__.items()}
    return {
        name: (tuple(map(length, shape.split(", "))), np.dtype(size.get(kind, kind)))
        for name, (kind, shape) in declared.items()
    }


def _bytes(shape: Shape, dtype: np.dtype[Any]) -> int:
    return math.prod(shape) * dtype.itemsize


def _made(specs: dict[str, Any]) -> list[Array]:
    return [np.zeros(*spec) for spec in specs.values()]


def _aligned_zeros(shape: Shape, dtype: np.dtype[Any]) -> Array:
    """A large table starts on a cache line, so that no vector load of a leaf's edges straddles two."""
    if len(shape) != 2 or (size := _bytes(shape, dtype)) < ALIGNED:
        return np.zeros(shape, dtype)
    raw = np.zeros(size + LINE, np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.ctypes.data % LINE)


def _resized(array: Array, rows: int, shape: Shape) -> Array:
    """An array of another shape, with the first rows of this one. Its unused pages cost no memory."""
    if array.shape == shape:
        return array
    new = _aligned_zeros(shape, array.dtype)
    if array.size:
        common = tuple(map(slice, map(min, (min(rows, len(array)), *array.shape[1:]), shape)))
        new[common] = array[common]
    return new


_NO_SIZE = dict.fromkeys([*L.SIZES, *_SETTINGS, "awake", "swapping"], 0) | {"cells": 1, "counter": "u4"}
_ROOT_ONLY = _specs(Tree, _sizes(_NO_SIZE) | dict.fromkeys(L.POOLS[1:], 0))
# With these, a kernel asks for room before it learns a row.
NO_SCRATCH = Scratch(*_made(_specs(Scratch, _sizes(_NO_SIZE))))
NO_WORKSPACE = Workspace(*_made(_specs(Workspace, _sizes(_NO_SIZE))))


def empty(settings: Settings) -> Tree:
    """A tree of one leaf, with no columns or classes, and no room yet."""
    tree, dtfs = Tree(*_made(_ROOT_ONLY)), settings.learner == "dtfs"
    head, pools = tree.head, tree.pools
    head["rule"] = L.PER_TEST if settings.epsilon else _RULES[settings.rule]
    head["dtfs"], head["bayes"], head["adapt"], head["stale"] = dtfs, settings.bayes, settings.adapts, L.NONE
    if settings.bayes and (settings.adapts or settings.leaves == "recent"):
        head["experts"] = ensemble.LATEST + len(ensemble.SPANS) * (settings.leaves == "recent")
    head["ordered"], head["common"] = True, L.COMMON
    head["entropy"] = settings.criterion == "gain" or settings.rule is None
    head["delta"] = settings.delta
    head["tolerance"] = np.nan if settings.tolerance is None else settings.tolerance
    head["codes"] = min(settings.s, MAX_CATEGORIES + 1) if dtfs else MAX_CATEGORIES + 1
    head["sample"] = settings.s * dtfs
    head["cells"] = head["created"] = pools["used"][L.NODES] = pools["live"][L.NODES] = 1
    pools["free"] = L.NONE
    tree.nodes[0] = np.inf, 0, 0, 0, L.UNOPENED, L.NONE, 0, L.LEAF, 0
    tree.values[0], tree.ensemble_weights[:] = np.nan, ensemble.FIRST_WEIGHTS
    return tree


@lru_cache
def _scratch_specs(*sizes: Any) -> dict[str, Any]:
    return _specs(Scratch, _scratch_sizes(*sizes))


def scratch(tree: Tree) -> Scratch:
    sizes = len(tree.columns), len(tree.wide_columns), tree.totals.shape[1], len(tree.centroids) > 0
    return Scratch(*_made(_scratch_specs(*sizes)))


class Plan:
    """The arrays for a tree of some size, and their bytes. Nothing is made until it is carried out."""

    def __init__(self, limit: int, **size: Any) -> None:
        self.limit, self.classes, self.slots = limit, size["classes"], size["slots"]
        size["classes"] = _doubled(size["classes"])
        if size["columns"] > (L.DENSE if size["dtfs"] else size["dense"]):  # more are likely to come
            size |= {name: _doubled(size[name]) for name in ("columns", "cells", "edges")}
            size["dense"] = size["columns"] if size["dtfs"] else size["dense"]
        if size["new"] and self.classes <= 16 and limit >= 1 << 26 and not size["dtfs"]:
            size |= {name: max(size[name], least) for name, least in FIRST_SIZES.items()}
        if size["awake"]:  # the experts must not crowd out the tree
            size["awake"] = _bytes(*_specs(Tree, _sizes(size))["centroids"]) <= limit / 4
        size = _sizes(size)
        classes, sides, branches = size["classes"], size["sides"], size["branches"]
        rivals = sides if size["tolerance"] else branches
        self._most = {  # that one row adds to each pool: a split with all that it needs, and an alarm
            L.NODES: branches,
            L.LEAVES: 2,
            L.HISTOGRAMS: 2 * classes + 1,
            L.ROUTES: 2 * sides,
            L.SPLITS: 1,
            L.COUNTS: (branches + rivals) * classes,
            L.CHANGES: 1,
        }
        self._tree, self._workspace = _specs(Tree, size), _specs(Workspace, size)
        self.item_bytes = [sum(_bytes(*self._tree[name]) for name in names) for names in POOLED]
        fixed = [self._tree[name] for name in _UNPOOLED]
        fixed += [*_specs(Scratch, size).values(), *self._workspace.values()]
        self._fixed_bytes = sum(_bytes(*spec) for spec in fixed)

    def memory(self, items: list[int]) -> int:
        """The bytes that count towards the limit, with so many items in each pool."""
        return self._fixed_bytes + sum(map(int.__mul__, self.item_bytes, items))

    def carry_out(self, tree: Tree) -> State:
        """The tree in these shapes, with room in every pool for the most that one row can add."""
        head, pools, arrays, safe = tree.head.copy(), tree.pools.copy(), tree._asdict(), []
        for name in _UNPOOLED:
            arrays[name] = _resized(arrays[name], len(arrays[name]), self._tree[name][0])
        for pool, used in enumerate(pools["used"].tolist()):
            capacity, size = min(len(arrays[name]) for name in POOLED[pool]), self.item_bytes[pool]
            margin = self._most[pool] + 1
            grown, allowed = 3 * used + min(SPARE // size, 256), max(self.limit // size, used)
            ample = min(grown, allowed) + margin
            if not used + margin <= capacity <= 2 * ample:
                capacity = ample
            for name in POOLED[pool]:
                arrays[name] = _resized(arrays[name], used, (capacity, *self._tree[name][0][1:]))
            safe.append(capacity - margin)
        pools["safe"], pools["bytes"] = safe, self.item_bytes
        head["spare"] = self.limit - self.memory(pools["live"].tolist())
        head["out_of_capacity"] = (head["stale"] != L.NONE) | (head["review_at"] == L.NONE)
        tree = Tree(**arrays | {"head": head, "wanted": np.zeros(1, L.WANTED), "pools": pools})
        return tree, scratch(tree), Workspace(*_made(self._workspace))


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
        new=head["rows"] < FIRST_ROWS,
        tolerance=head["tolerance"] > 0,
        awake=tree.recent["awake"].item() > 0 and head["experts"] > 0,
        counter=tree.histograms.dtype,
    )


def with_room(tree: Tree, limit: int) -> State:
    return plan_for(tree, limit).carry_out(tree)
