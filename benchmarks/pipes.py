"""How live a pipe is: the time from a row to its answer, and to a checkpoint that has it.

    python benchmarks/pipes.py [--rows 250]

Rows come at 50 a second. The first answer is timed apart, after the command has had time to start.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
from mcdiarmid.tree.learner import Learner

COMMAND = [sys.executable, "-c", "import sys; from mcdiarmid.cli.main import main; sys.exit(main())"]
NAMES = [f"x{j}" for j in range(10)]
START, GAP = 3.0, 0.02  # seconds


def table(rows):
    """For each format, the header and the lines."""
    X = np.random.default_rng(0).normal(size=(rows, len(NAMES))).round(6)
    records = [dict(zip(NAMES, x, strict=True)) | {"y": int(x[0] + x[1] * x[2] > 0)} for x in X.tolist()]
    lines = [",".join(map(str, record.values())) + "\n" for record in records]
    attributes = "".join(f"@attribute {name} real\n" for name in NAMES)
    return {
        "CSV": (",".join(NAMES) + ",y\n", lines),
        "JSON Lines": ("", [json.dumps(record) + "\n" for record in records]),
        "ARFF": (f"@relation r\n{attributes}@attribute y {{0,1}}\n@data\n", lines),
    }


def start(*arguments):
    child = subprocess.Popen([*COMMAND, *arguments], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    time.sleep(START)
    return child


def feed(child, header, lines, sent):
    for line in lines:
        time.sleep(GAP)
        sent.append(time.perf_counter())
        print(header * (len(sent) == 1) + line, end="", file=child.stdin, flush=True)


def answer_delays(model, header, lines):
    sent = []
    with start("predict", model, "-", "--proba") as child:
        threading.Thread(target=feed, args=[child, header, lines, sent]).start()
        child.stdout.readline()
        return [(child.stdout.readline(), time.perf_counter() - sent[row])[1] for row in range(len(lines))]


def checkpoint_delay(path, header, lines):
    sent = []
    with start("fit", "-", "--target", "y", "--checkpoint", path) as child:
        feed(child, header, lines, sent)
        while child.poll() is None and not (path.exists() and Learner.load(path).rows == len(lines)):
            time.sleep(0.01)
        delay = time.perf_counter() - sent[-1]
        child.communicate()
    return delay


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=250)
    rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as folder:
        model, (header, lines) = Path(folder, "model"), table(50_000)["CSV"]
        for command in ["fit", "-", "--target", "y", "--model", model], ["predict", model, "-"]:
            subprocess.run(
                [*COMMAND, *command],
                input=header + "".join(lines),
                text=True,
                capture_output=True,
                check=True,
            )
        print("| Format | First answer | Later answers: median | Longest | Last row to checkpoint |")
        print("| --- | --- | --- | --- | --- |")
        for name, (header, lines) in table(rows).items():
            first, *later = answer_delays(model, header, lines)
            saved = checkpoint_delay(Path(folder, name), header, lines[: rows // 2])
            delays = first, statistics.median(later), max(later), saved
            print("|", name, "|", " | ".join(f"{1000 * delay:,.0f} ms" for delay in delays), "|", flush=True)


if __name__ == "__main__":
    main()
