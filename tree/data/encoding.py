"""Encoding a table's columns, given a *coder*: the function from a column and one value to its code.

The coder is asked once for each distinct value, in order of first appearance.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..jit.compilation import kernel
from .attributes import Attribute
from .blocks import IN_ORDER, ColumnSource, EncodedRows, frozen, up_to
from .columns import Coded, Numbers
from .errors import UNREADABLE, located
from .tables import InputTable

Coder = Callable[[int, Any, bool], float]  # the flag says that the column's own type is categorical
_HEAD = 256  # rows that usually show both values of a binary column


@kernel
def _first_seen(positions: np.ndarray, order: np.ndarray, seen: np.ndarray, out: np.ndarray) -> int:
    found = 0
    for i in range(len(positions)):
        position = positions[order[i] if len(order) else i]
        if position >= 0 and not seen[position]:
            seen[position] = True
            out[found] = position
            found += 1
            if found == len(out):
                break
    return found


def translate(column: Coded, code: Coder, j: int, order: np.ndarray | None) -> np.ndarray:
    """The code of each position that column j uses."""
    values, categorical = column.values, column.categorical
    codes, used = [0.0] * len(values), np.empty(len(values), np.int32)
    rows = IN_ORDER if order is None else frozen(order)
    found = _first_seen(frozen(column.positions), rows, np.zeros(len(used), bool), used)
    for position in used[:found].tolist():
        try:
            codes[position] = code(j, values[position], categorical)
        except UNREADABLE as error:
            raise located(error, row=column.row_of(position)) from None
    return np.array(codes, np.float64)


def encode_table(
    table: InputTable,
    places: Sequence[int],
    attributes: list[Attribute],
    names: list[str] | None,
    code: Coder,
    order: np.ndarray | None,
) -> EncodedRows:
    """The rows of a table in which column j is at `places[j]`."""
    matrix, left, flips = table.matrix, range(len(places)), None
    if matrix is not None:
        left = [j for j in left if attributes[j].kind != "number"]
        matrix, flips, left = _flipped(matrix, left, attributes, code, order)
    sources: dict[int, ColumnSource] = {}
    values: dict[int, list[Any]] = {}
    for j in left:
        try:
            column = table.column(places[j])
            if isinstance(column, Numbers) and not attributes[j].categorical:
                if attributes[j].kind is None and table.rows:  # any value that is not missing sets the kind
                    first = column.array[0]
                    code(j, float(first if first == first else np.fmax.reduce(column.array)), False)
                    attributes[j].time = attributes[j].kind and column.times
                if matrix is None:
                    sources[j] = column.array, None
            else:
                column = column.coded()
                sources[j], values[j] = (column.positions, translate(column, code, j, order)), column.values
        except UNREADABLE as error:
            raise located(error, names[j] if names else j, getattr(error, "row", None)) from None
    return EncodedRows((table.rows, len(places)), order, matrix, sources, flips, values)


def _flipped(
    matrix: np.ndarray, left: list[int], attributes: list[Attribute], code: Coder, order: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray | None, list[int]]:
    """The fast path for categories in a matrix of zeros and ones, where a code is the value or its opposite.

    Returns the matrix as bytes, which columns to flip, and the columns that are still to be encoded.
    """
    is_bool = matrix.dtype == bool
    wanted = [j for j in left if is_bool or attributes[j].categorical]
    if not (wanted and len(matrix) and (is_bool or (matrix.dtype.kind != "f" and up_to(matrix, 1)))):
        return matrix, None, left
    bits = matrix.view(np.uint8) if is_bool else matrix.astype(np.uint8, copy=False)
    first = bits[0 if order is None else order[0]]
    varies = (bits[:_HEAD] != first).any(axis=0)
    if not varies[wanted].all():
        varies = bits.min(axis=0) != bits.max(axis=0)
    values, flips, done = np.arange(2).astype(matrix.dtype).tolist(), np.zeros(len(first), np.uint8), set()
    for j, bit, both in zip(wanted, first[wanted].tolist(), varies[wanted].tolist(), strict=True):
        try:
            codes = code(j, values[bit], False), both and code(j, values[1 - bit], False)
        except UNREADABLE:  # the general path names the row
            break
        if codes[0] in (0, 1) and (not both or codes[1] == 1 - codes[0]):
            flips[j] = codes[0] != bit
            done.add(j)
    return bits, flips if flips.any() else None, [j for j in left if j not in done]
