"""Names and numbers as text that neither misleads a reader nor acts on a terminal."""

import re
from collections.abc import Iterable
from typing import Any

SHORT = 10  # a number with at most this many significant digits is never cut
KEPT = 5  # significant digits that a cut leaves, at the least


def printable(name: Any) -> str:
    """A name or label as it is, or quoted with escapes if any of it would be invisible or act on a screen."""
    plain = isinstance(name, str) and name.isprintable() and name == name.strip() != ""
    return name if plain else repr(name)


def title(feature: str | int) -> str:
    return f"x[{feature}]" if isinstance(feature, int) else printable(feature)


def number(x: float) -> str:
    """The shortest text that reads back as exactly x."""
    return repr(float(x) + 0.0).removesuffix(".0")


def shortened(numbers: Iterable[float]) -> dict[float, str]:
    """One column's limits, with long fractions cut, but never so far that two look alike."""
    exact = {x: number(x) for x in sorted(set(numbers))}
    padded, short = ["", *exact.values(), ""], {}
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
    """A share that reads as none or all only if it is."""
    if 0 < share < 0.001 or 0.999 < share < 1:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return f"{100 * share:.1f}".removesuffix(".0") + "%"
