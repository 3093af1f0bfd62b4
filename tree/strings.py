"""Dictionary encoding of Arrow strings that take few values, several times faster than Arrow's own.

A data frame's text columns otherwise take longer to encode than to learn. A string's *key* is its first
eight bytes, which for most categories is all of it.
"""

from typing import Any

import numpy as np

from .core.jit import inline, kernel
from .rows import load

_BITS = 12
FEW = 1 << (_BITS - 2)  # the most distinct values; the hash table is four times as large
_MIX = np.uint64(0x9E3779B97F4A7C15)


@inline
def _word(address: int, size: int, end: int) -> np.uint64:
    """Up to eight bytes as a number, without reading at or past `end`."""
    if address + 8 <= end:
        word = load(address, np.uint64)
        return word if size >= 8 else word & ((np.uint64(1) << np.uint64(8 * size)) - np.uint64(1))
    word = np.uint64(0)
    for j in range(size):
        word |= np.uint64(load(address + j, np.uint8)) << np.uint64(8 * j)
    return word


@inline
def _same_tail(one: int, other: int | np.int64, size: int) -> bool:
    """Whether two strings of one size agree after their first eight bytes."""
    same = True
    for at in range(8, size, 8):
        same &= load(one + min(at, size - 8), np.uint64) == load(other + min(at, size - 8), np.uint64)
    return same


@kernel
def _encode(data: int, offsets: np.ndarray, table: np.ndarray, firsts: np.ndarray, out: np.ndarray) -> int:
    """Number the strings by first appearance. Returns how many differ, or -1 if they are not few.

    A row of the table is a key, a size, an address and a code plus one.
    """
    found, end, probes = 0, data + offsets[-1], 8 * len(out)
    for i in range(len(out)):
        address, size = data + offsets[i], offsets[i + 1] - offsets[i]
        key = _word(address, size, end)
        last = load(address + size - 8, np.uint64) if size > 8 else np.uint64(size)
        at = ((key ^ (last * _MIX)) * _MIX) >> np.uint64(64 - _BITS)
        while table[at, 3] and not (
            table[at, 0] == key and table[at, 1] == size and _same_tail(address, np.int64(table[at, 2]), size)
        ):
            at, probes = (at + np.uint64(1)) & np.uint64(len(table) - 1), probes - 1
        if not table[at, 3]:
            if found == FEW or probes < 0:
                return -1
            table[at, 0], table[at, 1], table[at, 2], table[at, 3] = key, size, address, found + 1
            firsts[found] = i
            found += 1
        out[i] = np.int64(table[at, 3]) - 1
    return found


def encode(array: Any) -> tuple[np.ndarray, list[str]] | None:
    """Each row's position among a string array's distinct values, and those; None if they are many.

    The positions of null rows are meaningless.
    """
    _, offsets, data = array.buffers()
    if data is None:
        return None
    kind = np.int64 if str(array.type) == "large_string" else np.int32
    offsets = np.frombuffer(offsets, kind)[array.offset : array.offset + len(array) + 1].astype(np.int64)
    firsts, out = np.empty(FEW, np.int64), np.empty(len(array), np.int32)
    with np.errstate(over="ignore"):  # the hash wraps around, which plain numpy would report
        found = _encode(data.address, offsets, np.zeros((1 << _BITS, 4), np.uint64), firsts, out)
    if found < 0:
        return None
    view = memoryview(data)
    return out, [str(view[offsets[i] : offsets[i + 1]], "utf-8", "replace") for i in firsts[:found].tolist()]
