"""Raw cells as numbers or as text.

The *mark* is the file's decimal mark, a point or a comma. The other sign, a space or an apostrophe may group
thousands. Dates and times are numbers too: seconds since 1970.
"""

import math
import re
from collections.abc import Callable, Iterable
from contextlib import suppress

import pyarrow as pa

from .arrow_tools import first_true, holds, pc, without

MISSING_TEXT = ("", "?")
_WORDS = ("NA", "N/A", "#N/A", "<NA>", "NaN", "NaT", "Null", "None", "\\N", "-", "--", ".", "–", "—")
_MISSING_NUMBER = (*MISSING_TEXT, *_WORDS, *map(str.lower, _WORDS), *map(str.upper, _WORDS))

_SPACES = " '’\u00a0\u202f"
_GROUPERS = {".": "," + _SPACES, ",": "." + _SPACES}
_EITHER = r"^[-+−]?[1-9]\d{0,2}[.,]\d{3}$"  # 1,234 and 1.234 each mean two things
_TIME = r"^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?(Z|[-+]\d\d(:?\d\d)?)?)?$"


def _number_pattern(mark: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{_GROUPERS[mark]}]\d{{3}})+)"
    return rf"(?i)^[-+−]?(({whole}([{mark}]\d*)?|[{mark}]\d+)(e[-+]?\d+)?|inf|infinity|nan)$"


def is_text(cells: pa.Array) -> bool:
    """Whether cells are of a type that says nothing about being numbers."""
    kind = cells.type
    numeric = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    return not (
        numeric or pa.types.is_timestamp(kind) or pa.types.is_date(kind) or pa.types.is_duration(kind)
    )


def as_text(cells: pa.Array, missing: Iterable[str]) -> pa.Array:
    """Cells as written, less surrounding spaces, with null for a missing one."""
    if pa.types.is_floating(cells.type):
        cells = pc.if_else(pc.is_nan(cells), None, cells)
    return without(pc.utf8_trim_whitespace(cells.cast(pa.string())), missing)


class TextParser:
    """Reads one column as text. `watch`, if given, sees each batch's distinct values in order."""

    def __init__(self, missing: Iterable[str], watch: Callable[[pa.Array], None] | None = None) -> None:
        self._missing, self._watch = list(missing), watch

    def __call__(self, cells: pa.Array) -> pa.Array:
        plain = cells if cells.type == pa.string() else as_text(cells, ())
        coded = plain.dictionary_encode()  # so that each value is cleaned once
        values = as_text(coded.dictionary, self._missing)
        if self._watch:
            self._watch(values)
        return plain if values.equals(coded.dictionary) else values.take(coded.indices)


class NotANumber(ValueError):
    """The cell at `index` holds `text`."""

    def __init__(self, index: int, text: str) -> None:
        self.index, self.text = index, text


class NumberParser:
    """Reads one column as float64, with NaN for a missing value."""

    def __init__(self, mark: str = ".", missing: Iterable[str] = ()) -> None:
        self._mark = mark
        self._missing = [*_MISSING_NUMBER, *missing]
        self._sentinels = [float(text) for text in missing if re.fullmatch(r"-?\d+(\.\d*)?", text)]
        self._plain = mark == "."  # until a cell shows otherwise: a cast that fails is slow

    def __call__(self, cells: pa.Array) -> pa.Array:
        numbers = self._parse(cells) if is_text(cells) else _convert(cells)
        if self._sentinels:
            numbers = without(numbers, self._sentinels)
        return numbers.fill_null(math.nan) if numbers.null_count else numbers

    def present(self, cells: pa.Array) -> pa.Array:
        """The text of the cells, with null for whatever stands for a missing number."""
        return as_text(cells, self._missing)

    def _parse(self, cells: pa.Array) -> pa.Array:
        if self._plain and cells.type == pa.string():
            with suppress(pa.ArrowInvalid):
                return cells.cast(pa.float64())
            self._plain = False
        text = self.present(cells)
        if self._mark == "." or not holds(text, b"."):
            with suppress(pa.ArrowInvalid):
                return (text if self._mark == "." else pc.replace_substring(text, ",", ".")).cast(
                    pa.float64()
                )
        number = pc.match_substring_regex(text, _number_pattern(self._mark))
        timed = not number.true_count
        readable = pc.match_substring_regex(text, _TIME) if timed else number
        if readable.false_count:
            index = first_true(pc.invert(readable))
            raise NotANumber(index, text[index].as_py())
        if timed:
            return _times(text)
        text = pc.replace_substring_regex(text, f"[{_GROUPERS[self._mark]}]", "")
        return pc.replace_substring(pc.replace_substring(text, ",", "."), "−", "-").cast(pa.float64())


def _times(text: pa.Array) -> pa.Array:
    """ISO 8601 as seconds. A time with no zone is taken as UTC."""
    zoned = pc.match_substring_regex(text, r":\d\d(\.\d+)?[-+Z]")
    try:
        local = pc.if_else(zoned, None, text).cast(pa.timestamp("us"))
        universal = pc.if_else(zoned, text, None).cast(pa.timestamp("us", "UTC"))
    except pa.ArrowInvalid as error:  # a 13th month, say; Arrow quotes the cell
        index, cell = next((i, cell) for i, cell in enumerate(text.to_pylist()) if f"'{cell}'" in str(error))
        raise NotANumber(index, cell) from None
    return pc.coalesce(_convert(local), _convert(universal))


def _convert(cells: pa.Array) -> pa.Array:
    if pa.types.is_decimal(cells.type):  # through text, which rounds as a CSV of the same table would
        cells = cells.cast(pa.string())
    if pa.types.is_date(cells.type):
        cells = cells.cast(pa.timestamp("s"))
    if not pa.types.is_temporal(cells.type):
        return cells.cast(pa.float64(), safe=False)
    ticks, second = cells.cast(pa.int64()), {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}[cells.type.unit]
    whole = pc.divide(ticks, second)  # apart from the fraction, so that the unit does not change the rounding
    return pc.add(_convert(whole), pc.divide(pc.subtract(ticks, pc.multiply(whole, second)), float(second)))


def looks_numeric(text: pa.Array) -> pa.Array:
    """Which cells are a time, or a number under either mark."""
    return pc.match_substring_regex(text, "|".join([_number_pattern("."), _number_pattern(","), _TIME]))


def decimal_mark(columns: dict[str, pa.Array], separator: str | None) -> str:
    """The mark that sample cells of the numeric columns show. Refuses to guess where they show none."""
    votes = {".": 0, ",": 0}
    doubtful = None
    for name, text in columns.items():
        if not holds(text, b",") and separator != ";" and votes["."] > 100:
            continue
        point, comma = (pc.match_substring_regex(text, _number_pattern(mark)) for mark in ".,")
        votes["."] += pc.and_not(point, comma).true_count
        votes[","] += pc.and_not(comma, point).true_count
        either = pc.match_substring_regex(text, _EITHER)
        if separator != ";":  # only a file with semicolons gives reason to doubt a point
            either = pc.and_(either, pc.match_substring(text, ","))
        if doubtful is None and either.true_count:
            doubtful = name, text[first_true(either)].as_py()
    if doubtful and not any(votes.values()):
        raise ValueError(
            f"column {doubtful[0]!r}: {doubtful[1]!r} could hold decimals or thousands; "
            "pass --decimal point or --decimal comma"
        )
    return "," if votes[","] > votes["."] else "."
