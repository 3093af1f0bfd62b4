"""The work of `predict`: reading a file as a model's columns, and writing a line for each row."""

import sys
import warnings
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from ..tree.learner import Learner
from .answers import ClassCells, as_bytes, joined, likeliest
from .notes import FitNotes
from .progress import ProgressBar
from .reading.arrow_tools import up_to_fault
from .reading.columns import model_columns
from .reading.data_file import DataFile, FileColumn
from .reading.known_values import Encoder
from .reading.reader import Reader


def warm_up(model: Learner) -> None:
    """Load the machine code now, and not while a pipe's first row waits."""
    names = model.schema.names or [str(j) for j in range(len(model.schema.attributes))]
    row = pa.record_batch([pa.nulls(1)] * len(names), names)
    model.predict(row)
    model.probabilities(row)


def columns_to_read(
    model: Learner, file: DataFile, ignore: Sequence[str], header: bool | None
) -> list[FileColumn]:
    columns = model_columns(model, file.names, file.names.find_all(ignore, "--ignore"))
    header_guessed = header is None and model.schema.names is None and not file.typed
    if header_guessed and any(c.name in c.known and not c.name.isdigit() for c in columns):
        raise ValueError("the first line could be a header or data; pass --header or --no-header")
    for column in columns:
        if column.categorical is None:  # the model has met no value in it, so it may hold anything
            column.categorical = True
    return columns


def write_answers(
    model: Learner,
    file: DataFile,
    columns: Sequence[FileColumn],
    missing: Sequence[str],
    decimal: str | None,
    proba: bool,
) -> None:
    # Where the file has no other column to show that a row is blank, every value of it is missing.
    file.keep_blank = len(columns) == len(file.names.all)
    reader = Reader(file, columns, [*FitNotes.of(model).missing, *missing], decimal)
    cells, rows = ClassCells(model.schema.classes), 0
    _write((",".join(["prediction", *(cells.heading if proba else [])]) + "\n").encode())
    try:
        with ProgressBar() as bar:
            for batch in file.source.ahead(up_to_fault(Encoder(columns), reader)):
                if proba:
                    found = model.probabilities(batch)
                    lines = joined([cells.labels(likeliest(found)), *cells.probabilities(found)])
                else:
                    lines = cells.labels(model.predict(batch))
                _write(as_bytes(lines))
                rows += len(batch)
                if not sys.stdout.isatty():
                    bar.show("predicting", rows, file.fraction())
    except ValueError:
        warnings.warn(f"up to the error, {rows:,} rows are answered", stacklevel=1)
        raise


def _write(data: Any) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()
