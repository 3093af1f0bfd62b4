"""Learning and predicting from one dict at a time.

A *record* maps keys to values, and a column's name is `str(key)`. The kernels of `record_kernels` take
the usual record. One that they decline is encoded here, value by value, which decides whether it is
wrong or merely new.
"""

from collections.abc import Callable, Mapping
from itertools import zip_longest
from threading import RLock
from typing import Any

import numpy as np

from .data.attributes import Attribute, admit_label
from .data.schema import located
from .data.values import plain
from .learner import Learner
from .record_kernels import CROWDED, NEW_TEXT, Pinned
from .state.allocation import scratch

Record = Mapping[Any, Any]
_READING = RLock()


class RecordModel:
    """The methods that take one record. A base class, since a further call would cost a tenth of the time."""

    learner_: Learner

    def _adopt(self, learner: Learner) -> None:
        self.learner_ = learner
        self._columns: dict[Any, int] = {}  # by name, and by each other key that has had that name
        self._state: Any = None  # the arrays that are pinned
        self._pinned: Any = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_columns": {}, "_state": None, "_pinned": None}

    def learn_one(self, x: Record, y: Any) -> None:
        """Learn one example. Keys may appear and vanish; None, NaN and an absent key all mean missing."""
        store = self.learner_.store
        pinned = self._pinned if self._state is store.state else self._pin()
        outcome = pinned.kernels.learn(pinned.address, x, y)
        if not outcome:
            return
        if outcome == NEW_TEXT:
            self.learner_.schema.admit_texts((self._columns[key], value) for key, value in x.items())
            outcome = pinned.kernels.learn(pinned.address, x, y)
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
        self._columns.update((name, j) for j, name in enumerate(names))
        keys = {j: key for key, j in self._columns.items()}  # the caller's own, where it is not the name
        self._pinned = Pinned(
            state, [keys[j] for j in range(len(names))], schema.attributes, self._columns, schema.class_codes
        )
        self._state = state
        return self._pinned

    def _predict_declined(self, x: Record) -> tuple[int, list[list[float]]]:
        """With buffers of its own, since other threads may predict meanwhile."""
        store, f = self.learner_.store, self._pinned.frame
        row, code, probabilities = map(np.empty_like, (f.row, f.code, f.probabilities))
        self._encode(x, Attribute.encode, row[0])
        store.predict(row, scratch(store.tree), labels=code, probabilities=probabilities)
        return int(code[0]), probabilities.tolist()

    def _encode(
        self, x: Record, code: Callable[[Attribute, Any], float | None], row: np.ndarray
    ) -> dict[str, Any]:
        """Write x into a row. Returns, by name, the values that have no column or no code."""
        if not isinstance(x, Mapping):
            raise TypeError(f"x must be a dict, not {type(x).__name__}")
        if len(set(map(str, x))) < len(x):
            raise ValueError(f"two keys of x have the same name, as 1 and '1' would: {list(x)!r:.200}")
        news = {}
        row[:] = np.nan
        for key, value in x.items():
            j, found = self._columns.get(str(key)), None
            if j is not None:
                self._columns[key] = j
                found = _coded(code, self.learner_.schema.attributes[j], str(key), value)
            if found is None:
                news[str(key)] = value
            else:
                row[j] = found
        return news

    def _admit(self, x: Record, y: Any) -> int:
        """Write x into the row, first giving the schema whatever is new. Returns the label's code."""
        schema, news = self.learner_.schema, self._encode(x, Attribute.look_up, self._pinned.frame.row[0])
        classes = schema.class_codes.copy()
        code = admit_label(classes, y, closed=schema.declared)
        if not news and code < len(schema.classes):
            return code
        names, attributes = list(schema.names or ()), schema.attributes.copy()
        for name in sorted(news):  # so that the order of a dict's keys makes no difference
            if (j := self._columns.get(name)) is not None:
                attributes[j] = attribute = attributes[j].draft()
            else:
                names.append(name)
                attributes.append(attribute := schema.new_attribute(name))
            _coded(Attribute.admit, attribute, name, news[name])
        self._state = None
        schema.commit(names, attributes, classes)
        self._pin()
        self._encode(x, Attribute.look_up, self._pinned.frame.row[0])
        return code


def _coded(
    code: Callable[[Attribute, Any], float | None], attribute: Attribute, name: str, value: Any
) -> Any:
    try:
        return code(attribute, plain(value))
    except (TypeError, ValueError, OverflowError) as error:
        raise located(error, f"column {name!r}") from None
