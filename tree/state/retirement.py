"""The memory limit: which leaves give up their statistics, and closing the gaps that they leave."""

import numpy as np

from ..core import layout as L
from ..core.layout import Array, Tree
from .allocation import POOLED, Plan

KEEP = 0.75  # the share of the memory limit that is still in use after leaves are retired


class MemoryLimitWarning(UserWarning):
    """The model has reached `max_memory_mb`."""


def require_one_leaf(plan: Plan) -> None:
    """Refuse a limit under which not even the root could learn."""
    needed = plan.memory([1, 1, plan.classes, 0, 0, 0])
    if needed > plan.limit:
        raise ValueError(
            f"max_memory_mb={plan.limit / 2**20:.3g} is too small: one leaf of {plan.classes:,} classes, "
            f"with up to {plan.slots:,} slots in a column, needs {needed / 2**20:.3g} MB. "
            "Raise the limit, or leave out columns with many values"
        )


def retire(tree: Tree, plan: Plan) -> Tree:
    """Keep the leaves that misclassify the most examples a row of the stream."""
    nodes = np.flatnonzero(tree.nodes["leaf"][: tree.pools[L.NODES].used] >= 0)
    leaves, totals = tree.nodes["leaf"][nodes], tree.totals[nodes]
    states, head = tree.leaves[leaves], tree.head[0]
    error = 1 - totals.max(axis=1) / (totals.sum(axis=1) + 1)
    traffic = (np.maximum(states["n"], states["sampled"]) + 1) / (head.rows - states["born"] + 1000)
    leaves = leaves[np.argsort(-error * traffic, kind="stable")]
    histograms = (tree.histogram_of[leaves, : head.classes] != L.NONE).sum(axis=1)
    sizes = plan.item_bytes[L.LEAVES] + histograms * plan.item_bytes[L.HISTOGRAMS]
    memory = plan.memory(tree.pools["live"].tolist()) - sizes.sum() + sizes.cumsum()
    kept = leaves[: max((memory <= KEEP * plan.limit).sum(), (memory[:1] <= plan.limit).sum())]
    tree = _keeping(tree, kept)
    tree.head["limited"], tree.head["full"] = True, len(kept) == 0
    return tree


def _keeping(tree: Tree, leaves: Array) -> Tree:
    """The tree with these statistics and their histograms renumbered from 0, and all other leaves retired."""
    pools, nodes = tree.pools.copy(), tree.nodes.copy()
    owners = nodes["leaf"][: pools[L.NODES].used]
    owners[owners >= 0] = L.RETIRED
    owners[tree.leaves["node"][leaves]] = np.arange(len(leaves))
    kept = {name: getattr(tree, name)[leaves] for name in POOLED[L.LEAVES]}
    histogram_of = kept["histogram_of"][:, : tree.head[0].classes]
    histograms = histogram_of[histogram_of != L.NONE]
    kept |= {name: getattr(tree, name)[histograms] for name in POOLED[L.HISTOGRAMS]}
    histogram_of[histogram_of != L.NONE] = np.arange(len(histograms))
    pools["used"][[L.LEAVES, L.HISTOGRAMS]] = len(leaves), len(histograms)
    pools["live"], pools["free"] = pools["used"], L.NONE
    return tree._replace(head=tree.head.copy(), pools=pools, nodes=nodes, **kept)
