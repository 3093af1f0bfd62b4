"""`fit` and `predict` as processes: live pipes, and signals at any moment. Every wait is for an event."""
# ruff: noqa: F811

import io
import json
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from contextlib import redirect_stdout, suppress
from pathlib import Path

import pandas as pd
import pytest
from mcdiarmid.cli import stop
from mcdiarmid.cli.main import main
from mcdiarmid.cli.reading import formats
from mcdiarmid.cli.training import outputs, shuffle, training_stream
from mcdiarmid.tree.learner import Learner
from test_cli_fit import content, folder, frame, run  # noqa: F401

pytestmark = pytest.mark.filterwarnings("always")
PATIENCE = 300  # seconds, which only a failure takes
# A shell's background job ignores SIGINT, and so would its children.
START = "import signal, sys; signal.signal(2, signal.default_int_handler)"
COMMAND = [sys.executable, "-c", f"{START}; from mcdiarmid.cli.main import main; sys.exit(main())"]
ARFF = "@relation r\n@attribute x real\n@attribute class {no,yes}\n@attribute colour {blue,green,red}\n"


def lines(rows, form="csv", seed=0):
    """The header, and the rows."""
    data = frame(rows, seed)
    if form == "jsonl":
        return "", data.to_json(orient="records", lines=True).splitlines(True)
    header, *rest = data.to_csv(index=False).splitlines(True)
    return header if form == "csv" else f"{ARFF}@attribute noise integer\n@data\n", rest


def rows_in(path):
    return Learner.load(path).rows if os.path.exists(path) else 0


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def start():
    """Starts the command in a process of its own."""
    children = []

    def start(line):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        children.append(child := subprocess.Popen([*COMMAND, *line.split()], text=True, bufsize=1, **pipes))
        out = queue.Queue()
        threading.Thread(
            target=lambda: [*map(out.put, child.stdout), child.stdout.close(), out.put("")], daemon=True
        ).start()
        child.line = lambda: out.get(timeout=PATIENCE)
        child.send = lambda *texts: (child.stdin.write("".join(texts)), child.stdin.flush())
        return child

    yield start
    for child in children:
        child.kill()
        child.wait()
        child.stdin.close()
        child.stderr.close()


@pytest.fixture
def piped(run, monkeypatch):
    """Runs the command here, while a thread gives it each text, and calls each function between them."""
    monkeypatch.setattr(outputs, "FIRST_SAVE", 0)

    def piped(line, *script, status=0):
        reading, writing = os.pipe()
        ended, failures = threading.Event(), []

        def write():
            with open(writing, "w", encoding="utf-8", errors="surrogateescape") as file:
                try:
                    for item in script:
                        if isinstance(item, str):
                            print(item, end="", file=file, flush=True)
                        else:
                            until(lambda item=item: ended.is_set() or item())
                except AssertionError as error:
                    failures.append(error)

        (thread := threading.Thread(target=write, daemon=True)).start()
        with open(reading) as stdin:
            monkeypatch.setattr(sys, "stdin", stdin)
            try:
                return run(line, status)
            finally:
                ended.set()
                thread.join()
                assert not failures

    return piped


def saved(rows, path="c"):
    return lambda: rows_in(path) == rows


def terminate():
    os.kill(os.getpid(), signal.SIGTERM)
    return True


def stay_open():
    return False


def signal_at(monkeypatch, owner, name, when=lambda *_: True):
    """SIGTERM arrives in each call of a function for which `when` holds."""
    original = getattr(owner, name)

    def function(*args, **kwargs):
        if when(*args):
            os.kill(os.getpid(), signal.SIGTERM)
        return original(*args, **kwargs)

    monkeypatch.setattr(owner, name, function)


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
    assert pd.read_csv("p.csv").iloc[:, 1:].equals(pd.read_csv("whole.csv").iloc[:, 1:])


@pytest.mark.parametrize("form", ["csv", "jsonl", "arff"])
def test_predict_answers_each_row_before_the_next_is_sent(start, run, form):
    run("fit data.csv --target class --model m")
    expected, (header, rows) = run("predict m data.csv --proba").splitlines(True), lines(4000, form)
    child = start("predict m - --proba")
    child.send(header, rows[0])
    assert [child.line(), child.line()] == expected[:2]
    for row, answer in zip(rows[1:20], expected[2:], strict=False):
        child.send(row)
        assert child.line() == answer
    child.send(rows[20], rows[21][:5])
    child.send_signal(signal.SIGTERM)
    assert [child.line(), child.line(), child.wait(PATIENCE)] == [expected[21], "", 143]


