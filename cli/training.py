"""The loop of `fit`: predict, learn, keep the score and the ledger, and save."""

import re
import time
import warnings
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from ..tree.learner import Learner
from .course import Course, Lesson
from .curve import Curve
from .ledger import Entry, Tally, tally
from .reading import NOTES
from .saving import Saver


class Training:
    """One run. Afterwards, `entry` holds the score, and `saved` says where the model went."""

    def __init__(self, model: Learner, saver: Saver, curve: Path | None) -> None:
        self.model, self._saver = model, saver
        self._curve = Curve(curve) if curve else None
        self.entry = Entry(Tally())
        self.rows = 0
        self.seconds = 0.0
        self.interrupted = False
        self.saved: Path | None = None

    def run(self, course: Course) -> None:
        """Learn the course. Ctrl-C ends it early, with a model that knows exactly how far it got."""
        model, self.entry = self.model, course.entry
        before = model.rows
        elsewhere = before - self.entry.part.rows  # rows that the model has, apart from this pass's
        lesson = None
        try:
            for lesson in course:
                self._learn(course, lesson, first=model.rows == before)
                if self._saver.due:
                    self._note(course)
                    self._saver.checkpoint(model)
        except KeyboardInterrupt:
            if lesson is None or model.rows == before:
                raise
            self.interrupted = True
            unrecorded = lesson.clean.slice(0, model.rows - elsewhere - self.entry.part.rows)
            self.entry = replace(self.entry, part=self.entry.part.plus(self._tally(unrecorded)))
        else:
            self.entry = self.entry.finished()
        self.rows, self.seconds = model.rows - before, time.perf_counter() - course.began
        self._note(course)
        self.saved = self._saver.rescue(model) if self.interrupted else self._saver.finish(model)
        if self.interrupted:
            warnings.warn("interrupted; the result is for the rows learned so far", stacklevel=1)
        if self._curve and self.rows:
            self._curve.save()

    def _learn(self, course: Course, lesson: Lesson, first: bool) -> None:
        try:
            predicted = self.model.learn(
                lesson.X, lesson.y, course.classes() if first else None, predict=True
            )
        except (TypeError, ValueError) as error:  # the learner's row numbers are within one batch
            message = re.sub(r"^y\b", lambda _: f"column {course.notes['target']!r}", str(error))
            raise ValueError(re.sub(r", row \d+:", ":", message, count=1)) from None
        hits, entry = predicted == self.model.schema.encode_labels(lesson.y), self.entry
        self.entry = replace(  # in one assignment, which Ctrl-C cannot cut in two
            entry,
            part=entry.part.plus(self._tally(lesson.clean)),
            scored=entry.scored + len(hits),
            right=entry.right + int(hits.sum()),
        )
        if self._curve:
            self._curve.add(hits)

    def _tally(self, batch: pa.RecordBatch) -> Tally:
        """The checksum matters only to a model that will be saved."""
        return tally([batch]) if self._saver.wanted else Tally(len(batch))

    def _note(self, course: Course) -> None:
        tables = [entry.to_data() for entry in (*course.others, self.entry)]
        self.model.notes[NOTES] = course.notes | {"tables": tables}
