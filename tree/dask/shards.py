"""A *shard* is a shuffled partition in the core's encoding, as a worker keeps it."""

import zlib

import numpy as np

from ..data.schema import Schema
from ..state.label_order import LabelOrder
from .shuffling import ShuffledPartition

CHANGED = "a partition changed when it was computed again; it must give the same rows in the same order"
_CHECKED = 4096  # rows whose values are in a shard's checksum, which covers every label


def _narrowest(block: np.ndarray) -> np.ndarray:
    """A block in the narrowest type that changes no value."""
    with np.errstate(invalid="ignore", over="ignore"):
        copies = (block.astype(kind) for kind in (np.uint8, np.float32))
        return next((copy for copy in copies if ((copy == block) | (copy != copy)).all()), block)


class Shard:
    """A partition, encoded by a schema that has admitted the stream's first occurrences.

    `checksum` tells whether a shard that was lost with its worker came back the same, and `dependent`
    whether its labels depend on their past in the partition's own order.
    """

    def __init__(self, part: ShuffledPartition, schema: Schema) -> None:
        X, y = part.examples
        rows = schema.encode(X)
        self.keys = part.keys
        self.y = schema.encode_labels(y)
        if self.y.min(initial=0) < 0:
            raise ValueError(CHANGED)
        self.X = np.concatenate([_narrowest(rows.block(span)) for span in rows.spans() or [slice(0)]])
        self.checksum = zlib.crc32(self.X[:_CHECKED].tobytes() + self.y.tobytes())
        partition, places = divmod(part.places, 2**32)
        given = np.full(places.max(initial=0) + 1, -1, np.int32)  # unlabelled rows have no place
        given[places] = self.y
        self.dependent = LabelOrder(int(partition.max(initial=0))).add(given[given >= 0]).dependent

    def __sizeof__(self) -> int:
        return self.X.nbytes + self.y.nbytes + self.keys.nbytes

    def between(self, low: int, high: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The keys from `low` up to, but not including, `high`, with their rows and labels."""
        span = slice(*self.keys.searchsorted([low, high]))
        return self.keys[span], self.X[span], self.y[span]
