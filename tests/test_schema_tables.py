"""Every kind of table gives the core the same numbers, however the stream is cut."""

import datetime as dt
import json
import subprocess
import sys
from decimal import Decimal
from itertools import pairwise

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from mcdiarmid.tree.data.schema import MAX_CATEGORIES, Schema
from numpy.testing import assert_array_equal

nan = np.nan
COLUMNS = {
    "number": [1.5, None, -np.inf, 4.0],
    "whole": [7, 8, None, 7],
    "text": ["b", None, "a", "b"],
    "flag": [True, False, None, True],
    "when": [dt.datetime(2020, 1, 1), dt.datetime(2020, 1, 1, 0, 0, 1, 500_000), None, None],
    "day": [dt.date(1970, 1, 2), None, dt.date(1969, 12, 31), None],
    "lasted": [dt.timedelta(minutes=1), None, dt.timedelta(milliseconds=250), None],
    "price": [Decimal("0.10"), Decimal("2.30"), None, None],
    "nothing": [None] * 4,
}
ENCODED = [
    [1.5, 7, 0, 0, 1577836800, 86400, 60, 0.1, nan],
    [nan, 8, nan, 1, 1577836801.5, nan, nan, 2.3, nan],
    [-np.inf, nan, 1, nan, nan, -86400, 0.25, nan, nan],
    [4, 7, 0, 0, nan, nan, nan, nan, nan],
]
TABLES = {
    "pandas": pd.DataFrame,
    "pandas objects": lambda data: pd.DataFrame(data, dtype=object),
    "pandas nullable": lambda data: pd.DataFrame(data).convert_dtypes(),
    "pandas on arrow": lambda data: pa.table(data).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.DataFrame,
    "arrow": pa.table,
    "arrow batch": pa.record_batch,
    "arrow chunks": lambda data: pa.concat_tables([pa.table(data)[:1], pa.table(data)[1:]]),
    "rows": lambda data: list(zip(*data.values(), strict=True)),
}


def whole(rows):
    block = rows.block()
    assert block.dtype == np.float64 and block.flags.c_contiguous
    return block.copy()


def admitted(schema, X, **options):
    return whole(schema.admit(X, np.zeros(len(X), int), **options)[0])


@pytest.mark.parametrize("make", TABLES.values(), ids=TABLES)
def test_every_library_gives_the_same_numbers(make):
    schema = Schema()
    assert_array_equal(admitted(schema, make(COLUMNS)), ENCODED)
    assert np.flatnonzero(schema.categorical).tolist() == [2, 3]
    assert schema.values[2:4] == [["b", "a"], [True, False]]
    for other in TABLES.values():
        assert_array_equal(whole(schema.encode(other(COLUMNS))), ENCODED)


@pytest.mark.parametrize(
    "column",
    [
        pd.DataFrame({"c": pd.Categorical([30, None, 10, 30], categories=[10, 20, 30])}),
        pd.DataFrame({"c": pd.cut([9, nan, 1, 8], [0, 5, 10])}),
        pl.DataFrame({"c": ["z", None, "x", "z"]}, schema={"c": pl.Categorical}),
        pl.DataFrame({"c": ["z", None, "x", "z"]}, schema={"c": pl.Enum(["x", "y", "z"])}),
        pa.table({"c": pa.chunked_array([pa.array(p).dictionary_encode() for p in ([3, None], [1, 3])])}),
        np.ma.masked_equal([["z"], ["?"], ["x"], ["z"]], "?"),
    ],
)
def test_categoricals_are_coded_by_appearance_not_by_their_own_codes(column):
    schema = Schema()
    assert_array_equal(admitted(schema, column)[:, 0], [0, nan, 1, 0])
    assert len(schema.values[0]) == 2


def slow_encoding(X, categorical):
    out = X.astype(float)
    for j in categorical:
        codes = {}
        out[:, j] = [codes.setdefault(v, len(codes)) if v == v else nan for v in X[:, j].tolist()]
    return out


@pytest.mark.parametrize("dtype", ["?", "u1", "i1", "i2", "i4", ">i4", "i8", "u8", "f2", "f4", "f8", "O"])
@pytest.mark.parametrize("layout", ["C", "F", "reversed", "frame"])
def test_matrices_match_a_slow_encoder_whatever_the_order_and_the_cuts(dtype, layout):
    rng = np.random.default_rng(0)
    X = rng.integers(0, [1, 2, 2, 5, 100, 100], (9000, 6)).astype(dtype)
    X[8990, 2] = 7  # a third value, beyond the first block that is scanned
    if X.dtype.kind == "f":
        X[rng.random(X.shape) < 0.2] = nan
    X = X[::-1] if layout == "reversed" else np.asarray(X, order="F" if layout == "F" else "C")
    X.setflags(write=False)
    categorical = range(6) if dtype == "?" else range(5)
    table = pd.DataFrame(X) if layout == "frame" else X
    expected = slow_encoding(X, categorical)
    assert_array_equal(admitted(Schema(categorical), table), expected)
    schema = Schema(categorical)
    pieces = [admitted(schema, table[a:b]) for a, b in pairwise([0, 0, 1, 3, 50, 9000])]
    assert_array_equal(np.concatenate(pieces), expected)
    assert_array_equal(schema.encode(table).block(slice(100, 200)), expected[100:200])
    order = rng.permutation(len(X))
    assert_array_equal(
        admitted(Schema(categorical), table, order=order), slow_encoding(X[order], categorical)
    )


