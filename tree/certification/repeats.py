"""Knowing rows again: those that an earlier call has counted, and the first that were learned.

A *checksum* is the sum of some rows' hashes, in any order. It guards against accidents, and no more.
"""

import zlib
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np

from ..data.blocks import EncodedRows
from ..data.errors import DataError
from ..data.schema import Schema
from ..state.format import HUGE, NONE, Members

Array = np.ndarray
OPENING = 100  # rows by which a learned table is known
_MISSING = np.array(np.nan).view(np.uint64)


def _numbers(values: Iterable[Any]) -> Array:
    return np.array([zlib.crc32(ascii(str(value)).encode()) for value in values], float)


def _by_value(positions: Array, values: list[Any]) -> tuple[Array, Array]:
    return positions, _numbers(values[: int(positions.max(initial=0)) + 1])


@lru_cache(4)
def _factors(columns: int) -> Array:
    return np.random.PCG64(0).random_raw(columns) | np.uint64(1)


def hashes(schema: Schema, rows: EncodedRows, y: Array, classes: list[Any]) -> Array:
    """Of each of the table's first rows, with its label in y. They go by values, since codes change."""
    n = len(y)
    categorical = schema.categorical
    coded = {j: _by_value(rows.sources[j][0][:n], v) for j, v in rows.values.items() if categorical[j]}
    matrix = None if rows.matrix is None else rows.matrix[:n]
    rows = EncodedRows((n, rows.shape[1]), None, matrix, rows.sources | coded, rows.flips)
    factors = _factors(rows.shape[1])
    mixed = _numbers(classes).astype(np.uint64)[y]
    for span in rows.spans():
        bits = rows.block(span).view(np.uint64) ^ _MISSING
        mixed[span] += (bits ^ bits >> 32) @ factors
    for _ in range(2):
        mixed = (mixed ^ mixed >> 32) * factors[0]
    return mixed ^ mixed >> 32


def noted(state: Members, hashed: Array, learned: bool = False) -> Members:
    """The members `holdout.*`, with the checksum of these rows."""
    new = {"holdout.checksum": int(hashed.sum()) % HUGE, "holdout.rows": NONE if learned else len(hashed)}
    return state | {name: np.append(state[name], value) for name, value in new.items()}


def first_new(state: Members, hashed: Array) -> int:
    """Where the rows begin that no earlier call has counted."""
    sums = np.append(np.uint64(0), hashed.cumsum())
    checksums = state["holdout.checksum"].astype(np.uint64)
    rows = state["holdout.rows"].astype(np.int64)
    start = 0
    while True:
        stops = start + np.where(rows == NONE, OPENING, rows)
        same = (stops < len(sums)) & ((sums.take(stops, mode="clip") - sums[start]) % HUGE == checksums)
        if (rows[same] == NONE).any():
            raise DataError("the model has learned these rows, and only others can certify it")
        if stops[same].max(initial=start) == start:
            return start
        start = int(stops[same].max())
