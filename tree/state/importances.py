"""How much each column tells of the class: at splits, in Bayes leaves and through the experts.

It reads no row that the tree keeps.
"""

import numpy as np

from ..core import layout as L
from ..core import order
from ..core.ensemble import FLOOR, LEAF, LINEAR, NEAREST
from ..core.experts import CURRENT
from ..core.layout import Array, Tree
from . import packing
from .format import runs
from .store import Store

IDLE = 0.01  # the part of its gain that a column keeps if chance explains all of it: it still has a say


def importances(store: Store, split_gains: Array, shares: Array) -> Array:
    """By column: its gains at splits, its weighted gains in Bayes leaves, and its part in the experts.

    They are scaled to sum to 1. `shares` is each learning leaf's share of the stream.
    """
    tree = store.tree
    head = store.head
    total = split_gains.copy()
    if head.bayes:
        leaves = packing.learning(tree)
        gains = _gains(tree, leaves)
        experts = _experts(tree, gains[:, : head.dense].sum(axis=0)) if store.awake else 0
        gains[:, : head.dense] *= tree.weights[leaves, : head.dense]
        gains[:, head.dense :] *= tree.leaves["sparse_weight"][leaves, None]
        total[: head.columns] += shares @ gains  # an interrupted batch may have named more columns
        total[: head.dense] += experts * (total.sum() or 1.0)
    return total / (total.sum() or 1)


def _gains(tree: Tree, leaves: Array) -> Array:
    """By leaf and column: the Gini gain of one branch a slot, less what chance alone would give.

    Rare categories share one slot with the unknown ones. It gains nothing until unknown ones are counted.
    """
    head = tree.head[0]
    columns = tree.columns[: head.columns]
    sparse = np.arange(head.columns) >= head.dense
    flags = np.flatnonzero(columns["state"] == L.FLAG)  # their zeros have no cell, and come last here
    slots = np.where(columns["state"] == L.WIDE, columns["width"] - sparse, columns["state"] == L.FLAG)
    cells = runs(columns["offset"].astype(np.int64), slots)
    ones = columns["offset"][flags]
    owners = np.append(np.arange(head.columns).repeat(slots), flags)

    def by_slot(counts: Array) -> Array:
        return np.hstack([counts[:, cells], counts[:, :1] - counts[:, ones]])

    slot = np.append(cells, ones) - columns["offset"][owners]
    seen = by_slot(tree.occurrences)[0]
    unknown = slot == head.codes - 1
    missing = (slot == columns["width"][owners] - 1) & (seen > 0)
    rare = columns["categorical"][owners] & ((seen < head.common) | unknown) & ~missing
    keys = np.where(rare, -1 - owners, np.arange(len(owners)))
    _, first, pooled = np.unique(keys, return_index=True, return_inverse=True)
    owners = owners[first]
    heard = np.bincount(pooled, ~rare | (unknown & (seen > 0))) > 0

    gains = np.zeros((len(leaves), head.columns))
    for leaf, found in zip(leaves, gains, strict=True):
        classes = np.flatnonzero(tree.histogram_of[leaf, : head.classes] != L.NONE)
        if len(classes) < 2:
            continue
        histograms = tree.histogram_of[leaf, classes]
        totals = tree.totals[tree.leaves["node"][leaf], classes]
        counts = tree.histograms[histograms] + tree.priors[histograms].astype(float)
        masses = counts[:, :1]
        shares = (totals / totals.sum())[:, None]
        table = np.array([np.bincount(pooled, row) for row in by_slot(counts)])
        met = table.sum(axis=0) > 0.01  # less is a rounding error of the priors
        joint = table[:, met] * (shares / masses)
        sizes = joint.sum(axis=0)
        parts = ((joint - shares * sizes) ** 2).sum(axis=0) / sizes
        gain = np.bincount(owners[met], parts * heard[met], head.columns)
        noise = (shares**2 * ((1 - 2 * shares) / masses + (shares**2 / masses).sum())).sum()  # of one slot
        freedom = np.bincount(owners[met], minlength=head.columns) - 1 + sparse
        found[:] = np.maximum(gain - noise * freedom, IDLE * gain) * ((gain > L.ROUNDING) & (freedom > 0))
    return gains


def _experts(tree: Tree, gains: Array) -> Array:
    """Each expert's weight, over the leaf's, is divided among the columns: the linear one's by their squared
    slopes, and the centroids' by how far the classes have lately differed in them."""
    classes, dense = tree.head[0].classes, tree.head[0].dense
    spread = tree.column_trends[order.DEVIATION, :dense] * ~tree.columns["categorical"][:dense]
    varies = (gains > 0) | (spread > 1e-29)
    shares = tree.class_trends[order.LOOKS, :classes] + 1e-9
    highs = tree.highs[:classes, 1, :dense]
    apart = np.average((highs - np.average(highs, 0, shares)) ** 2, 0, shares)
    slopes = tree.slopes[CURRENT, :classes, 1 : 1 + dense].var(axis=0)
    parts = {NEAREST: (apart + IDLE**2) * varies, LINEAR: slopes * varies}
    weighted = [tree.ensemble_weights[expert] * part / (part.sum() or 1) for expert, part in parts.items()]
    return np.sum(weighted, axis=0) / max(tree.ensemble_weights[LEAF], FLOOR)
