"""The loop of `fit`: predict, learn, keep the score and the history, and save."""

import copy
import json
import sys
import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...tree.data.errors import DataError
from ...tree.learner import Learner
from .. import stop
from ..answers import likeliest, unknown_labels
from ..writing import write
from .curve import Curve
from .history import Checksum, TableProgress, checksum_of, to_notes
from .outputs import Outputs
from .predictions import Predictions
from .scores import Scores
from .training_stream import Batch, TrainingStream

_CELLS = 1 << 22  # probabilities held at once


class TrainingRun:
    """One run. Afterwards, `figures` has the score, and `saved` says where the model went."""

    def __init__(
        self,
        model: Learner,
        outputs: Outputs,
        curve: Path | None = None,
        predictions: Path | None = None,
        report_every: int | None = None,
    ) -> None:
        self.model, self._outputs, self._every = model, outputs, report_every
        self._curve = Curve(curve) if curve else None
        self._predictions = Predictions(predictions) if predictions else None
        self.progress, self._scores = TableProgress(), Scores({})
        self._began, self.seconds = time.perf_counter(), 0.0
        # The model's rows: at the start, at the latest checkpoint, and in the predictions and reports.
        self._before = self._checkpointed = self._told = model.rows
        self.finished = False
        self._whole = False  # whether the progress tells of just the rows that the model has learned
        self.saved: Path | None = None

    @property
    def rows(self) -> int:
        return self.model.rows - self._before

    def figures(self) -> dict[str, Any]:
        return self._scores.figures(ordered=self.progress.seed is None)

    def draft(self, stream_for: Callable[[Learner], TrainingStream]) -> None:
        """Learn a pipe's first rows with a copy of the model, for the sake of the outputs."""
        run = copy.copy(self)
        run.model, run._curve = copy.deepcopy(self.model), None
        try:
            run._learn_all(stream_for(run.model))
        finally:
            if run._whole:
                run._checkpoint(now=True)
            self._checkpointed, self._told = run._checkpointed, run._told

    def run(self, stream: TrainingStream) -> None:
        """Learn the stream. A signal ends it early, with a model that knows exactly how far it got."""
        try:
            self._learn_all(stream)
            self.progress = self.progress.finished()
            stream.check_end()
            self.finished = not (self._outputs.piped and stop.requested())  # a pipe's shuffle ends either way
        except stop.Stopped:
            if not self.rows:
                raise
        except (ValueError, OSError):  # a bad row, say, which need not cost those before it
            if self._whole and self.model.rows >= self._checkpointed:  # a draft may have got further
                self._end(self._outputs.rescue())
                if self.saved:
                    warnings.warn(f"up to the error, {self.outcome()}", stacklevel=1)
            raise
        stop.defer()
        self.seconds = time.perf_counter() - self._began
        self._end(self._outputs.last(self.finished))
        self.model.warn_if_dependent("start a new model with --in-order")
        if self._curve and self.rows:
            self._curve.save()

    def outcome(self) -> str:
        saved = f"saved in {self.saved}" if self.saved else "not saved, for want of --model"
        return f"the {self.rows:,} {'new ' if self._before else ''}rows learned are {saved}"

    def _end(self, saves: list[tuple[Path, bool]]) -> None:
        self._save(saves)
        if self._predictions:
            last_row = self.progress.seed is not None and self._stream.labels.rows
            self._predictions.finish(self.model.schema.classes, last_row)

    def _learn_all(self, stream: TrainingStream) -> None:
        self._stream, self.progress = stream, stream.progress
        self._scores = Scores(self.progress.scores, self._every or 0)
        if self._predictions:
            self._predictions.continue_from(self.progress.predicted, self.model.schema.classes)
        for batch in stream.batches(idle=self._checkpoint):
            at = 0
            while at < len(batch.y):
                self._learn(part := batch.cut(at, self._next_rows(len(batch.y.dictionary))))
                at += len(part.y)
            self._checkpoint()

    def _next_rows(self, labels: int) -> int:
        """The most rows to learn at once: up to the end of what a draft has told, or else the next report."""
        rows, most = self.model.rows, _CELLS // (len(self.model.schema.classes) + labels)
        if rows < self._told:
            return min(most, self._told - rows)
        return min(most, self._every - rows % self._every) if self._every else most

    def _learn(self, batch: Batch) -> None:
        model, stream, shuffled = self.model, self._stream, self.progress.seed is not None
        model.note_order(stream.order.dependent)
        if (
            shuffled
            and not model.rows
            and (fault := unknown_labels(model.class_weight, sorted(stream.labels.seen)))
        ):
            raise ValueError(fault)
        whole, self._whole = self._whole, False
        try:
            classes = None if self.rows else stream.classes()
            probabilities = model.learn(batch.X, batch.y, classes, proba=True, shuffled=shuffled)
        except DataError as error:
            self._whole = whole  # a batch that is refused changes nothing
            if error.row:
                self._learn(batch.cut(0, error.row))
            error.row = None  # it counts within one batch, which may be shuffled
            error.column = stream.notes["target"] if error.argument == "y" else error.column
            raise
        stop.defer()
        labels, answers = model.schema.encode_labels(batch.y), likeliest(probabilities)
        # The checksum matters only to a model that will be saved.
        rows = (
            checksum_of([batch.clean], self.progress.loose) if self._outputs.wanted else Checksum(len(labels))
        )
        self.progress = replace(self.progress, part=self.progress.part.plus(rows))
        self._scores.add(labels, answers, probabilities)
        self._whole = True
        if self._curve:
            self._curve.add(answers == labels)
        untold, self._told = model.rows > self._told, max(model.rows, self._told)
        if untold and self._predictions:
            self._predictions.add(batch.clean[0], labels, answers, probabilities, model.schema.classes)
        if untold and self._every and not model.rows % self._every:
            report = {"rows": model.rows, "nodes": model.n_nodes} | self.figures()
            try:
                write(sys.stdout, json.dumps(report), idle=self._checkpoint)
            except BrokenPipeError:
                stop.request("a closed output", 1)

    def _checkpoint(self, now: bool = False) -> None:
        path, began = self._outputs.checkpoint, time.monotonic()
        if path and (now or self._outputs.due) and self._checkpointed < self.model.rows == self._told:
            self._save([(path, True)])
            self._checkpointed = self.model.rows
            self._outputs.checkpointed(time.monotonic() - began)

    def _save(self, saves: list[tuple[Path, bool]]) -> None:
        stream, predictions = self._stream, self._predictions
        if predictions:
            predictions.sync()
        progress = replace(
            self.progress.opened_as(stream.progress),
            scores=self._scores.to_data(),
            predicted=predictions.written if predictions else self.progress.predicted,
        )
        for attribute, column in zip(self.model.schema.attributes, stream.columns, strict=False):
            attribute.time = attribute.time or (column.time if attribute.kind == "number" else None)
        for path, exact in saves:
            tables = to_notes([*stream.others, progress], exact)
            self._outputs.save(self.model, path, exact, stream.notes | {"tables": tables})
            self.saved = path
