"""What the first rows say about each column: numbers or categories, and whether the target holds classes.

The *sample* is a number of rows that depends only on the table's width, so that no verdict depends on the
format or on where batches are cut.
"""

import warnings
from contextlib import suppress

import pyarrow as pa

from .arrow_tools import first_true, pc
from .cells import NumberParser, is_text, looks_numeric
from .column_names import listed
from .formats import SAMPLE_ROWS

_FEW = 20  # distinct values: this many could well be categories, even if they are numbers
_WITH_UNIT = r"^[^\pL\d]{0,3}\d[\d.,' ]*[^\d]{0,6}$"  # $5, 12%, (3.50), 7 kg
_LOCAL_DATE = r"^(\d\d?[-/. ](\d\d?|\pL{3,9})[-/. ]\d\d(\d\d)?|\d{4}[/.]\d\d?[/.]\d\d?)\b"
_ISO_ONLY = "dates are read as times only in the form 2024-12-31"


def sample_rows(width: int) -> int:
    """How many rows the sample has."""
    return max(100, min(SAMPLE_ROWS, 1_000_000 // width))


def not_a_number(name: str, row: int, text: str) -> ValueError:
    """The complaint about a cell of a numeric column."""
    if pc.match_substring_regex(text, _LOCAL_DATE).as_py():
        return ValueError(f"row {row:,}, column {name!r}: {text[:60]!r}: {_ISO_ONLY}")
    return ValueError(
        f"row {row:,}, column {name!r}: {text[:60]!r} is not a number. Correct it, or see --missing "
        "(a word for no value), --decimal (the decimal mark) and --categorical (a column of categories)"
    )


def is_categorical(name: str, cells: pa.Array, numbers: NumberParser) -> bool:
    """Whether a column holds categories. One that is nearly all numbers is numeric, and has bad cells."""
    if not is_text(cells):
        return False
    if cells.type == pa.string():
        with suppress(pa.ArrowInvalid):
            cells.cast(pa.float64())
            return False
    text = numbers.present(cells)
    numeric = looks_numeric(text)
    if _mostly(text, numeric):
        return False
    dates = pc.match_substring_regex(text, _LOCAL_DATE)
    if dates.true_count > dates.false_count:
        warnings.warn(f"column {name!r} is read as categories: {_ISO_ONLY}", stacklevel=1)
        return True
    dressed = pc.or_(numeric, pc.match_substring_regex(text, _WITH_UNIT))
    if dressed.true_count <= dressed.false_count:
        return True
    index = first_true(pc.invert(numeric))
    if _distinct(text, dressed) > _FEW:
        raise not_a_number(name, index + 1, text[index].as_py())
    warnings.warn(
        f"column {name!r} is read as categories, since it holds {text[index].as_py()!r}", stacklevel=1
    )
    return True


def _distinct(text: pa.Array, mask: pa.Array) -> int:
    return len(text.filter(mask).unique())


def _mostly(text: pa.Array, mask: pa.Array) -> bool:
    """Whether nine in ten of the cells are marked, all but one, or most of many distinct values."""
    if mask.true_count >= 9 * mask.false_count or mask.true_count > mask.false_count == 1:
        return True
    return _distinct(text, mask) > max(_FEW, _distinct(text, pc.invert(mask)))


class LateNumbers:
    """Watches a column that the sample made categorical, and refuses it if it goes on as numbers."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._values: dict[str, None] = {}

    def __call__(self, values: pa.Array) -> None:
        enough = 5 * _FEW
        if len(self._values) >= enough:
            return
        self._values |= dict.fromkeys(values.drop_null()[: 2 * enough].to_pylist())
        first = list(self._values)[:enough]
        if len(first) == enough and looks_numeric(pa.array(first)).true_count >= enough - _FEW:
            raise ValueError(
                f"column {self._name!r} begins with text such as {first[0][:60]!r} and goes on as numbers; "
                "pass --missing for a word that means no value, or --categorical"
            )


def check_target(name: str, labels: pa.Array) -> None:
    """Refuse a target that is a quantity or an ID."""
    values = labels.drop_null().unique()
    count, rows = len(values), len(labels)
    numeric = 2 * looks_numeric(values).true_count > count
    fractional = numeric and pc.match_substring_regex(values, r"[.,]\d*[1-9]").true_count > 0
    if fractional and count > max(5, min(_FEW, rows // 2)):
        verdict = "a quantity"
    elif count > max(_FEW, rows // 2) or (count == rows >= 10):
        verdict = "an ID or a quantity"
    elif numeric and count > 2.5 * _FEW:
        verdict = "a quantity"
    else:
        return
    raise ValueError(
        f"the target {name!r} looks like {verdict}: its first {rows:,} rows hold {count:,} values "
        f"({listed(values.to_pylist()[:3])}, ...). If these are classes, name it in --categorical too"
    )