@pytest.mark.parametrize("form", ["csv", "jsonl", "arff"])
def test_an_idle_pipe_is_checkpointed_and_ends_as_a_file_does(piped, run, form):
    header, rows = lines(11_000, form)
    script = [header, rows[0], saved(1), *rows[1:30], saved(30), *rows[30:10_500], saved(10_500)]
    line = "--target class --in-order --json"
    result = piped(f"fit - {line} --checkpoint c --predictions p.csv", *script, *rows[10_500:])
    Path("all").write_text(header + "".join(rows))
    assert run(f"fit all {line} --checkpoint d --predictions q.csv")["window"] == result["window"]
    assert (content("c"), content("p.csv")) == (content("d"), content("q.csv"))


SURPRISES = {  # the first rows, and those that show what the columns are
    "text after numbers": ("a,class\n1,x\n2,y\n", "b,x\nc,y\n" * 50),
    "text after blanks": ("a,b,class\n,1,x\n,2,y\n", "b,3,x\nc,4,y\n" * 50),
    "a missing word in categories": ("a,b,class\nNA,1,x\nu,2,y\n", "v,NA,x\n" * 50),
    "decimal commas": ("a;class\n1;x\n2;y\n", "1,234;x\n2,5;y\n" * 50),
    "dates": ("a,class\n01/02/2024,x\n02/02/2024,y\n", "13/02/2024,x\n" * 50),
    "a later key": ('{"a":1,"class":"x"}\n' * 2, '{"a":1,"b":2,"class":"y"}\n' * 50),
}


@pytest.mark.parametrize(("first", "rest"), SURPRISES.values(), ids=SURPRISES)
def test_a_slow_pipe_gives_the_model_of_a_file(piped, run, first, rest):
    piped("fit - --target class --checkpoint c", first, saved(2), rest)
    Path("all").write_text(first + rest)
    run("fit all --target class --in-order --checkpoint d")
    assert content("c") == content("d")


def test_a_guess_that_a_restart_has_fixed_is_watched(piped):
    piped("fit - --target class --checkpoint c", "a,class\nunknown,x\n")
    numbers = "a,class\n" + "".join(f"{i}.5,x\n" for i in range(200))
    assert "begins with text, then has numbers" in piped("fit - --checkpoint c", numbers, status=2)


def test_a_mistake_on_a_slow_pipe_is_told_early(piped, monkeypatch):
    said, warn = [], formats.warnings.warn
    monkeypatch.setattr(formats.warnings, "warn", lambda text, **k: (said.append(text), warn(text, **k)))
    header, rows = lines(200)
    script = [header, rows[0], lambda: said, *rows[1:], stay_open]
    assert "did you mean 'class'" in piped("fit - --target clas", *script, status=2)
    assert said[0].startswith("waiting for more rows")


def test_predict_keeps_an_open_mind_after_one_row(piped, run, capsys):
    Path("a.csv").write_text("x,y,class\n" + "1.2,0,low\n1200,0,high\n" * 500)
    run("fit a.csv --target class --model m")

    def answered():
        answered.out += capsys.readouterr().out
        return answered.out.count("\n") == 2

    for first, rest in ("x;y\n1;0\n", "1,200;0,5\n"), ('{"y":0}\n', '{"x":1.2,"y":0}\n'):
        answered.out = ""
        assert piped("predict m -", first, answered, rest) == "low\n"


@pytest.mark.parametrize("saved_as", ["c", "m"], ids=["exact", "private"])
def test_a_pipe_that_starts_again_repeats_no_row(piped, saved_as):
    header, rows = lines(3000)
    piped(
        "fit - --target class --checkpoint c --model m",
        header,
        *rows[:500],
        saved(500),
        terminate,
        stay_open,
        status=143,
    )
    os.replace(saved_as, "c")
    resume = "--checkpoint c"
    piped(f"fit - {resume}", header, *rows[:100], lambda: stop._deferred, terminate, stay_open, status=143)
    assert rows_in("c") == 500
    assert piped(f"fit - {resume} --json", header, *rows)["new_rows"] == 2500
    header, rows = lines(20, seed=1)  # other rows are learned without waiting for a thousand
    piped(f"fit - {resume}", header, *rows, saved(3020))


def test_a_bad_row_on_a_pipe_costs_none_that_were_learned(piped):
    header, rows = lines(11_000)
    written = lambda: os.path.exists("p.csv") and content("p.csv").count(b"\n") == 11_001  # noqa: E731
    line = "fit - --target class --model m --predictions p.csv"
    assert "row 11,001" in piped(line, header, *rows, written, "1,2\n", status=2)
    assert (rows_in("m"), rows_in("m.partial")) == (0, 11_000)


