"""The two learners as River classifiers, and `with_bound`, which puts our bounds in River's own tree."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from .classifier import Path, TreeClassifierMixin, labels_by_code
from .data.tables import InputTable, read_table
from .learner import Learner
from .records import RecordModel
from .river_bound import BoundedHoeffdingTreeClassifier, with_bound  # says how to install River if need be
from .weighting import checked

# isort: split
from river import base
from river.utils import dataframe

if TYPE_CHECKING:
    from ..bounds import Bound, Measure
    from .views.explanation import Explanation

__all__ = [
    "BoundedHoeffdingTreeClassifier",
    "DTFSClassifier",
    "McDiarmidTreeClassifier",
    "load",
    "with_bound",
]


# The base class's unused **kwargs are left out, since they cost time on every call.
class _RiverClassifier(RecordModel, TreeClassifierMixin, base.Classifier):  # pyright: ignore[reportIncompatibleMethodOverride]
    categorical: Any
    classes: Any

    def __post_init__(self) -> None:
        categorical, classes = self.categorical, self.classes
        if isinstance(categorical, Iterable) and not isinstance(categorical, str | bytes):
            categorical = [str(key) for key in categorical]
        learner = Learner(self._settings(categorical))
        if classes is not None:
            learner.schema.target.declare(classes)
        learner.require_classes()
        checked(self.class_weight, learner.schema.target)
        self._adopt(learner)

    @property
    def _multiclass(self) -> bool:
        return True

    def explain(self, row: Any) -> Explanation:
        """One row's prediction: its path, and each column's part. Absent keys are missing values."""
        with self._reading() as learner:
            absent = dict.fromkeys(learner.schema.names or ())
            return super().explain({**absent, **row} if isinstance(row, Mapping) else row)

    def debug_one(self, x: dict[Any, Any]) -> str:
        """`explain` as text, under the name that River's pipelines call."""
        return str(self.explain(x)) if self._fitted().rows else "The tree has learned nothing."

    def learn_many(self, X: Any, y: Any) -> None:
        """Learn a data frame's rows, exactly as `learn_one` would learn each."""
        learner = self._fitted()
        with learner.lock.writing():
            table = self._table(X, learner, grows=True)
            try:
                learner.learn(table, y)
            finally:
                self._adopt(learner)

    def predict_many(self, X: Any) -> Any:
        """`predict_one` for each row, as a series of X's library."""
        like = dataframe.into_frame(X)
        with self._reading() as learner:
            if not learner.rows:
                return dataframe.to_native_series([None] * len(like), name=None, like=like)
            labels = labels_by_code(learner).take(learner.predict(self._table(X, learner)))
        values = labels.tolist() if labels.dtype == object else labels
        return dataframe.to_native_series(values, name=None, like=like)

    def predict_proba_many(self, X: Any) -> Any:
        """`predict_proba_one` for each row, as a data frame with a column for each label."""
        like = dataframe.into_frame(X)
        with self._reading() as learner:
            if not learner.rows:
                return dataframe.to_native_frame(np.empty((len(like), 0)), like=like, columns=[])
            probabilities = learner.probabilities(self._table(X, learner))
            return dataframe.to_native_frame(probabilities, like=like, columns=learner.schema.classes)

    def _table(self, X: Any, learner: Learner, grows: bool = False) -> InputTable:
        """X with the model's columns, missing where it lacks one, and then its new ones if wanted."""
        if isinstance(X, list):  # of records
            keys = dict.fromkeys(key for x in X for key in x)
            rows, given = len(X), {str(key): np.fromiter((x.get(key) for x in X), object) for key in keys}
        else:
            keys, table = dataframe.into_frame(X).columns, read_table(X)
            rows, given = table.rows, dict(zip(table.names or map(str, keys), table.source, strict=True))
        names = learner.schema.names or []
        if grows:
            names = [*names, *sorted(given.keys() - set(names))]
        absent = np.broadcast_to(np.nan, rows)
        return InputTable([given.get(name, absent) for name in names], names, rows, len(names), grows)


@dataclass(eq=False, repr=False)
class McDiarmidTreeClassifier(_RiverClassifier):
    """A decision tree that splits only when a bound allows it.

    The parameters are those of `mcdiarmid.tree.McDiarmidTreeClassifier`, but for these.

    Parameters
    ----------
    categorical
        Keys whose numbers are categories, or "all". Strings and booleans always are.
    classes
        Every label that the stream can hold. By default, a new one may arrive at any time.

    Examples
    --------
    >>> model = McDiarmidTreeClassifier()
    >>> for colour, action in [("red", "stop"), ("green", "go")] * 100:
    ...     model.learn_one({"colour": colour}, action)
    >>> model.predict_one({"colour": "green"})
    'go'
    """

    _kind = "mcdiarmid"

    rule: str | Bound = "certified"
    criterion: str | Measure = "gini"
    delta: float = 0.01
    tolerance: float | None = None
    leaves: str = "bayes"
    max_memory_mb: float = 1024
    categorical: Any = None
    classes: Any = None
    adapt: bool = True
    class_weight: Any = None

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {}
        yield {"rule": "hoeffding", "delta": 0.5, "tolerance": 0.5}  # splits within a few rows


@dataclass(eq=False, repr=False)
class DTFSClassifier(_RiverClassifier):
    """DTFS: a stream tree whose leaves store `s` examples, then branch on the class means of one column.

    The parameters are those of `mcdiarmid.tree.DTFSClassifier`, with `categorical` and `classes` as in
    this module's `McDiarmidTreeClassifier`.
    """

    _kind = "dtfs"

    s: int = 100
    rule: str | Bound | None = None
    criterion: str | Measure = "gini"
    delta: float = 0.01
    tolerance: float | None = None
    max_memory_mb: float = 1024
    categorical: Any = None
    classes: Any = None
    class_weight: Any = None

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {}
        yield {"s": 5}


def load(path: Path) -> McDiarmidTreeClassifier | DTFSClassifier:
    """Read any saved model as a River classifier. If its columns had no names, their keys are 0, 1, ..."""
    learner = Learner.load(path)
    kind = DTFSClassifier if learner.settings.learner == "dtfs" else McDiarmidTreeClassifier
    schema, parameters = learner.schema, kind._parameters_of(learner)
    schema.name_columns()
    parameters["categorical"] = schema.declaration or None
    parameters["class_weight"] = learner.class_weight
    model = kind(**parameters, classes=tuple(schema.classes) if schema.declared else None)
    model._adopt(learner)
    return model
