"""`fit` is stopped at any moment, and goes on with no row lost or repeated. Every wait is for an event."""
# ruff: noqa: F811

import json
import os
import signal
from contextlib import redirect_stdout, suppress
from pathlib import Path

import pandas as pd
import pytest
from cli_tools import (  # noqa: F401
    PATIENCE,
    content,
    folder,
    frame,
    lines,
    piped,
    rows_in,
    run,
    saved,
    signal_at,
    start,
    stay_open,
    terminate,
    until,
)
from mcdiarmid.cli import stop
from mcdiarmid.cli.main import main
from mcdiarmid.cli.training import labels, shuffle, stream
from mcdiarmid.tree.learner import Learner

pytestmark = pytest.mark.filterwarnings("always")


def test_a_service_is_stopped_and_started_and_loses_no_row(start, run):
    header, rows = lines(40_000)
    line = "fit - --target class --checkpoint c --model m --predictions p.csv --report-every 100"
    for number, part in (signal.SIGTERM, rows[:30_050]), (signal.SIGINT, rows[30_050:]):
        child, before = start(line), rows_in("c")
        child.send(header, *part[:100])
        assert json.loads(child.line())["rows"] == before // 100 * 100 + 100
        until(saved(before + 100))  # the pipe is idle
        child.send(*part[100:], "0.5,ye")
        child.send_signal(number)
        assert child.wait(PATIENCE) == 128 + number
        said = child.stderr.read()
        assert f"stopping on {number.name}" in said and "rows learned are saved in m" in said
        assert f"the {len(part):,} {'new' if before else 'rows'}" in said
        assert rows_in("c") == rows_in("m") == before + len(part)
    assert sorted(os.listdir()) == ["c", "data.csv", "m", "p.csv"]
    Path("all.csv").write_text(header + "".join(rows))
    run("fit all.csv --target class --in-order --model whole --predictions whole.csv")
    assert Learner.load("m").certificates() == Learner.load("whole").certificates() != []
    assert content("p.csv") == content("whole.csv")


@pytest.fixture
def unread():
    """A full pipe: its reading end, and a stream that writes to it."""
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    with suppress(BlockingIOError):
        while True:
            os.write(writing, bytes(4096))
    os.set_blocking(writing, True)
    with open(writing, "w") as stream, open(reading) as reader:
        yield reader, stream


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_stalled_reader_holds_up_neither_the_checkpoint_nor_a_stop(piped, unread, monkeypatch, name):
    monkeypatch.setattr(stop, "PATIENCE", 0)
    (header, rows), number = lines(400), getattr(signal, name)
    script = [header + "".join(rows), saved(100), lambda: not os.kill(os.getpid(), number), stay_open]
    with redirect_stdout(unread[1]):
        piped("fit - --target class --checkpoint c --report-every 100", *script, status=128 + number)
    assert rows_in("c") == 400


def test_a_closed_output_stops_fit_as_a_signal_does(unread, capfd):
    unread[0].close()
    with redirect_stdout(unread[1]):
        assert main(["fit", "data.csv", "--target", "class", "--model", "m", "--report-every", "1000"]) == 1
    assert rows_in("m") >= 1000 and "stopping on a closed output" in capfd.readouterr().err


def test_a_stopped_run_replaces_only_what_it_continues(piped):
    def stopped(options, count):
        header, rows = lines(count, seed=count)
        written = lambda: os.path.exists(f"{count}.csv")  # noqa: E731
        line = f"fit - --target class --model m --predictions {count}.csv {options}"
        piped(line, header + "".join(rows), written, terminate, stay_open, status=143)
        return [rows_in(f"m{end}") for end in ("", ".partial", ".partial2", ".partial3")]

    assert [stopped("", count) for count in (20, 21, 22)][-1] == [20, 21, 22, 0]
    assert stopped("--resume m.partial2", 23) == [20, 21, 45, 0]
    assert stopped("--checkpoint c", 24) == [20, 21, 45, 24]
    assert stopped("--checkpoint c", 25) == [20, 21, 45, 49]


def test_a_named_pipe_with_no_writer_can_be_stopped(run, monkeypatch):
    os.mkfifo("fifo")
    signal_at(monkeypatch, labels, "open_data_file")
    run("fit fifo --target class --model m", 143)
    assert "nothing is saved" in run.err and not os.path.exists("m")


