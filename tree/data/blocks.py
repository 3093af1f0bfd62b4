"""Encoded rows, handed to the core a block at a time so that conversion stays in the cache.

A block comes from a *matrix* (one 2-D array), from *sources* (separate columns), or from a matrix with
sources written over some of its columns.
"""

import copy
import math
from typing import Any

import numpy as np

from ..jit.compilation import inline, kernel
from ..jit.memory import load

ColumnSource = tuple[np.ndarray, np.ndarray | None]  # numbers and None, or positions and each one's code

_SCAN_CELLS = 32_768
_CACHED, _COPIED = 1 << 24, 1 << 30  # bytes: of a table that the caches hold, and the most that are copied
_TILE = 128  # rows that are gathered together, so that they stay in the nearest cache
_DTYPES = [np.dtype(name) for name in ("f8", "i8", "f4", "i4", "i2", "i1", "u1")]
_F8, _I8, _F4, _I4, _I2, _I1, _U1, _CODED = range(8)


def frozen(array: np.ndarray) -> np.ndarray:
    """A read-only view: numba would otherwise compile a kernel for both kinds of array."""
    view = array.view()
    view.setflags(write=False)
    return view


IN_ORDER = frozen(np.empty(0, np.int64))


@inline
def _fill(
    column: np.ndarray, source: np.ndarray, order: np.ndarray, start: int, scalar: Any, coded: bool
) -> None:
    base, stride, codes = source[2], source[3], source[4]
    for i in range(len(column)):
        value = load(base + stride * (order[start + i] if len(order) else start + i), scalar)
        if coded:
            column[i] = load(codes + 8 * int(value), np.float64) if value >= 0 else np.nan
        else:
            column[i] = value


@kernel
def _gather(layout: np.ndarray, order: np.ndarray, start: int, out: np.ndarray) -> None:
    for at in range(0, len(out), _TILE):
        for j in range(len(layout)):
            kind, place = layout[j, 1], (out[at : at + _TILE, layout[j, 0]], layout[j], order, start + at)
            if kind == _F8:  # a loop for each type is twice as fast as one that asks
                _fill(*place, np.float64, False)
            elif kind == _CODED:
                _fill(*place, np.int32, True)
            elif kind == _I8:
                _fill(*place, np.int64, False)
            elif kind == _F4:
                _fill(*place, np.float32, False)
            elif kind == _I4:
                _fill(*place, np.int32, False)
            elif kind == _I2:
                _fill(*place, np.int16, False)
            elif kind == _I1:
                _fill(*place, np.int8, False)
            else:
                _fill(*place, np.uint8, False)


def up_to(integers: np.ndarray, top: int) -> bool:
    """Whether all are from 0 to `top`, in one pass: seen as unsigned, a negative one is above any other."""
    highest = integers.view(integers.dtype.str.replace("i", "u")).max(initial=0)
    return highest <= min(top, np.iinfo(integers.dtype).max)


class Rows:
    """A table in the core's encoding. `copy.copy` gives another thread a buffer of its own.

    `flips` marks the columns of a matrix of bytes in which 0 and 1 change places.
    """

    def __init__(
        self,
        shape: tuple[int, int],
        order: np.ndarray | None = None,
        matrix: np.ndarray | None = None,
        sources: dict[int, ColumnSource] | None = None,
        flips: np.ndarray | None = None,
    ) -> None:
        self.shape, self._order, self._flips = shape, order, flips
        self._matrix: Any = matrix
        self._buffer = np.empty((0, shape[1]))
        self.in_bytes = matrix is not None and matrix.dtype.char in "?B" and not sources
        self._alive, layout = [], []  # the layout holds bare addresses, so their arrays are kept here
        for j, (array, codes) in (sources or {}).items():
            array = array if array.dtype in _DTYPES else array.astype(np.float64)
            kind, table = (_DTYPES.index(array.dtype), 0) if codes is None else (_CODED, codes.ctypes.data)
            self._alive.append((array, codes))
            layout.append((j, kind, array.ctypes.data, array.strides[0], table))
        self._layout = np.array(layout, np.int64)

    def __len__(self) -> int:
        return self.shape[0]

    def __copy__(self) -> "Rows":
        twin = object.__new__(Rows)
        vars(twin).update(vars(self), _buffer=self._buffer[:0])
        return twin

    def __reduce__(self) -> Any:
        raise TypeError("Rows point into this process's memory and cannot be pickled")

    def lie_as(self, *kinds: type) -> bool:
        """Whether the rows are already one matrix that a kernel can read, of one of these types."""
        matrix = self._matrix  # there is one if there are no sources
        as_given = not self._alive and self._order is None and self._flips is None
        return as_given and matrix.dtype in kinds and matrix.flags.c_contiguous and matrix.flags.aligned

    def _piece(self, start: int, stop: int) -> np.ndarray:
        matrix, rows = self._matrix, slice(start, stop) if self._order is None else self._order[start:stop]
        by_take = self._order is not None and matrix.flags.carray  # of any other, take copies the whole
        piece = matrix.take(rows, axis=0) if by_take else matrix[rows]
        return piece if self._flips is None else piece ^ self._flips

    def block(self, start: int, stop: int) -> np.ndarray:
        """These rows as C-contiguous float64: a view of the input, or a buffer that the next call reuses."""
        start, stop, _ = slice(start, stop).indices(len(self))
        piece = None if self._matrix is None else self._piece(start, stop)
        if piece is not None and not self._alive and piece.dtype == np.float64 and piece.flags.carray:
            return piece
        if len(self._buffer) < stop - start:
            self._buffer = np.empty((stop - start, self.shape[1]))
        out = self._buffer[: max(0, stop - start)]
        if piece is not None:
            np.copyto(out, piece)
        if self._alive:
            _gather(self._layout, IN_ORDER if self._order is None else frozen(self._order), start, out)
        return out

    def lean_block(self, start: int, stop: int) -> np.ndarray:
        """As `block`, but in bytes, which the core counts faster, if the table's integers fit."""
        if self._alive or self._matrix.dtype.kind == "f":
            return self.block(start, stop)
        piece = self._piece(start, stop)
        if self.in_bytes:
            return frozen(np.ascontiguousarray(piece.view(np.uint8)))
        return np.ascontiguousarray(piece, np.uint8 if up_to(piece, 255) else np.float64)

    def prediction_block(self, start: int, stop: int) -> np.ndarray:
        """As `lean_block`, but float32 stays as it is: a prediction reads too little to repay converting."""
        return self._matrix[start:stop] if self.lie_as(np.float32) else self.lean_block(start, stop)

    def row_major(self) -> "Rows":
        """The same rows, from a copy that lies by row if they are shuffled and that costs little memory.

        Otherwise each value of a large table would be a separate wait for memory.
        """
        if self._order is None:
            return self
        twin = copy.copy(self)
        if self._matrix is not None:
            if _CACHED < self._matrix.nbytes <= _COPIED:
                twin._matrix = np.ascontiguousarray(self._matrix)
            return twin
        if not _CACHED < 8 * math.prod(self.shape) <= min(_COPIED, 2 * sum(a.nbytes for a, _ in self._alive)):
            return self
        twin._order, matrix, step = None, np.empty(self.shape), _SCAN_CELLS // self.shape[1] + _TILE
        for at in range(0, len(self), step):
            matrix[at : at + step] = twin.block(at, at + step)
        return Rows(self.shape, self._order, matrix)
