"""`mcdiarmid fit`: learn a tree from a file, and say how it went."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from . import options

if TYPE_CHECKING:
    from ..training.run import TrainingRun


def _option(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=help, show_default=False)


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
    in_order: Annotated[bool, Option("--in-order", help="Keep the file's order; do not shuffle.")] = False,
    seed: Annotated[int, Option(metavar="N", min=0, max=2**32 - 1, help="The seed of the shuffle.")] = 0,
    resume: Annotated[Path | None, _option("MODEL", "Continue this saved model.")] = None,
    checkpoint: Annotated[
        Path | None, _option("FILE", "Save here every few seconds. The same command continues from it.")
    ] = None,
    curve: Annotated[Path | None, _option("FILE", "Draw the learning curve to a .png, .svg or .pdf.")] = None,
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
    from ..reading.arrow_tools import spare_pandas
    from ..training.outputs import Outputs, starting_model
    from ..training.run import TrainingRun
    from ..training.training_stream import FitRequest, open_training_stream

    spare_pandas()
    given = {"learner": learner, "rule": rule, "criterion": criterion, "delta": delta, "tolerance": tolerance}
    given |= {"leaves": leaves, "adapt": adapt, "s": s, "max_memory_mb": max_memory_mb}
    outputs = Outputs(file, model, checkpoint, resume, curve)
    tree = starting_model(outputs.start, {name: value for name, value in given.items() if value is not None})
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
        seed=None if in_order else seed,
        must_continue=outputs.start is not None and outputs.start != resume,
    )
    training = TrainingRun(tree, outputs, curve)
    if scheduler is None:
        with open_training_stream(request, tree) as stream:
            training.run(stream)
        result = _result(training, stream.labels.skipped)
    else:
        from ..training.cluster import learn_on_cluster

        others = {"--resume": resume, "--checkpoint": checkpoint, "--curve": curve}
        extras = learn_on_cluster(scheduler, request, training, outputs, others)
        result = _result(training, 0) | extras
    print(json.dumps(result) if as_json else _describe(result))
    if training.interrupted:
        sys.stdout.flush()
        raise typer.Exit(130)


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
        "accuracy": progress.right / progress.scored if progress.scored else None,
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
    sampled = ", on a sample" if "steps" in result else ""
    changes = result["changes"]
    lines = {
        "rows": f"{result['rows']:,}{new}, {order}",
        "left out": result["unlabelled_rows"] and f"{result['unlabelled_rows']:,} rows with no label",
        "columns": f"{len(result['numeric']):,} numeric, {len(result['categorical']):,} categorical",
        "classes": f"{len(result['classes']):,}",
        "nodes": f"{result['nodes']:,}",
        "splits": result["dependent"] and "not certified: dependent rows were shuffled; see --in-order",
        "changes": changes and f"{len(changes):,}, the latest at row {changes[-1]['row']:,}",
        "accuracy": result["accuracy"] is not None and f"{result['accuracy']:.2%} (test-then-train{sampled})",
        "cluster": sampled and f"{result['steps']:,} steps, {result['bytes_moved'] / 1e6:,.1f} MB moved",
        "speed": f"{result['rows_per_second']:,.0f} rows/s ({result['seconds']:.2f} s, reading included)",
        "saved": result["model"],
    }
    text = "\n".join(f"{name:<9} {value}" for name, value in lines.items() if value)
    return f"{text}\nThe tree has not split. {result['no_split']}." if result["no_split"] else text
