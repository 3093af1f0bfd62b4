"""`verify` ties certificates to the deployed splits, the columns of their time and, if given, the rows."""

import copy
import json
import math
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from mcdiarmid.cli.main import main
from mcdiarmid.paper_examples.loans import loans
from mcdiarmid.proofs_check import exact
from mcdiarmid.proofs_check.certificates import verify
from mcdiarmid.proofs_check.forgeries import drifted_specimen, drifting_stream
from mcdiarmid.tree import McDiarmidTreeClassifier, load
from mcdiarmid.tree.core import layout as L
from mcdiarmid.tree.learner import Learner
from mcdiarmid.tree.settings import Settings
from streams import SETTINGS, awkward, learned

LOANS = loans(6000)


@cache
def _loans():
    return learned(*LOANS)


def lender():
    return copy.deepcopy(_loans())


def complaints(model, *rows):
    return "; ".join(fault for _, fault in verify(model, *rows).faults)


def wide():
    X = np.random.default_rng(0).random((300, 1000))
    return pd.DataFrame(X).add_prefix("x"), X[:, 0] > 0.5


def paying_for_two(model):
    """Make the first certificate's level that of two columns, with every number to match."""
    split = model.store.tree.splits[0]
    saved = math.log(split.columns / 2)
    split.nats, split.threshold, split.columns, split.rival = (
        split.nats - saved,
        split.threshold - saved,
        2,
        1,
    )


def first(model, test):
    """The record of the oldest node with this kind of test, and that of its split."""
    tree = model.store.tree
    at = np.flatnonzero(tree.nodes["test"][: model.n_nodes] == test)[0]
    return tree.nodes[at], tree.splits[np.flatnonzero(tree.splits["node"] == tree.ids[at])[0]]


def edited(path, edit):
    """The status of `verify` once a file's members and header have been edited."""
    members = dict(np.load(path))
    header = json.loads(members["header"].tobytes())
    edit(members, header)
    with open(path, "wb") as file:
        np.savez(file, **members | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})
    return main(["verify", str(path)])


def test_a_level_must_pay_for_every_column():
    model = learned(*wide())
    paying_for_two(model)
    assert complaints(model) == "its level pays for 2 columns, but its round had 1,000"


def test_the_rows_show_columns_that_the_file_says_came_later():
    model = learned(*wide())
    paying_for_two(model)
    model.store.tree.columns["since"][2:] = 1
    model.store.tree.splits["columns"][1:] = 1000
    assert not complaints(model)
    assert "leaves out columns" in complaints(model, *wide())


def test_columns_that_did_come_later_are_not_paid_for():
    river = pytest.importorskip("mcdiarmid.tree.river")
    model, X = river.McDiarmidTreeClassifier(), pd.DataFrame(np.random.default_rng(0).random((3000, 3)))
    y, X = (X[0] > 0.5) * (1 + (X[2] > 0.5)), X.add_prefix("x")
    X.loc[:999, "x2"] = np.nan
    model.learn_many(X[:1000][["x0", "x1"]], y[:1000])
    model.learn_many(X[1000:], y[1000:])
    assert {c.spending.columns for c in model.certificates()} == {2, 3}
    verdict = verify(model.learner_, X, y)
    assert verdict.ok and not verdict.relearned


def test_a_tolerance_needs_its_rival():
    model = learned(*LOANS, tolerance=0.5)
    split, c = model.store.tree.splits[0], model.certificates()[0]
    split.at, split.rival, split.rival_gain = split.at + split.rival_branches * split.classes, L.NONE, 0
    split.rival_branches = 0
    split.shortfall = float(exact.shortfall(c.counts, 0, "gini", False, 2, c.nats, c.nats)) + 1e-9
    assert complaints(model) == "it names no rival, though its round had other columns"


def test_the_deployed_threshold_and_missing_side_are_the_tested_ones():
    model = lender()
    node, _ = first(model, L.BELOW)
    node.threshold = -5
    assert "the deployed threshold is -5.0" in complaints(model)
    model = lender()
    first(model, L.BELOW)[0].missing ^= 1
    assert "missing values take branch" in complaints(model)


def move_both_thresholds(members, _):
    for name in "nodes.threshold", "splits.cut":
        members[name] -= 1


def swap_two_routes(members, _):
    routes = members["codes.branch"]
    routes[[routes.argmin(), routes.argmax()]] = 1, 0


@pytest.mark.parametrize(
    "edit",
    [
        move_both_thresholds,
        swap_two_routes,
        lambda _, header: header["schema"]["columns"][0]["values"].reverse(),
        lambda _, header: header["schema"]["classes"].reverse(),
        lambda _, header: header["schema"]["names"].reverse(),
    ],
)
def test_the_checksum_shows_an_edit_even_after_saving_again(edit, tmp_path, capsys):
    lender().save(path := tmp_path / "m")
    assert edited(path, lambda *_: None) == 0
    assert edited(path, edit) == 1
    Learner.load(path).save(path)
    capsys.readouterr()
    assert main(["verify", str(path)]) == 1
    assert "have changed since they were first saved" in capsys.readouterr().out


