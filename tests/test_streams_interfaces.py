"""Streams in time order, as users meet them: parameters, alarms, views, and shuffles of dependent rows."""

import json
import pickle
import warnings
from dataclasses import FrozenInstanceError, asdict
from functools import cache

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from mcdiarmid.cli.main import main
from mcdiarmid.tree import DTFSClassifier, McDiarmidTreeClassifier, load, river
from mcdiarmid.tree.dask import fit as fit_on_dask
from mcdiarmid.tree.state.label_order import DependentRowsWarning, LabelOrder, dependent_table
from mcdiarmid.tree.state.retirement import MemoryLimitWarning
from sklearn.model_selection import StratifiedKFold
from test_show_command import data_of


def flipping(rows=20_000, where=0.0, seed=1):
    """Half way, the labels of the rows with `a` above `where` flip."""
    X = pd.DataFrame(np.random.default_rng(seed).random((rows, 3)), columns=list("abc"))
    changing = X.a > where
    return X, np.where(changing, (X.b > 0.5) ^ (np.arange(rows) >= rows // 2), 2 + (X.c > 0.5))


def held(rng, rows, stay):
    """For each row, the index of the latest fresh draw."""
    return np.maximum.accumulate(np.where(rng.random(rows) < stay, 0, np.arange(rows)))


def sticky(rows=5000, signal=2.0, stay=0.8):
    """Labels that persist, and a column that tells them apart."""
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=rows)[held(rng, rows, stay)]
    return pd.DataFrame({"x": rng.normal(size=rows) + signal * y, "z": rng.normal(size=rows)}), y


@cache
def half_replaced():
    return McDiarmidTreeClassifier().partial_fit(*flipping(120_000, 0.8))


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line, X=None, y=None, status=0):
        if X is not None:
            X.assign(label=y).to_csv("data.csv", index=False)
        assert main(line.split()) == status
        out, run.err = capsys.readouterr()
        return json.loads(out) if "--json" in line else out

    return run


def test_a_flip_raises_one_alarm_unless_adapt_is_off():
    X, y = flipping()
    model = McDiarmidTreeClassifier().partial_fit(X, y)
    (change,) = model.changes()
    assert 10_000 < change.row < 10_300 and (change.node, change.depth, change.delta) == (0, 0, 0.01)
    assert change.wrong / change.n > change.wrong_before / change.n_before
    assert change.statistic > change.nats == pytest.approx(-np.log(change.level))
    assert f"row {change.row:,}: #0" in str(change)
    assert model.nodes()["rows"][0] == len(X) - change.row
    with pytest.raises(FrozenInstanceError):
        change.row = 0
    for other in McDiarmidTreeClassifier(adapt=False), McDiarmidTreeClassifier("paper"), DTFSClassifier():
        assert other.partial_fit(X, y).changes() == []
    assert McDiarmidTreeClassifier().fit(X, y).changes() == []


def test_river_raises_the_same_alarms():
    (X, y), model = flipping(6000), river.McDiarmidTreeClassifier()
    for row, label in zip(X.to_dict("records"), y.tolist(), strict=True):
        model.learn_one(row, label)
    assert model.changes() == McDiarmidTreeClassifier().partial_fit(X, y).changes() != []


def test_the_new_parameters_are_saved_and_come_last(tmp_path):
    McDiarmidTreeClassifier(adapt=False, leaves="recent").partial_fit(*sticky(500)).save(
        tmp_path / "m", exact=True
    )
    for model in load(tmp_path / "m"), river.load(tmp_path / "m").clone():
        assert (model.adapt, model.leaves) == (False, "recent")
    assert river.McDiarmidTreeClassifier("paper", "gini", 0.1, None, "bayes", 8, None, [0, 1]).adapt
    with pytest.raises(ValueError, match="adapt has changed"):
        load(tmp_path / "m").set_params(adapt=True).partial_fit(*sticky(500))
    with pytest.raises(ValueError, match="adapt must be"):
        river.McDiarmidTreeClassifier(adapt="no")


def test_only_recent_leaves_use_the_latest_labels():
    X, y = sticky(signal=0, stay=0.9)
    recent, bayes = (McDiarmidTreeClassifier(leaves=kind).prequential(X, y) for kind in ("recent", "bayes"))
    assert np.mean(recent == y) > 0.9 and np.mean(bayes == y) < 0.65


