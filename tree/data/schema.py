"""What a model knows about its columns and classes, and the encoding of tables for the core.

The core takes float64: a number as it is, NaN for missing, and a category's *code*. Codes count from 0
in the order that values are first learned, so they do not depend on how a stream is cut into batches.
Code MAX_CATEGORIES stands for every value without one of its own.
"""

import warnings
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np

from .attributes import KINDS, MAX_CATEGORIES, Attribute
from .blocks import Rows, Source, find_pairs, translate
from .errors import UNREADABLE, DataError, DataTypeError, located
from .tables import MAX_COLUMNS, Numbers, Table, read_labels, read_table
from .targets import MAX_CLASSES, Target
from .values import from_json, plain, to_json

__all__ = ["MAX_CATEGORIES", "MAX_CLASSES", "MAX_COLUMNS", "Rows", "Schema", "read_declaration"]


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
        self._flags = np.zeros(0, bool)  # `categorical`, and room to grow
        self._numeric = False  # every column is known to hold numbers
        self._values: list[list[Any]] | None = None
        self._undo: list[tuple[int, str | None, int]] = []  # a column, and its earlier kind and size

    @property
    def categorical(self) -> np.ndarray:
        """For each column, whether it holds categories."""
        return self._flags[: len(self.attributes)]

    @property
    def values(self) -> list[list[Any]]:
        """For each column, its categories by code."""
        if self._values is None:
            self._values = [list(attribute.codes) for attribute in self.attributes]
        return self._values

    @property
    def declared(self) -> bool:
        """Whether the classes are fixed."""
        return self.target.declared

    def admit(self, X: Any, y: Any, classes: Any = None, order: Any = None) -> tuple[Rows, np.ndarray]:
        """Encode examples for learning, in `order` if given."""
        return self._atomically(self._admit_table, X, y, classes, order)

    def admit_record(self, x: Mapping[Any, Any], y: Any) -> tuple[list[int], list[float], int]:
        """Encode one example for learning: the columns that it has, their values, and its class's code."""
        if self.names is None:
            self.name_columns()
        named = _by_name(x)
        encoded = self._atomically(self._admit_record, named, y)
        if named is not x:
            self.columns.update(zip(x, encoded[0], strict=True))
        return encoded

    def encode(self, X: Any) -> Rows:
        """Encode rows for prediction. Before any learning, every value is missing."""
        table = read_table(X)
        if not self.attributes:
            return Rows((table.rows, table.width), matrix=np.broadcast_to(np.nan, (table.rows, table.width)))
        return self._rows(table, None, learning=False)

    def encode_record(self, x: Mapping[Any, Any]) -> tuple[list[int], list[float]]:
        """Encode one record for prediction: those of its columns that are known, and their values."""
        if self.names is None and self.attributes:
            self.name_columns()
        named, columns = _by_name(x), self.columns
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
        names = self.names = self.names or [str(j) for j in range(len(self.attributes))]
        self.columns.update(zip(names, range(len(names)), strict=True))
        if self.declaration != "all":
            chosen = self.declaration
            if chosen and isinstance(chosen[0], bool):
                chosen = np.flatnonzero(chosen).tolist()
            self.declaration = [item if isinstance(item, str) else names[item] for item in chosen]

    def _atomically(self, admit: Callable[..., Any], *arguments: Any) -> Any:
        width, classes, declared = len(self.attributes), len(self.classes), self.target.declared
        try:
            return admit(*arguments)
        except BaseException:
            for j, kind, size in reversed(self._undo):
                self.attributes[j].restore(kind, size)
                self._flags[j] = self.attributes[j].categorical
            if self.names:
                for name in self.names[width:]:
                    self.columns.pop(name, None)
                self.names = self.names[:width] or None
            del self.attributes[width:]
            self._flags[width:] = False
            self.target.restore(classes, declared)
            raise
        finally:
            self._undo.clear()

    def _add_columns(self, names: list[str] | None, attributes: list[Attribute]) -> None:
        start, stop = len(self.attributes), len(self.attributes) + len(attributes)
        if stop > MAX_COLUMNS:
            raise DataError(f"there are {stop:,} columns; the limit is {MAX_COLUMNS:,}")
        if stop > len(self._flags):
            self._flags = np.concatenate([self._flags, np.zeros(stop, bool)])
        for j, attribute in enumerate(attributes, start):
            if attribute.kind not in (None, "number"):
                self._flags[j] = True
        self.attributes += attributes
        self._numeric, self._values = False, None
        if names:
            self.names = self.names or []
            self.names += names
            self.columns.update(zip(names, range(start, stop), strict=True))

    def _add_named(self, names: list[str]) -> None:
        """Add columns that appear in mid-stream."""
        chosen, every = self.declaration, self.declaration == "all"
        self._add_columns(
            names, [Attribute("category" if every or name in chosen else None) for name in names]
        )

    def _admit_value(self, j: int, value: Any, categorical: bool = False) -> float:
        attribute, value = self.attributes[j], plain(value)
        code = attribute.look_up(value)
        if code is None:
            self._undo.append((j, attribute.kind, len(attribute.codes)))
            code = attribute.add(value, categorical)
            self._flags[j], self._values = attribute.categorical, None
            if attribute.overflowed:
                message = f"has more than {MAX_CATEGORIES:,} values; the later ones count as one value"
                warnings.warn(f"column {self._name(j)!r} {message}", stacklevel=2)
        return code

    def _encode_value(self, j: int, value: Any, categorical: bool = False) -> float:
        return self.attributes[j].encode(plain(value))

    def _name(self, j: int) -> str | int:
        return self.names[j] if self.names else j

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
                    attribute.kind = "number"
        return *self._cells(x, self._admit_value), code

    def _cells(
        self, x: Mapping[str, Any], code: Callable[[int, Any], float]
    ) -> tuple[list[int], list[float]]:
        columns, values, attributes = [], [], self.attributes
        for name, value in x.items():
            columns.append(j := self.columns[name])
            try:
                is_number = attributes[j].kind == "number" and type(value) in (float, int)
                values.append(float(value) if is_number else code(j, value))
            except UNREADABLE as error:
                raise located(error, name) from None
        return columns, values

    def _admit_table(self, X: Any, y: Any, classes: Any, order: Any) -> tuple[Rows, np.ndarray]:
        table, labels = read_table(X), read_labels(y)
        if len(labels) != table.rows:
            raise DataError(f"X has {table.rows:,} rows but y has {len(labels):,} labels")
        order = _permutation(order, table.rows)
        if classes is not None:
            self.target.declare(classes)
        codes = self.target.admit(labels, order)
        if table.grows and table.names:
            self._add_named(table.names[len(self.attributes) :])
        elif not self.attributes:
            self._add_columns(table.names, self._first_attributes(table))
        rows = self._rows(table, order, learning=True)
        self._numeric = self._numeric or all(attribute.kind == "number" for attribute in self.attributes)
        return rows, codes

    def _first_attributes(self, table: Table) -> list[Attribute]:
        chosen = range(table.width) if self.declaration == "all" else list(self.declaration)
        if chosen and isinstance(chosen[0], bool):
            if len(chosen) != table.width:
                raise ValueError(f"categorical has {len(chosen)} flags, but X has {table.width} columns")
            chosen = np.flatnonzero(chosen).tolist()
        attributes = [Attribute() for _ in range(table.width)]
        index = {name: j for j, name in enumerate(table.names or ())}
        for item in chosen:
            j = index.get(item, table.width) if isinstance(item, str) else item
            if not -table.width <= j < table.width:
                raise ValueError(f"categorical names the column {item!r}, which X does not have")
            attributes[j].kind = "category"
        return attributes

    def _rows(self, table: Table, order: np.ndarray | None, learning: bool) -> Rows:
        attributes, code = self.attributes, self._admit_value if learning else self._encode_value
        places = _match(table, self.names, len(attributes), learning)
        shape, matrix = (table.rows, len(attributes)), table.matrix
        if matrix is not None and self._numeric:
            return Rows(shape, order, matrix)
        pairs, left = (
            (None, places) if matrix is None else _pairs(matrix, attributes, order, code, self._name)
        )
        sources: dict[int, Source] = {}
        for j in range(len(places)) if matrix is None else left:
            try:
                column = table.column(places[j])
            except UNREADABLE as error:
                raise located(error, self._name(j)) from None
            if isinstance(column, Numbers) and attributes[j].kind is None and column.array.dtype != bool:
                code(j, _any_number(column.array))
            if isinstance(column, Numbers) and _stays_numeric(attributes[j], column):
                if matrix is None:
                    sources[j] = column.array, None
            else:
                column = column.coded()
                codes = translate(
                    column, partial(code, j, categorical=column.categorical), order, self._name(j)
                )
                sources[j] = column.positions, codes
        return Rows(shape, order, matrix, pairs, sources)

    def to_data(self) -> dict[str, Any]:
        """The schema as JSON values."""
        columns = [
            {"kind": item.kind, "values": [to_json(v) for v in item.codes], "overflowed": item.overflowed}
            for item in self.attributes
        ]
        return {
            "categorical": self.declaration,
            "names": self.names and list(self.names),
            "columns": columns,
            "classes": [to_json(label) for label in self.classes],
            "declared": self.declared,
        }

    @classmethod
    def from_data(cls, data: Any) -> "Schema":
        """The inverse of `to_data`; ValueError for anything that it could not have written."""
        try:
            schema = cls(data["categorical"])
            names, attributes = data["names"], [_saved_attribute(item) for item in data["columns"]]
            if names is not None and not (
                isinstance(names, list)
                and all(isinstance(name, str) for name in names)
                and len(names) == len(set(names)) == len(attributes)
            ):
                raise ValueError("the names do not match the columns")
            if not isinstance(data["declared"], bool):
                raise ValueError("a field is out of range")
            schema._add_columns(names, attributes)
            schema._numeric = bool(attributes) and all(item.kind == "number" for item in attributes)
            schema.target.codes.update(_saved_codes(data["classes"], MAX_CLASSES))
            schema.classes += schema.target.codes
            schema.target.declared = data["declared"]
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(f"the saved schema is damaged: {error}") from error
        return schema


