"""What the first rows say: each column's kind, the decimal mark, and whether the target holds classes.

The *sample* is a number of rows that depends only on the table's width, so that no verdict depends on the
format or on where batches are cut.
"""

import warnings

import pyarrow as pa

from .arrow_tools import holds, matches, pc
from .cells import ISO_TIME, MISSING_WORDS, dated, number_pattern
from .column_names import listed

FEW = 20  # distinct values: this many could well be categories, even if they are numbers
_NUMERIC = "|".join([number_pattern("."), number_pattern(","), ISO_TIME])
_UNIT = r"[%)+°\p{Sc}]{0,2}|°?\pL{2,6}|°\pL|\p{Ll}"
_WITH_UNIT = rf"^[-+(<>~\p{{Sc}} ]{{0,3}}\d+([.,' ]\d{{3}})*([.,]\d+)? ?({_UNIT})$"  # $5, 12%, 7 kg
_CODE = r"\pL.*\d\d|\d\d.*\pL"
_DATE = r"^((\d\d?|\pL{3,9})[-/. ](\d\d?|\pL{3,9}),?[-/. ]\d\d(\d\d)?|\d{4}[-/.]\d\d?[-/.]\d\d?)( \d\d?:.*)?$"
_DATE_FORMATS = [sign.join(order.split()) for sign in "/-." for order in ("%Y %m %d", "%d %m %Y", "%m %d %Y")]
_DATE_FORMATS += ["%d %b %Y", "%d-%b-%Y", "%b %d, %Y", "%b %d %Y"]


def looks_numeric(text: pa.Array) -> pa.Array:
    """Which cells are an ISO time, or a number under either mark."""
    return matches(text, _NUMERIC)


def _most(mask: pa.Array) -> bool:
    return mask.true_count > mask.false_count


def date_formats(text: pa.Array) -> list[str] | None:
    """The formats that read the most cells of a column of dates, if they read nine in ten; else None."""
    if not _most(matches(text, _DATE)) or not looks_numeric(text).false_count:
        return None
    whole = text.filter(matches(text, r"\d{4}"))  # a year of two digits could be any of the three fields
    likely = [form for form in _DATE_FORMATS if len(dated(whole[:FEW], form).drop_null())]
    read = {form: len(dated(whole, form).drop_null()) for form in likely}
    return [form for form, count in read.items() if count == max(read.values()) >= 0.9 * len(text)]


def time_kind(text: pa.Array, time_format: str | None) -> str | None:
    """For a numeric column of text: "utc" for times with a zone, "datetime" for others, or None."""
    if not (time_format or _most(matches(text, ISO_TIME))):
        return None
    return "utc" if matches(text, r":\d\d(\.\d+)?( ?[-+]\d\d|Z| UTC)").true_count else "datetime"


def holds_categories(name: str, text: pa.Array) -> bool:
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


def decimal_mark(columns: dict[str, pa.Array], separator: str) -> tuple[str | None, list[str]]:
    """The mark that most cells show; or else None, and a complaint about each column that needs it."""
    votes, doubts = {".": 0, ",": 0}, []
    for name, text in columns.items():
        if separator != ";" and votes["."] > 100 and not holds(text, b","):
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
