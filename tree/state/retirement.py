"""The memory limit: which leaves give up their statistics, and which get some again.

A leaf's *priority* is how many examples its majority class has got wrong lately. From time to time, a row
that reaches a retired leaf calls for a *review*.
"""

from typing import Any

import numpy as np

from ..core import layout as L
from ..core.layout import Array, Tree
from .allocation import Plan
from .subtrees import keep_statistics, prune_unalarmed

REVIEW, REVIEW_EACH = 2048, 8  # rows between reviews: at least so many, and so many for each node
HYSTERESIS = 2  # a learning leaf gives way only to one with this many times its priority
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
    if tree.head[0].adapt and 2 * plan.memory(_without_statistics(tree)) > plan.limit + plan.memory([]):
        tree = _without_idle_subtrees(tree)
    head, owners, priority = tree.head[0], tree.nodes["leaf"][: tree.pools[L.NODES].used], _lately(tree)[1]
    learning, waiting = owners >= 0, (tree.nodes["test"][: len(owners)] == L.LEAF) & (priority >= 1)
    nodes = np.flatnonzero(learning | waiting)
    nodes = nodes[
        np.argsort(-np.where(learning, HYSTERESIS * (priority + 1), priority)[nodes], kind="stable")
    ]
    histograms = (tree.totals[: len(owners)] >= 1).sum(axis=1)
    histograms[learning] = (tree.histogram_of[owners[learning], : head.classes] != L.NONE).sum(axis=1)
    sizes = plan.item_bytes[L.LEAVES] + histograms[nodes] * plan.item_bytes[L.HISTOGRAMS]
    memory = plan.memory(_without_statistics(tree)) + sizes.cumsum()
    now = plan.memory(tree.pools["live"].tolist())
    budget = KEEP * plan.limit if now > plan.limit else max(now, KEEP * plan.limit)
    chosen = nodes[: max((memory <= budget).sum(), (memory[:1] <= plan.limit).sum())]
    tree = keep_statistics(tree, chosen[learning[chosen]])._replace(
        monitors=tree.monitors[: len(owners)].copy()
    )
    tree.nodes["leaf"][chosen[~learning[chosen]]] = L.UNOPENED
    if head.review_at == L.NONE:
        _age(tree, slice(None), 0.5)
    if head.review_at == L.NONE or not head.limited:
        tree.head["review_at"] = head.rows + max(REVIEW, REVIEW_EACH * len(owners))
    tree.head["limited"], tree.head["full"] = True, len(chosen) == 0
    return tree


def _without_statistics(tree: Tree) -> list[int]:
    return [
        0 if pool in (L.LEAVES, L.HISTOGRAMS) else live
        for pool, live in enumerate(tree.pools["live"].tolist())
    ]


def _lately(tree: Tree) -> tuple[Array, Array]:
    """By leaf: its recent examples, and its priority."""
    used = tree.pools[L.NODES].used
    totals, monitors = tree.totals[:used], tree.monitors[:used]
    return totals.sum(axis=1) - monitors["seen"], totals.sum(axis=1) - totals.max(axis=1) - monitors["errors"]


def _age(tree: Tree, nodes: Any, share: float) -> None:
    """Count this share of some leaves' recent examples as old."""
    for field, recent in zip(("seen", "errors"), _lately(tree), strict=True):
        tree.monitors[field][: len(recent)][nodes] += share * recent[nodes]


def _without_idle_subtrees(tree: Tree) -> Tree:
    """For when splits take half the memory: retire, as one leaf, each subtree that rows no longer reach."""
    nodes = tree.nodes[: tree.pools[L.NODES].used]
    parents, is_split = nodes["parent"].clip(0), nodes["test"] != L.LEAF
    busy = ~is_split & (_lately(tree)[0] >= 1)
    while not busy[parents[busy]].all():
        busy[parents[busy]] = True
    ids = tree.ids[np.flatnonzero(is_split & ~busy & busy[parents])]
    if len(ids):
        tree = prune_unalarmed(tree, tree.ids[: len(nodes)].searchsorted(ids))
        tree.nodes["leaf"][tree.ids.searchsorted(ids)] = L.RETIRED
        _age(tree, tree.ids.searchsorted(ids), 1.0)
    return tree
