"""Bad input is refused by name, and a refused batch changes nothing."""

import datetime as dt
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse
from mcdiarmid.tree import DataError
from mcdiarmid.tree.data.schema import MAX_COLUMNS, Schema
from mcdiarmid.tree.data.targets import MAX_CLASSES


def frame(**changes):
    """A batch whose first column brings new categories, which a refusal must not keep."""
    columns = {"text": ["new", "newer"], "number": [1.0, 2.0], "flag": [True, False], "code": [7, 8]}
    return pd.DataFrame(columns | changes)


@pytest.fixture
def schema():
    schema = Schema(["code"])
    schema.admit(frame(text=["a", "b"]), [0, 1])
    return schema


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (frame(number=[1.0, "?"]), [2, 3], "column 'number', row 1: '\\?' is text"),
        (frame(text=["c", 5]), [2, 3], "column 'text', row 1: 5 is not text"),
        (frame(text=[np.nan, 5.0]), [2, 3], "column 'text', row 1: 5.0 is not text"),
        (frame(flag=[1, 2]), [2, 3], "column 'flag', row 1: 2 is not a boolean"),
        (frame(code=["x", "7"]), [2, 3], "column 'code', row 1: '7' was given as 7"),
        (frame(number=[1j, 2]), [2, 3], "column 'number': Complex"),
        (frame(number=[1, [2]]), [2, 3], "column 'number', row 1: .* not \\[2\\]"),
        (frame(number=[1, 10**400]), [2, 3], "column 'number': int too large"),
        (frame(more=[1, 2]), [2, 3], "earlier batches lacked: \\['more'\\]"),
        (frame().drop(columns="flag"), [2, 3], "lacks columns .*'flag'"),
        (pa.table([[1], [2]], names=["a", "a"]), [2], "more than one column named 'a'"),
        (np.ones((2, 4)), [2, 3], "column 'text', row 0: 1.0 is not text"),
        (np.ones((2, 3)), [2, 3], "X has 3 features"),
        (np.ones(4), [2], "Reshape"),
        ([[1, 2], [3]], [2, 3], "equal length"),
        ({"text": ["a"]}, [2], "not dict"),
        (scipy.sparse.eye(4), [2] * 4, "sparse"),
        (np.ones((1, MAX_COLUMNS + 1)), [2], "the limit is 100,000"),
        (frame(), [2], "2 rows but y has 1"),
        (frame(), None, "y is None"),
        (frame(), [2, None], "y, row 1: the label is missing"),
        (frame(), np.array([2, np.nan]), "y, row 1: the label is missing"),
        (frame(), pa.array([2, None]), "y, row 1: the label is missing"),
        (frame(), [2, 2.5], "y, row 1: .* continuous"),
        (frame(), [2, "2"], "y, row 1: the labels mix types"),
        (frame(), [2, dt.date(2020, 1, 1)], "a label must be"),
        (frame(), pd.Series(pd.to_datetime(["2020", "2021"])), "a label must be"),
        (frame(), pa.array([dt.date(2020, 1, 1)] * 2), "a label must be"),
        (frame(), np.ones((2, 2)), "1d array"),
    ],
)
def test_a_bad_batch_is_refused_and_forgotten(schema, X, y, message):
    before = repr(schema.to_data())
    with pytest.raises((ValueError, TypeError), match=message):
        schema.admit(X, y)
    assert repr(schema.to_data()) == before


def test_a_refused_first_batch_fixes_no_columns():
    schema = Schema()
    with pytest.raises(ValueError, match="column 1, row 1"):
        schema.admit([["a", 1], ["b", "c"]], [0, 1], classes=[0, 1])
    assert schema.to_data() == Schema().to_data()


def test_prediction_refuses_the_wrong_type_too(schema):
    with pytest.raises(ValueError, match="column 'number', row 0"):
        schema.encode(frame(number=["1", "2"]))


def test_declared_classes_are_closed(schema):
    with pytest.raises(ValueError, match="leaves out 1"):
        schema.admit(frame(), [0, 0], classes=[0, 2])
    schema.admit(frame(), [0, 0], classes=[2, 1, 0])
    assert schema.classes == [0, 1, 2]
    for options in {}, {"classes": [0, 1, 2, 3]}:
        with pytest.raises(ValueError, match="3 is not among the declared"):
            schema.admit(frame(), [0, 3], **options)


def test_the_limit_on_classes():
    schema = Schema()
    schema.admit(np.ones((MAX_CLASSES, 1)), np.arange(MAX_CLASSES))
    with pytest.raises(ValueError, match="more than 4,096 classes"):
        schema.admit([[1]], [-1])


@pytest.mark.parametrize("declared", ["text", 3, [1.5], [True, 2], ["absent"], [4], [True]])
def test_a_bad_declaration(declared):
    with pytest.raises(ValueError, match="categorical"):
        Schema(declared).admit(frame(), [0, 1])


@pytest.mark.parametrize(
    "damage",
    [
        {"names": ["a"]},
        {"names": ["a"] * 4},
        {"classes": [1, 1]},
        {"classes": [None]},
        {"classes": "ab"},
        {"declared": "yes"},
        {"columns": None},
        {"columns": [{"kind": "number", "values": [1], "overflowed": False}] * 4},
        {"columns": [{"kind": "other", "values": [], "overflowed": False}] * 4},
    ],
)
def test_a_damaged_schema(schema, damage):
    with pytest.raises(ValueError, match="damaged"):
        Schema.from_data(schema.to_data() | damage)


def test_the_error_holds_its_place_also_after_pickling(schema):
    with pytest.raises(DataError) as caught:
        schema.admit(frame(number=[1, [2]]), [0, 1])
    error = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(error, TypeError)
    assert (error.argument, error.column, error.row, str(error)) == ("X", "number", 1, str(caught.value))
    with pytest.raises(DataError) as caught:
        schema.admit(frame(), [0, "b"])
    assert (caught.value.argument, caught.value.column, caught.value.row) == ("y", None, 1)


@pytest.mark.parametrize(
    ("last", "label", "column"),
    [({"number": "?"}, 2, "number"), ({"z": 10**400}, 2, "z"), ({"z": []}, 2, "z"), ({}, "b", None)],
)
def test_a_bad_record_is_refused_and_forgotten(schema, last, label, column):
    before = schema.to_data(), dict(schema.columns), dict(schema.target.codes), schema.categorical.tolist()
    with pytest.raises(DataError) as caught:
        schema.admit_record({"text": "new", 5: "word", "code": 99} | last, label)
    assert caught.value.column == column
    assert (schema.to_data(), schema.columns, schema.target.codes, schema.categorical.tolist()) == before
    assert schema.admit_record({"later": 0.5}, 0) == ([4], [0.5], 0)
    assert not schema.categorical[4]
