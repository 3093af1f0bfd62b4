"""Our encoder of Arrow strings agrees with the strings themselves."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mcdiarmid.tree.data.factorize import MOST_BYTES, MOST_STRINGS, factorize
from mcdiarmid.tree.data.tables import read_column

# Words that differ in one place only, and words that differ only in trailing zero bytes.
SHORT = st.text("a\0é", max_size=4)
LONG = st.builds(lambda size, at: ("x" * at + "y").ljust(40, "x")[:size], *[st.integers(0, 40)] * 2)


def numbered(words):
    """Each word as the first row of its number has it, and those first rows' words."""
    data = np.frombuffer("".join(["left out", *words]).encode(), np.uint8)
    offsets = np.cumsum([8, *(len(word.encode()) for word in words)])
    positions, firsts = factorize(data, offsets)
    return [words[firsts[at]] for at in positions], [words[row] for row in firsts]


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.lists(SHORT, min_size=1, max_size=40) | st.lists(SHORT | LONG, min_size=1, max_size=40))
def test_positions_point_at_the_rows_own_strings(words):
    assert numbered(words) == (words, list(dict.fromkeys(words)))


def test_every_byte_counts():
    words = ["x" * at + "y" + "x" * (size - 1 - at) for size in range(MOST_BYTES + 1) for at in range(size)]
    assert numbered(words * 2) == (words * 2, words)


def test_a_long_column_of_nearly_no_text():
    column = read_column(pa.array([""] * 5000 + ["a"]))
    assert (column.values, column.positions.sum()) == (["", "a"], 1)


@pytest.mark.parametrize("distinct", [1, MOST_STRINGS - 1, 3 * MOST_STRINGS])
@pytest.mark.parametrize(
    ("stem", "kind"), [("é ", pa.string()), ("", pa.large_string()), ("x" * 50, pa.string())]
)
def test_long_columns_with_gaps_and_with_many_values(distinct, stem, kind):
    codes = np.random.default_rng(0).integers(-1, distinct, size=9000)
    words = [None if code < 0 else f"{stem}{code}" for code in codes]
    array = pa.array(["left out", *words], kind).slice(1)
    for data in array, pa.chunked_array([array[:10], array[10:]]):
        column = read_column(data)
        assert [None if at < 0 else column.values[at] for at in column.positions] == words
