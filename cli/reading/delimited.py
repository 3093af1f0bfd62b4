"""CSV and its kin.

The header is the line that holds the column names the command was told to expect. That settles the separator
too, and makes whatever stands above it a title.
"""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

import pyarrow as pa

from ..stop import Stopped
from .arrow_tools import matches, may_contain, pc
from .byte_source import ByteSource
from .column_names import ColumnNames, match_key
from .data_file import TextFile, split_cells
from .lines import BLOCK, Lines

_SEPARATORS = ",;\t| "
_BLANK = _SEPARATORS + '\n"'
_PADDING = ' \t"\ufeff'
_NUMBER = re.compile(r"\s*[-+]?[.,]?\d[\d.,]*(e[-+]?\d+)?\s*", re.I)


class _Line(NamedTuple):
    """A record that is not blank, and its place in the text."""

    cells: list[str]
    start: int
    end: int


def _records(lines: Iterator[str], separator: str, more: Iterator[str]) -> Iterator[list[str]]:
    """The cells of each line. Only a quote that is properly closed may run on into later lines, or `more`."""
    for line in lines:
        if separator == " ":  # as R and aligned tables write it
            line = line.replace('\\"', '""').replace("\t", " ")
        line = line.strip(" \n") + "\n"
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        if cells and cells[-1].endswith("\n"):
            onward = chain([line], lines, more)
            cells = next(csv.reader(onward, delimiter=separator, skipinitialspace=True, strict=True))
        yield cells


def _first_lines(head: str, separator: str) -> Iterator[_Line]:
    file, start = io.StringIO(head), 0
    with suppress(csv.Error):
        for cells in islice(_records(file, separator, iter(())), 100):
            if "".join(cells).strip(_BLANK):
                yield _Line(cells, start, file.tell())
            start = file.tell()


def _find_table(head: str, wanted: set[str]) -> tuple[str, list[_Line]]:
    """The likeliest separator, and the lines of the head from the table's first on."""
    best, table = (), None
    for separator in [sign for sign in _SEPARATORS if sign in head or sign == ","]:
        lines = list(_first_lines(head, separator))
        widths = Counter(len(line.cells) for line in lines)
        usual = max(widths, key=lambda width: (widths[width], width), default=0)
        for place, (cells, start, _) in enumerate(lines):
            width = len(cells)
            rank = (  # the first difference decides
                _count_named(cells, wanted),
                width > 1 and abs(usual - width) <= bool(wanted),  # a header may lack a cell, as R's does
                separator != " ",
                not wanted or 2 * sum(bool(cell.strip()) for cell in cells) > width,  # it is no padded title
                not cells[0].startswith("# "),
                width == usual,
                -start,
                width,
            )
            if rank > best:
                best = rank
                table = separator, lines[place:]
    if table is None:
        raise ValueError("the file is empty, or its first line has a quote that is not closed")
    return table


def _count_named(cells: list[str], wanted: set[str]) -> int:
    """How many of the wanted names a line holds."""
    joined = match_key(" ".join(cells))
    if len(wanted) <= 10 and not any(name in joined for name in wanted):  # much quicker on a wide table
        return 0
    return len(wanted.intersection(map(match_key, cells)))


