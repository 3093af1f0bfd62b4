"""What the scikit-learn estimators and the River adapters both offer, on top of a `Learner`."""

import dataclasses
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

import numpy as np

from .data.matching import read_declaration
from .data.values import TEXT
from .learner import Learner
from .settings import Settings
from .views import explanation, page, table, text
from .views.evidence import Certificate, Change
from .views.explanation import Explanation
from .views.pending import Pending
from .views.quality import Quality
from .views.report import Report

Path = str | os.PathLike[str]
_SETTINGS = tuple(field.name for field in dataclasses.fields(Settings))


class TreeClassifierMixin:
    """Goes before a library's estimator among a class's bases.

    The class is a dataclass of its parameters, which are named as in `Settings`.
    """

    __dataclass_fields__: ClassVar[dict[str, Any]]
    _kind: ClassVar[str]  # Settings.learner
    learner_: Learner
    class_weight: Any

    def _fitted(self) -> Learner:
        """The learner, with the class weights as they are now: they may change at any time."""
        learner = self.learner_
        learner.class_weight = self.class_weight
        return learner

    @contextmanager
    def _reading(self) -> Iterator[Learner]:
        learner = self._fitted()
        with learner.lock.reading():
            yield learner

    def _report(self) -> Report:
        with self._reading() as learner:
            return learner.report()

    def _table(self, X: Any, learner: Learner) -> Any:
        """X as this library's users expect its columns to be matched."""
        raise NotImplementedError

    def _settings(self, categorical: Any) -> Settings:
        given = {name: value for name, value in vars(self).items() if name in _SETTINGS}
        given["categorical"] = read_declaration(categorical) or None
        return Settings(learner=self._kind, **given)

    @classmethod
    def _parameters_of(cls, learner: Learner) -> dict[str, Any]:
        return {name: x for name, x in vars(learner.settings).items() if name in cls.__dataclass_fields__}

    @property
    def n_nodes_(self) -> int:
        """The number of tests and leaves."""
        with self._reading() as learner:
            return learner.n_nodes

    def certificates(self) -> list[Certificate]:
        """The evidence for each tested split, oldest first."""
        with self._reading() as learner:
            return learner.certificates()

    def certify(self, X: Any, y: Any) -> list[Quality]:
        """Bound each split's true gain, and how far any other column beats it, from unlearned i.i.d. rows.

        Returns `qualities()`. All bounds hold together with probability 1 - delta, over all calls. Later
        calls add their rows, and the rows may be learned afterwards. It needs criterion "gini", and is not
        for DTFS.
        """
        learner = self._fitted()
        with learner.lock.writing():
            return learner.certify(self._table(X, learner), y)

    def qualities(self) -> list[Quality]:
        """What `certify` has shown of each split, oldest first."""
        with self._reading() as learner:
            return learner.qualities()

    def changes(self) -> list[Change]:
        """The drift alarms, oldest first. Each replaced a subtree, whose certificates went with it."""
        with self._reading() as learner:
            return learner.changes()

    def pending(self) -> list[Pending]:
        """What each leaf has seen, and how far it is from splitting."""
        with self._reading() as learner:
            return learner.pending()

    def save(self, path: Path, *, exact: bool = False) -> None:
        """Write the model atomically, in a format that `load` reads without running any code.

        The file holds no training row, and no rare category unless a split names it. With `exact` it holds
        those that the model still needs, and continues bit for bit.
        """
        self._note_parameters(learner := self._fitted())
        learner.save(path, exact)

    def _note_parameters(self, learner: Learner) -> None:
        """Put in the learner's notes those that are no settings."""

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's part in what the splits, the Bayes leaves and the experts tell of the class.

        They sum to 1, or are all 0 if no column is used.
        """
        with self._reading() as learner:
            return learner.importances()

    def explain(self, row: Any) -> Explanation:
        """One row's prediction: its path, the evidence for each split on it, and each column's part.

        `row` is a sequence of values, a dict or pandas Series by column name, or a table of one row.
        """
        with self._reading() as learner:
            return explanation.explain(learner, row)

    def nodes(self) -> dict[str, list[Any]]:
        """The nodes as columns of a table, for `pandas.DataFrame`, `polars.DataFrame` or `pyarrow.table`."""
        return table.table(self._report())

    def to_text(self, depth: int | None = None, *, exact: bool = False, brief: bool = False) -> str:
        """The tree down to `depth`. `exact` shortens no number or set; `brief` leaves the evidence out."""
        return "\n".join(text.lines(self._report(), depth, exact, brief))

    def to_html(self, depth: int | None = None) -> str:
        """The tree down to `depth`, as one self-contained web page."""
        return page.page(self._report(), depth)

    @property
    def _repr_html_(self) -> Callable[[], str]:
        """The tree, once there is one. Like scikit-learn's, it is absent under `display="text"`."""
        library: Any = super()
        usual = library._repr_html_
        learned = hasattr(self, "learner_") and self.learner_.rows
        return (lambda: page.frame(self._report())) if learned else usual

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        rich = {"text/html": self._repr_html_()} if hasattr(self, "_repr_html_") else {}
        return {"text/plain": repr(self)} | rich


def labels_by_code(learner: Learner) -> np.ndarray:
    """The classes as an array that holds each exactly."""
    classes = learner.schema.classes
    if classes and not isinstance(classes[0], TEXT) and (array := np.array(classes)).tolist() == classes:
        return array
    return np.array(classes, dtype=object)
