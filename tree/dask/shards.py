"""What a worker does once with each partition: shuffle it, report what is new in it, and encode it.

Every row draws a random *key*. In the order of their keys, the rows of all partitions are one shuffled
*stream*. A *witness* is a row at which that stream may first show something that the schema or the tree's
storage depends on: a label, a category, or a kind of number. A *shard* is a partition in the core's encoding.
"""

import copy
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from ..core.layout import Array
from ..data.errors import DataError
from ..data.schema import MAX_CATEGORIES, Rows, Schema
from ..data.tables import Column, Numbers, read_column
from ..learner import CELLS

KEYS = 2**63 - 1  # keys are below this
CHANGED = "a partition changed when it was computed again; it must give the same rows in the same order"
_CHECKED = 4096  # rows whose values are in a shard's checksum, which covers every label


def deal(rows: int, seed: int | Sequence[int], partition: int) -> tuple[Array, Array]:
    """Independent uniform keys for a partition's rows: the rows in order of key, and the sorted keys."""
    # The spawn key keeps these apart from any stream of the same seed that arranged the rows.
    generator = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(0x6D6364, partition)))
    return generator.permutation(rows), np.sort(generator.integers(KEYS, size=rows))


class Deck:
    """Raw rows in order of key, with the label last. `places` holds each one's partition and row."""

    def __init__(self, table: pa.Table, keys: Array, places: Array, stands_for: int) -> None:
        self.table, self.keys, self.places, self.stands_for = table, keys, places, stands_for

    def __sizeof__(self) -> int:
        return self.table.nbytes + self.keys.nbytes + self.places.nbytes

    @property
    def examples(self) -> tuple[pa.Table, pa.ChunkedArray]:
        return self.table.remove_column(self.table.num_columns - 1), self.table[-1]

    def take(self, rows: Array) -> "Deck":
        return Deck(self.table.take(rows), self.keys[rows], self.places[rows], self.stands_for)

    def admit(self, schema: Schema, classes: Any) -> tuple[Array, Array]:
        """Extend a schema with these rows, and encode them. A complaint names the row's place."""
        try:
            rows, codes = schema.admit(*self.examples, classes)
        except DataError as error:
            if error.row is not None and error.argument != "classes":
                error.partition, error.row = divmod(int(self.places[error.row]), 2**32)
            raise
        return np.array(rows.block(0, len(rows)), np.float64), codes


def shuffled(
    data: Any, partition: int, columns: list[str], seed: int | Sequence[int], skip_unlabelled: bool
) -> Deck:
    """A partition, which is an Arrow table or a pandas frame, as a deck."""
    table = data if isinstance(data, pa.Table) else pa.Table.from_pandas(data, None, False, nthreads=1)
    table = table.select(columns)
    order, keys = deal(len(table), seed, partition)
    if skip_unlabelled:
        labelled = ~table[-1].is_null(nan_is_null=True).to_numpy()[order]
        order, keys = order[labelled], keys[labelled]
    cells = [_mergeable(column).take(order) for column in table.columns]
    return Deck(pa.table(cells, columns), keys, order + (partition << 32), len(order))


def _mergeable(column: pa.ChunkedArray) -> Any:
    """A column in a type that other partitions' cannot clash with or overflow."""
    if column.null_count == len(column):  # its type is only a reader's guess
        return pa.nulls(len(column))
    if pa.types.is_dictionary(column.type):
        return column.cast(pa.dictionary(pa.int32(), column.type.value_type))
    return column


def _firsts(column: Column, categorical: bool) -> Array:
    """The rows at which a column first holds each category, or each kind of number."""
    if isinstance(column, Numbers) and not categorical:
        x = column.array
        zero, one, missing = x == 0, x == 1, x != x
        return np.array([kind.argmax() for kind in (zero, one, missing, ~(zero | one | missing))])
    coded = column.coded()
    first = np.full(len(coded.values) + 1, len(coded))
    np.minimum.at(first, coded.positions, np.arange(len(coded)))
    # Only the stream's first categories get codes. Two more cover the missing value and the overflow.
    return np.sort(first[first < len(coded)])[: MAX_CATEGORIES + 2]


def witnesses(schema: Schema, *decks: Deck) -> Deck:
    """The witnesses among some decks. Those of their witnesses are the same, so this can be nested."""
    deck = decks[0] if len(decks) == 1 else _merged(decks)
    if not len(deck.keys):
        return deck
    X, y = deck.examples
    schema = copy.deepcopy(schema)
    schema.admit(X.slice(0, 0), y.slice(0, 0))  # finds the columns that are declared categorical
    categorical = dict(zip(schema.names or X.column_names, schema.categorical, strict=True))
    firsts = [_firsts(read_column(X[j]), categorical[name]) for j, name in enumerate(X.column_names)]
    return deck.take(np.unique(np.concatenate([*firsts, _firsts(read_column(y), True)])))


def _merged(decks: Sequence[Deck]) -> Deck:
    table = pa.concat_tables([deck.table for deck in decks], promote_options="permissive")
    keys, places = (np.concatenate([getattr(deck, name) for deck in decks]) for name in ("keys", "places"))
    return Deck(table, keys, places, sum(deck.stands_for for deck in decks)).take(keys.argsort(kind="stable"))


def _exactly(rows: Rows, kind: type) -> Array | None:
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
    """A deck, encoded by a schema that has admitted the stream's witnesses.

    `checksum` tells whether a shard that was lost with its worker came back the same.
    """

    def __init__(self, deck: Deck, schema: Schema) -> None:
        X, y = deck.examples
        rows, self.y, self.keys = schema.encode(X), schema.encode_labels(y), deck.keys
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
