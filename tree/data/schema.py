"""What a model knows about its columns and classes, and the encoding of tables for the core.

The core takes float64: a number as it is, NaN for missing, and a category's *code*. Codes count from 0
in the order that values are first learned, so they do not depend on how a stream is cut into batches.
Code MAX_CATEGORIES stands for every value without one of its own. Only an eviction renumbers codes.
"""

import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .attributes import MAX_CATEGORIES, Attribute, Withheld
from .blocks import EncodedRows
from .encoding import Coder, encode_table
from .errors import UNREADABLE, DataError, located
from .matching import by_name, declared_columns, match, numbered, read_declaration
from .tables import MAX_COLUMNS, InputTable, read_labels, read_table
from .targets import Target
from .values import from_json, plain, time_kind, to_json


class Schema:
    """Columns and classes. `categorical` declares columns: names, indices, a boolean mask or "all".

    `columns` gives the column of each name, and of each other key of a record that has had that name.
    It, `attributes` and `classes` only ever change in place. Whatever is refused changes nothing.
    """

    def __init__(self, categorical: Any = None) -> None:
        self.declaration = read_declaration(categorical)
        self.names: list[str] | None = None
        self.columns: dict[Any, int] = {}
        self.attributes: list[Attribute] = []
        self.target = Target()
        self.classes = self.target.classes
        self.flags = np.zeros(0, bool)  # `categorical`, and room to grow
        self._numeric = False  # every column is known to hold numbers
        self._undo: dict[int, tuple[str | None, int, bool]] = {}  # what restores each changed column

    @property
    def categorical(self) -> np.ndarray:
        """For each column, whether it holds categories."""
        return self.flags[: len(self.attributes)]

    @property
    def values(self) -> list[list[Any]]:
        """For each column, its categories by code, but for those that a saved model left out."""
        return [[x for x in attribute.codes if not isinstance(x, Withheld)] for attribute in self.attributes]

    @property
    def declared(self) -> bool:
        """Whether the classes are fixed."""
        return self.target.declared

    def admit(
        self, X: Any, y: Any, classes: Any = None, order: Any = None, check: Callable[[], Any] = lambda: None
    ) -> tuple[EncodedRows, np.ndarray]:
        """Encode examples for learning, in `order` if given. `check` may refuse the classes that result."""
        return self._atomically(self._admit_table, X, y, classes, order, check)

    def admit_record(self, x: Mapping[Any, Any], y: Any) -> tuple[list[int], list[float], int]:
        """Encode one example for learning: the columns that it has, their values, and its class's code."""
        if self.names is None:
            self.name_columns()
        named = by_name(x)
        encoded = self._atomically(self._admit_record, named, y)
        if named is not x:
            self.columns.update(zip(x, encoded[0], strict=True))
        return encoded

    def encode(self, X: Any) -> EncodedRows:
        """Encode rows for prediction. Before any learning, every value is missing."""
        table = read_table(X)
        if not self.attributes:
            return EncodedRows(table.shape, matrix=np.broadcast_to(np.nan, table.shape))
        return self._rows(table, None, learning=False)

    def encode_record(self, x: Mapping[Any, Any]) -> tuple[list[int], list[float]]:
        """Encode one record for prediction: those of its columns that are known, and their values."""
        if self.names is None and self.attributes:
            self.name_columns()
        named, columns = by_name(x), self.columns
        if named is not x:
            columns.update([(key, columns[str(key)]) for key in x if str(key) in columns])
        return self._cells({name: named[name] for name in named if name in columns}, self._encode_value)

    def encode_labels(self, y: Any) -> np.ndarray:
        """Each label's code, or -1 where it is unknown or missing."""
        return self.target.encode(y)

    def name_columns(self) -> None:
        """Name unnamed columns "0", "1" and so on, and restate the declaration in names."""
        if not self.attributes:
            return
        width = len(self.attributes)
        names = self.names = self.names or numbered(width)
        self.columns.update(zip(names, range(width), strict=True))
        if self.declaration != "all" and not all(isinstance(item, str) for item in self.declaration):
            self.declaration = [names[j] for j in declared_columns(self.declaration, names, width)]

    def _atomically(self, admit: Callable[..., Any], *arguments: Any) -> Any:
        width, classes, declared = len(self.attributes), len(self.classes), self.target.declared
        try:
            return admit(*arguments)
        except BaseException:
            for j, before in self._undo.items():
                self.attributes[j].restore(*before)
                self.flags[j] = self.attributes[j].categorical
            if self.names:
                for name in self.names[width:]:
                    self.columns.pop(name, None)
                self.names = self.names[:width] or None
            del self.attributes[width:]
            self.flags[width:] = False
            self.target.restore(classes, declared)
            raise
        finally:
            self._undo.clear()

    def _add_columns(self, names: list[str] | None, attributes: list[Attribute]) -> None:
        start, stop = len(self.attributes), len(self.attributes) + len(attributes)
        if stop > MAX_COLUMNS:
            raise DataError(f"there are {stop:,} columns; the limit is {MAX_COLUMNS:,}")
        if stop > len(self.flags):
            self.flags = np.concatenate([self.flags, np.zeros(stop, bool)])
        self.flags[start:stop] = [attribute.categorical for attribute in attributes]
        self.attributes += attributes
        self._numeric = False
        if names:
            self.names = self.names or []
            self.names += names
            self.columns.update(zip(names, range(start, stop), strict=True))

    def _add_named(self, names: list[str]) -> None:
        """Add columns that appear in mid-stream."""
        declared = set(names) if self.declaration == "all" else self.declaration
        self._add_columns(names, [Attribute("category" if name in declared else None) for name in names])

    def _admit_value(self, j: int, value: Any, categorical: bool) -> float:
        attribute = self.attributes[j]
        codes, is_text = attribute.codes, attribute.kind == "text" and type(value) is str
        if is_text and j in self._undo and len(codes) < MAX_CATEGORIES:
            return codes.setdefault(value, len(codes))  # the usual case, with nothing to check
        if is_text and attribute.full:
            return codes.get(value, MAX_CATEGORIES)
        if attribute.kind is None:
            attribute.time = time_kind(value) if plain(value) is not None else None
        code = attribute.look_up(value := plain(value))
        if code is None:
            overflowed = attribute.overflowed
            self._undo.setdefault(j, (attribute.kind, len(attribute.codes), overflowed))
            code = attribute.add(value, categorical)
            self.flags[j] = attribute.categorical
            if attribute.overflowed and not overflowed:
                message = (
                    f"has more than {MAX_CATEGORIES:,} values; those that find no place count as one value"
                )
                warnings.warn(f"column {self.names[j] if self.names else j!r} {message}", stacklevel=2)
        return code

    def _encode_value(self, j: int, value: Any, categorical: bool) -> float:
        return self.attributes[j].encode(plain(value))

    def _admit_record(self, x: Mapping[str, Any], y: Any) -> tuple[list[int], list[float], int]:
        try:
            code = self.target.admit_label(y)
        except UNREADABLE as error:
            raise located(error, argument="y") from None
        columns = self.columns
        if new := [name for name in x if name not in columns]:
            new.sort()  # so that the order of a dict's keys makes no difference
            self._add_named(new)
            for name, attribute in zip(new, self.attributes[-len(new) :], strict=True):
                if attribute.kind is None and type(value := x[name]) in (float, int) and value == value:
                    attribute.kind = "number"  # as `_admit_value` would, but far sooner
        return *self._cells(x, self._admit_value), code

    def _cells(self, x: Mapping[str, Any], code: Coder) -> tuple[list[int], list[float]]:
        columns, values, attributes = [], [], self.attributes
        for name, value in x.items():
            columns.append(j := self.columns[name])
            try:
                is_number = attributes[j].kind == "number" and type(value) in (float, int)
                values.append(float(value) if is_number else code(j, value, False))
            except UNREADABLE as error:
                raise located(error, name) from None
        return columns, values

    def _admit_table(
        self, X: Any, y: Any, classes: Any, order: Any, check: Any
    ) -> tuple[EncodedRows, np.ndarray]:
        table, labels = read_table(X), read_labels(y)
        if len(labels) != table.rows:
            raise DataError(f"X has {table.rows:,} rows but y has {len(labels):,} labels")
        order = _permutation(order, table.rows)
        if classes is not None:
            self.target.declare(classes)
        codes = self.target.admit(labels, order)
        check()
        if table.grows and table.names:
            self._add_named(table.names[len(self.attributes) :])
        elif not self.attributes:
            attributes = [Attribute() for _ in range(table.width)]
            for j in declared_columns(self.declaration, table.names, table.width):
                attributes[j].kind = "category"
            self._add_columns(table.names, attributes)
        rows = self._rows(table, order, learning=True)
        self._numeric = self._numeric or all(attribute.kind == "number" for attribute in self.attributes)
        return rows, codes

    def _rows(self, table: InputTable, order: np.ndarray | None, learning: bool) -> EncodedRows:
        places = match(table, self.names, len(self.attributes), learning)
        if self._numeric and table.matrix is not None:
            return EncodedRows(table.shape, order, table.matrix)
        code = self._admit_value if learning else self._encode_value
        return encode_table(table, places, self.attributes, self.names, code, order)

    def to_data(self) -> dict[str, Any]:
        """The schema as JSON values."""
        return {
            "categorical": self.declaration,
            "names": self.names and list(self.names),
            "columns": [attribute.to_data() for attribute in self.attributes],
            "classes": [to_json(label) for label in self.classes],
            "declared": self.declared,
        }

    @classmethod
    def from_data(cls, data: Any) -> "Schema":
        """The inverse of `to_data`; ValueError for anything that it could not have written."""
        try:
            schema, names = cls(data["categorical"]), data["names"]
            attributes = [Attribute.from_data(item) for item in data["columns"]]
            schema._add_columns(names and list(map(str, names)), attributes)
            schema._numeric = bool(attributes) and all(item.kind == "number" for item in attributes)
            for label in data["classes"]:
                schema.target.admit_label(from_json(label), declaring=True)
            schema.target.declared = data["declared"] is True
            if schema.to_data() != data or (names is not None and len(schema.columns) != len(attributes)):
                raise ValueError("a name or a value is repeated, or a field has the wrong type")
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(f"the saved schema is damaged: {error}") from error
        return schema


def _permutation(order: Any, rows: int) -> np.ndarray | None:
    if order is None:
        return None
    order = np.ascontiguousarray(order, np.int64)
    if order.shape != (rows,) or (rows and not 0 <= order.min() <= order.max() < rows):
        raise ValueError(f"order must be a permutation of the {rows:,} rows")
    return order
