"""A dict gives the same model by the kernels, value by value, and as a row of a data frame."""

import copy
import pickle
import random
import sys
import weakref
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from types import MappingProxyType

import mcdiarmid.tree
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from mcdiarmid.tree.river import DTFSClassifier, McDiarmidTreeClassifier, load


def examples(n=1500):
    rng = random.Random(0)
    for i in range(n):
        size, colour = rng.random(), rng.choice(["red", "blue", f"shade {i // 400}"])
        x = {"colour": colour, "count": rng.randint(-1, 3), "flag": rng.random() < 0.5, "size": size}
        x |= {"tardy": rng.choice("ab") if i > 300 else None}
        x[rng.choice(list(x) * 3)] = None
        yield x, "stop" if colour == "red" else "go" if size > 0.5 or i < 200 else "wait"


EXAMPLES = list(examples())
RECORDS, LABELS = map(list, zip(*EXAMPLES, strict=True))


@pytest.fixture(params=[McDiarmidTreeClassifier, DTFSClassifier])
def kind(request):
    return request.param


def trained(model, stream=EXAMPLES):
    for x, y in stream:
        model.learn_one(x, y)
    return model


def assert_same(a, b):
    assert a.n_nodes_ == b.n_nodes_ > 1
    assert [a.predict_proba_one(x) for x in RECORDS[::9]] == [b.predict_proba_one(x) for x in RECORDS[::9]]


SPELLINGS = {
    "declined": MappingProxyType,  # not a dict, so the kernels leave it to Python
    "nan": lambda x: {key: np.nan if value is None else value for key, value in x.items()},
    "na": lambda x: {key: pd.NA if value is None else value for key, value in x.items()},
    "absent": lambda x: (
        x if x is RECORDS[0] else defaultdict(int, {k: v for k, v in x.items() if v is not None})
    ),
    "numpy": lambda x: {key: value if value is None else np.array(value)[()] for key, value in x.items()},
    "decimal": lambda x: x | {"size": x["size"] and Decimal(x["size"])},
    "reordered": lambda x: {key.upper().lower(): x[key] for key in reversed(x)},
}


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
def test_every_spelling_of_a_record_is_the_same_record(kind, spell):
    usual, other = kind(), kind()
    for x, y in EXAMPLES:
        assert other.predict_one(spell(x)) == usual.predict_one(x)
        other.learn_one(spell(x), y)
        usual.learn_one(x, y)
    assert_same(usual, other)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.Table.from_pylist])
def test_frames_and_records_can_alternate(kind, frame):
    model = kind(categorical=["count"])
    model.learn_many(frame(RECORDS[:100]), LABELS[:100])
    trained(model, EXAMPLES[100:800]).learn_many(frame(RECORDS[800:]), LABELS[800:])
    assert_same(model, trained(kind(categorical=["count"])))
    partial = [{"extra": 1, "colour": x["colour"]} for x in RECORDS[:50]]
    assert np.asarray(model.predict_many(frame(partial))).tolist() == [model.predict_one(x) for x in partial]
    assert model.predict_proba_many(frame(partial)).shape == (50, 3)


def test_the_adapter_and_the_estimator_are_one_learner(tmp_path):
    model, X = McDiarmidTreeClassifier(), pd.DataFrame(RECORDS)
    estimator = mcdiarmid.tree.McDiarmidTreeClassifier()
    for (x, y), expected in zip(EXAMPLES, estimator.prequential(X, LABELS), strict=True):
        assert model.predict_one(x) == (expected or None)
        model.learn_one(x, y)
    estimator.save(tmp_path / "model", exact=True)
    assert_same(load(tmp_path / "model"), model)


def test_before_any_learning_and_with_no_attributes(kind):
    model, X = kind(), pd.DataFrame(RECORDS[:2])
    assert (model.predict_one({"a": 1}), model.predict_proba_one({"a": 1})) == (None, {})
    assert model.predict_many(X).isna().all() and model.predict_proba_many(X).shape == (2, 0)
    model.learn_one({}, "only")
    assert model.predict_one({"a": 1}) == "only"
    assert model.predict_many(X).tolist() == ["only"] * 2
    assert trained(model).n_nodes_ > 1


