"""`mcdiarmid verify`: make the test behind each of a saved model's splits again."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from . import options
from .certify import SkipUnlabelled, Target

if TYPE_CHECKING:
    from ...proofs_check.certificates import Verdict
    from ...tree.learner import Learner
    from ..labelled import Labelled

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
_RECOUNTED = (
    "The rows give the same counts. Rivals, votes and alarms were NOT replayed, "
    "as the model is from release 0.1 or gained columns on the way."
)
_UNREPLAYED = (
    "An honest model also fails --data if its memory limit was raised, or if Python's `fit` shuffled "
    "without a whole-number seed, or was followed by more rows."
)


def verify(
    model: Annotated[Path, typer.Argument(help="A model saved by `fit --model`, or from Python.")],
    data: Annotated[
        str | None, typer.Option(metavar="FILE", help="All the rows that it learned, to count them again.")
    ] = None,
    target: Target = None,
    skip_unlabelled: SkipUnlabelled = False,
    ignore: options.Ignore = None,
    missing: options.Missing = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = "utf-8",
    header: options.Header = None,
) -> None:
    """Check every certificate and drift alarm again from its counts. Exits with 1 if any fails."""
    from ...proofs_check import certificates
    from ...tree.learner import Learner

    tree = Learner.load(model)
    settings, verdict = tree.settings, certificates.verify(tree)
    if settings.rule is None:
        print("Nothing to verify: DTFS as published makes no test, so its splits have no certificates.")
        return
    replayed = verdict.ok and data is not None
    if replayed and data is not None:
        from ..labelled import read_labelled

        if reason := _unreplayable(tree):
            raise ValueError(f"the model {reason}, which --data cannot replay; it passes without --data")
        reading = ignore, missing, decimal, encoding, header, skip_unlabelled
        verdict = _replayed(tree, read_labelled(tree, data, target, *reading))
    for node, fault in verdict.faults:
        print(f"FAILED  {'the model' if node is None else f'node {node}'}: {fault}")
    print(f"{verdict.reasons.total():,} of {verdict.splits:,} splits verified.")
    near = f" and to be within {settings.tolerance:g} of the best" if settings.near_best else ""
    for promise, count in verdict.promises.most_common():
        shuffled = promise == "none" and settings.rule == "certified"
        print(f"  {count:,} {_SHUFFLED if shuffled else _MEANINGS[promise].format(near)}")
    if alarms := len(tree.changes()):
        print(f"{verdict.alarms:,} of {alarms:,} drift alarms verified.")
    if replayed:
        print(_UNREPLAYED if not verdict.ok else _RELEARNED if verdict.relearned else _RECOUNTED)
    elif verdict.ok and verdict.splits:
        print(f"{verdict.unbound:,} {_UNBOUND}\n{_ALONE}" if verdict.unbound else _ALONE)
    if not verdict.ok:
        raise typer.Exit(1)


def _unreplayable(tree: "Learner") -> str | None:
    """What its notes show that no replay can follow."""
    from ..training.history import tables_of

    if tree.notes.get("on_cluster"):
        return "was learned on a cluster"
    if tree.notes.get("inexact_at", tree.rows) != tree.rows:
        return "went on from a save that was not exact"
    if any(t.seed is not None and (t.seed >= 2**32 or t.rows != tree.rows) for t in tables_of(tree)):
        return "was shuffled in one of several runs"
    return None


def _replayed(tree: "Learner", data: "Labelled") -> "Verdict":
    """The verdict on these rows, in the order in which the model's notes say that it learned them."""
    import numpy as np
    import pyarrow as pa

    from ...proofs_check.certificates import verify
    from ..training.shuffle import shuffled

    (X, y, progress), estimator = data, tree.notes.get("estimator")
    if len(y) < tree.rows:
        raise ValueError(f"the model has learned {tree.rows:,} rows, but the file has only {len(y):,}")
    if progress.seed is not None:
        numbers = pa.record_batch([np.arange(progress.base.rows or len(y))], ["row"])
        batches = shuffled([numbers], progress.seed, progress.spawn_key)
        order = np.concatenate([batch[0] for batch in batches])[: tree.rows]
        learned = np.sort(order)
        return verify(tree, X.take(learned), y.take(learned), learned.searchsorted(order))
    orders: list[np.ndarray | None] = [None]
    if (
        isinstance(estimator, dict)
        and estimator.get("shuffle")
        and type(estimator.get("random_state")) is int
    ):
        # Its notes do not say whether `fit` was used, which shuffles, or `partial_fit`.
        orders.append(np.random.default_rng(estimator["random_state"]).permutation(tree.rows))
    verdicts = [verify(tree, X[: tree.rows], y[: tree.rows], order) for order in orders]
    return min(verdicts, key=lambda verdict: len(verdict.faults))
