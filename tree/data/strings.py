"""Dictionary encoding of Arrow strings that take few values, several times faster than Arrow's own.

A data frame's text columns otherwise take longer to encode than to learn. A string's *key* is its size and
its first, middle and last eight bytes, which cover any of up to 24. In a *short* column it is one word.
"""

from typing import Any

import numpy as np

from ..core.layout import Array
from ..jit.compilation import inline, kernel
from ..jit.memory import load
from .blocks import frozen

_BITS = 12
FEW = 1 << (_BITS - 2)  # the most distinct values; the hash table is four times as large
_MIX = np.uint64(0x9E3779B97F4A7C15)
_MASKS = np.array([(1 << 8 * size) - 1 for size in range(9)], np.uint64)


@inline
def _key(address: int, size: int, last: int, short: bool) -> tuple[Any, Any, Any, Any]:
    """`last` is the address of the buffer's last eight bytes."""
    safe, zero = min(address, last), np.uint64(0)
    head = load(safe, np.uint64) >> np.uint64(8 * (address - safe) & 63)
    if short:
        return head & _MASKS[size] | np.uint64(size << 56), zero, zero, zero
    rest, mask = max(size - 8, 0), _MASKS[8 * (size > 8)]
    middle, tail = load(safe + rest // 2, np.uint64) & mask, load(safe + rest, np.uint64) & mask
    return head & _MASKS[min(size, 8)], middle, tail, np.uint64(size)


@inline
def _same(key: tuple[Any, ...], address: int, known: Array, short: bool) -> bool:
    """Whether a string is the one in a row of keys."""
    if short:
        return key[0] == known[0]
    differs = (key[0] ^ known[0]) | (key[1] ^ known[1]) | (key[2] ^ known[2]) | (key[3] ^ known[3])
    if key[3] > 24 and not differs:
        for at in range(8, np.int64(key[3]) - 8, 8):
            differs |= load(address + at, np.uint64) ^ load(np.int64(known[4]) + at, np.uint64)
    return not differs


@inline
def _number(data: int, offsets: Array, table: Array, keys: Array, out: Array, short: bool) -> int:
    found, last, probes = 0, data + offsets[-1] - 8, 8 * len(out)
    for i in range(len(out)):
        address, size = data + offsets[i], offsets[i + 1] - offsets[i]
        key = _key(address, size, last, short)
        at = np.int64((key[0] + (key[1] * _MIX + key[2]) * _MIX) * _MIX >> np.uint64(64 - _BITS))
        while table[at] and not _same(key, address, keys[table[at]], short):
            at, probes = (at + 1) & (len(table) - 1), probes - 1
        if not table[at]:
            if found == FEW or probes < 0:
                return -1
            found = table[at] = found + 1
            new = keys[found]
            new[0], new[1], new[2], new[3], new[4] = key[0], key[1], key[2], size, address
        out[i] = table[at] - 1
    return found


@kernel
def _encode(data: int, offsets: Array, table: Array, keys: Array, out: Array) -> int:
    """Number the strings by first appearance. Returns how many differ, or -1 if they are not few.

    The hash table holds numbers plus one. That row of `keys` gets the string's key, and then its address.
    """
    longest = 0
    for i in range(len(out)):
        longest = max(longest, offsets[i + 1] - offsets[i])
    if longest < 8:
        return _number(data, offsets, table, keys, out, True)
    return _number(data, offsets, table, keys, out, False)


def encode(array: Any) -> tuple[np.ndarray, list[str]] | None:
    """Each row's position among a string array's distinct values, and those.

    None if they are many, or the array has under eight bytes. The positions of null rows are meaningless.
    """
    _, offsets, data = array.buffers()
    kind = np.int64 if str(array.type) == "large_string" else np.int32
    offsets = np.frombuffer(offsets, kind)[array.offset : array.offset + len(array) + 1]
    offsets, table = frozen(offsets.astype(np.int64, copy=False)), np.zeros(1 << _BITS, np.uint16)
    if offsets[-1] < 8:
        return None
    keys, out = np.empty((FEW + 1, 5), np.uint64), np.empty(len(array), np.int32)
    with np.errstate(over="ignore"):  # the hash wraps around, which plain numpy would report
        found = _encode(data.address, offsets, table, keys, out)
    if found < 0:
        return None
    view, keys = memoryview(data), keys[1 : found + 1]
    places = zip((keys[:, 4] - data.address).tolist(), keys[:, 3].tolist(), strict=True)
    return out, [str(view[at : at + size], "utf-8", "replace") for at, size in places]