BAD_ROWS = {
    "cells": ("csv", "1,2\n"),
    "number": ("csv", "oops,no,red,1\n"),
    "quote": ("csv", '1,"no"x"\n",red,1\n'),
    "byte": ("csv", "1,no,r\udcffd,1\n"),
    "json": ("jsonl", '{"x":\n'),
    "arff": ("arff", "1,no,pink,1\n"),
    "no label": ("csv", "1,,red,1\n"),
    "new label": ("csv", "1,maybe,red,1\n"),
}


@pytest.mark.parametrize("good", [3, 700])
@pytest.mark.parametrize("fault", BAD_ROWS)
def test_every_row_of_a_pipe_before_a_bad_one_counts(piped, capsys, fault, good):
    form, bad = BAD_ROWS[fault]
    header, rows = lines(good + 20, form)
    text = "".join([header, *rows[:good], bad, *rows[good:]])
    piped("fit - --target class --classes no,yes --checkpoint c --predictions p.csv", text, status=2)
    assert rows_in("c") == len(pd.read_csv("p.csv")) == good
    assert piped("fit - --checkpoint c --json", header + "".join(rows))["new_rows"] == 20

    header, rows = lines(good + 20, form, seed=1)
    text = "".join([header, *rows[:good], bad, *rows[good:]])
    piped("fit - --resume c --model m", text, status=2)
    assert rows_in("m.partial") == 2 * good + 20
    assert piped("fit - --resume m.partial --json", header + "".join(rows))["new_rows"] == 20
    if "label" not in fault:
        with redirect_stdout(io.TextIOWrapper(io.BytesIO())) as out:
            piped("predict c -", text, status=2)
        assert out.buffer.getvalue().count(b"\n") == 1 + good


def test_a_bad_row_within_the_sample_of_a_live_pipe_saves_and_says_so(piped, monkeypatch):
    said = []
    monkeypatch.setattr("mcdiarmid.cli.main._show_warning", lambda text, *_: said.append(str(text)))
    header, rows = lines(300)
    written = lambda: os.path.exists("p.csv") and content("p.csv").count(b"\n") == 301  # noqa: E731
    line = "fit - --target class --model m --predictions p.csv"
    assert "row 301" in piped(line, header, *rows, written, "1,2\n", stay_open, status=2)
    assert "up to the error, the 300 rows learned are saved in m.partial" in said
    assert rows_in("m.partial") == len(pd.read_csv("p.csv")) == 300


def test_a_bad_row_in_a_repeat_does_not_make_it_new(piped):
    header, rows = lines(600)
    piped("fit - --target class --checkpoint c", header + "".join(rows))
    piped("fit - --checkpoint c", "".join([header, *rows[:300], "1,2\n", *rows[300:]]), status=2)
    assert rows_in("c") == 600


def test_a_named_pipe_is_shuffled_up_to_a_bad_row(run):
    header, rows = lines(300)
    os.mkfifo("fifo")
    text = "".join([header, *rows[:200], "1,2\n"])
    threading.Thread(target=Path("fifo").write_text, args=[text], daemon=True).start()
    assert "row 201" in run("fit fifo --target class --model m --predictions p.csv", 2)
    assert pd.read_csv("p.csv")["row"].tolist() == list(range(1, 201))
    Path("all.csv").write_text(header + "".join(rows))
    assert run("fit all.csv --resume m.partial --json")["new_rows"] == 100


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


def test_an_output_named_as_standard_output_is_refused(run):
    assert "needs a file" in run("fit data.csv --target class --predictions -", 2)


def test_verify_accuses_no_model_that_it_cannot_replay(run):
    frame(4000)[:1500].to_csv("half.csv", index=False)
    run("fit half.csv --target class --in-order --checkpoint c --model m")
    run("fit data.csv --in-order --resume m --checkpoint d")
    run("fit data.csv --in-order --checkpoint c --model m")
    assert "learning them again gives the same" in run("verify m --data data.csv")
    assert "not exact" in run("verify d --data data.csv", 2)


def test_a_named_pipe_with_no_writer_can_be_stopped(run, monkeypatch):
    os.mkfifo("fifo")
    signal_at(monkeypatch, training_stream, "open_data_file")
    run("fit fifo --target class --model m", 143)
    assert "nothing is saved" in run.err and not os.path.exists("m")


def test_a_named_pipe_that_is_stopped_shuffles_what_it_gave(run, monkeypatch):
    header, rows = lines(300)
    os.mkfifo("fifo")
    Path("m").write_text("another model")
    signal_at(monkeypatch, training_stream, "open_data_file")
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
    signal_at(monkeypatch, training_stream, name)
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
    assert "on a cluster" in run("verify m --data a.parquet", 2)
