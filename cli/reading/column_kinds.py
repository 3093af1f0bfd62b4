"""What the first rows say: each column's kind, the decimal mark, and whether the target holds classes.

The *sample* is a number of rows that depends only on the table's width, so that no verdict depends on the
format or on where batches are cut.
"""

import warnings
from collections.abc import Iterator, Sequence

import pyarrow as pa

from ...tree.data.arrow import from_arrow
from .arrow_tools import matches, may_contain, pc
from .cells import (
    FEW,
    ISO_TIME,
    MISSING_NUMBER,
    MISSING_WORDS,
    as_text,
    is_text,
    looks_numeric,
    number_pattern,
    parse_dates,
)
from .column_names import listed
from .data_file import SAMPLE_LEAST, FileColumn

_DAY_NUMBER = r"^\d{5}([.,]\d+)?$"  # a spreadsheet's, for 1927 to 2173
_UNIT = r"[%)+°\p{Sc}]{0,2}|°?\pL{2,6}|°\pL|\p{Ll}"
_WITH_UNIT = rf"^[-+(<>~\p{{Sc}} ]{{0,3}}\d+([.,' ]\d{{3}})*([.,]\d+)? ?({_UNIT})$"  # $5, 12%, 7 kg
_CODE = r"\pL.*\d\d|\d\d.*\pL"
_DATE = r"^((\d\d?|\pL{3,9})[-/. ](\d\d?|\pL{3,9}),?[-/. ]\d\d(\d\d)?|\d{4}[-/.]\d\d?[-/.]\d\d?)( \d\d?:.*)?$"
_DATE_FORMATS = [sign.join(order.split()) for sign in "/-." for order in ("%Y %m %d", "%d %m %Y", "%m %d %Y")]
_DATE_FORMATS += ["%d %b %Y", "%d-%b-%Y", "%b %d, %Y", "%b %d %Y"]


def settle_columns(
    columns: Sequence[FileColumn], sample: pa.RecordBatch, missing: Sequence[str], typed: bool
) -> None:
    """Fill in what neither a model, the options nor the file has said of each column."""
    ambiguous = []
    for column, cells in zip(columns, sample.columns, strict=True):
        if column.categorical:
            continue
        if not is_text(cells.type):
            column.categorical = False
            if pa.types.is_temporal(cells.type):
                column.time = getattr(from_arrow(cells), "times", None)
            continue
        text = as_text(cells, [*MISSING_NUMBER, *missing]).drop_null()
        if not typed:
            _refuse_day_numbers(column, text)
        if _all_numbers(text):
            column.categorical = False
        elif not typed and _settle_dates(column, text):
            ambiguous.append(column.name)
        else:
            _settle_kind(column, text, few=len(sample) < SAMPLE_LEAST)
    if ambiguous:
        warnings.warn(
            f"{listed(ambiguous, len(ambiguous))}: read as categories, since the dates do not read in just "
            "one way; write dates as 2024-12-31, or see --categorical and --ignore",
            stacklevel=1,
        )


def _refuse_day_numbers(column: FileColumn, text: pa.Array) -> None:
    if column.time in ("datetime", "utc") and _most(matches(text, _DAY_NUMBER)):
        raise ValueError(
            f"the model knows column {column.name!r} as dates, but it holds numbers such as "
            f"{text[0].as_py()[:60]!r}, as a spreadsheet counts days; write dates as 2024-12-31"
        )


def _settle_dates(column: FileColumn, text: pa.Array) -> bool:
    """Find the format of a column of dates. Returns whether it became categorical for want of just one."""
    formats = _date_formats(text)
    if formats is not None and column.time_format not in formats:
        column.time_format = formats[0] if len(formats) == 1 else None
        if not column.time_format and column.categorical is None:
            column.categorical = True
    return bool(column.categorical)


def _settle_kind(column: FileColumn, text: pa.Array, few: bool) -> None:
    if column.categorical is None:
        column.categorical = not column.time_format and _holds_categories(column.name, text)
        if column.categorical and not looks_numeric(text.unique()).true_count:
            column.began_with = f"text such as {text[0].as_py()[:60]!r}"
            column.guessed = few
    if not column.categorical:
        column.time = _time_kind(text, column.time_format)


def _all_numbers(text: pa.Array) -> bool:
    """A quick test, which spares most columns every pattern."""
    try:
        text.cast(pa.float64())
    except pa.ArrowInvalid:
        return False
    return True


def _most(mask: pa.Array) -> bool:
    return mask.true_count > mask.false_count


def _date_formats(text: pa.Array) -> list[str] | None:
    """The formats that read the most cells of a column of dates, if they read nine in ten; else None."""
    if not _most(matches(text, _DATE)) or not looks_numeric(text).false_count:
        return None
    whole = text.filter(matches(text, r"\d{4}"))  # a year of two digits could be any of the three fields
    likely = [form for form in _DATE_FORMATS if len(parse_dates(whole[:FEW], form).drop_null())]
    read = {form: len(parse_dates(whole, form).drop_null()) for form in likely}
    return [form for form, count in read.items() if count == max(read.values()) >= 0.9 * len(text)]


