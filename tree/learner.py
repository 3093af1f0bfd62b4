"""A model as every interface sees it: settings, a schema and a store, with classes as codes."""

import os
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, Self

import numpy as np

from .data.blocks import EncodedRows
from .data.schema import Schema
from .data.targets import distinct_labels
from .settings import Settings
from .state import packing, saving
from .state.label_order import DependentRowsWarning, dependent_table
from .state.store import Store
from .views.evidence import Certificate, Change
from .views.pending import Pending, pending
from .views.snapshot import Snapshot

Array = np.ndarray


class Learner:
    """The McDiarmid tree or DTFS, on any table. `schema.classes` gives the label of each code."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.schema = Schema(settings.categorical)
        self.store = Store(settings)
        self.notes: dict[str, Any] = {}  # the caller's own, saved with the model

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model. If this fails at any point, a file that was there is unchanged."""
        saving.write(path, self.schema, self.store, self.notes)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open a saved model, or raise a ValueError that says what is wrong with the file."""
        schema, store, notes = saving.read(path)
        model = cls(store.settings)
        model.schema, model.store, model.notes = schema, store, notes
        model.declare_classes()
        return model

    @property
    def rows(self) -> int:
        return self.store.rows

    @property
    def n_nodes(self) -> int:
        return self.store.n_nodes

    def learn(
        self,
        X: Any,
        y: Any,
        classes: Any = None,
        predict: bool = False,
        order: Array | None = None,
        shuffled: bool = False,
    ) -> Array:
        """Learn the rows, shuffled by `order` if given. A batch that is rejected changes nothing.

        `shuffled` says that the caller has shuffled them, and has looked at their own order.
        With `predict`, returns each row's class code from before it was learned; -1 for the first ever.
        """
        self.require_classes(classes)
        rows, codes = self.schema.admit(X, y, classes, order)
        self.declare_classes()
        self.store.expect(ordered=order is None and not shuffled)
        if order is not None and self.settings.rule == "certified":
            self.note_order(dependent_table(self.schema.encode_labels(y)))
        out = np.empty(len(rows) if predict else 0, np.int32)
        rows, renumbered, evicted = rows.row_major(), set(), []
        for span in rows.spans(len(self.schema.classes), np.float64):
            at, block = span.start, None
            while at < min(span.stop, len(rows)):
                rest = slice(at, span.stop)
                if block is None:
                    for j in renumbered:
                        rows.recode(j, rest, self.schema.attributes[j].readmit, j in evicted)
                    block = rows.lean_block(rest)
                learned = self.store.learn(block, codes[rest], self.schema.categorical, out[rest])
                evicted = self.evict()
                at, block = at + learned, None if evicted else block[learned:]
                renumbered.update(evicted)
        return out

    def evict(self) -> list[int]:
        """Let idle categories give up their codes, if the tree asks. Returns the columns that are renumbered.

        It asks at a value with no code, so no later row of a batch has been given a new one in that column.
        """
        stays = self.store.evict()
        for j, flags in stays.items():
            self.schema.attributes[j].keep(flags.tolist())
        return list(stays)

    @property
    def dependent(self) -> bool:
        """Whether it has shuffled rows whose labels depended on their past. Then no split is certified."""
        return bool(self.store.head["dependent"])

    def note_order(self, dependent: bool) -> None:
        """Record what `state.label_order` found in rows that are to be learned shuffled."""
        self.store.head["dependent"] |= dependent and self.settings.rule == "certified"

    def warn_if_dependent(self, remedy: str) -> None:
        if self.dependent:
            message = "the labels depend on their past, which a shuffle hides but does not cure, so no split"
            message += f" is certified; to learn the rows in their own order, {remedy}"
            warnings.warn(message, DependentRowsWarning, stacklevel=3)

    def raise_limit(self, max_memory_mb: float) -> None:
        """Allow more memory, if this is more. No promise rests on the limit."""
        if max_memory_mb > self.settings.max_memory_mb:
            self.store = Store(replace(self.settings, max_memory_mb=max_memory_mb), self.store.tree)
            self.settings = self.store.settings

    @property
    def wants_classes(self) -> bool:
        """Whether a caller that has the whole stream should declare its classes: a tolerance uses them."""
        return self.settings.near_best and not self.rows

    @property
    def needs_classes(self) -> bool:
        """Whether nothing can be learned until the classes are declared."""
        return self.settings.near_best and self.settings.criterion == "gain" and not self.schema.declared

    def require_classes(self, classes: Any = None, all_labels: Any = None) -> Any:
        """The classes to declare, if any: by default, those among the labels of the whole stream."""
        if classes is None and all_labels is not None and self.wants_classes:
            classes = distinct_labels(all_labels) or None
        if classes is None and self.needs_classes:
            raise ValueError(
                "the certified rule with a tolerance and criterion 'gain' needs classes=, "
                "listing every class that the stream can hold"
            )
        return classes

    def declare_classes(self) -> None:
        """Tell the tree if the schema's classes are all that there can be."""
        if self.schema.declared:
            self.store.declare(len(self.schema.classes))

    def predict(self, X: Any, n_jobs: int | None = None) -> Array:
        """The code of each row's likeliest class."""
        rows = self.schema.encode(X)
        return self._predict(rows, n_jobs, labels=np.empty(len(rows), np.int32))

    def apply(self, X: Any, n_jobs: int | None = None) -> Array:
        """The node at which each row's path ends."""
        rows = self.schema.encode(X)
        return self._predict(rows, n_jobs, nodes=np.empty(len(rows), np.int32))

    def probabilities(self, X: Any, n_jobs: int | None = None) -> Array:
        """Each row's probability of each class, by code."""
        rows, learned = self.schema.encode(X), self.store.n_classes
        result = self._predict(rows, n_jobs, probabilities=np.empty((len(rows), learned)))
        unmet = len(self.schema.classes) - learned  # classes in a batch that was interrupted
        return np.pad(result, ((0, 0), (0, unmet))) if unmet else result

    def view(self, previews: bool = True) -> Snapshot:
        """The tree as it is now, read-only. `previews` costs a check of each leaf, which decides nothing."""
        tree, drafts = self.store.tree, self.store.previews() if previews else {}
        return Snapshot(self.settings, self.schema, packing.structure(tree), drafts, self.store.awake)

    def certificates(self) -> list[Certificate]:
        """The evidence for each tested split, oldest first."""
        return [split for split in self.view(previews=False).splits if split.tested]

    def changes(self) -> list[Change]:
        """The drift alarms, oldest first."""
        return list(self.view(previews=False).changes)

    def pending(self) -> list[Pending]:
        """What each leaf has seen, and how far it is from splitting. Looking decides nothing."""
        return pending(self.view())

    def _predict(self, rows: EncodedRows, n_jobs: int | None, **output: Array) -> Array:
        ((name, result),) = output.items()

        def run(span: slice) -> None:
            self.store.predict(rows.prediction_block(span), **{name: result[span]})

        spans = rows.spans(len(self.schema.classes), np.float64, np.float32)
        if (jobs := min(threads(n_jobs), len(spans))) > 1:
            with ThreadPoolExecutor(jobs) as pool:
                list(pool.map(run, spans))
        else:
            list(map(run, spans))
        return result


def threads(n_jobs: int | None) -> int:
    """As in scikit-learn: None is one, and -1 is every core."""
    if n_jobs is None:
        return 1
    if not isinstance(n_jobs, int | np.integer) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or an integer other than 0, not {n_jobs!r}")
    from joblib import effective_n_jobs

    return effective_n_jobs(n_jobs)
