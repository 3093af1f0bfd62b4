"""The two learners as scikit-learn classifiers."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import DataConversionWarning, NotFittedError

from .classifier import Path, TreeClassifierMixin, labels_by_code
from .data.columns import Coded
from .data.matching import by_position, read_declaration
from .data.tables import InputTable, read_labels, read_table
from .data.targets import Target
from .learner import Learner, threads
from .weighting import checked

if TYPE_CHECKING:
    from ..bounds import Bound, Measure


@dataclass(eq=False, repr=False, kw_only=True)
class _Estimator(TreeClassifierMixin, ClassifierMixin, BaseEstimator):
    """Every fitted attribute is read from `learner_`, so none can go stale, even after Ctrl-C."""

    criterion: str | Measure = "gini"
    delta: float = 0.01
    tolerance: float | None = None
    max_memory_mb: float = 1024
    categorical: Any = None
    class_weight: Any = None
    shuffle: bool = True
    random_state: Any = 0
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any, *, classes: Any = None) -> Self:
        """Start afresh and learn each row once, in a random order unless `shuffle` is False.

        If the labels of rows that it shuffles depend on their past, it warns, and no split is certified.
        With the certified rule and a tolerance, `classes` defaults to the labels in y.
        """
        learner, table, labels = Learner(self._settings(self.categorical)), read_table(X), _labels(y)
        if not table.rows:
            raise ValueError("X has no rows, and fit needs at least one")
        classes = learner.require_classes(classes, labels)
        if self.class_weight is not None and classes is None:
            (target := Target()).admit(labels)
            checked(self.class_weight, target, complete=True)
        order = self._order(table.rows)
        seed = int(self.random_state) if isinstance(self.random_state, Integral) else None
        with learner.lock.writing():  # so that a fork waits
            try:
                self._learn(learner, table, labels, classes, order=order)
            finally:
                if order is not None:  # for `mcdiarmid verify --data`
                    learner.notes["shuffle"] = {"seed": seed, "size": table.rows, "learned": learner.rows}
                if learner.schema.attributes:  # the batch was accepted, though it may have been interrupted
                    self.learner_ = learner
        learner.warn_if_dependent("pass shuffle=False")
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Learn more rows, in their order. Without `classes`, a new class may arrive at any time."""
        with self._continued() as learner:
            self._learn(learner, self._table(X, learner), _labels(y), classes)
        return self

    def prequential(self, X: Any, y: Any, classes: Any = None, *, proba: bool = False) -> np.ndarray:
        """As `partial_fit`, and return the label predicted for each row before it was learned.

        A model's very first row has nothing to go on, and gets the zero of the labels' type: 0, False or "".
        With `proba`, return the probabilities instead, in the order of `classes_`. The very first row's are
        then equal, and a class gets 0 until it has been declared or learned.
        """
        with self._continued() as learner:
            first = not learner.rows
            found = self._learn(
                learner, self._table(X, learner), _labels(y), classes, predict=True, proba=proba
            )
            labels = labels_by_code(learner)
        if proba:
            found[: int(first)] = 1 / max(len(labels), 1)
            return found.take(labels.argsort(), axis=1)
        blank = np.array([type(label)() for label in labels[:1].tolist()], labels.dtype)
        return np.concatenate([labels, blank]).take(found)

    def predict(self, X: Any) -> np.ndarray:
        """Each row's likeliest label."""
        with self._reading() as learner:
            return labels_by_code(learner).take(learner.predict(self._table(X, learner), self.n_jobs))

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each row's probability of each class, in the order of `classes_`."""
        with self._reading() as learner:
            probabilities = learner.probabilities(self._table(X, learner), self.n_jobs)
            return probabilities.take(labels_by_code(learner).argsort(), axis=1)

    def apply(self, X: Any) -> np.ndarray:
        """The id of the node at which each row's path ends."""
        with self._reading() as learner:
            return learner.apply(self._table(X, learner), self.n_jobs)

    @property
    def classes_(self) -> np.ndarray:
        """The labels seen or declared so far, sorted."""
        with self._reading() as learner:
            return np.sort(labels_by_code(learner))

    @property
    def n_features_in_(self) -> int:
        """The number of columns."""
        return len(self._fitted().schema.categorical)

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The columns' names, if the first table had any."""
        names = self._fitted().schema.names
        if names is None:
            raise AttributeError("feature_names_in_ needs a model fitted on a table with named columns")
        return np.array(names, dtype=object)

    def _note_parameters(self, learner: Learner) -> None:
        extras = {name: getattr(self, name) for name in ("random_state", "n_jobs")}
        kept = {name: int(value) if isinstance(value, Integral) else None for name, value in extras.items()}
        learner.notes["estimator"] = kept | {"shuffle": bool(self.shuffle)}

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "learner_") and self.learner_.rows > 0

    def __sklearn_tags__(self) -> Any:
        tags: Any = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        # scikit-learn's bar is 83% from 300 rows, where only Bayes leaves have had the time to learn.
        tags.classifier_tags.poor_score = getattr(self, "leaves", None) not in ("bayes", "recent")
        return tags

    def _fitted(self) -> Learner:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit or partial_fit")
        return super()._fitted()

    @contextmanager
    def _continued(self) -> Iterator[Learner]:
        """The learner to go on with. Its guarantee rests on its settings, so only its memory may grow."""
        settings = self._settings(self.categorical)
        learner = vars(self).get("learner_") or vars(self).setdefault("learner_", Learner(settings))
        with learner.lock.writing():
            if not learner.schema.attributes and learner.settings != settings:  # no batch was accepted
                learner.restart(settings)
            for name, was in self._parameters_of(learner).items():
                now = getattr(settings, name)
                if now < was if name == "max_memory_mb" else _comparable(name, now) != _comparable(name, was):
                    raise ValueError(
                        f"{name} has changed from {was!r} to {now!r} since learning began: "
                        "set it back to continue, or call fit to start afresh"
                    )
            learner.raise_limit(settings.max_memory_mb)
            yield learner

    def _table(self, X: Any, learner: Learner) -> InputTable:
        table, schema = read_table(X), learner.schema
        if schema.attributes and by_position(table, schema.names):
            has, was = ("does not have valid", "with") if schema.names else ("has", "without")
            message = f"X {has} feature names, but the model was fitted {was} feature names"
            warnings.warn(f"{message}; columns are matched by position", stacklevel=3)
        return table

    def _learn(self, learner: Learner, X: Any, y: Coded, classes: Any, **options: Any) -> np.ndarray:
        threads(self.n_jobs)  # only prediction uses it, but a mistake should show at once
        learner.class_weight = self.class_weight
        return learner.learn(X, y, classes, checksum=True, **options)

    def _order(self, rows: int) -> np.ndarray | None:
        if not isinstance(self.shuffle, bool | np.bool_):
            raise ValueError(f"shuffle must be True or False, not {self.shuffle!r}")
        if not self.shuffle:
            return None
        seed = self.random_state
        try:
            generator = seed if isinstance(seed, np.random.RandomState) else np.random.default_rng(seed)
        except (TypeError, ValueError) as error:
            raise ValueError(f"random_state must be a seed, a generator or None, not {seed!r}") from error
        return generator.permutation(rows)