@pytest.mark.parametrize("dtype", ["?", "u1", "i8"])
def test_a_binary_column_whose_second_value_comes_last(dtype):
    X = np.ones((40_000, 2), dtype)
    X[1, 0] = X[-1, 1] = 0
    assert_array_equal(admitted(Schema("all"), X), X == 0)


def test_plain_floats_are_not_copied_and_blocks_share_no_memory():
    X = np.arange(12.0).reshape(6, 2)
    assert np.shares_memory(Schema().admit(X, [0] * 6)[0].block(slice(2, 4)), X)
    rows = Schema().admit(pd.DataFrame(X), [0] * 6)[0]
    first = rows.block(slice(2))
    assert_array_equal(rows.block(slice(4, 99)), X[4:])
    assert_array_equal(first, X[:2])


@pytest.mark.parametrize("declared", [["b"], [1], [-1], [False, True], np.array([False, True])])
def test_declared_categories_are_equal_as_numbers(declared):
    schema = Schema(declared)
    admitted(schema, pd.DataFrame({"a": [5, 6], "b": [1243, -1]}))
    later = pd.DataFrame({"b": [-1.0, 0.5, 1243.0], "a": [1, 2, 3]})
    assert admitted(schema, later).tolist() == [[1, 1], [2, 2], [3, 0]]


@pytest.mark.parametrize(
    "make", [np.array, lambda rows: [*rows, [None]], lambda r: pa.table({"a": [*np.ravel(r), None]})]
)
def test_huge_integer_categories_stay_distinct(make):
    schema = Schema("all")
    admitted(schema, make([[2**60], [2**60 + 1]]))
    assert schema.values == [[2**60, 2**60 + 1]]


def test_a_time_is_the_same_number_in_any_unit_or_zone():
    times = pd.Series(pd.to_datetime(["2024-05-01 12:00:00.123", "2024-05-01 12:00:01.123"]))
    zoned = times.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    forms = [times.dt.as_unit("ms"), times.dt.as_unit("ns"), zoned, zoned.astype(object)]
    out = admitted(Schema(), pd.concat(forms, axis=1))
    assert out.tolist() == [[1714564800.123] * 4, [1714564801.123] * 4]


@pytest.mark.parametrize("gaps", [False, True])
def test_a_slice_of_any_arrow_column_is_read_as_its_copy_is(gaps):
    rng = np.random.default_rng(0)
    numbers = pa.array(rng.integers(50, size=9000), mask=rng.random(9000) < 0.1 * gaps)
    text = numbers.cast(pa.string())
    columns = [
        *map(numbers.cast, ["int8", "int64", "uint64", "float32", "float64", "bool", pa.decimal128(22, 2)]),
        *map(numbers.cast, ["timestamp[ms]", "duration[s]", "time64[us]"]),
        *map(text.cast, ["string", "large_string", "string_view", "binary", "large_binary"]),
        numbers.cast("int32").cast("date32"),
        text.dictionary_encode(),
        numbers.dictionary_encode(),
        pa.nulls(9000),
    ]
    for column in columns:
        chunked = pa.chunked_array([column[:13], column[13:4500], column[4500:]])
        for rows in slice(3, 4400), slice(4501, None), slice(1001, 8000), slice(8990, None):
            expected = admitted(Schema(), pa.table({"x": pa.array(column[rows].to_pylist(), column.type)}))
            for whole_column in column, chunked:
                assert_array_equal(admitted(Schema(), pa.table({"x": whole_column})[rows]), expected)


def test_a_column_has_no_kind_until_it_has_a_value():
    schema = Schema()
    admitted(schema, np.full((2, 2), nan))
    assert schema.categorical.tolist() == [False, False]
    assert_array_equal(admitted(schema, [["a", None], [None, 2]]), [[0, nan], [nan, 2]])
    assert schema.categorical.tolist() == [True, False]
    assert np.isnan(admitted(schema, np.full((2, 2), nan))).all()


