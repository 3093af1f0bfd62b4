"""Streams in time order: drift, forgetting, sorted tables and the memory limit."""

import itertools
import pickle

import numpy as np
import pytest
from mcdiarmid.proofs_check.certificates import verify
from mcdiarmid.tree.learner import Learner
from mcdiarmid.tree.settings import Settings
from numpy.testing import assert_array_equal
from streams import awkward, labels, learned

pytestmark = pytest.mark.filterwarnings("ignore::mcdiarmid.tree.state.retirement.MemoryLimitWarning")


def concept(rows, seed, columns=(0, 1)):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 5))
    return X, X[:, columns[0]] + X[:, columns[1]] + 0.3 * rng.normal(size=rows) > 0


def accuracy(model, X, y):
    return np.mean(labels(model, X) == y)


@pytest.mark.parametrize("clock", [False, True])
def test_a_new_concept_replaces_the_tree(clock):
    X, y = map(np.concatenate, zip(concept(40_000, 0), concept(12_000, 1, (2, 3)), strict=True))
    X = np.column_stack([X, 1.7e9 + np.random.default_rng(0).exponential(size=len(y)).cumsum() * clock])
    model, new = (
        learned(X[:50_000], y[:50_000], leaves="majority"),
        learned(X[40_000:50_000], y[40_000:50_000], leaves="majority"),
    )
    assert {c.feature for c in model.certificates()} == {2, 3}
    assert 40_000 < model.changes()[0].row < 41_000
    assert accuracy(model, X[50_000:], y[50_000:]) > accuracy(new, X[50_000:], y[50_000:]) - 0.02
    assert verify(model).ok


def test_only_the_part_that_changed_is_replaced():
    X = np.random.default_rng(0).random((120_000, 4))
    y = np.where(X[:, 0] > 0.3, X[:, 1] > 0.1, np.where(np.arange(len(X)) < 100_000, X[:, 2], X[:, 3]) > 0.8)
    model = learned(X, y)
    assert model.changes()
    assert model.certificates()[0].row < 1000
    assert accuracy(model, X[-5000:], y[-5000:]) > 0.98


@pytest.mark.parametrize("settings", [{"adapt": False}, {"rule": "hoeffding", "tolerance": 0.1}])
def test_nothing_is_replaced_without_adapt_or_under_the_papers_rules(settings):
    X, y = concept(30_000, 0)
    model = learned(X, y ^ (np.arange(len(y)) > 25_000), **settings)
    assert not model.changes()
    assert accuracy(model, X[-1000:], ~y[-1000:]) < 0.6


@pytest.mark.parametrize("by", ["class", "column"])
def test_a_sorted_table_is_not_forgotten(by):
    X, y = concept(30_000, 0)
    order = np.argsort(y[:25_000] if by == "class" else X[:25_000, 0], kind="stable")
    model, static = (learned(X[order], y[order], adapt=adapt) for adapt in (True, False))
    assert not model.changes()
    assert accuracy(model, X[25_000:], y[25_000:]) > accuracy(static, X[25_000:], y[25_000:]) - 0.005


def test_classes_that_wander_are_followed_with_late_labels():
    rng = np.random.default_rng(0)
    y = rng.integers(8, size=12_000)
    X = 0.03 * rng.normal(size=(len(y), 8, 4)).cumsum(axis=0)[np.arange(len(y)), y] + 0.3 * rng.normal(
        size=(len(y), 4)
    )
    scores = []
    for adapt in True, False:
        model, right = learned(X[:2000], y[:2000], adapt=adapt), []
        for at in range(2000, len(y), 100):
            right.append(accuracy(model, X[at : at + 100], y[at : at + 100]))
            model.learn(X[at : at + 100], y[at : at + 100])
        scores.append(np.mean(right))
    assert scores[0] > scores[1] + 0.05


def test_only_recent_leaves_lean_on_the_latest_labels():
    rng = np.random.default_rng(0)
    X, y = rng.random((20_000, 4)), np.arange(20_000) // 50 % 2
    default, recent = (
        Learner(Settings(leaves=leaves)).learn(X, y, predict=True) for leaves in ("bayes", "recent")
    )
    assert np.mean(default == y) < 0.6
    assert np.mean(recent == y) > 0.95


