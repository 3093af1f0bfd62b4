"""CSV, TSV and ARFF: where the header is, and the rows below it as text.

Arrow parses the rows. The header is the line that holds the column names the command was told to expect,
which settles the separator too, and makes whatever stands above it a title.
"""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial, reduce
from itertools import islice
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.csv

from .arrow_tools import first_true, holds, pc
from .byte_streams import BLOCK, ArrowHandles, ByteStream
from .column_names import loosely

SEPARATORS = ",;\t|"
_BLANK = SEPARATORS + ' \r\n"'
_HEADER_WITHIN = 100  # lines

_arrow: Any = pyarrow.csv


@dataclass
class Dialect:
    """How to read the rows, which begin `start` bytes into the stream."""

    names: list[str]
    start: int
    separator: str = ","
    quote: str = '"'
    arff: bool = False
    categorical: dict[str, bool] = field(default_factory=dict)  # as far as the file declares it


class _Line(NamedTuple):
    cells: list[str]
    start: int
    end: int


def _text(head: bytes) -> str:
    """The head as text, less a character that its end cuts in two."""
    return codecs.getincrementaldecoder("utf-8")().decode(head)


def _lines(text: str, separator: str) -> list[_Line]:
    """The first records that are not blank, each with its place in the text."""
    file = io.StringIO(text, newline="")
    lines, start = [], 0
    with suppress(csv.Error):
        for cells in islice(csv.reader(file, delimiter=separator, skipinitialspace=True), _HEADER_WITHIN):
            if "".join(cells).strip(_BLANK):
                lines.append(_Line(cells, start, file.tell()))
            start = file.tell()
    return lines


def csv_dialect(head: bytes, expected: Collection[str], header: bool | None) -> Dialect:
    """Find the header. `header=None` means there is one unless the first row holds a number."""
    text = _text(head)
    wanted = {loosely(name) for name in expected} if header else set()
    candidates = []
    for separator in SEPARATORS:
        lines = _lines(text, separator)
        widths = Counter(len(line.cells) for line in lines)
        usual = max(widths, key=lambda width: (widths[width], width), default=0)
        for line in lines:
            width = len(line.cells)
            named = len(wanted.intersection(map(loosely, line.cells))) if wanted else 0
            filled = not header or 2 * sum(bool(cell.strip()) for cell in line.cells) > width
            rank = (named, width == usual > 1, filled, -line.start, width)
            candidates.append((rank, separator, line))
    if not candidates:
        raise ValueError("the file is empty")
    _, separator, line = max(candidates, key=lambda candidate: candidate[0])
    if line.end == len(text) and len(head) == BLOCK:
        raise ValueError("the header does not end in the file's first megabyte")
    if header is None:
        header = _is_header(line.cells)
    if header:
        return Dialect(line.cells, len(text[: line.end].encode()), separator)
    return Dialect([str(number + 1) for number in range(len(line.cells))], 0, separator)


def _is_header(cells: list[str]) -> bool:
    if cells == [str(number) for number in range(len(cells))]:
        raise ValueError("the first line could be column numbers or data; pass --header or --no-header")
    return not any(re.fullmatch(r"\s*[-+]?[\d.,]+(e[-+]?\d+)?\s*", cell, re.I) for cell in cells)


def is_arff(head: bytes) -> bool:
    """Whether the first line that is no comment opens an ARFF header."""
    return re.match(rb"(?:\s|%[^\n]*\n)*+@relation\b", head, re.I) is not None


def arff_dialect(head: bytes) -> Dialect:
    """Take the names and kinds from SciPy's reader, which cannot stream the rows."""
    from scipy.io import arff

    text = _text(head)
    data = re.search(r"^[ \t]*@data\b.*(?:\s|%.*)*", text, re.I | re.M)
    if data is None:
        raise ValueError("the ARFF header has no @data line in its first megabyte")
    # SciPy refuses string attributes and double quotes, and the listed values are not needed.
    declared = re.findall(r"^[ \t]*@attribute.*", text[: data.start()].replace('"', "'"), re.I | re.M)
    plain = [re.sub(r"(\{.*|\sstring\s*(%.*)?)$", " {a,b}", line, flags=re.I) for line in declared]
    try:
        meta: Any = arff.loadarff(io.StringIO("\n".join(["@relation r", *plain, "@data\n"])))[1]
    except (OSError, ValueError, NotImplementedError) as error:
        raise ValueError(f"the ARFF header cannot be read: {error}") from None
    names = [name.strip().strip("'") for name in meta.names()]
    if len(names) != len(declared):
        raise ValueError("the ARFF header declares two attributes with the same name")
    kinds = zip(names, meta.types(), strict=True)
    categorical = {name: kind == "nominal" for name, kind in kinds if kind != "date"}
    first = text[data.end() :].partition("\n")[0].strip()
    if first.startswith("{"):
        raise ValueError("sparse ARFF is not supported; convert it with Weka's SparseToNonSparse filter")
    if first.endswith(","):  # MOA ends every row with a comma
        names.append("")
    quote = '"' if re.search(r'(^|[{,])\s*"', "\n".join([*declared, first]), re.M) else "'"
    separator = "\t" if "," not in first and "\t" in first else ","
    return Dialect(names, len(text[: data.end()].encode()), separator, quote, True, categorical)


