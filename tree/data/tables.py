"""Recognising users' tables and labels, from numpy, pandas, Polars or Arrow."""

from collections import Counter
from collections.abc import Mapping, Set
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from .columns import Coded, Numbers, from_numpy, from_objects
from .errors import UNREADABLE, DataError, DataTypeError, located

MAX_COLUMNS = 100_000
_LONG = 4096  # rows from which a pandas series repays its making


@dataclass
class InputTable:
    """A table whose columns are converted only when asked for, so an ignored one costs nothing.

    `source` is a 2-D array or a list of columns. A frame whose columns are 0, 1, ... has no `names`.
    """

    source: Any
    names: list[str] | None
    rows: int
    width: int
    grows: bool = False  # its columns are the model's, in order, and then any that the model should gain

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.width

    @property
    def matrix(self) -> np.ndarray | None:
        """The table itself, if it is one array of numbers or booleans."""
        is_matrix = isinstance(self.source, np.ndarray) and self.source.dtype.kind in "biuf"
        return self.source if is_matrix else None

    def column(self, j: int) -> Numbers | Coded:
        return read_column(self.source[:, j] if isinstance(self.source, np.ndarray) else self.source[j])


@cache
def _library(cls: Any) -> str:
    """Which table library a class comes from, without importing any."""
    found = {kind.__module__.partition(".")[0] for kind in cls.__mro__}
    return next(iter(found & {"pandas", "polars", "pyarrow", "scipy"}), "")


def _array(data: Any) -> np.ndarray:
    """As numpy, without turning a list's numbers into strings or a masked value into a real one."""
    if isinstance(data, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(data), np.array(None), data.data)
    return np.array(data, dtype=object) if isinstance(data, list | tuple) else np.asarray(data)


def read_table(X: Any) -> InputTable:
    """Recognise X, and check its shape and its names."""
    if isinstance(X, InputTable):
        return X
    library = _library(type(X))
    if library == "scipy":
        raise DataTypeError("X is sparse, and sparse input is not supported: pass X.toarray()")
    if library and len(getattr(X, "shape", ())) == 2:
        labels, source = _frame_columns(X, library)
        shape, names = (X.shape[0], len(labels)), _names(labels)
    else:
        source, names = _array(X), None
        shape = source.shape
        if not shape or isinstance(X, Mapping):
            raise DataTypeError(f"X must be an array, a list of rows or a data frame, not {type(X).__name__}")
    if len(shape) != 2:
        raise DataError(
            f"X must be 2-dimensional, with rows of equal length, but its shape is {shape}. "
            "Reshape your data: X.reshape(1, -1) is one row, and X.reshape(-1, 1) is one column"
        )
    if shape[1] == 0:
        raise DataError(f"X has 0 feature(s) (shape={shape}) while a minimum of 1 is required.")
    if shape[1] > MAX_COLUMNS:
        raise DataError(f"X has {shape[1]:,} columns; the limit is {MAX_COLUMNS:,}")
    return InputTable(source, names, *shape)


def _frame_columns(frame: Any, library: str) -> tuple[list[Any], list[Any]]:
    """The labels of a frame's columns, and the columns."""
    if library == "polars":
        return frame.columns, frame.get_columns()
    if library == "pyarrow":
        from .arrow import standard

        frame = standard(frame)
        return frame.schema.names, frame.columns
    kinds = list(set(frame.dtypes.tolist())) if len(frame) < _LONG else []
    if len(kinds) == 1 and isinstance(kinds[0], np.dtype) and kinds[0].kind in "biuf":
        return frame.columns.tolist(), list(frame.to_numpy().T)
    return frame.columns.tolist(), [series for _, series in frame.items()]


def _names(labels: list[Any]) -> list[str] | None:
    names = list(map(str, labels))
    if len(set(names)) == len(names):
        return None if labels == list(range(len(labels))) else names
    if any(isinstance(label, str) for label in labels):
        raise DataError(f"X has more than one column named {Counter(names).most_common(1)[0][0]!r}")
    return None


def read_labels(y: Any, argument: str = "y") -> Coded:
    """A sequence of labels, or a table of one column."""
    if isinstance(y, Coded):
        return y
    if y is None:
        raise DataError(f"learning requires {argument} to be passed, but the target {argument} is None")
    if not _library(type(y)):
        y = _array(list(y) if isinstance(y, Set | range) else y)
    shape = getattr(y, "shape", None)
    if shape is not None and shape[1:] != (1,) and len(shape) != 1:
        raise DataError(f"{argument} should be a 1d array, with one label a row, but its shape is {shape}")
    try:
        column = read_column(y) if shape is None or len(shape) == 1 else read_table(y).column(0)
    except UNREADABLE as error:
        raise located(error, argument=argument) from None
    if isinstance(column, Numbers) and column.times:
        reason = f"{argument} holds times, but a label must be a string, a number or a boolean"
        raise DataTypeError(reason, argument=argument)
    return column.coded()


def read_column(data: Any) -> Numbers | Coded:
    """One column, from numpy, pandas, Polars or Arrow."""
    if isinstance(data, np.ndarray):
        return from_numpy(data)
    library = _library(type(data))
    if library == "pandas":
        return _from_pandas(data)
    from .arrow import from_arrow, standard

    if library != "polars":
        return from_arrow(data)
    if data.dtype.is_object():
        return from_objects(data.to_list())
    return from_arrow(standard(data.to_frame("").to_arrow())[0])


def _from_pandas(data: Any) -> Numbers | Coded:
    """A series, an index, or the array of either."""
    kind = data.dtype
    if kind == np.object_ and len(data) and isinstance(data.array[0], str):
        positions, values = data.factorize()
        return Coded(positions, values.tolist())
    if isinstance(kind, np.dtype) or kind.name.startswith(("Sparse", "interval")):
        return from_numpy(data.to_numpy())
    array = getattr(data, "array", data)
    if kind.name == "category":
        return Coded(array.codes, array.categories.tolist(), categorical=True)
    import pyarrow as pa

    from .arrow import from_arrow

    return from_arrow(pa.array(array))
