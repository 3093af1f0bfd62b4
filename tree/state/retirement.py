"""The memory limit: which leaves give up their statistics, and which get some again.

A leaf's *promise* is how many examples its majority class has got wrong lately. From time to time, a row
that reaches a retired leaf calls for a *review*.
"""

import numpy as np

from ..core import layout as L
from ..core.layout import Array, Tree
from .allocation import Plan
from .pruning import keep_statistics, prune_unalarmed

REVIEW, REVIEW_EACH = 2048, 8  # rows between reviews: at least so many, and so many for each node
LOYALTY = 2  # a learning leaf gives way only to one with this many times its promise
KEEP = 0.75  # the share of the memory limit that is still in use after leaves are retired


class MemoryLimitWarning(UserWarning):
    """The model has reached `max_memory_mb`."""


def require_one_leaf(plan: Plan) -> None:
    """Refuse a limit under which not even the root could learn."""
    needed = plan.memory([1, 1, plan.classes])
    if needed > plan.limit:
        raise ValueError(
            f"max_memory_mb={plan.limit / 2**20:.3g} is too small: one leaf of {plan.classes:,} classes, "
            f"with up to {plan.slots:,} slots in a column, needs {needed / 2**20:.3g} MB. "
            "Raise the limit, or leave out columns with many values"
        )


def review(tree: Tree, plan: Plan) -> Tree:
    """Let the most promising leaves learn, as far as the memory goes."""
    if tree.head[0].adapt and plan.memory(_without_statistics(tree)) > KEEP * plan.limit:
        tree = _without_idle_subtrees(tree)
    head, owners, promise = tree.head[0], tree.nodes["leaf"][: tree.pools[L.NODES].used], _promise(tree)
    learning, waiting = owners >= 0, (tree.nodes["test"][: len(owners)] == L.LEAF) & (promise >= 1)
    nodes = np.flatnonzero(learning | waiting)
    nodes = nodes[np.argsort(-np.where(learning, LOYALTY * (promise + 1), promise)[nodes], kind="stable")]
    histograms = (tree.totals[: len(owners)] >= 1).sum(axis=1)
    histograms[learning] = (tree.histogram_of[owners[learning], : head.classes] != L.NONE).sum(axis=1)
    sizes = plan.item_bytes[L.LEAVES] + histograms[nodes] * plan.item_bytes[L.HISTOGRAMS]
    memory, now = (
        plan.memory(_without_statistics(tree)) + sizes.cumsum(),
        plan.memory(tree.pools["live"].tolist()),
    )
    budget = KEEP * plan.limit if now > plan.limit else max(now, KEEP * plan.limit)
    chosen = nodes[: max((memory <= budget).sum(), (memory[:1] <= plan.limit).sum())]
    tree = keep_statistics(tree, chosen[learning[chosen]])._replace(
        monitors=tree.monitors[: len(owners)].copy()
    )
    tree.nodes["leaf"][chosen[~learning[chosen]]] = L.UNOPENED
    if head.review_at == L.NONE:
        tree.monitors["errors"] += promise / 2
    if head.review_at == L.NONE or not head.limited:
        tree.head["review_at"] = head.rows + max(REVIEW, REVIEW_EACH * len(owners))
    tree.head["limited"], tree.head["full"] = True, len(chosen) == 0
    return tree


def _without_statistics(tree: Tree) -> list[int]:
    return [
        0 if pool in (L.LEAVES, L.HISTOGRAMS) else live
        for pool, live in enumerate(tree.pools["live"].tolist())
    ]


def _promise(tree: Tree) -> Array:
    totals = tree.totals[: tree.pools[L.NODES].used]
    return totals.sum(axis=1) - totals.max(axis=1) - tree.monitors["errors"][: len(totals)]


def _without_idle_subtrees(tree: Tree) -> Tree:
    """When the splits alone crowd out the leaves, merge twin leaves that have no promise left."""
    nodes = tree.nodes[: tree.pools[L.NODES].used]
    idle = (nodes["test"] == L.LEAF) & (_promise(tree) < 1)
    tops = np.flatnonzero(np.bincount(nodes["parent"][1:], idle[1:], len(nodes)) == 2)
    if not len(tops):
        return tree
    ids, tree = tree.ids[tops], prune_unalarmed(tree, tops)
    merged = tree.ids.searchsorted(ids)
    tree.nodes["leaf"][merged], tree.monitors["errors"][merged] = L.RETIRED, _promise(tree)[merged]
    return tree