def read_rows(
    stream: ByteStream, dialect: Dialect, handles: ArrowHandles, keep_blank: bool
) -> Iterator[pa.RecordBatch]:
    """Every column as text, with null for an empty cell. `keep_blank` keeps rows of empty cells."""
    stream.read(dialect.start)
    if not stream.head[dialect.start :].strip() and len(stream.head) < BLOCK:
        return
    ragged, rows = _Ragged(dialect), 0
    try:
        for batch in _open(handles, dialect, ragged):
            handles.check()
            _check_quotes(batch, dialect, rows)
            batch = _tidy_arff(batch) if dialect.arff else batch if keep_blank else _drop_blank(batch)
            rows += len(batch)
            yield batch
    except pa.ArrowInvalid as error:
        too_long = (
            "straddl" in str(error) and f"after row {rows:,}, a row has an unclosed quote or is over 1 MB"
        )
        ragged.complaint = ragged.complaint or too_long or str(error)
    handles.check()
    if ragged.complaint:
        raise ValueError(ragged.complaint)


def _open(handles: ArrowHandles, dialect: Dialect, ragged: "_Ragged") -> Iterator[pa.RecordBatch]:
    columns = [str(index) for index in range(len(dialect.names))]
    block = BLOCK * min(1 + len(columns) // 200, 8)  # a batch costs a little for each column
    return _arrow.open_csv(
        handles.file(),
        # One thread, or Arrow cannot number a bad row. The stream has been checked to be UTF-8.
        _arrow.ReadOptions(column_names=columns, block_size=block, use_threads=False),
        _arrow.ParseOptions(
            delimiter=dialect.separator,
            quote_char=dialect.quote,
            escape_char=dialect.arff and "\\",
            newlines_in_values=not dialect.arff,
            invalid_row_handler=handles.lend(partial(ragged)),
        ),
        _arrow.ConvertOptions(
            column_types=dict.fromkeys(columns, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
            check_utf8=False,
        ),
    )


class _Ragged:
    """Arrow's handler for a line with the wrong number of cells: only a blank or a comment is skipped."""

    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._skipped = 0
        self.complaint: str | None = None

    def __call__(self, row: Any) -> str:
        if not row.text.strip(_BLANK) or (self._dialect.arff and row.text.lstrip().startswith("%")):
            self._skipped += 1
            return "skip"
        self.complaint = self.complaint or (
            f"row {row.number - self._skipped:,} has {row.actual_columns} cells where the header has "
            f"{row.expected_columns}: {row.text[:60]!r}"
        )
        return "error"


def _check_quotes(batch: pa.RecordBatch, dialect: Dialect, rows_before: int) -> None:
    """Refuse a cell that has swallowed whole rows, as one does after a quote that is never closed."""
    for name, cells in zip(dialect.names, batch.columns, strict=True):
        if holds(cells, b"\n"):
            row = rf"\n([^\n]*{re.escape(dialect.separator)}){{{min(len(dialect.names) - 1, 200)}}}"
            swallowed = pc.match_substring_regex(cells, row)
            if swallowed.true_count:
                number = rows_before + first_true(swallowed) + 1
                raise ValueError(f"row {number:,}, column {name!r}: a quote opens and takes in later rows")


def _drop_blank(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Without the rows of empty cells that a spreadsheet saves."""
    masks = []
    for cells in batch.columns:
        masks.append(pc.or_kleene(cells.is_null(), pc.utf8_is_space(cells)))
        if not masks[-1].true_count:
            return batch
    return batch.filter(pc.invert(reduce(pc.and_, masks)))


def _tidy_arff(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Without rows that are commented out, and without quotes that Arrow kept because a space came first."""
    comment = pc.and_kleene(batch[0].is_valid(), pc.starts_with(batch[0], "%"))
    batch = batch.filter(pc.invert(comment)) if comment.true_count else batch
    columns = [
        pc.replace_substring_regex(cells, r"""^\s*(?:'(.*)'|"(.*)")\s*$""", r"\1\2")
        if holds(cells, b"'") or holds(cells, b'"')
        else cells
        for cells in batch.columns
    ]
    return pa.record_batch(columns, schema=batch.schema)
