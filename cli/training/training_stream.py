"""The *training stream* is the rows that a model has still to learn from a file, in the order of learning."""

import csv
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ...tree.data.schema import MAX_COLUMNS
from ...tree.learner import Learner
from ...tree.state.label_order import LabelOrder
from .. import stop
from ..progress import ProgressBar
from ..reading import detection
from ..reading.arrow_tools import BatchStream, up_to_fault
from ..reading.column_names import ColumnNames, listed
from ..reading.data_file import SAMPLE_LEAST, DataFile, FileColumn
from ..reading.formats import open_data_file
from ..reading.known_values import KnownValues, encoded
from ..reading.model_notes import model_columns, reading_notes, remembered
from ..reading.reader import Reader
from . import history
from .labels import LabelChecker
from .shuffle import SPAWN_KEY, shuffled


@dataclass
class FitRequest:
    """What the user asked of `fit`, apart from the learner's settings and the outputs."""

    file: str
    target: str | None
    categorical: list[str]
    ignore: list[str]
    classes: list[str]
    missing: list[str]
    decimal: str | None
    encoding: str
    header: bool | None
    skip_unlabelled: bool
    seed: int | None  # None keeps the order
    must_continue: bool  # the model is a checkpoint, so it should know the file
    numbered: bool  # each batch says which rows of the file it holds

    @property
    def labels(self) -> list[str]:
        """Those that `--classes` lists."""
        return [label.strip() for row in csv.reader(self.classes, skipinitialspace=True) for label in row]

    def all_categorical(self, names: ColumnNames) -> bool:
        """Whether `--categorical all` means every column, and not one of that name."""
        return self.categorical == ["all"] and "all" not in names.all


class Batch(NamedTuple):
    """One batch: clean, and as the learner takes it."""

    clean: pa.RecordBatch
    X: pa.RecordBatch
    y: pa.DictionaryArray

    def cut(self, start: int, rows: int) -> "Batch":
        return Batch(*(part.slice(start, rows) for part in self))


@contextmanager
def open_training_stream(
    request: FitRequest, model: Learner, draft: Callable[[Callable[[Learner], "TrainingStream"]], None]
) -> Iterator["TrainingStream"]:
    """Open the file, and find the model's place in it.

    A new model's columns are settled by a whole sample, however slowly a pipe gives it. Until then, `draft`
    is called again and again with a function that gives a new model a stream of the rows so far.
    """
    target = request.target or remembered(model, "target", "")
    if not target:
        raise ValueError("name the column of labels with --target")
    if remembered(model, "cluster", {}):
        raise ValueError(
            "the model was stopped part of the way through its files; finish them with --scheduler"
        )
    request, expected = replace(request, target=target), [target, *(model.schema.names or ())]

    def meanwhile(table: DataFile) -> None:
        if request.seed is None:
            draft(lambda model: TrainingStream(request, model, table, bar))

    patient = request.seed is not None or not model.schema.attributes
    with (
        ProgressBar() as bar,
        open_data_file(
            request.file, expected, request.encoding, request.header, meanwhile if patient else None
        ) as table,
    ):
        yield TrainingStream(request, model, table, bar)


