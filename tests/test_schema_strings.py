"""Our encoder of Arrow strings agrees with the strings themselves."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mcdiarmid.tree import strings
from mcdiarmid.tree.columns import read_column

# Long words that differ in one place only, and words that differ only in trailing zero bytes.
WORDS = st.one_of(
    st.text("a\0é", max_size=4), st.text("ab", max_size=2).map(lambda w: f"{'x' * 9}{w}{'y' * 9}")
)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(WORDS, min_size=2, max_size=40), st.sampled_from([pa.string(), pa.large_string()]))
def test_positions_point_at_the_rows_own_strings(words, kind):
    positions, values = strings.encode(pa.array(words, kind).slice(1))
    assert [values[at] for at in positions] == words[1:]
    assert values == list(dict.fromkeys(words[1:]))


@pytest.mark.parametrize("distinct", [1, strings.FEW - 1, 3 * strings.FEW])
def test_long_columns_with_gaps_and_with_many_values(distinct):
    codes = np.random.default_rng(0).integers(-1, distinct, size=9000)
    words = [None if code < 0 else f"value number {code}" for code in codes]
    column = read_column(pa.chunked_array([words]))
    assert [None if at < 0 else column.values[at] for at in column.positions] == words
