"""What a model knows about its columns and classes, and the encoding of tables for the core.

The core takes float64: a number as it is, NaN for missing, and a category's *code*. Codes count from 0
in the order that values are first learned, so they do not depend on how a stream is cut into batches.
Code MAX_CATEGORIES stands for every value without one of its own.
"""

import warnings
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from .attributes import KINDS, MAX_CATEGORIES, MAX_CLASSES, Attribute, admit_label
from .blocks import Rows, Source, find_pairs, first_seen, look_up
from .tables import MAX_COLUMNS, Coded, Column, Numbers, Table, read_labels, read_table
from .values import from_json, plain, to_json

__all__ = [
    "MAX_CATEGORIES",
    "MAX_CLASSES",
    "MAX_COLUMNS",
    "Rows",
    "Schema",
    "distinct_labels",
    "read_declaration",
]


class Schema:
    """Columns and classes. `categorical` declares columns: names, indices, a boolean mask or "all"."""

    def __init__(self, categorical: Any = None) -> None:
        self.declaration = read_declaration(categorical)
        self.names: list[str] | None = None
        self.attributes: list[Attribute] = []
        self.categorical = np.zeros(0, bool)
        self.class_codes: dict[Any, int] = {}
        self.classes: list[Any] = []
        self.declared = False
        self._numeric = False  # every column is known to hold numbers
        self._values: list[list[Any]] | None = None

    @property
    def values(self) -> list[list[Any]]:
        """For each column, its categories by code."""
        if self._values is None:
            self._values = [list(attribute.codes) for attribute in self.attributes]
        return self._values

    def admit(self, X: Any, y: Any, classes: Any = None, order: Any = None) -> tuple[Rows, np.ndarray]:
        """Encode examples for learning, in `order` if given. A batch that is refused changes nothing."""
        table, labels = read_table(X), read_labels(y)
        if len(labels) != table.rows:
            raise ValueError(f"X has {table.rows:,} rows but y has {len(labels):,} labels")
        order = _permutation(order, table.rows)
        class_codes = self.with_classes(classes)
        closed = self.declared or classes is not None
        if len(labels) and labels.positions.min() < 0:
            raise ValueError(f"y, row {labels.row_of(-1)}: the label is missing (None or NaN)")
        codes = _translate(labels, partial(admit_label, class_codes, closed=closed), order, "y")
        if table.grows and table.names:
            added = table.names[len(self.attributes) :]
            names, attributes = table.names, [*self.attributes, *map(self.new_attribute, added)]
        elif self.attributes:
            names, attributes = self.names, self.attributes.copy()
        else:
            names, attributes = table.names, self._first_attributes(table)
        rows = self._rows(table, names, attributes, order, learning=True)
        positions = labels.positions if order is None else labels.positions.take(order)
        self.commit(names, attributes, class_codes)
        self.declared = closed
        return rows, look_up(codes, positions)

    def encode(self, X: Any) -> Rows:
        """Encode rows for prediction. Before any learning, every value is missing."""
        table = read_table(X)
        attributes = self.attributes or [Attribute()] * table.width
        return self._rows(table, self.names, attributes, None, learning=False)

    def encode_labels(self, y: Any) -> np.ndarray:
        """Each label's code, or -1 where it is unknown or missing."""
        labels = read_labels(y)
        codes = _translate(labels, lambda label: self.class_codes.get(plain(label), -1), None, "y")
        return look_up(codes, labels.positions)

    def admit_texts(self, cells: Iterable[tuple[int, Any]]) -> None:
        """Give codes to the new strings of a row that is known to be valid, where there is room."""
        for j, value in cells:
            attribute = self.attributes[j]
            if attribute.kind == "text" and type(value) is str and len(attribute.codes) < MAX_CATEGORIES:
                self._values = None
                attribute.admit(value)

    def new_attribute(self, name: str) -> Attribute:
        """The record for a column that appears in mid-stream; `commit` adds it."""
        declared = self.declaration == "all" or name in self.declaration
        return Attribute("category" if declared else None)

    def name_columns(self) -> None:
        """Name unnamed columns "0", "1" and so on, and restate the declaration in names."""
        names = self.names = self.names or [str(j) for j in range(len(self.attributes))]
        if names and self.declaration != "all":
            chosen = self.declaration
            if chosen and isinstance(chosen[0], bool):
                chosen = np.flatnonzero(chosen).tolist()
            self.declaration = [item if isinstance(item, str) else names[item] for item in chosen]

    def commit(self, names: list[str] | None, attributes: list[Attribute], classes: dict[Any, int]) -> None:
        """Adopt drafts that have passed every check. Columns may be added at the end."""
        if len(attributes) > MAX_COLUMNS:
            raise ValueError(f"there are {len(attributes):,} columns; the limit is {MAX_COLUMNS:,}")
        if len(attributes) != len(self.attributes) or attributes != self.attributes:
            for j, new in enumerate(attributes):
                if new.overflowed and not (j < len(self.attributes) and self.attributes[j].overflowed):
                    message = f"has more than {MAX_CATEGORIES:,} values; the later ones count as one value"
                    warnings.warn(f"{_title(names, j)} {message}", stacklevel=2)
            self._set_columns(names, attributes)
        if len(classes) != len(self.classes):
            self.class_codes, self.classes = classes, list(classes)

    def _set_columns(self, names: list[str] | None, attributes: list[Attribute]) -> None:
        categorical = np.array([attribute.categorical for attribute in attributes], bool)
        self._numeric = bool(attributes) and all(attribute.kind == "number" for attribute in attributes)
        self.names, self.attributes, self.categorical, self._values = names, attributes, categorical, None

    def with_classes(self, classes: Any) -> dict[Any, int]:
        """A draft of the class codes, with these classes declared."""
        codes = self.class_codes.copy()
        if classes is not None:
            given = read_labels(classes, "classes")
            if not len(given) or given.positions.min() < 0:
                raise ValueError("classes must list at least one label, and no missing one")
            admit = partial(admit_label, codes, closed=self.declared, declaring=True)
            listed = set(_translate(given, admit, None, "classes")[given.positions].tolist())
            if left_out := [label for label, code in codes.items() if code not in listed]:
                raise ValueError(f"classes leaves out {left_out[0]!r}, which the model already has")
        return codes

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

    def _rows(
        self,
        table: Table,
        names: list[str] | None,
        attributes: list[Attribute],
        order: np.ndarray | None,
        learning: bool,
    ) -> Rows:
        """Encode a table. In learning, each attribute that changes is replaced in the list by its draft."""
        places = _match(table, names, len(attributes), learning)
        shape, matrix = (table.rows, len(attributes)), table.matrix
        if matrix is not None and self._numeric:
            return Rows(shape, order, matrix)

        def coder(j: int, categorical: bool = False) -> Callable[[Any], float]:
            def code(value: Any) -> float:
                value = plain(value)
                if not learning:
                    return attributes[j].encode(value)
                known = attributes[j].look_up(value)
                if known is not None:
                    return known
                if j < len(self.attributes) and attributes[j] is self.attributes[j]:
                    attributes[j] = attributes[j].draft()
                return attributes[j].admit(value, categorical)

            return code

        pairs, left = (None, places) if matrix is None else _pairs(matrix, attributes, order, coder, names)
        sources: dict[int, Source] = {}
        for j in range(len(places)) if matrix is None else left:
            column = _read(table, places[j], names, j)
            if isinstance(column, Numbers) and attributes[j].kind is None and column.array.dtype != bool:
                coder(j)(_any_number(column.array))
            if isinstance(column, Numbers) and _stays_numeric(attributes[j], column):
                if matrix is None:
                    sources[j] = column.array, None
            else:
                column = column.coded()
                codes = _translate(column, coder(j, column.categorical), order, _title(names, j))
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
            "names": self.names,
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
            if len(attributes) > MAX_COLUMNS or not isinstance(data["declared"], bool):
                raise ValueError("a field is out of range")
            schema._set_columns(names, attributes)
            schema.class_codes = _saved_codes(data["classes"], MAX_CLASSES)
            schema.classes, schema.declared = list(schema.class_codes), data["declared"]
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(f"the saved schema is damaged: {error}") from error
        return schema


