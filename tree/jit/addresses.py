"""Operations on bare addresses. One kernel, compiled once, can so read any array and call any formula."""

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from .compilation import DISABLED, c_function
from .operations import Call, returning
from .vectors import LANES, Lanes

LINE, MOST_LINES = 64, 24  # bytes in a cache line, and the most that are fetched of a row
_KEPT: list[Any] = []  # C functions, for as long as the process lives
_BOUND = ctypes.CFUNCTYPE(*[ctypes.c_double] * 4)
_TERM = ctypes.CFUNCTYPE(None, ctypes.POINTER(ctypes.c_double), ctypes.c_int64)


@returning(lambda address, scalar: scalar.instance_type)
def _load_at(c: Call) -> Any:
    return c.builder.load(c.builder.inttoptr(c.argument(0), c.returned.as_pointer()), align=1)


@_load_at
def load_at(address: Any, scalar: Any) -> Any:
    """The value of this numpy type at an address, which need not be aligned."""
    return np.frombuffer(ctypes.string_at(int(address), np.dtype(scalar).itemsize), scalar)[0]


@returning(lambda rows, i: types.none)
def _prefetch(c: Call) -> Any:
    builder, rows, word, flag = c.builder, c.array(0), cgutils.intp_t, cgutils.int32_t
    stride = builder.extract_value(rows.strides, 0)
    start = cgutils.pointer_add(builder, rows.data, builder.mul(c.argument(1), stride), cgutils.voidptr_t)
    last = builder.sub(c.llvm("smin", word, stride, word(MOST_LINES * LINE)), word(1))

    def fetch(offset: Any) -> None:
        c.llvm("prefetch", ir.VoidType(), builder.gep(start, [offset]), flag(0), flag(2), flag(1))  # to read

    with cgutils.for_range_slice(builder, word(0), last, word(LINE)) as (offset, _):
        fetch(offset)
    fetch(last)
    return c.context.get_dummy_value()


@_prefetch
def prefetch(rows: Any, i: int) -> None:
    """A hint that row i, which need not exist, will be read soon."""


def _call(c: Call, result: Any, *values: Any) -> Any:
    function = ir.FunctionType(result, [value.type for value in values])
    return c.builder.call(c.builder.inttoptr(c.argument(0), function.as_pointer()), values)


@returning(lambda *_: types.float64)
def _call_bound(c: Call) -> Any:
    return _call(c, c.returned, *(c.argument(j, types.float64) for j in (1, 2, 3)))


@_call_bound
def call_bound(address: int, n: float, delta: float, classes: float) -> float:
    return _BOUND(int(address))(n, delta, classes)


@returning(lambda address, shares: shares)
def _call_term(c: Call) -> Any:
    place = cgutils.alloca_once_value(c.builder, c.values[1])
    _call(c, ir.VoidType(), place, cgutils.intp_t(LANES if isinstance(c.result, Lanes) else 1))
    return c.builder.load(place)


@_call_term
def call_term(address: int, shares: Any) -> Any:
    """A user's measure's term, of lanes or a scalar."""
    terms = np.array(shares, np.float64)
    _TERM(int(address))(terms.ctypes.data_as(ctypes.POINTER(ctypes.c_double)), terms.size)
    return terms[()]


@cache
def bound_address(epsilon: Callable[[float, float, float], float], on_disk: bool) -> int:
    _KEPT.append(c_function(epsilon, numba.float64(*[numba.float64] * 3), on_disk))
    return _KEPT[-1].address


@cache
def term_address(scalar: Callable[[float], float]) -> Any:
    """Of a C function that replaces each of 1 or LANES shares by its term."""
    term = numba.njit(scalar, error_model="numpy", forceinline=True)

    def in_place(shares: Any, count: int) -> None:
        if count == 1:
            shares[0] = term(shares[0])
        else:
            for lane in range(LANES):
                shares[lane] = term(shares[lane])

    signature = numba.void(types.CPointer(numba.float64), numba.int64)
    _KEPT.append(_TERM(in_place) if DISABLED else c_function(in_place, signature, on_disk=False))
    return ctypes.cast(_KEPT[-1], ctypes.c_void_p).value if DISABLED else _KEPT[-1].address
