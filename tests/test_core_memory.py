"""The memory limit."""

import pickle

import numpy as np
import pytest
from mcdiarmid.tree.learner import Learner
from mcdiarmid.tree.settings import Settings
from mcdiarmid.tree.state.retirement import MemoryLimitWarning
from streams import awkward, both_learners, every_learner, learned

quietly = pytest.mark.filterwarnings("ignore::mcdiarmid.tree.state.retirement.MemoryLimitWarning")


@every_learner
def test_the_limit_holds_and_is_announced_once(settings):
    rows, y = awkward(40_000)
    model = Learner(Settings(**settings, max_memory_mb=0.07))
    with pytest.warns(MemoryLimitWarning) as caught:
        for start in range(0, len(y), 2000):
            model.learn(rows[start : start + 2000], y[start : start + 2000])
            assert model.store.memory <= 0.07 * 2**20
    assert len(caught) == 1
    assert model.rows == len(y)
    assert any("retired" in leaf.why for leaf in model.pending())
    assert (model.predict(rows) == model.schema.encode_labels(y)).mean() > 0.6


@quietly
@every_learner
def test_a_reloaded_model_retires_the_same_leaves(settings):
    rows, y = awkward(20_000)
    whole, model = (
        learned(rows, y, **settings, max_memory_mb=0.07),
        Learner(Settings(**settings, max_memory_mb=0.07)),
    )
    for start in range(0, len(y), 1000):
        model.learn(rows[start : start + 1000], y[start : start + 1000])
        model = pickle.loads(pickle.dumps(model))
    assert whole.view().members["tree.limited"]
    assert (model.certificates(), model.pending()) == (whole.certificates(), whole.pending())


def test_a_limit_too_small_for_one_leaf_is_refused_before_it_is_passed():
    rng = np.random.default_rng(0)
    X, y = rng.integers(8000, size=(30_000, 1)), rng.integers(300, size=30_000)
    learned(X[:9], y[:9], categorical="all")  # the kernels are loaded
    model = Learner(Settings(categorical="all", max_memory_mb=16))
    with pytest.raises(ValueError, match=r"max_memory_mb=16 is too small: one leaf of 300 classes"):
        model.learn(X, y)
    assert model.store.memory <= 16 * 2**20
    rows = model.rows
    model.learn(X[:rows], y[:rows])  # what fitted before still does
    assert model.rows == 2 * rows > 0


@both_learners
def test_arrays_are_seldom_remade_for_new_classes(settings, monkeypatch):
    model, calls = Learner(Settings(**settings)), []
    monkeypatch.setattr(model.store, "make_room", lambda make=model.store.make_room: calls.append(make()))
    model.learn(np.random.default_rng(0).random((2048, 2)), np.arange(2048))
    assert model.store.n_classes == 2048
    assert len(calls) < (25 if not settings else 80)  # DTFS also widens for each of its first s classes
