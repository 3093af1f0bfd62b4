"""The arguments that `fit` and `predict` share: a file, how to read it, and the weights of classes."""

from enum import StrEnum
from typing import Annotated

import typer


class Mark(StrEnum):
    """The decimal mark."""

    point = "point"
    comma = "comma"


File = Annotated[
    str,
    typer.Argument(help="CSV, TSV, JSON Lines, ARFF or Parquet, compressed or not; - for standard input."),
]
Ignore = Annotated[list[str] | None, typer.Option(metavar="COLUMNS", help="Columns to leave out.")]
Missing = Annotated[
    list[str] | None, typer.Option(metavar="TEXT", help="A further spelling of a missing value. Repeatable.")
]
Decimal = Annotated[Mark | None, typer.Option(help="The decimal mark, where the file leaves it in doubt.")]
Encoding = Annotated[str, typer.Option(metavar="NAME", help="The text encoding, such as cp1252 or utf-16.")]
ClassWeight = Annotated[
    list[str] | None,
    typer.Option(
        metavar="WEIGHTS", help="balanced, none, or LABEL=WEIGHT,...: moves answers, never a split."
    ),
]
Header = Annotated[
    bool | None,
    typer.Option("--header/--no-header", help="Without a header, a CSV's columns are named 1, 2, 3 ..."),
]
