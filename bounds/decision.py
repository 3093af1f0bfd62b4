"""The certified rule's decision on a candidate with two branches, without a tolerance or a swap test.

The core takes its schedule and shares from here, and `translation` prints these functions in other
languages. So this module loads no sympy, and keeps to the little Python that `translation` knows.

A *table* is flat: the first branch's count of each class, then the second's.
"""

from collections.abc import Sequence
from math import floor, inf, log

from .generated import log_tail, pooling_nats, share_nats

FIRST_CHECK = 12
LAST_CHECK = 200  # its size, above 5e14, is still exact in doubles
ROUND_SCALE, CHECK_SCALE = 64.0, 12.0  # half of delta goes to this many rounds, or checks of a round


def next_check(n: float) -> float:
    """The size of the check after the one at n rows."""
    return n + max(8, n // 6)


def is_count(x: float) -> bool:
    """Whether x is one of 0, 1, 2, ..."""
    return x >= 0 and x < inf and x == floor(x)


def check_size(check: float) -> float:
    """The rows that a round has counted at its check number 0, 1, ...; infinite for an invalid index."""
    if not (is_count(check) and check <= LAST_CHECK):
        return inf
    n, reached = FIRST_CHECK, 0
    while reached < check:
        n = next_check(n)
        reached += 1
    return n


def is_table(table: Sequence[float], classes: int) -> bool:
    """Whether the table holds only counts, for at least two classes."""
    if not (float(classes) >= 2):
        return False
    if len(table) != 2 * classes:
        raise ValueError("table must be flat, and hold 2 * classes counts")
    for k in range(2 * classes):  # noqa: SIM110
        if not is_count(float(table[k])):
            return False
    return True


def split_statistic(table: Sequence[float], classes: int) -> float:
    """At most ln(1/p) in Fisher's exact test, with the classes pooled by the branch that they lean to.
    Zero for an invalid table."""
    if not is_table(table, classes):
        return 0.0
    first, second, a, b = 0.0, 0.0, 0.0, 0.0
    for k in range(classes):
        first += float(table[k])
        second += float(table[classes + k])
    for k in range(classes):
        if float(table[k]) * second > float(table[classes + k]) * first:
            a += float(table[k])
            b += float(table[classes + k])
    return max(-log_tail(a, b, first - a, second - b), 0.0)


def split_threshold(
    table: Sequence[float], classes: int, round: float, check: float, candidates: float, delta: float
) -> float:
    """What the statistic must exceed. It pays for the round, the check, the candidate and the pooling.
    Rounded upward; infinite for invalid arguments."""
    if not (is_table(table, classes) and is_count(round) and is_count(check) and is_count(candidates)):
        return inf
    if not (candidates >= 1 and delta > 0 and delta < 1):
        return inf
    n, seen = 0.0, 0.0
    for k in range(classes):
        rows = float(table[k]) + float(table[classes + k])
        n += rows
        if rows > 0:
            seen += 1
    shares = share_nats(float(round), ROUND_SCALE) + share_nats(float(check), CHECK_SCALE) + log(candidates)
    return shares - log(delta) + pooling_nats(seen) + 1e-9 + 1e-12 * n


def split_test(
    table: Sequence[float], classes: int, round: float, check: float, candidates: float, delta: float
) -> bool:
    """Whether the certified rule lets a candidate split, on independent rows. It has no swap test.

    table: two rows (branches) of `classes` counts, one after the other. round, check: indices from 0.
    candidates: how many the leaf has, over all its columns. Invalid arguments pass no split.

    With probability 1 - delta, no candidate of zero gain ever passes, in the whole tree, provided that:
    a round's candidates are fixed before its first row, and its counts start at zero; each row counts
    once; no two rounds of the tree share an index; and each check falls at a size fixed beforehand."""
    statistic = split_statistic(table, classes)
    return statistic > split_threshold(table, classes, round, check, candidates, delta)
