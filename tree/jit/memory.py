"""Reading memory by address, so that one kernel can read arrays of any mix of types."""

import ctypes
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic, overload

from .compilation import INLINED


def load(address: int | np.int64, scalar: Any) -> Any:
    """The value of this numpy type at an address, which need not be aligned."""
    return np.frombuffer(ctypes.string_at(int(address), np.dtype(scalar).itemsize), scalar)[0]


@intrinsic
def _load(_context: Any, address: Any, scalar: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = context.get_value_type(signature.return_type).as_pointer()
        return builder.load(builder.inttoptr(args[0], pointer), align=1)

    return scalar.instance_type(types.int64, scalar), build


@overload(load, jit_options=INLINED)
def _compiled_load(address: Any, scalar: Any) -> Any:
    def compiled(address: Any, scalar: Any) -> Any:
        return _load(address, scalar)  # pyright: ignore[reportCallIssue]

    return compiled