def _by_name(x: Any) -> Mapping[str, Any]:
    """A record with names for keys: x itself, if it has only those."""
    if type(x) is not dict and not isinstance(x, Mapping):
        raise DataTypeError(f"x must be a dict, not {type(x).__name__}")
    if set(map(type, x)) <= {str}:
        return x
    named = {str(key): value for key, value in x.items()}
    if len(named) < len(x):
        raise DataError(f"two keys of x have the same name, as 1 and '1' would: {list(x)!r:.200}")
    return named


def read_declaration(categorical: Any) -> Any:
    """The user's `categorical=` as "all" or a plain list."""
    if categorical is None:
        return []
    if isinstance(categorical, str) and categorical == "all":
        return "all"
    if isinstance(categorical, Iterable) and not isinstance(categorical, str | bytes):
        items = [item.item() if isinstance(item, np.generic) else item for item in categorical]
        kinds = set(map(type, items))
        if kinds <= {str, int} or kinds == {bool}:
            return items
    raise ValueError(f'categorical must be "all" or a list of names, indices or flags, not {categorical!r}')


def _permutation(order: Any, rows: int) -> np.ndarray | None:
    if order is None:
        return None
    order = np.ascontiguousarray(order, np.int64)
    if order.shape != (rows,) or (rows and not 0 <= order.min() <= order.max() < rows):
        raise ValueError(f"order must be a permutation of the {rows:,} rows")
    return order


