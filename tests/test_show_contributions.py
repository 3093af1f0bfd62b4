"""Contributions add up to the prediction and fall on the right columns; importances miss no column in use."""

import copy
import math
from functools import cache

import numpy as np
import pandas as pd
import pytest
from mcdiarmid.tree import river
from mcdiarmid.tree.learner import Learner
from mcdiarmid.tree.state import contributions
from mcdiarmid.tree.state.importances import importances as added
from mcdiarmid.tree.views import text
from mcdiarmid.tree.views.explanation import explain
from test_show_models import SETTINGS, grown, learned, mixed


def log_odds(probabilities, k):
    return math.log(probabilities[k]) - math.log(np.delete(probabilities, k).sum())


def checked(model, X):
    """Each row's explanation, once it is seen to add up to what the model gives for the whole batch."""
    found = [explain(model, row) for row in (X.to_dict("records") if isinstance(X, pd.DataFrame) else X)]
    for one, probabilities, k in zip(found, model.probabilities(X), model.predict(X), strict=True):
        assert one.base + sum(one.contributions.values()) == pytest.approx(
            log_odds(probabilities, k), abs=1e-8
        )
    return found


def of_the_experts(model):
    return added(model.store, np.zeros(len(model.schema.categorical)), np.zeros(len(model.view().leaves)))


def importances(model):
    return model.importances()


def weak(rows, seed):
    """Six columns that each double the odds, too weak to split on at first; noise; a constant; an id."""
    rng = np.random.default_rng(seed)
    y = rng.random(rows) < 0.5
    signs = rng.random((rows, 6)) < np.where(y, 2 / 3, 1 / 3)[:, None]
    X = pd.DataFrame(signs, columns=list("abcdef"))
    return X.assign(noise=rng.random(rows), same=1, id=[f"{seed}-{i}" for i in range(rows)]), y


def turning(rows=6000, classes=2):
    """Labels in runs. They show in column 0 at first and in 1 at last. 2 is noise and 3 is constant."""
    rng = np.random.default_rng(0)
    y = np.cumsum(rng.random(rows) < 0.2) % classes
    X = rng.normal(size=(rows, 4))
    X[np.arange(rows), (np.arange(rows) > rows - 600).astype(int)] += 3 * y
    X[:, 3] = 1
    return X, y


@cache
def awake(classes=2, **settings):
    model = learned(*turning(classes=classes), **settings)
    assert model.store.awake
    return model


@pytest.mark.parametrize("name", SETTINGS)
def test_they_add_up_with_three_classes_holes_and_unknown_values(name):
    X = mixed(25, 3)[0]
    X.loc[:3, "colour"], X.loc[4, :] = "never seen", X.loc[5, :]
    found = checked(grown(name), X)
    for label in {one.prediction for one in found}:
        assert np.ptp([one.base for one in found if one.prediction == label]) < 1e-9


@pytest.mark.parametrize("settings", [{"leaves": "majority"}, SETTINGS["dtfs"]])
def test_without_bayes_leaves_only_the_path_contributes(settings):
    for one in checked(learned(*mixed(3000, 0), **settings), mixed(15, 1)[0]):
        assert {name for name, part in one.contributions.items() if part} == {s.feature for s in one.steps}


@pytest.mark.parametrize("rows", [20_000, 60_000])
def test_they_are_the_true_log_odds_whether_a_split_or_a_leaf_reads_the_column(rows):
    X = weak(40, 1)[0].drop(columns="id")
    X_learned, y = weak(rows, 0)
    model = learned(X_learned.drop(columns="id"), y, delta=0.01 if rows > 20_000 else 1e-300)
    assert (model.n_nodes > 31) == (rows > 20_000)
    errors = []
    for one, row in zip(checked(model, X), X.to_dict("records"), strict=True):
        true = {name: math.log(2) * (1 if row[name] == one.prediction else -1) for name in "abcdef"}
        errors += [one.contributions[name] - true[name] for name in true]
        assert abs(one.base) < 0.05 and abs(one.contributions["same"]) < 1e-4
    assert np.mean(np.abs(errors)) < 0.1


