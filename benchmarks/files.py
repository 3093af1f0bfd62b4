"""The command's speed on files: start-up, a large CSV against its reader, and growth with the file's size.

    python benchmarks/files.py [--megabytes 1000] [--repeats 5]

Every figure is the wall time of a whole process, after one run that fills the caches. The file has 10 numeric
columns and a label. Needs River, pandas, a Unix, and temporary space of four times the file's size.
"""

import argparse
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COMMAND = [sys.executable, "-c", "import sys; from mcdiarmid.cli.main import main; sys.exit(main())"]
# The reader that `fit` uses, streaming the file into typed columns with its own defaults.
READER = "import sys, pyarrow.csv\nfor batch in pyarrow.csv.open_csv(sys.argv[1]): pass"
WHOLE = "import sys, pyarrow.csv\npyarrow.csv.read_csv(sys.argv[1])"  # on every core, all in memory
ROW_BYTES = 96


def write(path, rows):
    import numpy as np
    import pyarrow as pa
    import pyarrow.csv

    rng = np.random.default_rng(0)
    with open(path, "wb") as file:
        for start in range(0, rows, 100_000):
            X = rng.normal(size=(10, min(100_000, rows - start))).round(6)
            y = (X[0] + X[1] * X[2] > 0) ^ (rng.random(X.shape[1]) < 0.05)
            table = pa.table({f"x{j}": x for j, x in enumerate(X)} | {"class": y.astype(np.int8)})
            pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=start == 0))


def write_json(path, source):
    import pandas as pd

    with open(path, "w") as file:
        for frame in pd.read_csv(source, chunksize=100_000):
            frame.to_json(file, orient="records", lines=True)


def make(path, write, *arguments):
    """Write a file in another process: a child's peak memory starts from its parent's size."""
    writer = multiprocessing.Process(target=write, args=(path, *arguments))
    writer.start()
    writer.join()
    return str(path)


def measure(command):
    """Seconds, and peak memory in MB."""
    began = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    errors = child.stderr.read()
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{command} failed: {errors.decode()}")
    return time.perf_counter() - began, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def compare(title, ours, theirs, repeats):
    """Print a table row. The two take turns, so that a change in the machine's load meets both."""
    runs = [(measure(ours), measure(theirs)) for _ in range(repeats + 1)][1:]
    ratios = [a[0] / b[0] for a, b in runs]
    sides = [
        f"{statistics.median(run[0] for run in side):.2f} s, {max(run[1] for run in side):.0f} MB"
        for side in zip(*runs, strict=True)
    ]
    ratio = f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
    print("|", " | ".join([title, *sides, ratio]), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--megabytes", type=int, default=1000, help="size of the large file")
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()

    def python(code, *more):
        return [sys.executable, "-c", code, *more]

    def fit(path, *more):
        return [*COMMAND, "fit", path, "--target", "class", *more]

    with tempfile.TemporaryDirectory() as folder:
        rows = args.megabytes * 10**6 // ROW_BYTES
        tiny, tenth, large = (
            make(Path(folder, f"{count}.csv"), write, count) for count in (1000, rows // 10, rows)
        )
        lines = make(Path(folder, "large.jsonl"), write_json, large)
        print(f"The large file has {rows:,} rows and {os.path.getsize(large) / 1e6:,.0f} MB.\n")
        print("| A against B | A | B | time A / B (range) |\n| --- | --- | --- | --- |")
        in_order, reader = fit(large, "--in-order"), python(READER, large)
        for case in [
            ("`--help` against importing numpy", [*COMMAND, "--help"], python("import numpy")),
            (
                "`fit` on 1,000 rows against importing `river.tree`",
                fit(tiny),
                python("import river.tree"),
            ),
            ("`fit --in-order` against the reader", in_order, reader),
            ("`fit --in-order` against reading the whole file at once", in_order, python(WHOLE, large)),
            (
                "`fit --in-order` with `--leaves majority` against the reader",
                [*in_order, "--leaves", "majority"],
                reader,
            ),
            ("`fit --in-order` on JSON Lines against CSV", fit(lines, "--in-order"), in_order),
            ("`fit --in-order` against a tenth of the file", in_order, fit(tenth, "--in-order")),
            ("`fit`, shuffled, against a tenth of the file", fit(large), fit(tenth)),
        ]:
            compare(*case, args.repeats)


if __name__ == "__main__":
    main()
