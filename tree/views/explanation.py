"""The path that one prediction took."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Protocol

import numpy as np

from ..data.tables import read_table
from ..data.values import plain
from .evidence import Certificate
from .outline import Outline
from .snapshot import Snapshot
from .spelling import number, percent, printable


class Predictor(Protocol):
    """What an explanation needs of a learner."""

    def view(self, previews: bool) -> Snapshot: ...
    def apply(self, X: Any) -> np.ndarray: ...
    def predict(self, X: Any) -> np.ndarray: ...
    def probabilities(self, X: Any) -> np.ndarray: ...


@dataclass(frozen=True)
class Decision:
    """One split on a row's path."""

    node: int
    feature: str | int
    value: Any  # the row's; None if it is missing, and seconds if it is a time
    condition: str  # of the branch that it took, with every digit and value
    evidence: str  # for the split
    certificate: Certificate | None  # DTFS as published has none

    def __str__(self) -> str:
        value = number(self.value) if isinstance(self.value, float) else repr(self.value)
        return f"#{self.node} {self.condition} (it is {'missing' if self.value is None else value})"


@dataclass(frozen=True, repr=False)
class Explanation:
    """A row's way from the root to the node that made its prediction."""

    steps: tuple[Decision, ...]
    node: int  # a leaf, or else a split that has no branch for the row's value
    is_leaf: bool
    majority: Any  # the node's class, which a Bayes leaf may overrule
    prediction: Any
    probabilities: dict[Any, float]
    experts: bool  # whether the experts on the latest rows are awake, and pooled with the leaf

    def __repr__(self) -> str:
        place = "leaf" if self.is_leaf else "no branch for the row's value"
        chance = percent(self.probabilities[self.prediction])
        end = f"#{self.node} {place}: predicts {printable(self.prediction)} with probability {chance}"
        if self.prediction != self.majority:
            end += f"; the majority class here is {printable(self.majority)}"
        if self.experts:
            end += "; experts on the latest rows have a say, and may overrule the leaf"
        return "\n".join([*map(str, self.steps), end])


def explain(model: Predictor, row: Any) -> Explanation:
    """Follow one row: a sequence of values, a mapping or pandas Series by name, or a table of one row."""
    view = model.view(previews=False)
    if not view.rows:
        raise ValueError("the model has learned nothing, so it has no prediction to explain")
    X = _as_table(row, view.schema.names)
    table = read_table(X)
    if table.rows != 1:
        raise ValueError(f"row must be one row, but it holds {table.rows:,}")
    outline, classes = Outline(view), view.schema.classes
    end = int(model.apply(X)[0])
    places: dict[Any, int] = {name: place for place, name in enumerate(table.names or ())}
    steps = []
    for node, child in pairwise(view.path(end)):
        branch = outline.branch(child)
        column = table.column(places.get(branch.feature, view.nodes[node].feature)).coded()
        value = plain(column.values[column.positions[0]]) if column.positions[0] >= 0 else None
        split = view.nodes[node].split
        certificate = split if split and split.tested else None
        steps.append(Decision(node, branch.feature, value, str(branch), str(split), certificate))
    return Explanation(
        steps=tuple(steps),
        node=end,
        is_leaf=not view.nodes[end].children,
        majority=outline.majority(end)[0],
        prediction=classes[model.predict(X)[0]],
        probabilities=dict(zip(classes, model.probabilities(X)[0].tolist(), strict=True)),
        experts=view.experts,
    )


def _as_table(row: Any, names: list[str] | None) -> Any:
    if not isinstance(row, Mapping):
        if np.ndim(row) != 1:
            return row
        if names is None or not hasattr(row, "keys") or not any(isinstance(key, str) for key in row.index):
            return row[None] if isinstance(row, np.ndarray) else [list(row)]
    if names is None:
        raise TypeError("the model's columns have no names, so row must be a sequence, not a mapping")
    values = {str(key): value for key, value in row.items()}
    if absent := [name for name in names if name not in values]:
        raise ValueError(f"row lacks columns that the model has learned from: {absent!r:.200}")
    return [[values[name] for name in names]]
