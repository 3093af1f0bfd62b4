"""How a stream is cut, saved or interrupted never changes the model."""

import itertools
import pickle
import signal
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from mcdiarmid.tree.learner import Learner
from mcdiarmid.tree.settings import Settings
from mcdiarmid.tree.state import allocation
from mcdiarmid.tree.state.store import Store
from numpy.testing import assert_array_equal
from streams import awkward, both_learners, every_learner, learned

X, Y = awkward(2400)


def assert_same(model, other, rows=X):
    assert model.n_nodes == other.n_nodes
    assert model.certificates() == other.certificates()
    assert model.pending() == other.pending()
    assert_array_equal(model.probabilities(rows), other.probabilities(rows))


@every_learner
@hypothesis_settings(max_examples=8, derandomize=True, deadline=None, database=None)
@given(cuts=st.lists(st.integers(0, len(X)), max_size=6), memory=st.sampled_from([1024, 0.06]))
@pytest.mark.filterwarnings("ignore::mcdiarmid.tree.state.retirement.MemoryLimitWarning")
def test_cuts_change_nothing(settings, cuts, memory):
    whole, parts = (Learner(Settings(**settings, max_memory_mb=memory)) for _ in range(2))
    expected = whole.learn(X, Y, predict=True)
    batches = itertools.pairwise([0, *sorted(cuts), len(X)])
    predicted = [parts.learn(X[a:b], Y[a:b], predict=True) for a, b in batches if a < b]
    assert_array_equal(np.concatenate(predicted), expected)
    assert_same(whole, parts)
    assert whole.n_nodes > 1 or memory < 1


@every_learner
def test_prequential_is_predict_then_learn(settings):
    rows, y = awkward(240)
    whole, single = Learner(Settings(**settings)), Learner(Settings(**settings))
    predicted = []
    for i in range(len(y)):
        predicted.append(single.predict(rows[i : i + 1])[0])
        single.learn(rows[i : i + 1], y[i : i + 1])
    assert whole.learn(rows, y, predict=True).tolist() == predicted
    assert_same(whole, single, rows)


@every_learner
@pytest.mark.parametrize("stop", [1, 20, 900])
def test_a_saved_or_pickled_model_continues_exactly(settings, stop, tmp_path):
    first, whole = learned(X[:stop], Y[:stop], **settings), learned(X, Y, **settings)
    first.save(tmp_path / "model", exact=True)
    for model in Learner.load(tmp_path / "model"), pickle.loads(pickle.dumps(first)):
        model.learn(X[stop:], Y[stop:])
        assert_same(model, whole)


@both_learners
@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float32, bool])
def test_the_type_of_a_binary_table_changes_nothing(settings, dtype):
    bits = np.random.default_rng(0).integers(2, size=(1500, 9))
    y = bits[:, 0] | bits[:, 1] & bits[:, 2]
    kind = {"categorical": "all"} if dtype is bool else {}
    model, plain = learned(bits.astype(dtype), y, **settings), learned(bits * 1.0, y, **settings, **kind)
    assert model.n_nodes == plain.n_nodes > 3
    assert_array_equal(model.probabilities(bits.astype(dtype)), plain.probabilities(bits * 1.0))


@both_learners
def test_threads_change_nothing(settings):
    rows, y = awkward(60_000)
    model = learned(rows, y, **settings)
    assert_array_equal(model.probabilities(rows, n_jobs=3), model.probabilities(rows))


@pytest.mark.parametrize(
    "kind", [pd.DataFrame, lambda X: X.iloc[:, :3].to_numpy(), lambda X: X.isna().to_numpy()]
)
def test_copying_a_shuffled_table_changes_nothing(kind, monkeypatch):
    table, order = kind(X), np.random.default_rng(0).permutation(len(X))
    direct, copied = Learner(Settings()), Learner(Settings())
    assert isinstance(table, pd.DataFrame) or table.flags.f_contiguous
    direct.learn(table, Y, order=order)
    monkeypatch.setattr("mcdiarmid.tree.data.blocks._CACHED", 0)
    copied.learn(table, Y, order=order)
    assert_same(direct, copied, table)
    assert copied.schema.admit(table, Y, order=order)[0].row_major().matrix.flags.c_contiguous


@pytest.mark.parametrize("kind", [np.asfortranarray, pd.DataFrame])
def test_shuffling_does_not_blow_up_a_table_of_bytes(kind, monkeypatch):
    table, order = kind(np.ones((100_000, 40), np.int8)), np.arange(100_000)[::-1]
    monkeypatch.setattr("mcdiarmid.tree.data.blocks._CACHED", 0)
    model = learned(np.ones((2, 40)), [0, 1])
    tracemalloc.start()
    model.learn(table, order % 2, order=order)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * table.size


@both_learners
def test_the_first_row_has_no_prediction_even_if_it_fits(settings):
    assert Learner(Settings(**settings)).learn([[np.nan]] * 2, [1, 1], [0, 1], predict=True).tolist() == [
        -1,
        1,
    ]


@both_learners
def test_an_interrupt_before_room_is_made_loses_nothing(settings, monkeypatch):
    rng = np.random.default_rng(0)
    rows = rng.random((30_000, 2))
    y = (rows * 5).astype(int).sum(axis=1) % 3
    monkeypatch.setattr(allocation, "SPARE", 0)  # so that room runs out often
    model, make_room = learned(rows[:100], y[:100], **settings), Store.make_room
    calls = itertools.count()

    def interrupted(store, *tree):
        if next(calls) % 4 < 3:
            raise KeyboardInterrupt
        make_room(store, *tree)

    with monkeypatch.context() as patch:
        patch.setattr(Store, "make_room", interrupted)
        while model.rows < len(y):
            try:
                model.learn(rows[model.rows :], y[model.rows :])
            except KeyboardInterrupt:
                assert model.pending()
    assert next(calls) > 3
    assert_same(model, learned(rows, y, **settings), rows)


@both_learners
@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer signal")
def test_ctrl_c_stops_a_long_call_and_leaves_a_usable_model(settings):
    model = learned(np.ones((2, 500)), [0, 1], **settings)
    endless = np.broadcast_to(1.0, (5_000_000, 500))

    def interrupt_once_learning(*_):
        if model.rows > 2:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt

    previous = signal.signal(signal.SIGALRM, interrupt_once_learning)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
        with pytest.raises(KeyboardInterrupt):
            model.learn(endless, np.ones(len(endless), int))
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    assert 2 < model.rows < len(endless)
    assert model.predict(endless[:1]).tolist() == [1]
