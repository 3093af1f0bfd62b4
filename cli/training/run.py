"""The loop of `fit`: predict, learn, keep the score and the history, and save."""

import time
import warnings
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from ...tree.data.errors import DataError
from ...tree.learner import Learner
from ..reading.model_notes import NOTES
from .curve import Curve
from .history import Checksum, TableProgress, checksum_of
from .outputs import Outputs
from .training_stream import Batch, TrainingStream


class TrainingRun:
    """One run. Afterwards, `progress` holds the score, and `saved` says where the model went."""

    def __init__(self, model: Learner, outputs: Outputs, curve: Path | None) -> None:
        self.model, self._outputs = model, outputs
        self._curve = Curve(curve) if curve else None
        self.progress = TableProgress(Checksum())
        self.rows = 0
        self.seconds = 0.0
        self.interrupted = False
        self.saved: Path | None = None

    def run(self, stream: TrainingStream) -> None:
        """Learn the stream. Ctrl-C ends it early, with a model that knows exactly how far it got."""
        model, self.progress = self.model, stream.progress
        before = model.rows
        elsewhere = before - self.progress.part.rows  # rows that the model has, apart from this pass's
        batch = None
        try:
            for batch in stream:
                self._learn(stream, batch, first=model.rows == before)
                if self._outputs.due:
                    self._note(stream)
                    self._outputs.checkpoint(model)
        except KeyboardInterrupt:
            if batch is None or model.rows == before:
                raise
            self.interrupted = True
            unrecorded = batch.clean.slice(0, model.rows - elsewhere - self.progress.part.rows)
            self.progress = replace(self.progress, part=self.progress.part.plus(self._checksum(unrecorded)))
        else:
            self.progress = self.progress.finished()
        self.rows, self.seconds = model.rows - before, time.perf_counter() - stream.began
        self._note(stream)
        self.saved = self._outputs.rescue(model) if self.interrupted else self._outputs.finish(model)
        if self.interrupted:
            warnings.warn("interrupted; the result is for the rows learned so far", stacklevel=1)
        model.warn_if_dependent("start a new model with --in-order")
        if self._curve and self.rows:
            self._curve.save()

    def _learn(self, stream: TrainingStream, batch: Batch, first: bool) -> None:
        classes, shuffled = stream.classes() if first else None, stream.progress.seed is not None
        self.model.note_order(stream.order.dependent)
        try:
            predicted = self.model.learn(batch.X, batch.y, classes, predict=True, shuffled=shuffled)
        except DataError as error:
            error.row = None  # it counts within one batch, which may be shuffled
            error.column = stream.notes["target"] if error.argument == "y" else error.column
            raise
        hits, progress = predicted == self.model.schema.encode_labels(batch.y), self.progress
        self.progress = replace(  # in one assignment, which Ctrl-C cannot cut in two
            progress,
            part=progress.part.plus(self._checksum(batch.clean)),
            scored=progress.scored + len(hits),
            right=progress.right + int(hits.sum()),
        )
        if self._curve:
            self._curve.add(hits)

    def _checksum(self, batch: pa.RecordBatch) -> Checksum:
        """The checksum matters only to a model that will be saved."""
        return checksum_of([batch], self.progress.loose) if self._outputs.wanted else Checksum(len(batch))

    def _note(self, stream: TrainingStream) -> None:
        tables = [progress.to_data() for progress in (*stream.others, self.progress)]
        self.model.notes[NOTES] = stream.notes | {"tables": tables}
