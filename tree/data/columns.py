"""The two forms of a column, whatever library made it. Nothing here knows what a model has seen."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .errors import DataError
from .values import seconds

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
    """Integers or floats, with NaN for missing."""

    array: np.ndarray
    exact: Any = None  # makes the coded form, where making room for NaN may have rounded integers
    times: str | None = None  # one of TIME_KINDS, or "period"

    def coded(self) -> Coded:
        if self.exact:
            return self.exact()
        array = np.ascontiguousarray(self.array)
        low, high = (array.min().item(), array.max().item()) if len(array) else (0, 0)
        if high - low < _DENSE_RANGE and low > -(2**30) and high < 2**30:
            whole = array.astype(np.int32)
            if array.dtype.kind != "f" or np.array_equal(whole, array):
                if low:
                    whole -= int(low)
                return Coded(whole, np.arange(int(low), int(high) + 1).astype(array.dtype).tolist())
        values, positions = np.unique(array, return_inverse=True)
        return Coded(positions, values.tolist())


def from_numpy(array: np.ndarray) -> Numbers | Coded:
    kind = array.dtype.kind
    if kind == "c":
        raise DataError("Complex data not supported")
    if kind in "biuf":
        return Coded(array, [False, True]) if kind == "b" else Numbers(array)
    if kind in "mM":
        return Numbers(seconds(array), times="datetime" if kind == "M" else "duration")
    return from_objects(array.tolist())


def from_objects(items: list[Any]) -> Numbers | Coded:
    if set(map(type, items)) <= {float, int, np.float64, type(None)}:
        return Numbers(np.array(items, dtype=np.float64), exact=lambda: _distinct(items))
    return _distinct(items)


def _distinct(items: list[Any]) -> Coded:
    try:
        position = {value: i for i, value in enumerate(dict.fromkeys(items))}
    except TypeError:  # a list, say: the schema refuses it, and names its row
        return Coded(np.arange(len(items)), items)
    return Coded(np.fromiter(map(position.__getitem__, items), np.int32, len(items)), list(position))
