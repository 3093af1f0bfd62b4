"""A *shard* is a shuffled partition in the core's encoding, as a worker keeps it."""

import zlib

import numpy as np

from ..data.schema import Rows, Schema
from ..learner import CELLS
from .shuffling import ShuffledPartition

CHANGED = "a partition changed when it was computed again; it must give the same rows in the same order"
_CHECKED = 4096  # rows whose values are in a shard's checksum, which covers every label


def _exactly(rows: Rows, kind: type) -> np.ndarray | None:
    """The rows as one array of this type, unless that would change a value."""
    X, size = np.empty(rows.shape, kind), max(CELLS // rows.shape[1], 16)
    for at in range(0, len(X), size):
        block, copied = rows.block(at, at + size), X[at : at + size]
        with np.errstate(invalid="ignore", over="ignore"):
            copied[:] = block
        if X.dtype != block.dtype and not ((copied == block) | (copied != copied)).all():
            return None
    return X


class Shard:
    """A partition, encoded by a schema that has admitted the stream's first occurrences.

    `checksum` tells whether a shard that was lost with its worker came back the same.
    """

    def __init__(self, part: ShuffledPartition, schema: Schema) -> None:
        X, y = part.examples
        rows, self.y, self.keys = schema.encode(X), schema.encode_labels(y), part.keys
        if self.y.min(initial=0) < 0:
            raise ValueError(CHANGED)
        narrowest = (_exactly(rows, kind) for kind in (np.uint8, np.float32, np.float64))
        self.X = next(X for X in narrowest if X is not None)
        self.checksum = zlib.crc32(self.X[:_CHECKED].tobytes() + self.y.tobytes())

    def __sizeof__(self) -> int:
        return self.X.nbytes + self.y.nbytes + self.keys.nbytes

    def between(self, low: int, high: int) -> slice:
        """The rows whose keys are from `low` up to, but not including, `high`."""
        return slice(*self.keys.searchsorted([low, high]).tolist())
