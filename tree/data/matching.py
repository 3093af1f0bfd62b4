"""Which of a table's columns is which of a model's, and which the user has declared categorical."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from .errors import DataError, DataTypeError
from .tables import InputTable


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


def declared_columns(declaration: Any, names: list[str] | None, width: int) -> Sequence[int]:
    """The indices of the columns that a declaration chooses."""
    if declaration == "all":
        return range(width)
    if declaration and isinstance(declaration[0], bool):
        if len(declaration) != width:
            raise ValueError(f"categorical has {len(declaration)} flags, but X has {width} columns")
        return np.flatnonzero(declaration).tolist()
    index = {name: j for j, name in enumerate(names or ())}
    chosen = [index.get(item, width) if isinstance(item, str) else item for item in declaration]
    for item, j in zip(declaration, chosen, strict=True):
        if not -width <= j < width:
            raise ValueError(f"categorical names the column {item!r}, which X does not have")
    return chosen


def numbered(width: int) -> list[str]:
    """The names of columns that have none."""
    return list(map(str, range(width)))


def by_position(table: InputTable, names: list[str] | None) -> bool:
    """Whether only one of a table and a model has names, and they say nothing of where the columns are."""
    if (names is None) == (table.names is None):
        return False
    named, is_array = names or table.names or [], isinstance(table.source, np.ndarray)
    return named != numbered(len(named)) if is_array else set(named) != set(numbered(len(named)))


def match(table: InputTable, names: list[str] | None, width: int, learning: bool) -> Sequence[int]:
    """Where each of a model's columns is in a table."""
    if names == table.names or names is None or table.names is None:
        if table.width != width:
            raise DataError(
                f"X has {table.width} features, but mcdiarmid is expecting {width} features as input"
            )
        if names == table.names or by_position(table, names):
            return range(width)
    names = names or numbered(width)
    index = {name: j for j, name in enumerate(table.names or numbered(width))}
    if absent := [name for name in names if name not in index]:
        raise DataError(f"X lacks columns that the model has learned from: {absent!r:.200}")
    places = [index.pop(name) for name in names]
    if learning and index:
        raise DataError(f"X has columns that earlier batches lacked: {list(index)!r:.200}")
    return places


def by_name(x: Any) -> Mapping[str, Any]:
    """A record with names for keys: x itself, if it has only those."""
    if type(x) is not dict and not isinstance(x, Mapping):
        raise DataTypeError(f"x must be a dict, not {type(x).__name__}")
    if set(map(type, x)) <= {str}:
        return x
    named = {str(key): value for key, value in x.items()}
    if len(named) < len(x):
        raise DataError(f"two keys of x have the same name, as 1 and '1' would: {list(x)!r:.200}")
    return named
