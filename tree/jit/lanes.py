"""*Lanes* are sixteen numbers that a kernel holds in vector registers.

The loops that numba vectorises by itself pay more to start and finish than a short row costs. Lanes behave
as a numpy array of sixteen, and with the JIT off they are one: each body below is a definition, and
`vectors` has the machine code. A scalar beside lanes takes their type.
"""

from typing import Any

import numpy as np

from . import vectors
from .vectors import LANES

Lanes = Any
Vector = Any  # a contiguous 1-D array


@vectors.indices
def indices() -> Lanes:
    return np.arange(LANES, dtype=np.int32)


@vectors.spread
def spread(x: Any) -> Lanes:
    return np.full(LANES, x)


@vectors.load
def load(array: Vector, start: int, count: int) -> Lanes:
    """Up to `count` items from `start` on, and then zeros."""
    lanes, count = np.zeros(LANES, array.dtype), min(max(count, 0), LANES)
    lanes[:count] = array[start : start + count]
    return lanes


@vectors.store
def store(array: Vector, start: int, count: int, lanes: Lanes) -> None:
    """Write up to `count` lanes from `start` on."""
    array[start : start + min(count, LANES)] = lanes[:count]


@vectors.gather
def gather(array: Vector, places: Vector, start: int, count: int) -> Lanes:
    """`array` at sixteen of the places, from `start` on. Those after the first `count` may be left as 0."""
    return array[places[start : start + LANES]]


@vectors.where
def where(mask: Any, yes: Any, no: Any) -> Any:
    """As numpy's, but a scalar for scalars, and with no branch."""
    return np.where(mask, yes, no)[()]


@vectors.convert
def convert(lanes: Lanes, kind: Any) -> Lanes:
    """To a float, or to a wider integer."""
    return lanes.astype(kind)


@vectors.reinterpret
def reinterpret(lanes: Lanes, kind: Any) -> Lanes:
    return lanes.view(kind)


@vectors.log2
def log2(x: Any) -> Any:
    """Of lanes or a scalar."""
    return np.log2(x)


@vectors.total
def total(lanes: Lanes) -> Any:
    """The sum of floats, taken in any order, so never for a split decision. A mask gives a count."""
    return lanes.sum()


@vectors.running
def running(lanes: Lanes) -> Lanes:
    """The running sums of integers."""
    return lanes.cumsum()


@vectors.greatest
def greatest(lanes: Lanes) -> Any:
    """Of floats, none of them NaN."""
    return lanes.max()


@vectors.first
def first(mask: Lanes) -> int:
    """The first lane that is true, or LANES."""
    return int(np.append(mask, True).argmax())
