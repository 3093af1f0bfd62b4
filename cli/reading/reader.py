"""From a file's raw batches to clean ones.

A *clean* batch has one column for each that is used, float64 with NaN or text with null. It is the same
whatever the file's format.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice

import pyarrow as pa

from ...tree.data.errors import DataError
from . import column_kinds
from .arrow_tools import BatchStream, up_to_fault
from .cells import MISSING_TEXT, NumberParser, TextParser
from .data_file import DataFile, FileColumn, sample_size

_WAYS_OUT = (
    "Correct the file, or see --missing (a word for no value), --decimal (point or comma), "
    "--categorical (read a column as categories) and --ignore (leave it out)"
)


class Reader:
    """Settles the columns from the sample, and then streams clean batches.

    `sample` is clean, or None if the file has no row. A pipe's may be a single row, so the decimal mark stays
    open until a cell shows it. `missing` gains the words that stand for a missing number in the sample,
    except `labels` and the values that a model knows.
    """

    def __init__(
        self,
        file: DataFile,
        columns: Sequence[FileColumn],
        missing: Sequence[str] = (),
        decimal: str | None = None,
        labels: Collection[str] = (),
    ) -> None:
        self._file, self._columns = file, columns
        self._sample_size = sample_size(len(columns))
        self._mark = decimal and {"point": ".", "comma": ","}[decimal]
        self.missing = list(dict.fromkeys(missing))
        for column in columns:
            file.declare(column)
        self.raw = BatchStream(file.source.prefetch(file.read(columns)))
        arrived = islice(self.raw.preview(), 1 if file.source.piped else None)
        first = list(BatchStream(arrived).take(self._sample_size))
        self.sample = self._settle(pa.concat_batches(first), labels) if first else None

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        return self.cleaned(self.raw, self.missing)

    def _settle(self, sample: pa.RecordBatch, labels: Collection[str]) -> pa.RecordBatch:
        file, columns = self._file, self._columns
        column_kinds.settle_columns(columns, sample, self.missing, file.typed)
        if not file.typed:
            taken = {*labels, *self.missing, *(value for column in columns for value in column.known)}
            self.missing += [
                word for word in column_kinds.missing_words(columns, sample) if word not in taken
            ]
        if not self._mark:
            self._mark, doubts = column_kinds.decimal_mark(columns, sample, self.missing, file.separator)
            whole = not file.source.piped or len(sample) == self._sample_size
            if whole and not (self._mark or doubts):
                self._mark = "."
        clean = self.cleaned([sample], self.missing)
        # A file can be read again, so a fault in its sample is raised before the rows above it are used.
        return next(clean) if file.source.piped else list(clean)[0]  # noqa: RUF015

    def cleaned(self, batches: Iterable[pa.RecordBatch], missing: Sequence[str]) -> Iterator[pa.RecordBatch]:
        """Raw batches from the file's start as clean ones. One error names every column with a fault."""
        columns, mark, rows = self._columns, self._mark, 0
        parsers = [self._parser(column, mark, missing) for column in columns]

        def clean(batch: pa.RecordBatch) -> pa.RecordBatch:
            nonlocal mark, parsers
            parsed, faults = [], []
            if not mark and rows < self._sample_size:
                mark, faults = column_kinds.decimal_mark(columns, batch, missing, self._file.separator)
                if mark:
                    parsers = [self._parser(column, mark, missing) for column in columns]
            for column, parse, cells in zip(columns, parsers, batch.columns, strict=True):
                try:
                    parsed.append(parse(cells))
                except DataError as error:
                    row = "" if error.row is None else f"row {rows + error.row + 1:,}, "
                    faults.append(f"{row}column {column.name!r}: {error.reason}")
            if faults:
                raise ValueError(f"{'; '.join(faults)}. {_WAYS_OUT}")
            return pa.record_batch(parsed, [column.name for column in columns])

        for batch in up_to_fault(clean, batches):
            rows += len(batch)
            yield batch

    def _parser(
        self, column: FileColumn, mark: str | None, missing: Sequence[str]
    ) -> NumberParser | TextParser:
        if not column.categorical:
            return NumberParser(mark or ".", missing, column.time_format)
        if self._file.typed:
            return TextParser(missing, trim=False, began_with=column.began_with)
        # A model trained from Python may know "?" as a value.
        known = {value.strip() for value in column.known if isinstance(value, str)}
        blanks = [text for text in MISSING_TEXT if text not in known]
        return TextParser([*blanks, *missing], trim=True, began_with=column.began_with)
