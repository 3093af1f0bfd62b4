"""A file's text as a model's categories and labels.

A file has only text, but a model trained from Python may know 7, 7.0 or True, and one trained on a CSV may
know "True" where Parquet says "true". A value's *canonical form* is what such spellings have in common.
"""

import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa

from .column_names import match_key, plain_text
from .data_file import FileColumn


def label_text(value: Any) -> str:
    """A category or a label as text."""
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def canonical(value: Any) -> bool | int | str:
    """A boolean or a whole number where the value spells one, and otherwise its text, less a full stop."""
    text = plain_text(label_text(value)).removesuffix(".")
    if whole := re.fullmatch(r"([-+]?(0|[1-9]\d{0,30}))([.,]0+)?", text):
        return int(whole[1])
    return {"true": True, "false": False}.get(text.lower(), text)


class KnownValues:
    """Turns a clean column of text into a dictionary array of the values that a model knows it by."""

    def __init__(self, name: str, known: Sequence[Any]) -> None:
        self._name, self._known = name, set(known)
        self._type = str if not known or any(isinstance(value, str) for value in known) else type(known[0])
        self._by_canonical: dict[Any, list[Any]] = {}
        for value in known:
            self._by_canonical.setdefault(canonical(value), []).append(value)
        # Values that differ only in case or width may truly differ, so they get a warning and stay apart.
        self._similar = {match_key(value): value for value in known if isinstance(value, str)}

    def __call__(self, text: pa.Array) -> pa.Array:
        coded = text.dictionary_encode()
        if not self._known:
            return coded
        return pa.DictionaryArray.from_arrays(coded.indices, self.values(coded.dictionary.to_pylist()))

    def values(self, texts: Sequence[str]) -> pa.Array:
        """Each text as the known value that it spells, or else as a new value of the same type."""
        return pa.array([self._value(text) for text in texts], None if texts else pa.string())

    def _value(self, text: str) -> Any:
        exact = text.encode() if self._type is bytes else text
        if exact in self._known:
            return exact
        alike = self._by_canonical.get(meaning := canonical(text), [])
        if len(alike) == 1 and (self._type is not str or isinstance(alike[0], str)):
            return alike[0]
        if self._similar and (similar := self._similar.get(match_key(text))):
            self._similar = {}  # one warning for a column
            warnings.warn(
                f"column {self._name!r}: {text[:60]!r} is not read as the model's {similar[:60]!r}",
                stacklevel=1,
            )
        if self._type in (str, bytes):
            return exact
        if self._type is bool and meaning in (0, 1):
            return bool(meaning)
        if self._type is not bool:
            with suppress(ValueError):
                return int(meaning) if isinstance(meaning, int) else float(meaning.replace(",", "."))
        held = "booleans" if self._type is bool else "numbers"
        raise ValueError(f"column {self._name!r} holds {text[:60]!r}, but the model knows it as {held}")


class Encoder:
    """Turns clean batches of these columns into those that the learner takes."""

    def __init__(self, columns: Sequence[FileColumn]) -> None:
        self._known = [KnownValues(c.name, c.known) if c.categorical else None for c in columns]

    def __call__(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        pairs = zip(self._known, batch.columns, strict=True)
        return pa.record_batch(
            [known(cells) if known else cells for known, cells in pairs], batch.schema.names
        )
