"""`fit --scheduler`: learn Parquet files on a Dask cluster that is already running."""

import time
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import pyarrow as pa

from ...tree.dask import Step, fit
from ...tree.data.parquet import ParquetData, open_parquet
from ...tree.learner import Learner
from ..progress import ProgressBar
from ..reading.arrow_tools import BatchStream
from ..reading.byte_streams import InputFile
from ..reading.data_file import FileColumn
from ..reading.model_notes import NOTES, reading_notes
from ..reading.parquet_files import ParquetFiles
from ..reading.reader import Reader
from .history import OPENING, Checksum, TableProgress, checksum_of
from .labels import labelled
from .outputs import Outputs
from .run import TrainingRun
from .training_stream import FitRequest, choose_columns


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
        "--no-header": request.header is False,
    }
    if given := [option for option, value in unsupported.items() if value]:
        raise ValueError(f"{given[0]} cannot be used with --scheduler")
    if not address.strip():
        raise ValueError("--scheduler needs an address, such as tcp://HOST:8786")
    if not request.target:
        raise ValueError("name the column of labels with --target")
    files = open_parquet(request.file)
    names, table = files.schema.names, ParquetFiles(InputFile(), files)
    columns, _ = choose_columns(request, training.model, table)
    used = [names[column.index] for column in columns]
    categorical = [names[column.index] for column in columns[:-1] if column.categorical] or None
    model = training.model = Learner(replace(training.model.settings, categorical=categorical))
    classes = _classes(request.labels, files.schema.field(used[-1]).type)
    steps: list[Step] = []
    with ProgressBar() as bar, Client(address, set_as_default=False) as client:

        def report(step: Step) -> None:
            steps.append(step)
            done = sum(step.rows for step in steps)
            bar.show("learning", done, done / (done + step.remaining))

        fit(
            model,
            request.file,
            used[-1],
            client,
            seed or 0,
            classes=classes,
            ignore=set(names) - set(used),
            skip_unlabelled=request.skip_unlabelled,
            report=report,
        )
        if outputs.wanted:
            for column, kind in zip(columns, model.schema.categorical, strict=False):
                column.categorical = bool(kind)
            model.notes[NOTES] = reading_notes(columns, []) | {"tables": _history(client, files, columns)}
    training.progress = replace(training.progress, seed=seed)
    training.rows, training.seconds = model.rows, time.perf_counter() - began
    training.saved = outputs.finish(model)
    scored = [(step.rows, step.accuracy) for step in steps if step.accuracy is not None]
    return {
        "unlabelled_rows": files.rows - model.rows,
        "accuracy": sum(rows * accuracy for rows, accuracy in scored) / sum(rows for rows, _ in scored),
        "steps": len(steps),
        "bytes_moved": sum(step.sent + step.moved for step in steps),
    }


def _history(client: Any, files: ParquetData, columns: list[FileColumn]) -> list[dict[str, Any]]:
    """The record that `--resume` goes by, of the whole table and of each file. The workers read it again."""
    parts = [replace(files, parts=[part]) for part in files.parts]
    each = client.gather(client.map(partial(_progress, columns), parts, pure=False))
    whole = replace(
        _progress(columns, files, OPENING), base=reduce(Checksum.plus, (one.base for one in each))
    )
    others = [one for one in each if one.opening.rows and one.opening != whole.opening]
    return [table.to_data() for table in (whole, *others)]


def _progress(columns: list[FileColumn], files: ParquetData, most: int = 2**62) -> TableProgress:
    with InputFile() as source:
        rows = BatchStream(map(labelled, Reader(ParquetFiles(source, files), columns)))
        opening = checksum_of(BatchStream(rows.preview()).take(OPENING))
        return TableProgress(opening, checksum_of(rows.take(most)))


def _classes(labels: list[str], kind: pa.DataType) -> pa.Array | None:
    """The labels of `--classes`, as the target column holds them."""
    try:
        return pa.array(labels).cast(getattr(kind, "value_type", kind)) if labels else None
    except pa.ArrowException as error:
        raise ValueError(f"--classes does not suit the target, which holds {kind}: {error}") from None
