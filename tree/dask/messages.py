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

from ..state.distributed import FrozenTree, NodeCounts, RowCounter, summed, within_quota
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
    nodes: np.ndarray
    X: np.ndarray
    y: np.ndarray


class CountReply(NamedTuple):
    sample: RowSample
    counts: list[NodeCounts]
    checksum: int  # the sum of the shards'
    moved: int  # bytes of the replies that were merged into this one
    dependent: bool  # whether any shard is


def count_shards(message: bytes, *shards: Shard) -> bytes:
    """Some shards' reply to a request."""
    request: CountRequest = unpack(message)
    spans = [shard.between(request.low, request.high) for shard in shards]
    counter = request.tree and RowCounter(request.tree, sum(span.stop - span.start for span in spans))
    samples = []
    for shard, span in zip(shards, spans, strict=True):
        keys, X, y = shard.keys[span], shard.X[span], shard.y[span]
        nodes = counter.count(X, y) if counter else np.zeros(len(y), np.int32)
        if nodes is None:
            raise ValueError(CHANGED)
        rows = _sampled(request, keys, nodes)
        samples.append(RowSample(keys[rows], nodes[rows], X.take(rows, axis=0), y[rows]))
    checksum, dependent = sum(shard.checksum for shard in shards), any(shard.dependent for shard in shards)
    return pack(
        CountReply(_pooled(request, samples), counter.counts() if counter else [], checksum, 0, dependent)
    )


def merge_replies(message: bytes, *replies: bytes) -> bytes:
    """One reply from several to the same request."""
    return pack(total(unpack(message), replies))


def total(request: CountRequest, replies: Sequence[bytes]) -> CountReply:
    """As `merge_replies`, but not packed."""
    samples, counts, checksums, moved, dependent = zip(*map(unpack, replies), strict=True)
    size = sum(moved) + sum(map(len, replies))
    return CountReply(_pooled(request, samples), summed(counts), sum(checksums), size, any(dependent))


def _sampled(request: CountRequest, keys: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """Which of some rows, in order of key, belong in the sample."""
    chosen = within_quota(request.tree, nodes) if request.tree else np.zeros(len(keys), bool)
    chosen[: keys.searchsorted(request.sampled)] = True
    return np.flatnonzero(chosen)


def _pooled(request: CountRequest, samples: Sequence[RowSample]) -> RowSample:
    whole = RowSample(*map(np.concatenate, zip(*samples, strict=True)))
    rows = whole.keys.argsort(kind="stable")
    rows = rows[_sampled(request, whole.keys[rows], whole.nodes[rows])]
    return RowSample(*(field.take(rows, axis=0) for field in whole))