def distinct_labels(y: Any) -> list[Any]:
    """The labels that learning from y would find, sorted."""
    codes: dict[Any, int] = {}
    _translate(read_labels(y), partial(admit_label, codes), None, "y")
    return sorted(codes)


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


def _title(names: list[str] | None, j: int) -> str:
    return f"column {names[j]!r}" if names else f"column {j}"


def located(error: Exception, place: str) -> Exception:
    """The same complaint, saying where."""
    return (TypeError if isinstance(error, TypeError) else ValueError)(f"{place}: {error}")


def _match(table: Table, names: list[str] | None, width: int, learning: bool) -> list[int] | range:
    """Where each of the model's columns is in the table: by name if both have names, else by position."""
    if names is None or table.names is None or names == table.names:
        if table.width != width:
            raise ValueError(
                f"X has {table.width} features, but mcdiarmid is expecting {width} features as input"
            )
        return range(width)
    index = {name: j for j, name in enumerate(table.names)}
    if absent := [name for name in names if name not in index]:
        raise ValueError(f"X lacks columns that the model has learned from: {absent!r:.200}")
    places = [index.pop(name) for name in names]
    if learning and index:
        raise ValueError(f"X has columns that earlier batches lacked: {list(index)!r:.200}")
    return places


def _read(table: Table, place: int, names: list[str] | None, j: int) -> Column:
    try:
        return table.column(place)
    except (TypeError, ValueError, OverflowError, NotImplementedError) as error:
        raise located(error, _title(names, j)) from None


