"""What passes between the driver and the workers in one step, and how the workers make their part.

A *request* holds a range of keys and the frozen tree to count those rows in. The *reply* holds counts, and a
bounded *sample* of the rows themselves. Counts are integers and the sample is chosen by key, so replies
merge to the same result however the shards are grouped. Both travel compressed.
"""

import pickle
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ..state.frozen_tree import FrozenTree, NodeCounts, count, summed, within_quota
from .shards import CHANGED, Shard


def pack(value: Any) -> bytes:
    data = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    return len(data).to_bytes(8) + pa.compress(data, "lz4", asbytes=True)


def unpack(message: bytes) -> Any:
    return pickle.loads(pa.decompress(message[8:], int.from_bytes(message[:8]), "lz4"))


class CountRequest(NamedTuple):
    """The rows with keys from `low` to `high`. All below `sampled` are sent back, and each node's quota."""

    low: int
    sampled: int
    high: int
    tree: FrozenTree | None  # None: nothing is counted, for the driver will learn these rows itself


class RowSample(NamedTuple):
    keys: np.ndarray
    X: np.ndarray
    y: np.ndarray
    nodes: np.ndarray  # where each ends

    def take(self, rows: np.ndarray) -> "RowSample":
        return RowSample(*(field.take(rows, axis=0) for field in self))


class CountReply(NamedTuple):
    sample: RowSample
    counts: list[NodeCounts]
    checksum: int  # the sum of the shards'
    moved: int  # bytes of the replies that were merged into this one
    dependent: bool  # whether any shard is


def count_shards(message: bytes, *shards: Shard) -> bytes:
    """Some shards' reply to a request."""
    request: CountRequest = unpack(message)
    blocks = [shard.between(request.low, request.high) for shard in shards]
    if request.tree is None:
        ends = [np.zeros(len(keys), np.int32) for keys, _, _ in blocks]
        counts = []
    elif counted := count(request.tree, [(X, y) for _, X, y in blocks]):
        ends, counts = counted
    else:
        raise ValueError(CHANGED)
    samples = [RowSample(*block, nodes) for block, nodes in zip(blocks, ends, strict=True)]
    sample = _pooled(request, [_sampled(request, rows) for rows in samples])
    checksum = sum(shard.checksum for shard in shards)
    return pack(CountReply(sample, counts, checksum, 0, any(shard.dependent for shard in shards)))


def merge_replies(message: bytes, *replies: bytes) -> bytes:
    """One reply from several to the same request."""
    return pack(total(unpack(message), replies))


def total(request: CountRequest, replies: Sequence[bytes]) -> CountReply:
    """As `merge_replies`, but not packed."""
    samples, counts, checksums, moved, dependent = zip(*map(unpack, replies), strict=True)
    size = sum(moved) + sum(map(len, replies))
    return CountReply(_pooled(request, samples), summed(counts), sum(checksums), size, any(dependent))


def _sampled(request: CountRequest, rows: RowSample) -> RowSample:
    """Those of some rows, in order of key, that belong in the sample."""
    chosen = within_quota(request.tree, rows.nodes) if request.tree else np.zeros(len(rows.keys), bool)
    chosen[: rows.keys.searchsorted(request.sampled)] = True
    return rows.take(np.flatnonzero(chosen))


def _pooled(request: CountRequest, samples: Sequence[RowSample]) -> RowSample:
    whole = RowSample(*map(np.concatenate, zip(*samples, strict=True)))
    return _sampled(request, whole.take(whole.keys.argsort(kind="stable")))
