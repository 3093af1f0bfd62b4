"""A whole file of labelled rows in memory, read as a saved model's own files were."""

from typing import NamedTuple

import pyarrow as pa

from ..tree.learner import Learner
from .progress import ProgressBar
from .reading.data_file import FileColumn
from .reading.formats import open_data_file
from .reading.known_values import KnownValues, encoded
from .reading.model_notes import model_columns, remembered
from .reading.reader import Reader
from .training.history import TableProgress, find_progress, tables_of
from .training.labels import LabelChecker


class Labelled(NamedTuple):
    X: pa.Table
    y: pa.ChunkedArray
    progress: TableProgress  # how much of it `fit` has given the model


def read_labelled(
    model: Learner,
    file: str,
    target: str | None,
    ignore: list[str] | None,
    missing: list[str] | None,
    decimal: str | None,
    encoding: str,
    header: bool | None,
    skip_unlabelled: bool,
) -> Labelled:
    """The arguments are the options of those names."""
    schema, target = model.schema, target or remembered(model, "target", "")
    if not target:
        raise ValueError("name the column of labels with --target")
    expected = [target, *(schema.names or ())]
    with ProgressBar() as bar, open_data_file(file, expected, encoding, header, lambda _: None) as table:
        label = table.names.find(target, "--target")
        columns = model_columns(table, model, {label, *table.names.find_all(ignore or [], "--ignore")})
        if any(column.index == label for column in columns):
            raise ValueError(f"--target names {target!r}, which the model learns from")
        columns.append(FileColumn(label, table.names.all[label], True, list(schema.classes)))
        reader = Reader(table, columns, [*remembered(model, "missing", []), *(missing or [])], decimal)
        progress, spellings = find_progress(tables_of(model), reader)
        labels, batches = LabelChecker([], schema.classes, skip_unlabelled, False), []
        for batch in labels(reader.cleaned(reader.raw, missing=spellings)):
            batches.append(batch)
            bar.show("reading", labels.rows, table.fraction())
    if labels.rows == labels.skipped:
        raise ValueError("the file has no row with a label")
    coders = [KnownValues(column.name, column.known) if column.categorical else None for column in columns]
    whole, batches[:] = pa.concat_batches(batches), []
    rows = pa.table(encoded(whole, coders))
    X = rows.remove_column(len(columns) - 1)
    return Labelled(
        X.rename_columns(schema.names or list(map(str, range(X.num_columns)))), rows[-1], progress
    )