def _comparable(name: str, value: Any) -> Any:
    """A parameter in a form that stays equal through saving and pickling."""
    if name == "categorical":
        return read_declaration(value)
    return value.to_data() if hasattr(value, "to_data") else value


def _labels(y: Any) -> Coded:
    labels = read_labels(y)
    if isinstance(y, np.ndarray) and y.ndim == 2:
        message = "A column-vector y was passed when a 1d array was expected; use y.ravel()"
        warnings.warn(message, DataConversionWarning, stacklevel=3)
    return labels


@dataclass(eq=False, repr=False)
class McDiarmidTreeClassifier(_Estimator):
    """A decision tree that learns from a stream, and splits only when a bound allows it.

    Parameters
    ----------
    rule : "certified", "paper", "sharp", "hoeffding" or a Bound
        The test that a split must pass. "certified" bounds the chance that any split of the tree, ever,
        has no real gain. The others compare the two best columns, as Table 1 of the paper does.
    criterion : "gini", "gain" or a Measure
        The split measure: Gini gain, information gain or your own, under "certified" or a bound made for it.
    delta : float
        The error probability: of the whole tree for "certified", and of one test for other rules.
    tolerance : float or None
        For "certified", each split must also be shown to be within this of the best. For other rules,
        the tie-break: a leaf splits once epsilon is below it.
    leaves : "bayes", "recent" or "majority"
        How a leaf predicts. "recent" is "bayes" that also takes evidence from the latest labels: use it
        if each label arrives before the next row.
    adapt : bool
        Whether to follow drift in rows that are learned in order, under the certified rule: raise alarms,
        replace stale subtrees, and combine Bayes leaves with experts on the latest rows.
    max_memory_mb : float
        At this size the least promising leaves stop learning. It may be raised between calls.
    categorical : names, indices, a boolean mask, "all" or None
        Numeric columns to treat as categories. Strings, booleans and categoricals always are.
    class_weight : None, "balanced" or a dict by label
        Multiplies each class's predicted probability; "balanced" divides it by the class's examples so far.
        Nothing that is learned depends on it, so it may be changed at any time.
    shuffle : bool
        Whether `fit` learns the rows in a random order. `partial_fit` never does.
    random_state : int, numpy generator or None
        The seed of that order.
    n_jobs : int or None
        Threads that predict a batch; -1 is one a core. No result changes.

    References
    ----------
    Rutkowski, Pietruczuk, Duda and Jaworski, "Decision Trees for Mining Data Streams Based on the
    McDiarmid's Bound", IEEE TKDE 25(6), 2013.

    Examples
    --------
    >>> model = McDiarmidTreeClassifier().fit([["red"], ["green"]] * 100, ["stop", "go"] * 100)
    >>> model.predict([["green"]]).tolist()
    ['go']
    """

    _kind = "mcdiarmid"

    rule: str | Bound = "certified"
    _: KW_ONLY
    leaves: str = "bayes"
    adapt: bool = True


