"""The loop of `fit`: predict, learn, keep the score and the history, and save.

A new model's columns are settled by a whole sample, however slowly a pipe gives it. Until then, *drafts* keep
the outputs up to date: each is a run of a copy of the model on all the rows so far.
"""

import copy
import json
import sys
import time
import warnings
from dataclasses import replace

from ...tree.data.errors import DataError
from ...tree.learner import Learner
from .. import stop
from ..answers import likeliest
from ..class_weights import unknown_labels
from ..progress import ProgressBar
from ..reading.arrow_tools import BatchStream
from ..reading.columns import ReadOptions
from ..reading.data_file import DataFile
from ..writing import write
from .curve import Curve
from .history import OPENING, checksum_of, to_notes
from .labels import open_labelled
from .model_files import Save
from .outputs import Outputs
from .result import Result
from .scores import Scores
from .stream import Batch, TrainingStream

_CELLS = 1 << 22  # probabilities held at once


def learn_file(model: Learner, options: ReadOptions, seed: int | None, outputs: Outputs) -> Result:
    """Learn the rows that are new to the model, shuffled by `seed`, or in order if that is None."""
    began = time.perf_counter()

    def run_on(file: DataFile, model: Learner) -> TrainingRun:
        return TrainingRun(model, TrainingStream(file, options, seed, model, bar), outputs, began)

    def draft(file: DataFile) -> None:
        if seed is None:  # a shuffle can give no row before the last has come
            run_on(file, copy.deepcopy(model)).draft()

    waits = seed is not None or not model.schema.attributes
    with ProgressBar() as bar, open_labelled(options, model, draft if waits else None) as file:
        return run_on(file, model).run()


