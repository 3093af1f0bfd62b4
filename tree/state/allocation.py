"""Making the core's arrays, and remaking them when the data or the tree outgrows them.

Each function returns a new `Tree`, so an interrupt leaves either the old one or the new one.
"""

import math
from ctypes import addressof, c_char
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..core import layout as L
from ..core.bayes import FIRST_WEIGHT
from ..core.binning import SAMPLE
from ..core.crew import DESK
from ..core.layout import Array, Bench, Scratch, Tree
from ..core.widening import lay_out, move
from ..data.schema import MAX_CATEGORIES
from ..settings import Settings

SPARE = 1 << 16  # bytes that a pool gains besides, so that a small tree seldom asks for room
BATCH = 1 << 11  # counts that Bayes leaves score at once
ALONE = np.zeros((0, DESK), np.int64)  # a crew of no hands
POOLED = {
    L.NODES: ("nodes", "values", "totals"),
    L.LEAVES: ("leaves", "plane_of", "known", "edges", "sample", "weights"),
    L.PLANES: ("planes", "priors"),
    L.ROUTES: ("routes",),
    L.SPLITS: ("splits",),
    L.COUNTS: ("counts",),
}


def empty(settings: Settings) -> Tree:
    """A tree of one tip, with no columns or classes yet."""
    head, pools, nodes = np.zeros(1, L.HEAD), np.zeros(len(POOLED), L.POOL), np.zeros(1, L.NODE)
    head["rule"] = {None: L.UNTESTED, "certified": L.CERTIFIED}.get(settings.rule, L.PER_TEST)  # pyright: ignore
    head["dtfs"] = dtfs = settings.learner == "dtfs"
    head["entropy"] = settings.criterion == "gain" or settings.rule is None
    head["bayes"] = settings.leaves == "bayes" and not dtfs
    head["delta"] = settings.delta
    head["tolerance"] = np.nan if settings.tolerance is None else settings.tolerance
    head["memory"] = min(settings.max_memory_mb * 2**20, 2**62)
    pools["free"] = L.NONE
    pools["used"][L.NODES] = pools["live"][L.NODES] = 1
    nodes["leaf"], nodes["parent"], nodes["threshold"] = L.UNOPENED, L.NONE, np.inf
    return Tree(
        head=head,
        pools=pools,
        columns=np.zeros(0, L.COLUMN),
        order=np.zeros(0, np.uint32),
        flags=np.zeros(0, np.uint8),
        limits=np.zeros(0),
        nodes=nodes,
        values=np.full(1, np.nan),
        totals=np.zeros((1, 0)),
        leaves=np.zeros(0, L.LEAF),
        plane_of=np.zeros((0, 0), np.int32),
        known=np.zeros((0, 0), np.int32),
        edges=np.zeros((0, int(dtfs))),
        sample=np.zeros((0, settings.s if dtfs else 0, 1)),
        weights=np.zeros((0, 0), np.float32),
        planes=np.zeros((0, 1), np.uint32),
        priors=np.zeros((0, int(head["bayes"][0])), np.float32),
        routes=np.zeros(0, np.int32),
        splits=np.zeros(0, L.SPLIT),
        counts=np.zeros(0, np.int64),
    )


