"""Exact probabilities at small N, against the certified rule's thresholds as the learner computes them.

Every table that N examples can make is listed, with its probability as a ratio of integers.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import product

import numpy as np

from ..bounds import K, N, generated
from ..bounds import expressions as ex
from .claims import Evidence, claim, require
from .measures import entropy, gini

LEVELS = 0.5, 0.1, 0.01, 1e-4


def multinomial(n: int, odds: Sequence[int]) -> Iterator[tuple[tuple[int, ...], int]]:
    """Each way that n draws can fall, with its probability times sum(odds)^n."""
    if len(odds) == 1:
        yield (n,), odds[0] ** n
        return
    for first in range(n + 1):
        for rest, weight in multinomial(n - first, odds[1:]):
            yield (first, *rest), math.comb(n, first) * odds[0] ** first * weight


def null_tail(class_sizes: Sequence[int], odds: Sequence[int]) -> Callable[[float], Fraction]:
    """threshold -> P(N * mutual information > threshold), when each example's branch has these odds.

    The probability is exact. A table within 1e-9 of the threshold is counted as above it.
    """
    from scipy.special import xlogy

    columns = [list(multinomial(size, odds)) for size in class_sizes]
    counts = np.array(list(product(*([column for column, _ in ways] for ways in columns))))
    weights = np.array([math.prod(w) for w in product(*([w for _, w in ways] for ways in columns))], object)
    n = sum(class_sizes)
    expected = counts.sum(1, keepdims=True) * counts.sum(2, keepdims=True) / n
    statistic = (xlogy(counts, counts) - xlogy(counts, expected)).sum((1, 2))
    return lambda threshold: Fraction(weights[statistic > threshold - 1e-9].sum(), sum(odds) ** n)


@claim(Evidence.EXHAUSTIVE, ["beta"])
def null_tails(deep: bool) -> str:
    """Without real gain, the exact probability that N * mutual information exceeds beta is below alpha."""
    two_way, three_way = [(1, 1), (1, 3), (1, 19)], [(1, 1, 1), (1, 2, 7)]
    largest, worst = (120 if deep else 40), Fraction(0)
    cases: list[tuple[Sequence[int], Sequence[int]]] = [
        ((k, n - k), odds) for n in range(2, largest + 1) for k in range(1, n // 2 + 1) for odds in two_way
    ]
    cases += product([(100, 100), (2, 198), (8, 8, 8), (1, 3, 20), (4, 4, 4, 4)], two_way)
    cases += product([(3, 3), (10, 10), (2, 18), (4, 4, 4)], three_way)
    for class_sizes, odds in cases:
        tail, dof = null_tail(class_sizes, odds), (len(odds) - 1) * len(class_sizes)
        for alpha in LEVELS:
            share = tail(generated.beta(dof, -math.log(alpha))) / Fraction(alpha)
            require(
                share <= 1, f"classes of {class_sizes}, odds {odds}: the tail is {float(share):.3g} alpha"
            )
            worst = max(worst, share)
    return (
        f"{len(cases)} cases, among them all 2 x 2 tables to N = {largest} under 3 laws, at {len(LEVELS)} "
        f"levels; the largest tail is {float(worst):.3f} alpha"
    )


@claim(Evidence.EXHAUSTIVE, ["margin_gini", "margin_gain"])
def bias_enumerated(deep: bool) -> str:
    """The exact bias of sample impurity lies between 0 and bias_gini or bias_gain."""
    populations = [((1, 1), (1, 1)), ((9, 1), (1, 2)), ((1, 1, 1), (1, 1, 1)), ((5, 1), (1, 5), (1, 1))]
    largest, worst = (16 if deep else 9), 0.0
    for population, n in product(populations, range(1, largest + 1)):
        odds, classes = [cell for row in population for cell in row], len(population[0])
        samples = [(np.reshape(cells, (-1, classes)).tolist(), w) for cells, w in multinomial(n, odds)]
        for measure, bound in (gini, ex.bias_gini), (entropy, ex.bias_gain):
            mean = Fraction(sum(w * measure(table) for table, w in samples), sum(odds) ** n)
            allowed = bound.subs({N: n, K: classes, ex.branches: len(population)})
            share = float(measure(population) - mean) / float(allowed)
            require(0 <= share <= 1, f"{measure.__name__}, {population}, N = {n}: {share:.3g} of the bound")
            worst = max(worst, share)
    return f"all samples of {len(populations)} populations to N = {largest}; at most {worst:.0%} of the bound"
