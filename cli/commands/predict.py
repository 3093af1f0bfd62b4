"""`mcdiarmid predict`: a saved model's answer for each row of a file, as CSV."""

import sys
import warnings
from pathlib import Path
from typing import Annotated, Any

import typer

from .. import stop
from . import options


@stop.handling_signals()
def predict(
    model: Annotated[Path, typer.Argument(help="A model saved by `fit --model`, or from Python.")],
    file: options.File,
    proba: Annotated[bool, typer.Option("--proba", help="Add each class's probability.")] = False,
    class_weight: options.ClassWeight = None,
    ignore: options.Ignore = None,
    missing: options.Missing = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = "utf-8",
    header: options.Header = None,
) -> None:
    """Predict each row of a file. Prints CSV: a header, then one line for each row, in order."""
    import pyarrow as pa

    from ...tree.learner import Learner
    from .. import answers
    from ..progress import ProgressBar
    from ..reading.arrow_tools import spare_pandas, up_to_fault
    from ..reading.formats import open_data_file
    from ..reading.known_values import KnownValues, encoded
    from ..reading.model_notes import model_columns, remembered
    from ..reading.pipes import is_pipe
    from ..reading.reader import Reader

    spare_pandas()
    tree = Learner.load(model)
    schema = tree.schema
    if not tree.rows:
        raise ValueError(f"{model} has learned nothing, so it has no class to predict")
    if class_weight:
        weights = answers.class_weight(class_weight, schema.classes)
        if complaint := answers.unknown_labels(weights, schema.classes):
            raise ValueError(complaint)
        tree.class_weight = weights
    cells = answers.ClassCells(schema.classes)
    heading = (",".join(["prediction", *(cells.heading if proba else [])]) + "\n").encode()

    def lines(batch: pa.RecordBatch) -> Any:
        if not proba:
            return answers.as_bytes(cells.labels(tree.predict(batch)))
        found = tree.probabilities(batch)
        return answers.as_bytes(
            answers.joined([cells.labels(answers.likeliest(found)), *cells.probabilities(found)])
        )

    if is_pipe(file):  # load the machine code now, and not while the first row waits
        names = schema.names or [str(j) for j in range(len(schema.attributes))]
        lines(pa.record_batch([pa.nulls(1)] * len(names), names))
        stop.defer()
    with ProgressBar() as bar, open_data_file(file, schema.names or (), encoding, header) as table:
        columns = model_columns(table, tree, table.names.find_all(ignore or [], "--ignore"))
        if (
            header is None
            and schema.names is None
            and not table.typed
            and any(column.name in column.known and not column.name.isdigit() for column in columns)
        ):
            raise ValueError("the first line could be a header or data; pass --header or --no-header")
        for column in columns:  # one in which the model has met no value may hold anything
            column.categorical = column.categorical is not False
        # Where the file has no other column to show that a row is blank, every value of it is missing.
        keep_blank = len(columns) == len(table.names.all)
        reader = Reader(
            table, columns, [*remembered(tree, "missing", []), *(missing or [])], decimal, keep_blank
        )
        coders = [
            KnownValues(column.name, column.known) if column.categorical else None for column in columns
        ]
        rows = 0
        _write(heading)
        try:
            for batch in table.source.ahead(up_to_fault(lambda clean: encoded(clean, coders), reader)):
                _write(lines(batch))
                rows += len(batch)
                if not sys.stdout.isatty():
                    bar.show("predicting", rows, table.fraction())
        except ValueError:
            warnings.warn(f"up to the error, {rows:,} rows are answered", stacklevel=1)
            raise


def _write(data: Any) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()
