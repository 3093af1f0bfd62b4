"""How much of a tree's gain each column accounts for."""

import numpy as np

from .core import layout as L
from .learner import Learner


def feature_importances(learner: Learner) -> np.ndarray:
    """Each split's gain, weighted by the share of examples that reach it and summed by column.

    The result sums to 1, or is all zeros for a tree with no split.
    """
    t, size = learner.store.tree, learner.n_nodes
    parents, own = t.nodes["parent"][:size].tolist(), t.totals[:size].sum(axis=1).tolist()
    below, share = [0.0] * size, [1.0] * size
    for node in range(size - 1, 0, -1):  # a child always comes after its parent
        below[parents[node]] += own[node] + below[node]
    for node in range(1, size):
        share[node] = share[parents[node]] * (own[node] + below[node]) / (below[parents[node]] or 1.0)
    splits = t.splits[: t.pools[L.SPLITS].used]
    gains = np.maximum(splits["gain"], 0) * np.take(share, splits["node"])
    total = np.bincount(splits["feature"], gains, minlength=len(learner.schema.categorical))
    return total / (total.sum() or 1.0)
