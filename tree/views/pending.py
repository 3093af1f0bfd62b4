"""Why each leaf has not split yet, and how far it is from doing so."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from typing import Any

from ...bounds import generated
from ..settings import Settings
from .evidence import STATISTICS
from .snapshot import NONE, Node, Snapshot

# On noise, N*I is seldom above this share of its threshold; nor is Fisher's statistic above this share of
# the level's nats, plus the rest of its threshold, which pays for pooling the classes.
CHANCE, EXACT_CHANCE = 0.25, 0.4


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


def pending(view: Snapshot) -> list[Pending]:
    return [_pending(view, node) for node in view.nodes.values() if not node.children]


def _pending(view: Snapshot, leaf: Node) -> Pending:
    settings, node, state = view.settings, leaf.id, leaf.progress
    if leaf.retired:
        return Pending(node, 0, "it was retired at the memory limit")
    if state is None:
        return Pending(node, 0, "no example has reached it since it began to learn")
    if state.round == NONE and settings.rule is None:
        return Pending(node, state.sampled, "it is not full", needs=settings.s - state.sampled)
    if state.round == NONE:
        return Pending(node, 0, "its first examples are fixing its candidate splits")
    n, draft = state.n, view.previews[node]
    if draft.feature == NONE and draft.mixed and state.swap_id != NONE:
        return Pending(node, n, "their labels depend on their past, so it waits for a swap test to pass")
    if draft.feature == NONE:
        return Pending(node, n, "no column separates them" if draft.mixed else "no two differ in class")
    feature, statistic, threshold = view.column_name(draft.feature), draft.statistic, draft.threshold
    name = f"x[{feature}]" if view.schema.names is None else repr(feature)
    if settings.rule != "certified":
        needs = _table_1_needs(settings, n, statistic, max(draft.classes, 2))
        why = f"{name} leads by {statistic:.4g}, and epsilon is {threshold:.4g}"
    else:
        exact = settings.learner != "dtfs"
        chance = threshold - (1 - EXACT_CHANCE) * draft.nats if exact else CHANCE * threshold
        # The statistic grows like N, and the width of a shortfall bound shrinks like 1 / sqrt(N).
        growth = threshold / statistic if statistic > chance else math.inf
        kind = STATISTICS["exact" if exact else "information"]
        among = "" if state.swap_id == NONE else " to pass the swap test"
        why = f"the best candidate{among}, on {name}, has {kind} = {statistic:.4g}"
        why += f" and must pass {threshold:.4g}"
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
    sizes, goal = range(n + 1, 10**18), max(gap, settings.tolerance or 0.0)
    at = bisect_left(sizes, True, key=lambda m: epsilon(float(m), settings.delta, float(classes)) < goal)
    return at + 1 if at < len(sizes) else None
