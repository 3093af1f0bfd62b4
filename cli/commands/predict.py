"""`mcdiarmid predict`: a saved model's answer for each row of a file, as CSV."""

from typing import Annotated

import typer

from .. import stop
from . import options


@stop.handling_signals()
def predict(
    model: options.Model,
    file: options.File,
    *,
    proba: Annotated[bool, typer.Option("--proba", help="Add each class's probability.")] = False,
    class_weight: options.ClassWeight,
    ignore: options.Ignore,
    missing: options.Missing,
    decimal: options.Decimal = None,
    encoding: options.Encoding = "utf-8",
    header: options.Header = None,
) -> None:
    """Predict each row of a file. Prints CSV: a header, then one line for each row, in order."""
    from ...tree.learner import Learner
    from ..class_weights import read_weights, unknown_labels
    from ..predicting import predict_file
    from ..reading.arrow_tools import avoid_pandas
    from ..reading.columns import ReadOptions

    avoid_pandas()
    tree = Learner.load(model)
    if not tree.rows:
        raise ValueError(f"{model} has learned nothing, so it has no class to predict")
    if class_weight:
        tree.class_weight = read_weights(options.items(class_weight), tree.schema.classes)
        if complaint := unknown_labels(tree.class_weight, tree.schema.classes):
            raise ValueError(complaint)
    predict_file(tree, ReadOptions(file, ignore, missing, decimal, encoding, header), proba)
