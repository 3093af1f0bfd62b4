"""Opening a file with labels, and checking them as they pass. They are the last column of clean batches."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import pyarrow as pa

from ...tree.data.targets import MAX_CLASSES
from ...tree.learner import Learner
from ..notes import FitNotes
from ..reading.arrow_tools import up_to_fault
from ..reading.column_names import listed
from ..reading.columns import ReadOptions
from ..reading.data_file import DataFile
from ..reading.formats import Draft, open_data_file
from ..reading.known_values import canonical, label_text


def open_labelled(
    options: ReadOptions, model: Learner, draft: Draft | None
) -> AbstractContextManager[DataFile]:
    if FitNotes.of(model).cluster:
        raise ValueError(
            "the model was stopped part of the way through its files; finish them with --scheduler"
        )
    expected = [options.target, *(model.schema.names or ())]
    return open_data_file(options.path, expected, options.encoding, options.header, draft)


def drop_unlabelled(batch: pa.RecordBatch) -> pa.RecordBatch:
    """The rows that have a label."""
    return batch.filter(batch[-1].is_valid()) if batch[-1].null_count else batch


def drop_numbers(batch: pa.RecordBatch) -> pa.RecordBatch:
    return batch.remove_column(0)


class LabelChecker:
    """Checks batches, and gives their labelled rows, with a first column that numbers them from `offset` + 1.

    `known` holds the classes of a model that goes on.
    """

    def __init__(self, options: ReadOptions, known: Sequence[Any], offset: int = 0) -> None:
        self._classes, self._skip = set(options.classes), options.skip_unlabelled
        self._offset = offset
        self._exact = set(map(label_text, known))
        self._known = {canonical(label): label_text(label) for label in known}
        self._spellings: dict[Any, str] = {}
        self.seen: set[str] = set()
        self.rows = self.skipped = 0

    @property
    def kept(self) -> int:
        return self.rows - self.skipped

    @property
    def last_number(self) -> int:
        return self._offset + self.rows

    def __call__(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch, new in up_to_fault(self._checked, batches):
            self.seen.update(new)
            if remarks := list(filter(None, map(self._remark, new))):
                warnings.warn(f"column {batch.schema.names[-1]!r}: {listed(remarks, form=str)}", stacklevel=1)
            numbers = pa.array(np.arange(len(batch)) + self.last_number + 1)
            self.rows += len(batch)
            self.skipped += batch[-1].null_count
            yield drop_unlabelled(batch.add_column(0, "", numbers))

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
        if (meant := self._known.get(canonical(label))) is not None:
            return f"{label!r} is read as the model's {meant!r}"
        if self._known:
            return f"{label!r} is a new class"
        twin = self._spellings.setdefault(canonical(label.casefold()), label)
        return None if twin == label else f"{twin!r} and {label!r} count as two classes"
