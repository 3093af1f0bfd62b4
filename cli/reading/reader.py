"""From a file's raw batches to clean ones.

A *clean* batch has one column for each that is used, float64 with NaN or text with null. It is the same
whatever the file's format.
"""

import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice

import pyarrow as pa

from ...tree.data.arrow import from_arrow
from ...tree.data.errors import DataError
from . import detection
from .arrow_tools import BatchStream, up_to_fault
from .cells import MISSING_NUMBER, MISSING_TEXT, MISSING_WORDS, NumberParser, as_text, clean_text, is_text
from .column_names import listed
from .data_file import SAMPLE_LEAST, DataFile, FileColumn, sample_size

_WAYS_OUT = (
    "Correct the file, or see --missing (a word for no value), --decimal (point or comma), "
    "--categorical (read a column as categories) and --ignore (leave it out)"
)


class Reader:
    """Settles the columns from the sample, and then streams clean batches.

    A pipe's sample may be a single row, so the decimal mark stays open until a cell shows it.
    `missing` gains the words that stand for a missing number in the sample, except `labels` and known values.
    """

    def __init__(
        self,
        file: DataFile,
        columns: Sequence[FileColumn],
        missing: Sequence[str] = (),
        decimal: str | None = None,
        keep_blank: bool = False,
        labels: Collection[str] = (),
    ) -> None:
        self._typed, self.columns, self.missing = file.typed, columns, list(dict.fromkeys(missing))
        for column in columns:
            file.declare(column)
        self.raw = BatchStream(file.source.ahead(file.read(columns, keep_blank)))
        self._size, self._separator = sample_size(len(columns)), file.separator
        first = list(
            BatchStream(islice(self.raw.preview(), 1 if file.source.piped else None)).take(self._size)
        )
        self.empty, self._watched = not first, dict[int, str]()
        self._mark = decimal and {"point": ".", "comma": ","}[decimal]
        if self.empty:
            return
        sample = pa.concat_batches(first)
        texts, words = self._settle(sample)
        words -= {*labels, *self.missing, *(value for column in columns for value in column.known)}
        self.missing += [word for word in MISSING_WORDS if word in words and not file.typed]
        doubts = []
        if not self._mark:
            self._mark, doubts = detection.decimal_mark(texts, file.separator)
        if not (self._mark or doubts) and (not file.source.piped or len(sample) == self._size):
            self._mark = "."
        clean = self.cleaned([sample])
        self.sample = next(clean)
        if not file.source.piped:  # a file can be read again, so any fault in its sample comes first
            next(clean, None)

    def _settle(self, sample: pa.RecordBatch) -> tuple[dict[str, pa.Array], set[str]]:
        """Fill in the columns. Returns the cells of those with numbers as text, and their missing words."""
        texts, words, undated = {}, set(), []
        for column, cells in zip(self.columns, sample.columns, strict=True):
            if column.guessed:
                self._watched[column.index] = "text"
            if column.categorical or not is_text(cells.type):
                column.categorical = bool(column.categorical)
                column.time = (
                    getattr(from_arrow(cells), "times", None) if pa.types.is_temporal(cells.type) else None
                )
                continue
            present = as_text(cells, [*MISSING_NUMBER, *self.missing])
            text, plain = present.drop_null(), False
            with suppress(pa.ArrowInvalid):
                plain = text.cast(pa.float64()) is not None
            formats = None if plain or self._typed else detection.date_formats(text)
            if formats is not None and column.time_format not in formats:
                column.time_format = formats[0] if len(formats) == 1 else None
                if not column.time_format and column.categorical is None:
                    column.categorical = True
                    undated.append(column.name)
            if column.categorical is None:
                numeric = plain or column.time_format
                column.categorical = not numeric and detection.holds_categories(column.name, text)
                if column.categorical and not detection.looks_numeric(text.unique()).true_count:
                    self._watched[column.index] = f"text such as {text[0].as_py()[:60]!r}"
                    column.guessed = len(sample) < SAMPLE_LEAST
            if not column.categorical:
                texts[column.name] = text
                column.time = None if plain else detection.time_kind(text, column.time_format)
                if len(text) < len(cells):
                    words.update(as_text(cells.filter(present.is_null())).unique().to_pylist())
        if undated:
            warnings.warn(
                f"{listed(undated, len(undated))}: read as categories, since the dates do not read in just "
                "one way; write dates as 2024-12-31, or see --categorical and --ignore",
                stacklevel=1,
            )
        return texts, words

    def cleaned(
        self, batches: Iterable[pa.RecordBatch], missing: Sequence[str] | None = None
    ) -> Iterator[pa.RecordBatch]:
        """Raw batches from the file's start as clean ones. One error names every column with a fault."""
        missing, rows = self.missing if missing is None else missing, 0
        mark, converters = self._mark, []

        def step(batch: pa.RecordBatch) -> pa.RecordBatch:
            nonlocal mark, converters
            clean, faults = [], []
            if not mark and rows < self._size:
                mark, faults = self._shown_mark(batch, missing)
                converters = []
            converters = converters or [
                partial(self._text, column, [*self._blanks(column), *missing], [])
                if column.categorical
                else NumberParser(mark or ".", missing, column.time_format)
                for column in self.columns
            ]
            for column, convert, cells in zip(self.columns, converters, batch.columns, strict=True):
                try:
                    clean.append(convert(cells))
                except DataError as error:
                    row = "" if error.row is None else f"row {rows + error.row + 1:,}, "
                    faults.append(f"{row}column {column.name!r}: {error.reason}")
            if faults:
                raise ValueError(f"{'; '.join(faults)}. {_WAYS_OUT}")
            return pa.record_batch(clean, [column.name for column in self.columns])

        for batch in up_to_fault(step, batches):
            rows += len(batch)
            yield batch

    def _shown_mark(self, batch: pa.RecordBatch, missing: Sequence[str]) -> tuple[str | None, list[str]]:
        texts = {
            column.name: as_text(cells, missing).drop_null()
            for column, cells in zip(self.columns, batch.columns, strict=True)
            if not column.categorical and is_text(cells.type)
        }
        return detection.decimal_mark(texts, self._separator)

    def _blanks(self, column: FileColumn) -> set[str]:
        """What is always missing in a column of text. A model trained from Python may know "?" as a value."""
        known = {value.strip() for value in column.known if isinstance(value, str)}
        return set() if self._typed else set[str](MISSING_TEXT) - known

    def _text(
        self, column: FileColumn, missing: list[str], recent: list[pa.Array], cells: pa.Array
    ) -> pa.Array:
        try:
            text = clean_text(cells, missing, trim=not self._typed)
        except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
            raise DataError(f"it holds {cells.type}, which is neither numbers nor text") from None
        if column.index not in self._watched:
            return text
        window = pa.concat_arrays([*recent, text[-500:]])[-500:]
        if len(latest := window.unique()) > 4 * detection.FEW:
            numeric, first = detection.looks_numeric(latest), self._watched[column.index]
            if numeric.true_count > 4 * numeric.false_count:
                raise DataError(f"it begins with {first}, then has numbers")
        recent[:] = [window]
        return text

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        return self.cleaned(self.raw)
