"""Kernels that take a Python dict, so that one call reads a record and learns or predicts it.

Passing a tree's thirty arrays to a kernel costs more than learning a row. So they are *pinned* once: a
`Frame` is copied, as numba lays it out, into a buffer whose address the kernels get. The dict is read
through CPython's C API, with the GIL held. Objects are handled as their addresses, and whoever
pins a frame keeps all that it points to alive. A kernel *declines* any record that holds something new
or unusual, having changed nothing but the frame's row.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types
from numba.core.registry import cpu_target
from numba.extending import NativeValue, intrinsic, models, register_model, unbox

from . import arrays
from .core import dtfs, mcdiarmid, stream
from .core.jit import DISABLED, cached, entry, fingerprint, inline
from .core.layout import Array, Bench, Scratch, Tree
from .rows import frozen, load
from .settings import Settings

DECLINED, LEARNED, CROWDED = -1, 0, 1  # CROWDED: learned, and the pools need room before the next row
_int64: Any = np.int64  # a bare constant would have numba compile the core again for that value
_BODY = object.__basicsize__  # where a float's value is, after the header of every object
_TYPE = _BODY - 8  # the header's last field
_NUMBERS = (int, np.float32, np.int64, np.int32)  # read besides float; np.integer would admit durations


class _Object(types.Type):
    """The type of an argument that numba passes through untouched, which is the quickest."""


_OBJECT = _Object("PyObject")
register_model(_Object)(models.OpaqueModel)
unbox(_Object)(lambda _, pointer, __: NativeValue(pointer))


class Frame(NamedTuple):
    """All that a kernel needs besides the record."""

    t: Tree
    w: Scratch
    b: Bench
    row: Array
    X: Array  # the row again, read-only as the core takes it
    code: Array  # one class code
    probabilities: Array  # one row
    guesses: Array  # by place in a record: the column that was there last time
    cursor: Array  # position, key and value, for PyDict_Next
    names: Array  # by column: a key; the record's is usually this very object, which saves a look-up
    categories: Array  # by column: its dict from value to code, or 0 if it holds numbers
    columns: int  # dict from key to column
    classes: int  # dict from label to code
    none: int = id(None)
    true: int = id(True)
    mapping: int = id(dict)
    text: int = id(str)
    real: int = id(float)
    numbers: int = id(_NUMBERS)


def _frame(state: tuple[Tree, Scratch, Bench], names: list[Any], categories: list[Any], *dicts: Any) -> Frame:
    row, probabilities = np.zeros((1, len(names))), np.zeros((1, len(state[1].scores)))
    spare = np.zeros(1, np.int32), probabilities, np.zeros(len(names), np.int64), np.zeros(3, np.int64)
    ids = [np.array([0 if x is None else id(x) for x in items], np.int64) for items in (names, categories)]
    return Frame(*state, row, frozen(row), *spare, ids[0], ids[1], *map(id, dicts))


@cache
def _frame_type() -> Any:
    t = arrays.empty(Settings())
    state = t, arrays.scratch(t), arrays.bench(t)
    return numba.typeof(_frame(state, [""], [None], {}, {}))


def _intrinsic(signature: Callable[[Any], Any], build: Callable[..., Any]) -> Any:
    return intrinsic(lambda _, value: (signature(value), build))


def _copy_frame(context: Any, builder: Any, _: Any, args: Any) -> Any:
    frame, address = builder.extract_value(args[0], 0), builder.extract_value(args[0], 1)
    builder.store(frame, builder.inttoptr(address, frame.type.as_pointer()), align=8)
    return context.get_dummy_value()


def _load_frame(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    pointer = context.get_value_type(signature.return_type).as_pointer()
    return builder.load(builder.inttoptr(args[0], pointer), align=8)


def _object_address(context: Any, builder: Any, _: Any, args: Any) -> Any:
    return builder.ptrtoint(args[0], context.get_value_type(types.int64))


_store = _intrinsic(types.none, _copy_frame)
_load = _intrinsic(lambda address: _frame_type()(address), _load_frame)
_id = _intrinsic(types.int64, _object_address)


def _c_api(name: str, result: Any, arguments: int) -> Any:
    return types.ExternalFunction(name, result(*[types.voidptr] * arguments))


_next_item = _c_api("PyDict_Next", types.intc, 4)
_get_item = _c_api("PyDict_GetItemWithError", types.int64, 2)
_is_instance = _c_api("PyObject_IsInstance", types.intc, 2)
_as_float = _c_api("PyFloat_AsDouble", types.float64, 1)
_as_int = _c_api("PyLong_AsSsize_t", types.int64, 1)
_as_address = _c_api("PyLong_AsVoidPtr", types.int64, 1)
_error = _c_api("PyErr_Occurred", types.int64, 0)
_clear_error = _c_api("PyErr_Clear", types.none, 0)


def _holding_gil(function: Callable[..., Any]) -> Any:
    function.__qualname__ += f"_{fingerprint()}"
    return cached(numba.njit, function, no_cfunc_wrapper=True, error_model="numpy", _nrt=False)


@inline
def _look_up(codes: int, key: int) -> int:
    """codes.get(key, -1), also for a key that cannot be hashed."""
    found = _get_item(codes, key)
    if found:
        return _as_int(found)
    _clear_error()
    return -1


@inline
def _column(f: Frame, key: int, place: int) -> int:
    if place < len(f.guesses) and f.names[f.guesses[place]] == key:
        return f.guesses[place]
    j = _look_up(f.columns, key)
    if place < len(f.guesses) and j >= 0:
        f.guesses[place] = j
    return j


@inline
def _read(f: Frame, x: int, learning: bool) -> bool:
    """Encode the dict x into the row. Returns False to decline it."""
    if load(x + _TYPE, np.int64) != f.mapping:  # a subclass or a proxy may have items of its own
        return False
    f.row[0, :], f.cursor[0], at, place = math.nan, 0, np.int64(f.cursor.ctypes.data), 0
    while _next_item(x, at, at + 8, at + 16):
        key, value = f.cursor[1], f.cursor[2]
        j, place = _column(f, key, place), place + 1
        if j < 0:
            if learning or _is_instance(key, f.text) <= 0:
                return False
        elif value == f.none:
            continue
        elif f.categories[j]:
            code = _look_up(f.categories[j], value)
            if code >= 0:
                f.row[0, j] = code
            elif _is_instance(value, f.real) <= 0 or not math.isnan(_as_float(value)):
                return False
        elif load(value + _TYPE, np.int64) == f.real:
            f.row[0, j] = load(value + _BODY, np.float64)
        elif _is_instance(value, f.real) > 0 or _is_instance(value, f.numbers) > 0:
            f.row[0, j] = _as_float(value)
            if f.row[0, j] == -1 and _error():
                return False
        else:
            return False
    return True


@inline
def _decline() -> int:
    _clear_error()
    return DECLINED


@inline
def _example(f: Frame, x: int, y: int) -> bool:
    f.code[0] = _look_up(f.classes, y)
    return f.code[0] >= 0 and f.t.head[0].rows < 2**32 - 2 and _read(f, x, True)


@inline
def _outcome(learned: int) -> int:
    return LEARNED if learned > 0 else CROWDED if learned < 0 else _decline()


@_holding_gil
def _learn_mcdiarmid(address: Any, x: Any, y: Any) -> int:
    f, zero, one = _load(_as_address(_id(address))), _int64(0), _int64(1)
    read = _example(f, _id(x), _id(y))
    return _outcome(mcdiarmid.learn(f.t, f.w, f.b, f.X, f.code, zero, f.code, one) if read else 0)


@_holding_gil
def _learn_dtfs(address: Any, x: Any, y: Any) -> int:
    f, zero, one = _load(_as_address(_id(address))), _int64(0), _int64(1)
    read = _example(f, _id(x), _id(y))
    return _outcome(dtfs.learn(f.t, f.w, f.b, f.X, f.code, zero, f.code, one) if read else 0)


@_holding_gil
def _predict(address: Any, x: Any, scored: Any) -> int:
    f = _load(_as_address(_id(address)))
    if f.t.head[0].rows == 0 or not _read(f, _id(x), False):
        return _decline()
    stream.predict(f.t, f.w, f.X, f.code, f.code[:0], f.probabilities[: int(_id(scored) == f.true)])
    return f.code[0]


@_holding_gil
def _pin(frame: Frame, address: int) -> None:
    _store((frame, address))


class Kernels:
    """`learn(address, x, y)` returns an outcome, and `predict(address, x, scored)` a class code or DECLINED.

    If `scored` is True, prediction fills `frame.probabilities`. These two decline everything. The compiled
    ones are in classes too, because River measures a model by following every reference but to a class.
    """

    learn: Any = staticmethod(lambda *_: DECLINED)
    predict: Any = learn


@cache
def _compiled(is_dtfs: bool) -> type[Kernels]:
    class Compiled(Kernels):
        learn = entry(_learn_dtfs if is_dtfs else _learn_mcdiarmid, _OBJECT, _OBJECT, _OBJECT)
        predict = entry(_predict, _OBJECT, _OBJECT, _OBJECT)

    return Compiled


class Pinned:
    """A frame, its address, and the kernels that take it. Counts of 64 bits are always declined."""

    def __init__(
        self,
        state: tuple[Tree, Scratch, Bench],
        names: list[Any],
        categories: list[dict[Any, int] | None],
        columns: dict[Any, int],
        classes: dict[Any, int],
    ) -> None:
        self.frame = frame = _frame(state, names, categories, columns, classes)
        self.address, self.kernels = 0, Kernels
        if DISABLED or state[0].planes.dtype != np.uint32:
            return
        buffer = np.zeros(_frame_size() // 8 + 1, np.int64)
        self.address, self._alive = buffer.ctypes.data, (buffer, names, columns, categories, classes)
        entry(_pin, _frame_type(), types.int64)(frame, self.address)
        self.kernels = _compiled(bool(state[0].head[0].dtfs))


@cache
def _frame_size() -> int:
    context: Any = cpu_target.target_context
    return context.get_abi_sizeof(context.get_value_type(_frame_type()))
