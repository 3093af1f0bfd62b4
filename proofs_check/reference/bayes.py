"""A Bayes leaf of `docs/learners.md`: naive Bayes with a learned weight for each column. No test reads it."""

from collections import defaultdict
from collections.abc import Callable
from math import exp, log, sqrt
from typing import Any

from .binning import Bins, Row

FIRST_WEIGHT = 0.6
SMOOTHING = 0.4  # added to a count and to its expectation
RATE, DAMPING = 0.4, 4.0  # a step is RATE times the gradient over sqrt(DAMPING + the squared gradients)
TUNED, LONGEST_GAP = 4096, 32  # the weights are tuned on so many first rows, and later on one in LONGEST_GAP
CLOSE_ENOUGH = 0.005  # a row whose class has all but this much of the probability moves no weight
UNSEEN = 0.5  # examples' worth of probability that is spread over all classes
NEGLIGIBLE, INHERITED = 0.5, 300  # the fewest and the most examples of a class that a new leaf takes over
COOLING = 0.15  # the part of the squared gradients that it takes over

Counts = dict[Any, float]


def tunes(rows: int, rarest: int = LONGEST_GAP) -> bool:
    """Whether the row after so many tunes weights: with frequency TUNED / rows, and at least 1 / rarest."""
    return (rows * 0x9E3779 % 2**24 + 1) / 2**24 * min(rows, rarest * TUNED) <= TUNED


class Bayes:
    """Its methods take `totals`: the node's examples by class, which outlast the leaf's rounds."""

    def __init__(self, bins: dict[str, Bins]) -> None:
        self.bins = dict(bins)
        self.mass: Counts = defaultdict(float)  # by class, inherited or counted
        self.counts: dict[tuple[int, str], Counts] = defaultdict(lambda: defaultdict(float))  # then by cell
        self.weights, self.energy = dict.fromkeys(bins, FIRST_WEIGHT), 0.0

    def add_column(self, a: str, bins: Bins) -> None:
        self.bins[a], self.weights[a] = bins, FIRST_WEIGHT
        for k, mass in self.mass.items():
            self.counts[k, a][None] = mass

    def count(self, row: Row, k: int, worth: float = 1) -> None:
        self.mass[k] += worth
        for a, bins in self.bins.items():
            self.counts[k, a][bins.cell(row.get(a))] += worth

    def _log_ratios(self, row: Row) -> dict[str, Counts]:
        """By column and class. A rare category says nothing, and nor does a binary column's third value."""
        ratios, whole = {}, sum(self.mass.values())
        for a, bins in self.bins.items():
            if (not bins.column.binary or row.get(a) in (0, 1)) and not bins.column.rare(row.get(a)):
                cell = bins.cell(row.get(a))
                found = {k: self.counts[k, a].get(cell, 0) for k in self.mass}
                rate = sum(found.values()) / whole
                ratios[a] = {
                    k: log((n + SMOOTHING) / (rate * self.mass[k] + SMOOTHING)) for k, n in found.items()
                }
        return ratios

    def _posterior(self, ratios: dict[str, Counts], totals: Counts) -> Counts:
        odds = {k: totals[k] * exp(sum(self.weights[a] * ratios[a][k] for a in ratios)) for k in self.mass}
        whole = sum(odds.values())
        return {k: odds[k] / whole for k in odds}

    def probabilities(self, row: Row, totals: Counts, classes: int) -> list[float]:
        p, spare = self._posterior(self._log_ratios(row), totals), UNSEEN / (sum(totals.values()) + 1)
        return [p.get(k, 0) * (1 - spare) + spare / classes for k in range(classes)]

    def tune(self, row: Row, y: int, totals: Counts) -> None:
        """One AdaGrad step on the log loss of a row that is not counted yet. No weight falls below 0."""
        if y not in self.mass:
            return
        p = self._posterior(ratios := self._log_ratios(row), totals)
        if 1 - p[y] > CLOSE_ENOUGH:
            slopes = {a: ratio[y] - sum(p[k] * ratio[k] for k in p) for a, ratio in ratios.items()}
            self.energy += sum(slope**2 for slope in slopes.values())
            for a, slope in slopes.items():
                self.weights[a] = max(self.weights[a] + RATE * slope / sqrt(DAMPING + self.energy), 0)

    def inherit(self, old: "Bayes", share: Callable[[int], float], takes: Callable[[str, Any], bool]) -> None:
        """Start from each class's `share` of an old leaf, in the cells that this one's branch `takes`."""
        self.weights, self.energy = dict(old.weights), COOLING * old.energy
        self.mass |= {
            k: min(part, INHERITED) for k in old.mass if (part := share(k) * old.mass[k]) >= NEGLIGIBLE
        }
        for k, mass in self.mass.items():
            for a, bins in self.bins.items():
                kept = {cell: n for cell, n in old.counts[k, a].items() if takes(a, cell)}
                if bins.column.binary and not kept:
                    kept = {bins.cell(int(takes(a, 1))): 1.0}
                whole = sum(kept.values())
                for cell, n in kept.items():
                    for new in (cells := bins.overlapped(old.bins[a], cell)):
                        self.counts[k, a][new] += mass * n / whole / len(cells)
