"""JSON Lines: one object a line. A nested key is a column of its own, named like `outer.inner`."""

import io
import json
import re
import warnings
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice, tee
from typing import Any

import pyarrow as pa
import pyarrow.json

from .arrow_tools import pc
from .byte_source import ByteSource
from .column_names import ColumnNames, listed, match_key
from .data_file import SAMPLE_ROWS, FileColumn, TextFile, arrow_buffer
from .lines import Lines

_json: Any = pyarrow.json
KeyPath = tuple[str, ...]


class _Number(str):
    """A number as written, so that a label comes back the same, and a column may hold both 1.5 and "NA"."""


class _Integer(_Number):
    """One that Arrow can read as a number and give back as written."""


_decode = json.JSONDecoder(parse_float=_Number, parse_int=_Integer, parse_constant=_Number).decode


def is_json_lines(head: str) -> bool:
    """Whether the text opens an object, or one of its first lines is one."""
    return re.match(r'\s*\{\s*["}]|(?:.*\n){1,5}\{\s*"[^"].*\}\s*\n', head) is not None


def _flat(record: dict[str, Any], outer: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flat(value, (*outer, key))
        else:
            yield (*outer, key), value


def _fields(types: dict[KeyPath, pa.DataType]) -> list[tuple[str, pa.DataType]]:
    """Paths and their types as nested fields."""
    inner: dict[str, dict[KeyPath, pa.DataType]] = {}
    for path, kind in types.items():
        inner.setdefault(path[0], {})[path[1:]] = kind
    return [(key, rest[()] if () in rest else pa.struct(_fields(rest))) for key, rest in inner.items()]


class JsonLinesFile(TextFile):
    """On a pipe the sample is the head, and an `expected` name is a column even if the head lacks it."""

    def __init__(self, source: ByteSource, text: Lines, head: str, expected: Collection[str]) -> None:
        self._lines = 0
        self._kinds: dict[KeyPath, set[type]] = {}  # the types of each key's values in the sample
        self._categorical: set[int] = set()
        first = io.StringIO(head)
        lines, again = tee(chain(first, () if source.piped else text))
        try:
            for record in islice(self._records(lines), SAMPLE_ROWS):
                for path, value in record.items():
                    self._kinds.setdefault(path, set()).add(type(value))
        except ValueError:
            if not self._kinds:  # or else it comes again, after the rows before it
                raise
        present = {match_key(".".join(path)) for path in self._kinds}
        absent = [name for name in expected if match_key(name) not in present]
        if absent and source.piped and not text.ended and self._lines < SAMPLE_ROWS:
            warnings.warn(f"the first rows lack {listed(absent)}, which count as missing", stacklevel=1)
            self._kinds |= {tuple(name.split(".")): set() for name in absent}
        # The sample is in one block, so each column of it has one type.
        super().__init__(source, text, "".join(islice(again, self._lines)) + first.read())
        self._seen = {".".join(path) for path in self._kinds}
        for outer in {path[:depth] for path in self._kinds for depth in range(1, len(path))}:
            if self._kinds.get(outer) == {type(None)}:  # null in place of an object
                del self._kinds[outer]
        self._lines = 0
        self._keys = [".".join(path) for path in self._kinds]
        self.names = ColumnNames(self._keys)

    def declare(self, column: FileColumn) -> None:
        if column.categorical:  # its numbers must stay as written
            self._categorical.add(column.index)

    def _records(self, lines: Iterable[str]) -> Iterator[dict[KeyPath, Any]]:
        for line in lines:
            self._lines += 1
            try:
                if not line.isspace():
                    yield dict(_flat(_decode(line)))
            except (json.JSONDecodeError, AttributeError, RecursionError):
                complaint = f"line {self._lines:,} is not one whole JSON object: {line[:60]!r}"
                raise ValueError(complaint) from None

    def _warn_of_late(self, names: Iterable[str]) -> None:
        if late := sorted(set(names) - self._seen):
            warnings.warn(f"keys absent from the first rows are not used: {listed(late)}", stacklevel=1)
            self._seen.update(late)

    def parse_plain(self, block: str) -> pa.RecordBatch | None:
        if not block.startswith("{"):
            return None
        types, quoted = {}, []
        for j, (path, kinds) in enumerate(self._kinds.items()):
            kinds = kinds - {type(None)}
            if kinds and kinds <= {_Number, _Integer} and j not in self._categorical:
                types[path] = pa.float64()
            elif kinds in ({_Integer}, {bool}):
                types[path] = pa.bool_() if bool in kinds else pa.int64()
            else:
                types[path] = pa.string()
                quoted += [re.escape(path[-1])] if kinds - {str} else []
        if quoted:  # Arrow reads no number as text
            number = rf'("(?:{"|".join(quoted)})" *: *)(-?\d[\w.+-]*)'
            block = pc.replace_substring_regex(block, number, r'\1"\2"').as_py()
        data = arrow_buffer(block)
        table = _json.read_json(
            data,
            _json.ReadOptions(block_size=data.size() + 1, use_threads=False),
            _json.ParseOptions(explicit_schema=pa.schema(_fields(types))),
        )
        while any(map(pa.types.is_struct, table.schema.types)):
            table = table.flatten()
        if table[0].null_count and "\nnull" in block:  # which Arrow may take for a row
            return None
        if len(table) != block.count("\n") or min(map(table.schema.get_field_index, self._keys)) < 0:
            return None
        self._warn_of_late(table.column_names)
        self._lines += len(table)
        return table.select(self._keys).combine_chunks().to_batches()[0]

    def parse(self, block: str) -> Iterator[list[str | None]]:
        for record in self._records(io.StringIO(block)):
            named = {".".join(path): value for path, value in record.items() if value is not None}
            self._warn_of_late(named)
            cells = map(named.get, self._keys)
            yield [cell if cell is None or isinstance(cell, str) else json.dumps(cell) for cell in cells]
