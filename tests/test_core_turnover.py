"""Categories that are no longer seen give up their codes, and nothing else changes."""

import pickle
import warnings
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from mcdiarmid.proofs_check.certificates import verify
from mcdiarmid.tree import McDiarmidTreeClassifier, river
from mcdiarmid.tree.data.attributes import MAX_CATEGORIES
from mcdiarmid.tree.learner import Learner
from mcdiarmid.tree.settings import Settings
from mcdiarmid.tree.state import eviction
from numpy.testing import assert_array_equal
from streams import learned, learned_members

pytestmark = pytest.mark.filterwarnings("ignore:column .* has more than")


def labelled(values, seed=0):
    """A table in which each value has its own class, but for noise."""
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=values.max() + 1)[values] * (rng.random(len(values)) > 0.05)
    return pd.DataFrame({"noise": rng.normal(size=len(y)), "word": [f"w{v}" for v in values]}), y


def turning_over(rows, each=8, lasting=0.0):
    """A new value every few rows, 50 live at a time. A share of the rows has one of 20 that last."""
    rng = np.random.default_rng(1)
    passing = 20 + np.arange(rows) // each + rng.integers(50, size=rows)
    return labelled(np.where(rng.random(rows) < lasting, rng.integers(20, size=rows), passing))


def right(model, X, y):
    return model.learn(X, y, predict=True) == model.schema.encode_labels(y)


def assert_same(one, other):
    assert one.schema.to_data()["columns"] == other.schema.to_data()["columns"]
    members = learned_members(other)
    for name, array in learned_members(one).items():
        assert_array_equal(array, members[name], name)


@pytest.mark.parametrize("lasting", [0.0, 0.5])
def test_a_column_that_turns_over_is_as_useful_late_as_early(lasting):
    X, y = turning_over(400_000, each=int(16 / (1 - lasting)), lasting=lasting)  # each comes 16 times
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        hits = right(Learner(Settings()), X, y)
    assert len(caught) == 1
    assert hits[-80_000:].mean() > hits[:60_000].mean() - 0.02
    assert hits[-80_000:].mean() > right(Learner(Settings(adapt=False)), X, y)[-80_000:].mean() + 0.15


def test_a_column_of_identifiers_comes_to_life_when_its_values_repeat():
    values = np.append(np.arange(9000), 9000 + np.random.default_rng(0).integers(50, size=21_000))
    assert right(Learner(Settings()), *labelled(values))[-5000:].mean() > 0.9


def test_independent_rows_and_shuffled_ones_keep_their_first_values():
    chances = 1 / np.arange(1, 100_001)
    X, y = labelled(np.random.default_rng(0).choice(100_000, 150_000, p=chances / chances.sum()))
    assert learned(X, y).schema.values[1] == list(X.word.unique()[:MAX_CATEGORIES])
    X, y = turning_over(100_000)
    model = Learner(Settings())
    model.learn(X, y, order=np.arange(len(y)))
    assert model.schema.values[1] == list(X.word.unique()[:MAX_CATEGORIES])


def test_cuts_pickling_saving_and_refused_batches_change_nothing(tmp_path):
    X, y = turning_over(70_000, each=4, lasting=0.2)
    X["other"] = pd.Categorical(np.arange(len(y)) // 3)
    whole, model, hits = Learner(Settings()), Learner(Settings()), []
    expected = right(whole, X, y)
    assert whole.store.tree.turnover["freed"][1:].all()
    cuts = np.unique([0, *np.random.default_rng(0).integers(len(y), size=12), len(y)])
    for step, (start, stop) in enumerate(pairwise(cuts)):
        hits.append(right(model, X[start:stop], y[start:stop]))
        with pytest.raises(ValueError, match="other"):
            model.learn(X[stop - 1 :].assign(other=str(X.other[stop - 1] or 0)), y[stop - 1 :])
        model.save(tmp_path / "model", exact=True)
        model = Learner.load(tmp_path / "model") if step % 2 else pickle.loads(pickle.dumps(model))
    assert_array_equal(np.concatenate(hits), expected)
    assert_same(model, whole)


@pytest.mark.parametrize("sparse", [False, True])
def test_records_are_learned_as_their_table_is(sparse):
    X, y = turning_over(40_000, each=2)
    one, many = river.McDiarmidTreeClassifier(), river.McDiarmidTreeClassifier()
    for model in (one, many) if sparse else ():
        model.learn_one({f"key {j}": 0.5 for j in range(300)}, 0)
    for x, label in zip(X.to_dict("records"), y.tolist(), strict=True):
        one.learn_one(x, label)
    many.learn_many(X, pd.Series(y))
    assert "w20" not in one.learner_.schema.values[-1]
    assert_same(one.learner_, many.learner_)


def test_splits_that_stay_send_every_value_where_they_did(monkeypatch):
    X, y = turning_over(150_000, each=4, lasting=0.7)
    model, seen, renumbered = McDiarmidTreeClassifier(), [], eviction._renumbered

    def checked(tree, a, kept):
        """Route each old code, and the new one of the same value."""
        old, new = np.arange(MAX_CATEGORIES + 1.0), np.full(MAX_CATEGORIES + 1, float(MAX_CATEGORIES))
        new[kept] = np.arange(len(kept))
        before, after = paths(tree, old), renumbered(tree, a, kept)
        assert_array_equal(paths(after, new), before)
        assert (paths(after, np.arange(len(kept), MAX_CATEGORIES + 1.0)) == before[-1]).all()
        assert (after.n_slots[:, a] == -1).all()
        seen.append(len(set(before)))
        return after

    def paths(tree, codes):
        store, nodes = type(model.learner_.store)(Settings(), tree), np.empty(len(codes), np.int32)
        store.predict(np.column_stack([0 * codes, codes]), nodes=nodes)
        return nodes

    model.partial_fit(X[:1], y[:1])
    monkeypatch.setattr(eviction, "_renumbered", checked)
    model.partial_fit(X[1:], y[1:])
    assert len(seen) > 1 and min(seen) > 1
    assert verify(model.learner_).ok
    assert "w3'" in model.to_text(exact=True)
