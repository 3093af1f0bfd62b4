"""The classes of a model, and the encoding of labels. Codes count from 0, in order of first appearance."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .columns import Coded
from .encoding import translate
from .errors import DataError, DataTypeError
from .tables import read_labels
from .values import TEXT, is_time, plain

MAX_CLASSES = 4096
_MISSING = "the label is missing (None or NaN)"


class Target:
    """`classes` lists the labels by code and `codes` is its inverse. Both only ever change in place.

    Once the classes are `declared`, no other label is admitted.
    """

    def __init__(self) -> None:
        self.classes: list[Any] = []
        self.codes: dict[Any, int] = {}
        self.declared = False

    def admit_label(self, label: Any, declaring: bool = False) -> int:
        """A label's code, which it is given if it is new."""
        value = plain(label)
        if value is None:
            raise DataError(_MISSING, argument="y")
        if is_time(label):  # it would come back as a number
            raise DataTypeError(f"a label must be a string, a number or a boolean, not {label!r}")
        if value in self.codes:
            return self.codes[value]
        if self.declared:
            raise DataError(
                f"the label {value!r:.60} is not among the declared classes {self.classes!r:.200}"
            )
        if isinstance(value, float) and not value.is_integer() and not declaring:
            raise DataError(f"Unknown label type: {value!r} looks continuous, and this is a classifier")
        first = self.classes[0] if self.classes else value
        if type(value) is not type(first) and (isinstance(value, TEXT) or isinstance(first, TEXT)):
            raise DataError(f"the labels mix types: {first!r:.60} and {value!r:.60}")
        if len(self.classes) == MAX_CLASSES:
            raise DataError(
                f"there are more than {MAX_CLASSES:,} classes; is the target an ID or a quantity?"
            )
        self.classes.append(value)
        return self.codes.setdefault(value, len(self.codes))

    def admit(self, labels: Coded, order: np.ndarray | None = None) -> np.ndarray:
        """The code of each label, in `order` if given."""
        if labels.positions.min(initial=0) < 0:
            raise DataError(_MISSING, row=labels.row_of(-1), argument="y")
        return _codes(labels, self.admit_label, order)

    def encode(self, y: Any) -> np.ndarray:
        """Each label's code, or -1 where it is unknown or missing."""
        return _codes(read_labels(y), lambda label: self.codes.get(plain(label), -1))

    def declare(self, classes: Any) -> None:
        """Fix the classes. They must include those that are known."""
        given = read_labels(classes, "classes")
        if not len(given) or given.positions.min() < 0:
            raise DataError("classes must list at least one label, and no missing one", argument="classes")
        listed = set(_codes(given, lambda label: self.admit_label(label, True), None, "classes").tolist())
        if left_out := [label for label, code in self.codes.items() if code not in listed]:
            reason = f"classes leaves out {left_out[0]!r}, which the model already has"
            raise DataError(reason, argument="classes")
        self.declared = True

    def restore(self, size: int, declared: bool) -> None:
        """Go back to when there were this many classes."""
        while len(self.classes) > size:
            self.codes.pop(self.classes.pop(), None)
        self.declared = declared


def distinct_labels(y: Any) -> list[Any]:
    """The labels that learning from y would find, sorted."""
    target = Target()
    target.admit(read_labels(y))
    return sorted(target.classes)


def _codes(
    labels: Coded, code: Callable[[Any], int], order: np.ndarray | None = None, argument: str = "y"
) -> np.ndarray:
    try:
        codes = translate(labels, lambda _, label, __: code(label), 0, order)
    except DataError as error:
        error.argument = argument
        raise
    positions = labels.positions if order is None else labels.positions.take(order)
    return np.append(codes, -1).astype(np.int32).take(positions)
