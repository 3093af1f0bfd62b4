"""What the text and the page say: evidence, rare classes, times, and what `certify` found."""

import datetime as dt
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from mcdiarmid import bounds
from mcdiarmid.tree import McDiarmidTreeClassifier, load, river
from mcdiarmid.tree.learner import Learner
from mcdiarmid.tree.settings import Settings
from mcdiarmid.tree.views import page, text
from mcdiarmid.tree.views.spelling import number
from test_show_command import data_of
from test_show_models import HOSTILE, SETTINGS, grown, learned, mixed


def shown(report, **options):
    return "\n".join(text.lines(report, **options))


def test_the_words_give_the_rates_that_were_counted():
    X = np.arange(2000)[:, None] % 2
    y = np.where(X[:, 0] & (np.random.default_rng(0).random(2000) < 0.5), "fraud", "fine")
    model = learned(X, y)
    (split,), (leaf,) = model.certificates(), model.apply([[1]])
    rate = max(row[split.classes.index("fraud")] / sum(row) for row in split.counts)
    found = re.match(rf"real gain: class fraud was ([\d.]+)% of branch #{leaf} and 0% of the", str(split))
    assert float(found[1]) == pytest.approx(100 * rate, abs=0.05)


@pytest.mark.parametrize("name", SETTINGS)
def test_only_the_certified_rule_promises_anything(name):
    promised = "pure noise is at most 1%" in " ".join(shown(grown(name).report()).split())
    assert promised == (grown(name).settings.rule == "certified")
    assert promised != ("promises nothing" in data_of(page.page(grown(name).report()))["promises"][0])


@pytest.mark.parametrize("settings", [{}, {"tolerance": 0.02}, SETTINGS["dtfs with a rule"]])
def test_a_leaf_past_its_threshold_is_not_said_to_lack_evidence(settings):
    X, y = mixed(3000, 0)
    model, past = learned(X[:20], y[:20], **settings), []
    for at in range(20, 3000, 20):
        model.learn(X[at : at + 20], y[at : at + 20])
        past += [str(leaf) for leaf in model.pending() if (leaf.statistic or 0) > (leaf.threshold or np.inf)]
    assert past and all("looks strong" in line for line in past)
    assert not any("needs" in line and "> threshold" in line for line in past)


def test_a_runner_up_with_a_higher_gain_comes_with_the_reason():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"code": rng.integers(300, size=4000).astype(str), "x": rng.random(4000)})
    model = learned(X, rng.random(4000) < 0.42 + 0.16 * (X.x > 0.5))
    sent = {node["id"]: node for node in data_of(page.page(model.report()))["nodes"]}
    outscored = [split for split in model.certificates() if split.rival_gain > split.gain]
    assert outscored and all("stronger evidence" in sent[split.node]["rival"] for split in outscored)
    assert not data_of(page.page(grown("certified").report()))["nodes"][0]["rival"]


def test_each_leaf_shows_the_rare_class_s_rate():
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(200_000, 1))
    report = learned(X, np.where(rng.random(len(X)) < 0.0005 + 0.04 * X[:, 0], "fraud", "fine")).report()
    rates = re.findall(r"class fine \(.*; fraud: ([\d.]+)%\)", shown(report))
    assert list(map(float, rates)) == pytest.approx([0.05, 4.05], rel=0.25)
    sent = [float(node["rare"][1][:-1]) for node in data_of(page.page(report))["nodes"]]
    assert sent[1:] == list(map(float, rates)) and sent[0] == pytest.approx(2.05, rel=0.1)
    assert not any(node["rare"] for node in data_of(page.page(learned(X, X[:, 0]).report()))["nodes"])


@pytest.mark.parametrize("settings", [{}, SETTINGS["dtfs"]])
def test_the_root_has_the_stream_s_true_shares(settings):
    X = np.random.default_rng(0).normal(size=(5000, 3))
    score = X.sum(axis=1)
    model = learned(X[:, :2], np.where(score > np.quantile(score, 0.98), "fraud", "fine"), **settings)
    root = data_of(page.page(model.report()))["nodes"][0]
    assert model.n_nodes > 1 and sorted(share for _, share, _ in root["mix"]) == [0.02, 0.98]