def test_the_views_of_a_tree_with_a_replaced_subtree(tmp_path):
    model, (X, _) = half_replaced(), flipping(40_000, seed=1)
    nodes, change = pd.DataFrame(model.nodes()).set_index("node"), model.changes()[-1]
    assert change.node != 0 and nodes.index.max() >= len(nodes)
    reached = pd.Series(model.apply(X)).value_counts(normalize=True)
    assert set(reached.index) <= set(nodes.index[nodes.is_leaf]) == {leaf.node for leaf in model.pending()}
    assert (nodes.share[reached.index] - reached).abs().max() < 0.01
    assert nodes.rows[change.node] == pytest.approx(nodes.share[change.node] * (120_000 - change.row), 0.03)
    assert {c.node for c in model.certificates()} == set(nodes.index[~nodes.is_leaf])
    assert model.feature_importances_[2] > model.feature_importances_[1] > 0.05
    assert [model.explain(X.iloc[i]).node for i in range(5)] == model.apply(X[:5]).tolist()
    assert str(change) in model.to_text() and str(change) in data_of(model.to_html())["alarms"]
    model.save(tmp_path / "m", exact=True)
    assert load(tmp_path / "m").to_text() == model.to_text()


def test_the_views_hold_at_the_very_row_of_an_alarm():
    (X, y), change = flipping(120_000, 0.8), half_replaced().changes()[0]
    model = McDiarmidTreeClassifier().partial_fit(X[: change.row], y[: change.row])
    node = pd.DataFrame(model.nodes()).set_index("node").loc[change.node]
    share = np.mean(model.apply(X) == change.node)
    assert node.is_leaf and node.rows == 0 and node.share == pytest.approx(share, abs=0.01)
    assert "no example has reached it" in model.to_text() and data_of(model.to_html())["alarms"]


def test_each_certificate_names_its_test_and_its_promise():
    def first(model, X, y):
        c = model.partial_fit(X, y).certificates()[0]
        return c.test, c.promise, c.swap_id is not None, str(c)

    independent = sticky(stay=0)
    for model, data, words, *expected in [
        (McDiarmidTreeClassifier(), independent, "Fisher", "exact", "independent", False),
        (McDiarmidTreeClassifier(), sticky(), "swap test won", "exact", "dependent", True),
        (DTFSClassifier(rule="certified"), independent, "N*I", "information", "independent", False),
        (McDiarmidTreeClassifier("hoeffding"), independent, "gap", None, "one test", False),
    ]:
        *found, text = first(model, *data)
        assert found == expected and words in text


def test_a_leaf_says_that_it_waits_for_its_swap_test():
    _, y = sticky(stay=0.99)
    X = np.random.default_rng(1).normal(size=(len(y), 3)).cumsum(axis=0)
    (leaf,) = McDiarmidTreeClassifier().partial_fit(X, y).pending()
    assert "swap test" in leaf.why and leaf.needs is None


@pytest.mark.parametrize("classes", [2, 40])
def test_a_leaf_of_noise_estimates_no_split(classes):
    rng = np.random.default_rng(0)
    models = [
        McDiarmidTreeClassifier().fit(rng.random((2000, 8)), rng.integers(classes, size=2000))
        for _ in range(20)
    ]
    assert sum("chance alone" in model.pending()[0].why for model in models) >= 18


@pytest.mark.parametrize("stay", [0, 0.9])
def test_the_views_say_when_the_experts_are_awake(stay):
    X, y = sticky(stay=stay)
    model = McDiarmidTreeClassifier().partial_fit(X, y)
    found = model.explain(X.iloc[0])
    assert found.experts == ("experts" in str(found)) == ("experts" in model.to_text()) == (stay > 0)


def test_the_memory_limit_may_be_raised_but_not_lowered():
    X, y = flipping(8000)
    model = McDiarmidTreeClassifier(max_memory_mb=0.001)
    with pytest.raises(ValueError, match="too small"):
        model.partial_fit(X, y)
    model.set_params(max_memory_mb=8).partial_fit(X, y)
    assert model.nodes() == McDiarmidTreeClassifier().partial_fit(X, y).nodes()
    assert pickle.loads(pickle.dumps(model)).learner_.settings.max_memory_mb == 8
    with pytest.raises(ValueError, match="max_memory_mb has changed"):
        model.set_params(max_memory_mb=4).partial_fit(X, y)


def test_retired_leaves_learn_again_under_a_higher_limit():
    X = np.random.default_rng(0).random((60_000, 4))
    y, model = X.sum(axis=1) > 2, McDiarmidTreeClassifier(max_memory_mb=0.1)
    with pytest.warns(MemoryLimitWarning):
        model.partial_fit(X[:30_000], y[:30_000])
    retired = model.to_text().count("retired")
    model.set_params(max_memory_mb=16).partial_fit(X[30_000:], y[30_000:])
    assert model.to_text().count("retired") < retired / 2


