"""What the text, the page and the table say of a tree, before any of them lays it out."""

from typing import Any

import numpy as np

from ..state.format import NONE
from ..state.store import Store
from .evidence import Certificate
from .pending import Pending, pending
from .quality import qualities
from .snapshot import Node, Snapshot
from .spelling import counted, percent, printable
from .traffic import Traffic

ALARMS = 5  # that a view lists
_REAL_GAIN = (
    "If the rows are independent, the chance that a tree grown like this ever splits on pure noise is "
    "at most {:g}%. That does not make a split the best one, or a prediction right."
)
_NO_PROMISE = "The rule promises nothing of this tree as a whole: any of its splits may be due to chance."
_HELD_OUT = (
    "A split's gain is how much better it separates the classes. If the held-out rows were new, and drawn "
    "independently from one population, the chance that any finding from them is wrong is at most {:g}%."
)


class Report:
    """What `Learner.report` returns. It reads the store only while it is made, so learning may go on."""

    def __init__(self, view: Snapshot, store: Store) -> None:
        self.view = view
        self.traffic = Traffic(view)
        self.qualities = qualities(view)
        self.descendants = self.traffic.summed([1] * len(view.depths)) - 1
        self._importances = self.traffic.importances(store)
        self._previews = store.previews()
        self._experts = store.awake
        overall = self.traffic.mixes[0]
        self._rare = np.flatnonzero((overall > 0) & (overall * np.count_nonzero(overall) < 0.5))

    def evidence(self, node: Node) -> Certificate | Pending:
        """Why a node was split, or why it has not been."""
        return self.view.certificate(node.id) if node.children else pending(self.view, self._previews, node)

    def beaten(self, node: Node) -> bool:
        """Whether a split is proved not to be the best."""
        return node.id in self.qualities and self.qualities[node.id].beaten

    def rare(self, node: Node, besides: int = NONE) -> tuple[int, str] | None:
        """Of the classes with under half of an even share of the stream: the commonest here, and its rate."""
        mix = self.traffic.mixes[node.at]
        rare = self._rare[self._rare != besides]
        if not len(rare) or not mix.any():
            return None
        k = int(rare[mix[rare].argmax()])
        return k, percent(mix[k])

    def ranking(self) -> list[tuple[Any, float]]:
        """The columns that have any importance, the most important first."""
        order = np.argsort(-self._importances, kind="stable")[: np.count_nonzero(self._importances)]
        return [(self.view.column_name(column), self._importances.item(column)) for column in order]

    def heading(self) -> tuple[str, str, str]:
        """The learner, its size and its settings."""
        view = self.view
        size = [
            counted(view.rows, "example"),
            counted(len(view.depths), "node"),
            counted(int((self.descendants == 0).sum()), "leaf", "leaves"),
            f"depth {max(view.depths):,}",
        ]
        if view.changes:
            size.append(counted(len(view.changes), "drift alarm"))
        name = "DTFS tree" if view.settings.learner == "dtfs" else "McDiarmid tree"
        return name, ", ".join(size), ", ".join(self._settings())

    def _settings(self) -> list[str]:
        view, settings = self.view, self.view.settings
        parts = [f"s = {settings.s:,}"] if settings.learner == "dtfs" else []
        if settings.rule is None:
            parts.append("as published")
        else:
            rule, criterion = (printable(getattr(x, "name", x)) for x in (settings.rule, settings.criterion))
            parts.append("not certified (it shuffled dependent rows)" if view.dependent else f"rule {rule}")
            parts += [f"criterion {criterion}", f"delta {settings.delta:g}"]
        if settings.tolerance is not None:
            parts.append(f"tolerance {settings.tolerance:g}")
        if not settings.adapt:
            parts.append("not adapting")
        if settings.bayes:
            latest = "rows and labels" if settings.leaves == "recent" else "rows"
            experts = f" and experts on the latest {latest}" if self._experts else ""
            parts.append(f"Bayes leaves{experts}, which may overrule the majority class shown")
        return parts

    def promises(self) -> list[str]:
        """What holds of all the splits together, for a reader who has not seen `docs/guarantee.md`."""
        view = self.view
        found = []
        if self.descendants[0]:
            found.append(
                _REAL_GAIN if view.settings.rule == "certified" and not view.dependent else _NO_PROMISE
            )
        if self.qualities:
            found.append(_HELD_OUT)
        return [text.format(100 * view.settings.delta) for text in found]

    def alarms(self) -> list[str]:
        """The latest drift alarms, a line each."""
        earlier = len(self.view.changes) - ALARMS
        latest = list(map(str, self.view.changes[-ALARMS:]))
        return [f"… {earlier:,} earlier", *latest] if earlier > 0 else latest
