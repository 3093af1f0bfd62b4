"""`mcdiarmid certify`: bound each split of a saved model on rows that it has not learned."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from . import options

if TYPE_CHECKING:
    from ...tree.views.quality import Quality


def certify(
    model: Annotated[Path, Argument(help="A saved model. The results are added to it.")],
    file: options.File,
    *,
    target: options.Target = "",
    as_json: options.Json = False,
    skip_unlabelled: options.SkipUnlabelled = False,
    ignore: options.Ignore,
    missing: options.Missing,
    decimal: options.Decimal = None,
    encoding: options.Encoding = "utf-8",
    header: options.Header = None,
) -> None:
    """Bound each split's true gain, and how far it is from the best, on rows that were not learned."""
    from ...tree.certification.holdout import require_certifiable
    from ...tree.learner import Learner
    from ..reading.arrow_tools import avoid_pandas
    from ..reading.columns import ReadOptions
    from ..whole_file import read_whole

    avoid_pandas()
    tree = Learner.load(model)
    require_certifiable(tree.view())
    data = ReadOptions(file, ignore, missing, decimal, encoding, header, target, skip_unlabelled)
    X, y, learned = read_whole(data, tree)
    if learned:
        raise ValueError(f"the model has learned {learned:,} of this file's rows; only others can certify it")
    before = tree.holdout
    found = tree.certify(X, y)
    if any(before[name] is not array for name, array in tree.holdout.items()):
        tree.save(model, exact=True)  # so that the file keeps all that it held, which is no more
    if as_json:
        print(json.dumps([asdict(q) | {"beaten": q.beaten} for q in found]))
    elif not any(q.n for q in found):
        print("The tree has no split." if tree.n_nodes == 1 else "No row has been counted.")
    else:
        _print_qualities(found, tree.settings.delta)


def _print_qualities(found: "list[Quality]", delta: float) -> None:
    from ...tree.views.spelling import counted, percent, title

    for q in found:
        print(f"#{q.node} {title(q.feature)}: {q}")
    for gap in 0.05, 0.01:
        near = [q.n for q in found if q.shortfall <= gap]
        traffic = percent(sum(near) / sum(q.n for q in found))
        splits = f"{len(near):,} of {counted(len(found), 'split')}"
        print(f"Within {gap} of the best: {splits}, with {traffic} of the traffic.")
    print(f"Proved not the best: {sum(q.beaten for q in found):,}.")
    print(f"If the rows are i.i.d., all this holds with probability {1 - delta:.12g}.")
