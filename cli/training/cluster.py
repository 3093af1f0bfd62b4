"""`fit --scheduler`: learn Parquet files on a Dask cluster that is already running."""

import copy
import time
from dataclasses import asdict, dataclass, replace
from functools import partial, reduce
from typing import Any

import pyarrow as pa

from ...tree.dask import Step
from ...tree.dask.fitting import steps
from ...tree.data.parquet import ParquetData, open_parquet
from ...tree.learner import Learner
from .. import stop
from ..progress import ProgressBar
from ..reading.arrow_tools import BatchStream
from ..reading.byte_streams import InputFile
from ..reading.data_file import FileColumn
from ..reading.model_notes import reading_notes, remembered
from ..reading.parquet_files import ParquetFiles
from ..reading.reader import Reader
from .history import OPENING, Checksum, TableProgress, checksum_of, to_notes
from .labels import labelled
from .outputs import Outputs
from .run import TrainingRun
from .training_stream import FitRequest, choose_columns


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


def learn_on_cluster(
    address: str, request: FitRequest, training: TrainingRun, outputs: Outputs, unsupported: dict[str, Any]
) -> dict[str, Any]:
    """Leave `training` as a run on one machine would, and return the further keys of the result."""
    from distributed import Client  # after `tree.dask`, which names the extra if it is missing

    began, seed = time.perf_counter(), request.seed
    stopped = remembered(training.model, "cluster", {})
    unsupported = unsupported | {
        "--resume": outputs.start and not stopped,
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
    request = replace(request, target=request.target or remembered(training.model, "target", ""))
    if not request.target:
        raise ValueError("name the column of labels with --target")
    files = open_parquet(request.file)
    names, table = files.schema.names, ParquetFiles(InputFile(), files)
    columns, _ = choose_columns(request, training.model, table)
    used = [names[column.index] for column in columns]
    kind, model = files.schema.field(used[-1]).type, training.model
    opening = list(_progress(columns, files, 0).opening) if outputs.wanted or stopped else []
    progress = ClusterProgress([list(part.sizes) for part in files.parts], opening, seed or 0)
    if stopped:
        if (stopped.get("sizes"), stopped.get("opening")) != (progress.sizes, opening):
            raise ValueError(f"{outputs.start} was stopped part of the way through other files")
        progress = ClusterProgress(**stopped)
    else:
        categorical = [names[column.index] for column in columns[:-1] if column.categorical] or None
        weights, model = model.class_weight, Learner(replace(model.settings, categorical=categorical))
        if isinstance(weights, dict):
            weights = dict(zip(_typed(list(weights), kind, "--class-weight"), weights.values(), strict=True))
        model.class_weight = weights
    classes, ignore = _typed(request.labels, kind, "--classes") or None, set(names) - set(used)
    whole, notes = None, {}  # a signal acts at once, so each step leaves a copy of the model
    try:
        with ProgressBar() as bar, Client(address, set_as_default=False) as client:
            what = request.file, used[-1], client, progress.seed, classes, ignore, request.skip_unlabelled
            for step in steps(model, *what, done=(model.rows, progress.key)):
                whole = copy.deepcopy(model), (progress := progress.after(step))
                bar.show("learning", model.rows, model.rows / (model.rows + step.remaining))
                stop.check()
            if outputs.wanted:
                for column, categorical in zip(columns, model.schema.categorical, strict=False):
                    column.categorical = bool(categorical)
                notes = reading_notes(columns, []) | {"tables": _history(client, files, columns)}
            stop.defer()
            training.finished = True
    except BaseException:
        if not (whole and stop.requested()):
            raise
        stop.defer()
        if not training.finished:
            model, progress = whole
            notes = {"target": columns[-1].name, "cluster": asdict(progress)}
    training.model, training.progress = model, replace(training.progress, seed=progress.seed)
    training.seconds = time.perf_counter() - began
    for path, exact in outputs.last(training.finished):
        outputs.save(model, path, exact, notes)
        training.saved = path
    model.warn_if_dependent("use one machine, with --in-order")
    return {
        "unlabelled_rows": files.rows - model.rows if training.finished else None,
        "scored_rows": None,
        "accuracy": progress.right / progress.scored,
        "majority_baseline": progress.majority / progress.scored,
        "steps": progress.steps,
        "bytes_moved": progress.bytes_moved,
    }


def _history(client: Any, files: ParquetData, columns: list[FileColumn]) -> list[dict[str, Any]]:
    """The record that `--resume` goes by, of the whole table and of each file. The workers read it again."""
    parts = [replace(files, parts=[part]) for part in files.parts]
    each = client.gather(client.map(partial(_progress, columns), parts, pure=False))
    whole = replace(_progress(columns, files, 0), base=reduce(Checksum.plus, (one.base for one in each)))
    others = [one for one in each if one.opening.rows and one.opening != whole.opening]
    return to_notes([whole, *others], exact=False)


def _progress(columns: list[FileColumn], files: ParquetData, most: int = 2**62) -> TableProgress:
    with InputFile() as source:
        rows = BatchStream(map(labelled, Reader(ParquetFiles(source, files), copy.deepcopy(columns))))
        progress = reduce(
            TableProgress.begun_with, BatchStream(rows.preview()).take(OPENING), TableProgress()
        )
        return replace(progress, base=checksum_of(rows.take(most)))


def _typed(labels: list[str], kind: pa.DataType, option: str) -> list[Any]:
    """An option's labels, as the target column holds them."""
    try:
        return (
            pa.array(labels, pa.string()).cast(getattr(kind, "value_type", kind)).to_pylist()
            if labels
            else []
        )
    except pa.ArrowException as error:
        raise ValueError(f"{option} does not suit the target, which holds {kind}: {error}") from None
