"""Holding a model against the rows that it learned.

*Recounting* routes them through the deployed splits, and trusts nothing of the learner. *Relearning* gives
them to a new learner, which must make the same splits from the same evidence, raise the same alarms, and
predict alike. An `order` is a permutation of the first rows; any others were learned as they come.
"""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

import numpy as np

from ..tree.certification.checksums import checksums
from ..tree.state.format import NONE
from ..tree.views.snapshot import Snapshot

if TYPE_CHECKING:
    from ..tree.learner import Learner

Array = np.ndarray
ROUNDING = 0.01  # of a probability: Bayes weights are single precision, which processors sum differently
_OBSTACLES = {  # by their keys in the notes
    "on_cluster": "was learned on a cluster",
    "shuffled_later": "shuffled rows in a later run than its first",
    "declared_late": "was told its classes after it had begun to learn",
    "limit_raised": "reached a memory limit that was then raised",
}


class CannotReplay(ValueError):
    """The rows can neither confirm nor reject the model."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"the model {reason}")


def require_replayable(model: Learner) -> None:
    """The model's notes are not trusted: they can only stop a replay, which is never a pass."""
    for key, obstacle in _OBSTACLES.items():
        if model.notes.get(key):
            raise CannotReplay(obstacle)
    if model.notes.get("inexact_at", model.rows) != model.rows:
        raise CannotReplay("went on from a save that was not exact")


def _first_values(model: Learner, X: Any, order: Array) -> Array:
    """By column: the first row that has a value in it, or else the number of rows."""
    rows = replace(model.schema.encode(X), order=order)
    first = np.full(len(model.schema.attributes), len(order))
    for span in rows.spans():
        present = ~np.isnan(rows.block(span))
        first = np.where(present.any(axis=0), np.minimum(first, span.start + present.argmax(axis=0)), first)
    return first


def recount_faults(model: Learner, X: Any, y: Any, order: Array | None) -> Iterator[tuple[int, str]]:
    """A split's counts must be those of the last n rows that reached its node before it was made."""
    view = model.view()
    ends, labels = model.apply(X), model.schema.encode_labels(y)
    if not len(ends) == len(labels) == model.rows:
        found = f"{len(ends):,} rows and {len(labels):,} labels"
        raise ValueError(f"the model has learned {model.rows:,} rows, but the data has {found}")
    shuffled = np.asarray([] if order is None else order, np.int64)
    order = np.concatenate([shuffled, np.arange(len(shuffled), len(ends))])
    ends, labels = ends[order], labels[order]
    first = _first_values(model, X, order)
    by_end = ends.argsort(kind="stable")
    ids, starts = np.unique(ends[by_end], return_index=True)
    reached = dict(zip(ids.tolist(), np.split(by_end, starts[1:]), strict=False))
    certificates = {c.node: c for c in view.splits if c.tested}
    for node in reversed([node for node in view.nodes.values() if node.children]):  # children first
        parts = [reached.pop(at, by_end[:0]) for at in (*node.children, node.id)]
        rows = reached[node.id] = np.sort(np.concatenate(parts), kind="stable")
        if not (c := certificates.get(node.id)):
            continue
        counted = rows[: rows.searchsorted(c.row)][::-1][: c.n]
        start, stop = (counted[-1], counted[0] + 1) if len(counted) else (0, 0)
        found = [labels[part[part.searchsorted(start) : part.searchsorted(stop)]] for part in parts]
        table = [tuple((part == k).sum() for k in range(len(c.classes))) for part in found[: len(c.counts)]]
        if tuple(table) != c.counts or stop != c.row:
            yield node.id, "its counts are not those that the deployed split gives on these rows"
        elif c.spending and (first[c.spending.columns :] < start - 1).any():
            yield node.id, "its level leaves out columns that these rows had before its round"


def from_first_release(model: Learner) -> bool:
    """Release 0.1 did not record when each column joined."""
    return bool((model.view().members["columns.since"] == NONE).any())


def can_relearn(view: Snapshot) -> bool:
    """Release 0.1 learned otherwise, and a table cannot say when a record first had a key."""
    return not view.members["columns.since"].any()


def _relearned(model: Learner, X: Any, y: Any, order: Array | None) -> Learner:
    schema = model.schema
    twin = type(model)(
        replace(model.settings, categorical=np.flatnonzero(schema.categorical).tolist() or None)
    )
    classes = schema.classes if schema.declared else None
    shuffled = 0 if order is None else len(order)
    with warnings.catch_warnings(action="ignore"):  # they were given the first time
        if shuffled:
            twin.learn(X[:shuffled], y[:shuffled], classes, order=order)
        if shuffled < len(y):
            twin.learn(X[shuffled:], y[shuffled:], classes)
    return twin


def relearning_faults(
    model: Learner, X: Any, y: Any, order: Array | None
) -> Iterator[tuple[int | None, str]]:
    """Only the first split that differs is named, since later ones follow from it."""
    twin = _relearned(model, X, y, order)
    view = model.view()
    again = twin.view()
    pairs = (
        zip(v.members["splits.node"].tolist(), checksums(v).tolist(), strict=True) for v in (view, again)
    )
    for own, other in zip_longest(*pairs, fillvalue=(NONE, 0)):
        if own != other:
            node = None if own[0] == NONE else own[0]
            yield node, "learning the rows again gives other splits from here on"
            break
    else:
        twin.class_weight = model.class_weight
        found, expected = model.probabilities(X), twin.probabilities(X)
        if found.shape != expected.shape or not np.allclose(found, expected, rtol=0, atol=ROUNDING):
            yield None, "learning the rows again gives other predictions for them"
    if view.changes != again.changes:
        yield None, "learning the rows again gives other drift alarms"
    if again.dependent and not view.dependent:
        yield None, "the labels depend on their past, which its shuffle hid, but the model does not say so"
