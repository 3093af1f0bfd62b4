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
    from .. import predicting
    from ..class_weights import read_weights, unknown_labels
    from ..reading.arrow_tools import spare_pandas
    from ..reading.formats import open_data_file
    from ..reading.pipes import is_pipe

    spare_pandas()
    tree = Learner.load(model)
    if not tree.rows:
        raise ValueError(f"{model} has learned nothing, so it has no class to predict")
    if class_weight:
        tree.class_weight = read_weights(options.items(class_weight), tree.schema.classes)
        if complaint := unknown_labels(tree.class_weight, tree.schema.classes):
            raise ValueError(complaint)
    if is_pipe(file):
        predicting.warm_up(tree)
        stop.defer()
    with open_data_file(file, tree.schema.names or (), encoding, header) as data:
        columns = predicting.columns_to_read(tree, data, ignore, header)
        predicting.write_answers(tree, data, columns, missing, decimal, proba)
