"""`mcdiarmid verify`: make the test behind each of a saved model's splits again."""

from typing import TYPE_CHECKING, Annotated

import typer

from . import options

if TYPE_CHECKING:
    from ...proofs_check.certificates import Verdict
    from ...tree.learner import Learner

REJECTED, NOT_REPLAYED = 1, 3  # exit statuses
_MEANINGS = {  # by promise
    "independent": "certified to have real gain{}, if the rows are independent",
    "dependent": "certified to have real gain{}, if the rows are independent, and they passed the swap test",
    "one test": "by a gap above epsilon, which is not the certified guarantee",
    "none": "by the tie-break, which is no evidence of any gain",
}
_SHUFFLED = "NOT certified: the labels depended on their past, and shuffling hid that. Fit with --in-order"
_UNBOUND = (
    "of the certificates have no checksum, as in files of release 0.1: only --data ties them to their splits."
)
_ALONE = (
    "The file agrees with itself. Whether its counts are true takes the rows that it learned: see --data."
)
_RELEARNED = (
    "The rows give the same counts, and learning them again gives the same splits, alarms and predictions."
)


def verify(
    model: options.Model,
    *,
    data: Annotated[
        str | None, typer.Option(metavar="FILE", help="All the rows that it learned, to count them again.")
    ] = None,
    target: options.Target = "",
    skip_unlabelled: options.SkipUnlabelled = False,
    ignore: options.Ignore,
    missing: options.Missing,
    decimal: options.Decimal = None,
    encoding: options.Encoding = "utf-8",
    header: options.Header = None,
) -> None:
    """Check every certificate and drift alarm again. Exits with 1 if any fails, 3 if --data cannot tell."""
    from ...proofs_check import certificates
    from ...tree.learner import Learner

    tree = Learner.load(model)
    if tree.settings.rule is None:
        print("Nothing to verify: DTFS as published makes no test, so its splits have no certificates.")
        raise typer.Exit(0 if data is None else NOT_REPLAYED)
    verdict = certificates.verify(tree)
    if verdict.ok and data is not None:
        from ...proofs_check.replay import CannotReplay
        from ..reading.columns import ReadOptions
        from ..replay import replay

        rows = ReadOptions(data, ignore, missing, decimal, encoding, header, target, skip_unlabelled)
        try:
            verdict = replay(tree, rows)
        except CannotReplay as reason:
            print(f"NOT REPLAYED  {reason}.")
            print("Its file agrees with itself, and is neither confirmed nor rejected by the rows.")
            raise typer.Exit(NOT_REPLAYED) from None
    _print_verdict(verdict, tree)
    if not verdict.ok:
        raise typer.Exit(REJECTED)
    if verdict.relearned:
        print(_RELEARNED)
    elif verdict.splits:
        print(f"{verdict.unbound:,} {_UNBOUND}\n{_ALONE}" if verdict.unbound else _ALONE)


def _print_verdict(verdict: "Verdict", tree: "Learner") -> None:
    settings = tree.settings
    for node, fault in verdict.faults:
        print(f"FAILED  {'the model' if node is None else f'node {node}'}: {fault}")
    print(f"{verdict.reasons.total():,} of {verdict.splits:,} splits verified.")
    near = f" and to be within {settings.tolerance:g} of the best" if settings.near_best else ""
    for promise, count in verdict.promises.most_common():
        shuffled = promise == "none" and settings.rule == "certified"
        print(f"  {count:,} {_SHUFFLED if shuffled else _MEANINGS[promise].format(near)}")
    if alarms := len(tree.changes()):
        print(f"{verdict.alarms:,} of {alarms:,} drift alarms verified.")
