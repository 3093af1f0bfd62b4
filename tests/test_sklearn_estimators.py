"""What the estimators promise beyond scikit-learn's own checks."""

import pickle
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from mcdiarmid import bounds
from mcdiarmid.tree import DTFSClassifier, McDiarmidTreeClassifier, load
from mcdiarmid.tree.state.store import Store
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError

rng = np.random.default_rng(0)
X = pd.DataFrame(
    {"noise": rng.random(3000), "size": rng.random(3000), "colour": rng.choice(["red", "blue", None], 3000)}
)
y = np.where(X["colour"] == "red", "stop", np.where(X["size"] > 0.5, "go", "wait"))


@pytest.fixture(params=[McDiarmidTreeClassifier, DTFSClassifier])
def kind(request):
    return request.param


def assert_same(a, b):
    assert a.n_nodes_ == b.n_nodes_ > 1
    assert_array_equal(a.predict_proba(X), b.predict_proba(X))


def test_fit_is_partial_fit_in_a_seeded_order(kind):
    order = np.random.default_rng(0).permutation(len(y))
    assert_same(kind().fit(X[:500], y[:500]).fit(X, y), kind().partial_fit(X.iloc[order], y[order]))
    assert_same(kind(shuffle=False).fit(X, y), kind().partial_fit(X, y))


def test_prequential_does_not_depend_on_the_cuts_and_never_sees_the_label(kind):
    whole, cut = kind(), kind()
    predicted = whole.prequential(X, y)
    pieces = [cut.prequential(X[a:b], y[a:b]) for a, b in pairwise([0, 0, 1, 2, 700, 3000])]
    assert_array_equal(np.concatenate(pieces), predicted)
    assert_same(whole, cut)
    assert predicted[0] == ""
    for row in 1, 5, 900:
        assert predicted[row] == kind().partial_fit(X[:row], y[:row]).predict(X[row : row + 1])[0]


def test_a_late_class_takes_its_sorted_place(kind):
    model = kind().partial_fit([[0.0]] * 3, [10**12] * 3).partial_fit([[0.0]], [-1])
    assert model.classes_.tolist() == [-1, 10**12]
    assert model.predict([[0.0]]).tolist() == [10**12]
    assert model.predict_proba([[0.0]]).argmax() == 1


@pytest.mark.parametrize("labels", [[True, False], [2.0, 1.0], ["b", "a"], [2**63 + 1, -1]])
def test_labels_come_back_as_they_were_given(kind, labels):
    model = kind().fit([[0], [1]] * 200, labels * 200)
    assert repr(model.predict([[0], [1]]).tolist()) == repr(labels)


def test_nothing_is_predicted_before_learning(kind):
    for model in kind(), kind().partial_fit(X[:0], y[:0], classes=["go", "stop"]):
        with pytest.raises(NotFittedError):
            model.predict(X)
        assert not hasattr(model, "n_nodes_")


def test_fit_with_a_tolerance_declares_its_labels():
    model = McDiarmidTreeClassifier(criterion="gain", tolerance=0.2)
    with pytest.raises(ValueError, match="needs classes="):
        model.partial_fit(X, y)
    with pytest.raises(ValueError, match="continuous"):
        model.fit(X, X["size"])
    with pytest.raises(ValueError, match="not among the declared"):
        model.fit(X, y).partial_fit(X[:1], ["new"])
    assert model.fit(X, y, classes=["wait", "stop", "go", "new"]).predict_proba(X).shape == (3000, 4)


@pytest.mark.parametrize("change", [{"delta": 0.5}, {"categorical": ["size"]}, {"rule": bounds.sharp_gini}])
def test_a_changed_parameter_is_not_ignored(kind, change):
    model = kind().partial_fit(X, y).set_params(n_jobs=2).partial_fit(X, y).set_params(**change)
    with pytest.raises(ValueError, match=f"{next(iter(change))} has changed"):
        model.partial_fit(X, y)
    assert model.fit(X, y).partial_fit(X, y).learner_.rows == 6000


@pytest.mark.parametrize("bad", [{"rule": "x"}, {"shuffle": "no"}, {"random_state": -1}, {"n_jobs": 0}])
def test_a_bad_parameter_is_named_and_keeps_the_old_model(kind, bad):
    model = kind().fit(X, y).set_params(**bad)
    with pytest.raises(ValueError, match=next(iter(bad))):
        model.fit(X[:10], y[:10])
    assert model.learner_.rows == 3000


