"""From a table to what the learner takes.

A *clean* batch has one column for each of the model's, float64 with NaN or trimmed text with null, and then
the label as text. It is the same whatever the file's format.
"""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from . import detection
from .arrow_tools import BatchStream
from .cells import MISSING_TEXT, NotANumber, NumberParser, TextParser, decimal_mark, is_text
from .formats import DataFile
from .known_values import canonical

if TYPE_CHECKING:
    from ...tree.learner import Learner

NOTES = "fit"  # the key under which `fit` keeps its part of a model's notes


@dataclass
class FileColumn:
    """A column of the file that is used. `known` holds the values that a saved model has for it."""

    index: int
    name: str
    categorical: bool | None = None  # None until the sample has settled it
    known: Sequence[Any] = field(default_factory=list)


def remembered(model: "Learner", key: str, default: Any) -> Any:
    """What `fit` noted when it saved a model; the default for one that was trained from Python."""
    notes = model.notes.get(NOTES)
    value = notes.get(key) if isinstance(notes, dict) else None
    return value if isinstance(value, type(default)) else default


def model_columns(table: DataFile, model: "Learner", unused: set[int]) -> list[FileColumn]:
    """A saved model's columns in a file: by name, or in order for a model that has no names."""
    schema, categorical = model.schema, set(remembered(model, "categorical", []))
    if schema.names is not None:
        places, names = [table.names.find(name, "the model uses it") for name in schema.names], schema.names
    else:
        places = [index for index, name in enumerate(table.names.all) if name and index not in unused]
        names = [table.names.all[index] for index in places]
        if len(places) != len(schema.attributes):
            raise ValueError(
                f"the model has {len(schema.attributes)} columns without names, which are matched in order, "
                f"but the file has {len(places)}; leave the others out with --ignore"
            )
    return [
        FileColumn(
            place, name, attribute.categorical if attribute.kind else name in categorical or None, known
        )
        for place, name, attribute, known in zip(places, names, schema.attributes, schema.values, strict=True)
    ]


class Reader:
    """Settles the columns from the sample, and then streams clean batches."""

    def __init__(
        self,
        table: DataFile,
        columns: Sequence[FileColumn],
        missing: Sequence[str] = (),
        decimal: str | None = None,
        keep_blank: bool = False,
    ) -> None:
        self.columns, self._missing = columns, missing
        self._raw = table.rows([column.index for column in columns], keep_blank)
        batches = self._raw.peek(detection.sample_rows(len(columns)))
        self.empty = not batches
        sample = pa.concat_batches(batches).columns if batches else [pa.nulls(0, pa.string())] * len(columns)
        self.sample = [_readable(column, cells) for column, cells in zip(columns, sample, strict=True)]
        self._guessed: set[int] = set()
        numbers, texts = NumberParser(".", missing), {}
        for column, cells in zip(columns, self.sample, strict=True):
            if column.categorical is None:
                column.categorical = table.categorical.get(table.names.all[column.index])
            if column.categorical is None:
                column.categorical = detection.is_categorical(column.name, cells, numbers)
                self._guessed.add(column.index)
            if not column.categorical and is_text(cells):
                texts[column.name] = numbers.present(cells)
        self._mark = (
            {"point": ".", "comma": ","}[decimal] if decimal else decimal_mark(texts, table.separator)
        )

    def converter(self, column: FileColumn) -> Callable[[pa.Array], pa.Array]:
        """The function from a column's raw cells to clean ones."""
        if not column.categorical:
            return NumberParser(self._mark, self._missing)
        watch = detection.LateNumbers(column.name) if column.index in self._guessed else None
        # A model trained from Python may know "?" as a category.
        known = {value.strip() for value in column.known if isinstance(value, str)}
        return TextParser([*(set(MISSING_TEXT) - known), *self._missing], watch)

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        converters = [self.converter(column) for column in self.columns]
        names, rows = [column.name for column in self.columns], 0
        for batch in self._raw:
            clean = []
            for name, convert, cells in zip(names, converters, batch.columns, strict=True):
                try:
                    clean.append(convert(cells))
                except NotANumber as bad:
                    raise detection.not_a_number(name, rows + bad.index + 1, bad.text) from None
            rows += len(batch)
            yield pa.record_batch(clean, names=names)


def _readable(column: FileColumn, cells: pa.Array) -> pa.Array:
    try:
        cells.cast(pa.string() if is_text(cells) else cells.type)
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
        raise ValueError(
            f"column {column.name!r} holds {cells.type}, which is neither numbers nor text; see --ignore"
        ) from None
    return cells


class LabelChecker:
    """Checks the last column of clean batches as they pass, and collects its values."""

    def __init__(self, classes: Sequence[str], skip_unlabelled: bool, limit: int) -> None:
        self._classes, self._skip, self._limit = set(classes), skip_unlabelled, limit
        self.seen: set[str] = set()
        self._spellings: dict[Any, str] = {}
        self.skipped = 0
        self.rows = 0

    def checked(self, batches: Iterable[pa.RecordBatch]) -> BatchStream:
        """The batches, less unlabelled rows where that was asked for."""
        return BatchStream(batch for batch in map(self._check, batches) if len(batch))

    def _check(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        labels, name = batch[-1], batch.schema.names[-1]

        def refuse(label: str | None, complaint: str) -> ValueError:
            row = self.rows + labels.to_pylist().index(label) + 1
            return ValueError(f"row {row:,}, column {name!r}: {complaint}")

        for label in labels.unique().to_pylist():
            if label is None and not self._skip:
                raise refuse(None, "the label is missing; --skip-unlabelled leaves such rows out")
            if label is None or label in self.seen:
                continue
            if self._classes and label not in self._classes:
                raise refuse(label, f"the label {label!r} is not in --classes")
            if len(self.seen) == self._limit:
                raise refuse(label, f"more than {self._limit:,} classes; is this an ID or a quantity?")
            self.seen.add(label)
            twin = self._spellings.setdefault(canonical(label.casefold()), label)
            if twin != label:
                warnings.warn(f"column {name!r}: {twin!r} and {label!r} count as two classes", stacklevel=1)
        self.rows += len(batch)
        self.skipped += labels.null_count
        return batch.filter(labels.is_valid()) if labels.null_count else batch