STEPS = np.random.default_rng(0).integers(2, size=400)
START = dt.datetime(2024, 3, 1, 9, 30)


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (START, START + dt.timedelta(hours=1), "2024-03-01 09:30:00"),
        (START.date(), dt.date(2024, 3, 2), "2024-03-01"),
        (
            *(dt.datetime.fromisoformat(f"2024-03-01T{h}:00+02:00") for h in (11, 12)),
            "2024-03-01 09:00:00 UTC",
        ),
        (dt.timedelta(days=2, seconds=5), dt.timedelta(days=3), "2 days, 0:00:05"),
        (dt.time(9, 30), dt.time(10), "09:30:00"),
    ],
)
def test_times_are_shown_as_times_from_any_table_and_after_saving(first, second, expected, tmp_path):
    rows = [{"when": second if step else first} for step in STEPS]
    one_by_one = river.McDiarmidTreeClassifier()
    for row, step in zip(rows, STEPS.tolist(), strict=True):
        one_by_one.learn_one(row, step)
    tables = [McDiarmidTreeClassifier().fit(make(rows), STEPS) for make in (pd.DataFrame, pl.DataFrame)]
    tables[0].save(tmp_path / "model")
    for model in one_by_one, *tables, load(tmp_path / "model"):
        assert re.search(f"when <= {expected}( or missing)?:", model.to_text())
        assert f"(it is {expected}" in str(model.explain(rows[STEPS.argmin()]))


def test_odd_times_keep_every_digit():
    assert number(-0.25, "datetime") == "1969-12-31 23:59:59.75"
    assert number(1704067200.000001, "utc") == "2024-01-01 00:00:00.000001 UTC"
    assert number(-90.5, "duration") == "-00:01:30.5" and number(1e-7, "duration") == "00:00:00.0000001"
    assert [number(x, "datetime") for x in (np.inf, 1e300)] == ["inf", "1e+300"]


def test_a_split_that_is_proved_not_the_best_says_so(tmp_path):
    rng, best = np.random.default_rng(0), HOSTILE[2]
    X = pd.DataFrame({"weak": rng.random(30_000), best: rng.random(30_000)})
    y = rng.random(len(X)) < 0.05 + 0.3 * (X.weak > 0.5) + 0.6 * (X[best] > 0.5)
    model = McDiarmidTreeClassifier().partial_fit(X[:2000].assign(**{best: 0.0}), y[:2000])
    model.partial_fit(X[2000:10_000], y[2000:10_000])
    assert "held-out" not in model.to_text() and set(model.nodes()["shortfall"]) == {None}
    root, *others = model.certify(X[10_000:], y[10_000:])
    model.save(tmp_path / "model", exact=True)
    model = load(tmp_path / "model")
    assert root.beaten and not all(other.beaten for other in others)
    assert "#0 all rows: split on weak, not the best" in model.to_text(brief=True)
    assert f"seemingly by {best!r}" in model.to_text() and model.to_text().replace("\n", "").isprintable()
    sent = {node["id"]: node for node in data_of(model.to_html())["nodes"]}
    table = pd.DataFrame(model.nodes()).set_index("node").loc[:, "gain_low":"shortfall"]
    for found in root, *others:
        assert (sent[found.node]["quality"], sent[found.node]["beaten"]) == (str(found), found.beaten)
        assert table.loc[found.node].tolist() == [getattr(found, name) for name in table]


def test_a_user_s_measure_is_named():
    cubic = bounds.Measure("tsallis3", (bounds.p - bounds.p**3) / 2)
    model = Learner(Settings(criterion=cubic))
    assert "criterion tsallis3" in shown(model.report()) and "criterion tsallis3" in page.page(model.report())
