"""Our encoder of Arrow strings agrees with the strings themselves."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mcdiarmid.tree.data import strings
from mcdiarmid.tree.data.tables import read_column

# Words that differ in one place only, and words that differ only in trailing zero bytes.
SHORT = st.text("a\0é", max_size=4)
LONG = st.builds(lambda size, at: ("x" * at + "y").ljust(40, "x")[:size], *[st.integers(0, 40)] * 2)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(
    st.lists(SHORT, min_size=1, max_size=40) | st.lists(SHORT | LONG, min_size=1, max_size=40),
    st.sampled_from([pa.string(), pa.large_string()]),
)
def test_positions_point_at_the_rows_own_strings(words, kind):
    positions, values = strings.encode(pa.array(["left out", *words], kind).slice(1))
    assert [values[at] for at in positions] == words
    assert values == list(dict.fromkeys(words))


@pytest.mark.parametrize("size", range(1, 42))
def test_every_byte_counts(size):
    words = ["x" * at + "y" + "x" * (size - 1 - at) for at in range(size)] * 8
    positions, values = strings.encode(pa.array(words))
    assert [values[at] for at in positions] == words


def test_a_long_column_of_nearly_no_text():
    column = read_column(pa.array([""] * 5000 + ["a"]))
    assert (column.values, column.positions.sum()) == (["", "a"], 1)


@pytest.mark.parametrize("distinct", [1, strings.FEW - 1, 3 * strings.FEW])
def test_long_columns_with_gaps_and_with_many_values(distinct):
    codes = np.random.default_rng(0).integers(-1, distinct, size=9000)
    words = [None if code < 0 else f"value number {code}" for code in codes]
    column = read_column(pa.chunked_array([words]))
    assert [None if at < 0 else column.values[at] for at in column.positions] == words
