"""Why each split was made, and why each subtree was replaced, in the user's own names."""

import math
from dataclasses import dataclass
from typing import Any

Counts = tuple[tuple[int, ...], ...]  # by branch and class
STATISTICS: dict[str | None, str] = {"exact": "Fisher's ln(1/p)", "information": "N*I"}  # by test


@dataclass(frozen=True)
class Spending:
    """What fixes a certified test's share of delta; see `docs/guarantee.md`."""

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
    criterion: str
    delta: float
    tolerance: float | None
    reason: str  # "real gain", "gap", or "tie-break", which is no evidence of any gain; "untested" in DTFS
    classes: tuple[Any, ...]
    counts: Counts  # by branch and class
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

    def __str__(self) -> str:
        statistic, threshold = f"{self.statistic:.4g}", f"{self.threshold:.4g}"
        if not self.tested:
            return f"untested: the highest gain ratio, {statistic} (n = {self.n:,})"
        if self.tie_break:
            found = f"tie-break, as epsilon {threshold} < {self.tolerance:g}; gap {statistic}"
        elif self.spending is None:
            found = f"gap {statistic} > epsilon {threshold}"
        else:
            found = "not certified, though" if self.promise == "none" else "real gain, as"
            found += f" {STATISTICS[self.test]} {statistic} > {threshold}"
        if self.swap_id is not None:
            found += f", and its swap test won {self.won:,} to {self.lost:,}"
        if self.shortfall is not None and self.promise != "none":
            found += f", within {max(self.shortfall, 0):.3g} of the best"
        return f"{found} (n = {self.n:,}, level {self.level:.2g})"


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
