"""Why each split was made, in the user's own names."""

import math
from dataclasses import dataclass
from typing import Any

Counts = tuple[tuple[int, ...], ...]  # by branch and class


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
    """The evidence for one split: enough to make its test again."""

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
    statistic: float  # certified: N times the mutual information. Other rules: the gap
    threshold: float  # certified: beta. Other rules: epsilon
    shortfall: float | None  # certified, with a tolerance: no other column is better by more
    spending: Spending | None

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
            found = f"real gain, as N*I {statistic} > {threshold}"
        if self.shortfall is not None:
            found += f", within {max(self.shortfall, 0):.3g} of the best"
        return f"{found} (n = {self.n:,}, level {self.level:.2g})"
