"""`verify --data` passes an honest model or says that it cannot replay it, and never passes a forged one."""
# ruff: noqa: F811

import numpy as np
import pytest
from cli_tools import folder, frame, run, signal_at  # noqa: F401
from mcdiarmid.cli.training import shuffle
from mcdiarmid.tree import McDiarmidTreeClassifier, load, river
from mcdiarmid.tree.learner import Learner

pytestmark = pytest.mark.filterwarnings("always")
DATA = frame(4000)
X, Y = DATA.drop(columns="class"), DATA["class"]
VERIFY = "verify m --data data.csv --target class"
REPLAYED = "learning them again gives the same"


@pytest.fixture(autouse=True)
def half(folder):
    DATA[:1500].to_csv("half.csv", index=False)


def not_replayed(run):
    """The reason that the command gives."""
    out = run(VERIFY, 3)
    assert out.startswith("NOT REPLAYED") and "FAILED" not in out and "verified" not in out
    return out


@pytest.mark.parametrize("seed", [None, np.random.default_rng(1), np.random.RandomState(1)], ids=type)
def test_a_shuffle_with_no_seed_is_not_replayed(run, seed):
    McDiarmidTreeClassifier(random_state=seed).fit(X, Y).save("m")
    assert "whole-number seed" in not_replayed(run)


def test_a_fit_is_replayed_with_the_seed_that_it_had(run):
    McDiarmidTreeClassifier(random_state=5).fit(X, Y).set_params(random_state=6).save("m")
    assert REPLAYED in run(VERIFY)


@pytest.mark.parametrize("first", ["python", "command"])
@pytest.mark.parametrize("then", ["python", "command"])
def test_a_shuffle_and_then_rows_in_order_are_replayed(run, first, then):
    if first == "python":
        McDiarmidTreeClassifier().fit(X[:1500], Y[:1500]).save("c", exact=True)
    else:
        run("fit half.csv --target class --checkpoint c")
    if then == "python":
        load("c").partial_fit(X[1500:], Y[1500:]).save("m")
    else:
        DATA[1500:].to_csv("rest.csv", index=False)
        more = "rest.csv" if first == "python" else "data.csv"
        run(f"fit {more} --target class --in-order --resume c --model m")
    assert REPLAYED in run(VERIFY)
    DATA.assign(**{"class": np.roll(Y, 1)}).to_csv("data.csv", index=False)
    assert "FAILED" in run(VERIFY, 1)


@pytest.mark.parametrize(("first", "again"), [("", ""), ("", "--in-order"), ("--in-order", "")])
def test_a_run_that_learns_nothing_leaves_the_order_known(run, first, again):
    run(f"fit data.csv --target class {first} --checkpoint c")
    run(f"fit data.csv {again} --checkpoint c --model m")
    assert REPLAYED in run(VERIFY)


def test_a_model_that_went_on_is_replayed_only_from_an_exact_save(run):
    run("fit half.csv --target class --in-order --checkpoint c --model private")
    run("fit data.csv --in-order --resume private --checkpoint m")
    assert "not exact" in not_replayed(run)
    run("fit data.csv --in-order --checkpoint c --model m")
    assert REPLAYED in run(VERIFY)


def test_a_shuffle_that_was_stopped_is_replayed_as_far_as_it_got(run, monkeypatch):
    monkeypatch.setattr(shuffle, "_BATCH_BYTES", 30_000)
    with monkeypatch.context() as patch:
        signal_at(patch, Learner, "learn", lambda model, *_: model.rows > 1500)
        assert run("fit data.csv --target class --checkpoint m --json", 143)["rows"] < 4000
    assert REPLAYED in run(VERIFY)
    run("fit data.csv --checkpoint m")
    assert REPLAYED in run(VERIFY)


def test_a_later_shuffle_is_not_replayed(run):
    run("fit half.csv --target class --checkpoint c")
    run("fit data.csv --checkpoint c --model m")
    assert "later run" in not_replayed(run)


def test_classes_that_were_declared_on_the_way_are_not_held_against_a_model(run):
    model = McDiarmidTreeClassifier(tolerance=0.5).partial_fit(X[:1500], Y[:1500])
    model.partial_fit(X[1500:], Y[1500:], classes=["no", "yes"]).save("m")
    assert "classes" in not_replayed(run)


def test_a_limit_that_was_reached_and_raised_is_not_replayed(run):
    run("fit half.csv --target class --in-order --max-memory-mb 0.03 --checkpoint c")
    assert "max_memory_mb" in run.err
    run("fit data.csv --in-order --max-memory-mb 10 --checkpoint c --model m")
    assert "memory limit" in not_replayed(run)


def test_a_model_that_makes_no_test_is_no_pass_on_any_rows(run):
    run("fit half.csv --target class --learner dtfs --model m")
    assert "Nothing to verify" in run("verify m") == run(VERIFY, 3)


@pytest.fixture
def forged():
    """Saves a model with its classes' counts swapped, which only learning the rows again shows."""

    def forged(notes, since=0):
        model = McDiarmidTreeClassifier().fit(X, Y).learner_
        tree = model.store.tree
        tree.totals[:, :2] = tree.totals[:, 1::-1].copy()
        tree.columns["since"][2] = since
        model.notes |= notes
        model.save("m")

    return forged


EXCUSES = [
    {"on_cluster": True},
    {"inexact_at": 1},
    {"shuffle": {"seed": None}},
    {"shuffle": {"seed": 0, "size": 10, "learned": 4000}},
    {"shuffle": {"seed": 0, "size": -1, "learned": -1}},
    {"shuffle": {"seed": "0"}},
    {"shuffle": "none"},
]


@pytest.mark.parametrize("notes", EXCUSES, ids=str)
def test_no_note_passes_a_forged_model(run, forged, notes):
    forged({})
    run("verify m")
    assert "other predictions" in run(VERIFY, 1)
    forged(notes)
    not_replayed(run)


def test_counting_the_rows_without_learning_them_is_no_pass(run, forged):
    forged({}, since=-1)  # as in a model of release 0.1
    assert "The rows give the same counts" in not_replayed(run)
    DATA[::-1].to_csv("data.csv", index=False)
    assert "noted no order" in not_replayed(run)


@pytest.mark.parametrize("rule", ["certified", "hoeffding"])
@pytest.mark.parametrize(("late", "status"), [(0, 0), (5, 0), (1500, 3)])
def test_a_model_of_records_is_replayed_unless_a_key_came_late(run, rule, late, status):
    model = river.McDiarmidTreeClassifier(rule=rule)
    for row, (record, label) in enumerate(zip(X.to_dict("records"), Y, strict=True)):
        model.learn_one(record if row >= late else {"x": record["x"], "colour": record["colour"]}, label)
    model.save("m")
    DATA.assign(noise=DATA["noise"][late:]).to_csv("data.csv", index=False)
    run(VERIFY, status)
