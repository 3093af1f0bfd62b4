"""A model as every interface sees it: settings, a schema and a store, with classes as codes."""

import os
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from copy import deepcopy
from dataclasses import replace
from typing import Any, Self

import numpy as np

from .certification import checksums, holdout
from .data.blocks import EncodedRows
from .data.schema import Schema
from .data.tables import read_labels
from .data.targets import distinct_labels
from .locking import SharedLock
from .settings import Settings
from .state import packing, saving
from .state.format import Members
from .state.label_order import DependentRowsWarning, dependent_table
from .state.store import NO_PROBABILITIES, Store
from .views.evidence import Certificate, Change
from .views.pending import Pending, pending
from .views.quality import Quality, qualities
from .views.report import Report
from .views.snapshot import Snapshot
from .views.traffic import Traffic
from .weighting import checked, from_data, reweigh, to_data

Array = np.ndarray


class Learner:
    """The McDiarmid tree or DTFS, on any table. `schema.classes` gives the label of each code.

    An interface that threads may share holds `lock` around its calls. Saving and pickling take it themselves.
    """

    def __init__(self, settings: Settings) -> None:
        self.lock, self._saving = SharedLock(), SharedLock()
        self.class_weight: Any = None
        self.notes: dict[str, Any] = {}  # JSON values that are saved with it, for the interfaces and `verify`
        self.restart(settings)

    def restart(self, settings: Settings) -> None:
        self.schema, self.store = Schema(settings.categorical), Store(settings)
        self.holdout = holdout.blank()  # what `certify` has found

    def save(self, path: str | os.PathLike[str], exact: bool = False) -> None:
        """Write the model. If this fails at any point, a file that was there is unchanged."""
        with ExitStack() as turn:
            with self.lock.reading():
                turn.enter_context(self._saving.writing())  # so that no older state replaces a newer one
                notes = {} if exact else {"inexact_at": self.rows}  # no replay can go past the first such row
                notes |= self.notes | {"weights": to_data(self._weights())}
                contents = saving.contents(self.schema, self.store, notes, self.holdout, exact)
                view = self.view()
            saving.write(path, contents | {"splits.checksum": checksums.stamped(view)})  # learning may go on

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open a saved model, or raise a ValueError that says what is wrong with the file."""
        model = cls._of(*saving.read(path))
        model.class_weight = from_data(model.notes.pop("weights", None), model.schema.target)
        return model

    @classmethod
    def _of(cls, schema: Schema, store: Store, notes: dict[str, Any], members: Members) -> Self:
        model = cls(store.settings)
        model.schema, model.store, model.notes = schema, store, notes
        model.holdout = {name: members[name] for name in model.holdout}
        model.declare_classes()
        return model

    def __getstate__(self) -> tuple[Any, ...]:
        with self.lock.reading():
            members = packing.to_members(self.store.tree) | self.holdout
            return self.settings, self.schema.to_data(), members, *deepcopy((self.notes, self.class_weight))

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        settings, schema, members, notes, class_weight = state
        store = Store(settings, packing.from_members(members, settings))
        model = self._of(Schema.from_data(schema), store, notes, members)
        vars(self).update(vars(model), class_weight=class_weight)

    @property
    def settings(self) -> Settings:
        return self.store.settings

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
        proba: bool = False,
        checksum: bool = False,
    ) -> Array:
        """Learn the rows, shuffled by `order` if given. A batch that is rejected changes nothing.

        `shuffled` says that the caller has shuffled them, and has looked at their own order.
        With `predict`, returns each row's class code from before it was learned; -1 for the first ever.
        With `proba`, returns the probabilities instead: 0 for a class that it did not know yet.
        With `checksum`, a first batch leaves one by which `certify` knows it.
        """
        self.require_classes(classes)
        undeclared = self.rows and not self.schema.declared
        rows, codes = self.schema.admit(X, y := read_labels(y), classes, order, check=self._weights)
        if undeclared and self.schema.declared:
            self.notes["declared_late"] = True  # which no replay can follow
        if checksum and not self.rows:
            self.holdout = holdout.with_learned(self.holdout, self.schema, rows, y)
        self.declare_classes()
        self.store.expect(ordered=order is None and not shuffled)
        if order is not None and self.settings.rule == "certified":
            self.record_dependence(dependent_table(self.schema.encode_labels(y)))
        width, weights = len(self.schema.classes), self._weights()
        out = np.empty(len(rows) if predict or proba else 0, np.int32)
        probabilities = np.zeros((len(rows), width)) if proba else NO_PROBABILITIES
        rows, renumbered = rows.row_major(), dict[int, bool]()
        for span in rows.spans(width, np.float64):
            if weights is None or not len(out):
                self._learn_span(rows, span, codes[span], out[span], probabilities[span], renumbered)
                continue
            counts, is_class = self.store.class_counts(width), codes[span, None] == np.arange(width)
            chances = probabilities[span] if proba else np.zeros(is_class.shape)
            self._learn_span(rows, span, codes[span], out[span], chances, renumbered)
            before = counts + is_class.cumsum(axis=0) - is_class
            out[span] = reweigh(chances, weights, self.schema.target, before)
        return probabilities if proba else out

    def _learn_span(
        self,
        rows: EncodedRows,
        span: slice,
        y: Array,
        out: Array,
        chances: Array,
        renumbered: dict[int, bool],
    ) -> None:
        """`renumbered` has the columns that lost codes in this batch, and whether that has just happened."""
        at, block = 0, None
        while at < len(y):
            if block is None:
                rest = slice(span.start + at, span.stop)
                for j, anew in renumbered.items():
                    rows.recode(j, rest, self.schema.attributes[j].readmit, anew)
                    renumbered[j] = False
                block = rows.lean_block(rest)
            learned = self.store.learn(block, y[at:], self.schema.categorical, out[at:], chances[at:])
            evicted = self.evict()
            at, block = at + learned, None if evicted else block[learned:]
            renumbered.update(dict.fromkeys(evicted, True))

    def _weights(self) -> Any:
        return checked(self.class_weight, self.schema.target)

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
        return self.store.dependent

    def record_dependence(self, dependent: bool) -> None:
        """Record what `state.label_order` found in rows that are to be learned shuffled."""
        if dependent and self.settings.rule == "certified":
            self.store.mark_dependent()

    def warn_if_dependent(self, remedy: str) -> None:
        if self.dependent:
            message = "the labels depend on their past, which a shuffle hides but does not cure, so no split"
            message += f" is certified; to learn the rows in their own order, {remedy}"
            warnings.warn(message, DependentRowsWarning, stacklevel=3)

    def raise_limit(self, max_memory_mb: float) -> None:
        """Allow more memory, if this is more. No promise rests on the limit."""
        if max_memory_mb > self.settings.max_memory_mb:
            if self.store.limited:
                self.notes["limit_raised"] = True  # which no replay can follow
            self.store = Store(replace(self.settings, max_memory_mb=max_memory_mb), self.store.tree)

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
        if self.class_weight is not None and self.rows:
            return self.probabilities(X, n_jobs).argmax(axis=1)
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
        return self.weighted(result)

    def weighted(self, probabilities: Array) -> Array:
        """The store's probabilities, with class weights and a column for every class of the schema."""
        classes, weights = len(self.schema.classes), self._weights()
        if unmet := classes - probabilities.shape[1]:  # classes in a batch that was interrupted
            probabilities = np.pad(probabilities, ((0, 0), (0, unmet)))
        if weights is not None and self.rows:
            reweigh(probabilities, weights, self.schema.target, self.store.class_counts(classes))
        return probabilities

    def view(self) -> Snapshot:
        """The tree as it is now."""
        return Snapshot(self.settings, self.schema, packing.structure(self.store.tree) | self.holdout)

    def report(self) -> Report:
        """What the text, the page and the table show. Its look into each leaf decides nothing."""
        return Report(self.view(), self.store)

    def importances(self) -> Array:
        return Traffic(self.view()).importances(self.store)

    def certify(self, X: Any, y: Any) -> list[Quality]:
        """Bound each split's gain and shortfall on unlearned rows. A refused batch changes nothing."""
        self.holdout = holdout.certify(self.view(), self.schema, self.store, X, y)
        return self.qualities()

    def qualities(self) -> list[Quality]:
        return list(qualities(self.view()).values())

    def certificates(self) -> list[Certificate]:
        """The evidence for each tested split, oldest first."""
        return [split for split in self.view().splits if split.tested]

    def changes(self) -> list[Change]:
        """The drift alarms, oldest first."""
        return self.view().changes

    def pending(self) -> list[Pending]:
        """What each leaf has seen, and how far it is from splitting. Looking decides nothing."""
        view, previews = self.view(), self.store.previews()
        return [pending(view, previews, node) for node in view.nodes.values() if not node.children]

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