@dataclass(eq=False, repr=False)
class DTFSClassifier(_Estimator):
    """DTFS: a stream tree whose leaves store `s` examples, then branch on the class means of one column.

    Parameters
    ----------
    s : int
        The examples that a leaf stores before it expands.
    rule : None, a rule's name or a Bound
        None expands a leaf as soon as it is full, as published, with no guarantee. With a rule, the stored
        examples fix the candidates, and the leaf expands when later examples pass that rule's test.

    The other parameters are `McDiarmidTreeClassifier`'s; `criterion`, `delta` and `tolerance` need a rule.

    Examples
    --------
    >>> DTFSClassifier(s=10).fit([[0.0], [1.0]] * 20, ["low", "high"] * 20).predict([[0.9]]).tolist()
    ['high']
    """

    _kind = "dtfs"

    s: int = 100
    _: KW_ONLY
    rule: str | Bound | None = None


def load(path: Path) -> McDiarmidTreeClassifier | DTFSClassifier:
    """Read a model written by `save` or `mcdiarmid fit`. It can go on learning."""
    learner = Learner.load(path)
    kind = DTFSClassifier if learner.settings.learner == "dtfs" else McDiarmidTreeClassifier
    model, extras = kind(**kind._parameters_of(learner)), learner.notes.get("estimator")
    for name in ("shuffle", "random_state", "n_jobs"):
        if isinstance(extras, dict) and name in extras:
            setattr(model, name, extras[name])
    model.learner_, model.class_weight = learner, learner.class_weight
    return model
