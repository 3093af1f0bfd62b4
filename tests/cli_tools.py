"""What the tests of the command share: data, and ways to run it on files and on live pipes."""

import json
import os
import queue
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pandas as pd
import pytest
from mcdiarmid.cli.main import main
from mcdiarmid.cli.training import outputs
from mcdiarmid.tree.learner import Learner

PATIENCE = 300  # seconds, which only a failure takes
# A shell's background job ignores SIGINT, and so would its children.
START = "import signal, sys; signal.signal(2, signal.default_int_handler)"
COMMAND = [sys.executable, "-c", f"{START}; from mcdiarmid.cli.main import main; sys.exit(main())"]
ARFF = "@relation r\n@attribute x real\n@attribute class {no,yes}\n@attribute colour {blue,green,red}\n"


def frame(rows, seed=0):
    rng = np.random.default_rng(seed)
    x, colour = rng.normal(size=rows).round(3) + 0.0, rng.choice(["red", "green", "blue"], rows)
    label = np.where(((x > 0) ^ (colour == "red")) ^ (rng.random(rows) < 0.05), "yes", "no")
    return pd.DataFrame({"x": x, "class": label, "colour": colour, "noise": rng.integers(100, size=rows)})


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame(4000).to_csv("data.csv", index=False)


@pytest.fixture
def run(capsys):
    def run(line, status=0):
        code, (out, err) = main(line.split()), capsys.readouterr()
        assert code == status, err
        if status == 2:
            assert err.splitlines()[-1].startswith("mcdiarmid: ")
            return err.splitlines()[-1]
        run.err = err
        return json.loads(out) if "--json" in line else out

    return run


def content(path):
    with open(path, "rb") as file:
        return file.read()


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