@pytest.mark.parametrize("settings", [s for s in SETTINGS.values() if s.get("rule", "") is not None], ids=str)
def test_honest_models_pass_with_their_rows_and_through_saves(settings, tmp_path):
    X, y = awkward(4000)
    order, model = np.random.default_rng(0).permutation(3000), Learner(Settings(**settings))
    model.learn(X[:3000], y[:3000], order=order)
    model.save(tmp_path / "m")
    model = Learner.load(tmp_path / "m")
    verdict = verify(model, X[:3000], y[:3000], order)
    assert (verdict.faults, verdict.unbound, verdict.relearned) == ([], 0, True)
    assert verdict.splits
    model.learn(X[3000:].assign(word=X["word"][3000:] + "x"), y[3000:])  # a multiway split gains branches
    assert verify(model).ok


def test_replaced_subtrees_pass_with_their_rows_and_alarms_are_replayed():
    model = drifted_specimen()
    assert verify(model, *drifting_stream()).ok and model.changes()
    model.store.tree.pools[L.CHANGES].used -= 1
    assert "other drift alarms" in complaints(model, *drifting_stream())


def test_the_rows_show_what_a_forger_made_agree():
    model = lender()
    node, split = first(model, L.BELOW)
    node.threshold = split.cut = node.threshold + 1
    assert not complaints(model)
    assert "not those that the deployed split gives" in complaints(model, *LOANS)
    model = lender()
    split = model.store.tree.splits[0]
    split.rival = ({3, 4} - {split.rival}).pop()
    assert not complaints(model)
    assert "learning the rows again gives other splits" in complaints(model, *LOANS)
    model = lender()
    model.store.tree.totals[:, :2] = model.store.tree.totals[:, 1::-1].copy()
    assert not complaints(model)
    assert "other predictions" in complaints(model, *LOANS)


@pytest.mark.parametrize("name", ["default", "dtfs"])
def test_files_of_version_1_say_what_is_not_bound(name, capsys):
    assert main(["verify", str(Path(__file__).with_name("data") / f"version1-{name}.mcd")]) == 0
    out = capsys.readouterr().out
    assert "release 0.1" in out or "Nothing to verify" in out


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = LOANS[0].to_pandas().assign(label=LOANS[1])
    table.to_csv("rows.csv", index=False)
    table.assign(label=np.roll(LOANS[1], 1)).to_csv("other.csv", index=False)
    table[:100].to_csv("few.csv", index=False)
    return table


@pytest.mark.parametrize("options", [[], ["--in-order"], ["--seed", "7", "--tolerance", "0.5"]], ids=str)
def test_the_command_replays_what_fit_learned(options, table, capsys):
    assert main(["fit", "rows.csv", "--target", "label", "--model", "m", *options]) == 0
    assert main(["verify", "m", "--data", "rows.csv"]) == 0
    assert "learning them again gives the same" in capsys.readouterr().out
    assert main(["verify", "m", "--data", "other.csv"]) == 1
    assert main(["verify", "m", "--data", "few.csv"]) == 2


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize("named", [True, False])
def test_the_command_replays_what_python_learned(method, named, table):
    X = table.drop(columns="label")
    getattr(McDiarmidTreeClassifier(), method)(X if named else X.to_numpy(), table["label"]).save("m")
    assert main(["verify", "m", "--data", "rows.csv", "--target", "label"]) == 0


def test_an_honest_model_that_cannot_be_replayed_is_not_given_faults(tmp_path):
    X = np.random.default_rng(0).random((3000, 2))
    y, order = X[:, 0] > 0.5, np.random.default_rng(0).permutation(3000)
    model = McDiarmidTreeClassifier().fit(X, y)
    assert verify(model.learner_, X, y, order).relearned
    with pytest.raises(ValueError, match="order must be given"):
        verify(model.learner_, X, y)
    McDiarmidTreeClassifier().partial_fit(X[:1000], y[:1000]).save(tmp_path / "model")
    continued = load(tmp_path / "model").partial_fit(X[1000:], y[1000:])
    with pytest.raises(ValueError, match="save that was not exact"):
        verify(continued.learner_, X, y)


def test_a_raised_limit_that_had_kept_the_experts_asleep_stops_a_replay():
    y = np.arange(600) // 20 % 2
    X = np.random.default_rng(0).integers(2, size=(600, 1000)).astype(np.uint8)
    model = McDiarmidTreeClassifier(max_memory_mb=3.5).partial_fit(X[:500], y[:500])
    assert not model.learner_.store.awake and not model.learner_.view().members["tree.limited"]
    model.set_params(max_memory_mb=100).partial_fit(X[500:], y[500:])
    with pytest.raises(ValueError, match="limit that was then raised"):
        verify(model.learner_, X, y)
