"""Checking the labels as they pass, which are the last column of clean batches."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from ...tree.data.targets import MAX_CLASSES
from ..reading.column_names import listed
from ..reading.known_values import canonical, label_text

ROW = pa.field("", pa.int64())  # a first column that numbers the rows of the file, where that is wanted


def labelled(batch: pa.RecordBatch) -> pa.RecordBatch:
    """The rows that have a label."""
    return batch.filter(batch[-1].is_valid()) if batch[-1].null_count else batch


class LabelChecker:
    """Checks each batch, and returns its labelled rows. `known` holds the classes of a model that goes on."""

    def __init__(
        self, classes: Sequence[str], known: Sequence[Any], skip_unlabelled: bool, number: bool
    ) -> None:
        self._classes, self._skip, self.number = set(classes), skip_unlabelled, number
        self._known = {canonical(label): label_text(label) for label in known}
        self._spellings: dict[Any, str] = {}
        self._exact = set(map(label_text, known))
        self.seen: set[str] = set()
        self.rows = self.skipped = 0

    def __call__(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        labels, name = batch[-1], batch.schema.names[-1]

        def refuse(label: str | None, complaint: str) -> ValueError:
            return ValueError(
                f"row {self.rows + labels.to_pylist().index(label) + 1:,}, column {name!r}: {complaint}"
            )

        new = [label for label in labels.unique().to_pylist() if label not in self.seen]
        if None in new and not self._skip:
            raise refuse(None, "the label is missing; --skip-unlabelled leaves such rows out")
        remarks = []
        for label in (label for label in new if label is not None):
            if self._classes and label not in self._classes:
                raise refuse(label, f"the label {label!r} is not in --classes")
            if len(self.seen) == MAX_CLASSES:
                raise refuse(label, f"more than {MAX_CLASSES:,} classes; is this an ID or a quantity?")
            self.seen.add(label)
            remarks.append(self._remark(label))
        if remarks := [remark for remark in remarks if remark]:
            warnings.warn(f"column {name!r}: {listed(remarks, form=str)}", stacklevel=1)
        if self.number:
            batch = batch.add_column(0, ROW, pa.array(np.arange(len(batch)) + self.rows + 1))
        self.rows += len(batch)
        self.skipped += labels.null_count
        return labelled(batch)

    def _remark(self, label: str) -> str | None:
        if label in self._exact:
            return None
        if self._known:
            meant = self._known.get(canonical(label))
            return (
                f"{label!r} is a new class"
                if meant is None
                else f"{label!r} is read as the model's {meant!r}"
            )
        twin = self._spellings.setdefault(canonical(label.casefold()), label)
        return None if twin == label else f"{twin!r} and {label!r} count as two classes"
