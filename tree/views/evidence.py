"""Why each split was made, and why each subtree was replaced, in the user's own names."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .spelling import compared, counted, percent, printable

Counts = tuple[tuple[int, ...], ...]  # by branch and class
_STATISTICS = {"exact": "Fisher's ln(1/p)", "information": "N*I", None: "gap"}  # by test
_MEANINGS = {
    "real gain": "too far apart to put down to chance",
    "not certified": "but on shuffled dependent rows that may be chance",
    "gap": "and this column led the next by more than the rule's margin",
    "tie-break": "but no column led clearly, and no test ruled out chance",
    "untested": "the best score of any column, but it may be chance",
}


def against(test: str | None, statistic: float, threshold: float) -> str:
    """A test's statistic beside what it must pass."""
    return compared(_STATISTICS[test], statistic, "threshold" if test else "epsilon", threshold)


@dataclass(frozen=True)
class Spending:
    """What fixes a certified test's share of delta; see `docs/argument.md`."""

    round: int  # index of the leaf's set of candidates, in the whole tree
    check: int  # index of the check, in that round
    columns: int
    family: str  # the column's candidates: "single", "ordered" or "subsets"
    slots: int  # of the column in that round, with those for other and for missing values
    subset: int  # slots on the first branch, in a family of subsets
    widest: int  # the most branches that any candidate of the round has
    declared: bool  # whether the classes were declared


@dataclass(frozen=True)
class Certificate:
    """The evidence for one split: enough to make its test again.

    `promise` is "independent" for a real gain if rows are independent given their labels; "dependent" if the
    swap test was passed too; "one test" under the rules whose delta is that of a single test; and "none" for
    a tie-break, or if the model has shuffled rows whose labels depended on their past.
    """

    node: int
    feature: str | int
    row: int  # examples that the tree had learned
    n: int  # examples that the test counted
    rule: str
    criterion: Any  # "gini", "gain" or a Measure
    delta: float
    tolerance: float | None
    reason: str  # "real gain", "gap", or "tie-break", which is no evidence of any gain; "untested" in DTFS
    classes: tuple[Any, ...]
    counts: Counts  # by branch and class
    children: tuple[int, ...]  # the node that each of those branches leads to
    gain: float
    rival: str | int | None  # the runner-up column
    rival_counts: Counts  # of its best candidate, or of a finer one whose gain bounds that
    rival_gain: float
    nats: float  # ln(1 / level)
    statistic: float  # exact: at most ln(1 / p). information: N times the mutual information. Else the gap
    threshold: float  # what the statistic had to pass
    shortfall: float | None  # certified, with a tolerance: no other column is better by more
    spending: Spending | None
    test: str | None  # of the certified rule: "exact", which is Fisher's, or "information"
    swap_id: int | None  # index of the swap test, in the whole tree, if the split had to pass one
    won: int  # pairs of rows on which the column's vote was right, in that test
    lost: int  # and wrong
    promise: str

    @property
    def level(self) -> float:
        """The error probability allowed to this test."""
        return math.exp(-self.nats)

    @property
    def tie_break(self) -> bool:
        return self.reason == "tie-break"

    @property
    def tested(self) -> bool:
        return self.reason != "untested"

    @property
    def verdict(self) -> str:
        """The `reason`, or "not certified" if shuffled dependent rows have voided it."""
        return "not certified" if self.spending and self.promise == "none" else self.reason

    def evidence(self) -> tuple[str, str]:
        """Why it was made, in words and in numbers."""
        words = f"{self.verdict}: {self._contrast()}, {_MEANINGS[self.verdict]}"
        numbers = [counted(self.n, "example")]
        if not self.tested:
            return words, f"{numbers[0]}; gain ratio {self.statistic:.4g}"
        if self.tie_break:
            numbers.append(f"gap {self.statistic:.4g}")
            numbers.append(compared("epsilon", self.threshold, "tolerance", self.tolerance or 0))
        else:
            numbers.append(against(self.test, self.statistic, self.threshold))
        if self.swap_id is not None:
            words += "; as the labels depend on their past, it also had to pass a swap test"
            numbers.append(f"its swap test won {self.won:,} to {self.lost:,}")
        if self.shortfall is not None and self.promise != "none":
            words += f"; its gain is within {max(self.shortfall, 0):.3g} of the best"
        return words, "; ".join([*numbers, f"level {self.level:.2g}"])

    def _contrast(self) -> str:
        """The class that is spread most unevenly, or the rarer of equals, on the branch that it favours."""
        counts = np.array(self.counts, float)
        sizes, totals = counts.sum(axis=1), counts.sum(axis=0)
        excess = counts * totals.sum() - np.outer(sizes, totals)
        k = int(np.lexsort((totals, -abs(excess).sum(axis=0)))[0])
        j = int(excess[:, k].argmax())
        here = percent(counts[j, k] / (sizes[j] or 1))
        rest = percent((totals[k] - counts[j, k]) / (sizes.sum() - sizes[j] or 1))
        label = printable(self.classes[k])
        return f"class {label} was {here} of branch #{self.children[j]} and {rest} of the rest"

    def __str__(self) -> str:
        return "{} ({})".format(*self.evidence())


@dataclass(frozen=True)
class Change:
    """A drift alarm: a frozen copy of a subtree erred more in a window of rows than in an earlier reference.

    The subtree was replaced by a leaf, which keeps the node's id.
    """

    row: int  # examples that the tree had learned
    node: int
    depth: int
    n: int  # rows in the window
    wrong: int  # errors among them
    n_before: int  # rows in the reference
    wrong_before: int
    epoch: int  # index of the epoch, in the whole tree
    window: int  # index of the window, among the node's of that length in the epoch
    delta: float
    nats: float  # ln(1 / level), which the statistic had to pass
    statistic: float  # at most ln(1 / p), in Fisher's exact test

    @property
    def level(self) -> float:
        """The error probability allowed to this test."""
        return math.exp(-self.nats)

    def __str__(self) -> str:
        return (
            f"row {self.row:,}: #{self.node} started afresh, as its errors rose from {self.wrong_before:,} "
            f"in {self.n_before:,} rows to {self.wrong:,} in {self.n:,} (level {self.level:.2g})"
        )
