"""Kernels that take a Python dict, so that one call reads a record and learns or predicts it.

Passing a tree's thirty arrays to a kernel costs more than learning a row. So they are *pinned* once: their
bundles and a `Frame` are copied into a buffer whose address the kernels get. The dict is read
through CPython's C API, with the GIL held. Objects are handled as their addresses, and whoever
pins a frame keeps all that it points to alive. A kernel *declines* any record that holds something new
or unusual, having changed nothing but the frame's row.
"""

import math
from functools import cache, partial
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import NativeValue, intrinsic, models, register_model, unbox

from .core import dtfs, mcdiarmid, stream
from .core.layout import Array, Bench, Scratch, Tree
from .data.attributes import MAX_CATEGORIES, Attribute
from .data.blocks import frozen
from .jit.bundles import bundled
from .jit.compilation import DISABLED, entry, inline, kernel
from .jit.memory import load
from .settings import Settings
from .state import allocation

# Outcomes. CROWDED: learned, and the pools need room before the next row. NEW_TEXT: declined, but only
# because columns of text have strings that they have not met.
DECLINED, NEW_TEXT, TAKEN, CROWDED = -2, -1, 0, 1
_ROOM = 2048  # bytes for a pinned bundle
_intrinsic: Any = intrinsic
_int64: Any = np.int64  # a bare constant would have numba compile the core again for that value
_BODY = object.__basicsize__  # where a float's value is, after the header of every object
_TYPE = _BODY - 8  # the header's last field
_NUMBERS = (int, np.float32, np.int64, np.int32)  # read besides float; np.integer would admit durations


class _Object(types.Type):
    """The type of an argument that numba passes through untouched, which is the quickest."""


_OBJECT = _Object("PyObject")
register_model(_Object)(models.OpaqueModel)
unbox(_Object)(lambda _, pointer, __: NativeValue(pointer))


@bundled
class Frame(NamedTuple):
    """All that a kernel needs besides the record and the tree's state."""

    row: Array
    X: Array  # the row again, read-only as the core takes it
    code: Array  # one class code
    probabilities: Array  # one row
    guesses: Array  # by place in a record: the column that was there last time
    cursor: Array  # position, key and value, for PyDict_Next
    names: Array  # by column: a key; the record's is usually this very object, which saves a look-up
    categories: Array  # by column: its dict from value to code, or 0 if it holds numbers
    unseen: Array  # by column: the outcome for a string that is not in that dict
    columns: int  # dict from key to column
    classes: int  # dict from label to code
    none: int = id(None)
    true: int = id(True)
    mapping: int = id(dict)
    text: int = id(str)
    real: int = id(float)
    numbers: int = id(_NUMBERS)


def _frame(t: Tree, names: list[Any], attributes: list[Attribute], *dicts: Any) -> Frame:
    row, probabilities = np.zeros((1, len(names))), np.zeros((1, t.totals.shape[1]))
    spare = np.zeros(1, np.int32), probabilities, np.zeros(len(names), np.int64), np.zeros(3, np.int64)
    by_column = (
        [id(name) for name in names],
        [0 if item.kind == "number" else id(item.codes) for item in attributes],
        [DECLINED if item.kind != "text" else TAKEN if item.overflowed else NEW_TEXT for item in attributes],
    )
    return Frame(row, frozen(row), *spare, *np.array(by_column, np.int64), *map(id, dicts))


@cache
def _bundles() -> Any:
    """The types of a tree's state and a frame."""
    t = allocation.empty(Settings())
    return numba.typeof(
        (t, allocation.scratch(t), allocation.bench(t), _frame(t, [""], [Attribute()], {}, {}))
    )


@_intrinsic
def _id(_: Any, value: Any) -> Any:
    return types.int64(value), lambda _, builder, __, args: builder.ptrtoint(args[0], cgutils.intp_t)