def _match(table: Table, names: list[str] | None, width: int, learning: bool) -> list[int] | range:
    """Where each of the model's columns is in the table: by name if both have names, else by position."""
    if names is None or table.names is None or names == table.names:
        if table.width != width:
            raise DataError(
                f"X has {table.width} features, but mcdiarmid is expecting {width} features as input"
            )
        return range(width)
    index = {name: j for j, name in enumerate(table.names)}
    if absent := [name for name in names if name not in index]:
        raise DataError(f"X lacks columns that the model has learned from: {absent!r:.200}")
    places = [index.pop(name) for name in names]
    if learning and index:
        raise DataError(f"X has columns that earlier batches lacked: {list(index)!r:.200}")
    return places


def _any_number(array: np.ndarray) -> float | None:
    """Some value that is not missing, if there is one."""
    if not len(array):
        return None
    return float(array[0] if array[0] == array[0] else np.fmax.reduce(array))


def _stays_numeric(attribute: Attribute, column: Numbers) -> bool:
    return attribute.kind == "number" or (attribute.kind is None and column.array.dtype != bool)


def _pairs(
    matrix: np.ndarray,
    attributes: list[Attribute],
    order: np.ndarray | None,
    code: Callable[[int, Any], float],
    name: Callable[[int], str | int],
) -> tuple[tuple[np.ndarray, np.ndarray] | None, list[int]]:
    """A matrix's two-valued categorical columns with their codes, and the columns still to be done."""
    fresh = matrix.dtype == bool
    wanted = np.array([item.categorical or (fresh and item.kind is None) for item in attributes])
    pairs, done = find_pairs(matrix, wanted, order) if wanted.any() else (np.empty((2, 0)), wanted)
    left = [j for j in np.flatnonzero(~done).tolist() if attributes[j].kind != "number"]
    if not done.any():
        return None, left
    pairs[:, ~done] = np.nan
    codes, native = pairs.copy(), {"b": bool, "f": float}.get(matrix.dtype.kind, int)
    for j in np.flatnonzero(done).tolist():
        for k, value in enumerate(pairs[:, j].tolist()):
            try:
                codes[k, j] = code(j, native(value)) if value == value else value
            except ValueError as error:
                raise located(error, name(j), int(np.argmax(matrix[:, j] == value))) from None
    return (pairs, codes), left


def _saved_codes(items: Any, limit: int) -> dict[Any, int]:
    codes = {from_json(item): code for code, item in enumerate(items)}
    if not isinstance(items, list) or not len(codes) == len(items) <= limit:
        raise ValueError("a list of values is too long or repeats one")
    return codes


def _saved_attribute(data: Any) -> Attribute:
    attribute = Attribute(data["kind"])
    attribute.codes, attribute.overflowed = (
        _saved_codes(data["values"], MAX_CATEGORIES),
        data["overflowed"] is True,
    )
    if attribute.kind not in KINDS or (attribute.codes and not attribute.categorical):
        raise ValueError(f"a column of kind {attribute.kind!r} is not valid")
    return attribute
