"""`mcdiarmid fit`: learn a tree from a file, and say how it went."""

import json
import sys
import warnings
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from .. import stop
from ..reading.pipes import is_pipe
from ..writing import write
from . import options

if TYPE_CHECKING:
    from ..training.run import TrainingRun


def _option(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=help, show_default=False)


@stop.handling_signals(otherwise="stopped before any new row was learned, so nothing is saved")
def fit(
    file: options.File,
    target: Annotated[str | None, _option("COLUMN", "The column of labels.")] = None,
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
    categorical: Annotated[
        list[str] | None, _option("COLUMNS", "Read these as categories; or `all`.")
    ] = None,
    ignore: options.Ignore = None,
    classes: Annotated[list[str] | None, _option("LABELS", "Every label that the data can hold.")] = None,
    class_weight: options.ClassWeight = None,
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
    as_json: Annotated[bool, Option("--json", help="Print the result as JSON.")] = False,
    skip_unlabelled: Annotated[
        bool, Option("--skip-unlabelled", help="Leave out rows with no label.")
    ] = False,
    missing: options.Missing = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = "utf-8",
    header: options.Header = None,
) -> None:
    """Learn a tree from a file, predicting each row before it is learned."""
    if piped := is_pipe(file):
        stop.defer()
    from .. import answers
    from ..reading.arrow_tools import spare_pandas
    from ..training.outputs import Outputs
    from ..training.run import TrainingRun
    from ..training.training_stream import FitRequest, open_training_stream

    spare_pandas()
    given = {"learner": learner, "rule": rule, "criterion": criterion, "delta": delta, "tolerance": tolerance}
    given |= {"leaves": leaves, "adapt": adapt, "s": s, "max_memory_mb": max_memory_mb}
    outputs = Outputs(file, model, checkpoint, resume, {"--curve": curve, "--predictions": predictions})
    tree = outputs.starting_model({name: value for name, value in given.items() if value is not None})
    request = FitRequest(
        file,
        target,
        categorical=categorical or [],
        ignore=ignore or [],
        classes=classes or [],
        missing=missing or [],
        decimal=decimal,
        encoding=encoding,
        header=header,
        skip_unlabelled=skip_unlabelled,
        seed=None if in_order or file == "-" else seed,
        must_continue=outputs.start is not None and outputs.start != resume and not piped,
        numbered=predictions is not None,
    )

    if class_weight:
        tree.class_weight = answers.class_weight(class_weight, tree.schema.classes)
    training = TrainingRun(tree, outputs, curve, predictions, report_every)
    if scheduler is None:
        with open_training_stream(request, tree, training.draft) as stream:
            training.run(stream)
        result = _result(training, stream.labels.skipped)
    else:
        from ..training.cluster import learn_on_cluster

        others = {"--checkpoint": checkpoint, "--curve": curve}
        others |= {"--predictions": predictions, "--report-every": report_every}
        extras = learn_on_cluster(scheduler, request, training, outputs, others)
        result = _result(training, 0) | extras
    if complaint := answers.unknown_labels(training.model.class_weight, training.model.schema.classes):
        warnings.warn(complaint, stacklevel=1)
    if not training.finished:
        warnings.warn(f"stopped early; {training.outcome()}", stacklevel=1)
    write(sys.stdout, json.dumps(result) if as_json or report_every else _describe(result))


def _result(training: "TrainingRun", skipped: int) -> dict[str, Any]:
    from ..reading.known_values import label_text

    model, progress = training.model, training.progress
    root = model.pending()[0] if model.n_nodes == 1 else None
    names = model.schema.names or range(len(model.schema.categorical))
    kinds = list(zip(names, model.schema.categorical, strict=True))
    return {
        "rows": model.rows,
        "new_rows": training.rows,
        "unlabelled_rows": skipped,
        "nodes": model.n_nodes,
        "changes": [asdict(change) for change in model.changes()],
        "dependent": model.dependent,
        **training.figures(),
        "finished": training.finished,
        "seconds": training.seconds,
        "rows_per_second": training.rows / training.seconds,
        "classes": [label_text(label) for label in model.schema.classes],
        "numeric": [name for name, categorical in kinds if not categorical],
        "categorical": [name for name, categorical in kinds if categorical],
        "seed": progress.seed and progress.seed % 2**32,
        "no_split": root and str(root),
        "needs": root and root.needs,
        "model": training.saved and str(training.saved),
    }


def _describe(result: dict[str, Any]) -> str:
    order = "in order" if result["seed"] is None else f"shuffled with seed {result['seed']}"
    new = "" if result["new_rows"] == result["rows"] else f" ({result['new_rows']:,} new)"
    changes = result["changes"]
    lines = {
        "rows": f"{result['rows']:,}{new}, {order}",
        "left out": result["unlabelled_rows"] and f"{result['unlabelled_rows']:,} rows with no label",
        "columns": f"{len(result['numeric']):,} numeric, {len(result['categorical']):,} categorical",
        "classes": f"{len(result['classes']):,}",
        "nodes": f"{result['nodes']:,}",
        "splits": result["dependent"] and "not certified: dependent rows were shuffled; see --in-order",
        "changes": changes and f"{len(changes):,}, the latest at row {changes[-1]['row']:,}",
        "cluster": "steps" in result
        and f"{result['steps']:,} steps, {result['bytes_moved'] / 1e6:,.1f} MB moved",
        "speed": f"{result['rows_per_second']:,.0f} rows/s ({result['seconds']:.2f} s, reading included)",
        "saved": result["model"],
    }
    text = "\n".join(f"{name:<9} {value}" for name, value in lines.items() if value) + _table(result)
    return f"{text}\n\nThe tree has not split: {result['no_split']}." if result["no_split"] else text


_FIGURES = {  # each key's name and format
    "accuracy": ("accuracy", ".2%"),
    "majority_baseline": ("  always the commonest label", ".2%"),
    "last_label_baseline": ("  always the last label", ".2%"),
    "balanced_accuracy": ("balanced accuracy", ".2%"),
    "balanced_baseline": ("  always one label", ".2%"),
    "log_loss": ("log loss, lower is better", ".4f"),
    "log_loss_baseline": ("  the labels' shares alone", ".4f"),
    "auc": ("AUC, 0.5 by chance", ".4f"),
}


def _table(result: dict[str, Any]) -> str:
    """The figures, each above its baselines."""
    rows, window = result["scored_rows"], result["window"]
    if result["accuracy"] is None:
        return ""
    columns = {f"{rows:,} rows" if rows else "a sample": result}
    if window and window["scored_rows"] < rows:
        columns[f"latest {window['scored_rows']:,}"] = window
    lines = [["Test-then-train, on", *columns]]
    for key, (name, form) in _FIGURES.items():
        if result[key] is not None:
            lines.append(
                [name, *("-" if one[key] is None else format(one[key], form) for one in columns.values())]
            )
    return "\n" + "".join(
        f"\n{name:<28}" + "".join(f"{cell:>20}" for cell in cells) for name, *cells in lines
    )
