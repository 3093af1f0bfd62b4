"""Which rows a saved model has learned, so that none is learned twice: that would void the guarantee.

A *checksum* counts rows and sums their hashes, so checksums add, whatever the order and the batches. A model
keeps its *progress* through each table that it has met, and knows the table again by the checksum of its
first rows, its *opening*, under any name and in any format. Rows that were learned are skipped, and their
checksum must match. Checksums of fewer rows, the *leads*, show early that a table is another one, so a pipe
need not wait.
"""

import unicodedata
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from ...tree.learner import Learner
from .. import stop
from ..notes import FitNotes
from ..reading.arrow_tools import BatchStream, pc
from ..reading.cells import MISSING_TEXT, as_text
from ..reading.reader import Reader
from .labels import drop_unlabelled
from .shuffle import SPAWN_KEY

OPENING = 1000  # rows that identify a table
LEADS = 1, 16  # a guess at one row could be tested against the first, so only a checkpoint keeps that
_SCORED = 8  # tables
_NAN = int(np.float32(np.nan).view(np.uint32))  # a column with no value may be of either kind


class Checksum(NamedTuple):
    """A number of rows, and the sum of their hashes: a guard against accidents."""

    rows: int = 0
    total: int = 0

    def plus(self, other: "Checksum") -> "Checksum":
        return Checksum(self.rows + other.rows, (self.total + other.total) % 2**64)


NOTHING = Checksum()


def checksum_of(batches: Iterable[pa.RecordBatch], loose: bool = True) -> Checksum:
    """The checksum of clean batches. A `loose` one overlooks what saving in another format changes."""
    total = NOTHING
    for batch in batches:
        rows = np.zeros(len(batch), np.uint64)
        for cells in batch.columns:
            rows += _bits(cells, loose)
            rows *= np.uint64(0x9E3779B97F4A7C15)  # odd, so nothing is lost
            rows ^= rows >> np.uint64(32)
        total = total.plus(Checksum(len(batch), int(rows.sum())))
    return total


def _bits(cells: pa.Array, loose: bool) -> np.ndarray:
    if cells.type == pa.float64():
        numbers = (cells.cast(pa.float32()) if loose else cells).to_numpy() + 0.0  # no zero has a sign
        numbers[np.isnan(numbers)] = np.nan
        return numbers.view(f"u{numbers.itemsize}")
    coded = cells.dictionary_encode(null_encoding="encode")
    values = as_text(coded.dictionary, MISSING_TEXT)
    if loose:  # True as true, 1.0 or 1. as 1, and each accent spelt one way
        texts = pc.replace_substring_regex(values, r"\.0*$", "").to_pylist()
        sums = [_NAN if text is None else _crc(unicodedata.normalize("NFC", text).lower()) for text in texts]
    else:
        sums = list(map(_crc, values.to_pylist()))
    return np.array(sums, np.uint64).take(coded.indices.to_numpy())


def _crc(text: str | None) -> int:
    return zlib.crc32(repr(text).encode())