@pytest.mark.parametrize(
    "settings", [{}, {"leaves": "recent"}, {"leaves": "majority"}, {"max_memory_mb": 0.12}]
)
def test_cuts_saving_and_asking_change_nothing_in_time_order(settings, tmp_path):
    X, y = awkward(16_000)
    rows = np.sort(np.random.default_rng(0).integers(len(y), size=24_000))  # some rows repeat
    X, y = X.iloc[rows], np.where(np.arange(len(rows)) < 16_000, y[rows], (y[rows] + 1) % 4)
    whole, parts, predicted = Learner(Settings(**settings)), Learner(Settings(**settings)), []
    expected = whole.learn(X, y, predict=True)
    for a, b in itertools.pairwise([0, 1, 70, 700, 5000, *range(7998, 8004), 16_100, 17_000, len(y)]):
        first = parts.predict(X[a : a + 1])[0]
        predicted.append(parts.learn(X[a:b], y[a:b], predict=True))
        assert predicted[-1][0] == first
        parts.save(tmp_path / "model", exact=True)
        parts = Learner.load(tmp_path / "model") if b % 2 else pickle.loads(pickle.dumps(parts))
    assert_array_equal(np.concatenate(predicted), expected)
    for other in parts, learned(X, y, **settings):
        assert (other.certificates(), other.changes()) == (whole.certificates(), whole.changes())
        assert_array_equal(other.probabilities(X[::50]), whole.probabilities(X[::50]))
    assert whole.changes()
    assert whole.store.head.swap_tests


@pytest.mark.parametrize(
    "settings", [{}, {"rule": "hoeffding", "tolerance": 0.1}], ids=["certified", "hoeffding"]
)
def test_a_retired_leaf_learns_again_when_the_traffic_moves_to_it(settings):
    rng = np.random.default_rng(0)
    X = rng.random((200_000, 3))
    X[:, 0] = np.where(np.arange(len(X)) < 100_000, X[:, 0] > 0.02, 0) + rng.random(len(X))
    y = np.where(X[:, 0] > 1, X[:, 1] > X[:, 2], 2 + (X[:, 1] + X[:, 2] > 1))
    model = learned(X[:100_000], y[:100_000], **settings, leaves="majority", max_memory_mb=0.09)
    busy = set(model.apply(X[100_000:]).tolist())
    assert any(leaf.node in busy and "retired" in leaf.why for leaf in model.pending())
    before = accuracy(model, X[-5000:], y[-5000:])
    model.learn(X[100_000:], y[100_000:])
    assert accuracy(model, X[-5000:], y[-5000:]) > max(0.9, before + 0.05)
    assert model.store.memory <= 0.09 * 2**20


def test_a_stream_with_no_end_never_fills_the_memory_with_old_splits():
    rng, model = np.random.default_rng(0), Learner(Settings(leaves="majority", max_memory_mb=0.052))
    for region in range(12):
        X = rng.random((30_000, 3)) + np.array([region, 0, 0])
        y = 2 * region + (X[:, 1] > X[:, 2])
        model.learn(X, y)
    assert accuracy(model, X, y) > 0.85
    assert verify(model).ok


@pytest.mark.parametrize("learner", ["mcdiarmid", "dtfs"])
def test_a_leaf_in_a_swap_test_still_splits_on_shuffled_rows(learner):
    (X, y), model = concept(20_000, 0), Learner(Settings(learner=learner))
    runs = np.concatenate([part[np.argsort(y[part])] for part in np.arange(600).reshape(-1, 100)])
    model.learn(X[runs], y[runs])
    assert (model.n_nodes, model.store.head.swap_tests) == (1, 1)
    model.learn(X[600:], y[600:], order=np.arange(len(y) - 600))
    assert model.n_nodes > 5
    assert all(c.row - c.n >= 600 for c in model.certificates())


def test_a_row_is_predicted_before_the_memory_limit_acts_on_it():
    rng = np.random.default_rng(0)
    y = rng.integers(1 + np.arange(1500) // 25)
    X = y[:, None] + rng.normal(size=(len(y), 3))
    whole, single = (Learner(Settings(max_memory_mb=0.25, delta=0.9, adapt=False)) for _ in range(2))
    expected = []
    for i in range(len(y)):
        expected.append(single.predict(X[i : i + 1])[0])
        single.learn(X[i : i + 1], y[i : i + 1])
    assert whole.learn(X, y, predict=True).tolist() == expected
    assert whole.view().members["tree.limited"]


def test_a_new_round_costs_no_vote_while_the_label_stays_the_same():
    y = np.arange(6000) // 97 % 2
    X = np.column_stack([y, np.arange(len(y))])  # the second column outgrows its bins, which ends rounds
    first = learned(X, y).certificates()[0]
    assert first.promise == "dependent"
    assert first.spending.round > 0
    assert first.lost == 0
