"""The exact tail of a 2 x 2 table [[a, b], [c, d]], on which two-way splits and drift alarms rest."""

import math
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from itertools import product

from ..bounds import generated
from .claims import Evidence, claim, require
from .enumerated import LEVELS


@claim(Evidence.EXHAUSTIVE, ["log_tail"])
def tail_bound_enumerated(deep: bool) -> str:
    """The generated log_tail is never below the logarithm of the exact hypergeometric tail."""
    largest, excesses = (30 if deep else 14), []
    for a, b, c, d in product(range(largest + 1), repeat=4):
        if a * d > b * c:
            ways = sum(math.comb(a + b, a + i) * math.comb(c + d, c - i) for i in range(min(b, c) + 1))
            tail = ways / math.comb(a + b + c + d, a + c)
            excess = math.exp(generated.log_tail(a, b, c, d)) / tail
            require(excess >= 1, f"at {[[a, b], [c, d]]} the bound is {excess:.3g} of the tail")
            excesses += [excess] * (tail < 1e-3)
    return (
        f"all tables with cells to {largest}; where the tail is below 0.001, within {max(excesses) - 1:.1%}"
    )


def pooled_level(class_sizes: Sequence[int], nats: float) -> Fraction:
    """The exact chance that the pooled test passes without real gain, at the worst size of a branch."""
    n, passing = sum(class_sizes), Counter[int]()
    threshold = nats + generated.pooling_nats(len(class_sizes))
    for first in product(*(range(size + 1) for size in class_sizes)):
        m, pairs = sum(first), list(zip(class_sizes, first, strict=True))
        leaning = [(x, size - x) for size, x in pairs if x * n > size * m]
        a, b = sum(x for x, _ in leaning), sum(y for _, y in leaning)
        if -generated.log_tail(a, b, m - a, n - m - b) > threshold:
            passing[m] += math.prod(math.comb(*pair) for pair in pairs)
    return max(Fraction(passing[m], math.comb(n, m)) for m in range(n + 1))


@claim(Evidence.EXHAUSTIVE, ["log_tail", "pooling_nats"])
def exact_level(deep: bool) -> str:
    """Without real gain, the pooled test passes with probability at most alpha, given any margins."""
    largest, worst = (60 if deep else 24), Fraction(0)
    cases: list[Sequence[int]] = [(k, n - k) for n in range(2, largest + 1) for k in range(1, n // 2 + 1)]
    cases += [(60, 60), (3, 200), (12, 12, 12), (1, 4, 40), (6, 6, 6, 6), (3, 3, 3, 3, 3), (1,) * 10]
    for class_sizes, alpha in product(cases, LEVELS):
        share = pooled_level(class_sizes, -math.log(alpha)) / Fraction(alpha)
        require(share <= 1, f"classes of {class_sizes}: the level is {float(share):.3g} alpha")
        worst = max(worst, share)
    return (
        f"{len(cases)} sets of up to 10 classes, among them all pairs to N = {largest}, at {len(LEVELS)} "
        f"levels; the largest is {float(worst):.3f} alpha"
    )
