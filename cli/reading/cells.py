"""Raw cells as numbers or as text.

The *mark* is the file's decimal mark, a point or a comma. The other sign, a space or an apostrophe may group
thousands. Dates and times are numbers too: seconds since 1970.
"""

import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

import pyarrow as pa

from ...tree.data.arrow import as_numbers
from ...tree.data.errors import DataError
from .arrow_tools import matches, may_contain, null_if, pc

FEW = 20  # distinct values: this many could well be categories, even if they are numbers
MISSING_TEXT = ("", "?")
_WORDS = ("NA", "N/A", "#N/A", "<NA>", "NaN", "NaT", "Null", "None", "\\N")
MISSING_WORDS = tuple(dict.fromkeys([*_WORDS, *map(str.lower, _WORDS), *map(str.upper, _WORDS)]))
MISSING_NUMBER = (*MISSING_TEXT, *MISSING_WORDS, "-", "--", ".", "–", "—")

_SPACES = " '’\u00a0\u202f"
_GROUPERS = {".": "," + _SPACES, ",": "." + _SPACES}
ISO_TIME = r"^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,9})?)?(Z| UTC|[-+]\d\d(:?\d\d)?)?)?$"
_CLOCKS = ("", " %H:%M:%S", " %H:%M", " %I:%M:%S %p", " %I:%M %p")
_WATCHED = 500  # the latest cells of a column of text, which show whether it has turned to numbers


def number_pattern(mark: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{_GROUPERS[mark]}]\d{{3}})+)"
    return rf"(?i)^[-+−]?(({whole}([{mark}]\d*)?|[{mark}]\d+)(e[-+]?\d+)?|inf|infinity|nan)$"


def looks_numeric(text: pa.Array) -> pa.Array:
    """Which cells are an ISO time, or a number under either mark."""
    return matches(text, "|".join([number_pattern("."), number_pattern(","), ISO_TIME]))


def is_text(kind: pa.DataType) -> bool:
    """Whether cells of this type are neither numbers nor times."""
    numeric = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    return not (numeric or pa.types.is_temporal(kind))


def as_text(cells: pa.Array, missing: Iterable[str] = (), trim: bool = True) -> pa.Array:
    """Cells as written, with null for a missing one."""
    if pa.types.is_floating(cells.type):
        cells = pc.if_else(pc.is_nan(cells), None, cells)
    text = cells.cast(pa.string())
    return null_if(pc.utf8_trim_whitespace(text) if trim else text, missing)


def parse_dates(text: pa.Array, time_format: str) -> pa.Array:
    """Seconds, or null where a cell is not in the format, with or without a time of day after it."""
    times, fractions = pa.nulls(len(text), pa.timestamp("s")), 0.0
    if matches(text, r":\d\d\.\d").true_count:  # `strptime` reads no fraction of a second
        fractions = pc.replace_substring_regex(text, r"^.*:\d\d(\.\d+).*|^.*", r"0\1").cast(pa.float64())
        text = pc.replace_substring_regex(text, r"(:\d\d)\.\d+", r"\1")
    for clock in _CLOCKS:
        if times.null_count > text.null_count:
            read = pc.strptime(text, time_format + clock, "s", error_is_null=True)
            times = times.fill_null(read.cast(times.type))
    return pc.add(times.cast(pa.int64()), fractions)


class TextParser:
    """Reads one column as text, with null for a missing value.

    A column that `began_with` something, as the error would say it, must not go on as numbers.
    """

    def __init__(self, missing: Sequence[str], trim: bool, began_with: str | None) -> None:
        self._missing, self._trim, self._began_with = missing, trim, began_with
        self._latest = pa.array([], pa.string())

    def __call__(self, cells: pa.Array) -> pa.Array:
        try:
            text = cells if cells.type == pa.string() else as_text(cells, trim=False)
        except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
            raise DataError(f"it holds {cells.type}, which is neither numbers nor text") from None
        coded = text.dictionary_encode()  # so that each value is cleaned once
        values = as_text(coded.dictionary, self._missing, self._trim)
        if not values.equals(coded.dictionary):
            text = values.take(coded.indices)
        if self._began_with:
            self._watch(text)
        return text

    def _watch(self, text: pa.Array) -> None:
        latest = pa.concat_arrays([self._latest, text[-_WATCHED:]])[-_WATCHED:]
        if len(values := latest.unique()) > 4 * FEW:
            numeric = looks_numeric(values)
            if numeric.true_count > 4 * numeric.false_count:
                raise DataError(f"it begins with {self._began_with}, then has numbers")
        self._latest = latest


class NumberParser:
    """Reads one column as float64, with NaN for a missing value."""

    def __init__(self, mark: str, missing: Sequence[str], time_format: str | None) -> None:
        self._mark, self._time_format = mark, time_format
        self._missing = [*MISSING_NUMBER, *missing]
        self._sentinels = [float(text) for text in missing if re.fullmatch(r"-?\d+(\.\d*)?", text)]
        self._plain = mark == "." and not time_format  # until a cell shows otherwise: a failed cast is slow

    def __call__(self, cells: pa.Array) -> pa.Array:
        numbers = self._parse(cells) if is_text(cells.type) else _numbers(cells)
        if self._sentinels:
            numbers = null_if(numbers, self._sentinels)
        return numbers.fill_null(math.nan) if numbers.null_count else numbers

    def _parse(self, cells: pa.Array) -> pa.Array:
        if self._plain and cells.type == pa.string():
            with suppress(pa.ArrowInvalid):
                return cells.cast(pa.float64())
            self._plain = False
        text = as_text(cells, self._missing)
        if self._time_format:
            times = parse_dates(text, self._time_format)
            return times.fill_null(_iso_times(pc.if_else(times.is_null(), text, None)))
        if self._mark == "." or not may_contain(text, b"."):
            pointed = text if self._mark == "." else pc.replace_substring(text, ",", ".")
            with suppress(pa.ArrowInvalid):
                return pointed.cast(pa.float64())
        number = matches(text, number_pattern(self._mark))
        if not number.true_count:
            return _iso_times(text)
        _require(text, number)
        text = pc.replace_substring_regex(text, f"[{_GROUPERS[self._mark]}]", "")
        return pc.replace_substring(pc.replace_substring(text, ",", "."), "−", "-").cast(pa.float64())


def _require(text: pa.Array, readable: pa.Array) -> None:
    if (row := readable.index(False).as_py()) >= 0:
        raise DataError(f"{text[row].as_py()[:60]!r} is not a number or a time like the others", row=row)


def _iso_times(text: pa.Array) -> pa.Array:
    """ISO 8601 as seconds. A time with no zone is taken as UTC."""
    _require(text, matches(text, ISO_TIME))
    text = pc.replace_substring(text, " UTC", "") if may_contain(text, b"U") else text
    zoned = matches(text, r":\d\d(\.\d+)?[-+Z]")
    unit = "ns" if matches(text, r"\.\d{7}").true_count else "us"
    try:
        local = pc.if_else(zoned, None, text).cast(pa.timestamp(unit))
        universal = pc.if_else(zoned, text, None).cast(pa.timestamp(unit, "UTC"))
        return _numbers(local.fill_null(universal.cast(local.type)))
    except pa.ArrowInvalid as error:  # a 13th month, say; Arrow quotes the cell
        _require(text, pa.array([f"'{cell}'" not in str(error) for cell in text.to_pylist()]))
        raise


def _numbers(cells: pa.Array) -> pa.Array:
    """Typed cells, converted as they are for a model in Python."""
    return pa.array(as_numbers(cells).astype(float, copy=False))
