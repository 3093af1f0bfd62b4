"""Encoded rows, handed to the core a block at a time so that conversion stays in the cache.

A block comes from a *matrix* (one 2-D array), from *sources* (separate columns), or from a matrix with
sources written over some of its columns. A categorical column of a matrix that holds at most two
values, its *pair*, is recoded by comparison, which vectorises; any other becomes a source.
"""

import copy
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..jit.compilation import inline, kernel
from ..jit.memory import load
from .errors import UNREADABLE, located
from .tables import Coded

Source = tuple[np.ndarray, np.ndarray | None]  # numbers and None, or positions and each one's code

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


_IN_ORDER = frozen(np.empty(0, np.int64))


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


@kernel
def _recode(block: np.ndarray, pairs: np.ndarray, codes: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(block)):
        for j in range(block.shape[1]):
            x, first, second = np.float64(block[i, j]), codes[0, j], codes[1, j]
            other = second if x == pairs[1, j] else x
            out[i, j] = first if x == pairs[0, j] else other


@kernel
def _extend_pairs(block: np.ndarray, pairs: np.ndarray, is_pair: np.ndarray) -> None:
    for i in range(len(block)):
        news = 0
        for j in range(block.shape[1]):
            x = np.float64(block[i, j])
            news |= is_pair[j] & (x == x) & (x != pairs[0, j]) & (x != pairs[1, j])
        for j in range(block.shape[1] if news else 0):
            x = np.float64(block[i, j])
            if is_pair[j] and x == x and x != pairs[0, j] and x != pairs[1, j]:
                if np.isnan(pairs[1, j]) and abs(x) < 2.0**53:
                    pairs[0 if np.isnan(pairs[0, j]) else 1, j] = x
                else:
                    is_pair[j] = 0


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


@kernel
def _look_up(codes: np.ndarray, positions: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(positions)):
        out[i] = codes[positions[i]] if positions[i] >= 0 else -1


