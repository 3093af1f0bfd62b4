"""`fit --scheduler`: learn Parquet files on a Dask cluster that is already running."""

import time
from dataclasses import replace
from typing import Any

import pyarrow as pa

from ...tree.dask import Step, fit
from ...tree.dask.partitions import names_of, parquet
from ...tree.learner import Learner
from ..progress import ProgressBar
from ..reading.column_names import ColumnNames
from ..reading.reader import NOTES
from .outputs import Outputs
from .run import TrainingRun
from .training_stream import FitRequest


def learn_on_cluster(
    address: str, request: FitRequest, training: TrainingRun, outputs: Outputs, unsupported: dict[str, Any]
) -> dict[str, Any]:
    """Leave `training` as a run on one machine would, and return the further keys of the result."""
    from distributed import Client  # after `tree.dask`, which names the extra if it is missing

    began, seed = time.perf_counter(), request.seed
    unsupported = unsupported | {
        "--in-order": seed is None,
        "--missing": request.missing,
        "--decimal": request.decimal,
        "--encoding": request.encoding != "utf-8",
        "--no-header": not request.header,
    }
    if given := [option for option, value in unsupported.items() if value]:
        raise ValueError(f"{given[0]} cannot be used with --scheduler")
    if not address.strip():
        raise ValueError("--scheduler needs an address, such as tcp://HOST:8786")
    if not request.target:
        raise ValueError("name the column of labels with --target")
    files = parquet(request.file)
    names = names_of(files)
    finder = ColumnNames(names)
    target, ignored = finder.find(request.target, "--target"), finder.find_all(request.ignore, "--ignore")
    categorical: Any = "all"
    if not request.all_categorical(finder):
        chosen = finder.find_all(request.categorical, "--categorical") - ignored - {target}
        categorical = [names[j] for j in sorted(chosen)] or None
    model = training.model = Learner(replace(training.model.settings, categorical=categorical))
    classes = _classes(request.labels, files.schema.field(names[target]).type)
    steps: list[Step] = []
    with ProgressBar() as bar, Client(address, set_as_default=False) as client:

        def report(step: Step) -> None:
            steps.append(step)
            done = sum(step.rows for step in steps)
            bar.show("learning", done, done / (done + step.remaining))

        fit(
            model,
            request.file,
            names[target],
            client,
            seed or 0,
            classes=classes,
            ignore=[names[j] for j in ignored],
            skip_unlabelled=request.skip_unlabelled,
            report=report,
        )
    model.notes[NOTES] = {"target": names[target]}
    training.progress = replace(training.progress, seed=seed)
    training.rows, training.seconds = model.rows, time.perf_counter() - began
    training.saved = outputs.finish(model)
    scored = [(step.rows, step.accuracy) for step in steps if step.accuracy is not None]
    return {
        "unlabelled_rows": files.count_rows() - model.rows,
        "accuracy": sum(rows * accuracy for rows, accuracy in scored) / sum(rows for rows, _ in scored),
        "steps": len(steps),
        "bytes_moved": sum(step.sent + step.moved for step in steps),
    }


def _classes(labels: list[str], kind: pa.DataType) -> pa.Array | None:
    """The labels of `--classes`, as the target column holds them."""
    try:
        return pa.array(labels).cast(getattr(kind, "value_type", kind)) if labels else None
    except pa.ArrowException as error:
        raise ValueError(f"--classes does not suit the target, which holds {kind}: {error}") from None
