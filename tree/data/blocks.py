"""Encoded rows, handed to the core a block at a time so that conversion stays in the cache.

A block comes from a *matrix* (one 2-D array), from *sources* (separate columns), or from a matrix with
sources written over some of its columns.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..jit.addresses import load_at
from ..jit.compilation import inline, kernel

ColumnSource = tuple[np.ndarray, np.ndarray | None]  # numbers and None, or positions and each one's code

CELLS = 1 << 17  # values that are converted at once, and stay in cache. Ctrl-C is seen between blocks.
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
        value = load_at(base + stride * (order[start + i] if len(order) else start + i), scalar)
        if coded:
            column[i] = load_at(codes + 8 * int(value), np.float64) if value >= 0 else np.nan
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


@dataclass(eq=False)
class EncodedRows:
    """A table in the core's encoding, in `order` if given."""

    shape: tuple[int, int]
    order: np.ndarray | None = None
    matrix: Any = None  # there is one if there are no sources
    sources: dict[int, ColumnSource] = field(default_factory=dict)
    flips: np.ndarray | None = None  # the columns of a matrix of bytes in which 0 and 1 change places
    values: dict[int, list[Any]] = field(default_factory=dict)  # of each source with positions

    def __post_init__(self) -> None:
        layout = []  # it holds bare addresses, of arrays that `sources` keeps alive
        for j, (array, codes) in self.sources.items():
            if array.dtype not in _DTYPES:
                self.sources[j] = (array := array.astype(np.float64)), None
            kind, table = (_DTYPES.index(array.dtype), 0) if codes is None else (_CODED, codes.ctypes.data)
            layout.append((j, kind, array.ctypes.data, array.strides[0], table))
        self._layout = np.array(layout, np.int64)

    def __len__(self) -> int:
        return self.shape[0]

    def __reduce__(self) -> Any:
        raise TypeError("encoded rows point into this process's memory and cannot be pickled")

    @property
    def _in_bytes(self) -> bool:
        return not self.sources and self.matrix.dtype.char in "?B"

    def _lie_as(self, *kinds: type) -> bool:
        """Whether the rows are already one matrix that a kernel can read, of one of these types."""
        matrix, as_given = self.matrix, not self.sources and self.order is None and self.flips is None
        return as_given and matrix.dtype in kinds and matrix.flags.c_contiguous and matrix.flags.aligned

    def spans(self, classes: int = 1, *unconverted: type) -> list[slice]:
        """Each block's rows. Blocks are larger if they are in bytes, or of a type that is not converted."""
        cells = CELLS * (8 if self._in_bytes or self._lie_as(*unconverted) else 1)
        size = max(cells // max(self.shape[1], classes, 1), 16)
        return [slice(at, at + size) for at in range(0, len(self), size)]

    def recode(self, j: int, span: slice, code: Callable[[Any], float], anew: bool) -> None:
        """Ask for the codes that column j lacks in these rows, in order. `anew` first discards them all."""
        (positions, codes), values = self.sources[j], self.values[j]
        assert codes is not None and self.order is None
        if anew:
            codes[:] = -1
        present = positions[span][positions[span] >= 0]
        lacking = list(dict.fromkeys(present[codes[present] < 0].tolist()))
        codes[lacking] = [code(values[position]) for position in lacking]

    def _piece(self, span: slice) -> np.ndarray:
        matrix, rows = self.matrix, span if self.order is None else self.order[span]
        by_take = self.order is not None and matrix.flags.carray  # of any other, take copies the whole
        piece = matrix.take(rows, axis=0) if by_take else matrix[rows]
        return piece if self.flips is None else piece ^ self.flips

    def block(self, span: slice = slice(None)) -> np.ndarray:
        """These rows as C-contiguous float64, which may be a view of the input."""
        if not self.sources:
            piece = np.ascontiguousarray(self._piece(span), np.float64)
            return piece if piece.flags.aligned else piece.copy()
        rows = range(len(self))[span]
        out = np.empty((len(rows), self.shape[1]))
        if self.matrix is not None:
            out[:] = self._piece(span)
        _gather(self._layout, IN_ORDER if self.order is None else frozen(self.order), rows.start, out)
        return out

    def lean_block(self, span: slice) -> np.ndarray:
        """As `block`, but in bytes, which the core counts faster, if the table's integers fit."""
        if self.sources or self.matrix.dtype.kind == "f":
            return self.block(span)
        piece = self._piece(span)
        if self._in_bytes:
            return np.ascontiguousarray(piece.view(np.uint8))
        return np.ascontiguousarray(piece, np.uint8 if up_to(piece, 255) else np.float64)

    def prediction_block(self, span: slice) -> np.ndarray:
        """As `lean_block`, but float32 stays as it is: a prediction reads too little to repay converting."""
        return self.matrix[span] if self._lie_as(np.float32) else self.lean_block(span)

    def row_major(self) -> "EncodedRows":
        """The same rows, from a copy that lies by row if they are shuffled and that costs little memory.

        Otherwise each value of a large table would be a separate wait for memory.
        """
        size = 8 * math.prod(self.shape) if self.matrix is None else self.matrix.nbytes
        if self.order is None or not _CACHED < size <= _COPIED:
            return self
        if self.matrix is not None:
            return replace(self, matrix=np.ascontiguousarray(self.matrix))
        if size > 2 * sum(array.nbytes for array, _ in self.sources.values()):
            return self
        return EncodedRows(self.shape, self.order, replace(self, order=None).block())
