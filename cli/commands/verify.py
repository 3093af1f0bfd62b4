"""`mcdiarmid verify`: make the test behind each of a saved model's splits again."""

from pathlib import Path
from typing import Annotated

import typer

_MEANINGS = {  # by promise
    "independent": "certified to have real gain{}, if the rows are independent",
    "dependent": "certified to have real gain{}, if the rows are independent, and they passed the swap test",
    "one test": "by a gap above epsilon, which is not the certified guarantee",
    "none": "by the tie-break, which is no evidence of any gain",
}
_SHUFFLED = "NOT certified: the labels depended on their past, and shuffling hid that. Fit with --in-order"


def verify(
    model: Annotated[Path, typer.Argument(help="A model saved by `fit --model`, or from Python.")],
) -> None:
    """Check every certificate and drift alarm again from its counts. Exits with 1 if any fails."""
    from ...proofs_check import certificates
    from ...tree.learner import Learner

    tree = Learner.load(model)
    settings, verdict = tree.settings, certificates.verify(tree)
    if settings.rule is None:
        print("Nothing to verify: DTFS as published makes no test, so its splits have no certificates.")
        return
    for node, fault in verdict.faults:
        print(f"FAILED  {'the model' if node is None else f'node {node}'}: {fault}")
    print(f"{verdict.reasons.total():,} of {verdict.splits:,} splits verified.")
    near = f" and to be within {settings.tolerance:g} of the best" if settings.near_best else ""
    for promise, count in verdict.promises.most_common():
        shuffled = promise == "none" and settings.rule == "certified"
        print(f"  {count:,} {_SHUFFLED if shuffled else _MEANINGS[promise].format(near)}")
    if verdict.ok and verdict.spent and not verdict.promises["none"]:
        print(f"Their levels sum to {verdict.spent:.3g}, of delta = {settings.delta:g}.")
    if alarms := len(tree.changes()):
        print(f"{verdict.alarms:,} of {alarms:,} drift alarms verified.")
    if not verdict.ok:
        raise typer.Exit(1)
