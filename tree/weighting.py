"""Class weights. They multiply the probabilities that a model predicts, and nothing that it learns."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from .data.targets import Target
from .data.values import TEXT, from_json, plain, to_json


def checked(class_weight: Any, target: Target, complete: bool = False) -> Any:
    """None, "balanced", or a dict by plain label. `complete` says that no more classes are expected."""
    if class_weight is None or (isinstance(class_weight, str) and class_weight == "balanced"):
        return class_weight
    if not isinstance(class_weight, Mapping):
        raise ValueError(f"class_weight must be None, 'balanced' or a dict, not {class_weight!r:.60}")
    weights = {plain(label): weight for label, weight in class_weight.items()}
    unweighted = (complete or target.declared) and target.codes.keys() - weights.keys()
    for label, weight in weights.items():
        if not isinstance(weight, Real) or not 0 < float(weight) < math.inf:
            raise ValueError(f"class_weight of {label!r} must be a number above 0, not {weight!r}")
        foreign = target.classes and isinstance(label, TEXT) != isinstance(target.classes[0], TEXT)
        if label not in target.codes and (foreign or unweighted or _alike(label, target)):
            raise ValueError(f"class_weight names {label!r}, but the classes are {target.classes!r:.200}")
    return {label: float(weight) for label, weight in weights.items()}


def _alike(label: Any, target: Target) -> bool:
    return str(label).strip().casefold() in (str(known).strip().casefold() for known in target.classes)


def to_data(class_weight: Any) -> Any:
    """Checked weights as JSON values."""
    return (
        [[to_json(k), w] for k, w in class_weight.items()] if isinstance(class_weight, dict) else class_weight
    )


def from_data(data: Any, target: Target) -> Any:
    try:
        return checked({from_json(k): w for k, w in data} if isinstance(data, list) else data, target)
    except (TypeError, ValueError) as error:
        raise ValueError(f"the saved class weights are damaged: {error}") from error


def reweigh(probabilities: np.ndarray, class_weight: Any, target: Target, counts: np.ndarray) -> np.ndarray:
    """Weight rows of probabilities in place, given the examples by class. Returns the likeliest classes."""
    if class_weight == "balanced":  # a class with no examples gains nothing
        probabilities /= np.where(counts > 0, counts, counts.max(axis=-1, keepdims=True, initial=1))
    else:
        probabilities *= [class_weight.get(label, 1.0) for label in target.classes]
    sums, likeliest = probabilities.sum(axis=1, keepdims=True), probabilities.argmax(axis=1)
    np.divide(probabilities, sums, probabilities, where=sums > 0)
    top = np.arange(len(likeliest)), likeliest
    probabilities[top] = np.minimum(probabilities[top] * (1 + 1e-15), 1)  # breaks a tie, as the leaves do
    return np.where(sums[:, 0] > 0, likeliest, -1)
