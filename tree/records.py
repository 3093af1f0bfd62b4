"""Learning and predicting from one dict at a time.

A *record* maps keys to values, and a column's name is `str(key)`. The kernels of `record_kernels` take
the usual record. One that they decline is encoded here, value by value, which decides whether it is
wrong or merely new.
"""

from collections.abc import Mapping
from itertools import zip_longest
from threading import RLock
from typing import Any

import numpy as np

from .learner import Learner
from .record_kernels import CROWDED, Pinned
from .state.allocation import scratch

Record = Mapping[Any, Any]
_READING = RLock()


class RecordModel:
    """The methods that take one record. A base class, since a further call would cost a tenth of the time."""

    learner_: Learner

    def _adopt(self, learner: Learner) -> None:
        self.learner_ = learner
        self._state: Any = None  # the arrays that are pinned
        self._pinned: Any = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_state": None, "_pinned": None}

    def learn_one(self, x: Record, y: Any) -> None:
        """Learn one example. Keys may appear and vanish; None, NaN and an absent key all mean missing."""
        store = self.learner_.store
        pinned = self._pinned if self._state is store.state else self._pin()
        outcome = pinned.kernels.learn(pinned.address, x, y)
        if not outcome:
            return
        if outcome == CROWDED:
            store.make_room()
        elif outcome:
            codes = np.array([self._admit(x, y)], np.int32)
            store.learn(self._pinned.frame.row, codes, self.learner_.schema.categorical)

    def predict_one(self, x: Record) -> Any:
        """The likeliest label, or None before any learning."""
        learner = self.learner_
        pinned = self._pinned if self._state is learner.store.state else self._pin()
        code = pinned.kernels.predict(pinned.address, x, False)
        if code < 0 and (code := self._predict_declined(x)[0]) < 0:
            return None
        return learner.schema.classes[code]

    def predict_proba_one(self, x: Record) -> dict[Any, float]:
        """The probability of each known label; empty before any learning."""
        learner = self.learner_
        pinned = self._pinned if self._state is learner.store.state else self._pin()
        with _READING:  # until the frame's probabilities are copied, no other thread may write them
            code, probabilities = (
                pinned.kernels.predict(pinned.address, x, True),
                pinned.frame.probabilities.tolist(),
            )
        if code < 0:
            code, probabilities = self._predict_declined(x)
        # A batch that was interrupted may have left classes that the tree has not met.
        return dict(zip_longest(learner.schema.classes, probabilities[0], fillvalue=0.0)) if code >= 0 else {}

    def _pin(self) -> Pinned:
        self._state = None
        self.learner_.follow_schema()
        schema, state = self.learner_.schema, self.learner_.store.state
        if schema.attributes and not schema.names:  # the learner was given an array
            schema.name_columns()
        names = schema.names or []
        keys = {j: key for key, j in schema.columns.items()}  # the caller's own, where it is not the name
        self._pinned = Pinned(
            state,
            [keys[j] for j in range(len(names))],
            schema.attributes,
            schema.columns,
            schema.target.codes,
        )
        self._state = state
        return self._pinned

    def _predict_declined(self, x: Record) -> tuple[int, list[list[float]]]:
        """With buffers of its own, since other threads may predict meanwhile."""
        store, f = self.learner_.store, self._pinned.frame
        row, code, probabilities = map(np.empty_like, (f.row, f.code, f.probabilities))
        columns, values = self.learner_.schema.encode_record(x)
        row[0] = np.nan
        row[0, columns] = values
        store.predict(row, scratch(store.tree), labels=code, probabilities=probabilities)
        return int(code[0]), probabilities.tolist()

    def _admit(self, x: Record, y: Any) -> int:
        """Write x into the row, first giving the schema whatever is new. Returns the label's code."""
        columns, values, code = self.learner_.schema.admit_record(x, y)
        row = self._pin().frame.row[0]
        row[:] = np.nan
        row[columns] = values
        return code
