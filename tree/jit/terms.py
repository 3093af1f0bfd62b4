"""The term of a user's measure, which kernels call by address, so that they stay cached whatever it is."""

import ctypes
from functools import cache
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, overload

from .compilation import DISABLED, INLINED
from .vectors import LANES, Lanes

_KEPT: list[Any] = []  # for as long as the process lives
_IN_PLACE = ctypes.CFUNCTYPE(None, ctypes.POINTER(ctypes.c_double), ctypes.c_int64)


@cache
def term_address(measure: Any) -> Any:
    """Of a C function that replaces each of 1 or LANES shares by its term."""
    term = numba.njit(measure.scalar, error_model="numpy", forceinline=True)

    def in_place(shares: Any, count: int) -> None:
        if count == 1:
            shares[0] = term(shares[0])
        else:
            for lane in range(LANES):
                shares[lane] = term(shares[lane])

    signature = numba.void(numba.types.CPointer(numba.float64), numba.int64)
    _KEPT.append(_IN_PLACE(in_place) if DISABLED else numba.cfunc(signature, error_model="numpy")(in_place))
    return ctypes.cast(_KEPT[-1], ctypes.c_void_p).value if DISABLED else _KEPT[-1].address


def call_term(address: int, shares: Any) -> Any:
    """Of lanes or a scalar."""
    terms = np.array(shares, np.float64)
    _IN_PLACE(int(address))(terms.ctypes.data_as(ctypes.POINTER(ctypes.c_double)), terms.size)
    return terms[()]


@intrinsic
def _call(_: Any, address: Any, shares: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        place, count = cgutils.alloca_once_value(builder, args[1]), LANES if isinstance(shares, Lanes) else 1
        function = ir.FunctionType(ir.VoidType(), [place.type, ir.IntType(64)])
        builder.call(builder.inttoptr(args[0], function.as_pointer()), [place, ir.IntType(64)(count)])
        return builder.load(place)

    return shares(numba.int64, shares), generate


@overload(call_term, jit_options=INLINED)
def _call_term(address: Any, shares: Any) -> Any:
    def compiled(address: Any, shares: Any) -> Any:
        return _call(address, shares)  # pyright: ignore[reportCallIssue]

    return compiled
