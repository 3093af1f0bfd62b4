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

from .column_names import plainly

_MANY = 1000  # distinct values in one batch


def label_text(value: Any) -> str:
    """A category or a label as text."""
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def canonical(value: Any) -> bool | int | str:
    """A boolean or a whole number where the value spells one, and otherwise its text, less a full stop."""
    text = plainly(label_text(value)).removesuffix(".")
    if whole := re.fullmatch(r"([-+]?(0|[1-9]\d{0,30}))([.,]0+)?", text):
        return int(whole[1])
    return {"true": True, "false": False}.get(text.lower(), text)


class KnownValues:
    """Turns a clean column of text into a dictionary array of the values that a model knows it by."""

    def __init__(self, name: str, known: Sequence[Any] = (), warn: bool = False) -> None:
        self._name, self._known = name, set(known)
        self._type = str if not known or any(isinstance(value, str) for value in known) else type(known[0])
        self._by_canonical: dict[Any, list[Any]] = {}
        for value in known:
            self._by_canonical.setdefault(canonical(value), []).append(value)
        self._warned = bool(known) or not warn

    def __call__(self, text: pa.Array) -> pa.Array:
        coded = text.dictionary_encode()
        if not self._warned and len(coded.dictionary) > min(_MANY, max(50, len(text) // 2)):
            self._warned = True
            warnings.warn(
                f"column {self._name!r} is read as categories but has very many, such as "
                f"{coded.dictionary[-1].as_py()[:40]!r}; leave an ID out with --ignore",
                stacklevel=1,
            )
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
        if self._type in (str, bytes):
            return exact
        if self._type is bool and meaning in (0, 1):
            return bool(meaning)
        if self._type is not bool:
            with suppress(ValueError):
                return int(meaning) if isinstance(meaning, int) else float(meaning.replace(",", "."))
        held = "booleans" if self._type is bool else "numbers"
        raise ValueError(f"column {self._name!r} holds {text[:60]!r}, but the model knows it as {held}")


def encoded(batch: pa.RecordBatch, coders: Sequence[KnownValues | None]) -> pa.RecordBatch:
    """A clean batch as the learner takes it. A numeric column has no coder."""
    columns = [code(cells) if code else cells for code, cells in zip(coders, batch.columns, strict=True)]
    return pa.record_batch(columns, names=batch.schema.names)
