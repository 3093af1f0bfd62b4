"""`mcdiarmid predict`: a saved model's answer for each row of a file, as CSV."""

import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from . import options


def predict(
    model: Annotated[Path, typer.Argument(help="A model saved by `fit --model`, or from Python.")],
    file: options.File,
    proba: Annotated[bool, typer.Option("--proba", help="Add each class's probability.")] = False,
    ignore: options.Ignore = None,
    missing: options.Missing = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = "utf-8",
    header: options.Header = None,
) -> None:
    """Predict each row of a file. Prints CSV: a header, then one line for each row, in order."""
    import pyarrow as pa

    from ...tree.learner import Learner
    from ..progress import ProgressBar
    from ..reading.arrow_tools import pc, spare_pandas
    from ..reading.formats import open_data_file
    from ..reading.known_values import KnownValues, encoded, label_text
    from ..reading.model_notes import model_columns, remembered
    from ..reading.reader import Reader

    spare_pandas()
    tree = Learner.load(model)
    schema = tree.schema
    if not tree.rows:
        raise ValueError(f"{model} has learned nothing, so it has no class to predict")
    texts = [label_text(label) for label in schema.classes]
    labels = pa.array([cell(text) for text in texts])
    order = sorted(range(len(texts)), key=schema.classes.__getitem__)  # as `classes_` is
    heading = ["prediction", *(cell(f"p({texts[code]})") for code in order if proba)]

    with ProgressBar() as bar, open_data_file(file, schema.names or (), encoding, header) as table:
        columns = model_columns(table, tree, table.names.find_all(ignore or [], "--ignore"))
        if (
            header is None
            and schema.names is None
            and not table.typed
            and any(column.name in column.known and not column.name.isdigit() for column in columns)
        ):
            raise ValueError("the first line could be a header or data; pass --header or --no-header")
        # Where the file has no other column to show that a row is blank, every value of it is missing.
        keep_blank = len(columns) == len(table.names.all)
        reader = Reader(
            table, columns, [*remembered(tree, "missing", []), *(missing or [])], decimal, keep_blank
        )
        coders = [
            KnownValues(column.name, column.known) if column.categorical else None for column in columns
        ]
        rows = 0
        for batch in table.source.ahead(encoded(batch, coders) for batch in reader):
            fields = [labels.take(tree.predict(batch))]
            if proba:
                fields += [
                    pa.array(column).cast(pa.string()) for column in tree.probabilities(batch).T[order]
                ]
            lines = pc.binary_join_element_wise(*fields, ",").to_pylist()
            _write(lines if rows else [",".join(heading), *lines])
            rows += len(batch)
            if not sys.stdout.isatty():
                bar.show("predicting", rows, table.fraction())
        if not rows:
            _write([",".join(heading)])


def cell(text: str) -> str:
    """Text as a CSV cell. An apostrophe goes before anything that a spreadsheet would run as a formula."""
    if re.match(r"\s*[-+=@]", text) and not re.fullmatch(r"[-+]+|[-+][\d.,]+([eE][-+]?\d+)?", text):
        text = f"'{text}"
    text = re.sub(r"(?<=[;\t])(?=\s*[-+=@])", "'", text)  # where a spreadsheet set for semicolons would cut
    return '"' + text.replace('"', '""') + '"' if re.search(r'[",\r\n]|^$', text) else text


def _write(lines: list[str]) -> None:
    """UTF-8, whatever the locale."""
    sys.stdout.buffer.write(("\n".join(lines) + "\n").encode())
    sys.stdout.buffer.flush()
