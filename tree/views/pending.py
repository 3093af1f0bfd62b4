"""Why each leaf has not split yet, and how far it is from doing so."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from ..settings import Settings
from ..state.format import NONE
from .evidence import against
from .snapshot import Node, Snapshot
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


def pending(view: Snapshot, previews: dict[int, dict[str, Any]], leaf: Node) -> Pending:
    """`previews` is from `Store.previews`: what a check of each leaf would find now."""
    settings, node = view.settings, leaf.id
    state = view.leaves.get(node)
    if leaf.retired or (state is None and view.members["tree.full"]):
        return Pending(node, 0, "it was retired at the memory limit")
    if state is None:
        return Pending(node, 0, "no example has reached it since it began to learn")
    if state.round == NONE and settings.rule is None:
        needs = settings.s - state.sampled
        why = f"it is not full, and needs {counted(needs, 'more example')}"
        return Pending(node, state.sampled, why, needs=needs)
    if state.round == NONE:
        return Pending(node, 0, "its first examples are fixing its candidate splits")
    n = state.n
    preview = SimpleNamespace(**previews[node])
    if preview.feature == NONE and not preview.mixed:
        return Pending(node, n, "it has not counted two classes yet")
    if preview.feature == NONE and state.swap_id != NONE:
        return Pending(node, n, "its labels depend on their past, so it waits for a swap test to pass")
    if preview.feature == NONE:
        return Pending(node, n, "no column separates its classes")
    statistic, threshold = preview.statistic, preview.threshold
    if settings.rule == "certified":
        why, numbers, needs = _certified(settings, state, preview)
    else:
        why = _READY if statistic > threshold else "does not lead the next clearly"
        numbers = against(None, statistic, threshold)
        needs = _table_1_needs(settings, n, statistic, max(preview.classes, 2))
    if why == _READY:
        why += f", but splits wait for set checks, and the next is {counted(needs or 1, 'example')} away"
    elif needs is not None:
        why += f"; it needs about {counted(needs, 'more example')}"
    feature = view.column_name(preview.feature)
    among = "" if state.swap_id == NONE else " to pass the swap test"
    why = f"its best column{among}, {title(feature)}, {why}"
    shortfall = preview.shortfall if settings.near_best else None
    return Pending(node, n, why, feature, statistic, threshold, shortfall, needs, numbers)


def _certified(settings: Settings, state: Any, preview: Any) -> tuple[str, str, int | None]:
    """What the best column shows, in words and in numbers, and how many more examples a split needs."""
    statistic, threshold = preview.statistic, preview.threshold
    exact = settings.learner != "dtfs"
    numbers = against("exact" if exact else "information", statistic, threshold)
    if statistic <= (threshold - (1 - EXACT_CHANCE) * preview.nats if exact else CHANCE * threshold):
        return "shows no more than chance alone often does", numbers, None
    # The statistic grows like N, and the width of a shortfall bound shrinks like 1 / sqrt(N).
    growth = threshold / statistic
    why = _READY if growth < 1 else "looks promising"
    if settings.tolerance is not None and preview.shortfall > settings.tolerance:
        if why == _READY:
            why = "looks strong, but another may yet be better"
            numbers = f"possible shortfall {preview.shortfall:.3g}; tolerance {settings.tolerance:g}"
        gap = preview.gain - preview.rival_gain
        room = settings.tolerance + gap
        growth = max(growth, ((preview.shortfall + gap) / room) ** 2 if room > 0 else math.inf)
    return why, numbers, max(math.ceil(state.n * growth), state.due) - state.n if growth < 1e12 else None


def _table_1_needs(settings: Settings, n: int, gap: float, classes: int) -> int | None:
    """The further examples after which epsilon is below the gap or the tie-break's tau."""
    epsilon: Any = settings.epsilon
    sizes = range(n + 1, 10**18)
    goal = max(gap, settings.tolerance or 0.0)
    at = bisect_left(sizes, True, key=lambda m: epsilon(float(m), settings.delta, float(classes)) < goal)
    return at + 1 if at < len(sizes) else None
