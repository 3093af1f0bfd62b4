"""Operations that numba cannot express, each with the plain Python that defines it."""

import ctypes
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload

from .compilation import INLINED


def call_bound(address: int, n: float, delta: float, classes: float) -> float:
    """Call a compiled bound. Kernels that take it by address stay cached, whatever the bound."""
    return ctypes.CFUNCTYPE(*[ctypes.c_double] * 4)(int(address))(n, delta, classes)


def prefetch(rows: Any, i: int) -> None:
    """A hint that row i, which need not exist, will be read soon."""


@intrinsic
def _prefetch(_: Any, rows: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        byte, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        data = builder.bitcast(context.make_array(signature.args[0])(context, builder, args[0]).data, byte)
        kind = ir.FunctionType(ir.VoidType(), [byte, flag, flag, flag])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [builder.gep(data, [args[1]]), flag(0), flag(2), flag(1)])  # to read, as data
        return context.get_dummy_value()

    return types.none(rows, types.int64), generate


@overload(prefetch, jit_options=INLINED)
def _prefetch_row(rows: Any, i: Any) -> Any:
    def compiled(rows: Any, i: Any) -> Any:
        at, size = i * rows.strides[0], min(rows.strides[0], 24 * 64)
        _prefetch(rows, at)  # pyright: ignore[reportCallIssue]
        _prefetch(rows, at + size - 1)  # pyright: ignore[reportCallIssue]
        for offset in range(64, size if size > 128 else 0, 64):
            _prefetch(rows, at + offset)  # pyright: ignore[reportCallIssue]

    return compiled


@intrinsic
def _call(_: Any, address: Any, n: Any, delta: Any, classes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        function = ir.FunctionType(ir.DoubleType(), [ir.DoubleType()] * 3)
        return builder.call(builder.inttoptr(args[0], function.as_pointer()), args[1:])

    return types.float64(types.int64, types.float64, types.float64, types.float64), generate


@overload(call_bound, jit_options=INLINED)
def _call_bound(address: Any, n: Any, delta: Any, classes: Any) -> Any:
    def compiled(address: Any, n: Any, delta: Any, classes: Any) -> Any:
        return _call(address, n, delta, classes)  # pyright: ignore[reportCallIssue]

    return compiled