def test_a_leaf_s_column_contributes_what_changing_it_changes():
    X, y = weak(300, 0)
    model, row = learned(X, y, delta=1e-30), weak(1, 1)[0]
    assert model.n_nodes == 1
    one, other = checked(model, pd.concat([row, row.assign(c=~row.c)]))
    sign = 1 if one.prediction == other.prediction else -1
    moved = {name: part - sign * other.contributions[name] for name, part in one.contributions.items()}
    assert abs(moved.pop("c")) > 0.5 and max(map(abs, moved.values())) < 0.03


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("leaves", ["bayes", "recent"])
def test_the_experts_part_goes_to_the_column_that_they_use(classes, leaves, monkeypatch):
    model, X = awake(classes, leaves=leaves), turning(classes=classes)[0][-40::3].copy()
    X[0, 2] = np.nan
    found = checked(model, X)
    sizes = np.mean([[abs(one.contributions[a]) for a in range(4)] for one in found], axis=0)
    assert all(one.experts for one in found) and sizes.argmax() == 1 and sizes[3] < 1e-4

    fitted, gaps = contributions._fitted, []
    monkeypatch.setattr(
        contributions, "_fitted", lambda *both: gaps.append(both[0].sum(0) - both[1]) or fitted(*both)
    )
    explain(model, X[1])
    assert abs(gaps[-1]).max() < 0.01  # the pool is taken apart as the kernel makes it, up to rounding


def test_the_experts_have_no_part_in_a_row_behind_a_sorted_column():
    X, y = turning()
    X[:, 3] = np.arange(len(X))
    early, late = checked(learned(X, y), np.array([X[100], X[-1] + [0, 0, 0, 1]]))
    assert late.experts and not early.experts


def test_sparse_columns_contribute_one_by_one():
    rng, model = np.random.default_rng(0), river.McDiarmidTreeClassifier(delta=1e-300)
    model.learn_one({f"filler{i}": 1.0 for i in range(300)}, False)
    for y in (rng.random(600) < 0.5).tolist():
        chances = {"good": 0.7 if y else 0.2, "bad": 0.2 if y else 0.7, "any": 0.5}
        model.learn_one({word: 1.0 for word, chance in chances.items() if rng.random() < chance}, y)
    assert model.n_nodes_ == 1 and model.learner_.store.head.dense == 300
    for row in {"good": 1.0, "any": 1.0}, {"good": 1.0, "bad": 1.0}, {}:
        one = model.explain(row)
        p, parts = model.predict_proba_one(row)[one.prediction], one.contributions
        assert one.base + sum(parts.values()) == pytest.approx(math.log(p / (1 - p)))
        sign = 1 if one.prediction else -1
        assert (sign * parts["good"] > 0.5, sign * parts["bad"] < -0.5) == ("good" in row, "bad" in row)
    one, without = model.explain({"good": 1.0, "any": 1.0}), model.explain({"good": 1.0})
    change = sum(one.contributions.values()) - sum(without.contributions.values())
    assert one.contributions["any"] == pytest.approx(change, abs=0.01)
    ranked = dict(model.learner_.report().ranking())
    assert ranked["good"] + ranked["bad"] > 0.95 and ranked["any"] > 0


def test_one_class_is_certain_and_nothing_contributes():
    one = explain(learned([[1], [2]], ["a", "a"]), [1])
    assert (one.base, one.contributions) == (math.inf, {0: 0}) and "100%" in str(one)


def test_the_text_lists_the_largest_and_adds_up_the_rest():
    one = explain(grown("certified"), mixed(1, 4)[0])
    listed = [float(line.split("(")[1].split(")")[0]) for line in str(one).splitlines() if " times (" in line]
    assert sum(listed) == pytest.approx(sum(one.contributions.values()), abs=0.005 * len(listed))
    assert listed[0] == pytest.approx(max(one.contributions.values(), key=abs), abs=0.005)


def test_importances_count_the_leaves_but_not_an_id_or_a_constant():
    model = learned(*weak(3000, 0), delta=1e-300)
    *signs, noise, same, unique = importances(model)
    assert model.n_nodes == 1 and min(signs) > 0.1 and 0 < noise < 0.02 and same == unique == 0


