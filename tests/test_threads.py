"""One model, shared by threads and forks."""

import multiprocessing
import pickle
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from mcdiarmid import tree
from mcdiarmid.tree import river
from streams import awkward

X, Y = awkward(4000)
RECORDS = X.to_dict("records")
pytestmark = pytest.mark.filterwarnings("ignore:.*fork")


@contextmanager
def meanwhile(*calls):
    """Run each call over and over, in a thread of its own, and raise what any of them raises."""
    done, interval = threading.Event(), sys.getswitchinterval()

    def repeat(call):
        call()
        while not done.is_set():
            call()

    sys.setswitchinterval(1e-4)
    with ThreadPoolExecutor(len(calls)) as pool:
        running = [pool.submit(repeat, call) for call in calls]
        try:
            yield
        finally:
            done.set()
            sys.setswitchinterval(interval)
    for each in running:
        each.result()


def looks(model, path):
    def save():
        model.save(path, exact=True)
        tree.load(path)
        pickle.loads(pickle.dumps(model))

    return save, lambda: (model.to_text(), model.explain(X[:1]), model.feature_importances_)


@pytest.mark.parametrize("kind", [tree.McDiarmidTreeClassifier, tree.DTFSClassifier])
def test_batches_are_learned_whole_while_other_threads_look(kind, tmp_path):
    alone, model, states = kind(), kind().partial_fit(X[:200], Y[:200]), []
    for start in range(0, len(Y), 200):
        states.append(alone.partial_fit(X[start : start + 200], Y[start : start + 200]).predict_proba(X[:99]))

    def predict():
        found = model.predict_proba(X[:99])
        assert any(np.array_equal(found, state) for state in states)

    with meanwhile(predict, predict, *looks(model, tmp_path / "model")):
        for start in range(200, len(Y), 200):
            model.partial_fit(X[start : start + 200], Y[start : start + 200])
    assert np.array_equal(model.predict_proba(X[:99]), states[-1])


@pytest.mark.parametrize("kind", [river.McDiarmidTreeClassifier, river.DTFSClassifier])
def test_records_are_learned_as_if_alone(kind, tmp_path):
    alone, model = kind(), kind()
    alone.learn_many(X[:1000], pd.Series(Y[:1000]))
    model.learn_many(X[:900], pd.Series(Y[:900]))

    def predict():
        assert sum(model.predict_proba_one(RECORDS[-1]).values()) == pytest.approx(1)
        assert model.predict_one(RECORDS[0]) in Y
        assert np.allclose(model.predict_proba_many(X[:50]).sum(axis=1), 1)

    with meanwhile(predict, *looks(model, tmp_path / "model")):
        for x, y in zip(RECORDS[900:1000], Y[900:], strict=False):
            model.learn_one(x, y)
    assert model.predict_proba_many(X).equals(alone.predict_proba_many(X))


def test_a_thread_that_is_switched_out_inside_a_record_keeps_its_row():
    class Key(str):
        def __hash__(self):
            time.sleep(0)
            return super().__hash__()

    alone, model = river.McDiarmidTreeClassifier(), river.McDiarmidTreeClassifier()
    rows = [{"a": i % 7, Key("b"): i % 2} for i in range(600)]
    for x in rows:
        alone.learn_one(x, x["a"] > 2)
    with meanwhile(*[lambda: model.predict_proba_one({Key("b"): 9, Key("a"): 9})] * 2, model.pending):
        for x in rows:
            model.learn_one({Key(key): value for key, value in x.items()}, x["a"] > 2)
    assert [model.predict_proba_one(x) for x in rows[:14]] == [alone.predict_proba_one(x) for x in rows[:14]]


def test_threads_that_start_one_model_together_lose_no_row():
    for _ in range(10):
        model, start = tree.McDiarmidTreeClassifier(), threading.Barrier(4)
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda _, m=model, s=start: (s.wait(), m.partial_fit(X[:50], Y[:50])), range(4)))
        assert model.learner_.rows == 200


def test_predictions_run_side_by_side():
    model, both = tree.McDiarmidTreeClassifier().fit([[0.0], [1.0]], [0, 1]), threading.Barrier(2)

    class Rows:
        def __array__(self, dtype=None, copy=None):
            both.wait(timeout=60)
            return np.zeros((1, 1))

    with ThreadPoolExecutor(2) as pool:
        assert len(list(pool.map(model.predict, [Rows(), Rows()]))) == 2


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="there is no fork")
def test_a_fork_among_busy_threads_gets_a_model_that_works(tmp_path):
    model, rows = river.McDiarmidTreeClassifier(), pd.DataFrame({"x": np.arange(5000.0)})
    model.learn_many(rows, rows.x > 9)

    def work():
        model.learn_one({"x": 1.0}, False)
        model.predict_proba_one({"x": 1.0})
        model.predict_many(rows)
        model.save(tmp_path / "model")

    work()
    with meanwhile(work, lambda: model.predict_proba_one({"x": 1.0}), lambda: model.predict_many(rows)):
        for _ in range(8):
            child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
            child.start()
            child.join(60)
            assert child.exitcode == 0


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="there is no fork")
def test_a_fork_while_another_thread_fits_gets_a_model_that_works():
    rows = np.arange(400.0)[:, None]
    model = tree.McDiarmidTreeClassifier(shuffle=False).fit(rows, rows[:, 0] > 9)

    def predict():
        model.predict(rows)

    with meanwhile(lambda: model.fit(rows, rows[:, 0] > 9), predict, predict):
        for _ in range(30):
            child = multiprocessing.get_context("fork").Process(target=predict, daemon=True)
            child.start()
            child.join(60)
            assert child.exitcode == 0
