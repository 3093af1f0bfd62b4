"""Taking their codes from categories that are no longer seen, once `core.turnover` calls for it.

The categories that stay are renumbered from 0, in the same order. Every split that stays sends every value
where it did before. A running round's candidates were fixed in the old codes, so the column takes no part in
its tests, and joins the leaf's next round.
"""

import numpy as np

from ..core import layout as L
from ..core.layout import Array, Tree
from ..core.turnover import EXCESS
from ..data.attributes import MAX_CATEGORIES
from .rounds import drop_held_rows, withdraw_column
from .subtrees import prune, prune_unalarmed

# A code is idle after this share of the time since the last eviction, or else after so many values.
LATELY, LONGEST = 0.25, 65536
FEW = MAX_CATEGORIES // 8  # codes


def evict(tree: Tree, a: int) -> tuple[Tree, Array] | None:
    """If enough of column a's codes are idle: the tree without them, and which old codes stay."""
    state, start = tree.turnover[a], int(tree.columns[a].offset)
    horizon = min(LATELY * (state.clock - state.since), LONGEST)
    stays = tree.last_met[0, start : start + MAX_CATEGORIES] > state.clock - horizon
    # Unless misses show a change, only a column that has next to nothing in use starts again.
    enough = FEW if state.excess > EXCESS else MAX_CATEGORIES - FEW
    state.due, state.excess = False, -FEW if state.excess > EXCESS else state.excess
    if (~stays).sum() < enough:
        return None
    dead = [node for node, named in named_codes(tree, a) if stays[named].mean() < 0.5]
    tree = (prune_unalarmed if dead else prune)(tree, np.array(dead, int))
    for _, named in named_codes(tree, a):
        stays[named] = True
    if (~stays).sum() < FEW:
        return None
    return _renumbered(tree, a, np.flatnonzero(stays)), stays


def _splits(tree: Tree, a: int, test: int) -> list[int]:
    nodes = tree.nodes[: tree.pools[L.NODES].used]
    return np.flatnonzero((nodes["test"] == test) & (nodes["feature"] == a)).tolist()


def _routes(tree: Tree, node: int) -> tuple[Array, int]:
    """A split's routes for the codes that it lists, and its route for a value with no code."""
    start, span = int(tree.nodes[node].child), int(tree.nodes[node].span)
    routes = tree.routes[start + 2 : start + 2 + span]
    unknown = routes[MAX_CATEGORIES] if span > MAX_CATEGORIES else tree.routes[start + 1]
    return routes[:MAX_CATEGORIES], unknown


def named_codes(tree: Tree, a: int) -> list[tuple[int, Array]]:
    """Each split on a column that sends some codes apart from the values with no code, and those codes."""
    sets = [(node, np.flatnonzero(np.not_equal(*_routes(tree, node)))) for node in _splits(tree, a, L.LOOKUP)]
    first = [
        (node, np.zeros(1, int)) for node in _splits(tree, a, L.BELOW) if tree.nodes[node].threshold == 0
    ]
    equal = [
        (node, tree.values[tree.nodes[node].child :][: tree.nodes[node].span].astype(int))
        for node in _splits(tree, a, L.EQUAL)
    ]
    return [(node, named) for node, named in sets + first + equal if len(named)]


def _renumbered(tree: Tree, a: int, kept: Array) -> Tree:
    """Keep only these codes. The tree's pooled arrays must be its own, as they are after pruning."""
    own = "columns", "turnover", "last_met", "occurrences", "centroids", "forming"
    tree = tree._replace(**{name: getattr(tree, name).copy() for name in own})
    for node in _splits(tree, a, L.LOOKUP):
        routes, unknown = _routes(tree, node)
        listed = routes[kept[kept < len(routes)]]
        routes[: len(listed)], routes[len(listed) :] = listed, unknown
    for table in tree.histograms, tree.priors, tree.voting, tree.last_met, tree.occurrences:
        if table.size:
            cells = table[:, tree.columns[a].offset :][:, : MAX_CATEGORIES + 1]
            cells[:, : len(kept)], cells[:, len(kept) :] = cells[:, kept], 0
    new = np.full(MAX_CATEGORIES + 1, np.nan)  # a value that has lost its code is missing
    new[kept] = np.arange(len(kept))
    for codes in tree.sample[:, :, a], tree.centroids[a : a + 1], tree.forming[:, 1 + a : 2 + a]:
        codes[:] = new[np.nan_to_num(codes, nan=MAX_CATEGORIES).clip(0, MAX_CATEGORIES).astype(int)]
    drop_held_rows(tree.votes, tree.leaves["unpaired"])
    withdraw_column(tree.n_slots[:, a], tree.leaves["round_id"], slice(None), tree.head[0].tolerance > 0)
    tree.columns[a].seen, tree.leaves["unpaired"] = len(kept), False
    state = tree.turnover[a]
    state.since, state.freed, state.pace, state.excess = state.clock, MAX_CATEGORIES - len(kept), 0.0, 0.0
    return tree
