"""The views as methods of the scikit-learn estimators and the River adapters."""

import pickle

import pytest
import sklearn
from mcdiarmid import tree
from mcdiarmid.paper_examples.loans import loans
from mcdiarmid.tree import river
from sklearn.exceptions import NotFittedError

X, y = loans(5000)
ROW = X.slice(0, 1).to_pylist()[0]
KINDS = ["McDiarmidTreeClassifier", "DTFSClassifier"]


@pytest.mark.parametrize("kind", KINDS)
def test_looking_agrees_with_the_estimator_and_changes_nothing(kind):
    model = getattr(tree, kind)().partial_fit(X, y)
    unseen = pickle.loads(pickle.dumps(model))
    found = model.explain(ROW)
    assert found.prediction == model.predict(X)[0] and found.node == model.apply(X)[0]
    assert [found.probabilities[label] for label in model.classes_] == model.predict_proba(X)[0].tolist()
    assert len(model.nodes()["node"]) == model.n_nodes_
    assert model.feature_importances_.sum() == pytest.approx(1)
    assert "late payments" in model.to_text() and "late payments" in model.to_html()
    more = loans(5000, 1)
    assert model.partial_fit(*more).nodes() == unseen.partial_fit(*more).nodes()
    with pytest.raises(ValueError, match="depth"):
        model.to_text(-1)


def test_a_notebook_shows_the_tree_once_there_is_one():
    model = tree.McDiarmidTreeClassifier()
    assert "<iframe" not in model._repr_mimebundle_()["text/html"]
    assert not hasattr(model, "feature_importances_")
    with pytest.raises(NotFittedError):
        model.to_text()
    assert model.fit(X, y)._repr_mimebundle_()["text/html"] == model._repr_html_()
    assert model._repr_html_().startswith("<iframe")
    with sklearn.config_context(display="text"):
        assert model._repr_mimebundle_() == {"text/plain": repr(model)}


@pytest.mark.parametrize("kind", KINDS)
def test_river_explains_rows_with_absent_and_unknown_keys(kind):
    model = getattr(river, kind)()
    assert "nothing" in model.debug_one(ROW) and "<iframe" not in model._repr_html_()
    for row, label in zip(X.to_pylist(), y.tolist(), strict=True):
        model.learn_one(row, label)
    for row in ROW, {}, {"job": "astronaut", "extra": 1}:
        assert model.explain(row).probabilities == model.predict_proba_one(row)
    assert "(it is missing)" in model.debug_one({})
    assert model._repr_html_().startswith("<iframe")
