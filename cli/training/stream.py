"""The *training stream* is the rows that a model has still to learn from a file, in the order of learning."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from ...tree.learner import Learner
from ...tree.state.label_order import LabelOrder
from .. import stop
from ..progress import ProgressBar
from ..reading.arrow_tools import BatchStream, up_to_fault
from ..reading.column_kinds import check_target
from ..reading.column_names import listed
from ..reading.columns import ReadOptions, choose_columns, notes_on
from ..reading.data_file import SAMPLE_LEAST, DataFile
from ..reading.known_values import Encoder, KnownValues
from ..reading.reader import Reader
from .history import OPENING, Checksum, checksum_of, find_progress, tables_of
from .labels import LabelChecker, drop_numbers
from .shuffle import shuffled

_MANY = 1000  # distinct values in one batch


@dataclass
class Batch:
    """Some rows: their numbers in the input, their clean cells, and what the learner takes."""

    numbers: pa.Array
    clean: pa.RecordBatch
    X: pa.RecordBatch
    y: pa.DictionaryArray

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: slice) -> "Batch":
        return Batch(self.numbers[rows], self.clean[rows], self.X[rows], self.y[rows])


class TrainingStream:
    """Finds a model's place in a file, which is `start`, and gives batches that other threads prepare."""

    def __init__(
        self, file: DataFile, options: ReadOptions, seed: int | None, model: Learner, bar: ProgressBar
    ) -> None:
        self._file, self._bar = file, bar
        self.columns = choose_columns(options, model, file.names)
        reader = Reader(file, self.columns, options.missing, options.decimal, options.classes)
        target, sample = self.columns[-1], reader.sample
        vouched = options.classes or target.known or target.index in options.categorical_in(file.names)
        early = file.typed and file.source.piped  # such a pipe gives its first rows without a whole sample
        if sample is not None and not vouched and not (early and len(sample) < SAMPLE_LEAST):
            check_target(target.name, sample[-1])
        self.notes = notes_on(self.columns, reader.missing)

        tables = tables_of(model)
        found, missing = find_progress(tables, reader)
        _warn_of_repeat(found.rows, reader.missing[len(missing) :])
        self.other_tables = [table for table in tables if table is not found]
        self.start = found.next_pass(seed, model.rows, [len(column.known) for column in self.columns])
        self.shuffled = self.start.seed is not None
        if file.source.piped and not self.shuffled and tables and found is not tables[-1]:
            self.start = self.start.following(tables[-1])

        # A pass that is continued must read each value as it did when it began.
        columns = [replace(c, known=c.known[:n]) for c, n in zip(self.columns, self.start.known, strict=True)]
        self._encode = Encoder(columns)
        self._classes = KnownValues(columns[-1].name, columns[-1].known)
        self._unwarned = [j for j, c in enumerate(columns) if c.categorical and not model.rows]
        self.labels = LabelChecker(options, columns[-1].known, self.start.offset)
        self._rows = self.labels(reader.cleaned(reader.raw, missing))
        self.first_rows: list[pa.RecordBatch] = []  # clean, for the table's opening
        self.label_order = LabelOrder()  # of the rows that are shuffled; complete by the first batch
        self._fault: ValueError | None = None

        self._declared = options.classes
        self._declares_seen = model.wants_classes and self.shuffled
        if model.needs_classes and not (self._declared or self._declares_seen):
            raise ValueError(
                "the certified rule with --tolerance and --criterion gain must know every label first; "
                "list them with --classes"
            )

    def classes(self) -> pa.Array | None:
        """The labels to declare, if any. A shuffle has seen them all by its first batch."""
        labels = self._declared or (sorted(self.labels.seen) if self._declares_seen else None)
        return self._classes.values(labels) if labels else None

    def batches(self, idle: Callable[[], None]) -> Iterator[Batch]:
        """`idle` is called now and then while there is none."""
        done = self.start.rows
        for batch in self._file.source.prefetch(self._prepared(), idle):
            yield batch
            done += len(batch)
            fraction = done / self.labels.kept if self.shuffled else self._file.fraction()
            self._bar.show("learning", done, fraction)

    def check_end(self) -> None:
        """Call this after the last batch."""
        if self._fault:
            raise self._fault
        if not self.labels.rows:
            raise ValueError("the file has a header but no rows")
        if not self.labels.kept:
            raise ValueError(f"no row has a label in column {self.notes.target!r}")

    def _prepared(self) -> Iterator[Batch]:
        start, source = self.start, self._file.source
        rows = BatchStream(self._keeping_first(self._rows))
        self._skip(rows, start.base)
        if start.seed is not None:
            arrived = self._arrived(rows) if source.piped and not start.part.rows else rows
            order = shuffled(self._noting_order(arrived), start.seed, start.spawn_key)
            rows = BatchStream(map(source.unless_stopped, order))
        self._skip(rows, start.part)
        yield from up_to_fault(self._encoded, rows)

    def _keeping_first(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        wanted = OPENING
        for batch in batches:
            if wanted > 0:
                self.first_rows.append(drop_numbers(batch[:wanted]))
                wanted -= len(batch)
            yield batch

    def _skip(self, rows: BatchStream, learned: Checksum) -> None:
        """Consume rows that the model has learned, and make sure that they are those rows."""
        if checksum_of(map(drop_numbers, rows.take(learned.rows)), self.start.loose) != learned:
            raise ValueError(
                "the data begins with rows that the model has learned, but it or --missing differs further "
                "on, so some rows would be learned twice; pass only the new rows, or start a new model"
            )

    def _arrived(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """A pipe's rows up to a signal or a bad one, which are then shuffled as if they were all."""
        try:
            yield from stop.until_stopped(batches)
        except ValueError as error:
            self._fault = error

    def _noting_order(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        codes: dict[str, int] = {}
        for batch in batches:
            labels = batch[-1].dictionary_encode()
            found = [codes.setdefault(label, len(codes)) for label in labels.dictionary.to_pylist()]
            self.label_order.add(np.array(found, np.int32).take(labels.indices.to_numpy()))
            self._bar.show("shuffling", self.labels.rows, self._file.fraction())
            yield batch

    def _encoded(self, batch: pa.RecordBatch) -> Batch:
        clean = drop_numbers(batch)
        coded = self._encode(clean)
        for j in self._unwarned.copy():
            if len(values := coded[j].dictionary) > min(_MANY, max(50, len(coded) // 2)):
                self._unwarned.remove(j)
                warnings.warn(
                    f"column {self.columns[j].name!r} is read as categories but has very many, such as "
                    f"{values[-1].as_py()[:40]!r}; leave an ID out with --ignore",
                    stacklevel=1,
                )
        return Batch(batch[0], clean, coded.remove_column(coded.num_columns - 1), coded[-1])


def _warn_of_repeat(rows: int, new_missing: list[str]) -> None:
    if new_missing:
        message = f"this table is read as it was before, without --missing {listed(new_missing)}"
        warnings.warn(message, stacklevel=1)
    if rows:
        warnings.warn(f"the model has learned {rows:,} of these rows, and passes over them", stacklevel=1)
