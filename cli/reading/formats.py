"""A user's file as a table, whatever its format.

It has names and a stream of raw record batches: text from CSV, ARFF and JSON Lines, and Parquet's own
types. The format is told from the first bytes, since standard input has no file name. Rows are numbered
from 1, without the header and blank lines.
"""

import io
import json
import shutil
import tempfile
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

import pyarrow as pa

from . import delimited
from .arrow_tools import BatchStream
from .byte_streams import ArrowHandles, ByteStream, InputFile, as_utf8
from .column_names import ColumnNames, listed

SAMPLE_ROWS = 10_000  # the rows that settle what the columns are
_BATCH_CELLS = 1 << 18


@dataclass
class DataFile:
    """`read(columns, keep_blank)` streams those columns, once; `fraction()` is how far it has got."""

    source: InputFile
    names: ColumnNames
    read: Callable[[Sequence[int], bool], Iterator[pa.RecordBatch]]
    fraction: Callable[[], float | None]
    separator: str | None = None
    categorical: dict[str, bool] = field(default_factory=dict)  # as far as the file declares it

    def rows(self, columns: Sequence[int], keep_blank: bool = False) -> BatchStream:
        """The given columns, read in a thread of their own."""

        def batches() -> Iterator[pa.RecordBatch]:
            with _explained():
                yield from (batch for batch in self.read(columns, keep_blank) if len(batch))

        return BatchStream(self.source.ahead(batches()))


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        encoding = getattr(error, "encoding", "valid").upper()
        raise ValueError(
            f"the file is not {encoding} text; name its encoding with --encoding, such as cp1252 or utf-16"
        ) from None
    except (OSError, pa.ArrowException) as error:
        if getattr(error, "errno", None) or isinstance(error, MemoryError):
            raise
        raise ValueError(f"the file is damaged or cut short: {error}") from None


@contextmanager
def open_data_file(
    path: str, expected: Collection[str] = (), encoding: str = "utf-8", header: bool | None = True
) -> Iterator[DataFile]:
    """Open a file, or standard input for `-`. `expected` holds column names that identify a CSV's header."""
    source = InputFile(path)
    try:
        with _explained():
            table = _table(source, expected, encoding, header)
        yield table
    finally:
        source.close()


def _table(source: InputFile, expected: Collection[str], encoding: str, header: bool | None) -> DataFile:
    stream, zipped = source.unzipped()
    if stream.head.startswith(b"PAR1\x15"):
        return _parquet(source, stream if zipped or source.size is None else None)
    if stream.head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise ValueError("the file is a workbook or a zip archive; save it as CSV")
    stream = as_utf8(stream, encoding)
    if b"\0" in stream.head[:8]:  # as in UTF-16, where it is valid UTF-8 too
        raise UnicodeDecodeError(encoding, b"\0", 0, 1, "not text")

    def fraction() -> float | None:
        return source.file.tell() / source.size if source.size else None

    opening = b"".join(stream.head[:1000].split())[:2]
    if opening == b"[{":
        raise ValueError("the file is one JSON array; write it as JSON Lines, one object a line")
    if opening in (b'{"', b"{}"):
        return _json_lines(source, stream, fraction)
    if delimited.is_arff(stream.head):
        dialect = delimited.arff_dialect(stream.head)
    else:
        dialect = delimited.csv_dialect(stream.head, expected, header)
    handles = ArrowHandles(stream)
    source.resources.callback(handles.recall)

    def read(columns: Sequence[int], keep_blank: bool) -> Iterator[pa.RecordBatch]:
        return (batch.select(columns) for batch in delimited.read_rows(stream, dialect, handles, keep_blank))

    return DataFile(
        source, ColumnNames(dialect.names), read, fraction, dialect.separator, dialect.categorical
    )


def _parquet(source: InputFile, piped: ByteStream | None) -> DataFile:
    import pyarrow.parquet

    file = source.file
    if piped is not None:  # Parquet is read from its end
        file = source.resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(piped, file)
    parquet = pyarrow.parquet.ParquetFile(file, buffer_size=1 << 16, pre_buffer=False)
    fields = [field for field in parquet.schema_arrow if not field.name.startswith("__index_level_")]
    done = 0

    def read(columns: Sequence[int], _: bool) -> Iterator[pa.RecordBatch]:
        nonlocal done
        names = [fields[index].name for index in columns]
        for batch in parquet.iter_batches(
            max(256, _BATCH_CELLS // len(names)), columns=names, use_threads=False
        ):
            done += len(batch)
            yield batch.select(names)

    declared = {field.name: True for field in fields if pa.types.is_dictionary(field.type)}
    names = ColumnNames([field.name for field in fields])
    return DataFile(source, names, read, lambda: done / max(1, parquet.metadata.num_rows), None, declared)


def _json_lines(source: InputFile, stream: ByteStream, fraction: Callable[[], float | None]) -> DataFile:
    records = _records(stream)
    sample = list(islice(records, SAMPLE_ROWS))
    keys = list(dict.fromkeys(chain.from_iterable(sample)))
    records = chain(sample, records)

    def read(columns: Sequence[int], _: bool) -> Iterator[pa.RecordBatch]:
        names, known = [keys[index] for index in columns], set(keys)
        while batch := list(islice(records, max(64, _BATCH_CELLS // 4 // len(keys)))):
            if late := set().union(*batch) - known:
                warnings.warn(
                    f"keys absent from the first rows are not used: {listed(sorted(late))}", stacklevel=1
                )
                known |= late
            cells = [[record.get(name) for record in batch] for name in names]
            texts = [
                [cell if cell is None or type(cell) is str else json.dumps(cell) for cell in column]
                for column in cells
            ]
            yield pa.record_batch([pa.array(column, pa.string()) for column in texts], names=names)

    return DataFile(source, ColumnNames(keys), read, fraction)


def _records(stream: ByteStream) -> Iterator[dict[str, Any]]:
    """Numbers stay text, so that a label comes back as written and a column may hold both 1.5 and "NA"."""
    decode = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str).decode
    for number, line in enumerate(io.TextIOWrapper(io.BufferedReader(stream), "utf-8"), 1):
        if not line.isspace():
            try:
                record = decode(line)
            except (json.JSONDecodeError, RecursionError):
                record = None
            if not isinstance(record, dict):
                raise ValueError(f"line {number:,} is not one whole JSON object: {line[:60]!r}")
            yield record
