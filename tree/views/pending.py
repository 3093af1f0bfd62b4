"""Why each leaf has not split yet, and how far it is from doing so."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from typing import Any

from ..settings import Settings
from .evidence import against
from .snapshot import NONE, LeafProgress, Node, Preview, Snapshot
from .spelling import counted, title

# On noise, N*I is seldom above this share of its threshold; nor is Fisher's statistic above this share of
# the level's nats, plus the rest of its threshold, which pays for pooling the classes.
CHANCE, EXACT_CHANCE = 0.25, 0.4
_READY = "looks strong enough now"


@dataclass(frozen=True)
class Pending:
    """A leaf's progress towards a split."""

    node: int
    n: int  # examples counted towards its test
    why: str  # in words
    feature: str | int | None = None  # the leading column
    statistic: float | None = None  # as in a certificate
    threshold: float | None = None
    shortfall: float | None = None
    needs: int | None = None  # further examples, if the sample's gains were to hold; an estimate
    numbers: str | None = None  # behind `why`

    @property
    def progress(self) -> float:
        """From 0 to 1."""
        return 0.0 if self.needs is None else self.n / max(self.n + self.needs, 1)

    def evidence(self) -> tuple[str, str]:
        """Why it has not split, in words and in numbers."""
        return self.why, "; ".join(filter(None, [f"{counted(self.n, 'example')} counted", self.numbers]))

    def __str__(self) -> str:
        return "{} ({})".format(*self.evidence())


def pending(view: Snapshot) -> list[Pending]:
    return [_pending(view, node) for node in view.nodes.values() if not node.children]


def _pending(view: Snapshot, leaf: Node) -> Pending:
    settings, node, state = view.settings, leaf.id, leaf.progress
    if leaf.retired:
        return Pending(node, 0, "it was retired at the memory limit")
    if state is None:
        return Pending(node, 0, "no example has reached it since it began to learn")
    if state.round == NONE and settings.rule is None:
        needs = settings.s - state.sampled
        return Pending(node, state.sampled, f"it is not full, and needs {_more(needs)}", needs=needs)
    if state.round == NONE:
        return Pending(node, 0, "its first examples are fixing its candidate splits")
    n, draft = state.n, view.previews[node]
    if draft.feature == NONE and draft.mixed and state.swap_id != NONE:
        return Pending(node, n, "its labels depend on their past, so it waits for a swap test to pass")
    if draft.feature == NONE:
        why = "no column separates its classes" if draft.mixed else "it has not counted two classes yet"
        return Pending(node, n, why)
    feature, statistic, threshold = view.column_name(draft.feature), draft.statistic, draft.threshold
    if settings.rule == "certified":
        why, numbers, needs = _certified(settings, state, draft)
    else:
        why = _READY if statistic > threshold else "does not lead the next clearly"
        numbers = against(None, statistic, threshold)
        needs = _table_1_needs(settings, n, statistic, max(draft.classes, 2))
    if why == _READY:
        why += f", but splits wait for set checks, and the next is {counted(needs or 1, 'example')} away"
    elif needs is not None:
        why += f"; it needs about {_more(needs)}"
    among = "" if state.swap_id == NONE else " to pass the swap test"
    why, shortfall = f"its best column{among}, {title(feature)}, {why}", draft.shortfall
    return Pending(
        node, n, why, feature, statistic, threshold, shortfall if settings.near_best else None, needs, numbers
    )


def _more(examples: int) -> str:
    return counted(examples, "more example")


def _certified(settings: Settings, state: LeafProgress, draft: Preview) -> tuple[str, str, int | None]:
    """What the best column shows, in words and in numbers, and how many more examples a split needs."""
    statistic, threshold, exact = draft.statistic, draft.threshold, settings.learner != "dtfs"
    numbers = against("exact" if exact else "information", statistic, threshold)
    if statistic <= (threshold - (1 - EXACT_CHANCE) * draft.nats if exact else CHANCE * threshold):
        return "shows no more than chance alone often does", numbers, None
    # The statistic grows like N, and the width of a shortfall bound shrinks like 1 / sqrt(N).
    growth = threshold / statistic
    why = _READY if growth < 1 else "looks promising"
    if settings.tolerance is not None and draft.shortfall > settings.tolerance:
        if why == _READY:
            why = "looks strong, but another may yet be better"
            numbers = f"possible shortfall {draft.shortfall:.3g}; tolerance {settings.tolerance:g}"
        gap = draft.gain - draft.rival_gain
        room = settings.tolerance + gap
        growth = max(growth, ((draft.shortfall + gap) / room) ** 2 if room > 0 else math.inf)
    return why, numbers, max(math.ceil(state.n * growth), state.due) - state.n if growth < 1e12 else None


def _table_1_needs(settings: Settings, n: int, gap: float, classes: int) -> int | None:
    """The further examples after which epsilon is below the gap or the tie-break's tau."""
    epsilon: Any = settings.epsilon
    sizes, goal = range(n + 1, 10**18), max(gap, settings.tolerance or 0.0)
    at = bisect_left(sizes, True, key=lambda m: epsilon(float(m), settings.delta, float(classes)) < goal)
    return at + 1 if at < len(sizes) else None
