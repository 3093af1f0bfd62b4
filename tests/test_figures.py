"""The experiments of the paper's section 6: measuring, continuing, judging and drawing."""

import signal
import subprocess
import sys

import pytest
from mcdiarmid.cli.main import main
from mcdiarmid.paper_examples import experiments, plan, plots, results
from mcdiarmid.paper_examples.concepts import Concept
from mcdiarmid.paper_examples.experiments import Experiments
from mcdiarmid.paper_examples.plan import Plan
from mcdiarmid.paper_examples.results import Result, Series
from mcdiarmid.paper_examples.verdicts import verdicts
from mcdiarmid.tree.learner import Learner
from mcdiarmid.tree.settings import Settings

TINY = Plan(2, dict.fromkeys(plan.CURVES, 30_000) | {"cart": 10_000}, (10_000,), (1e-7, 0.1), 5000)
ONE = Plan(1, {"hoeffding": 100_000}, deltas=())


def untimed(folder):
    table = results.read(folder / "results.csv")
    return [result._replace(learn_seconds=0, generate_seconds=0) for result in table]


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    Experiments(folder).complete(TINY, jobs=2)
    return folder


def test_a_result_is_that_of_a_model_taught_at_once(tiny):
    concept = Concept(1)
    model = Learner(Settings(rule="hoeffding", delta=1e-7, tolerance=0.05, leaves="majority"))
    model.learn(*concept.sample(30_000), [0, 1])
    X, y = concept.sample(plan.TEST_ROWS, seed=1)
    result = Experiments(tiny).table[2, "hoeffding", 1e-7, 1, 30_000]
    assert result.nodes == model.n_nodes > 1
    assert result.accuracy == pytest.approx(100 * (model.predict(X) == y).mean())
    assert result.peak_bytes >= model.store.memory


def test_only_the_three_bounds_of_figure_2_break_ties():
    broken = {(r.figure, r.curve) for r in plan.FULL.runs() if r.curve != "cart" and r.settings.tolerance}
    assert broken == {(2, "paper"), (2, "sharp"), (2, "hoeffding")}


def test_a_finished_plan_is_not_run_again_and_leaves_only_its_table(tiny):
    measured = []
    Experiments(tiny).complete(TINY, report=measured.append)
    assert not measured and Experiments(tiny).missing(TINY) == 0
    assert [path.name for path in tiny.iterdir()] == ["results.csv"]


KILLED = """
import os, pathlib, signal, sys
from mcdiarmid.paper_examples import experiments, plan
experiments.SAVE_EVERY = 0
kill = lambda result: result.n == 30_000 and os.kill(os.getpid(), signal.SIGKILL)
one = plan.Plan(1, {"hoeffding": 100_000}, deltas=())
experiments.Experiments(pathlib.Path(sys.argv[1])).complete(one, report=kill)
"""


def test_a_killed_run_continues_from_its_saved_model(tmp_path, monkeypatch):
    whole, killed = tmp_path / "whole", tmp_path / "killed"
    Experiments(whole).complete(ONE)
    assert subprocess.run([sys.executable, "-c", KILLED, killed]).returncode == -signal.SIGKILL
    (saved,) = (killed / experiments.MODELS).iterdir()
    assert Learner.load(saved).rows == 30_000
    starts, sample = [], Concept.sample

    def spy(self, n, seed=0, start=0):
        starts.append(start)
        return sample(self, n, seed, start)

    monkeypatch.setattr(Concept, "sample", spy)
    Experiments(killed).complete(ONE)
    assert min(filter(None, starts)) == 30_000
    assert untimed(killed) == untimed(whole)


def test_the_command_runs_then_redraws_from_the_table_alone(tiny, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(plan, "QUICK", ONE)
    assert main(["figures", str(tmp_path / "new")]) == 0
    assert "UNTESTED" in capsys.readouterr().out
    (tmp_path / "results.csv").write_bytes((tiny / "results.csv").read_bytes())
    assert main(["figures", str(tmp_path), "--redraw"]) == 0
    assert "CART is more accurate" in capsys.readouterr().out
    assert [path.read_bytes()[1:4] for path in tmp_path.glob("*.png")] == [b"PNG"] * 3


def test_the_legend_gives_each_reach(tiny):
    (legend,) = plots.by_examples(results.read(tiny / "results.csv")).legends
    labels = [text.get_text() for text in legend.get_texts()]
    assert len(labels) == 6 and "3e4" in labels[0] and "1e4" in labels[-1]


@pytest.mark.parametrize("text", ["my,own\n1,2\n", ",".join(Result._fields) + "\n2,paper\n", ""])
def test_another_file_is_not_overwritten(tmp_path, capsys, text):
    (tmp_path / "results.csv").write_text(text)
    assert main(["figures", str(tmp_path)]) == 2
    assert "is not a table of results" in capsys.readouterr().err
    assert (tmp_path / "results.csv").read_text() == text


def made_up(by_delta=(60, 61, 62), cart=90, cart_seconds=100, exponent=1, growth=0):
    table = [Result(1, "paper", 10.0 ** (i - 3), 0, 100, a, 1, 1, 1, 1, 0) for i, a in enumerate(by_delta)]
    for n in (10, 100, 1000):
        table.append(Result(2, "paper", 1e-7, 0, n, 70, 1, (n / 100) ** exponent, 1, 1000 + growth * n, 0))
    return [*table, Result(2, "cart", None, 0, 100, cart, 1, cart_seconds, 1, 1, 0)]


@pytest.mark.parametrize(
    ("change", "failed"),
    [
        ({}, []),
        ({"by_delta": (60, 62, 61)}, [0]),
        ({"by_delta": (60, 60, 60)}, [0]),
        ({"by_delta": (60, 61, 62.5)}, [1]),
        ({"cart": 70}, [2]),
        ({"cart_seconds": 0.5}, [3]),
        ({"exponent": 1.2}, [4]),
        ({"exponent": 0.8}, [4]),
        ({"growth": 2}, [5]),
    ],
)
def test_each_claim_can_fail_alone(change, failed):
    assert [verdict.held for verdict in verdicts(made_up(**change))] == [i not in failed for i in range(6)]


def test_a_mean_is_always_over_the_same_concepts():
    table = made_up()
    table += [result._replace(concept=1, accuracy=80) for result in table if result.n <= 100]
    series = Series(table, 2, "paper")
    assert (series.reach, series.mean("accuracy").tolist()) == (100, [75, 75])
