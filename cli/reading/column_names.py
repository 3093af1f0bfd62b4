"""Finding the column that a user or a model names."""

import difflib
import unicodedata
from collections.abc import Callable, Iterable, Sequence

_STRAIGHT = str.maketrans("‘’“”", "''\"\"")


def normalized(name: str) -> str:
    """A name without surrounding spaces, and with each accent spelt one way."""
    return unicodedata.normalize("NFC", name).strip()


def plain_text(text: str) -> str:
    """Text without what editors change unasked: the kind and number of spaces, and curly quotes."""
    return " ".join(normalized(text).translate(_STRAIGHT).split())


def match_key(name: str) -> str:
    """What two spellings of one name have in common, whatever their case and the width of their letters."""
    return unicodedata.normalize("NFKC", plain_text(name)).casefold()


def listed(
    values: Iterable[object], most: int = 8, form: Callable[[object], str] = lambda value: repr(value)[:40]
) -> str:
    """The first few values, quoted, for a message."""
    shown = list(map(form, values))
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")


class ColumnNames:
    """The names of a file's columns, in order. A column with no name has the empty one."""

    def __init__(self, names: Sequence[str]) -> None:
        self.all = [normalized(name) for name in names]
        self._alike: dict[str, list[int]] = {}
        for index, name in enumerate(self.all):
            self._alike.setdefault(match_key(name), []).append(index)

    def find(self, name: str, asker: str) -> int:
        """The position of a column. Case matters only where it tells two columns apart."""
        alike = self._alike.get(match_key(name), [])
        found = [index for index in alike if self.all[index] == normalized(name)] or alike
        if len(found) > 1:
            raise ValueError(f"{len(found)} columns are named {name!r}; rename all but one")
        if not found:
            close = difflib.get_close_matches(name, self.all, n=1)
            hint = f"did you mean {close[0]!r}?" if close else f"the columns are {listed(self.all)}"
            hint += "; without a header, --no-header names them 1, 2, 3 ..." if name.isdecimal() else ""
            raise ValueError(f"no column is named {name!r} ({asker}); {hint}")
        return found[0]

    def find_all(self, given: Iterable[str], asker: str) -> set[int]:
        """The positions for an option that can be repeated, or hold names separated by commas."""
        names = [
            name for text in given for name in ([text] if match_key(text) in self._alike else text.split(","))
        ]
        return {self.find(name, asker) for name in names}
