"""The checker of what `certify` saved: its bounds must follow from its sums, by formulas typed again."""

from collections.abc import Iterator

import numpy as np

from ..tree.views.snapshot import Snapshot

STAKES = 0.4 / 2.0 ** np.arange(8)
PARTS = np.outer([1 / 8, 1 / 8, 5 / 8, 1 / 8], (2 / 3) ** np.arange(8) / 3)  # by comparison and stake
CLOSE = 1e-6


def bounds_from_sums(view: Snapshot, margins: float = 1.0) -> np.ndarray:
    """As the member `holdout.bounds`. With less than the whole of their `margins`, they are too tight."""
    index, n = (view.members[f"holdout.{name}"].astype(float)[:, None, None] for name in ("round", "n"))
    nats = -np.log(view.settings.delta * 16 / ((index + 16) * (index + 17)) * PARTS)
    sums = view.members["holdout.sums"].reshape(-1, *PARTS.shape)
    means = (sums + margins * 2 * nats / STAKES) / np.maximum(n, 1)
    return np.minimum(means.min(axis=2), [0.5, 0, 0.5, 0.5])


def quality_faults(view: Snapshot) -> Iterator[tuple[int, str]]:
    """Each fault with its node."""
    excess = view.members["holdout.bounds"].reshape(-1, len(PARTS)) - bounds_from_sums(view)
    wrong = view.members["holdout.round"][~((excess >= 0) & (excess < CLOSE)).all(axis=1)]
    for node in view.members["splits.node"][np.isin(view.members["splits.round"], wrong)].tolist():
        yield node, "its bounds from held-out rows do not follow from their sums"
