"""Kernels that take a Python dict, so that one call reads a record and learns or predicts it.

They take the address of pinned bundles: a tree, its scratch and workspace, and a `RecordReader`. A kernel
*declines* any record that holds something new or unusual, having changed nothing but the reader's row.

A lock would cost as much as the rest of a call. So a kernel goes through the *gate* of `locking`, which it
reads and takes while it holds the GIL.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ..jit.bundles import bundled, pin, pinned_at
from ..jit.compilation import inline
from ..jit.cpython import (
    address_of,
    as_float,
    clear_error,
    error,
    holding_gil,
    is_instance,
    look_up,
    next_item,
    put,
    thread,
    type_of,
)
from . import dtfs, ensemble
from .layout import DONE, Array, Examples, Scratch, Tree, int64

CLOSED, DECLINED, LEARNED, NEEDS_ROOM = -2, -1, 0, 1  # after the last, the row is learned too
# Words of a gate: the thread that uses the reader, and the stamp of the reader that may predict, or learn.
OWNER, PREDICTS, LEARNS = range(3)
NEVER, IN_PREDICTION, ALWAYS = range(3)  # when a string with no code may count as the unknown category
_NUMBERS = (int, np.float32, np.int64, np.int32)  # read besides float; np.integer would admit durations


@bundled
class RecordReader(NamedTuple):
    """What turns a dict into a row. An int here is the `id` of an object."""

    gate: Array
    stamp: int
    sizes: Array  # the schema's columns and classes; the arrays may have room for more
    row: Array  # NaN, but for the columns in the scratch's keys
    frozen: Array  # the row again, read-only as the core takes it
    code: Array  # one class code
    probabilities: Array  # one row
    cursor: Array  # position, key and value, for PyDict_Next
    categorical: Array  # by column
    names: Array  # by column: a key; the record's is usually this very object, which saves a look-up
    categories: Array  # by column: its dict from value to code, or 0 if it holds numbers
    unknown_allowed: Array  # by column
    columns: int  # dict from key to column
    classes: int  # dict from label to code
    labels: int  # list by code
    unknown: int  # the code of every category without one of its own
    none: int = id(None)
    mapping: int = id(dict)
    text: int = id(str)
    real: int = id(float)
    numbers: int = id(_NUMBERS)


@inline
def _value(reader: RecordReader, j: int, value: int, allowed: int) -> tuple[float, bool]:
    """A value of column j as the core takes it, and whether it is usual."""
    if not reader.categories[j]:
        if is_instance(value, reader.real) > 0 or is_instance(value, reader.numbers) > 0:
            x = as_float(value)
            return x, x != -1 or not error()
    else:
        code = look_up(reader.categories[j], value)
        if code >= 0:
            return float(code), True
        if type_of(value) == reader.text:
            return float(reader.unknown), reader.unknown_allowed[j] >= allowed
    return math.nan, value == reader.none or (
        is_instance(value, reader.real) > 0 and math.isnan(as_float(value))
    )


@inline
def _read(tree: Tree, scratch: Scratch, reader: RecordReader, x: int, allowed: int) -> bool:
    """Encode the dict x into the row, and list its columns in the scratch. Returns whether it is usual."""
    row, keys, used = reader.row[: reader.sizes[0]], scratch.keys, scratch.used[0]
    if type_of(x) != reader.mapping or len(row) < tree.head[0].columns:  # a subclass may have its own items
        return False
    for j in keys[: used.keys]:
        row[j] = math.nan
    used.keys, reader.cursor[0], at = 0, 0, np.int64(reader.cursor.ctypes.data)
    while next_item(x, at, at + 8, at + 16):
        key, j = reader.cursor[1], int(keys[used.keys])  # the column that was in this place last time
        if j >= len(row) or reader.names[j] != key:
            j = look_up(reader.columns, key)
        if j < 0 and allowed == IN_PREDICTION and is_instance(key, reader.text) > 0:
            continue
        if not 0 <= j < len(row) or not math.isnan(row[j]):  # or two keys have one name
            return False
        found, usual = _value(reader, j, reader.cursor[2], allowed)
        if not usual:
            return False
        row[j], keys[used.keys] = found, j
        used.keys += found == found
    return True


@inline
def _read_example(tree: Tree, scratch: Scratch, reader: RecordReader, x: int, y: int) -> bool:
    reader.code[0] = look_up(reader.classes, y)
    return reader.code[0] >= 0 and tree.head[0].rows < 2**32 - 2 and _read(tree, scratch, reader, x, ALWAYS)


@inline
def _example(r: RecordReader) -> Examples:
    return Examples(r.frozen[: r.sizes[0]][None], r.code, r.categorical, r.code[:0], r.probabilities[:0])


@inline
def _outcome(at: int) -> int:
    if at == DONE:
        return LEARNED
    clear_error()
    return NEEDS_ROOM if at else DECLINED


@inline
def _enter(reader: RecordReader, purpose: int) -> int:
    """Take the reader, and return the owner to restore afterwards; or CLOSED."""
    owner = reader.gate[OWNER]
    if owner != thread() and (owner or reader.gate[purpose] != reader.stamp):
        return CLOSED
    reader.gate[OWNER] = thread()
    return owner


@inline
def _leave(reader: RecordReader, owner: int, result: int) -> int:
    reader.gate[OWNER] = owner
    return result


@holding_gil
def learn_mcdiarmid(address: Any, x: Any, y: Any) -> int:
    tree, scratch, workspace, r = pinned_at(address)
    owner = _enter(r, LEARNS)
    if owner == CLOSED:
        return CLOSED
    usual = _read_example(tree, scratch, r, address_of(x), address_of(y))
    at = usual and ensemble.learn(tree, scratch, workspace, _example(r), int64(0))
    return _leave(r, owner, _outcome(at))


@holding_gil
def learn_dtfs(address: Any, x: Any, y: Any) -> int:
    tree, scratch, workspace, r = pinned_at(address)
    owner = _enter(r, LEARNS)
    if owner == CLOSED:
        return CLOSED
    usual = _read_example(tree, scratch, r, address_of(x), address_of(y))
    at = usual and dtfs.learn(tree, scratch, workspace, _example(r), int64(0))
    return _leave(r, owner, _outcome(at))


@holding_gil
def predict(address: Any, x: Any, out: Any) -> int:
    """A class code, DECLINED or CLOSED. `out` is None, or a dict that gets each label's probability."""
    tree, scratch, _, r = pinned_at(address)
    owner = _enter(r, PREDICTS)
    if owner == CLOSED:
        return CLOSED
    classes, scored = tree.head[0].classes, int(address_of(out) != r.none)
    usual = tree.head[0].rows > 0 and classes == r.sizes[1]
    usual = usual and _read(tree, scratch, r, address_of(x), IN_PREDICTION)
    if usual:
        ensemble.predict(tree, scratch, _example(r).X, r.code, r.code[:0], r.probabilities[:scored])
    for k in range(classes * scored):
        usual = usual and put(address_of(out), r.labels, k, r.probabilities[0, k])
    return _leave(r, owner, r.code[0] if usual else _outcome(0))


@holding_gil
def pin_bundles(address: Any, bundles: Any) -> None:
    pin(address, bundles)
