"""`mcdiarmid verify`: make the test behind each of a saved model's splits again."""

from pathlib import Path
from typing import Annotated

import typer

_MEANINGS = {
    "real gain": "certified to have real gain",
    "gap": "by a gap above epsilon, which is not the certified guarantee",
    "tie-break": "by the tie-break, which is no evidence of any gain",
}


def verify(
    model: Annotated[Path, typer.Argument(help="A model saved by `fit --model`, or from Python.")],
) -> None:
    """Check every certificate again from its counts. Exits with 1 if any fails."""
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
    for reason, count in verdict.reasons.most_common():
        near = f", and to be within {settings.tolerance:g} of the best" if settings.near_best else ""
        print(f"  {count:,} {_MEANINGS[reason]}{near}")
    if verdict.ok and verdict.spent:
        print(f"Their levels sum to {verdict.spent:.3g}, of delta = {settings.delta:g}.")
    if not verdict.ok:
        raise typer.Exit(1)
