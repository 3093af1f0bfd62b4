"""The file of `--predictions`.

Lines are appended in the order of learning, and reach the disk before each checkpoint, which notes how many
there are. The file is written again when a class appears, when a run continues it, and to undo a shuffle.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ...tree.state.saving import replacing
from ..answers import ClassCells, as_bytes, cell, joined
from ..reading.arrow_tools import BatchStream
from .history import NOTHING, Checksum, checksum_of
from .shuffle import sorted_by_key

_csv: Any = pyarrow.csv
_FIRST = ["row", "label", "prediction"]


def _checksum(rows: pa.Array) -> Checksum:
    return checksum_of([pa.record_batch([rows.cast(pa.float64())], ["row"])], loose=False)


class Predictions:
    """`written` is the checksum of the row numbers in the file."""

    def __init__(self, path: Path) -> None:
        self._path = path.resolve()
        self.written = NOTHING
        self._cells: ClassCells | None = None  # those of the heading, once this run has written one

    def continue_from(self, written: Checksum, classes: Sequence[Any]) -> None:
        """Keep the lines that a model has noted, if the file is still there, and drop any later ones."""
        if written.rows and self._path.exists():
            self.written = written
            self._rewrite(classes)

    def add(
        self,
        rows: pa.Array,
        labels: np.ndarray,
        answers: np.ndarray,
        probabilities: np.ndarray,
        classes: list[Any],
    ) -> None:
        cells = self._cells
        if cells is None or cells.classes != classes:
            cells = self._rewrite(classes)
        columns = [rows.cast(pa.string()), cells.labels(labels), cells.labels(answers)]
        with self._path.open("ab") as file:
            file.write(as_bytes(joined(columns + cells.probabilities(probabilities))))
        self.written = self.written.plus(_checksum(rows))

    def sync(self) -> None:
        if self._cells:
            with self._path.open("ab") as file:
                os.fsync(file.fileno())

    def finish(self, classes: Sequence[Any], last_row: int) -> None:
        """`last_row` is 0 unless the rows were shuffled."""
        if last_row or not self._cells:
            self._rewrite(classes, last_row)

    def _rewrite(self, classes: Sequence[Any], last_row: int = 0) -> ClassCells:
        cells = ClassCells(classes)
        batches = self._read(cells.heading) if self.written.rows else iter(())
        if last_row:
            batches = sorted_by_key(_keyed(batches, last_row))
        with replacing(self._path) as file:
            file.write(",".join(_FIRST + cells.heading).encode() + b"\n")
            file.writelines(as_bytes(batch[1]) for batch in batches)
        self._cells = cells
        return cells

    def _read(self, heading: list[str]) -> Iterator[pa.RecordBatch]:
        """The row numbers and the lines that count, with a probability of 0 for each class that they lack."""
        found = NOTHING
        try:
            for batch in BatchStream(_text_batches(self._path)).take(self.written.rows):
                rows = batch["row"].cast(pa.uint64())
                named = dict(zip(map(cell, batch.schema.names), batch, strict=True))
                columns = [batch["row"], _quoted(batch["label"]), _quoted(batch["prediction"])]
                lines = joined(columns + [named.get(name, "0") for name in heading])
                found = found.plus(_checksum(rows))
                yield pa.record_batch({"row": rows, "line": lines})
        except (pa.ArrowInvalid, KeyError):
            pass
        if found != self.written:
            raise ValueError(
                f"--predictions {self._path} is not as the model's run left it; remove it, or name another"
            )


def _text_batches(path: Path) -> Iterator[pa.RecordBatch]:
    """A line that a crash has cut short is passed over."""
    reading = _csv.ReadOptions(use_threads=False)
    parsing = _csv.ParseOptions(newlines_in_values=True, invalid_row_handler=lambda _: "skip")
    with _csv.open_csv(path, reading, parsing) as reader:
        types = _csv.ConvertOptions(column_types=dict.fromkeys(reader.schema.names, pa.string()))
    with _csv.open_csv(path, reading, parsing, types) as reader:
        yield from reader


def _quoted(texts: pa.Array) -> pa.Array:
    coded = texts.dictionary_encode()
    return pa.array([text and cell(text) for text in coded.dictionary.to_pylist()]).take(coded.indices)


def _keyed(batches: Iterable[pa.RecordBatch], last_row: int) -> Iterator[pa.RecordBatch]:
    """With row numbers spread over 64 bits, as the sort wants its keys."""
    for batch in batches:
        yield batch.set_column(0, "row", pa.array(batch[0].to_numpy() << (64 - last_row.bit_length())))
