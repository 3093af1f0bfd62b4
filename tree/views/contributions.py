"""A prediction's log odds as a sum over columns.

*Terms* are logarithms taken apart: row 0 of the array is their value before any column is looked at, and
row 1 + a is what column a adds. Other axes are classes. `docs/inspecting.md` says what this means to a user.
"""

import numpy as np

from ..state.usage import Reading

Array = np.ndarray
TINY = 1e-300  # stands for a probability of 0


def log_odds(path: list[tuple[int, Array]], reading: Reading, final: Array, predicted: int) -> Array:
    """The terms of a class's log odds under the `final` probabilities, which include the class weights.

    `path` has each split's column and the classes' shares of the rows that reach it.
    """
    shares = np.log([*(mix for _, mix in path), reading.prior])
    terms = np.zeros((1 + len(reading.ratios), len(final)))
    terms[0] = shares[0]
    np.add.at(terms, [1 + column for column, _ in path], np.diff(shares, axis=0))
    terms[1:] += _fitted(_normalised(np.vstack([shares[-1], reading.ratios])), np.log(reading.leaf))[1:]
    if pool := reading.pool:
        pooled = _normalised(pool.trust * _fitted(terms, pool.leaf) + pool.terms)
        mixture = np.stack([terms, pooled], axis=1)
        mixture[0] += np.log([[pool.kept], [1 - pool.kept]])
        terms = _fitted(_log_sum(mixture), np.log(reading.probabilities))
    terms[0] += np.log(np.maximum(final, TINY) / reading.probabilities)
    if len(final) == 1:
        return np.append(np.inf, np.zeros(len(reading.ratios)))
    return terms[:, predicted] - _log_sum(np.delete(terms, predicted, axis=1))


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
