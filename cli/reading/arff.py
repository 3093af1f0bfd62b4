"""ARFF, dense or sparse, as Weka reads it.

Commas and spaces both separate *tokens*, and `%` begins a comment. A token in quotes may hold any of them,
and backslash escapes. Only a bare `?` is a missing value.
"""

import io
import re
from collections.abc import Iterator
from itertools import chain

import pyarrow as pa

from .arrow_tools import null_if, pc
from .byte_source import ByteSource
from .column_names import ColumnNames, listed
from .data_file import FileColumn, TextFile, split_cells
from .lines import Lines

_TOKEN = re.compile(r"""%.*|('(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*"|[{}'"]|[^\0- ,%{}]+)""")
_ESCAPES = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_DATE_FIELDS = {"yyyy": "%Y", "yy": "%y", "MMM": "%b", "M": "%m", "d": "%d", "E": "%a"}  # Java's, as C's
_DATE_FIELDS |= {"H": "%H", "h": "%I", "m": "%M", "s": "%S", "a": "%p", "Z": "%z", "X": "%z"}
_NUMERIC = ("numeric", "real", "integer", "date")


def is_arff(head: str) -> bool:
    """Whether the first line that is no comment opens an ARFF header."""
    return re.match(r"(?:\s|%.*)*+@relation\b", head, re.I) is not None


def _tokens(line: str) -> list[str]:
    tokens = [token for token in _TOKEN.findall(line) if token]
    if "'" in tokens or '"' in tokens:
        raise ValueError(f"a quote is not closed in {line.strip()[:60]!r}")
    return tokens


def _unquoted(token: str) -> str:
    def escaped(match: re.Match[str]) -> str:
        return chr(int(match[1], 8)) if match[1] else _ESCAPES.get(match[2], match[2])

    return re.sub(r"\\(?:([0-7]{1,3})|(.))", escaped, token[1:-1]) if token[0] in "'\"" else token


def _time_format(pattern: str) -> str:
    """A date pattern of Java's, for `strptime`. A fraction of a second is read without one."""

    def field(match: re.Match[str]) -> str:
        quoted, letters = match[1], match[0]
        return quoted or next((to for java, to in _DATE_FIELDS.items() if letters.startswith(java)), letters)

    return re.sub(r"'(.*?)'|([A-Za-z])\2*", field, pattern.replace(".SSS", ""))


class ArffFile(TextFile):
    typed = True

    def __init__(self, source: ByteSource, text: Lines, head: str) -> None:
        first = io.StringIO(head)
        statements = [[""]]
        for tokens in filter(None, map(_tokens, chain(first, text))):
            if tokens[0].lower() == "@data":
                break
            if tokens[0].startswith("@"):
                statements.append([])
            statements[-1] += tokens
        else:
            raise ValueError("the ARFF header has no @data line")
        super().__init__(source, text, first.read())
        declared = [tokens[1:] for tokens in statements if tokens[0].lower() == "@attribute"]
        for tokens in declared:
            kind = "".join(tokens[1:2]).lower()
            if kind not in (*_NUMERIC, "string") and (kind != "{" or "}" not in tokens):
                raise ValueError(
                    f"the attribute {' '.join(tokens)[:60]!r} is not numeric, nominal, string or date"
                )
        self.names = ColumnNames([_unquoted(name) for name, *_ in declared])
        self._types = [[kind.lower(), *map(_unquoted, rest)] for _, kind, *rest in declared]
        self._nominal = {
            j: dict.fromkeys(rest[:-1]) for j, (kind, *rest) in enumerate(self._types) if kind == "{"
        }
        self._omitted = [  # what a sparse row holds where it is silent
            {"{": "".join(rest[:1]), "string": None, "date": "1970-01-01"}.get(kind, "0")
            for kind, *rest in self._types
        ]

    def declare(self, column: FileColumn) -> None:
        kind, *rest = self._types[column.index]
        if column.categorical is None:
            column.categorical = kind not in _NUMERIC
        if kind == "date":
            column.time_format = _time_format(rest[0] if rest else "yyyy-MM-dd'T'HH:mm:ss")

    def parse_plain(self, block: str) -> pa.RecordBatch | None:
        quote, other = "'\"" if "'" in block else "\"'"
        padded = quote in block and any(pair in block for pair in (f" {quote}", f"{quote} ", f"{quote}?"))
        if padded or any(sign in block for sign in f"%{{\\{other}"):
            return None
        block = block.replace(",\n", "\n") if block.endswith(",\n") else block  # as MOA ends its rows
        separator = "," if "," in block else "\t"
        batch = split_cells(block, len(self._types), delimiter=separator, quote_char=quote)
        columns = list(map(pc.ascii_trim_whitespace, batch.columns)) if " " in block else batch.columns
        columns = [null_if(cells, ["?"]) for cells in columns] if "?" in block else columns
        declared = (
            set(columns[j].unique().drop_null().to_pylist()) <= set(values)
            for j, values in self._nominal.items()
        )
        whole = quote not in block or len(batch) == block.count("\n")
        return pa.record_batch(columns, batch.schema.names) if whole and all(declared) else None

    def parse(self, block: str) -> Iterator[list[str | None]]:
        for tokens in filter(None, map(_tokens, io.StringIO(block))):
            self.rows += 1
            row = f"row {self.rows:,}"
            given = dict(enumerate(tokens))
            cells = self._omitted.copy()
            if len(tokens) > 3 and tokens[-3] == "{":
                raise ValueError(f"{row} has a weight, and the tree learns every row alike")
            if tokens[0] == "{":
                places = [int(place) if place.isdecimal() else len(cells) for place in tokens[1:-1:2]]
                if tokens[-1] != "}" or len(tokens) % 2 or max(places, default=0) >= len(cells):
                    raise ValueError(f"{row} is not a sparse row such as {{0 1.5, 3 yes}} of this header")
                given = dict(zip(places, tokens[2::2], strict=True))
            elif len(tokens) != len(cells):
                raise ValueError(f"{row} has {len(tokens)} values where the header has {len(cells)}")
            for j, token in given.items():
                cells[j] = value = None if token == "?" else _unquoted(token)
                if j in self._nominal and value is not None and value not in self._nominal[j]:
                    raise ValueError(
                        f"{row}, column {self.names.all[j]!r}: {value[:60]!r} is not among "
                        f"the declared values {listed(self._nominal[j])}"
                    )
            yield cells
