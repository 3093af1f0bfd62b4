"""Checking the labels as they pass, which are the last column of clean batches."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from ...tree.data.targets import MAX_CLASSES
from ..reading.arrow_tools import up_to_fault
from ..reading.column_names import listed
from ..reading.known_values import canonical, label_text

ROW = pa.field("", pa.int64())  # a first column that numbers the rows of the file, where that is wanted


def labelled(batch: pa.RecordBatch) -> pa.RecordBatch:
    """The rows that have a label."""
    return batch.filter(batch[-1].is_valid()) if batch[-1].null_count else batch


class LabelChecker:
    """Checks batches, and gives their labelled rows. `known` holds the classes of a model that goes on."""

    def __init__(
        self, classes: Sequence[str], known: Sequence[Any], skip_unlabelled: bool, number: bool
    ) -> None:
        self._classes, self._skip, self.number = set(classes), skip_unlabelled, number
        self._known = {canonical(label): label_text(label) for label in known}
        self._spellings: dict[Any, str] = {}
        self._exact = set(map(label_text, known))
        self.seen: set[str] = set()
        self.rows = self.skipped = 0

    def __call__(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch, new in up_to_fault(self._checked, batches):
            self.seen.update(new)
            if remarks := list(filter(None, map(self._remark, new))):
                warnings.warn(f"column {batch.schema.names[-1]!r}: {listed(remarks, form=str)}", stacklevel=1)
            if self.number:
                batch = batch.add_column(0, ROW, pa.array(np.arange(len(batch)) + self.rows + 1))
            self.rows += len(batch)
            self.skipped += batch[-1].null_count
            yield labelled(batch)

    def _checked(self, batch: pa.RecordBatch) -> tuple[pa.RecordBatch, list[Any]]:
        """The batch, and its new labels."""
        labels, name = batch[-1], batch.schema.names[-1]
        new = [label for label in labels.unique().to_pylist() if label not in self.seen]
        new = [label for label in new if label is not None or not self._skip]
        for count, label in enumerate(new, len(self.seen) + 1):
            if label is None:
                complaint = "the label is missing; --skip-unlabelled leaves such rows out"
            elif self._classes and label not in self._classes:
                complaint = f"the label {label!r} is not in --classes"
            elif count > MAX_CLASSES:
                complaint = f"more than {MAX_CLASSES:,} classes; is this an ID or a quantity?"
            else:
                continue
            row = self.rows + labels.to_pylist().index(label) + 1
            raise ValueError(f"row {row:,}, column {name!r}: {complaint}")
        return batch, new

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
