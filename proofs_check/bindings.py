"""What ties a certificate to its model: the split that is deployed, and the columns that there were."""

import math
from collections.abc import Iterator

from ..tree.certification.checksums import checksums
from ..tree.state.format import NONE, SETS, THRESHOLD
from ..tree.views.evidence import Certificate
from ..tree.views.snapshot import Snapshot


def binding_faults(view: Snapshot) -> Iterator[tuple[int, str]]:
    """Each fault with its node. A split that has never been saved, or only by 0.1, has no checksum."""
    records = (view.members[f"splits.{name}"].tolist() for name in ("cut", "missing", "checksum"))
    for c, due, cut, missing, kept in zip(view.splits, checksums(view).tolist(), *records, strict=True):
        found = [*_deployed(c, view, cut, missing), *_columns(c, view)] if c.tested else []
        if kept and kept != due and not found:
            found.append("the certificate, its split or their names have changed since they were first saved")
        yield from ((c.node, fault) for fault in found)


def _deployed(c: Certificate, view: Snapshot, cut: float, missing: int) -> Iterator[str]:
    """The tree's learner copies each threshold and side for missing values as it splits; 0.1 did not."""
    node = view.nodes[c.node]
    if view.settings.learner == "dtfs" or (missing == NONE and c.test != "exact"):
        return
    if missing != (side := node.missing if node.test in (THRESHOLD, SETS) else None):
        yield f"missing values take branch {side}, but were tested on branch {missing}"
    threshold = node.threshold if node.test == THRESHOLD else math.nan
    if threshold != cut and not (math.isnan(threshold) and math.isnan(cut)):
        yield f"the deployed threshold is {threshold!r}, but the tested one was {cut!r}"


def _columns(c: Certificate, view: Snapshot) -> Iterator[str]:
    """A round shares its level among all columns that had come by then, and each is a rival."""
    if not c.spending:
        return
    since, paid = view.members["columns.since"], c.spending.columns
    most = int((since <= c.spending.round).sum())
    least = len(since) if view.names is None else most - int((since == NONE).sum())
    if not least <= paid <= most:
        yield f"its level pays for {paid:,} columns, but its round had {most if paid > most else least:,}"
    if c.tolerance is not None and c.rival is None and paid > 1 and view.settings.learner != "dtfs":
        yield "it names no rival, though its round had other columns"