def test_a_named_pipe_that_is_stopped_shuffles_what_it_gave(run, monkeypatch):
    header, rows = lines(300)
    os.mkfifo("fifo")
    Path("m").write_text("another model")
    signal_at(monkeypatch, labels, "open_data_file")
    with open("fifo", "r+b", buffering=0) as fifo:
        fifo.write((header + "".join(rows)).encode())
        result = run("fit fifo --target class --model m --json", 143)
    assert (result["seed"], result["finished"], rows_in("m.partial")) == (0, False, 300)


def test_a_signal_before_the_first_row_is_learned_loses_none_of_a_pipe(piped, monkeypatch):
    header, rows = lines(300)
    signal_at(monkeypatch, Learner, "learn")  # as while compiling
    piped("fit - --target class --model m", header + "".join(rows), stay_open, status=143)
    assert rows_in("m") == 300


@pytest.mark.parametrize("name", ["shuffled", "choose_columns"])
def test_a_signal_before_a_file_is_learned_says_so(run, monkeypatch, name):
    signal_at(monkeypatch, stream, name)
    run("fit data.csv --target class --model m --predictions p.csv", 143)
    assert "nothing is saved" in run.err and os.listdir() == ["data.csv"]


def test_a_signal_does_not_cut_the_last_save(run, monkeypatch):
    signal_at(monkeypatch, os, "fsync")
    assert run("fit data.csv --target class --model m --json", 143)["finished"]
    assert rows_in("m") == 4000 and sorted(os.listdir()) == ["data.csv", "m"]
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


@pytest.mark.parametrize("order", ["", "--in-order"])
@pytest.mark.parametrize("save", ["--model whole", "--checkpoint c"])
def test_a_file_that_is_stopped_goes_on_where_it_was(run, monkeypatch, order, save):
    frame(120_000).to_csv("data.csv", index=False)
    monkeypatch.setattr(shuffle, "_BATCH_BYTES", 300_000)
    monkeypatch.setattr("mcdiarmid.cli.reading.data_file.BLOCK", 100_000)
    line = f"fit data.csv --target class {order} --json"
    whole = run(f"{line} --checkpoint exact --model whole --predictions whole.csv")
    with monkeypatch.context() as patch:
        signal_at(patch, Learner, "learn", lambda model, *_: model.rows)
        first = run(f"{line} {save} --predictions p.csv", 143)
    assert (first["model"], first["finished"]) == ("c" if "c" in save else "whole.partial", False)
    assert pd.read_csv("p.csv")["row"].is_monotonic_increasing and len(pd.read_csv("p.csv")) == first["rows"]
    rest = run(f"{line} --resume {first['model']} --checkpoint c --predictions p.csv")
    assert 0 < rest["new_rows"] == 120_000 - first["rows"]
    assert rest["scored_rows"] == 120_000 and rest["majority_baseline"] == whole["majority_baseline"]
    assert pd.read_csv("p.csv").iloc[:, :2].equals(pd.read_csv("whole.csv").iloc[:, :2])
    if "--checkpoint" in save:
        assert (content("c"), content("p.csv")) == (content("exact"), content("whole.csv"))


def test_a_cluster_run_that_is_stopped_goes_on_where_it_was(run, monkeypatch):
    from distributed import LocalCluster
    from mcdiarmid.tree.dask import driver

    monkeypatch.setattr(driver, "WARM_UP_ROWS", 2000)
    frame(4000).to_parquet("a.parquet")
    frame(4000, seed=1).to_parquet("b.parquet")
    with LocalCluster(processes=False, n_workers=1, dashboard_address=None) as cluster:
        line = f"--target class --json --scheduler {cluster.scheduler_address}"
        whole = run(f"fit a.parquet {line} --class-weight yes=2")
        with monkeypatch.context() as patch:
            signal_at(patch, driver.Driver, "_learn", lambda self, *_: self.model.rows > 2500)
            first = run(f"fit a.parquet {line} --model m --class-weight yes=2", 143)
        assert 2500 < first["rows"] == rows_in("m") < 4000
        assert "other files" in run(f"fit b.parquet {line} --resume m", 2)
        assert "--scheduler" in run("fit a.parquet --resume m", 2)
        rest = run(f"fit a.parquet {line} --resume m --model m")
    assert (rest["rows"], rest["new_rows"]) == (4000, 4000 - first["rows"])
    assert (rest["steps"], rest["majority_baseline"]) == (whole["steps"], whole["majority_baseline"])
    assert Learner.load("m").class_weight == {"yes": 2}
    assert run("fit a.parquet --resume m --model m --json")["new_rows"] == 0
    assert "on a cluster" in run("verify m --data a.parquet", 3)