def _any_number(array: np.ndarray) -> float | None:
    """Some value that is not missing, if there is one."""
    if not len(array):
        return None
    return float(array[0] if array[0] == array[0] else np.fmax.reduce(array))


def _stays_numeric(attribute: Attribute, column: Numbers) -> bool:
    return attribute.kind == "number" or (attribute.kind is None and column.array.dtype != bool)


def _translate(column: Coded, code: Callable[[Any], float], order: Any, title: str) -> np.ndarray:
    """The code for each position that the column uses, asked for in order of first appearance."""
    codes = np.zeros(len(column.values))
    for position in first_seen(column.positions, len(codes), order):
        try:
            codes[position] = code(column.values[position])
        except (TypeError, ValueError, OverflowError) as error:
            raise located(error, f"{title}, row {column.row_of(position)}") from None
    return codes


def _pairs(
    matrix: np.ndarray,
    attributes: list[Attribute],
    order: np.ndarray | None,
    coder: Callable[[int], Callable[[Any], float]],
    names: list[str] | None,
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
        code = coder(j)
        for k, value in enumerate(pairs[:, j].tolist()):
            try:
                codes[k, j] = code(native(value)) if value == value else value
            except ValueError as error:
                raise located(error, f"{_title(names, j)}, row {np.argmax(matrix[:, j] == value)}") from None
    return (pairs, codes), left


def _saved_codes(items: Any, limit: int) -> dict[Any, int]:
    codes = {from_json(item): code for code, item in enumerate(items)}
    if not isinstance(items, list) or not len(codes) == len(items) <= limit:
        raise ValueError("a list of values is too long or repeats one")
    return codes


def _saved_attribute(data: Any) -> Attribute:
    attribute = Attribute(
        data["kind"], _saved_codes(data["values"], MAX_CATEGORIES), data["overflowed"] is True
    )
    if attribute.kind not in KINDS or (attribute.codes and not attribute.categorical):
        raise ValueError(f"a column of kind {attribute.kind!r} is not valid")
    return attribute