def look_up(codes: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Each position's code as int32, or -1 for none, without numpy's copy of the positions in 64 bits."""
    out = np.empty(len(positions), np.int32)
    _look_up(codes.astype(np.int32), frozen(positions), out)
    return out


def translate(
    column: Coded,
    code: Callable[[Any], float],
    order: np.ndarray | None,
    name: str | int | None = None,
    argument: str = "X",
) -> np.ndarray:
    """The code for each position that a column uses, asked for in order of first appearance."""
    codes, used = np.zeros(len(column.values)), np.empty(len(column.values), np.int32)
    rows = _IN_ORDER if order is None else frozen(order)
    found = _first_seen(frozen(column.positions), rows, np.zeros(len(used), bool), used)
    for position in used[:found].tolist():
        try:
            codes[position] = code(column.values[position])
        except UNREADABLE as error:
            raise located(error, name, column.row_of(position), argument) from None
    return codes


def _piece(matrix: np.ndarray, order: np.ndarray | None, start: int, stop: int) -> np.ndarray:
    if order is None:
        return matrix[start:stop]
    rows = order[start:stop]
    return matrix.take(rows, axis=0) if matrix.flags.carray else matrix[rows]  # else take copies it all


def _up_to(integers: np.ndarray, top: int) -> bool:
    """Whether all are from 0 to `top`, in one pass: seen as unsigned, a negative one is above any other."""
    highest = integers.view(integers.dtype.str.replace("i", "u")).max(initial=0)
    return highest <= min(top, np.iinfo(integers.dtype).max)


def _for_kernel(piece: np.ndarray) -> np.ndarray:
    """Bytes or float64: the two types that the pair kernels are compiled for."""
    piece = piece.view(np.uint8) if piece.dtype.char in "?B" else piece.astype(np.float64, copy=False)
    return frozen(np.ascontiguousarray(piece))


def find_pairs(matrix: np.ndarray, wanted: np.ndarray, order: np.ndarray | None) -> tuple[np.ndarray, ...]:
    """Each column's first two values (NaN where it has fewer), and which wanted columns have no third."""
    pairs, is_pair = np.full((2, matrix.shape[1]), np.nan), wanted.astype(np.int64)
    step = max(1, _SCAN_CELLS // matrix.shape[1])
    # Integers from 0 to 1 hold no third value, and numpy finds that out faster than the kernel.
    binary = matrix.dtype == bool or (matrix.dtype.kind in "iu" and _up_to(matrix, 1))
    for start in range(0, len(matrix), step):
        _extend_pairs(_for_kernel(_piece(matrix, order, start, start + step)), pairs, is_pair)
        if not is_pair.any() or (binary and not np.isnan(pairs[1, wanted]).any()):
            break
    return pairs, is_pair.astype(bool)


class Rows:
    """A table in the core's encoding. `copy.copy` gives another thread a buffer of its own."""

    def __init__(
        self,
        shape: tuple[int, int],
        order: np.ndarray | None = None,
        matrix: np.ndarray | None = None,
        pairs: tuple[np.ndarray, np.ndarray] | None = None,
        sources: dict[int, Source] | None = None,
    ) -> None:
        self.shape, self._order, self._matrix, self._pairs = shape, order, matrix, pairs
        self._buffer = np.empty((0, shape[1]))
        small = matrix is not None and matrix.dtype.char in "?B" and not sources
        self.in_bytes = small and (pairs is None or not (pairs[1] > 255).any())
        self._alive, layout = [], []  # the layout holds bare addresses, so their arrays are kept here
        for j, (array, codes) in (sources or {}).items():
            array = array if array.dtype in _DTYPES else array.astype(np.float64)
            kind, table = (_DTYPES.index(array.dtype), 0) if codes is None else (_CODED, codes.ctypes.data)
            self._alive.append((array, codes))
            layout.append((j, kind, array.ctypes.data, array.strides[0], table))
        self._layout = np.array(layout, np.int64)

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def _plain(self) -> bool:
        """Whether the rows are a matrix that needs no recoding."""
        return self._matrix is not None and self._pairs is None and not self._alive

    def lie_as(self, *kinds: type) -> bool:
        """Whether the rows are already one matrix that a kernel can read, of one of these types."""
        matrix: Any = self._matrix
        as_given = self._plain and self._order is None
        return as_given and matrix.dtype in kinds and matrix.flags.c_contiguous and matrix.flags.aligned

    def __copy__(self) -> "Rows":
        twin = Rows(self.shape, self._order, self._matrix, self._pairs)
        twin._alive, twin._layout, twin.in_bytes = self._alive, self._layout, self.in_bytes
        return twin

    def __reduce__(self) -> Any:
        raise TypeError("Rows point into this process's memory and cannot be pickled")

    def block(self, start: int, stop: int) -> np.ndarray:
        """These rows as C-contiguous float64: a view of the input, or a buffer that the next call reuses."""
        start, stop, _ = slice(start, stop).indices(len(self))
        piece = None if self._matrix is None else _piece(self._matrix, self._order, start, stop)
        if piece is not None and self._plain and piece.dtype == np.float64 and piece.flags.carray:
            return piece
        if len(self._buffer) < stop - start:
            self._buffer = np.empty((stop - start, self.shape[1]))
        out = self._buffer[: max(0, stop - start)]
        if piece is not None and self._pairs is not None:
            _recode(_for_kernel(piece), *self._pairs, out)
        elif piece is not None:
            np.copyto(out, piece)
        if self._alive:
            _gather(self._layout, _IN_ORDER if self._order is None else frozen(self._order), start, out)
        return out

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

    def glimpse(self, start: int, stop: int) -> np.ndarray:
        """As `lean_block`, but float32 stays as it is: a prediction reads too little to repay converting."""
        matrix: Any = self._matrix
        return matrix[start:stop] if self.lie_as(np.float32) else self.lean_block(start, stop)

    def lean_block(self, start: int, stop: int) -> np.ndarray:
        """As `block`, but in bytes, which the core counts faster, if the table's integers and codes fit."""
        if self._matrix is not None and self._plain and self._matrix.dtype.kind in "iu" and not self.in_bytes:
            piece = _piece(self._matrix, self._order, start, stop)
            return np.ascontiguousarray(piece, np.uint8 if _up_to(piece, 255) else np.float64)
        if self._matrix is None or not self.in_bytes:
            return self.block(start, stop)
        piece = _for_kernel(_piece(self._matrix, self._order, start, stop))
        if self._pairs is None:
            return piece
        out = np.empty(piece.shape, np.uint8)
        _recode(piece, *self._pairs, out)
        return out
