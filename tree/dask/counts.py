"""What passes between the driver and the workers in one step, and how the workers make their part.

An *order* holds a range of keys and the frozen tree to count those rows in. A *tally* is the answer: counts,
and a bounded *sample* of the rows themselves. Counts are integers and the sample is chosen by key, so
tallies merge to the same result however the shards are grouped. Both travel as compressed *parcels*.
"""

import pickle
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ..core import layout as L
from ..core.binning import SAMPLE
from ..core.layout import Array, Tree
from ..core.tally import count_rows, ration
from ..state import allocation
from .shards import CHANGED, Shard

_FOR_COUNTING = ("nodes", "edges", "routes")


def pack(value: Any) -> bytes:
    data = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    return len(data).to_bytes(8) + pa.compress(data, "lz4", asbytes=True)


def unpack(parcel: bytes) -> Any:
    return pickle.loads(pa.decompress(parcel[8:], int.from_bytes(parcel[:8]), "lz4"))


class Order(NamedTuple):
    """The rows with keys from `low` to `high`. All below `shown` are sampled, and `quota` at each node."""

    low: int
    shown: int
    high: int
    tree: Tree | None  # None: nothing is counted, for the driver will learn these rows itself
    quota: Array


def order_for(t: Tree, low: int, shown: int, high: int) -> Order:
    """Freeze a tree. A leaf asks for rows until its sample is full of its own round's."""
    used = {name: t.pools[pool].used for pool, names in allocation.POOLED.items() for name in names}
    frozen = t._replace(**{name: getattr(t, name)[: n * (name in _FOR_COUNTING)] for name, n in used.items()})
    leaf = frozen.nodes["leaf"]
    states, quota = t.leaves[leaf[leaf >= 0]], np.zeros(len(leaf), np.uint8)
    quota[frozen.nodes["test"] != L.TIP] = SAMPLE  # rows stop there only for want of a branch
    quota[leaf >= 0] = np.maximum(t.sample.shape[1] - np.minimum(states["n"], states["stored"]), 0)
    return Order(low, shown, high, frozen, quota)


class Sample(NamedTuple):
    keys: Array
    nodes: Array
    X: Array
    y: Array


class Sums(NamedTuple):
    """A row of counts for each pair of node and class, in order. The first cell is the row's total."""

    pairs: Array
    table: Array


class Tally(NamedTuple):
    sample: Sample
    sums: list[Sums]  # for the nodes with a leaf, and for those without
    checksum: int  # the sum of the shards'
    moved: int  # bytes of the parcels that were merged into this one


def tally(parcel: bytes, *shards: Shard) -> bytes:
    """Carry out an order on some shards."""
    order: Order = unpack(parcel)
    spans = [shard.between(order.low, order.high) for shard in shards]
    t = order.tree and _blank(order.tree, sum(span.stop - span.start for span in spans))
    samples = []
    for shard, span in zip(shards, spans, strict=True):
        keys, X, y = shard.keys[span], shard.X[span], shard.y[span]
        nodes = _count(t, X, y) if t else np.zeros(len(y), np.int32)
        rows = _chosen(order, keys, nodes)
        samples.append(Sample(keys[rows], nodes[rows], X.take(rows, axis=0), y[rows]))
    checksum = sum(shard.checksum for shard in shards)
    return pack(Tally(_pooled(order, samples), _sums(t) if t else [], checksum, 0))


def merge(parcel: bytes, *parcels: bytes) -> bytes:
    """One tally from several for the same order."""
    return pack(merged(unpack(parcel), parcels))


def merged(order: Order, parcels: Sequence[bytes]) -> Tally:
    """As `merge`, but not packed."""
    samples, sums, checksums, moved = zip(*map(unpack, parcels), strict=True)
    added = [_added(parts) for parts in zip(*sums, strict=True)]
    return Tally(_pooled(order, samples), added, sum(checksums), sum(moved) + sum(map(len, parcels)))


def _blank(t: Tree, rows: int) -> Tree:
    """A frozen tree with no counts, and room for those of this many rows."""
    pools, shape = np.zeros(len(t.pools), L.POOL), (len(t.edges), t.totals.shape[1])
    pools["free"] = L.NONE
    return t._replace(
        pools=pools,
        totals=np.zeros((len(t.nodes), shape[1])),
        plane_of=np.full(shape, L.NONE, t.plane_of.dtype),
        planes=np.zeros((min(shape[0] * shape[1], rows), t.planes.shape[1]), t.planes.dtype),
    )


def _count(t: Tree, X: Array, y: Array) -> Array:
    """Count rows, and return the node at which each ends."""
    nodes = np.empty(len(y), np.int32)
    X, y = (np.require(part, None, ("C", "A", "W")) for part in (X, y))  # or numba compiles another variant
    if not count_rows(t, allocation.scratch(t), X, y, nodes):
        raise ValueError(CHANGED)
    return nodes


def _sums(t: Tree) -> list[Sums]:
    tips = np.flatnonzero(t.nodes["leaf"] >= 0)
    planes = t.plane_of[t.nodes["leaf"][tips]]
    tip, k = np.nonzero(planes != L.NONE)
    bare = np.flatnonzero(t.totals)
    return [
        Sums(tips[tip] * planes.shape[1] + k, _small(t.planes[planes[tip, k]])),
        Sums(bare, _small(t.totals.reshape(-1, 1)[bare])),
    ]


def _small(table: Array) -> Array:
    return table.astype(np.min_scalar_type(int(table[:, 0].max(initial=0))))


def _added(parts: Sequence[Sums]) -> Sums:
    pairs = np.unique(np.concatenate([part.pairs for part in parts]))
    most = sum(int(part.table[:, 0].max(initial=0)) for part in parts)
    table = np.zeros((len(pairs), parts[0].table.shape[1]), np.min_scalar_type(most))
    for part in parts:
        table[pairs.searchsorted(part.pairs)] += part.table
    return Sums(pairs, table)


def _chosen(order: Order, keys: Array, nodes: Array) -> Array:
    """Which of some rows, in order of key, belong in the sample."""
    chosen = np.empty(len(keys), bool)
    ration(nodes, order.quota.copy(), chosen)
    chosen[: keys.searchsorted(order.shown)] = True
    return np.flatnonzero(chosen)


def _pooled(order: Order, samples: Sequence[Sample]) -> Sample:
    whole = Sample(*map(np.concatenate, zip(*samples, strict=True)))
    rows = whole.keys.argsort(kind="stable")
    rows = rows[_chosen(order, whole.keys[rows], whole.nodes[rows])]
    return Sample(*(field.take(rows, axis=0) for field in whole))