@_intrinsic
def _bundles_at(_: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        places = [builder.add(args[0], args[0].type(j * _ROOM)) for j in range(len(_bundles()))]
        pointers = map(builder.inttoptr, places, map(context.get_value_type, _bundles()))
        return context.make_tuple(builder, _bundles(), list(pointers))

    return _bundles()(address), generate


@_intrinsic
def _copy(_: Any, bundles: Any, targets: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        for source, target in zip(*(cgutils.unpack_tuple(builder, arg) for arg in args), strict=True):
            assert context.get_abi_sizeof(source.type.pointee) <= _ROOM
            builder.store(builder.load(source), target, align=8)
        return context.get_dummy_value()

    return types.none(bundles, targets), generate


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


_holding_gil: Any = partial(kernel, nogil=False)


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
def _read(f: Frame, x: int, learning: bool) -> int:
    """Encode the dict x into the row, and return the outcome so far."""
    if load(x + _TYPE, np.int64) != f.mapping:  # a subclass or a proxy may have items of its own
        return DECLINED
    f.row[0, :], f.cursor[0], at, place = math.nan, 0, np.int64(f.cursor.ctypes.data), 0
    outcome = TAKEN
    while _next_item(x, at, at + 8, at + 16):
        key, value = f.cursor[1], f.cursor[2]
        j, place = _column(f, key, place), place + 1
        if j < 0:
            if learning or _is_instance(key, f.text) <= 0:
                return DECLINED
        elif not math.isnan(f.row[0, j]):  # two keys have one name
            return DECLINED
        elif value == f.none:
            continue
        elif f.categories[j]:
            code = _look_up(f.categories[j], value)
            if code >= 0:
                f.row[0, j] = code
            elif load(value + _TYPE, np.int64) == f.text:
                f.row[0, j], outcome = MAX_CATEGORIES, min(outcome, f.unseen[j])
            elif _is_instance(value, f.real) <= 0 or not math.isnan(_as_float(value)):
                return DECLINED
        elif load(value + _TYPE, np.int64) == f.real:
            f.row[0, j] = load(value + _BODY, np.float64)
        elif _is_instance(value, f.real) > 0 or _is_instance(value, f.numbers) > 0:
            f.row[0, j] = _as_float(value)
            if f.row[0, j] == -1 and _error():
                return DECLINED
        else:
            return DECLINED
    return outcome


@inline
def _example(t: Tree, f: Frame, x: int, y: int) -> int:
    f.code[0] = _look_up(f.classes, y)
    return _read(f, x, True) if f.code[0] >= 0 and t.head[0].rows < 2**32 - 2 else DECLINED


@inline
def _declined(outcome: int) -> int:
    _clear_error()
    return outcome


@inline
def _learned(reached: int) -> int:
    return TAKEN if reached > 0 else CROWDED if reached < 0 else DECLINED


@_holding_gil
def _learn_mcdiarmid(address: Any, x: Any, y: Any) -> int:
    t, w, b, f = _bundles_at(_as_address(_id(address)))
    outcome = _example(t, f, _id(x), _id(y))
    if outcome:
        return _declined(outcome)
    return _learned(mcdiarmid.learn(t, w, b, f.X, f.code, _int64(0), f.code, _int64(1)))


@_holding_gil
def _learn_dtfs(address: Any, x: Any, y: Any) -> int:
    t, w, b, f = _bundles_at(_as_address(_id(address)))
    outcome = _example(t, f, _id(x), _id(y))
    if outcome:
        return _declined(outcome)
    return _learned(dtfs.learn(t, w, b, f.X, f.code, _int64(0), f.code, _int64(1)))


@_holding_gil
def _predict(address: Any, x: Any, scored: Any) -> int:
    t, w, _, f = _bundles_at(_as_address(_id(address)))
    if t.head[0].rows == 0 or _read(f, _id(x), False) == DECLINED:
        return _declined(DECLINED)
    stream.predict(t, w, f.X, f.code, f.code[:0], f.probabilities[: int(_id(scored) == f.true)])
    return f.code[0]


@_holding_gil
def _pin(bundles: tuple[Tree, Scratch, Bench, Frame], address: int) -> None:
    _copy(bundles, _bundles_at(address))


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
        attributes: list[Attribute],
        columns: dict[Any, int],
        classes: dict[Any, int],
    ) -> None:
        self.frame = frame = _frame(state[0], names, attributes, columns, classes)
        self.address, self.kernels = 0, Kernels
        if DISABLED or state[0].planes.dtype != np.uint32:
            return
        buffer = np.empty(4 * _ROOM, np.uint8)
        self.address, self._alive = buffer.ctypes.data, (buffer, names, columns, attributes, classes)
        entry(_pin, _bundles(), types.int64)((*state, frame), self.address)
        self.kernels = _compiled(bool(state[0].head[0].dtfs))