@pytest.mark.parametrize("classes", [2, 5, 40])
def test_which_orders_of_labels_count_as_dependent(classes):
    rng, rows = np.random.default_rng(classes), 20_000
    y, walks = rng.integers(classes, size=rows), rng.normal(size=(rows, classes)).cumsum(axis=0)
    wandering = (walks / 100 + rng.gumbel(size=walks.shape)).argmax(axis=1)
    for labels in y[held(rng, rows, 0.3)], y.repeat(rng.poisson(1, rows)), wandering:
        batches = LabelOrder()
        for batch in np.array_split(labels, 37):
            batches.add(batch)
        assert batches.dependent and dependent_table(labels)
    assert not dependent_table(np.sort(y)[::-1])
    shares = 1 / np.arange(1, classes + 1) ** 2
    tables = (rng.choice(classes, int(n), p=shares / shares.sum()) for n in np.geomspace(2, 5000, 1000))
    assert not any(LabelOrder().add(labels).dependent for labels in tables)


def test_stratified_folds_are_not_dependent_but_one_long_run_is():
    y = np.random.default_rng(0).integers(40, size=50_000)
    folds = [y[train] for train, _ in StratifiedKFold().split(y, y)]
    assert any(LabelOrder().add(fold).dependent for fold in folds)
    assert not any(map(dependent_table, folds))
    assert dependent_table(np.repeat([0, 1, 0], [3000, 100, 3000]))


def test_fit_does_not_certify_what_it_learns_from_dependent_rows(tmp_path):
    X, y = sticky()
    with pytest.warns(DependentRowsWarning, match="shuffle=False") as caught:
        McDiarmidTreeClassifier().fit(X, y).save(tmp_path / "m", exact=True)
    assert [warning.filename for warning in caught] == [__file__]
    model = load(tmp_path / "m").partial_fit(X, y)
    assert {c.promise for c in model.certificates()} == {"none"}
    shown = [model.to_text(), json.dumps(data_of(model.to_html())), str(model.nodes())]
    for text in *shown, model.explain(X.iloc[0]).steps[0].evidence:
        assert "not certified" in text and "real gain" not in text
        assert "certified" not in text.replace("not certified", "")
    by_class = np.argsort(y)
    with warnings.catch_warnings(action="error"):
        assert model.fit(X.iloc[by_class], y[by_class]).certificates()[0].promise == "independent"
        assert McDiarmidTreeClassifier(shuffle=False).fit(X, y).certificates()[0].promise == "dependent"
        assert McDiarmidTreeClassifier("hoeffding").fit(X, y).certificates()[0].promise == "one test"


def test_dask_looks_at_each_partition(tmp_path):
    def promises(*parts):
        for at, part in enumerate(parts):
            part.to_parquet(tmp_path / f"{at}.parquet", index=False)
        with dask.config.set(scheduler="synchronous"):
            model = fit_on_dask(
                McDiarmidTreeClassifier(), dd.read_parquet(tmp_path), "y", skip_unlabelled=True
            )
        return {c.promise for c in model.certificates()}

    X, y = sticky()
    frame = X.assign(y=np.where(np.arange(len(y)) % 50, y, np.nan))
    assert promises(frame[:2500].sort_values("y"), frame[2500:].sort_values("y")) == {"independent"}
    with pytest.warns(DependentRowsWarning, match="shuffle=False") as caught:
        assert promises(frame[:2500].sort_values("y"), frame[2500:]) == {"none"}
    assert len(caught) == 1


@pytest.mark.filterwarnings("always")
def test_the_command_reports_changes(command):
    (change,) = command("fit data.csv --target label --in-order --model m --json", *flipping())["changes"]
    assert change == asdict(load("m").changes()[0])
    assert f"row {change['row']:,}: #0" in command("show m")
    assert f"the latest at row {change['row']:,}" in command("fit data.csv --target label --in-order")
    options = "--in-order --no-adapt --leaves recent --model m --json"
    assert command(f"fit data.csv --target label {options}")["changes"] == []
    assert (load("m").adapt, load("m").leaves) == (False, "recent")
    command("fit data.csv --resume m --adapt", status=2)
    command("fit data.csv --resume m --max-memory-mb 8", status=2)
    command("fit data.csv --resume m --max-memory-mb 2048 --model m")
    assert load("m").max_memory_mb == 2048


@pytest.mark.filterwarnings("always")
def test_the_command_looks_before_it_shuffles(command):
    X, y = sticky(150_000)  # several batches
    assert "--in-order" in command("fit data.csv --target label --model m", X, y)
    assert command.err.count("--in-order") == 1 and "not certified" in command("show m")
    assert not command("fit data.csv --target label --in-order --json")["dependent"]
    by_class = np.argsort(y)
    result = command("fit data.csv --target label --model m --json", X.iloc[by_class], y[by_class])
    assert not result["dependent"] and "warning" not in command.err
    assert not load("m").learner_.view().members["tree.swap_tests"]  # it knew that the rows were shuffled
