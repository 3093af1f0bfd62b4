"""The rules for one value: which values a column accepts, and the code that each gets.

A column's *kind* is set by its first value: `number`, `text`, `boolean`, or `category` (declared, or a
data frame's categorical of numbers). It is None while the column has held nothing.
"""

import math
from dataclasses import dataclass, field
from itertools import compress
from typing import Any, Self

from .errors import DataError
from .values import TEXT, TIME_KINDS, from_json, plain, to_json

MAX_CATEGORIES = 8192
KINDS = (None, "number", "text", "boolean", "category")


class Withheld:
    """In place of a rare category that a saved model left out. No value is equal to it."""

    def __repr__(self) -> str:
        return "<a rare value>"


@dataclass(slots=True)
class Attribute:
    """What is known of one column. `codes` only ever changes in place, since kernels hold on to it."""

    kind: str | None = None
    codes: dict[Any, int] = field(default_factory=dict)
    overflowed: bool = False  # it has had a value too many for a code of its own
    time: str | None = None  # the kind of time that its first value was, if it was one; only for display

    def to_data(self) -> dict[str, Any]:
        values = [None if isinstance(value, Withheld) else to_json(value) for value in self.codes]
        data = {"kind": self.kind, "values": values, "overflowed": self.overflowed}
        return data | {"time": self.time} if self.time in TIME_KINDS else data

    @classmethod
    def from_data(cls, data: Any) -> Self:
        codes = {
            Withheld() if item is None else from_json(item): code for code, item in enumerate(data["values"])
        }
        found = cls(data["kind"], codes, data["overflowed"] is True, data.get("time"))
        if found.kind not in KINDS or len(codes) > MAX_CATEGORIES * found.categorical:
            raise ValueError(f"a column of kind {found.kind!r} cannot have {len(codes):,} values")
        return found

    @property
    def categorical(self) -> bool:
        return self.kind not in (None, "number")

    @property
    def full(self) -> bool:
        """Whether a new value can only get the shared code."""
        return self.overflowed and len(self.codes) == MAX_CATEGORIES

    def look_up(self, value: Any) -> float | None:
        """A plain value as the core takes it; None if it is new, and DataError if it does not belong."""
        if value is None:
            return math.nan
        if value in self.codes:
            return self.codes[value]
        is_text = isinstance(value, TEXT)
        if self.kind == "number":
            if is_text:
                raise DataError(f"{value!r:.60} is text, but the column holds numbers")
            return float(value)
        if self.kind == "text" and not is_text:
            raise DataError(f"{value!r} is not text, but the column holds text")
        if self.kind == "boolean" and value not in (0, 1):
            raise DataError(f"{value!r:.60} is not a boolean, but the column holds booleans")
        if self.kind == "category" and (twin := _other_spelling(value)) in self.codes:
            raise DataError(f"{value!r} was given as {twin!r} before; use one type for both")
        return MAX_CATEGORIES if self.full else None

    def encode(self, value: Any) -> float:
        """As `look_up`, for prediction. A column with no kind has nothing to say."""
        code = self.look_up(value)
        return code if code is not None else MAX_CATEGORIES if self.kind else math.nan

    def add(self, value: Any, categorical: bool = False) -> float:
        """Take a value that `look_up` found new. `categorical` makes a first number a category."""
        if self.kind is None:
            number = "boolean" if isinstance(value, bool) else "category" if categorical else "number"
            self.kind = "text" if isinstance(value, TEXT) else number
        if self.kind == "number":
            return float(value)
        if len(self.codes) == MAX_CATEGORIES:
            self.overflowed = True
            return MAX_CATEGORIES
        return self.codes.setdefault(bool(value) if self.kind == "boolean" else value, len(self.codes))

    def keep(self, stays: list[bool]) -> None:
        """Keep only the values whose codes stay, and renumber them from 0."""
        values = list(compress(self.codes, stays))
        self.codes.clear()
        self.codes.update(zip(values, range(len(values)), strict=True))

    def readmit(self, value: Any) -> float:
        """The code of a value that was admitted before `keep`. It is not checked again."""
        if type(value) is not str and (value := plain(value)) is None:
            return math.nan
        if len(self.codes) == MAX_CATEGORIES:
            return self.codes.get(value, MAX_CATEGORIES)
        return self.codes.setdefault(value, len(self.codes))

    def restore(self, kind: str | None, size: int, overflowed: bool) -> None:
        """Undo `add`: go back to when the column had this kind and this many categories."""
        self.kind, self.overflowed, self.time = kind, overflowed, kind and self.time
        while len(self.codes) > size:
            self.codes.popitem()


def _other_spelling(value: Any) -> Any:
    """7 for "7" and "7" for 7: the same category read by two readers, which must not pass as unseen."""
    if isinstance(value, str):
        return int(value) if len(value) < 20 and value.removeprefix("-").isdecimal() else None
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