def _time_kind(text: pa.Array, time_format: str | None) -> str | None:
    """For a numeric column of text: "utc" for times with a zone, "datetime" for others, or None."""
    if not (time_format or _most(matches(text, ISO_TIME))):
        return None
    return "utc" if matches(text, r":\d\d(\.\d+)?( ?[-+]\d\d|Z| UTC)").true_count else "datetime"


def _holds_categories(name: str, text: pa.Array) -> bool:
    """Whether cells, none of them missing, are categories. Otherwise they are numbers, maybe with faults."""
    numeric = looks_numeric(text)
    if not numeric.false_count:
        return False
    numbers, others = text.filter(numeric).unique(), text.filter(pc.invert(numeric)).unique()
    units = matches(others, _WITH_UNIT)
    spellings = pc.replace_substring_regex(others.filter(units), r"\PL", "").unique()
    measured = _most(units) and len(spellings) <= 3
    whole = not matches(numbers, r"^\d+$").false_count
    prefixed = not matches(others, r"^[A-Z]+[-/. ]?\d\d").false_count  # C536379, V57.1
    codes = not measured and whole + prefixed + (matches(others, _CODE).true_count >= 3) >= 2
    nearly_all = len(text) >= 10 * numeric.false_count or numeric.true_count > numeric.false_count == 1
    many = len(numbers) + units.true_count > FEW if measured else len(numbers) > max(FEW, len(others))
    if not codes and (nearly_all or many):
        return False
    if measured or _most(numeric):
        word = others[0].as_py()
        warnings.warn(f"column {name!r} is read as categories, since it holds {word!r}", stacklevel=1)
    return True


def _numbers_as_text(columns: Sequence[FileColumn], batch: pa.RecordBatch) -> Iterator[tuple[str, pa.Array]]:
    """The name and the cells of each numeric column that the file holds as text."""
    for column, cells in zip(columns, batch.columns, strict=True):
        if not column.categorical and is_text(cells.type):
            yield column.name, cells


def missing_words(columns: Sequence[FileColumn], sample: pa.RecordBatch) -> list[str]:
    """The words, such as NA, that the sample uses for a missing number."""
    words, used = pa.array(MISSING_WORDS), set()
    for _, cells in _numbers_as_text(columns, sample):
        text = as_text(cells)
        used.update(text.filter(pc.is_in(text, words)).unique().to_pylist())
    return [word for word in MISSING_WORDS if word in used]


def decimal_mark(
    columns: Sequence[FileColumn], batch: pa.RecordBatch, missing: Sequence[str], separator: str
) -> tuple[str | None, list[str]]:
    """The mark that most cells show; or else None, and a complaint about each column that needs it."""
    votes, doubts = {".": 0, ",": 0}, []
    for name, cells in _numbers_as_text(columns, batch):
        text = as_text(cells, missing).drop_null()
        if separator != ";" and votes["."] > 100 and not may_contain(text, b","):
            continue
        point, comma = (matches(text, number_pattern(mark)) for mark in ".,")
        votes["."] += pc.and_not(point, comma).true_count
        votes[","] += pc.and_not(comma, point).true_count
        signs = ".," if separator == ";" else ","  # only a file with semicolons gives reason to doubt a point
        if either := text.filter(matches(text, rf"^[-+−]?[1-9]\d{{0,2}}[{signs}]\d{{3}}$")):
            doubts.append(f"column {name!r}: {either[0].as_py()!r} could hold decimals or thousands")
    return (max(votes, key=votes.__getitem__), []) if any(votes.values()) else (None, doubts)


def check_target(name: str, labels: pa.Array) -> None:
    """Refuse a target that is a quantity or an ID."""
    values = labels.drop_null().unique()
    count, rows = len(values), len(labels)
    if words := [word for word in values.to_pylist() if word in MISSING_WORDS and word.lower() != "none"]:
        warnings.warn(f"the label {words[0]!r} is a class; if it means no label, see --missing", stacklevel=1)
    numeric = _most(looks_numeric(values))
    fractions = numeric and matches(values, r"[.,]\d*[1-9]").true_count > 0
    fractional = fractions and count > max(5, min(FEW, rows // 2))
    unique = count > max(FEW, rows // 2) or count == rows >= 10
    if fractional or unique or (numeric and count > 2.5 * FEW):
        verdict = "an ID or a quantity" if unique and not fractional else "a quantity"
        raise ValueError(
            f"the target {name!r} looks like {verdict}: its first {rows:,} rows hold {count:,} values "
            f"({listed(values.to_pylist()[:3])}, ...). If these are classes, name it in --categorical too"
        )
