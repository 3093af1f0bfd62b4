"""A prediction's log odds as a sum over columns.

*Terms* are logarithms taken apart: row 0 of the array is their value before any column is looked at, and
row 1 + a is what column a adds. Other axes are classes. `docs/inspecting.md` says what this means to a user.
"""

import numpy as np

from ..core import layout as L
from ..core.ensemble import FLOOR, LEAF, NEAREST
from ..core.experts import LEAF_ALONE
from ..core.layout import Array, Tree
from . import allocation
from .store import NO_CODES, Store

ORDERS, CALLS = 32, 1024  # the most orders in which the experts are shown a row's columns, and showings
TINY = 1e-300  # stands for a probability of 0


def log_odds(
    store: Store, row: Array, path: list[tuple[int, Array]], final: Array, predicted: int
) -> tuple[Array, bool]:
    """The terms of a class's log odds for an encoded row, and whether the experts had a say.

    `path` has each split's column and the classes' shares of the rows that reach it. `final` is the
    probabilities with the class weights.
    """
    probe = _Probe(store, row)
    shares = np.log([*(mix for _, mix in path), probe.prior()])
    terms = np.zeros((1 + len(row), len(final)))
    terms[0] = shares[0]
    np.add.at(terms, [1 + column for column, _ in path], np.diff(shares, axis=0))
    own, probabilities, opinions = probe.predict(slice(None))
    terms[1:] += _fitted(_normalised(np.vstack([shares[-1], probe.ratios()])), np.log(own))[1:]
    if experts := not np.allclose(own, probabilities, rtol=1e-12, atol=0):
        of_leaf = float(store.tree.ensemble_weights[LEAF]) * _fitted(terms, opinions[LEAF].astype(float))
        mixture = np.stack([terms, _normalised(of_leaf + probe.expert_terms())], axis=1)
        mixture[0] += np.log([[FLOOR], [1 - FLOOR]])
        terms = _fitted(_log_sum(mixture), np.log(probabilities))
    terms[0] += np.log(np.maximum(final, TINY) / probabilities)
    if len(final) == 1:
        return np.append(np.inf, np.zeros(len(row))), experts
    return terms[:, predicted] - _log_sum(np.delete(terms, predicted, axis=1)), experts


class _Probe:
    """Shows parts of a row to the node at which it ends, and reads what the kernels leave in a scratch."""

    def __init__(self, store: Store, row: Array) -> None:
        tree = store.tree
        end = np.empty(1, np.int32)
        store.predict(row[None], nodes=end)
        at = tree.ids[: store.n_nodes].searchsorted(end)
        self.tree = tree._replace(nodes=tree.nodes[at], totals=tree.totals[at])  # so that no part strays
        self.tree.nodes["test"] = L.LEAF
        self.row, self.head, self.awake = row, store.head, store.awake
        self.present = np.flatnonzero(~np.isnan(row[: self.head.columns]))
        self.scratch = allocation.scratch(tree)
        self.kernel = store.predictor_for(row.dtype)

    def predict(self, columns: Array | slice, tree: Tree | None = None) -> tuple[Array, Array, Array]:
        """With only these columns: the node's probabilities, the ensemble's, and its members' opinions."""
        X, classes = np.full((1, len(self.row)), np.nan), self.head.classes
        X[0, columns] = self.row[columns]
        out = np.empty((1, classes))
        self.kernel(tree or self.tree, self.scratch, X, NO_CODES, NO_CODES, out)
        own = self.scratch.chances[LEAF_ALONE, :classes].copy() if self.awake else out[0]
        return own, out[0], self.scratch.opinions[: self.head.experts, :classes].copy()

    def prior(self) -> Array:
        """The node's probabilities, from its class counts alone."""
        unweighted = self.tree._replace(weights=np.zeros(self.tree.weights.shape, np.float32))
        return self.predict(slice(self.head.dense), unweighted)[0]

    def ratios(self) -> Array:
        """By column and class: the weighted log likelihood ratio of a Bayes leaf."""
        tree, scratch, dense = self.tree, self.scratch, self.head.dense
        self.predict(slice(None))
        options = scratch.options[: scratch.queries["end"][0]]
        ratios = np.zeros((len(self.row), self.head.classes))
        if len(options):
            leaf, classes = tree.nodes["leaf"][0], options["k"]
            ratios[:dense, classes] = (scratch.ratios[: len(options), :dense] * tree.weights[leaf, :dense]).T
            for a in self.present[self.present >= dense]:
                self.predict(a[None])
                ratios[a, classes] = options["sparse"] * tree.leaves["sparse_weight"][leaf]
        return ratios

    def expert_terms(self) -> Array:
        """The terms of the experts' weighted opinion: Shapley values, from fixed orders and reverses."""
        weights = self.tree.ensemble_weights[NEAREST : self.head.experts]
        columns = self.present[self.present < self.head.dense]
        rng = np.random.default_rng(0)
        orders = [rng.permutation(columns) for _ in range(np.clip(CALLS // max(len(columns), 1), 1, ORDERS))]
        orders += [order[::-1] for order in orders]
        terms = np.zeros((1 + len(self.row), self.head.classes))
        terms[0] = weights @ self.predict(columns[:0])[2][NEAREST:]
        for order in orders:
            shown = [weights @ self.predict(order[: 1 + j])[2][NEAREST:] for j in range(len(order))]
            terms[1 + order] += np.diff([terms[0], *shown], axis=0) / len(orders)
        return terms


def _log_sum(terms: Array) -> Array:
    """The terms of ln(sum of exp) over axis 1.

    Its change is exactly the mean change of its parts, if each is weighted by the logarithmic mean of its
    share before and after. These are the Sato-Vartia weights of price indices.
    """
    ends = np.stack([terms[0], terms.sum(axis=0)])
    sums = np.logaddexp.reduce(ends, axis=1)
    before, after = ends - sums[:, None]
    gap = np.maximum(abs(after - before), TINY)
    weights = np.exp(np.maximum(before, after)) * (-np.expm1(-gap) / gap)
    return np.concatenate([sums[:1], (terms[1:] * weights).sum(axis=1) / weights.sum(axis=0)])


def _normalised(terms: Array) -> Array:
    """From scores to log probabilities."""
    return terms - _log_sum(terms)[:, None]


def _fitted(terms: Array, actual: Array) -> Array:
    """Terms that add up to what a kernel gave, which keeps probabilities from 0 and rounds logarithms.

    A floor shrinks all columns alike. The rounding error that is left is shared in proportion to their sizes.
    """
    wanted, found = actual - terms[0], terms[1:].sum(axis=0)
    columns = terms[1:] * np.clip((wanted * found + 0.01) / (found**2 + 0.01), 0, 1)  # 1 if both are near 0
    columns += (wanted - columns.sum(axis=0)) * (abs(columns) / np.maximum(abs(columns).sum(axis=0), TINY))
    return np.vstack([actual - columns.sum(axis=0), columns])
