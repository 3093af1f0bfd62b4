"""Dropping subtrees and leaves' statistics, and closing the gaps that they leave in the pools."""

import numpy as np

from ..core import layout as L
from ..core.layout import Array, Tree
from .allocation import POOLED
from .format import runs


def _resized_pools(tree: Tree, arrays: dict[str, Array]) -> Tree:
    """The tree with these arrays, which fill their pools."""
    pools = tree.pools.copy()
    for pool, names in enumerate(POOLED):
        if names[0] in arrays:
            pools[pool].used = pools[pool].live = len(arrays[names[0]])
            pools[pool].free = L.NONE
    return tree._replace(head=tree.head.copy(), pools=pools, **arrays)


def keep_statistics(tree: Tree, owners: Array) -> Tree:
    """The tree with only these nodes' statistics, renumbered from 0. Other learning leaves are retired."""
    nodes = tree.nodes[: tree.pools[L.NODES].used].copy()
    kept = {name: getattr(tree, name)[nodes["leaf"][owners]] for name in POOLED[L.LEAVES]}
    nodes["leaf"][nodes["leaf"] >= 0] = L.RETIRED
    nodes["leaf"][owners], kept["leaves"]["node"] = np.arange(len(owners)), owners
    histogram_of = kept["histogram_of"][:, : tree.head[0].classes]
    histograms = histogram_of[histogram_of != L.NONE]
    kept |= {name: getattr(tree, name)[histograms] for name in POOLED[L.HISTOGRAMS]}
    histogram_of[histogram_of != L.NONE] = np.arange(len(histograms))
    return _resized_pools(tree, kept | {"nodes": nodes})


def prune(tree: Tree, tops: Array) -> Tree:
    """The tree with these nodes made leaves, which start with no statistics and with no evidence of drift.

    The certificates of the splits that go are dropped too. No share of delta is used again.
    """
    used = tree.pools[L.NODES].used
    parents, cut = tree.nodes["parent"][:used].clip(0), np.isin(np.arange(used), tops)
    is_top, below = cut.copy(), np.zeros(used, bool)
    while (found := np.append(False, cut[parents[1:]]) & ~below).any():
        cut, below = found, below | found
    kept = {name: getattr(tree, name)[:used][~below] for name in POOLED[L.NODES]}
    nodes, is_top, renumbered = kept["nodes"], is_top[~below], np.cumsum(~below) - 1
    for field, value in {"test": L.LEAF, "leaf": L.UNOPENED, "threshold": np.inf, "missing": 0}.items():
        nodes[field][is_top] = value
    kept["monitors"][is_top], kept["windows"][is_top] = 0, 0

    sets, is_leaf = nodes["test"] == L.LOOKUP, nodes["test"] == L.LEAF
    lengths = nodes["span"][sets] + 2
    routes = tree.routes[runs(nodes["child"][sets].astype(int), lengths)]
    nodes["parent"][1:] = renumbered[nodes["parent"][1:]]
    nodes["child"][~sets & ~is_leaf] = renumbered[nodes["child"][~sets & ~is_leaf]]
    nodes["child"][is_leaf], nodes["child"][sets] = np.flatnonzero(is_leaf), lengths.cumsum() - lengths
    kept["routes"] = np.where(routes == L.NONE, routes, renumbered[routes]).astype(routes.dtype)

    splits = tree.splits[: tree.pools[L.SPLITS].used]
    splits = kept["splits"] = splits[np.isin(splits["node"], kept["ids"][~is_leaf])]
    cells = (splits["branches"] + splits["rival_branches"]) * splits["classes"]
    kept["counts"], splits["at"] = tree.counts[runs(splits["at"], cells)], cells.cumsum() - cells
    return keep_statistics(_resized_pools(tree, kept), np.flatnonzero(nodes["leaf"] >= 0))


def prune_unalarmed(tree: Tree, tops: Array) -> Tree:
    """As `prune`, for any reason but an alarm. That changes the frozen rules, so all references go."""
    tree = prune(tree, tops)._replace(epoch=tree.epoch.copy())
    tree.epoch["index"] += 1  # the references that start again take a new share of delta
    tree.monitors[["n_before", "wrong_before", "n_next", "wrong_next"]] = 0
    return tree


def replace_stale(tree: Tree) -> Tree:
    """The tree with a leaf that knows nothing in place of the subtree that raised an alarm."""
    node = tree.ids[: tree.pools[L.NODES].used].searchsorted(tree.head[0].stale)
    tree = prune(tree, node)._replace(epoch=tree.epoch.copy(), ensemble_weights=tree.ensemble_weights.copy())
    tree.head["stale"], tree.totals[node] = L.NONE, 0
    tree.ensemble_weights[:1] = 1.0  # the weight was learned for leaves that are now gone
    if node == 0:
        tree.epoch[["root_since", "ends", "warning_until"]] = tree.head[0].rows, tree.head[0].rows, 0
    return tree
