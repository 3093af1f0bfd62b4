"""The work of `predict`: reading a file as a model's columns, and writing a line for each row."""

import sys
import warnings
from typing import Any

import pyarrow as pa

from ..tree.learner import Learner
from . import stop
from .answers import ClassCells, as_bytes, joined, likeliest
from .notes import FitNotes
from .progress import ProgressBar
from .reading.arrow_tools import up_to_fault
from .reading.columns import ReadOptions, model_columns
from .reading.data_file import DataFile, FileColumn
from .reading.formats import open_data_file
from .reading.known_values import Encoder
from .reading.pipes import is_pipe
from .reading.reader import Reader


def predict_file(model: Learner, options: ReadOptions, proba: bool) -> None:
    schema, rows = model.schema, 0
    cells = ClassCells(schema.classes)

    def answers(batch: pa.RecordBatch) -> Any:
        if not proba:
            return as_bytes(cells.labels(model.predict(batch)))
        found = model.probabilities(batch)
        return as_bytes(joined([cells.labels(likeliest(found)), *cells.probabilities(found)]))

    if is_pipe(options.path):  # load the machine code now, and not while the first row waits
        names = schema.names or [str(j) for j in range(len(schema.attributes))]
        answers(pa.record_batch([pa.nulls(1)] * len(names), names))
        stop.defer()
    with (
        ProgressBar() as bar,
        open_data_file(options.path, schema.names or (), options.encoding, options.header) as file,
    ):
        columns = _columns(model, file, options)
        # Where the file has no other column to show that a row is blank, every value of it is missing.
        file.keep_blank = len(columns) == len(file.names.all)
        reader = Reader(file, columns, [*FitNotes.of(model).missing, *options.missing], options.decimal)
        _write((",".join(["prediction", *(cells.heading if proba else [])]) + "\n").encode())
        try:
            for batch in file.source.prefetch(up_to_fault(Encoder(columns), reader)):
                _write(answers(batch))
                rows += len(batch)
                if not sys.stdout.isatty():
                    bar.show("predicting", rows, file.fraction())
        except ValueError:
            warnings.warn(f"up to the error, {rows:,} rows are answered", stacklevel=1)
            raise


def _columns(model: Learner, file: DataFile, options: ReadOptions) -> list[FileColumn]:
    columns = model_columns(model, file.names, file.names.find_all(options.ignore, "--ignore"))
    header_guessed = options.header is None and model.schema.names is None and not file.typed
    if header_guessed and any(c.name in c.known and not c.name.isdigit() for c in columns):
        raise ValueError("the first line could be a header or data; pass --header or --no-header")
    for column in columns:
        if column.categorical is None:  # the model has met no value in it, so it may hold anything
            column.categorical = True
    return columns


def _write(data: Any) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()
