"""A seeded shuffle of any number of rows, in bounded memory.

Row i gets the i-th output of PCG64 as its *key*, and rows come out in the order of their keys. The order
therefore depends on the seed and the number of rows alone: not on the format, the batches, or whether the
sort fitted in memory. Rows that do not fit go into *buckets* on disk by the leading bits of their keys, and
each bucket is sorted the same way.
"""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import pairwise

import numpy as np
import pyarrow as pa

MEMORY = 128 << 20  # bytes of rows sorted at once; the peak is a few times this
SPAWN_KEY = (0x73687566,)  # keeps the keys apart from `default_rng(seed)`, which may have made the data
_BITS = 6  # 64 buckets, and so 64 open files, a level
_BATCH_BYTES = 1 << 20


def shuffled(
    batches: Iterable[pa.RecordBatch], seed: int, spawn_key: tuple[int, ...] = SPAWN_KEY, memory: int = MEMORY
) -> Iterator[pa.RecordBatch]:
    """The same rows in a uniformly random order. All are read before the first comes out."""
    keys = _keys(seed, spawn_key)
    keyed = (batch.add_column(0, "key", pa.array(keys.random_raw(len(batch)))) for batch in batches)
    return (batch.remove_column(0) for batch in sorted_by_key(keyed, memory))


def permutation(rows: int, seed: int | None, spawn_key: tuple[int, ...]) -> np.ndarray:
    """The order that `shuffled` gives so many rows."""
    return _keys(seed, spawn_key).random_raw(rows).argsort(kind="stable")


def _keys(seed: int | None, spawn_key: tuple[int, ...]) -> np.random.PCG64:
    return np.random.PCG64(np.random.SeedSequence(seed, spawn_key=spawn_key))


def _gather(batches: Iterator[pa.RecordBatch], memory: int) -> tuple[pa.RecordBatch | None, bool]:
    """About `memory` bytes of rows as one batch, and whether they are the last."""
    held, size = [], 0
    for batch in batches:
        held.append(batch)
        size += batch.nbytes
        if size > memory:
            break
    return pa.concat_batches(held) if held else None, size <= memory


def sorted_by_key(
    batches: Iterator[pa.RecordBatch], memory: int = MEMORY, bits: int = 64
) -> Iterator[pa.RecordBatch]:
    """Sort rows by their first column, whose unsigned keys differ only in their lowest `bits` bits."""
    rows, last = _gather(batches, memory)
    if rows is None:
        return
    if last:
        order = np.argsort(rows[0].to_numpy(), kind="stable")
        step = max(256, len(rows) * _BATCH_BYTES // rows.nbytes)
        for start in range(0, len(rows), step):
            yield rows.take(order[start : start + step])
        return
    bits -= _BITS
    with ExitStack() as stack:
        # Files with no name, which the system removes even after SIGKILL.
        buckets = [stack.enter_context(tempfile.TemporaryFile()) for _ in range(1 << _BITS)]
        writers = [pa.ipc.new_stream(bucket, rows.schema) for bucket in buckets]
        while rows is not None:
            bucket_of = ((rows[0].to_numpy() >> bits) % len(buckets)).astype(np.uint8)
            order = np.argsort(bucket_of, kind="stable")
            edges = np.searchsorted(bucket_of[order], np.arange(len(buckets) + 1))
            for writer, (start, end) in zip(writers, pairwise(edges), strict=True):
                if end > start:
                    writer.write_batch(rows.take(order[start:end]))
            del rows
            rows, _ = _gather(batches, memory // 4)
        for writer, bucket in zip(writers, buckets, strict=True):
            writer.close()
            bucket.seek(0)
            yield from sorted_by_key(iter(pa.ipc.open_stream(bucket)), memory, bits)
            bucket.close()
