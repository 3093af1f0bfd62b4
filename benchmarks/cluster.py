"""Training on a Dask cluster of local processes: speed, accuracy and the bytes that a step moves.

    python benchmarks/cluster.py [--rows 20000000] [--repeats 3]

The rows are written to a temporary folder of Parquet files, sorted by class.
"""

import argparse
import logging
import tempfile
from functools import partial
from pathlib import Path
from unittest import mock

import dask
import inputs
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster
from mcdiarmid.tree import McDiarmidTreeClassifier
from mcdiarmid.tree import dask as cluster
from mcdiarmid.tree.dask import scheduling
from report import row, seconds, spread, table

FILES = 100
HELD_OUT = 100_000
SHAPES = {"numeric": inputs.numeric, "binary": inputs.binary, "mixed": inputs.mixed}


def write(data, folder):
    """All but the held-out rows go to files. Returns those that were held out."""
    frame = pd.DataFrame(data.X).rename(columns=str).assign(label=data.y)
    training = frame[HELD_OUT:].sort_values("label", kind="stable")
    for index, part in enumerate(np.array_split(np.arange(len(training)), FILES)):
        training.iloc[part].to_parquet(folder / f"{index:03}.parquet", index=False)
    return frame[:HELD_OUT].copy()


def alone(folder, model):
    frame = pd.read_parquet(folder)
    model.fit(frame.drop(columns="label"), frame["label"])


def laps(folder, workers, repeats):
    """The seconds of each fit, and the last one's model and steps."""
    options = {"threads_per_worker": 1, "memory_limit": 0, "dashboard_address": "127.0.0.1:0"}
    local = LocalCluster(n_workers=workers, host="127.0.0.1", silence_logs=logging.CRITICAL, **options)
    with local, Client(local) as client:
        model, steps, times = McDiarmidTreeClassifier(), [], []
        fit = partial(cluster.fit, model, target="label", client=client, report=steps.append)
        fit(folder)  # the workers load their kernels, and the files are cached
        for _ in range(repeats):
            steps.clear()
            times.append(seconds(partial(fit, folder)))
    return np.array(times), model, steps


def speed(name, folder, test, repeats):
    single = McDiarmidTreeClassifier()
    alone(folder, single)
    one, *_ = laps(folder, 1, repeats)
    two, model, steps = laps(folder, 2, repeats)
    scores = (100 * m.score(test.drop(columns="label"), test["label"]) for m in (single, model))
    times = seconds(partial(alone, folder, single)), np.median(one), np.median(two)
    serial = sum(step.driver_seconds for step in steps)
    row(name, *times, spread(one / two), serial, *scores, f"{single.n_nodes_:,} / {model.n_nodes_:,}")


def traffic(name, folder, workers):
    """The bytes depend only on how the shards are grouped, so one process can play every worker."""
    steps = []
    with mock.patch.object(scheduling, "CPU_COUNT", workers), dask.config.set(scheduler="synchronous"):
        cluster.fit(McDiarmidTreeClassifier(), folder, "label", report=steps.append)
    step = max(steps, key=lambda step: step.rows)
    sizes = step.sent, step.moved, step.returned, workers * step.sent + step.moved
    total = sum(workers * step.sent + step.moved for step in steps)
    return name, workers, len(steps), f"{step.rows:,}", f"{step.nodes:,}", *np.array([*sizes, total]) / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=20_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    options = parser.parse_args()
    table(
        f"{options.rows:,} rows in {FILES} Parquet files sorted by class",
        "Default settings, reading included. A worker is a process with one thread. Accuracy is on "
        f"{HELD_OUT:,} other rows. `Driver` is the part of a fit for which the workers wait.",
        *["input", "no Dask, s", "1 worker, s", "2 workers, s", "2 over 1", "driver, s"],
        *["accuracy without Dask, %", "with, %", "nodes without / with"],
    )
    moved = []
    for shape in options.shapes:
        with tempfile.TemporaryDirectory() as name:
            data, folder = SHAPES[shape](options.rows + HELD_OUT), Path(name)
            title, test = data.name, write(data, folder)
            del data
            speed(title, folder, test, options.repeats)
            moved += [traffic(title, folder, workers) for workers in (2, 100)]
    table(
        "Megabytes moved",
        "In the largest step, and then in the whole fit. Each worker gets one copy of the request.",
        *["input", "workers", "steps", "rows in the step", "nodes", "request", "all replies"],
        *["replies to the driver", "the step in all", "all steps"],
    )
    for cells in moved:
        row(*cells)


if __name__ == "__main__":
    main()