def padded(columns: int) -> int:
    return -(-columns // L.LANES) * L.LANES


def desks(hands: int) -> Array:
    return _zeros((hands, DESK), np.dtype(np.int64))


def scratch(t: Tree, crew: Array = ALONE) -> Scratch:
    columns = len(t.flags)
    options = t.totals.shape[1] + BATCH // max(columns, 1)
    return Scratch(
        crew=crew,
        where=np.zeros(L.BLOCK, np.uint32),
        active=np.zeros(L.BLOCK, np.uint32),
        cells=np.zeros(columns, np.uint32),
        asked=np.zeros(1, np.int64),
        options=np.zeros(options, L.OPTION),
        questions=np.zeros(options, L.QUESTION),
        ratios=_zeros((options, columns), t.weights.dtype),
    )


def _most_slots(t: Tree) -> int:
    return max([L.BINS, *t.columns["width"].tolist()]) + 2


def working_sizes(t: Tree) -> tuple[int, ...]:
    """All that the shapes of a tree's scratch and bench depend on."""
    return t.totals.shape[1], _most_slots(t), *t.sample.shape[1:]


def bench(t: Tree, crew: Array = ALONE) -> Bench:
    slots, classes = _most_slots(t), t.totals.shape[1]
    longest = max(slots, classes, t.sample.shape[1])
    return Bench(
        crew=crew,
        spare=np.zeros((len(crew) + 1, 2, SAMPLE + L.BINS + L.LANES)),
        stale=np.zeros(1, bool),
        classes=np.zeros(classes, np.uint32),
        shares=np.zeros(classes),
        sums=np.zeros((2, classes)),
        unsplit=np.zeros(1),
        table=np.zeros((classes + 1, slots)),
        merged=np.zeros((classes + 1, slots)),
        side=np.zeros(slots, np.int32),
        ranked=np.zeros(longest, np.uint32),
        keys=np.zeros((2, longest)),
        gains=np.zeros((2, len(t.columns))),
    )


def _zeros(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    """Zeros that start on a cache line, so that no vector load of edges straddles two."""
    raw = np.zeros(math.prod(shape) * dtype.itemsize + 64, np.uint8)
    return np.ndarray(shape, dtype, raw, -addressof(c_char.from_buffer(raw.data)) % 64)


def _resized(array: Array, rows: int, shape: tuple[int, ...], fill: Any = 0) -> Array:
    """An array of a larger shape, with the first rows of another. Its unused pages cost no memory."""
    if array.shape == shape:
        return array
    new = _zeros(shape, array.dtype)
    if fill:
        new[:rows] = fill
    if rows:
        new[(slice(rows), *map(slice, array.shape[1:]))] = array[:rows]
    return new


def with_room(t: Tree) -> Tree:
    """The tree with room in every pool for the most that one row can add."""
    slots, classes, pools = _most_slots(t), t.totals.shape[1], t.pools.copy()
    most = (slots + 1, 3, 3 * classes, 2 * slots, 2, 2 * slots * classes)  # a split, and then a draft
    grown, safe, sizes = {}, [], []
    for names, used, margin in zip(POOLED.values(), pools["used"].tolist(), most, strict=True):
        arrays = [getattr(t, name) for name in names]
        capacity, size = len(arrays[0]), sum([a.itemsize * math.prod(a.shape[1:]) for a in arrays])
        if used + margin > capacity:
            capacity = 3 * used + margin + min(SPARE // size, 256)
            for name, array in zip(names, arrays, strict=True):
                grown[name] = _resized(array, used, (capacity, *array.shape[1:]))
        safe.append(capacity - margin)
        sizes.append(size)
    pools["safe"], pools["bytes"] = safe, sizes
    return t._replace(pools=pools, **grown)


def fitting_row(t: Tree, columns: int) -> Array:
    """A row of this many columns that the tree's own can all store."""
    row = np.full(columns, np.nan)
    row[: len(t.columns)][t.columns["state"] == L.FLAG] = 0
    return row


def laid_out(t: Tree, row: Array, categorical: Array, classes: int) -> tuple[Tree, int, int]:
    """The tree with columns that can also store a row, the size of a plane, and the edges of a leaf."""
    columns, most = np.zeros(len(row), L.COLUMN), MAX_CATEGORIES + 1
    columns[: len(t.columns)] = t.columns
    t = t._replace(
        head=t.head.copy(),
        columns=columns,
        order=np.zeros(len(row), np.uint32),
        flags=np.zeros(padded(len(row)), np.uint8),
        limits=np.full(padded(len(row)), np.nan),
    )
    return t, *lay_out(
        t, row, categorical, classes, min(t.sample.shape[1], most) if t.head["dtfs"][0] else most
    )


def fields(record: L.Record) -> dict[str, Any]:
    """A record's fields as Python values, which are far quicker to read."""
    return dict(zip(record.dtype.names, record.item(), strict=True))


def widened(old: Tree, row: Array, categorical: Array, classes: int) -> Tree:
    """The tree with a place for a row's values, and for this many classes.

    Only the storage changes: each leaf keeps its counts and its candidates.
    """
    classes = max(classes, old.totals.shape[1])
    t, cells, edges = laid_out(old, row, categorical, classes)
    head, had, capacity = SimpleNamespace(**fields(t.head[0])), len(old.columns), len(t.leaves)
    nodes, leaves, planes = old.pools["used"][: L.PLANES + 1].tolist()

    rows = t.sample.shape[1] if head.dtfs else SAMPLE * bool(head.numeric)
    sample, states = t.sample, t.leaves
    if sample.shape[1:] != (rows, len(row) + 1):
        sample = _resized(t.sample[:, :, :had], leaves, (capacity, rows, len(row) + 1), np.nan)
        sample[:leaves, : t.sample.shape[1], -1] = t.sample[:leaves, :, -1]
    if head.rule == L.PER_TEST and classes > old.totals.shape[1]:
        states = states.copy()
        states["due"] = states["n"] + 1  # epsilon may depend on the number of classes

    t = t._replace(
        totals=_resized(t.totals, nodes, (len(t.nodes), classes)),
        leaves=states,
        plane_of=_resized(t.plane_of, leaves, (capacity, classes), L.NONE),
        known=_resized(t.known, leaves, (capacity, len(row)), L.NONE if head.dtfs else 0),
        weights=_resized(t.weights, leaves, (capacity, padded(len(row)) * head.bayes), FIRST_WEIGHT),
        edges=_zeros((capacity, edges), t.edges.dtype),
        sample=sample,
        planes=np.zeros((len(t.planes), cells), t.planes.dtype),
        priors=np.zeros((len(t.planes), cells * head.bayes), t.priors.dtype),
    )
    move(old, t, leaves, planes)
    return with_room(t)


def _taken(array: Array, rows: Array) -> Array:
    """An array of the same capacity, with these rows first."""
    new = _zeros(array.shape, array.dtype)
    array.take(rows, axis=0, out=new[: len(rows)], mode="clip")  # the default mode makes a second copy
    return new


def keeping(t: Tree, leaves: Array) -> Tree:
    """The tree with these leaves and their planes renumbered from 0, and all other leaves retired."""
    pools, nodes = t.pools.copy(), _taken(t.nodes, np.arange(t.pools[L.NODES].used))
    owners = nodes["leaf"][: pools[L.NODES].used]
    owners[owners >= 0] = L.RETIRED
    owners[t.leaves["node"][leaves]] = np.arange(len(leaves))
    kept = {name: _taken(getattr(t, name), leaves) for name in POOLED[L.LEAVES]}
    plane_of = kept["plane_of"][: len(leaves)]
    planes = plane_of[plane_of != L.NONE]
    kept |= {name: _taken(getattr(t, name), planes) for name in POOLED[L.PLANES]}
    plane_of[plane_of != L.NONE] = np.arange(len(planes))
    pools["used"][[L.LEAVES, L.PLANES]] = len(leaves), len(planes)
    pools["live"], pools["free"] = pools["used"], L.NONE
    return t._replace(pools=pools, nodes=nodes, **kept)


def compacted(t: Tree) -> Tree:
    """The tree with no returned items and no spare room."""
    leaves = t.nodes["leaf"][: t.pools[L.NODES].used]
    t = keeping(t, leaves[leaves >= 0])
    t.pools["safe"] = 0
    return t._replace(
        **{name: getattr(t, name)[: t.pools[pool].used] for pool, names in POOLED.items() for name in names}
    )