@pytest.mark.parametrize("rows", [8, 200, 8000])
@pytest.mark.parametrize("settings", [{}, {"leaves": "recent"}])
def test_a_category_gives_importance_just_if_it_moves_a_prediction(rows, settings):
    rng, at = np.random.default_rng(0), np.arange(rows)
    X = pd.DataFrame({"x": rng.normal(size=rows), "id": at.astype(str), "fours": (at // 4).astype(str)})
    X = X.assign(holes=X.id.where(at % 3 > 0), some=X.id.where(at % 3 > 0, "common"))
    X = X.assign(flag=np.where(at % 2, "a", "b"), fives=(at % max(rows // 5, 2)).astype(str))
    model = learned(X, (X.x + rng.normal(size=rows) > 1) | (at == 0), **settings)
    for name, importance in zip(X, importances(model), strict=True):
        shuffled = X.assign(**{name: rng.permutation(X[name])})
        moved = abs(model.probabilities(shuffled) - model.probabilities(X)).max()
        assert (importance > 0) == (moved > 0), (name, importance, moved)


@pytest.mark.filterwarnings("ignore:column 'id' has more")
def test_an_id_has_no_importance_after_its_first_values_are_forgotten():
    X, y = weak(20_000, 0)
    model = learned(X[:1000], y[:1000])
    for at in range(1000, len(X), 1000):
        model.learn(X[at : at + 1000], y[at : at + 1000])
    assert len(model.schema.values[-1]) < len(X) and importances(model)[-1] == 0


def test_importances_count_the_experts():
    found = importances(awake(adapt=False, leaves="recent"))
    assert found[1] > 0.2 and 0 < found[2] < 0.05 and found[3] == 0


@pytest.mark.parametrize("settings", [{}, {"leaves": "majority"}, {"learner": "dtfs", "rule": "certified"}])
def test_shuffling_the_columns_of_no_importance_changes_nothing(settings):
    model, X = learned(*weak(1500, 0), **settings), weak(1500, 0)[0]
    X["same"] = np.arange(1500.0)
    idle = X.columns[importances(model) == 0]
    shuffled = X.assign(**{name: X[name].to_numpy()[::-1] for name in idle})
    assert len(idle) and model.probabilities(shuffled) == pytest.approx(model.probabilities(X), abs=1e-6)


@pytest.mark.parametrize("name", ["certified", "awake"])
@pytest.mark.parametrize("weights", ["balanced", "dict"])
def test_class_weights_go_to_the_base(name, weights):
    plain, X = (awake(), turning()[0][-5:]) if name == "awake" else (grown(name), mixed(8, 1)[0])
    model = copy.deepcopy(plain)
    model.class_weight = {plain.schema.classes[0]: 3} if weights == "dict" else weights
    for one, other in zip(checked(model, X), checked(plain, X), strict=True):
        assert "after class_weight" in str(one) and "class_weight" not in str(other)
        if name == "awake" and one.prediction == other.prediction:  # with two classes nothing else moves
            assert one.contributions == pytest.approx(other.contributions, abs=1e-6)
            assert weights != "dict" or abs(one.base - other.base) == pytest.approx(math.log(3))


def test_a_file_with_no_rows_gives_the_same_importances(tmp_path):
    awake().save(tmp_path / "model")
    model = Learner.load(tmp_path / "model")
    assert importances(model) == pytest.approx(importances(awake())) and of_the_experts(model).any()
    checked(model, turning()[0][-3:])


@pytest.mark.parametrize("name", SETTINGS)
def test_a_file_without_its_rare_categories_explains_as_before(name, tmp_path):
    X, y = mixed(4000, 0)
    X.loc[::9, "colour"] = [f"rare {i}" for i in X.index[::9]]
    model = learned(X, y, **SETTINGS[name])
    model.save(tmp_path / "model")
    loaded = Learner.load(tmp_path / "model")
    for one, other in zip(checked(loaded, X[:10]), checked(model, X[:10]), strict=True):
        assert str(one) == str(other)
    assert list(text.lines(loaded.report(), brief=True)) == list(text.lines(model.report(), brief=True))