class TrainingStream:
    """Gives batches, which other threads prepare meanwhile."""

    def __init__(self, request: FitRequest, model: Learner, table: DataFile, bar: ProgressBar) -> None:
        self._table, self._bar = table, bar
        columns, sure = choose_columns(request, model, table)
        label, self._declared = columns[-1], request.labels
        missing = [*remembered(model, "missing", []), *request.missing]
        reader = Reader(table, columns, missing, request.decimal, labels=self._declared)
        few = reader.empty or (table.typed and table.source.piped and len(reader.sample) < SAMPLE_LEAST)
        if not (sure or self._declared or label.known or few):
            detection.check_target(label.name, reader.sample[-1])
        self.columns = columns
        self.notes = reading_notes(columns, reader.missing)
        self.others = history.tables_of(model)
        progress, missing = history.find_progress(self.others, reader)
        if unused := reader.missing[len(missing) :]:
            warnings.warn(
                f"this table is read as it was before, without --missing {listed(unused)}", stacklevel=1
            )
        if self.others and not progress.rows and table.source.piped and request.seed is None:
            progress = replace(progress, predicted=self.others[-1].predicted)  # a pipe adds to that file
        self.progress = _next_pass(progress, request, model.rows, columns)
        known = [column.known[:size] for column, size in zip(columns, self.progress.known, strict=True)]
        self._coders = [
            KnownValues(c.name, k, not model.rows) if c.categorical else None
            for c, k in zip(columns, known, strict=True)
        ]
        self.labels = LabelChecker(self._declared, known[-1], request.skip_unlabelled, request.numbered)
        self._rows = BatchStream(self._opened(self.labels(reader.cleaned(reader.raw, missing=missing))))
        self._fault: ValueError | None = None
        self.order = LabelOrder()  # of the rows that are shuffled; complete by the first batch
        self._closes_classes = model.wants_classes and self.progress.seed is not None
        closed = self._declared or self._closes_classes or model.schema.declared
        if model.needs_classes and not closed:
            raise ValueError(
                "the certified rule with --tolerance and --criterion gain must know every label first; "
                "list them with --classes"
            )

    def classes(self) -> Any:
        """The labels to declare, if any. A shuffle has seen them all by its first batch."""
        labels = self._declared or (sorted(self.labels.seen) if self._closes_classes else None)
        coder = self._coders[-1]
        return coder.values(labels) if labels and coder else None

    def check_end(self) -> None:
        """Call this after the last batch."""
        if self._fault:
            raise self._fault
        if not self.labels.rows:
            raise ValueError("the file has a header but no rows")
        if self.labels.rows == self.labels.skipped:
            raise ValueError(f"no row has a label in column {self.columns[-1].name!r}")

    def batches(self, idle: Callable[[], None]) -> Iterator[Batch]:
        """`idle` is called now and then while there is none."""
        done = self.progress.rows
        for batch in self._table.source.ahead(self._batches(), idle):
            yield batch
            done += len(batch.y)
            total = self.labels.rows - self.labels.skipped
            self._bar.show(
                "learning", done, self._table.fraction() if self.progress.seed is None else done / total
            )

    def _opened(self, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """The table's rows, which complete the opening of `progress` as they pass."""
        rows = 0
        for batch in batches:
            if rows <= self.progress.opening.rows < history.OPENING:
                self.progress = self.progress.begun_with(batch[self.progress.opening.rows - rows :])
            rows += len(batch)
            yield batch

    def _batches(self) -> Iterator[Batch]:
        rows, progress, source = self._rows, self.progress, self._table.source
        progress.skip(rows, progress.base)
        if progress.seed is not None:
            arrived = self._arrived(rows) if source.piped and not progress.part.rows else rows
            order = shuffled(self._watched(arrived), progress.seed, progress.spawn_key)
            rows = BatchStream(map(source.unless_stopped, order))
        progress.skip(rows, progress.part)
        yield from up_to_fault(self._encoded, rows)

    def _encoded(self, clean: pa.RecordBatch) -> Batch:
        coded = encoded(clean.remove_column(0) if self.labels.number else clean, self._coders)
        return Batch(clean, coded.remove_column(len(self._coders) - 1), coded[-1])

    def _arrived(self, rows: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """A pipe's rows up to a signal or a bad one, which are then shuffled as if they were all."""
        try:
            yield from stop.until_stopped(rows)
        except ValueError as error:
            self._fault = error

    def _watched(self, rows: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """The rows on their way into the shuffle."""
        codes: dict[str, int] = {}
        for batch in rows:
            labels = batch[-1].dictionary_encode()
            found = [codes.setdefault(label, len(codes)) for label in labels.dictionary.to_pylist()]
            self.order.add(np.array(found, np.int32).take(labels.indices.to_numpy()))
            self._bar.show("shuffling", self.labels.rows, self._table.fraction())
            yield batch


def _next_pass(
    progress: history.TableProgress, request: FitRequest, rows: int, columns: list[FileColumn]
) -> history.TableProgress:
    """The progress with the order of its next pass, for a model that has learned `rows` in all."""
    if learned := progress.rows:
        warnings.warn(f"the model has learned {learned:,} of these rows, and passes over them", stacklevel=1)
    elif request.must_continue:
        raise ValueError("the checkpoint is from other data; remove it, or add to it with --resume")
    if progress.part.rows:
        return progress  # an unfinished pass keeps its order
    # A model that goes on gets another shuffle: files that are sorted alike would give streams alike.
    seed = None if request.seed is None else request.seed + rows * 2**32
    scores = progress.scores if (seed is None) == (progress.seed is None) else {}
    known = tuple(len(column.known) for column in columns)
    return replace(progress, seed=seed, spawn_key=SPAWN_KEY, known=known, scores=scores)


def choose_columns(request: FitRequest, model: Learner, table: DataFile) -> tuple[list[FileColumn], bool]:
    """The attributes and then the target, and whether the user has vouched that the target is categorical."""
    names = table.names
    target = names.find(request.target or "", "--target")
    ignored = names.find_all(request.ignore, "--ignore")
    declared = (
        set(range(len(names.all))) - {target}
        if request.all_categorical(names)
        else names.find_all(request.categorical, "--categorical")
    )
    if target in ignored:
        raise ValueError(f"--ignore names the target, {names.all[target]!r}")
    others = [index for index in range(len(names.all)) if index != target and index not in ignored]
    if model.schema.attributes:
        columns = model_columns(table, model, ignored | {target})
        used = {column.index for column in columns}
        if clash := [names.all[index] for index in sorted(used & {target, *ignored})]:
            raise ValueError(f"the model learns from {listed(clash)}, and a saved model keeps its columns")
        if extra := [names.all[index] for index in others if index not in used and names.all[index]]:
            warnings.warn(f"the model does not use {listed(extra)}", stacklevel=1)
    else:
        columns = [
            FileColumn(names.find(names.all[i], "the file"), names.all[i]) for i in others if names.all[i]
        ]
        if unnamed := [index + 1 for index in others if not names.all[index] and index < len(names.all) - 1]:
            warnings.warn(f"columns with no name are left out: number {listed(unnamed)}", stacklevel=1)
    if not 0 < len(columns) <= MAX_COLUMNS:
        raise ValueError(
            f"there must be 1 to {MAX_COLUMNS:,} columns besides the target, not {len(columns):,}"
        )
    guessed = remembered(model, "guessed", [])
    for column in columns:
        if column.index in declared and column.categorical is False:
            raise ValueError(f"--categorical names {column.name!r}, which the model has learned as numbers")
        column.categorical = column.index in declared or column.categorical
        column.guessed = column.name in guessed and column.index not in declared
    label = FileColumn(target, names.all[target], True, list(model.schema.classes))
    return [*columns, label], target in declared
