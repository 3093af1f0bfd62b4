"""Shuffling a partition where it lies, and finding what is new in it.

Every row draws a random *key*. In the order of their keys, the rows of all partitions are one shuffled
*stream*. A *first occurrence* is a row at which that stream may first show something that the schema or the
tree's storage depends on: a label, a category, or a kind of number.
"""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from ..data.arrow import from_arrow, standard
from ..data.columns import Coded, Numbers
from ..data.errors import DataError
from ..data.schema import MAX_CATEGORIES, Schema

KEYS = 2**63 - 1  # keys are below this


def draw_keys(rows: int, seed: int | Sequence[int], partition: int) -> tuple[np.ndarray, np.ndarray]:
    """Independent uniform keys for a partition's rows: the rows in order of key, and the sorted keys."""
    # The spawn key keeps these apart from any stream of the same seed that arranged the rows.
    generator = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(0x6D6364, partition)))
    return generator.permutation(rows), np.sort(generator.integers(KEYS, size=rows))


@dataclass(eq=False, repr=False)
class ShuffledPartition:
    """Raw rows in order of key, with the label last."""

    table: pa.Table
    keys: np.ndarray
    places: np.ndarray  # each one's partition and row
    total: int  # the rows that these were taken from

    def __sizeof__(self) -> int:
        return self.table.nbytes + self.keys.nbytes + self.places.nbytes

    @property
    def examples(self) -> tuple[pa.Table, pa.ChunkedArray]:
        return self.table.remove_column(self.table.num_columns - 1), self.table[-1]

    def take(self, rows: np.ndarray) -> "ShuffledPartition":
        return ShuffledPartition(self.table.take(rows), self.keys[rows], self.places[rows], self.total)

    def admit(self, schema: Schema, classes: Any) -> tuple[np.ndarray, np.ndarray]:
        """Extend a schema with these rows, and encode them. A complaint names the row's place."""
        try:
            rows, codes = schema.admit(*self.examples, classes)
        except DataError as error:
            if error.row is not None and error.argument != "classes":
                error.partition, error.row = divmod(int(self.places[error.row]), 2**32)
            raise
        return rows.block(), codes


def shuffled(
    data: Any, partition: int, columns: list[str], seed: int | Sequence[int], skip_unlabelled: bool
) -> ShuffledPartition:
    """A partition, which is an Arrow table or a pandas frame, in order of key."""
    table = data if isinstance(data, pa.Table) else pa.Table.from_pandas(data, None, False, nthreads=1)
    table = standard(table.select(columns))
    order, keys = draw_keys(len(table), seed, partition)
    if skip_unlabelled:
        labelled = ~table[-1].is_null(nan_is_null=True).to_numpy()[order]
        order, keys = order[labelled], keys[labelled]
    # The type of a column that holds nothing is only a reader's guess, and might clash with another's.
    cells = [pa.nulls(len(order)) if c.null_count == len(c) else c.take(order) for c in table.columns]
    return ShuffledPartition(pa.table(cells, columns), keys, order + (partition << 32), len(order))


def _firsts(column: Numbers | Coded, categorical: bool) -> np.ndarray:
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


def first_occurrences(schema: Schema, *parts: ShuffledPartition) -> ShuffledPartition:
    """The first occurrences in some partitions. Applied to its own results, it finds the same ones."""
    part = parts[0] if len(parts) == 1 else _merged(parts)
    if not len(part.keys):
        return part
    X, y = part.examples
    schema = copy.deepcopy(schema)
    schema.admit(X.slice(0, 0), y.slice(0, 0))  # finds the columns that are declared categorical
    categorical = dict(zip(schema.names or X.column_names, schema.categorical, strict=True))
    firsts = [_firsts(from_arrow(X[j]), categorical[name]) for j, name in enumerate(X.column_names)]
    return part.take(np.unique(np.concatenate([*firsts, _firsts(from_arrow(y), True)])))


def _merged(parts: Sequence[ShuffledPartition]) -> ShuffledPartition:
    table = pa.concat_tables([part.table for part in parts], promote_options="permissive")
    keys, places = (np.concatenate([getattr(part, name) for part in parts]) for name in ("keys", "places"))
    whole = ShuffledPartition(table, keys, places, sum(part.total for part in parts))
    return whole.take(keys.argsort(kind="stable"))
