"""Test-then-train probabilities, and class weights."""

import numpy as np
import pytest
from mcdiarmid import tree
from mcdiarmid.tree import river
from mcdiarmid.tree.learner import Learner
from mcdiarmid.tree.settings import Settings
from streams import awkward, every_learner

rng = np.random.default_rng(0)
X = rng.normal(size=(20_000, 3))
Y = np.where(X[:, 0] + rng.normal(size=len(X)) > 2.9, "fraud", "fine")
kinds = pytest.mark.parametrize("kind", [tree.McDiarmidTreeClassifier, tree.DTFSClassifier])


@every_learner
@pytest.mark.parametrize("weights", [None, "balanced"])
def test_probabilities_are_those_from_just_before_each_row(settings, weights):
    rows, y = awkward(1500)
    whole, labelled, parts = models = [Learner(Settings(**settings)) for _ in range(3)]
    for model in models:
        model.class_weight = weights
    found, at = whole.learn(rows, y, proba=True), 0
    assert not found[0].any()
    assert (found[1:].argmax(axis=1) == labelled.learn(rows, y, predict=True)[1:]).all()
    for i in (1, 2, 3, 40, 41, 500, 501, 502, 503, 504, 505, 1200, 1499):
        parts.learn(rows[at:i], y[at:i])
        (expected,), at = parts.probabilities(rows[i : i + 1]), i
        assert found[i, : len(expected)] == pytest.approx(expected, abs=1e-12)


@kinds
def test_prequential_gives_probabilities_in_the_order_of_the_classes(kind):
    model = kind()
    found = model.prequential(X[:3000], Y[:3000] == "fine", classes=[True, False], proba=True)
    assert found[0].tolist() == [0.5, 0.5] and np.allclose(found.sum(axis=1), 1)
    assert model.classes_.tolist() == [False, True] and found[:, 1].mean() > 0.9
    assert model.prequential(X[:0], [], proba=True).shape == (0, 2)


def test_weights_move_predictions_and_no_test(tmp_path):
    plain = tree.McDiarmidTreeClassifier().fit(X, Y)
    balanced = tree.McDiarmidTreeClassifier(class_weight="balanced").fit(X, Y)
    assert balanced.certificates() == plain.certificates() != []
    recall = [np.mean(model.predict(X[Y == "fraud"]) == "fraud") for model in (plain, balanced)]
    assert recall[0] < 0.3 and recall[1] > 0.8
    expected = plain.predict_proba(X) * [1, 7]
    expected /= expected.sum(axis=1, keepdims=True)
    plain.set_params(class_weight={"fraud": 7}).save(tmp_path / "model")
    assert np.allclose(tree.load(tmp_path / "model").predict_proba(X), expected)
    loaded, row = river.load(tmp_path / "model"), int(np.abs(expected[:, 1] - 0.6).argmin())
    assert loaded.predict_proba_one(dict(enumerate(X[row])))["fraud"] == pytest.approx(expected[row, 1])
    assert loaded.predict_one(dict(enumerate(X[row]))) == "fraud"


@pytest.mark.parametrize(
    "weights", ["even", [1, 2], {"fraud": 0}, {"fraud": np.nan}, {"fraud": "2"}, {1: 2}, {"Fraud": 2}]
)
def test_bad_weights_are_refused(weights):
    with pytest.raises(ValueError, match="class_weight"):
        tree.McDiarmidTreeClassifier(class_weight=weights).fit(X[:2000], Y[:2000])


def test_a_stream_may_weight_a_class_that_has_not_come_yet():
    model = tree.McDiarmidTreeClassifier(class_weight={"fraud": 50}).partial_fit(X[:3], ["fine"] * 3)
    assert model.predict(X[:1]).tolist() == ["fine"]
    with pytest.raises(ValueError, match="names 'fraud'"):
        model.partial_fit(X[:1], ["Fraud"])


@kinds
def test_weights_in_third_place_are_not_taken_for_classes(kind):
    with pytest.raises(TypeError, match="positional"):
        kind().fit(X[:4], [0, 1, 0, 1], [0.0, 1.0, 1.0, 2.0])


def test_a_batch_that_the_weights_refuse_changes_nothing():
    X, y = np.arange(200.0)[:, None], np.array(["yes", "no"] * 100)
    model = tree.McDiarmidTreeClassifier(class_weight={"Yes": 2})
    with pytest.raises(ValueError, match="class_weight names 'Yes'"):
        model.partial_fit(X, y)
    model.set_params(class_weight=None, delta=0.1).partial_fit(np.hstack([X, X]), y == "yes")
    assert (model.classes_.tolist(), model.n_features_in_) == ([False, True], 2)
