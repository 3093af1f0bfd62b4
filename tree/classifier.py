"""What the scikit-learn estimators and the River adapters both offer, on top of a `Learner`."""

import dataclasses
import inspect
import os
from functools import cache
from typing import Any, ClassVar

import numpy as np

from .data.schema import read_declaration
from .inspection import Inspection
from .learner import Learner
from .settings import Settings
from .state import saving
from .views.evidence import Certificate, Pending

Path = str | os.PathLike[str]
_SETTINGS = tuple(field.name for field in dataclasses.fields(Settings))


@cache
def _settings_of(cls: type) -> list[str]:
    accepted = inspect.signature(cls).parameters
    return [name for name in _SETTINGS if name in accepted]


class Model(Inspection):
    """A classifier whose parameters are attributes named as in `Settings`."""

    _kind: ClassVar[str]  # Settings.learner
    learner_: Learner

    def _fitted(self) -> Learner:
        return self.learner_

    def _settings(self, categorical: Any) -> Settings:
        given = {name: value for name, value in vars(self).items() if name in _SETTINGS}
        given["categorical"] = read_declaration(categorical) or None
        return Settings(learner=self._kind, **given)

    @classmethod
    def _parameters_of(cls, learner: Learner) -> dict[str, Any]:
        return {name: getattr(learner.settings, name) for name in _settings_of(cls)}

    @property
    def n_nodes_(self) -> int:
        """The number of tests and leaves."""
        return self._fitted().n_nodes

    def certificates(self) -> list[Certificate]:
        """The evidence for each tested split, oldest first."""
        return self._fitted().certificates()

    def pending(self) -> list[Pending]:
        """What each leaf has seen, and how far it is from splitting."""
        return self._fitted().pending()

    def save(self, path: Path) -> None:
        """Write the model atomically, in a format that `load` reads without running any code."""
        saving.write(self._fitted(), path)


def labels_by_code(learner: Learner) -> np.ndarray:
    """The classes as an array that holds each exactly."""
    classes = learner.schema.classes
    if (
        classes
        and not isinstance(classes[0], str | bytes)
        and (array := np.array(classes)).tolist() == classes
    ):
        return array
    return np.array(classes, dtype=object)
