"""The numbers of `docs/argument.md`, typed again and computed to 40 digits.

The reference learners and the certificate checker rest on this module. On purpose it takes no formula
from `bounds` or the core, so that a slip there cannot vouch for itself. A *table* has a row for each
branch and a column for each class. *Nats* are ln(1 / the level of a test).
"""

from collections.abc import Callable
from fractions import Fraction
from functools import cache, lru_cache
from math import comb
from typing import Any

import mpmath

from .measures import Table, entropy, fraction, gini

DIGITS = 40
EQUAL = Fraction(1, 10**12)  # gains closer than this are equal, and the first column wins
STAKES = [Fraction(3, 4 << j) for j in range(4)]  # of the swap test
WINDOWS = [64, 256, 1024, 4096]  # rows that a drift alarm can test

mp: Any = mpmath.mp.clone()
mp.dps = DIGITS

_SPREADS: dict[str, Callable[[Any, int], Any]] = {  # N times the sensitivity
    "paper_gain": lambda n, k: 6 * (k * mp.log(mp.e * n, 2) + mp.log(2 * n, 2)) + 2 * mp.log(k, 2),
    "paper_gini": lambda n, k: 8,
    "sharp_gain": lambda n, k: 2 * (n * mp.log(n, 2) - (n - 1) * mp.log(max(n - 1, 1), 2)),
    "sharp_gini": lambda n, k: 4 * (n - 1) / n,
    "hoeffding_gain": lambda n, k: mp.log(k, 2),
    "hoeffding_gini": lambda n, k: 1,
}


def real(x: Any) -> Any:
    return mp.mpf(x.numerator) / x.denominator if isinstance(x, Fraction) else mp.mpf(x)


def class_totals(table: Table) -> list[int]:
    return [sum(column) for column in zip(*table, strict=True)]


def gain(table: Table, criterion: Any) -> Fraction:
    """The Gini gain exactly; or to within 1e-57, the information gain in bits or that of a user's measure."""
    impurity: Any = {"gini": gini, "gain": entropy}.get(criterion, criterion)
    return max(fraction(impurity([class_totals(table)]) - impurity(table)), Fraction(0))


def information(table: Table) -> Any:
    """N times the mutual information of branch and class, in nats."""
    return real(sum(class_totals(table)) * gain(table, "gain")) * mp.ln2


def first_best(scores: dict[int, Fraction]) -> int:
    """The first column whose score equals the highest."""
    top = max(scores.values())
    return min(column for column, score in scores.items() if score >= top - EQUAL)


@cache
def _users_spread(bound: Any) -> Callable[[Any, int], Any]:
    import sympy

    from ..bounds import K, N

    return mpmath.workdps(DIGITS)(sympy.lambdify((N, K), N * bound.sensitivity, "mpmath"))


def ships(rule: str, criterion: Any) -> bool:
    """Whether `epsilon` knows the rule by its name alone."""
    return f"{rule.removesuffix(f'_{criterion}')}_{criterion}" in _SPREADS


@lru_cache(maxsize=1 << 14)
def epsilon(rule: Any, criterion: Any, n: int, delta: float, classes: int) -> Any:
    """Table 1's epsilon, for a shipped rule's name or for a bound object."""
    name = getattr(rule, "name", rule).removesuffix(f"_{criterion}")
    spread = _SPREADS.get(f"{name}_{criterion}") or _users_spread(rule)
    return real(spread(real(n), max(classes, 2))) * mp.sqrt(-mp.log(delta) / (2 * n))


def beta(dof: int, nats: Any) -> Any:
    """The b above dof at which exp(-b) * (e * b / dof)^dof is exp(-nats), by Newton's method."""
    b = 2 * (dof + real(nats))
    while True:
        step = (b - dof - dof * mp.log(b / dof) - nats) * b / (b - dof)
        b -= step
        if abs(step) < 1e-17 * b:  # the error that is left is about the square of this
            return b