class TrainingRun:
    """Teaches a model a stream. `_progress` and `_scores` cover the `_rows` that it has learned in full."""

    def __init__(self, model: Learner, stream: TrainingStream, outputs: Outputs, began: float) -> None:
        self._model, self._stream, self._outputs, self._began = model, stream, outputs, began
        self._before, self._rows = model.rows, 0
        self._progress = stream.start
        self._scores = Scores(stream.start.scores, outputs.report_every or 0)
        self._curve = Curve()
        files = outputs.files
        if files.start != files.resume and not files.piped and not stream.start.rows:
            raise ValueError("the checkpoint is from other data; remove it, or add to it with --resume")
        if outputs.predictions:
            outputs.predictions.continue_from(stream.start.predicted, model.schema.classes)

    def draft(self) -> None:
        try:
            self._learn_all()
        finally:
            if self._can_save():
                self._checkpoint(now=True)

    def run(self) -> Result:
        """A signal ends it early, with a model that knows exactly how far it got."""
        files, finished = self._outputs.files, False
        try:
            self._learn_all()
            self._progress = self._progress.finished()
            self._stream.check_end()
            finished = not (files.piped and stop.requested())  # a pipe's shuffle ends either way
        except stop.Stopped:
            if not self._rows:
                raise
        except (ValueError, OSError):  # a bad row, say, which need not cost those before it
            if self._can_save() and (result := self._end(files.after_error(), finished=False)).saved:
                warnings.warn(f"up to the error, {result.outcome()}", stacklevel=1)
            raise
        stop.defer()
        result = self._end(files.at_end(finished), finished)
        self._model.warn_if_dependent("start a new model with --in-order")
        if self._outputs.curve and self._rows:
            self._curve.draw(self._outputs.curve)
        return result

    def _can_save(self) -> bool:
        """Not if an error has cut a batch short, or if a draft has saved more."""
        rows = self._model.rows
        return self._rows > 0 and rows == self._before + self._rows and rows >= self._outputs.checkpointed

    def _learn_all(self) -> None:
        for batch in self._stream.batches(idle=self._checkpoint):
            while len(batch):
                size = self._step_size(batch)
                self._learn(batch[:size])
                batch = batch[size:]
            self._checkpoint()

    def _step_size(self, batch: Batch) -> int:
        """The most rows to learn at once: up to the end of what a draft has reported, or the next report."""
        rows, every = self._model.rows, self._outputs.report_every
        most = _CELLS // (len(self._model.schema.classes) + len(batch.y.dictionary))
        if rows < self._outputs.reported:
            return min(most, self._outputs.reported - rows)
        return min(most, every - rows % every) if every else most

    def _learn(self, batch: Batch) -> None:
        model, stream = self._model, self._stream
        if stream.shuffled and not self._rows:  # by now the shuffle has seen every label
            model.record_dependence(stream.label_order.dependent)
            if not model.rows and (fault := unknown_labels(model.class_weight, sorted(stream.labels.seen))):
                raise ValueError(fault)
        try:
            classes = None if self._rows else stream.classes()
            probabilities = model.learn(batch.X, batch.y, classes, proba=True, shuffled=stream.shuffled)
        except DataError as error:  # a batch that is refused changes nothing
            if error.row:
                self._learn(batch[: error.row])
            error.row = None  # it counts within one batch, which may be shuffled
            if error.argument == "y":
                error.column = stream.notes.target
            raise
        stop.defer()
        labels, answers = model.schema.encode_labels(batch.y), likeliest(probabilities)
        part = self._progress.part.plus(checksum_of([batch.clean], self._progress.loose))
        self._progress = replace(self._progress, part=part)
        self._scores.add(labels, answers, probabilities)
        self._curve.add(answers == labels)
        self._rows += len(batch)
        outputs = self._outputs
        if model.rows > outputs.reported:
            outputs.reported = model.rows
            if outputs.predictions:
                outputs.predictions.add(batch.numbers, labels, answers, probabilities, model.schema.classes)
            if outputs.report_every and model.rows % outputs.report_every == 0:
                self._report()

    def _report(self) -> None:
        figures = self._scores.figures(ordered=not self._stream.shuffled)
        report = {"rows": self._model.rows, "nodes": self._model.n_nodes} | figures
        try:
            write(sys.stdout, json.dumps(report), idle=self._checkpoint)
        except BrokenPipeError:
            stop.request("a closed output", 1)

    def _checkpoint(self, now: bool = False) -> None:
        self._outputs.checkpoint(self._model.rows, self._save, now)

    def _end(self, saves: list[Save], finished: bool) -> Result:
        model, stream = self._model, self._stream
        seconds = time.perf_counter() - self._began
        for save in saves:
            self._save(save)
        if predictions := self._outputs.predictions:
            predictions.finish(model.schema.classes, stream.labels.last_number if stream.shuffled else 0)
        return Result(
            model,
            new_rows=self._rows,
            unlabelled_rows=stream.labels.skipped,
            figures=self._scores.figures(ordered=not stream.shuffled),
            finished=finished,
            seconds=seconds,
            seed=self._progress.seed and self._progress.seed % 2**32,
            saved=saves[-1].path if saves else None,
        )

    def _save(self, save: Save) -> None:
        model, stream = self._model, self._stream
        # In order, the opening leaves out rows that are read but not learned, since one may be bad.
        first_rows = BatchStream(stream.first_rows).take(OPENING if stream.shuffled else self._progress.rows)
        progress = replace(
            self._progress.opened_by(list(first_rows)),
            scores=self._scores.to_data(),
            last_number=stream.labels.last_number,
        )
        if predictions := self._outputs.predictions:
            predictions.sync()
            progress = replace(progress, predicted=predictions.written)
        for attribute, column in zip(model.schema.attributes, stream.columns, strict=False):
            attribute.time = attribute.time or (column.time if attribute.kind == "number" else None)
        if stream.shuffled and self._rows:
            model.notes |= progress.shuffle_note(stream.labels.kept, model.rows)
        replace(stream.notes, tables=to_notes([*stream.other_tables, progress], save.exact)).store_in(model)
        model.save(save.path, save.exact)
