"""What the leaves and the experts make of each column: in one row's prediction, and on the whole.

A row's terms are read from what the kernels leave in a scratch, for the row and for altered copies of it.
"""

from typing import NamedTuple

import numpy as np

from ..core import ensemble, order, predictor
from ..core import layout as L
from ..core.ensemble import FLOOR, LEAF, LINEAR, NEAREST
from ..core.experts import CURRENT, LEAF_ALONE
from ..core.layout import Array, Tree
from . import allocation, packing
from .format import runs
from .store import NO_CODES, Store, _entry

ORDERS, CALLS = 32, 1024  # the most orders in which the experts are shown a row's columns, and showings
IDLE = 0.01  # the part of its gain that a column keeps if chance explains all of it: it still has a say


class Pool(NamedTuple):
    """The experts' part in a prediction. Opinions are log probabilities, by class."""

    terms: Array  # their weighted opinion of a row with no values, and then what each column adds to it
    leaf: Array  # the leaf's opinion,
    trust: float  # ... its weight among theirs,
    kept: float  # ... and the share of the probability that the leaf keeps for itself


class Reading(NamedTuple):
    """How one row was predicted. Probabilities are by class."""

    prior: Array  # the last node's probabilities, from its class counts alone
    ratios: Array  # by column and class: the weighted log likelihood ratio of a Bayes leaf
    leaf: Array  # the node's probabilities
    pool: Pool | None  # if the experts have a say in this row
    probabilities: Array


class Usage(NamedTuple):
    """How much each column is used apart from the splits."""

    leaves: Array  # by learning leaf and column: the Gini gain of its slots, times its Bayes weight
    experts: Array  # by column: its part in the experts, in units of the leaf's weight among them


def read(store: Store, row: Array) -> Reading:
    """Take apart the prediction for an encoded row."""
    tree, head, scratch, end = store.tree, store.head, allocation.scratch(store.tree), np.empty(1, np.int32)
    store.predict(row[None], nodes=end)
    at = tree.ids[: store.n_nodes].searchsorted(end)
    alone = tree._replace(nodes=tree.nodes[at], totals=tree.totals[at])  # so that no altered row strays
    alone.nodes["test"] = L.LEAF
    kernel = _entry((ensemble if store.awake else predictor).predict, tree.histograms.dtype, row.dtype)
    out, leaf, dense = np.empty((1, head.classes)), alone.nodes["leaf"][0], head.dense

    def predict(columns: Array | slice, tree: Tree = alone) -> Array:
        """The node's probabilities for the row with only these columns."""
        X = np.full((1, len(row)), np.nan)
        X[0, columns] = row[columns]
        kernel(tree, scratch, X, NO_CODES, NO_CODES, out)
        return (scratch.chances[LEAF_ALONE, : head.classes] if store.awake else out[0]).copy()

    def opinion(columns: Array) -> Array:
        predict(columns)
        return (
            tree.ensemble_weights[NEAREST : head.experts]
            @ scratch.opinions[NEAREST : head.experts, : head.classes]
        )

    prior = predict(slice(dense), alone._replace(weights=np.zeros(tree.weights.shape, np.float32)))
    own, probabilities = predict(slice(None)), out[0].copy()
    present, options = np.flatnonzero(~np.isnan(row[: head.columns])), slice(scratch.queries["end"][0])
    ratios, classes, pool = np.zeros((len(row), head.classes)), scratch.options["k"][options], None
    if len(classes):
        ratios[:dense, classes] = (scratch.ratios[options, :dense] * tree.weights[leaf, :dense]).T
    if not np.allclose(own, probabilities, rtol=1e-12, atol=0):
        heard = scratch.opinions[LEAF, : head.classes].astype(float)
        terms = np.zeros((1 + len(row), head.classes))
        terms[0], orders = opinion(present[:0]), _orders(present[present < dense])
        for columns in orders:
            shown = [terms[0], *(opinion(columns[: 1 + j]) for j in range(len(columns)))]
            terms[1 + columns] += np.diff(shown, axis=0) / len(orders)
        pool = Pool(terms, heard, float(tree.ensemble_weights[LEAF]), FLOOR)
    for a in present[present >= dense] if len(classes) else ():
        predict(a[None])
        ratios[a, classes] = scratch.options["sparse"][options] * tree.leaves["sparse_weight"][leaf]
    return Reading(prior, ratios, own, pool, probabilities)


def _orders(columns: Array) -> list[Array]:
    """Fixed random orders and their reverses, over which to average what a column adds: its Shapley value."""
    rng, count = np.random.default_rng(0), min(max(CALLS // max(len(columns), 1), 1), ORDERS)
    orders = [rng.permutation(columns) for _ in range(count)]
    return orders + [columns[::-1] for columns in orders]


def usage(store: Store) -> Usage:
    """It reads no row that the tree keeps."""
    tree, head, leaves = store.tree, store.head, packing.learning(store.tree)
    gains, experts = np.zeros((len(leaves), head.columns)), np.zeros(head.columns)
    if head.bayes:
        gains = _gains(tree, leaves)
        if store.awake:
            experts[: head.dense] = _experts(tree, gains[:, : head.dense].sum(axis=0))
        gains[:, : head.dense] *= tree.weights[leaves, : head.dense]
        gains[:, head.dense :] *= tree.leaves["sparse_weight"][leaves, None]
    return Usage(gains, experts)


def _gains(tree: Tree, leaves: Array) -> Array:
    """By leaf and column: the Gini gain of one branch a slot, less what chance alone would give.

    Rare categories share one slot with the unknown ones. It gains nothing until unknown ones are counted.
    """
    head = tree.head[0]
    columns, gains = tree.columns[: head.columns], np.zeros((len(leaves), head.columns))
    flags, sparse = np.flatnonzero(columns["state"] == L.FLAG), np.arange(head.columns) >= head.dense
    slots = np.where(columns["state"] == L.WIDE, columns["width"] - sparse, columns["state"] == L.FLAG)
    cells, ones = runs(columns["offset"].astype(np.int64), slots), columns["offset"][flags]
    owners = np.append(np.arange(head.columns).repeat(slots), flags)

    def by_slot(counts: Array) -> Array:
        return np.hstack([counts[:, cells], counts[:, :1] - counts[:, ones]])

    slot = np.append(cells, ones) - columns["offset"][owners]
    seen, unknown = by_slot(tree.occurrences)[0], slot == head.codes - 1
    missing = (slot == columns["width"][owners] - 1) & (seen > 0)
    rare = columns["categorical"][owners] & ((seen < head.common) | unknown) & ~missing
    keys = np.where(rare, -1 - owners, np.arange(len(owners)))
    _, first, pooled = np.unique(keys, return_index=True, return_inverse=True)
    owners, heard = owners[first], np.bincount(pooled, ~rare | (unknown & (seen > 0))) > 0
    for leaf, found in zip(leaves, gains, strict=True):
        classes = np.flatnonzero(tree.histogram_of[leaf, : head.classes] != L.NONE)
        if len(classes) < 2:
            continue
        histograms, totals = tree.histogram_of[leaf, classes], tree.totals[tree.leaves["node"][leaf], classes]
        counts = tree.histograms[histograms] + tree.priors[histograms].astype(float)
        masses, shares = counts[:, :1], (totals / totals.sum())[:, None]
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
    """Each expert's weight is divided among the columns: the linear one's by their squared slopes, and the
    centroids' by how far the classes have lately differed in them."""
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
