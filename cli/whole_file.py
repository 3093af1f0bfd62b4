"""A whole file of labelled rows in memory, read as a saved model's own files were."""

from typing import NamedTuple

import pyarrow as pa

from ..tree.learner import Learner
from .progress import ProgressBar
from .reading.columns import ReadOptions, choose_columns
from .reading.known_values import Encoder
from .reading.reader import Reader
from .training.history import find_progress, tables_of
from .training.labels import LabelChecker, drop_numbers, open_labelled


class WholeFile(NamedTuple):
    X: pa.Table
    y: pa.ChunkedArray
    learned: int  # how many of the rows `fit` has given the model


def read_whole(options: ReadOptions, model: Learner) -> WholeFile:
    options, batches = options.as_read_by(model), []
    with ProgressBar() as bar, open_labelled(options, model, draft=lambda _: None) as file:
        columns = choose_columns(options, model, file.names)
        reader = Reader(file, columns, options.missing, options.decimal)
        progress, missing = find_progress(tables_of(model), reader)
        labels = LabelChecker(options, model.schema.classes)
        for batch in labels(reader.cleaned(reader.raw, missing)):
            batches.append(drop_numbers(batch))
            bar.show("reading", labels.rows, file.fraction())
    if not labels.kept:
        raise ValueError("the file has no row with a label")
    whole = pa.concat_batches(batches)
    batches.clear()  # so that the rows are not held three times
    *X, y = pa.table(Encoder(columns)(whole)).columns
    names = model.schema.names or [str(j) for j in range(len(X))]
    return WholeFile(pa.table(X, names), y, progress.rows)