def test_a_refused_fit_keeps_the_old_model(kind):
    model = kind().fit(X, y)
    with pytest.raises(ValueError, match="row 1"):
        model.fit([[1], ["a"]], [0, 1])
    assert_same(model, kind().fit(X, y))


def test_an_interrupted_fit_keeps_what_it_learned(kind, monkeypatch):
    def learn_then_stop(self, rows, codes, categorical, out, chances, learn=Store.learn):
        learn(self, rows[:1000], codes[:1000], categorical)
        raise KeyboardInterrupt

    model = kind(shuffle=False)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Store, "learn", learn_then_stop)
        model.fit(X, y)
    assert_same(model.partial_fit(X[1000:], y[1000:]), kind().partial_fit(X, y))


@pytest.mark.parametrize("rule", ["certified", bounds.hoeffding_gini])
def test_a_saved_or_pickled_model_goes_on_as_if_it_had_not_stopped(kind, rule, tmp_path):
    mask = np.array([False, False, True])
    model = kind(rule=rule, categorical=mask, shuffle=False, random_state=7).partial_fit(X[:999], y[:999])
    model.save(tmp_path / "model", exact=True)
    twins = load(tmp_path / "model"), pickle.loads(pickle.dumps(model))
    model.partial_fit(X[999:], y[999:])
    for twin in twins:
        assert (type(twin), twin.shuffle, twin.random_state) == (kind, False, 7)
        assert_same(twin.partial_fit(X[999:], y[999:]), model)
        assert repr(twin.certificates()) == repr(model.certificates())


def test_the_evidence_uses_the_names_of_the_columns():
    model = McDiarmidTreeClassifier().fit(X, y)
    assert {certificate.feature for certificate in model.certificates()} == {"size", "colour"}
    assert {leaf.node for leaf in model.pending()} >= set(model.apply(X))
    assert model.feature_importances_[0] < 0.01
    assert model.feature_importances_.sum() == pytest.approx(1)


def test_threads_change_no_result(kind):
    model, big = kind().fit(X, y), pd.concat([X] * 70)
    assert_array_equal(model.predict_proba(big), model.set_params(n_jobs=2).predict_proba(big))


@pytest.mark.parametrize("labels", [[0, 1], [1, 0], [10, 20], [("a", 1), ("a", 2)]])
@pytest.mark.filterwarnings("error")
def test_columns_with_any_labels_are_matched_by_them(labels):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 2)), columns=pd.Index(labels))
    y = frame.iloc[:, 0] > 0
    model = McDiarmidTreeClassifier().fit(frame, y)
    assert model.score(frame.iloc[:, ::-1], y) == model.score(frame, y) > 0.9


@pytest.mark.parametrize("method", ["predict", "predict_proba", "apply", "partial_fit", "prequential"])
def test_names_on_one_side_only_get_a_warning(method):
    frame, y = pd.DataFrame({"a": [0, 1], "b": [1, 0]}), [0, 1]
    for first, later in (frame, frame.to_numpy()), (frame.to_numpy(), frame):
        call = getattr(McDiarmidTreeClassifier().fit(first, y), method)
        with pytest.warns(UserWarning, match="matched by position") as caught:
            call(*[later, y][: 1 + (method in ("partial_fit", "prequential"))])
        assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("labels", "kind"),
    [
        *[(["b", "a"], kind) for kind in ("str", "string", "category", object)],
        *[([5, 3], kind) for kind in ("Int64", "int64", "category", "int8[pyarrow]", "Sparse[int]")],
        ([True, False], "boolean"),
    ],
)
def test_labels_in_any_of_pandas_containers(labels, kind):
    y = pd.Series(labels * 20, dtype=kind)
    X = np.arange(40)[:, None] % 2
    for given in y.values, y.array, pd.Index(y):
        model = McDiarmidTreeClassifier().partial_fit(X, given, classes=y.unique())
        assert repr(model.predict(X[:2]).tolist()) == repr(labels)


def test_periods_are_not_labels():
    periods = pd.period_range("2020", periods=2, freq="M")
    for y in periods, list(periods), pd.Categorical(periods):
        with pytest.raises(TypeError, match="a label must be"):
            McDiarmidTreeClassifier().fit([[0], [1]], y)
