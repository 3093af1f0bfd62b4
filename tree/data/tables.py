"""Users' tables, whatever library made them, as columns of two forms.

`Numbers` is a numeric array. `Coded` is a list of distinct values and each row's position in it.
Nothing here knows what a model has seen: that is the schema's job.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from .errors import DataError, DataTypeError
from .values import seconds

MAX_COLUMNS = 100_000
_LONG = 4096  # rows from which our own encoder of strings repays its table, and a pandas series its making
_DENSE_RANGE = 1024  # whole numbers this close together are their own positions, with no sorting


@dataclass
class Coded:
    """Row i holds `values[positions[i]]`, or nothing where that is -1. Some values may be unused."""

    positions: np.ndarray
    values: list[Any]
    categorical: bool = False  # the column's own type says so

    def __post_init__(self) -> None:
        self.positions = np.ascontiguousarray(self.positions, np.int32)

    def __len__(self) -> int:
        return len(self.positions)

    def coded(self) -> "Coded":
        return self

    def row_of(self, position: int) -> int:
        return int(np.argmax(self.positions == position))


@dataclass
class Numbers:
    """Numbers or booleans, with NaN for missing."""

    array: np.ndarray
    exact: Any = None  # the source, where making room for NaN may have rounded its integers
    times: bool = False

    def __len__(self) -> int:
        return len(self.array)

    def coded(self) -> Coded:
        array = self.array
        if self.exact is not None:
            return _distinct(self.exact) if isinstance(self.exact, list) else _dictionary(self.exact)
        if array.dtype == bool:
            return Coded(array, [False, True])
        array = np.ascontiguousarray(array)
        low, high = (array.min().item(), array.max().item()) if len(array) else (0, 0)
        if high - low < _DENSE_RANGE and low > -(2**30) and high < 2**30:
            whole = array.astype(np.int32)
            if array.dtype.kind != "f" or np.array_equal(whole, array):
                if low:
                    whole -= int(low)
                return Coded(whole, np.arange(int(low), int(high) + 1).astype(array.dtype).tolist())
        values, positions = np.unique(array, return_inverse=True)
        return Coded(positions, values.tolist())


Column = Numbers | Coded


@dataclass
class Table:
    """A table whose columns are converted only when asked for, so an ignored one costs nothing."""

    source: Any
    names: list[str] | None
    rows: int
    width: int
    grows: bool = False  # its columns are the model's, in order, and then any that the model should gain

    @property
    def matrix(self) -> np.ndarray | None:
        """The table itself, if it is one array of numbers or booleans."""
        is_matrix = isinstance(self.source, np.ndarray) and self.source.dtype.kind in "biuf"
        return self.source if is_matrix else None

    def column(self, j: int) -> Column:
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


def read_table(X: Any) -> Table:
    """Recognise X, and check its shape and its names."""
    if isinstance(X, Table):
        return X
    library = _library(type(X))
    if library == "scipy":
        raise DataTypeError("X is sparse, and sparse input is not supported: pass X.toarray()")
    if library and len(getattr(X, "shape", ())) == 2:
        _check_width(X.shape)
        if library == "pandas":
            names, source = X.columns.tolist(), _pandas_columns(X)
        else:
            names, source = (
                (X.columns, X.get_columns()) if library == "polars" else (X.schema.names, X.columns)
            )
        names = [str(name) for name in names] if any(isinstance(name, str) for name in names) else None
        if names and len(set(names)) < len(names):
            raise DataError(f"X has more than one column named {Counter(names).most_common(1)[0][0]!r}")
        return Table(source, names, *X.shape)
    array = _array(X)
    if array.ndim == 0 or isinstance(X, Mapping):
        raise DataTypeError(f"X must be an array, a list of rows or a data frame, not {type(X).__name__}")
    if array.ndim != 2:
        raise DataError(
            f"X must be 2-dimensional, with rows of equal length, but its shape is {array.shape}. "
            "Reshape your data: X.reshape(1, -1) is one row, and X.reshape(-1, 1) is one column"
        )
    _check_width(array.shape)
    return Table(array, None, *array.shape)


def _pandas_columns(frame: Any) -> list[Any]:
    """Making a series takes as long as copying thousands of numbers, so a short frame of them is an array."""
    if len(frame) < _LONG:
        kind, *others = set(frame.dtypes.tolist())
        if not others and isinstance(kind, np.dtype) and kind.kind in "biuf":
            return list(frame.to_numpy().T)
    return [series for _, series in frame.items()]


def _check_width(shape: tuple[int, ...]) -> None:
    if shape[1] == 0:
        raise DataError(f"X has 0 feature(s) (shape={shape}) while a minimum of 1 is required.")
    if shape[1] > MAX_COLUMNS:
        raise DataError(f"X has {shape[1]:,} columns; the limit is {MAX_COLUMNS:,}")


def read_labels(y: Any, what: str = "y") -> Coded:
    """A sequence of labels, or a table of one column."""
    if isinstance(y, Coded):
        return y
    if y is None:
        raise DataError(f"learning requires {what} to be passed, but the target {what} is None")
    if not _library(type(y)):
        y = _array(list(y) if isinstance(y, set | frozenset | range) else y)
    shape = getattr(y, "shape", None)
    if shape is not None and shape[1:] != (1,) and len(shape) != 1:
        raise DataError(f"{what} should be a 1d array, with one label a row, but its shape is {shape}")
    column = read_column(y) if shape is None or len(shape) == 1 else read_table(y).column(0)
    if isinstance(column, Numbers) and column.times:
        raise DataTypeError(f"{what} holds times, but a label must be a string, a number or a boolean")
    return column.coded()


def read_column(data: Any) -> Column:
    """One column, from numpy, pandas, Polars or Arrow."""
    if isinstance(data, np.ndarray):
        return _from_numpy(data)
    library = _library(type(data))
    if library == "polars":
        return _from_objects(data.to_list()) if data.dtype.is_object() else _from_arrow(data.to_arrow())
    if library != "pandas":
        return _from_arrow(data)
    if data.dtype.name == "category":
        return Coded(data.array.codes, data.array.categories.tolist(), categorical=True)
    if data.dtype == object and len(data) and isinstance(data.array[0], str):
        positions, values = data.factorize()
        return Coded(positions, values.tolist())
    if isinstance(data.dtype, np.dtype) or data.dtype.name.startswith("Sparse"):
        return _from_numpy(data.to_numpy())
    import pyarrow as pa

    return _from_arrow(pa.array(data.array))


def _from_numpy(array: np.ndarray) -> Column:
    kind = array.dtype.kind
    if kind == "c":
        raise DataError("Complex data not supported")
    if kind in "biuf":
        return Numbers(array)
    return Numbers(seconds(array), times=True) if kind in "mM" else _from_objects(array.tolist())


def _from_objects(items: list[Any]) -> Column:
    if set(map(type, items)) <= {float, int, np.float64, type(None)}:
        return Numbers(np.array(items, dtype=np.float64), exact=items)
    return _distinct(items)


def _distinct(items: list[Any]) -> Coded:
    try:
        position = {value: i for i, value in enumerate(dict.fromkeys(items))}
    except TypeError:  # a list, say: the schema refuses it, and names its row
        return Coded(np.arange(len(items)), items)
    return Coded(np.fromiter(map(position.__getitem__, items), np.int32, len(items)), list(position))


def _from_arrow(array: Any) -> Column:
    import pyarrow as pa

    kind, types = array.type, pa.types
    if types.is_dictionary(kind):
        return _dictionary(array, categorical=True)
    if types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType):
        return _from_objects(array.to_pylist())
    if types.is_null(kind):
        return Numbers(np.full(len(array), np.nan))
    if types.is_decimal(kind):  # through text, which rounds correctly; Arrow's direct cast does not
        array = array.cast(pa.string()).cast(pa.float64())
    elif types.is_integer(kind) and array.null_count:
        return Numbers(array.to_numpy(zero_copy_only=False), exact=array)
    elif not types.is_primitive(kind) or (types.is_boolean(kind) and array.null_count):
        return _dictionary(array)
    return _from_numpy(array.to_numpy(zero_copy_only=False))


def _dictionary(array: Any, categorical: bool = False) -> Coded:
    import pyarrow as pa

    if array.type in (pa.string(), pa.large_string()) and len(array) >= _LONG:
        from .strings import encode

        array = array.chunk(0) if isinstance(array, pa.ChunkedArray) and array.num_chunks == 1 else array
        if isinstance(array, pa.Array) and (encoded := encode(array)):
            if array.null_count:
                encoded[0][array.is_null().to_numpy(zero_copy_only=False)] = -1
            return Coded(*encoded)
    if not categorical:
        array = array.dictionary_encode()
    if isinstance(array, pa.ChunkedArray):
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    positions = array.indices.cast(pa.int32()).fill_null(-1) if array.null_count else array.indices
    return Coded(positions.to_numpy(), array.dictionary.to_pylist(), categorical)