class DelimitedFile(TextFile):
    """`header=None` means there is one if names are `expected`, or if the first row holds no number."""

    def __init__(
        self, source: ByteSource, text: Lines, head: str, expected: Collection[str], header: bool | None
    ) -> None:
        csv.field_size_limit(BLOCK)
        wanted = set() if header is False else set(map(match_key, expected))
        self.separator, (first, *below) = _find_table(head, wanted)
        cells, start, end = first
        rows = [line.cells for line in below]
        self._header: list[str] = []  # no row may repeat it; empty where one honestly could
        if _is_header(cells, rows, wanted) if header is None else header:
            if header is None and len(cells) > 1 and not all(map(_NUMBER.fullmatch, cells)):
                self._header = [cell.strip(_PADDING) for cell in cells]
            names = _padded(cells, rows, from_r=self.separator.isspace() or head[start] == '"')
            start = end
        else:
            names = [str(number + 1) for number in range(len(cells))]
            if title := head[:start].strip(_BLANK):
                warnings.warn(f"the lines above the first row are left out: {title[:60]!r}", stacklevel=1)
        super().__init__(source, text, head[start:])
        self.names = ColumnNames(names)
        self._width = len(names if names[-1] else cells)  # any further cells must be empty

    def completed(self, block: str) -> str:
        lines = [block]
        quotes = block.count('"') if '"' in block else 0  # `in` is many times quicker than `count`
        while quotes % 2 and len(lines) < 100 and (line := next(self.text, "")):
            lines.append(line)
            quotes += line.count('"')
        return "".join(lines)

    def parse_plain(self, block: str) -> pa.RecordBatch | None:
        if self.separator == " " and ("\t" in block or "\\" in block):
            return None
        batch = split_cells(block, len(self.names.all), delimiter=self.separator, newlines_in_values=True)
        if any(cells.unique().to_pylist() != [""] for cells in batch.columns[self._width :]):
            return None
        if self._header and all(
            pc.equal(pc.utf8_trim(cells, _PADDING), name).true_count
            for cells, name in zip(batch.columns, self._header, strict=False)
        ):
            return None
        # Arrow takes quotes of any form. Check it where one follows a space, or holds a line break.
        if '"' in block and any(
            may_contain(cells, b"\n") or (may_contain(cells, b'"') and may_contain(cells, b' "'))
            for cells in batch.columns
        ):
            ends = re.escape(self.separator) + r"\n"
            if not matches(block, rf'^(("([^"]|"")*"| *([^" {ends}][^{ends}]*)?)[{ends}])*$').as_py():
                return None
        return batch if self.keep_blank else _without_blank_rows(batch)

    def parse(self, block: str) -> Iterator[list[str]]:
        width = len(self.names.all)
        try:
            for cells in _records(io.StringIO(block), self.separator, self.text):
                if not any(self.names.all[len(cells) :]):  # it stops short of nameless columns
                    cells += [""] * (width - len(cells))
                if not ("".join(cells).strip() or (self.keep_blank and len(cells) == width)):
                    continue
                self.rows += 1
                if self._header and all(
                    cell.strip(_PADDING) == name for cell, name in zip(cells, self._header, strict=False)
                ):
                    raise ValueError(
                        f"row {self.rows:,} repeats the header; remove it, or pass --header if it is data"
                    )
                if len(cells) != width or "".join(cells[self._width :]).strip():
                    raise ValueError(
                        f"row {self.rows:,} has {len(cells)} cells where the header has {self._width}: "
                        f"{self.separator.join(cells)[:60]!r}"
                    )
                yield cells
        except Stopped:  # within a quoted cell; the rows before it count
            return
        except csv.Error:
            raise ValueError(f"row {self.rows + 1:,} has an unclosed quote, or a cell of over 1 MB") from None


def _without_blank_rows(batch: pa.RecordBatch) -> pa.RecordBatch:
    blank = True
    for cells in batch.columns:
        blank = pc.and_(blank, pc.equal(pc.binary_length(pc.ascii_ltrim_whitespace(cells)), 0))
        if not blank.true_count:
            return batch
    return batch.filter(pc.invert(blank))


def _is_header(cells: list[str], rows: list[list[str]], wanted: set[str]) -> bool:
    """Whether a line names the columns. Refuses to guess where it could as well be data."""
    numbers = [bool(_NUMBER.fullmatch(cell)) for cell in cells]
    counted = cells in [[str(j + first) for j in range(len(cells))] for first in (0, 1)]
    if not wanted and not counted:
        return not any(numbers)
    places = [j for j, cell in enumerate(cells) if match_key(cell) in wanted][:1]
    recurs = any(row[j : j + 1] == [cells[j]] for j in places for row in rows)
    position = any(name.isdecimal() and int(name) <= len(cells) for name in wanted)
    doubtful = len(wanted) == 1 and not counted and any(numbers) and (all(numbers) or recurs or position)
    if doubtful or not wanted:
        raise ValueError(
            f"the line {','.join(cells)[:60]!r} could be a header or data; pass --header, "
            "or --no-header to name the columns 1, 2, 3 ..."
        )
    return True


def _padded(names: list[str], rows: list[list[str]], from_r: bool) -> list[str]:
    """With nameless columns for rows that end in separators, or begin with a name as R writes them."""
    if names[0] == "#" and {len(row) for row in rows} == {len(names) - 1}:  # a comment, as numpy writes it
        return names[1:]
    surplus = [row[len(names) :] for row in rows if len(row) > len(names)]
    if len(surplus) >= min(2, len(rows)) > 0 and not "".join(chain(*surplus)).strip():
        return names + [""] * max(map(len, surplus))
    named = {row[0] for row in rows if len(row) == len(names) + 1}
    return ["", *names] if from_r and len(named) == len(rows) > 1 else names
