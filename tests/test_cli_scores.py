"""What `fit` reports and writes, against scikit-learn's metrics on the same predictions."""
# ruff: noqa: F811

import csv
import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cli_tools import content, folder, frame, run  # noqa: F401
from mcdiarmid.cli.training import predictions, shuffle
from mcdiarmid.cli.training.scores import Scores
from mcdiarmid.tree.learner import Learner
from mcdiarmid.tree.settings import Settings
from sklearn import metrics

pytestmark = pytest.mark.filterwarnings("always")


def rare(rows=6000):
    rng = np.random.default_rng(0)
    fraud = rng.random(rows) < 0.03
    return pd.DataFrame({"x": (rng.normal(size=rows) + fraud).round(3), "class": fraud.astype(int)})


def expected(table, before=None):
    y, answers, counts = table["label"], table["prediction"].fillna(-1), table["label"].value_counts()
    given = np.where(y == 1, table["p(1)"], table["p(0)"])
    return {
        "scored_rows": len(y),
        "accuracy": metrics.accuracy_score(y, answers),
        "majority_baseline": counts.max() / len(y),
        "last_label_baseline": np.mean(y == y.shift(fill_value=-1 if before is None else before)),
        "balanced_accuracy": metrics.recall_score(y, answers, labels=[0, 1], average="macro"),
        "balanced_baseline": 0.5,
        "log_loss": -np.log(given.clip(1e-15)).mean(),
        "log_loss_baseline": metrics.log_loss(y, np.full(len(y), y.mean())),
        "auc": metrics.roc_auc_score(y, table["p(1)"]),
    }


def agree(found, wanted):
    assert found["auc"] == pytest.approx(wanted.pop("auc"), abs=2e-3)
    assert {key: found[key] for key in wanted} == pytest.approx(wanted, abs=1e-6)


def test_reports_and_the_result_agree_with_the_predictions(run):
    rare().to_csv("a.csv", index=False)
    out = run("fit a.csv --target class --in-order --predictions p.csv --report-every 1500")
    reports, table = list(map(json.loads, out.splitlines())), pd.read_csv("p.csv")
    assert [report["rows"] for report in reports] == [1500, 3000, 4500, 6000, 6000]
    for report in reports:
        rows = report["rows"]
        agree(report, expected(table[:rows]))
        agree(report["window"], expected(table[rows - 1500 : rows], table["label"].get(rows - 1501)))


def test_the_summary_puts_the_baseline_beside_the_accuracy(run):
    (data := rare()).to_csv("a.csv", index=False)
    text = run("fit a.csv --target class")
    assert f"{1 - data['class'].mean():.2%}" in text.partition("always the commonest label")[2].split()[0]
    assert "AUC" in text and "latest" not in text and "last label" not in text
    assert "latest 1,000" in (text := run("fit a.csv --target class --in-order")) and "last label" in text
    assert run("fit data.csv --target colour --json")["auc"] is None


def test_scores_depend_on_no_cut_and_stay_small():
    rng = np.random.default_rng(0)
    labels, chances = rng.integers(2, size=300_000), rng.dirichlet([0.1, 0.1], 300_000)
    whole, cut = Scores({}), Scores({})
    whole.add(labels, chances.argmax(1), chances)
    for part in np.split(np.arange(len(labels)), [1, 2, 700, 200_000]):
        cut = Scores(json.loads(json.dumps(cut.to_data())))
        cut.add(labels[part], chances[part].argmax(1), chances[part])
    assert cut.figures(True) == whole.figures(True)
    assert len(json.dumps(cut.to_data())) < 150_000


def test_predictions_are_the_learners_own(run):
    run("fit data.csv --target class --in-order --predictions p.csv")
    data, model, table = frame(4000), Learner(Settings()), pd.read_csv("p.csv")
    chances = model.learn(data.drop(columns="class"), data["class"], proba=True)
    assert list(table) == ["row", "label", "prediction", "p(no)", "p(yes)"]
    assert np.allclose(
        table[[f"p({label})" for label in model.schema.classes]], chances, rtol=1e-12, atol=1e-15
    )


