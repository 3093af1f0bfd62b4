"""Names and numbers as text that neither misleads a reader nor acts on a terminal."""

import datetime as dt
import math
import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from ..data.values import TIME_KINDS

SHORT = 10  # a number with at most this many significant digits is never cut
KEPT = 5  # significant digits that a cut leaves, at the least


def printable(name: Any) -> str:
    """A name or label as it is, or quoted with escapes if any of it would be invisible or act on a screen."""
    plain = isinstance(name, str) and name.isprintable() and name == name.strip() != ""
    return name if plain else repr(name)


def title(feature: str | int) -> str:
    return f"x[{feature}]" if isinstance(feature, int) else printable(feature)


def number(x: float, time: str | None = None) -> str:
    """The shortest text that reads back as exactly x. With a kind of `time`, x is seconds."""
    text = repr(float(x) + 0.0).removesuffix(".0")
    if time not in TIME_KINDS or not -6e10 < x < 2.5e11:  # the years that a calendar has
        return text
    dated = time in ("datetime", "utc")
    exact = Decimal(text if dated else text.removeprefix("-"))
    whole = dt.timedelta(seconds=math.floor(exact))
    fraction = f"{exact - math.floor(exact):f}"[1:]
    if dated:
        return f"{dt.datetime(1970, 1, 1) + whole}{fraction}{' UTC' * (time == 'utc')}"
    return f"{'-' * bool(x < 0)}{str(whole).zfill(8)}{fraction}"


def literal(value: Any, time: str | None = None) -> str:
    """A plain value."""
    return "missing" if value is None else number(value, time) if isinstance(value, float) else repr(value)


def shortened(numbers: Iterable[float], time: str | None = None) -> dict[float, str]:
    """One column's limits, with long fractions cut, but never so far that two look alike."""
    exact = {x: number(x, time) for x in sorted(set(numbers))}
    if time in TIME_KINDS:
        days = all(text.endswith(" 00:00:00") for text in exact.values())
        return {x: text[:-9].removesuffix(",") if days else text for x, text in exact.items()}
    padded = ["", *exact.values(), ""]
    short = {}
    for at, (x, text) in enumerate(exact.items()):
        short[x] = text
        if found := re.fullmatch(rf"-?[0.]*([\d.]{{{SHORT + 2},}})", text):
            shared = max(_shared(text, padded[at + side]) for side in (0, 2))
            point = text.find(".") if "." in text else len(text)
            end = max(found.start(1) + KEPT + (point > found.start(1)), point + 2, shared + 1)
            short[x] = text if end >= len(text) - 1 else f"{text[:end]}…"
    return short


def _shared(a: str, b: str) -> int:
    """How many characters two texts start with in common."""
    return next((at for at, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def percent(share: float) -> str:
    """A share that reads as none or all only if it is. A small one keeps two digits."""
    if 0 < share < 1e-5 or 0.999 < share < 1:
        return "<0.001%" if share < 0.5 else ">99.9%"
    return (f"{100 * share:.2g}" if share < 0.01 else f"{100 * share:.1f}".removesuffix(".0")) + "%"


def compared(first: str, a: float, second: str, b: float) -> str:
    """Two named numbers and the sign between them, with enough digits to show which is larger."""
    digits = next((d for d in range(4, 17) if f"{a:.{d}g}" != f"{b:.{d}g}"), 4)
    return f"{first} {a:.{digits}g} {'>' if a > b else '<' if a < b else '='} {second} {b:.{digits}g}"
