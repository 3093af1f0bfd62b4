"""Knowing rows again: those that an earlier call has counted, and the first that `fit` has learned.

A *checksum* is the sum of some rows' hashes, in any order. It guards against accidents, and no more.
"""

import zlib
from collections.abc import Iterable
from dataclasses import replace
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


def hashes(schema: Schema, rows: EncodedRows, y: Array, classes: list[Any]) -> Array:
    """Each row's, with its label. They go by values, since codes change as a model learns."""
    coded = {j: (rows.sources[j][0], _numbers(v)) for j, v in rows.values.items() if schema.categorical[j]}
    rows, found = replace(rows, sources=rows.sources | coded), []
    factors = np.random.PCG64(0).random_raw(rows.shape[1]) | np.uint64(1)
    for span in rows.spans():
        bits = rows.block(span).view(np.uint64) ^ _MISSING
        found.append((bits ^ bits >> 32) @ factors)
    mixed = np.concatenate([factors[:0], *found]) + _numbers(classes).astype(np.uint64)[y]
    for _ in range(2):
        mixed = (mixed ^ mixed >> 32) * factors[0]
    return mixed ^ mixed >> 32


def noted(state: Members, hashed: Array, learned: bool = False) -> Members:
    """The members `holdout.*`, with the checksum of these rows."""
    new = {"holdout.checksum": int(hashed.sum()) % HUGE, "holdout.rows": NONE if learned else len(hashed)}
    return state | {name: np.append(state[name], value) for name, value in new.items()}


def first_new(state: Members, hashed: Array) -> int:
    """Where the rows begin that no earlier call has counted."""
    sums, start = np.append(np.uint64(0), hashed.cumsum()), 0
    checksums, rows = state["holdout.checksum"].astype(np.uint64), state["holdout.rows"].astype(np.int64)
    while True:
        stops = start + np.where(rows == NONE, OPENING, rows)
        same = (stops < len(sums)) & ((sums.take(stops, mode="clip") - sums[start]) % HUGE == checksums)
        if (rows[same] == NONE).any():
            raise DataError("the model has learned these rows, and only others can certify it")
        if stops[same].max(initial=start) == start:
            return start
        start = int(stops[same].max())
