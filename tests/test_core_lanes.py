"""The machine code for lanes agrees with its definition in numpy."""

import numba
import numpy as np
import pytest
from mcdiarmid.tree.jit import lanes as V
from numpy.testing import assert_allclose, assert_array_equal

RNG = np.random.default_rng(0)


def both(function, *arguments):
    """What the compiled and the plain function return, and leave in their last argument."""
    for run in numba.njit(function, boundscheck=True), function:
        out = arguments[-1].copy()
        yield run(*arguments[:-1], out), out


def shift(values, count, out):
    V.store(out, 1, count, V.convert(V.load(values, 2, count), np.float64))
    return V.total(V.load(values, 2, count) > 127)


@pytest.mark.parametrize("kind", ["u1", "u4", "i8", "f4"])
def test_a_short_count_touches_nothing_beyond_it(kind):
    compiled = numba.njit(shift, boundscheck=True)
    for count in range(18):
        values, ours, theirs = RNG.integers(256, size=2 + count).astype(kind), *np.full((2, 20), -1.0)
        assert compiled(values, count, ours) == shift(values, count, theirs)
        assert_array_equal(ours, theirs)
    with pytest.raises(IndexError):
        compiled(values[:10], 9, ours)


def test_comparisons_with_nan_and_infinity():
    def compare(values, out):
        x = V.load(values, 0, 16)
        for j, mask in enumerate((x < 1, x <= 1, x == 1, x != 1, x >= 1, (x > 1) | (x != x) & (x != 0))):
            V.store(out[j], 0, 16, V.where(mask, V.indices(), -1))
        return V.first(x != x), V.first(x > np.inf)

    values = np.resize([0.0, 1, 2, np.nan, np.inf, -np.inf], 16)
    (ours, table), (theirs, expected) = both(compare, values, np.zeros((6, 16), np.int32))
    assert ours == theirs == (3, 16)
    assert_array_equal(table, expected)


def test_sums_and_places():
    def sums(counts, places, out):
        x = V.convert(V.running(V.gather(counts, places, 3, 16)), np.float64)
        V.store(out, 0, 16, V.log2(x) * 2 - x / V.spread(3.0))
        return V.total(x), V.greatest(1 - x)

    counts, places = RNG.integers(2**27, 2**28, size=40, dtype="u4"), RNG.integers(40, size=19, dtype="u4")
    (ours, values), (theirs, expected) = both(sums, counts, places, np.zeros(16))
    assert ours == theirs
    assert_allclose(values, expected, rtol=1e-15)
