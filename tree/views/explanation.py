"""The path that one prediction took, and each column's part in it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Protocol

import numpy as np

from ..data.schema import Schema
from ..data.tables import read_table
from ..data.values import plain
from ..state.contributions import log_odds
from ..state.store import Store
from .branches import branches
from .evidence import Certificate
from .snapshot import Snapshot
from .spelling import counted, literal, percent, printable, title
from .traffic import Traffic

LISTED, SLIGHT = 8, 0.05  # the text lists at most so many columns, whose contributions are at least so large


class Explainable(Protocol):
    """What an explanation needs of a `Learner`, which imports this folder and so cannot be named here."""

    schema: Schema
    store: Store
    class_weight: Any

    def view(self) -> Snapshot: ...
    def apply(self, X: Any) -> np.ndarray: ...
    def predict(self, X: Any) -> np.ndarray: ...
    def probabilities(self, X: Any) -> np.ndarray: ...


@dataclass(frozen=True)
class Decision:
    """One split on a row's path."""

    node: int
    feature: str | int
    value: Any  # the row's; None if it is missing, and seconds if it is a time
    shown: str  # the same, as text
    condition: str  # of the branch that it took, with every digit and value
    evidence: str  # for the split
    certificate: Certificate | None  # DTFS as published has none

    def __str__(self) -> str:
        return f"#{self.node} {self.condition} (it is {self.shown})"


@dataclass(frozen=True, repr=False)
class Explanation:
    """A row's way from the root to the node that made its prediction, and each column's part in that.

    `base` and the `contributions` add up to ln(p / (1 - p)), where p is the probability of the prediction.
    """

    steps: tuple[Decision, ...]
    node: int  # a leaf, or else a split that has no branch for the row's value
    is_leaf: bool
    majority: Any  # the node's class, which a Bayes leaf may overrule
    prediction: Any
    probabilities: dict[Any, float]
    base: float  # the predicted class's log odds before any column is read
    contributions: dict[str | int, float]  # what each column adds to them, the largest in size first
    shown: dict[str | int, str]  # the row's values as text, in the columns that the text lists
    experts: bool  # whether the experts on the latest rows had a say
    weighted: bool  # whether the base includes a `class_weight`

    def __repr__(self) -> str:
        place = "leaf" if self.is_leaf else "no branch for the row's value"
        label = printable(self.prediction)
        end = f"#{self.node} {place}: predicts {label} with probability "
        end += percent(self.probabilities[self.prediction])
        if self.prediction != self.majority:
            end += f"; the majority class here is {printable(self.majority)}"
        if self.experts:
            end += "; experts on the latest rows have a say"
        parts = [(f"{title(name)} is {text}", self.contributions[name]) for name, text in self.shown.items()]
        rest = [part for name, part in self.contributions.items() if part and name not in self.shown]
        if abs(sum(rest)) >= 0.005:
            parts.append((counted(len(rest), "other column" if parts else "column"), sum(rest)))
        start = percent(math.exp(-np.logaddexp(0, -self.base))) + " after class_weight" * self.weighted
        lines = [f"Before any column is read, {label} has {start}.{' Then its odds change:' * bool(parts)}"]
        for what, part in parts:
            factor = f"{math.exp(min(abs(part), 700)):{'.2f' if abs(part) < 4.6 else '.4g'}}"
            lines.append(f"  {'up  ' if part > 0 else 'down'} {factor:>5} times ({part:+.2f}): {what}")
        return "\n".join([*map(str, self.steps), end, *lines])


def explain(model: Explainable, row: Any) -> Explanation:
    """Follow one row: a sequence of values, a mapping or pandas Series by name, or a table of one row."""
    view = model.view()
    if not view.rows:
        raise ValueError("the model has learned nothing, so it has no prediction to explain")
    table = read_table(_as_table(row, view.names))
    if table.rows != 1:
        raise ValueError(f"row must be one row, but it holds {table.rows:,}")
    classes, name = view.classes, view.column_name
    path = list(map(view.node, view.path(int(model.apply(table)[0]))))
    predicted = int(model.predict(table)[0])
    probabilities = model.probabilities(table)[0]
    places: dict[Any, int] = {name: place for place, name in enumerate(table.names or ())}

    def value(a: int) -> tuple[Any, str]:
        column = table.column(places.get(name(a), a)).coded()
        found = plain(column.values[column.positions[0]]) if column.positions[0] >= 0 else None
        return found, literal(found, model.schema.attributes[a].time)

    steps = []
    for node, child in pairwise(path):
        a = node.feature
        split = view.certificate(node.id)
        condition = str(branches(view, node)[child.id])
        certificate = split if split.tested else None
        steps.append(Decision(node.id, name(a), *value(a), condition, str(split), certificate))
    mixes = Traffic(view).mixes
    unseen = 0.5 / len(classes) / view.rows  # so that no class is impossible
    splits = [(node.feature, mixes[node.at] + unseen) for node in path if node.children]
    encoded = model.schema.encode(table).block()[0]
    terms, experts = log_odds(model.store, encoded, splits, probabilities[: model.store.n_classes], predicted)
    base, parts = float(terms[0]), terms[1:]
    ranked = np.argsort(-abs(parts), kind="stable").tolist()
    return Explanation(
        steps=tuple(steps),
        node=path[-1].id,
        is_leaf=not path[-1].children,
        majority=view.majority(path[-1])[0],
        prediction=classes[predicted],
        probabilities=dict(zip(classes, probabilities.tolist(), strict=True)),
        base=base,
        contributions={name(a): parts.item(a) + 0.0 for a in ranked},
        shown={name(a): value(a)[1] for a in ranked[:LISTED] if abs(parts[a]) >= SLIGHT},
        experts=experts,
        weighted=model.class_weight is not None,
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
