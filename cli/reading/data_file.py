"""What every format provides: column names, and a stream of raw record batches.

Text is read in *blocks* of whole lines. Arrow parses a block that is plain. Any other goes to the format's
own parser, which is slower, knows all of the format, and names the row of a fault. Rows are numbered from 1,
without the header and blank lines.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.csv

from .byte_source import ByteSource
from .column_names import ColumnNames
from .lines import BLOCK, Lines

SAMPLE_LEAST, SAMPLE_ROWS = 100, 10_000  # the rows that settle what the columns are
BATCH_CELLS = 1 << 18

_csv: Any = pyarrow.csv


@dataclass
class FileColumn:
    """A column of the file that is used. `known` holds the values that a saved model has for it."""

    index: int
    name: str
    categorical: bool | None = None  # None until the file or the sample has settled it
    known: Sequence[Any] = field(default_factory=list)
    time_format: str | None = None  # for `strptime`
    time: str | None = None  # the kind of time that it holds, as the model's schema names it
    guessed: bool = False  # it was taken for categories on very few rows
    began_with: str | None = None  # if it was taken for categories as it held no number: what it did hold


class DataFile(ABC):
    """An open table. A *typed* one says itself what its columns hold and which values are missing."""

    source: ByteSource
    names: ColumnNames
    typed = False
    separator = ","
    keep_blank = False  # whether `read` gives the rows of empty cells that a spreadsheet saves

    @abstractmethod
    def read(self, columns: Sequence[FileColumn]) -> Iterator[pa.RecordBatch]:
        """Those columns, once."""

    def declare(self, column: FileColumn) -> None:  # noqa: B027
        """Called before `read`, to fill in what the file says about a column."""

    def fraction(self) -> float | None:
        """How much has been read, where that is known."""
        return self.source.fraction()


def sample_size(columns: int) -> int:
    return max(SAMPLE_LEAST, min(SAMPLE_ROWS, 10**6 // columns))


class TextFile(DataFile):
    """`head` is the part of the first block that is still to be parsed."""

    def __init__(self, source: ByteSource, text: Lines, head: str) -> None:
        self.source, self.text, self.head = source, text, head
        self.rows = 0

    def completed(self, block: str) -> str:
        """The block, with any further lines that its last row seems to need, which keeps it plain."""
        return block

    @abstractmethod
    def parse_plain(self, block: str) -> pa.RecordBatch | None:
        """Every column of a block, by Arrow; None or ArrowInvalid if the block is not plain."""

    @abstractmethod
    def parse(self, block: str) -> Iterator[Sequence[str | None]]:
        """The cells of each row of a block, counting them in `rows`."""

    def read(self, columns: Sequence[FileColumn]) -> Iterator[pa.RecordBatch]:
        places = [column.index for column in columns]
        width = len(self.names.all)
        size = BLOCK * min(1 + width // 200, 8)  # a batch costs a little for each column
        blocks = chain([self.head], iter(lambda: self.text.block(size), ""))
        most = sample_size(len(columns)) if self.source.piped else 64 + BATCH_CELLS // width
        for block in blocks if self.source.piped else map(self.completed, blocks):
            try:
                batch = self.parse_plain(block)
            except pa.ArrowInvalid:
                batch = None
            if batch is not None:
                self.rows += len(batch)
                yield batch.select(places)
                continue
            for rows in _grouped(self.parse(block), most):
                cells = list(zip(*rows, strict=True))
                yield pa.record_batch({str(j): pa.array(cells[j], pa.string()) for j in places})


def _grouped(rows: Iterator[Any], most: int) -> Iterator[list[Any]]:
    """Lists of rows. A fault comes after all the rows before it."""
    group = []
    try:
        for row in rows:
            group.append(row)
            if len(group) == most:
                yield group
                group = []
    except ValueError:
        if group:
            yield group
        raise
    if group:
        yield group


def arrow_buffer(block: str) -> pa.BufferReader:
    """A copy that Arrow owns: its threads abort the process if they hold Python's memory at exit."""
    return pa.BufferReader(pa.scalar(block).as_buffer())


def split_cells(block: str, width: int, **dialect: Any) -> pa.RecordBatch:
    """Delimited lines as columns of text."""
    names = list(map(str, range(width)))
    data = arrow_buffer(block)
    table = _csv.read_csv(
        data,
        _csv.ReadOptions(column_names=names, block_size=data.size() + 1, use_threads=False),
        _csv.ParseOptions(**dialect),
        _csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    return pa.record_batch([cells.chunk(0) for cells in table.combine_chunks()], names)
