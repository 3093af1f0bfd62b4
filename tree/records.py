"""Learning and predicting from one dict at a time.

A *record* maps keys to values, and a column's name is `str(key)`. The kernels of `core.dicts` take the usual
record. One that they decline goes to the schema, which decides whether it is wrong or merely new.
Only that, or a closed gate, needs the learner's lock.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .core.dicts import CLOSED, DECLINED, NEEDS_ROOM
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
        pinned = self._pinned
        if outcome := pinned.kernels.learn(pinned.address, x, y):
            self._learn_locked(x, y, outcome)

    def predict_one(self, x: Record) -> Any:
        """The likeliest label, or None before any learning."""
        pinned = self._pinned
        if self.class_weight is None and (code := pinned.kernels.predict(pinned.address, x, None)) >= 0:
            return self.learner_.schema.classes[code]
        probabilities = self.predict_proba_one(x)
        return max(probabilities, key=probabilities.__getitem__, default=None)

    def predict_proba_one(self, x: Record) -> dict[Any, float]:
        """The probability of each known label; empty before any learning."""
        pinned, found = self._pinned, {}
        if self.class_weight is None and pinned.kernels.predict(pinned.address, x, found) >= 0:
            return found
        learner = self.learner_
        with learner.lock.opening(False, self._stamp):
            learner.class_weight = self.class_weight
            pinned, store = self._current(), learner.store
            if pinned.kernels.predict(pinned.address, x, found := {}) >= 0:
                probabilities = np.array([list(found.values())])
            else:
                probabilities = np.empty((1, store.n_classes))
                store.predict(self._row(*learner.schema.encode_record(x)), probabilities=probabilities)
            weighted = learner.weighted(probabilities)[0].tolist()
            return dict(zip(learner.schema.classes, weighted, strict=True)) if store.rows else {}

    def _stamp(self) -> int:
        return self._pinned.address if self._pinned.state is self.learner_.store.state else 0

    def _current(self) -> PinnedModel:
        if not self._stamp():
            self._pinned.refresh(self.learner_.store, self.learner_.schema, self.learner_.lock.gate)
        return self._pinned

    def _learn_locked(self, x: Record, y: Any, outcome: int) -> None:
        learner = self.learner_
        with learner.lock.opening(True, self._stamp):
            store, schema, pinned = learner.store, learner.schema, self._pinned
            if outcome == CLOSED:
                outcome = self._current().kernels.learn(pinned.address, x, y)
            if outcome == DECLINED:
                columns, values, code = schema.admit_record(x, y)
                pinned.refresh(store, schema, learner.lock.gate, zip(columns, x, strict=True))
                outcome = pinned.kernels.learn(pinned.address, x, y)
                if outcome == DECLINED:  # it is unusual as well as new, or the arrays have no room for it
                    store.learn(self._row(columns, values), np.array([code], np.int32), schema.categorical)
            if outcome == NEEDS_ROOM:
                store.make_room()
            if learner.evict():
                self._pinned = PinnedModel()

    def _row(self, columns: list[int], values: list[float]) -> np.ndarray:
        row = np.full((1, len(self.learner_.schema.attributes)), np.nan)
        row[0, columns] = values
        return row
