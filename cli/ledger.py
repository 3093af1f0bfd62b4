"""Which rows a saved model has learned, so that none is learned twice: that would void the guarantee.

A *tally* counts rows and sums a checksum over them. Tallies add, whatever the order and the batches. A model
keeps one *entry* for each table that it has met, and knows the table again by the tally of its first rows,
under any name and in any format. Rows that an entry says were learned are passed over, and their tally must
match.
"""

import zlib
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from .arrays import Rows

_OPENING = 1000  # rows that identify a table


class Tally(NamedTuple):
    """Rows, and a checksum against accidents."""

    rows: int = 0
    checksum: int = 0

    def plus(self, other: "Tally") -> "Tally":
        return Tally(self.rows + other.rows, (self.checksum + other.checksum) % 2**64)


NOTHING = Tally()


def tally(batches: Iterable[pa.RecordBatch]) -> Tally:
    """The tally of clean batches."""
    total = NOTHING
    for batch in batches:
        rows = np.zeros(len(batch), np.uint64)
        for cells in batch.columns:
            rows += _bits(cells)
            rows *= np.uint64(0x9E3779B97F4A7C15)  # odd, so nothing is lost
            rows ^= rows >> np.uint64(32)
        total = total.plus(Tally(len(batch), int(rows.sum())))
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
class Entry:
    """How far a model has got with one table. A *pass* learns the rows after `base`, ordered by `seed`."""

    opening: Tally
    base: Tally = NOTHING  # the table's first rows, which finished passes have learned
    part: Tally = NOTHING  # the first rows of the unfinished pass
    seed: int | None = None  # the user's, plus 2**32 for each row learned before; None: the file's own order
    known: tuple[int, ...] = ()  # how many values each column had in the model when the pass began
    scored: int = 0  # rows of the table that were predicted before they were learned
    right: int = 0

    def finished(self) -> "Entry":
        return replace(self, base=self.base.plus(self.part), part=NOTHING)

    def to_data(self) -> dict[str, Any]:
        return {
            key: list(value) if isinstance(value, tuple) else value for key, value in asdict(self).items()
        }

    @classmethod
    def from_data(cls, data: Any) -> "Entry":
        try:
            tallies = {key: Tally(*map(int, data[key])) for key in ("opening", "base", "part")}
            return cls(**data | tallies | {"known": tuple(data["known"])})
        except (KeyError, TypeError, ValueError):
            raise ValueError("the model's record of the files it has learned is damaged") from None


def find_entry(entries: list[Entry], rows: Rows) -> Entry:
    """Take the table's entry out of the list, or make a new one."""
    for entry in sorted(entries, key=lambda entry: -entry.opening.rows):
        if tally(rows.peek(entry.opening.rows)) == entry.opening:
            entries.remove(entry)
            return replace(entry, opening=tally(rows.peek(_OPENING)))
    return Entry(tally(rows.peek(_OPENING)))


def pass_over(rows: Rows, learned: Tally) -> None:
    """Consume rows that the model has learned, and make sure that they are those rows."""
    if tally(rows.take(learned.rows)) != learned:
        raise ValueError(
            "the data begins with rows that the model has learned, but differs further on, so "
            "some rows would be learned twice; pass only the new rows, or start a new model"
        )
