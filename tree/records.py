"""Learning and predicting from one dict at a time.

A *record* maps keys to values, and a column's name is `str(key)`. The kernels of `core.dicts` take the usual
record. One that they decline goes to the schema, which decides whether it is wrong or merely new.
Each call holds the learner's mutex throughout, so the pinned row is one thread's at a time.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .core.dicts import DECLINED, NEEDS_ROOM
from .learner import Learner
from .state.pinning import PinnedModel

Record = Mapping[Any, Any]


class RecordModel:
    """The methods that take one record. A base class, since a further call would cost a tenth of the time."""

    learner_: Learner
    class_weight: Any

    def _adopt(self, learner: Learner) -> None:
        learner.schema.name_columns()
        learner.declare_classes()
        learner.store.expect(ordered=True)
        self.learner_, self._pinned = learner, PinnedModel()

    def learn_one(self, x: Record, y: Any) -> None:
        """Learn one example. Keys may appear and vanish; None, NaN and an absent key all mean missing."""
        learner = self.learner_
        lock = learner.lock
        with lock.mutex:
            if lock.readers:
                lock.wait()
            pinned = self._pinned
            if pinned.state is not learner.store.state:
                pinned.refresh(learner.store, learner.schema)
            if outcome := pinned.kernels.learn(pinned.address, x, y):
                if outcome == DECLINED:
                    outcome = self._learn_declined(x, y)
                if outcome == NEEDS_ROOM:
                    learner.store.make_room()
                if learner.evict():
                    self._pinned = PinnedModel()

    def predict_one(self, x: Record) -> Any:
        """The likeliest label, or None before any learning."""
        if self.class_weight is not None:
            probabilities = self.predict_proba_one(x)
            return max(probabilities, key=probabilities.__getitem__, default=None)
        learner = self.learner_
        with learner.lock.mutex:
            pinned = self._pinned
            if pinned.state is not learner.store.state:
                pinned.refresh(learner.store, learner.schema)
            code = pinned.kernels.predict(pinned.address, x, False)
            if code < 0 and (code := self._predict_declined(x)[0]) < 0:
                return None
            return learner.schema.classes[code]

    def predict_proba_one(self, x: Record) -> dict[Any, float]:
        """The probability of each known label; empty before any learning."""
        learner = self.learner_
        with learner.lock.mutex:
            pinned = self._pinned
            if pinned.state is not learner.store.state:
                pinned.refresh(learner.store, learner.schema)
            code, probabilities = pinned.kernels.predict(pinned.address, x, True), pinned.probabilities
            if code < 0:
                code, probabilities = self._predict_declined(x)
            if pinned.probabilities is not probabilities or self.class_weight is not None:
                learner.class_weight = self.class_weight
                probabilities = learner.weighted(probabilities)
            return dict(zip(learner.schema.classes, probabilities.tolist()[0])) if code >= 0 else {}  # noqa: B905

    def _learn_declined(self, x: Record, y: Any) -> int:
        store, schema, pinned = self.learner_.store, self.learner_.schema, self._pinned
        columns, values, code = schema.admit_record(x, y)
        pinned.refresh(store, schema, zip(x, columns, strict=True))
        outcome = pinned.kernels.learn(pinned.address, x, y)
        if outcome == DECLINED:  # it is unusual as well as new, or the arrays have no room for it
            store.learn(self._row(columns, values), np.array([code], np.int32), schema.categorical)
        return outcome

    def _predict_declined(self, x: Record) -> tuple[int, np.ndarray]:
        store = self.learner_.store
        code, probabilities = np.empty(1, np.int32), np.empty((1, store.n_classes))
        store.predict(self._row(*self.learner_.schema.encode_record(x)), code, probabilities=probabilities)
        return int(code[0]), probabilities

    def _row(self, columns: list[int], values: list[float]) -> np.ndarray:
        row = np.full((1, len(self.learner_.schema.attributes)), np.nan)
        row[0, columns] = values
        return row
