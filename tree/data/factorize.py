"""Numbering a few distinct short strings, up to three times as fast as Arrow's `dictionary_encode`.

A string's *key* is its length and its bytes in a fixed number of words, so no branch depends on its length.
"""

import numpy as np

from ..jit.compilation import inline, kernel
from .blocks import frozen

Array = np.ndarray

MOST_STRINGS, MOST_BYTES = 1024, 40
_ROW = MOST_BYTES // 8 + 1  # the cell, after a key's words and length, that holds its first row
_BITS = 14
_LAST = (1 << _BITS) - 1  # slot of the hash table
_MASKS = np.array([(1 << 8 * size) - 1 for size in range(9)], np.uint64).view(np.int64)
_MIXER = 0x5851F42D4C957F2D


@inline
def _word(words: np.ndarray, at: int, size: int) -> int:
    """The first `size` bytes from `at` on, or eight if it is more. An unsigned index needs no wrapping."""
    return words[np.uint64(at)] & _MASKS[np.uint64(min(max(size, 0), 8))]


@inline
def _number_as(words: Array, offsets: Array, keys: Array, table: Array, out: Array, width: int) -> int:
    """How many strings differ, or -1 if too many. `table` holds, by hash, one more than a row of `keys`."""
    found, base = 0, offsets[0]
    for i in range(len(out)):
        start, size = offsets[i] - base, offsets[i + 1] - offsets[i]
        head = _word(words, start, size)
        mixed = head * _MIXER
        for k in range(1, width):
            keys[found, k] = word = _word(words, start + 8 * k, size - 8 * k)
            mixed = (mixed + word) * _MIXER
        slot = (mixed >> 64 - _BITS) & _LAST
        while table[slot]:
            key = keys[np.uint64(table[slot] - 1)]
            differs = (key[0] ^ head) | (key[width] ^ size)
            for k in range(1, width):
                differs |= key[k] ^ keys[found, k]
            if not differs:
                break
            slot = (slot + 1) & _LAST
        if not table[slot]:
            if found == MOST_STRINGS:
                return -1
            keys[found, 0], keys[found, width], keys[found, _ROW] = head, size, i
            table[slot] = found = found + 1
        out[i] = table[slot] - 1
    return found


@kernel
def _number(words: Array, offsets: Array, keys: Array, table: Array, out: Array, longest: int) -> int:
    """A constant width lets the loops over a key's words be unrolled."""
    if longest <= 8:
        return _number_as(words, offsets, keys, table, out, 1)
    if longest <= 24:
        return _number_as(words, offsets, keys, table, out, 3)
    return _number_as(words, offsets, keys, table, out, MOST_BYTES // 8)


def factorize(data: Array, offsets: Array) -> tuple[Array, list[int]] | None:
    """For the strings between offsets in some bytes: each one's number, and the first row of each number.

    None if they are too long or too many.
    """
    longest = int(np.diff(offsets).max())
    if longest > MOST_BYTES:
        return None
    padded = np.concatenate([data[offsets[0] : offsets[-1]], np.zeros(MOST_BYTES + 8, np.uint8)])
    words = np.ndarray(len(padded) - 7, np.int64, padded, strides=(1,))  # one starts at every byte
    keys = np.empty((MOST_STRINGS + 1, _ROW + 1), np.int64)
    table, out = np.zeros(_LAST + 1, np.int16), np.empty(len(offsets) - 1, np.int32)
    with np.errstate(over="ignore"):  # the hash wraps around, which numpy reports if the JIT is off
        found = _number(words, frozen(offsets), keys, table, out, longest)
    return (out, keys[:found, _ROW].tolist()) if found >= 0 else None
