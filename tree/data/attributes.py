"""The rules for one value: which values a column or the labels accept, and the code that each gets.

A column's *kind* is set by its first value: `number`, `text`, `boolean`, or `category` (declared, or a
data frame's categorical of numbers). It is None while the column has held nothing.
"""

import math
from dataclasses import dataclass, field
from typing import Any

from .values import TEXT, TIMES, plain

MAX_CATEGORIES = 8192
MAX_CLASSES = 4096
KINDS = (None, "number", "text", "boolean", "category")


@dataclass
class Attribute:
    """What is known of one column. A change is made to a `draft`, which replaces it if all goes well."""

    kind: str | None = None
    codes: dict[Any, int] = field(default_factory=dict)
    overflowed: bool = False

    @property
    def categorical(self) -> bool:
        return self.kind not in (None, "number")

    def draft(self) -> "Attribute":
        return Attribute(self.kind, self.codes.copy(), self.overflowed)

    def look_up(self, value: Any) -> float | None:
        """A plain value as the core takes it; None if it is new, and ValueError if it does not belong."""
        if value is None:
            return math.nan
        if value in self.codes:
            return self.codes[value]
        is_text = isinstance(value, TEXT)
        if self.kind == "number":
            if is_text:
                raise ValueError(f"{value!r:.60} is text, but the column holds numbers")
            return float(value)
        if self.kind == "text" and not is_text:
            raise ValueError(f"{value!r} is not text, but the column holds text")
        if self.kind == "boolean" and value not in (0, 1):
            raise ValueError(f"{value!r:.60} is not a boolean, but the column holds booleans")
        if self.kind == "category" and (twin := _other_spelling(value)) in self.codes:
            raise ValueError(f"{value!r} was given as {twin!r} before; use one type for both")
        return MAX_CATEGORIES if self.overflowed else None

    def encode(self, value: Any) -> float:
        """As `look_up`, for prediction. A column with no kind has nothing to say."""
        code = self.look_up(value)
        return code if code is not None else MAX_CATEGORIES if self.kind else math.nan

    def admit(self, value: Any, categorical: bool = False) -> float:
        """As `look_up`, for learning. `categorical` says that a number is a category if it is the first."""
        if self.kind is None and value is not None:
            number = "boolean" if isinstance(value, bool) else "category" if categorical else "number"
            self.kind = "text" if isinstance(value, TEXT) else number
        code = self.look_up(value)
        if code is not None:
            return code
        if len(self.codes) == MAX_CATEGORIES:
            self.overflowed = True
            return MAX_CATEGORIES
        return self.codes.setdefault(bool(value) if self.kind == "boolean" else value, len(self.codes))


def _other_spelling(value: Any) -> Any:
    """7 for "7" and "7" for 7: the same category read by two readers, which must not pass as unseen."""
    if isinstance(value, str):
        return int(value) if len(value) < 20 and value.removeprefix("-").isdecimal() else None
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def plain_label(label: Any) -> Any:
    """A label's plain form. Times are refused: they would come back as seconds."""
    value = plain(label)
    if value is None:
        raise ValueError("the label is missing (None or NaN)")
    if isinstance(label, TIMES):
        raise TypeError(f"a label must be a string, a number or a boolean, not {label!r}")
    return value


def admit_label(codes: dict[Any, int], label: Any, closed: bool = False, declaring: bool = False) -> int:
    """A label's code, added to `codes` if it is new and the classes are not `closed`."""
    label = plain_label(label)
    if label in codes:
        return codes[label]
    if closed:
        raise ValueError(f"the label {label!r:.60} is not among the declared classes {list(codes)!r:.200}")
    if isinstance(label, float) and not label.is_integer() and not declaring:
        raise ValueError(f"Unknown label type: {label!r} looks continuous, and this is a classifier")
    first = next(iter(codes), label)
    if type(label) is not type(first) and (isinstance(label, TEXT) or isinstance(first, TEXT)):
        raise ValueError(f"the labels mix types: {first!r:.60} and {label!r:.60}")
    if len(codes) == MAX_CLASSES:
        raise ValueError(f"there are more than {MAX_CLASSES:,} classes; is the target an ID or a quantity?")
    return codes.setdefault(label, len(codes))
