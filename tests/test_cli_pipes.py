"""`fit` and `predict` on live pipes: slow ones, repeated ones and bad rows. Every wait is for an event."""
# ruff: noqa: F811

import io
import os
import signal
import threading
from contextlib import redirect_stdout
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
    start,
    stay_open,
    terminate,
)
from mcdiarmid.cli import stop
from mcdiarmid.cli.reading import formats

pytestmark = pytest.mark.filterwarnings("always")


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


def test_a_pipe_that_is_continued_numbers_its_rows_on(piped):
    header, rows = lines(100)
    rows[29] = "1,,red,1\n"  # which has a number, but no line
    line = "fit - --target class --skip-unlabelled --checkpoint c --predictions p.csv"
    # New rows; more new rows; those again with further ones; and the very first again with further ones.
    for part in rows[:30], rows[30:50], rows[30:80], rows[:29] + rows[80:]:
        piped(line, header + "".join(part))
    written = pd.read_csv("p.csv")
    assert written["row"].tolist() == [*range(1, 30), *range(31, 101)]
    assert written["label"].tolist() == frame(100)["class"].drop(29).tolist()