def test_keys_need_not_be_strings_and_times_are_seconds(kind, tmp_path):
    start = np.datetime64("2024-01-01", "ns")
    stream = [({(0, 1): 5, 7: start + np.timedelta64(i % 2, "s")}, i % 2) for i in range(400)]
    trained(kind(), stream).save(tmp_path / "model", exact=True)
    model = load(tmp_path / "model")
    assert [model.predict_one({7: 1704067200 + i}) for i in (0, 1)] == [0, 1]
    assert model.predict_many(pd.DataFrame({7: [start + np.timedelta64(1, "s")]})).tolist() == [1]


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ({"colour": "new", "key": 1, "size": "big"}, "new", "column 'size': 'big' is text"),
        ({"colour": "new", "size": "big"}, "go", "column 'size': 'big' is text"),
        ({"colour": 3}, "go", "column 'colour': 3 is not text"),
        ({"colour": ["red"]}, "go", "column 'colour'"),
        ({"size": 10**400}, "go", "column 'size'"),
        ({"key": 1, "other": [1]}, "new", "column 'other'"),
        ({1: 1, "1": 1}, "go", "same name"),
        ([1, 2], "go", "must be a dict"),
        ({"key": 1}, None, "label is missing"),
        ({"size": 1}, ["go"], "must be a string"),
        ({"key": 1}, 3, "mix types"),
    ],
)
def test_a_refused_record_changes_nothing(x, y, message):
    model = trained(McDiarmidTreeClassifier(), EXAMPLES[:50])
    with pytest.raises((ValueError, TypeError), match=message):
        model.learn_one(x, y)
    expected = trained(McDiarmidTreeClassifier())
    assert trained(model, EXAMPLES[50:]).learner_.schema.to_data() == expected.learner_.schema.to_data()
    assert_same(model, expected)


@pytest.mark.parametrize("value", ["a", "new"])
def test_two_known_keys_of_one_name_are_refused(value):
    model = trained(McDiarmidTreeClassifier(), [({1: "a"}, 0), ({1: "b"}, 0), ({"1": "a", "z": None}, 0)])
    with pytest.raises(ValueError, match="same name"):
        model.learn_one({1: value, "1": "b"}, 0)
    assert (model.learner_.rows, model.learner_.schema.values[0]) == (3, ["a", "b"])


def test_predicting_on_unseen_values_changes_nothing(kind):
    model = trained(kind())
    before = model.learner_.schema.to_data()
    assert sum(model.predict_proba_one({"colour": "unseen", "key": 1}).values()) == pytest.approx(1)
    assert model.learner_.schema.to_data() == before
    assert_same(model, trained(kind()))


def test_the_kernels_neither_keep_nor_drop_references():
    model, value = trained(McDiarmidTreeClassifier()), random.Random(0).random()
    x = {"size": value}
    before = sys.getrefcount(x), sys.getrefcount(value)
    trained(model, [(x, "go")] * 100).predict_one(x)
    assert (sys.getrefcount(x), sys.getrefcount(value)) == before


def test_a_copy_goes_on_alone_as_if_it_had_not_stopped(kind, tmp_path):
    model = trained(kind(classes=["wait", "go", "stop"]), EXAMPLES[:700])
    model.save(tmp_path / "model", exact=True)
    twins = load(tmp_path / "model"), pickle.loads(pickle.dumps(model)), copy.deepcopy(model)
    trained(model, EXAMPLES[700:])
    for twin in twins:
        assert_same(trained(twin, EXAMPLES[700:]), model)
        with pytest.raises(ValueError, match="not among the declared"):
            twin.learn_one({}, "other")


def test_the_kernels_leave_counts_that_could_overflow_to_the_store(monkeypatch):
    model, left = trained(McDiarmidTreeClassifier(), EXAMPLES[:700]), []
    monkeypatch.setattr(model.learner_.store, "learn", lambda *batch: left.append(batch))
    model.learner_.store.tree.head["rows"] = 2**32 - 10
    trained(model, EXAMPLES[600:700])
    assert (model.learner_.rows, len(left)) == (2**32 - 2, 92)


def test_bad_parameters_are_refused_at_once():
    with pytest.raises(ValueError, match="leaves"):
        McDiarmidTreeClassifier(leaves="nb")
    with pytest.raises(ValueError, match="needs classes="):
        McDiarmidTreeClassifier(criterion="gain", tolerance=0.1)


def test_a_proxy_of_a_dict_is_read_like_the_dict():
    class Row(dict):
        pass

    model, row = McDiarmidTreeClassifier(), Row(x=5.0)
    for _ in range(100):
        model.learn_one({"x": 0.5}, "low")
        model.learn_one({"x": 0.5}, "low")
        model.learn_one({"x": 5.0}, "high")
    assert model.predict_one(weakref.proxy(row)) == "high" != model.predict_one({})


def test_threads_that_predict_get_their_own_answers():
    model = McDiarmidTreeClassifier()
    for _ in range(100):
        model.learn_one({"x": 0.5, "word": "a"}, "low")
        model.learn_one({"x": 5.0, "word": "a"}, "high")
    rows = [{"x": x, "word": word} for x in (0.5, 5.0) for word in ("a", "unseen")] * 1000
    expected, interval = [model.predict_proba_one(row) for row in rows], sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(3) as pool:
            assert list(pool.map(model.predict_proba_one, rows)) == expected
    finally:
        sys.setswitchinterval(interval)


def test_river_measures_the_model_and_not_its_compiler():
    model = McDiarmidTreeClassifier()
    model.learn_one({"x": 0.5}, "low")
    assert model._raw_memory_usage < 2**21
