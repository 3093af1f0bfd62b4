"""How a run of `fit` went, as JSON or as text."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ...tree.learner import Learner
from ..reading.known_values import label_text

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


@dataclass
class Result:
    model: Learner
    new_rows: int
    unlabelled_rows: int | None
    figures: dict[str, Any]  # the scores, and a cluster's traffic
    finished: bool
    seconds: float
    seed: int | None
    saved: Path | None

    def outcome(self) -> str:
        """What became of the rows of a run that did not finish."""
        new = "new " if self.new_rows < self.model.rows else ""
        saved = f"saved in {self.saved}" if self.saved else "not saved, for want of --model"
        return f"the {self.new_rows:,} {new}rows learned are {saved}"

    def to_data(self) -> dict[str, Any]:
        model, schema = self.model, self.model.schema
        root = model.pending()[0] if model.n_nodes == 1 else None
        kinds = list(zip(schema.names or range(len(schema.categorical)), schema.categorical, strict=True))
        return {
            "rows": model.rows,
            "new_rows": self.new_rows,
            "unlabelled_rows": self.unlabelled_rows,
            "nodes": model.n_nodes,
            "changes": [asdict(change) for change in model.changes()],
            "dependent": model.dependent,
            **self.figures,
            "finished": self.finished,
            "seconds": self.seconds,
            "rows_per_second": self.new_rows / self.seconds,
            "classes": [label_text(label) for label in schema.classes],
            "numeric": [name for name, categorical in kinds if not categorical],
            "categorical": [name for name, categorical in kinds if categorical],
            "seed": self.seed,
            "no_split": root and str(root),
            "needs": root and root.needs,
            "model": self.saved and str(self.saved),
        }

    def to_text(self) -> str:
        data = self.to_data()
        no_split = data["no_split"] and f"The tree has not split: {data['no_split']}."
        return "\n\n".join(filter(None, [_summary(data), _scores(data), no_split]))


def _summary(result: dict[str, Any]) -> str:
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
    return "\n".join(f"{name:<9} {value}" for name, value in lines.items() if value)


def _scores(result: dict[str, Any]) -> str:
    """A table of the figures, each above its baselines."""
    if result["accuracy"] is None:
        return ""
    rows, window = result["scored_rows"], result["window"]
    columns = {f"{rows:,} rows" if rows else "a sample": result}
    if window and window["scored_rows"] < rows:
        columns[f"latest {window['scored_rows']:,}"] = window
    lines = [["Test-then-train, on", *columns]]
    for key, (name, form) in _FIGURES.items():
        if result[key] is not None:
            cells = ["-" if column[key] is None else format(column[key], form) for column in columns.values()]
            lines.append([name, *cells])
    return "\n".join(f"{name:<28}" + "".join(f"{cell:>20}" for cell in cells) for name, *cells in lines)