@dataclass(frozen=True)
class TableProgress:
    """How far a model has got with one table. A *pass* learns the rows after `base`, ordered by `seed`."""

    opening: Checksum = NOTHING
    base: Checksum = NOTHING  # the table's first rows, which finished passes have learned
    part: Checksum = NOTHING  # the first rows of the unfinished pass
    seed: int | None = None  # the user's, plus 2**32 for each row learned before; None: the file's own order
    known: tuple[int, ...] = ()  # how many values each column had in the model when the pass began
    loose: bool = True  # of its checksums
    spawn_key: tuple[int, ...] = SPAWN_KEY  # of the pass's shuffle
    leads: tuple[Checksum, ...] = ()
    predicted: Checksum = NOTHING  # of the lines in the file of --predictions
    offset: int = 0  # that file numbers the table's rows on from this,
    last_number: int = 0  # and has got this far
    scores: dict[str, Any] = field(default_factory=dict)  # of the table's rows; see `Scores.to_data`

    @property
    def rows(self) -> int:
        return self.base.rows + self.part.rows

    def next_pass(self, seed: int | None, model_rows: int, known: Sequence[int]) -> Self:
        """Ready for a run that asks for this seed. An unfinished pass keeps its own order."""
        if self.part.rows:
            return self
        if seed is not None:  # a model that goes on gets another: files sorted alike would give streams alike
            seed += model_rows * 2**32
        scores = self.scores if (seed is None) == (self.seed is None) else {}
        return replace(self, seed=seed, spawn_key=SPAWN_KEY, known=tuple(known), scores=scores)

    def following(self, latest: "TableProgress") -> Self:
        """Ready to add to another table's predictions, as a pipe does, with row numbers that go on."""
        return replace(self, predicted=latest.predicted, offset=latest.last_number - self.rows)

    def finished(self) -> Self:
        return replace(self, base=self.base.plus(self.part), part=NOTHING, known=())

    def opened_by(self, first_rows: Sequence[pa.RecordBatch]) -> Self:
        """With these clean rows for its opening, if they are more than it has."""
        if (rows := sum(map(len, first_rows))) <= self.opening.rows:
            return self
        first = pa.concat_batches(first_rows)
        leads = tuple(checksum_of([first[:lead]], self.loose) for lead in LEADS if lead <= rows)
        return replace(self, opening=checksum_of([first], self.loose), leads=leads)

    def shuffle_note(self, size: int, model_rows: int) -> dict[str, Any]:
        """What `replay` needs to know, once a pass has learned some of a shuffled table of this size."""
        if self.rows < model_rows or (self.seed or 0) >= 2**32:
            return {"shuffled_later": True}
        return {
            "shuffle": {"seed": self.seed, "size": size, "learned": self.rows, "spawn_key": self.spawn_key}
        }

    @classmethod
    def from_data(cls, data: Any) -> Self:
        try:
            data = {"loose": False, "spawn_key": [], "leads": [], "predicted": []} | data  # as in version 0.1
            data = {key: value for key, value in data.items() if key not in ("scored", "right")}
            data["leads"] = tuple(Checksum(*map(int, lead)) for lead in data["leads"])
            checksums = {
                key: Checksum(*map(int, data[key])) for key in ("opening", "base", "part", "predicted")
            }
            return cls(**data | checksums | {key: tuple(data[key]) for key in ("known", "spawn_key")})
        except (KeyError, TypeError, ValueError):
            raise ValueError("the model's record of the files it has learned is damaged") from None


def tables_of(model: Learner) -> list[TableProgress]:
    return [TableProgress.from_data(data) for data in FitNotes.of(model).tables]


def to_notes(tables: list[TableProgress], exact: bool) -> list[dict[str, Any]]:
    """Only the latest tables keep their scores, and only an exact model keeps anything of single rows."""
    notes = list(map(asdict, tables))
    for age, table in enumerate(reversed(notes)):
        if age >= _SCORED:
            table["scores"] = {}
        if not exact:
            table["leads"] = [lead for lead in table["leads"] if lead.rows > 1]
            table["scores"].pop("window", None)
    return notes


def find_progress(tables: list[TableProgress], reader: Reader) -> tuple[TableProgress, list[str]]:
    """The file's progress, from the list or else a new one; and the missing values to read it with.

    A model's list of those only grows, so a table that it has met was read with some start of today's list.
    """

    @cache
    def opening(missing: int, rows: int, loose: bool) -> Checksum:
        batches = reader.cleaned(stop.until_stopped(reader.raw.preview()), reader.missing[:missing])
        return checksum_of(BatchStream(map(drop_unlabelled, batches)).take(rows), loose)

    def begins(table: TableProgress, missing: int) -> bool:
        for place, start in enumerate((*table.leads, table.opening)):
            try:
                found = opening(missing, start.rows, table.loose)
            except ValueError:
                if place and missing == len(reader.missing):  # a bad row in what looks like a repeat
                    raise
                return False
            if found != start:
                if place and found.rows < start.rows:  # a signal cut short what looks like a repeat
                    stop.check()
                return False
        return True

    for missing in range(len(reader.missing), -1, -1):
        for table in sorted(tables, key=lambda table: -table.opening.rows):
            if begins(table, missing):
                return table, reader.missing[:missing]
    return TableProgress(), reader.missing
