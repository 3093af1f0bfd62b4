"""The certified rule of `docs/argument.md`: each column's best candidate, and the test of the leader.

A *histogram* counts a round's examples by one column: a row for each slot, a column for each class.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from math import log2
from typing import NamedTuple

from .. import exact
from ..measures import Table
from .binning import Bins
from .dependence import SwapTest

EQUAL = float(exact.EQUAL)
FEW_SLOTS, EXHAUSTIVE = 4, 12  # occupied slots whose partitions are all tried: without a tolerance, and with


class Candidate(NamedTuple):
    family: str
    left: Collection[int]  # the slots of the first branch
    gain: float
    bound: float  # no candidate of the column has a higher gain


class Check(NamedTuple):
    """The test of one column's best candidate."""

    column: str
    left: Collection[int]
    counts: Table  # by branch and class
    nats: float
    statistic: float
    threshold: float
    shortfall: float | None
    passed: bool
    votes: tuple[int | None, int, int]  # the swap test's index, and the column's pairs won and lost


def branch_counts(histogram: Table, left: Collection[int]) -> Table:
    totals = exact.class_totals(histogram)
    first = tuple(sum(histogram[slot][k] for slot in left) for k in range(len(totals)))
    return first, tuple(total - count for total, count in zip(totals, first, strict=True))


def thresholds(histogram: Table) -> Iterator[list[int]]:
    """The first branch of each cut of ordered slots. If none is missing, missing joins the larger branch."""
    *sizes, missing = map(sum, histogram)
    for with_missing in (False, True) if missing else (False,):
        for cut in range(1, len(sizes) + 1):
            larger = not missing and 2 * sum(sizes[:cut]) > sum(sizes)
            yield [*range(cut), len(sizes)] if with_missing or larger else [*range(cut)]


def partitions(slots: list[int]) -> Iterator[list[int]]:
    """One side of every partition, in Gray order."""
    for i in range(1, 2 ** (len(slots) - 1)):
        yield [slot for j, slot in enumerate(slots) if (i ^ i >> 1) >> j & 1]


def sorted_cuts(histogram: Table, slots: list[int], classes: list[int]) -> Iterator[list[int]]:
    """One side of each cut of the slots, sorted by their share of each of these classes."""
    for k in classes:
        ranked = sorted(slots, key=lambda slot: histogram[slot][k] / sum(histogram[slot]))
        yield from (ranked[:cut] for cut in range(1, len(slots)))


@dataclass
class Rule:
    criterion: str
    delta: float
    tolerance: float | None
    declared: bool  # whether the classes were

    def gain(self, table: Table) -> float:
        """As `exact.gain`, which is too slow for every candidate."""

        def impurity(row: Collection[int]) -> float:
            n = sum(row)
            return sum(c * (1 - c / n if self.criterion == "gini" else log2(n / c)) for c in row if c)

        totals = exact.class_totals(table)
        return max(impurity(totals) - sum(map(impurity, table)), 0) / sum(totals)

    def best_candidate(self, bins: Bins, histogram: Table, classes: list[int]) -> Candidate | None:
        """The first of a column's best. `classes` are those counted, the commonest first."""
        occupied = [slot for slot, row in enumerate(histogram) if any(row)]
        if len(occupied) < 2:
            return None
        family, bound = "subsets", 0.0
        if not bins.column.categorical or len(bins.edges) < 2:
            family, lefts = "ordered", thresholds(histogram)
        elif len(classes) == 2:
            lefts = sorted_cuts(histogram, occupied, classes[:1])  # one of them is the best of all
        elif len(occupied) <= (EXHAUSTIVE if self.tolerance else FEW_SLOTS):
            lefts = partitions(occupied)
        else:
            lefts, bound = sorted_cuts(histogram, occupied, classes[:3]), self.gain(histogram)
        tables = [(left, branch_counts(histogram, left)) for left in lefts]
        gains = [(left, self.gain(table)) for left, table in tables if all(map(any, table))]
        top = max(gain for _, gain in gains)
        left = next(left for left, gain in gains if gain >= top - EQUAL)
        if family == "subsets":  # the first branch has fewer slots, or else fewer examples, and no empty slot
            sides = left, [slot for slot in occupied if slot not in left]
            left = min(sides, key=lambda side: (len(side), sum(sum(histogram[slot]) for slot in side)))
        return Candidate(family, left, top, max(top, bound))

    def check(
        self,
        bins: dict[str, Bins],
        histograms: Mapping[str, Table],
        round_: int,
        j: int,
        swap: SwapTest | None,
    ) -> Check | None:
        """Check j of a round. None if no column that passes any swap test separates two classes."""
        totals = exact.class_totals(next(iter(histograms.values())))
        classes = sorted((k for k, total in enumerate(totals) if total), key=lambda k: -totals[k])
        if len(classes) < 2:
            return None
        best = {
            a: found for a in histograms if (found := self.best_candidate(bins[a], histograms[a], classes))
        }
        check_share = exact.check_share(round_, j, self.tolerance is not None)
        check_nats, column_nats = (exact.nats(self.delta, check_share / m) for m in (1, len(histograms)))
        untried = [a for a in best if not swap or swap.passes(a, len(histograms), self.delta)]
        result = None
        while untried:
            a = untried.pop(exact.first_best({i: Fraction(best[b].gain) for i, b in enumerate(untried)}))
            family, left, slots = best[a].family, best[a].left, bins[a].slots
            share = check_share * exact.candidate_share(len(histograms), family, slots, len(left))
            table, nats = branch_counts(histograms[a], left), exact.nats(self.delta, share)
            statistic = float(exact.fisher(table))
            threshold = float(exact.fisher_threshold(len(classes), nats))
            passed = real = statistic > threshold
            shortfall = None
            if self.tolerance is not None:
                rival = Fraction(max((best[b].bound for b in best if b != a), default=0))
                shortfall = float(
                    exact.shortfall(table, rival, self.criterion, self.declared, 2, nats, check_nats)
                )
                passed = real and shortfall <= self.tolerance
            votes = swap.votes(a) if swap else (None, 0, 0)
            result = Check(a, left, table, float(nats), statistic, threshold, shortfall, passed, votes)
            # A column of many values can lead by chance alone, and must not keep the others waiting.
            if real or family == "ordered" or slots <= FEW_SLOTS or statistic < column_nats:
                break
        return result
