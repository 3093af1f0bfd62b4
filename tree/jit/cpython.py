"""CPython's C API, for kernels that hold the GIL. They handle an object as its address."""

from functools import partial
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import NativeValue, intrinsic, models, register_model, unbox

from .compilation import inline, kernel

holding_gil: Any = partial(kernel, nogil=False)
_intrinsic: Any = intrinsic


class _Object(types.Type):
    """The type of an argument that numba passes through untouched, which is the quickest."""


OBJECT = _Object("PyObject")
register_model(_Object)(models.OpaqueModel)
unbox(_Object)(lambda _, pointer, __: NativeValue(pointer))


@_intrinsic
def address_of(_: Any, value: Any) -> Any:
    """As `id`, for an argument of type OBJECT."""
    return types.int64(value), lambda _, builder, __, args: builder.ptrtoint(args[0], cgutils.intp_t)


def _function(name: str, result: Any, arguments: int) -> Any:
    return types.ExternalFunction(name, result(*[types.voidptr] * arguments))


next_item = _function("PyDict_Next", types.intc, 4)
is_instance = _function("PyObject_IsInstance", types.intc, 2)
as_float = _function("PyFloat_AsDouble", types.float64, 1)
error = _function("PyErr_Occurred", types.int64, 0)
clear_error = _function("PyErr_Clear", types.none, 0)
thread = _function("PyThread_get_thread_ident", types.int64, 0)
_set_item = _function("PyDict_SetItem", types.intc, 3)
_list_item = types.ExternalFunction("PyList_GetItem", types.int64(types.voidptr, types.intp))
_from_float = types.ExternalFunction("PyFloat_FromDouble", types.int64(types.float64))
_get_item = _function("PyDict_GetItemWithError", types.int64, 2)
_as_int = _function("PyLong_AsSsize_t", types.int64, 1)
_type = _function("PyObject_Type", types.int64, 1)
_release = _function("Py_DecRef", types.none, 1)


@inline
def type_of(value: int) -> int:
    kind = _type(value)
    _release(kind)  # the value keeps its type alive
    return kind


@inline
def look_up(codes: int, key: int) -> int:
    """codes.get(key, -1) for a dict of ints, also if the key cannot be hashed."""
    found = _get_item(codes, key)
    if found:
        return _as_int(found)
    clear_error()
    return -1


@inline
def put(out: int, keys: int, j: int, x: float) -> bool:
    """out[keys[j]] = x, for a dict and a list. Returns whether that worked."""
    value = _from_float(x)
    done = value != 0 and _set_item(out, _list_item(keys, j), value) == 0
    _release(value)
    return done