@pytest.mark.parametrize("order", ["", "--in-order"])
def test_predictions_keep_the_order_with_late_odd_and_absent_labels(run, monkeypatch, order):
    labels = ["b", "c", ""] * 300 + ["=1+1", 'a,"\nz'] * 3
    pd.DataFrame({"x": range(len(labels)), "class": labels}).to_csv("a.csv", index=False)
    monkeypatch.setattr(predictions, "sorted_by_key", lambda rows: shuffle.sorted_by_key(rows, 4000))
    line = f"fit a.csv --target class {order} --skip-unlabelled --predictions"
    accuracy = run(f"{line} p.csv --json")["accuracy"]
    run(f"{line} cut.csv --report-every 7")  # so that classes appear in later batches
    assert content("cut.csv") == content("p.csv")
    with open("p.csv", newline="") as file:
        header, *rows = csv.reader(file)
    assert header[3:] == ["p(=1+1)", 'p(a,"\nz)', "p(b)", "p(c)"]
    wanted = [(str(i + 1), label.replace("=", "'=")) for i, label in enumerate(labels) if label]
    assert [tuple(row[:2]) for row in rows] == wanted
    assert np.mean([row[1] == row[2] for row in rows]) == accuracy
    assert sorted(round(sum(map(float, row[3:])), 9) for row in rows) == [0] + [1] * (len(rows) - 1)


def test_predictions_go_on_only_in_their_own_file(run):
    frame(4000)[:2500].to_csv("first.csv", index=False)
    run("fit first.csv --target class --model m --predictions p.csv")
    Path("other.csv").write_text("mine\n")
    assert "not as the model's run left it" in run("fit data.csv --resume m --predictions other.csv", 2)
    assert content("other.csv") == b"mine\n"
    run("fit data.csv --resume m --predictions p.csv")
    assert list(pd.read_csv("p.csv")["label"]) == list(frame(4000)["class"])
    assert "would be overwritten" in run("fit data.csv --target class --predictions data.csv", 2)
    assert "model's file" in run("fit data.csv --resume m --predictions m", 2)
    os.mkfifo("fifo")
    assert "not a regular file" in run("fit data.csv --target class --predictions fifo", 2)


def test_class_weights_move_answers_and_no_split(run):
    rare().to_csv("a.csv", index=False)
    plain = run("fit a.csv --target class --model m --json")
    weighted = run("fit a.csv --target class --model w --class-weight balanced --json")
    assert weighted["balanced_accuracy"] > 0.6 > plain["balanced_accuracy"]
    assert Learner.load("w").certificates() == Learner.load("m").certificates()

    def flagged(options):
        return run(f"predict {options} a.csv").split().count("1")

    assert flagged("w") == flagged("m --class-weight balanced") > flagged("m --class-weight 1=10,0=1")
    assert flagged("m --class-weight 1=10") > flagged("m") == flagged("w --class-weight none")
    for command in "predict m a.csv", "fit a.csv --target class":
        assert "names '2'" in run(f"{command} --class-weight 2=5", 2)
        assert "LABEL=WEIGHT" in run(f"{command} --class-weight 1=0", 2)


@pytest.mark.parametrize("saves", ["--model m --checkpoint c", "--model m --checkpoint m"])
def test_only_a_checkpoint_holds_rare_values(run, saves):
    frame(4000).assign(mail=[f"user{i}@example.org" for i in range(4000)]).to_csv("a.csv", index=False)
    run(f"fit a.csv --target class --in-order {saves}")
    assert b"example.org" not in content("m")
    assert not os.path.exists("c") or b"example.org" in content("c")
    (table,) = Learner.load("m").notes["fit"]["tables"]
    assert "window" not in table["scores"] and min(rows for rows, _ in table["leads"]) > 1
    assert run("fit a.csv --resume m --in-order --json")["new_rows"] == 0


def test_a_model_knows_which_columns_held_times(run):
    times = pd.date_range("2024-01-13", periods=50, freq="7h")
    data = pd.DataFrame({"a": times, "b": times.tz_localize("UTC"), "c": range(50), "class": ["x", "y"] * 25})
    data.to_csv("a.csv", index=False)
    data.to_parquet("a.parquet")
    for name in "a.csv", "a.parquet":
        run(f"fit {name} --target class --model m")
        assert [column.time for column in Learner.load("m").schema.attributes] == ["datetime", "utc", None]