def check_at(n: int) -> tuple[int, int]:
    """The index j and the size N_j of the last check at or before n; the index is -1 if there is none."""
    index, size, following = -1, 0, 12
    while following <= n:
        index, size, following = index + 1, following, following + max(8, following // 6)
    return index, size


def _share(index: int, scale: int) -> Fraction:
    return Fraction(scale, (index + scale) * (index + scale + 1))


def check_share(round_: int, check: int, near_best: bool) -> Fraction:
    """The share of delta for one argument at one check of one round."""
    return _share(round_, 64) * _share(check, 12) / (5 if near_best else 1)


def candidate_share(columns: int, family: str, slots: int, subset: int) -> Fraction:
    """The part of that share for one candidate of one column."""
    ways = {"single": 1, "ordered": 2 * slots - 3, "subsets": slots // 2 * comb(slots, subset)}[family]
    return Fraction(1, columns * ways)


def nats(delta: float, share: Fraction) -> Any:
    return -mp.log(delta * real(share))


def log_tail(a: int, b: int, c: int, d: int) -> Any:
    """The logarithm of a geometric series above Fisher's upper tail of [[a, b], [c, d]]; 0 unless ad > bc."""
    if a * d <= b * c:
        return mp.zero
    chance = mp.binomial(a + b, a) * mp.binomial(c + d, c) / mp.binomial(a + b + c + d, a + c)
    return mp.log(chance / real(1 - Fraction(b * c, (a + 1) * (d + 1))))


def fisher(table: Table) -> Any:
    """The exact test's statistic for two branches. Classes are pooled by the branch that they lean to."""
    left, right = map(sum, table)
    leaning = [(x, y) for x, y in zip(*table, strict=True) if x * right > y * left]
    a, b = sum(x for x, _ in leaning), sum(y for _, y in leaning)
    return max(-log_tail(a, b, left - a, right - b), mp.zero)


def fisher_threshold(classes_seen: int, nats: Any) -> Any:
    return nats + mp.log(2**classes_seen - 2)


def swap_share(swap_test: int, columns: int) -> Fraction:
    """The share of delta for one stake on one column in one swap test."""
    return _share(swap_test, 4) / (columns * len(STAKES))


def log_wealth(won: int, lost: int) -> Any:
    """The swap test's statistic: the logarithm of the wealth, from 1, at the best of the stakes."""
    return max(won * mp.log(real(1 + stake)) + lost * mp.log(real(1 - stake)) for stake in STAKES)


def alarm_share(epoch: int, window: int, depth: int) -> Fraction:
    """The share of delta for one window of one length, at one node of this depth."""
    return _share(epoch, 16) * _share(window, 16) * _share(depth, 3) / (2**depth * len(WINDOWS))


def shortfall(
    table: Table, rival: Fraction, criterion: Any, declared: bool, widest: int, own_nats: Any, check_nats: Any
) -> Any:
    """The most by which a candidate on another column can beat this one in the population."""
    n, branches, classes = real(sum(class_totals(table))), len(table), len(table[0])
    s, rival_s = real(gain(table, criterion)), real(rival)
    sharp = _SPREADS[f"sharp_{criterion}"](n, classes) * mp.sqrt(own_nats / (2 * n))
    if criterion == "gain":
        return sharp + branches * (classes - 1) / (n * mp.ln2) + rival_s - s if declared else mp.inf
    by_mcdiarmid = sharp + branches / n + rival_s - s
    if not declared:
        return by_mcdiarmid
    rho = mp.sqrt(2 * beta(branches * classes - 1, own_nats) / n)
    rival_rho = mp.sqrt(2 * beta(widest * classes - 1, check_nats) / n)
    return min(by_mcdiarmid, (mp.sqrt(rival_s) + rival_rho) ** 2 - max(0, mp.sqrt(s) - rho) ** 2)