def test_an_id_column_overflows_into_one_code_with_one_warning():
    schema, ids = Schema(), np.arange(MAX_CATEGORIES + 50).astype(str)[:, None]
    with pytest.warns(UserWarning, match="more than 8,192 values") as caught:
        codes = admitted(schema, ids)
        admitted(schema, [["another"]])
    assert len(caught) == 1
    assert_array_equal(codes[:, 0], np.minimum(np.arange(len(ids)), MAX_CATEGORIES))


def test_prediction_matches_names_and_changes_nothing():
    schema = Schema()
    admitted(schema, pd.DataFrame({"a": [1.0], "b": ["x"]}))
    before = schema.to_data()
    rows = schema.encode(pl.DataFrame({"extra": [[1], [2]], "b": ["new", "x"], "a": [2, 3]}))
    assert whole(rows).tolist() == [[2, MAX_CATEGORIES], [3, 0]]
    assert schema.to_data() == before


@pytest.mark.parametrize("dtype", ["i1", "i2", ">i4", "i8", "u2"])
@pytest.mark.parametrize("value", [-128, -1, 127, 255, 256, 2**24])
def test_integers_become_bytes_only_where_they_fit(dtype, value):
    X = np.array([[0, 1], [2, value]]).astype(dtype)
    for table in X, pd.DataFrame(X):
        rows, _ = Schema().admit(table, [0, 1])
        assert_array_equal(rows.lean_block(slice(2)), X)
    rows, _ = Schema().admit(X, [0, 1])
    assert (rows.lean_block(slice(2)).dtype == np.uint8) == (0 <= X[1, 1] <= 255)


def test_labels_are_coded_in_the_order_of_learning_or_of_declaration():
    X, y = np.zeros((3, 1)), ["a", "b", "c"]
    schema = Schema()
    assert schema.admit(X, y, order=[2, 0, 1])[1].tolist() == [0, 1, 2]
    assert schema.classes == ["c", "a", "b"]
    for kind in list, pa.array, pd.Series:
        assert schema.encode_labels(kind(["b", "z", None])).tolist() == [2, -1, -1]
    assert Schema().admit(X, y, classes=["d", "c", "b", "a"])[1].tolist() == [3, 2, 1]


@pytest.mark.parametrize("labels", [["é", "1"], [10**12, -1], [2.0, 1.0], [True, False], [b"\xff", b"a"]])
@pytest.mark.parametrize("wrap", [list, np.array, pd.Series, pl.Series, pa.array, pd.DataFrame])
def test_labels_and_values_keep_their_type_through_json(labels, wrap):
    schema = Schema("all")
    schema.admit([[labels[0], np.inf], [labels[1], 0.5]], wrap(labels))
    again = Schema.from_data(json.loads(json.dumps(schema.to_data(), allow_nan=False)))
    assert repr(again.classes) == repr(labels)
    assert repr(again.values) == repr([labels, [np.inf, 0.5]])


def test_numpy_input_loads_no_table_library():
    code = (
        "import sys, mcdiarmid.tree; assert 'numba' not in sys.modules;"
        "import numpy as np; from mcdiarmid.tree.data.schema import Schema;"
        "Schema([0]).admit(np.eye(3), ['a', 'b', 'a']); Schema().admit(np.array([['x']]), [1]);"
        "assert not {'pyarrow', 'pandas', 'polars', 'sklearn', 'sympy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_records_are_encoded_as_their_table_is_and_in_place():
    schema, table = Schema(), Schema()
    held = schema.columns, schema.target.codes, schema.classes
    names = sorted(COLUMNS)
    expected = admitted(table, pa.table(COLUMNS).select(names))
    for row, record in zip(expected, pa.table(COLUMNS).to_pylist(), strict=True):
        columns, values, code = schema.admit_record(record, 0)
        assert_array_equal(values, row[columns])
        assert_array_equal(schema.encode_record(record | {"unknown": 1}), (columns, values))
    assert (code, schema.to_data()) == (0, table.to_data())
    assert schema.admit_record({3: "x"}, 7) == ([len(names)], [0], 1)
    assert held == (dict(zip(names, range(9), strict=True)) | {"3": 9, 3: 9}, {0: 0, 7: 1}, [0, 7])


@pytest.mark.parametrize("dtype", ["?", "u1", "i8", "f8"])
def test_binary_columns_whose_codes_are_not_zero_and_one(dtype):
    schema = Schema("all")
    admitted(schema, [[5, 0, 1, 1], [1, 0, 0, 1]])
    X = np.array([[0, 1, 0, 1], [1, 0, 1, 1]], dtype)
    unseen = MAX_CATEGORIES
    assert whole(schema.encode(X)).tolist() == [[unseen, unseen, 1, 0], [1, 0, 0, 0]]
    assert admitted(schema, X).tolist() == [[2, 1, 1, 0], [1, 0, 0, 0]]
