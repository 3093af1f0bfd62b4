"""The arguments that several commands share."""

import csv
from pathlib import Path
from typing import Annotated, Any, Literal

import typer


def repeated(metavar: str, help: str) -> Any:
    """An option that may be given any number of times."""
    return typer.Option(metavar=metavar, help=help, default_factory=list, show_default=False)


def items(given: list[str]) -> list[str]:
    """Those of a repeated option, which commas may also separate. Double quotes protect a comma."""
    return [item.strip() for row in csv.reader(given, skipinitialspace=True) for item in row]


Model = Annotated[Path, typer.Argument(help="A model saved by `fit --model`, or from Python.")]
File = Annotated[
    str,
    typer.Argument(help="CSV, TSV, JSON Lines, ARFF or Parquet, compressed or not; - for standard input."),
]
Target = Annotated[
    str,
    typer.Option(metavar="COLUMN", show_default=False, help="The column of labels. A model remembers it."),
]
Ignore = Annotated[list[str], repeated("COLUMNS", "Columns to leave out.")]
Missing = Annotated[list[str], repeated("TEXT", "A further spelling of a missing value. Repeatable.")]
SkipUnlabelled = Annotated[bool, typer.Option("--skip-unlabelled", help="Leave out rows with no label.")]
Decimal = Annotated[
    Literal["point", "comma"] | None,
    typer.Option(help="The decimal mark, where the file leaves it in doubt."),
]
Encoding = Annotated[str, typer.Option(metavar="NAME", help="The text encoding, such as cp1252 or utf-16.")]
Header = Annotated[
    bool | None,
    typer.Option("--header/--no-header", help="Without a header, a CSV's columns are named 1, 2, 3 ..."),
]
ClassWeight = Annotated[
    list[str], repeated("WEIGHTS", "balanced, none, or LABEL=WEIGHT,...: moves answers, never a split.")
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
