"""`mcdiarmid fit`: learn a tree from a file, and say how it went."""

import json
import sys
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from .. import stop
from ..reading.pipes import is_pipe
from ..writing import write
from . import options


def _option(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=help, show_default=False)


@stop.handling_signals(otherwise="stopped before any new row was learned, so nothing is saved")
def fit(
    file: options.File,
    *,
    target: options.Target = "",
    model: Annotated[Path | None, _option("FILE", "Save the model here.")] = None,
    learner: Annotated[str | None, _option("NAME", "mcdiarmid (default) or dtfs.")] = None,
    rule: Annotated[
        str | None,
        _option("NAME", "certified (default), paper, sharp or hoeffding. DTFS has none by default."),
    ] = None,
    criterion: Annotated[str | None, _option("NAME", "gini (default) or gain.")] = None,
    delta: Annotated[float | None, _option("P", "The chance of error allowed (default 0.01).")] = None,
    tolerance: Annotated[
        float | None,
        _option("GAP", "certified: how near the best a split must be. Other rules: the tie-break."),
    ] = None,
    leaves: Annotated[str | None, _option("NAME", "bayes (default), recent or majority.")] = None,
    adapt: Annotated[
        bool | None, Option("--adapt/--no-adapt", help="Follow drift in rows that are in order (default).")
    ] = None,
    s: Annotated[
        int | None, Option("--s", metavar="N", help="DTFS: examples a leaf keeps (default 100).")
    ] = None,
    max_memory_mb: Annotated[float | None, _option("MB", "The tree's memory limit (default 1024).")] = None,
    categorical: Annotated[list[str], options.repeated("COLUMNS", "Read these as categories; or `all`.")],
    ignore: options.Ignore,
    classes: Annotated[list[str], options.repeated("LABELS", "Every label that the data can hold.")],
    class_weight: options.ClassWeight,
    in_order: Annotated[bool, Option("--in-order", help="Keep the file's order; do not shuffle.")] = False,
    seed: Annotated[int, Option(metavar="N", min=0, max=2**32 - 1, help="The seed of the shuffle.")] = 0,
    resume: Annotated[Path | None, _option("MODEL", "Continue this saved model.")] = None,
    checkpoint: Annotated[
        Path | None, _option("FILE", "Save here every few seconds. The same command continues from it.")
    ] = None,
    curve: Annotated[Path | None, _option("FILE", "Draw the learning curve to a .png, .svg or .pdf.")] = None,
    predictions: Annotated[
        Path | None, _option("FILE", "Write each row's answer from before it was learned, as CSV.")
    ] = None,
    report_every: Annotated[
        int | None,
        Option(metavar="N", min=1, help="Print the figures every N rows, as JSON. Implies --json."),
    ] = None,
    scheduler: Annotated[
        str | None, _option("ADDRESS", "Learn a folder of Parquet files on this Dask cluster.")
    ] = None,
    as_json: options.Json = False,
    skip_unlabelled: options.SkipUnlabelled = False,
    missing: options.Missing,
    decimal: options.Decimal = None,
    encoding: options.Encoding = "utf-8",
    header: options.Header = None,
) -> None:
    """Learn a tree from a file, predicting each row before it is learned."""
    if piped := is_pipe(file):
        stop.defer()
    from ..class_weights import read_weights, unknown_labels
    from ..reading.arrow_tools import avoid_pandas
    from ..reading.columns import ReadOptions
    from ..training.model_files import ModelFiles
    from ..training.outputs import Outputs
    from ..training.run import learn_file

    avoid_pandas()
    files = ModelFiles(model, checkpoint, resume, piped)
    outputs = Outputs(file, files, curve, predictions, report_every)
    given = {"learner": learner, "rule": rule, "criterion": criterion, "delta": delta, "tolerance": tolerance}
    given |= {"leaves": leaves, "adapt": adapt, "s": s, "max_memory_mb": max_memory_mb}
    tree = files.starting_model({name: value for name, value in given.items() if value is not None})
    if class_weight:
        tree.class_weight = read_weights(options.items(class_weight), tree.schema.classes)
    data = ReadOptions(file, ignore, missing, decimal, encoding, header, target, skip_unlabelled)
    data = replace(data.as_read_by(tree), categorical=categorical, classes=options.items(classes))
    shuffle = None if in_order or file == "-" else seed
    if scheduler is None:
        result = learn_file(tree, data, shuffle, outputs)
    else:
        from ..training.cluster import learn_on_cluster

        result = learn_on_cluster(tree, data, shuffle, outputs, scheduler)
    if complaint := unknown_labels(result.model.class_weight, result.model.schema.classes):
        warnings.warn(complaint, stacklevel=1)
    if not result.finished:
        warnings.warn(f"stopped early; {result.outcome()}", stacklevel=1)
    write(sys.stdout, json.dumps(result.to_data()) if as_json or report_every else result.to_text())
