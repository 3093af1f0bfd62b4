"""Why each split was made, and why each leaf has not split yet, in the user's own names."""

import math
from dataclasses import dataclass
from typing import Any

from ...bounds import generated
from ..settings import Settings
from ..state.snapshot import NONE, Counts, Node, Snapshot, SplitRecord

CHANCE = 0.25  # on noise, the best candidate's N*I is seldom above this share of its threshold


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
    reason: str  # "real gain", "gap", or "tie-break", which is no evidence of any gain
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

    def __str__(self) -> str:
        if self.tie_break:
            found = (
                f"tie-break, as epsilon {self.threshold:.4g} < {self.tolerance:g}; gap {self.statistic:.4g}"
            )
        elif self.spending is None:
            found = f"gap {self.statistic:.4g} > epsilon {self.threshold:.4g}"
        else:
            found = f"real gain, as N*I {self.statistic:.4g} > {self.threshold:.4g}"
        if self.shortfall is not None:
            found += f", within {max(self.shortfall, 0):.3g} of the best"
        return f"{found} (n = {self.n:,}, level {self.level:.2g})"


@dataclass(frozen=True)
class Pending:
    """A leaf's progress towards a split."""

    node: int
    n: int  # examples counted towards its test
    why: str
    feature: str | int | None = None  # the leading column
    statistic: float | None = None  # as in a certificate
    threshold: float | None = None
    shortfall: float | None = None
    needs: int | None = None  # further examples, if the sample's gains were to hold; an estimate

    @property
    def progress(self) -> float:
        """From 0 to 1."""
        return 0.0 if self.needs is None else self.n / max(self.n + self.needs, 1)

    def __str__(self) -> str:
        more = "" if self.needs is None else f"; it needs about {self.needs:,} more"
        return f"{self.n:,} examples counted: {self.why}{more}"


def certificates(view: Snapshot) -> list[Certificate]:
    return [found for split in view.splits if (found := certificate(view, split))]


def certificate(view: Snapshot, split: SplitRecord | None) -> Certificate | None:
    """A split's certificate, if it was tested."""
    if split is None or split.reason == "untested":
        return None
    settings, s = view.settings, split._asdict()
    spending = Spending(**{name: s[name] for name in Spending.__annotations__})
    s |= {
        "feature": view.column_name(split.feature),
        "rule": getattr(settings.rule, "name", str(settings.rule)),
        "criterion": settings.criterion,
        "delta": settings.delta,
        "tolerance": settings.tolerance,
        "classes": tuple(view.schema.classes[: split.classes]),
        "rival": view.column_name(split.rival),
        "shortfall": split.shortfall if settings.near_best else None,
        "spending": spending if settings.rule == "certified" else None,
    }
    return Certificate(**{name: s[name] for name in Certificate.__annotations__})


def pending(view: Snapshot) -> list[Pending]:
    return [_pending(view, node) for node in view.nodes.values() if not node.children]


def _pending(view: Snapshot, leaf: Node) -> Pending:
    settings, node, state = view.settings, leaf.id, leaf.progress
    if leaf.retired:
        return Pending(node, 0, "it was retired at the memory limit")
    if state is None:
        return Pending(node, 0, "no example has reached it since it was made")
    if state.round == NONE and settings.rule is None:
        return Pending(node, state.sampled, "it is not full", needs=settings.s - state.sampled)
    if state.round == NONE:
        return Pending(node, 0, "its first examples are fixing its candidate splits")
    n, draft = state.n, view.previews[node]
    if draft.feature == NONE:
        return Pending(node, n, "no column separates them" if draft.mixed else "no two differ in class")
    feature, statistic, threshold = view.column_name(draft.feature), draft.statistic, draft.threshold
    name = f"x[{feature}]" if view.schema.names is None else repr(feature)
    if settings.rule != "certified":
        needs = _table_1_needs(settings, n, statistic, max(draft.classes, 2))
        why = f"{name} leads by {statistic:.4g}, and epsilon is {threshold:.4g}"
    else:
        # N*I grows like N, and the width of a shortfall bound shrinks like 1 / sqrt(N).
        growth = threshold / statistic if statistic > CHANCE * threshold else math.inf
        why = f"the best candidate, on {name}, has N*I = {statistic:.4g} and must pass {threshold:.4g}"
        if growth == math.inf:
            why += "; chance alone gives as much"
        elif settings.tolerance is not None and draft.shortfall > settings.tolerance:
            gap = draft.gain - draft.rival_gain
            room = settings.tolerance + gap
            growth = max(growth, ((draft.shortfall + gap) / room) ** 2 if room > 0 else math.inf)
            why += f"; another column may still be better by {draft.shortfall:.3g}"
        elif growth < 1:
            why += ", but only its next check can decide"
        needs = max(math.ceil(n * growth), state.due) - n if growth < 1e12 else None
    shortfall = draft.shortfall if settings.near_best else None
    return Pending(node, n, why, feature, statistic, threshold, shortfall, needs)


def _table_1_needs(settings: Settings, n: int, gap: float, classes: int) -> int | None:
    """The further examples after which epsilon is below the gap or the tie-break's tau."""
    bound: Any = settings.bound
    epsilon = getattr(generated, bound) if isinstance(bound, str) else bound.scalar
    low, high, goal = n, 10**18, max(gap, settings.tolerance or 0.0)
    if not epsilon(float(high), settings.delta, float(classes)) < goal:
        return None
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (
            (low, middle) if epsilon(float(middle), settings.delta, float(classes)) < goal else (middle, high)
        )
    return high - n
