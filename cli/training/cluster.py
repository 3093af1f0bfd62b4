"""`fit --scheduler`: learn Parquet files on a Dask cluster that is already running."""

import copy
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial, reduce
from typing import Any

import pyarrow as pa

from ...tree.dask import Step
from ...tree.dask.fitting import steps
from ...tree.data.parquet import ParquetData, open_parquet
from ...tree.learner import Learner
from .. import stop
from ..notes import FitNotes
from ..progress import ProgressBar
from ..reading.arrow_tools import BatchStream
from ..reading.byte_source import ByteSource
from ..reading.column_names import ColumnNames
from ..reading.columns import ReadOptions, choose_columns, notes_on
from ..reading.data_file import FileColumn
from ..reading.parquet_files import ParquetFiles
from ..reading.reader import Reader
from .history import OPENING, Checksum, TableProgress, checksum_of, to_notes
from .labels import drop_unlabelled
from .outputs import Outputs
from .result import Result
from .scores import NO_SCORES


@dataclass
class ClusterProgress:
    """What a model notes of a run that was stopped."""

    sizes: list[list[int]]  # of each file's row groups; with the seed, they fix the rows' keys
    opening: list[int]
    seed: int
    key: int = 0
    steps: int = 0
    bytes_moved: int = 0
    scored: int = 0  # rows in steps with a sample; the next two are estimates for them
    right: float = 0
    majority: float = 0

    def after(self, step: Step) -> "ClusterProgress":
        scored = 0 if step.accuracy is None else step.rows
        return replace(
            self,
            key=step.key,
            steps=self.steps + 1,
            bytes_moved=self.bytes_moved + step.sent + step.moved,
            scored=self.scored + scored,
            right=self.right + scored * (step.accuracy or 0),
            majority=self.majority + scored * (step.majority or 0),
        )

    def figures(self) -> dict[str, Any]:
        scores = {"accuracy": self.right / self.scored, "majority_baseline": self.majority / self.scored}
        return NO_SCORES | scores | {"steps": self.steps, "bytes_moved": self.bytes_moved}


def learn_on_cluster(
    model: Learner, options: ReadOptions, seed: int | None, outputs: Outputs, address: str
) -> Result:
    from distributed import Client  # after `tree.dask`, which names the extra if it is missing

    began, before = time.perf_counter(), model.rows
    stopped = FitNotes.of(model).cluster
    _check_options(options, seed, outputs, address, bool(stopped))
    files = open_parquet(options.path)
    names = files.schema.names
    columns = choose_columns(options, model, ColumnNames(names))
    *used, target = [names[column.index] for column in columns]
    label_type = files.schema.field(target).type
    opening = list(_table_progress(columns, files, 0).opening)
    progress = ClusterProgress([list(part.sizes) for part in files.parts], opening, seed or 0)
    if not stopped:
        categorical = [name for name, column in zip(used, columns, strict=False) if column.categorical]
        model = _new_model(model, categorical, label_type)
    elif (stopped.get("sizes"), stopped.get("opening")) == (progress.sizes, opening):
        progress = ClusterProgress(**stopped)
    else:
        raise ValueError(f"{outputs.files.start} was stopped part of the way through other files")
    classes = _typed(options.classes, label_type, "--classes") or None
    ignore = set(names) - {*used, target}

    last_step, finished = None, False  # a signal acts at once, so each step leaves a copy of the model
    try:
        with ProgressBar() as bar, Client(address, set_as_default=False) as client:
            task = options.path, target, client, progress.seed, classes, ignore, options.skip_unlabelled
            for step in steps(model, *task, done=(model.rows, progress.key)):
                progress = progress.after(step)
                last_step = copy.deepcopy(model), progress
                bar.show("learning", model.rows, model.rows / (model.rows + step.remaining))
                stop.check()
            if outputs.files.model:
                _finished_notes(model, client, files, columns).store_in(model)
            stop.defer()
            finished = True
    except BaseException:
        if not (last_step and stop.requested()):
            raise
        stop.defer()
        if not finished:
            model, progress = last_step
            FitNotes(target=columns[-1].name, cluster=asdict(progress)).store_in(model)
    seconds = time.perf_counter() - began

    saves = outputs.files.at_end(finished)
    for save in saves:
        model.save(save.path, save.exact)
    model.warn_if_dependent("use one machine, with --in-order")
    return Result(
        model,
        new_rows=model.rows - before,
        unlabelled_rows=files.rows - model.rows if finished else None,
        figures=progress.figures(),
        finished=finished,
        seconds=seconds,
        seed=progress.seed,
        saved=saves[-1].path if saves else None,
    )


def _check_options(
    options: ReadOptions, seed: int | None, outputs: Outputs, address: str, stopped: bool
) -> None:
    unsupported = {
        "--checkpoint": outputs.files.checkpoint,
        "--curve": outputs.curve,
        "--predictions": outputs.predictions,
        "--report-every": outputs.report_every,
        "--resume": outputs.files.resume and not stopped,
        "--in-order": seed is None,
        "--missing": options.missing,
        "--decimal": options.decimal,
        "--encoding": options.encoding != "utf-8",
        "--no-header": options.header is False,
    }
    if given := [option for option, value in unsupported.items() if value]:
        raise ValueError(f"{given[0]} cannot be used with --scheduler")
    if not address.strip():
        raise ValueError("--scheduler needs an address, such as tcp://HOST:8786")


def _new_model(blank: Learner, categorical: list[str], label_type: pa.DataType) -> Learner:
    """The workers read the files themselves, so it needs the categorical columns, and labels as stored."""
    model = Learner(replace(blank.settings, categorical=categorical or None))
    weights = blank.class_weight
    if isinstance(weights, dict):
        weights = dict(
            zip(_typed(list(weights), label_type, "--class-weight"), weights.values(), strict=True)
        )
    model.class_weight = weights
    return model


def _typed(labels: Sequence[str], kind: pa.DataType, option: str) -> list[Any]:
    """An option's labels, as the target column holds them."""
    if not labels:
        return []
    try:
        return pa.array(labels, pa.string()).cast(getattr(kind, "value_type", kind)).to_pylist()
    except pa.ArrowException as error:
        raise ValueError(f"{option} does not suit the target, which holds {kind}: {error}") from None


def _finished_notes(model: Learner, client: Any, files: ParquetData, columns: list[FileColumn]) -> FitNotes:
    """With the history of the whole table and of each file, for `--resume`. The workers read them again."""
    for column, categorical in zip(columns, model.schema.categorical, strict=False):
        column.categorical = bool(categorical)
    parts = [replace(files, parts=[part]) for part in files.parts]
    each = client.gather(client.map(partial(_table_progress, columns), parts, pure=False))
    whole = replace(
        _table_progress(columns, files, 0), base=reduce(Checksum.plus, (one.base for one in each))
    )
    others = [one for one in each if one.opening.rows and one.opening != whole.opening]
    return replace(notes_on(columns, []), tables=to_notes([whole, *others], exact=False))


def _table_progress(columns: list[FileColumn], files: ParquetData, rows: int = 2**62) -> TableProgress:
    """That of a model which has learned the first so many rows of these files."""
    with ByteSource() as source:
        batches = BatchStream(
            map(drop_unlabelled, Reader(ParquetFiles(source, files), copy.deepcopy(columns)))
        )
        first = list(BatchStream(batches.preview()).take(OPENING))
        return TableProgress(base=checksum_of(batches.take(rows))).opened_by(first)
