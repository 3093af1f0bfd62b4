"""The option `--class-weight`."""

import math
from collections.abc import Sequence
from typing import Any

from .reading.column_names import listed
from .reading.known_values import KnownValues


def read_weights(given: Sequence[str], classes: Sequence[Any]) -> str | dict[Any, float] | None:
    """What `--class-weight` asks for, with labels as a model of these classes knows them."""
    if list(given) in (["balanced"], ["none"]):
        return None if given[0] == "none" else given[0]
    weights = {}
    for item in given:
        label, _, number = item.rpartition("=")
        try:
            weight = float(number)
        except ValueError:
            weight = math.nan
        if not (label and 0 < weight < math.inf):
            raise ValueError(f"--class-weight takes balanced, none, or LABEL=WEIGHT above 0, not {item!r}")
        weights[KnownValues("--class-weight", classes).values([label.strip()])[0].as_py()] = weight
    return weights


def unknown_labels(weights: Any, classes: Sequence[Any]) -> str | None:
    """A complaint, if there are weights for other labels."""
    if unknown := isinstance(weights, dict) and [label for label in weights if label not in classes]:
        return f"--class-weight names {listed(unknown)}, but the classes are {listed(classes)}"
