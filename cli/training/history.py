"""Which rows a saved model has learned, so that none is learned twice: that would void the guarantee.

A *checksum* counts rows and sums their hashes, so checksums add, whatever the order and the batches. A model
keeps its *progress* through each table that it has met, and knows the table again by the checksum of its
first rows, under any name and in any format. Rows that were learned are skipped, and their checksum must
match.
"""

import zlib
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ..reading.arrow_tools import BatchStream

_OPENING = 1000  # rows that identify a table


class Checksum(NamedTuple):
    """A number of rows, and the sum of their hashes: a guard against accidents."""

    rows: int = 0
    total: int = 0

    def plus(self, other: "Checksum") -> "Checksum":
        return Checksum(self.rows + other.rows, (self.total + other.total) % 2**64)


NOTHING = Checksum()


def checksum_of(batches: Iterable[pa.RecordBatch]) -> Checksum:
    """The checksum of clean batches."""
    total = NOTHING
    for batch in batches:
        rows = np.zeros(len(batch), np.uint64)
        for cells in batch.columns:
            rows += _bits(cells)
            rows *= np.uint64(0x9E3779B97F4A7C15)  # odd, so nothing is lost
            rows ^= rows >> np.uint64(32)
        total = total.plus(Checksum(len(batch), int(rows.sum())))
    return total


def _bits(cells: pa.Array) -> np.ndarray:
    if cells.type == pa.float64():
        numbers = cells.to_numpy() + 0.0  # formats differ in the sign they give to a zero or a NaN
        numbers[np.isnan(numbers)] = np.nan
        return numbers.view(np.uint64)
    coded = cells.dictionary_encode(null_encoding="encode")
    sums = [zlib.crc32(repr(text).encode()) for text in coded.dictionary.to_pylist()]
    return np.array(sums, np.uint64).take(coded.indices.to_numpy())


@dataclass(frozen=True)
class TableProgress:
    """How far a model has got with one table. A *pass* learns the rows after `base`, ordered by `seed`."""

    opening: Checksum
    base: Checksum = NOTHING  # the table's first rows, which finished passes have learned
    part: Checksum = NOTHING  # the first rows of the unfinished pass
    seed: int | None = None  # the user's, plus 2**32 for each row learned before; None: the file's own order
    known: tuple[int, ...] = ()  # how many values each column had in the model when the pass began
    scored: int = 0  # rows of the table that were predicted before they were learned
    right: int = 0

    def finished(self) -> "TableProgress":
        return replace(self, base=self.base.plus(self.part), part=NOTHING)

    def to_data(self) -> dict[str, Any]:
        return {
            key: list(value) if isinstance(value, tuple) else value for key, value in asdict(self).items()
        }

    @classmethod
    def from_data(cls, data: Any) -> "TableProgress":
        try:
            checksums = {key: Checksum(*map(int, data[key])) for key in ("opening", "base", "part")}
            return cls(**data | checksums | {"known": tuple(data["known"])})
        except (KeyError, TypeError, ValueError):
            raise ValueError("the model's record of the files it has learned is damaged") from None


def find_progress(tables: list[TableProgress], rows: BatchStream) -> TableProgress:
    """Take the table's progress out of the list, or make a new one."""
    for progress in sorted(tables, key=lambda progress: -progress.opening.rows):
        if checksum_of(rows.peek(progress.opening.rows)) == progress.opening:
            tables.remove(progress)
            return replace(progress, opening=checksum_of(rows.peek(_OPENING)))
    return TableProgress(checksum_of(rows.peek(_OPENING)))


def skip_learned(rows: BatchStream, learned: Checksum) -> None:
    """Consume rows that the model has learned, and make sure that they are those rows."""
    if checksum_of(rows.take(learned.rows)) != learned:
        raise ValueError(
            "the data begins with rows that the model has learned, but differs further on, so "
            "some rows would be learned twice; pass only the new rows, or start a new model"
        )
