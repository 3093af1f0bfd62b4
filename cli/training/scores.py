"""Test-then-train figures, each beside what a rule that learns nothing scores on the same rows.

A *record* is what the figures need of one row. A *tally* sums records in whole numbers, so its size is
bounded, and it does not depend on how the rows were cut into batches or runs. The *window* is the latest
records.
"""

import base64
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

WINDOW, LARGEST_WINDOW = 1000, 100_000
_LEAST = 1e-15  # the log loss takes no smaller probability: a class that is not yet met has 0
_NAT = 2**24  # units of loss
_STEPS, _BINS = 64, 2 * 35 * 64  # AUC ranks rows by their log odds, in this many steps to a unit
_RECORD = np.dtype([("label", "<i2"), ("right", "?"), ("repeat", "?"), ("loss", "<i4"), ("bin", "<i2")])
_FIGURES = ["accuracy", "majority_baseline", "last_label_baseline", "balanced_accuracy", "balanced_baseline"]
_FIGURES += ["log_loss", "log_loss_baseline", "auc"]
NO_SCORES = dict.fromkeys(["scored_rows", *_FIGURES, "window"])


def _counts(values: Any = ()) -> np.ndarray:
    return np.array(values, np.int64)


def _plus(counts: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The counts, after counting these values too."""
    total = np.bincount(values, minlength=len(counts))
    total[: len(counts)] += counts
    return total


@dataclass
class Tally:
    outcomes: np.ndarray = field(default_factory=_counts)  # for each class, the rows wrong and right
    ranks: np.ndarray = field(default_factory=_counts)  # for each bin, the rows of class 0 and of class 1
    repeats: int = 0  # rows with the label of the row before
    loss: int = 0

    def add(self, records: np.ndarray) -> Self:
        label = records["label"]
        self.outcomes = _plus(self.outcomes, 2 * label + records["right"])
        self.ranks = _plus(self.ranks, 2 * records["bin"] + label) if len(self.outcomes) <= 4 else _counts()
        self.repeats += int(np.count_nonzero(records["repeat"]))
        self.loss += int(records["loss"].sum(dtype=np.int64))
        return self

    def figures(self, ordered: bool) -> dict[str, Any]:
        wrong, right = _pairs(self.outcomes)
        met = wrong + right > 0
        counts, right = (wrong + right)[met], right[met]
        if not (rows := int(counts.sum())):
            return {"scored_rows": 0} | dict.fromkeys(_FIGURES)
        low, high = _pairs(self.ranks).astype(float)
        pairs = low.sum() * high.sum()
        return {
            "scored_rows": rows,
            "accuracy": int(right.sum()) / rows,
            "majority_baseline": int(counts.max()) / rows,
            "last_label_baseline": self.repeats / rows if ordered else None,
            "balanced_accuracy": float(np.mean(right / counts)),
            "balanced_baseline": 1 / len(counts),
            "log_loss": self.loss / _NAT / rows,
            "log_loss_baseline": float(counts @ np.log(rows / counts)) / rows,
            "auc": float(high @ (low.cumsum() - low / 2) / pairs) if pairs else None,
        }


def _pairs(counts: np.ndarray) -> np.ndarray:
    return np.pad(counts, (0, len(counts) % 2)).reshape(-1, 2).T


class Scores:
    """The tally of a table's rows so far, and their window. `data` is from `to_data`, or empty."""

    def __init__(self, data: dict[str, Any], window: int = WINDOW) -> None:
        self._size = min(max(window, WINDOW), LARGEST_WINDOW)
        try:
            bins, counts = _counts(data.get("ranks", [[], []]))
            ranks = np.zeros(2 * _BINS, np.int64)
            ranks[bins] = counts
            self._all = Tally(_counts(data.get("outcomes", [])), ranks, *map(int, data.get("sums", [])))
            self._window = np.frombuffer(base64.b64decode(data.get("window", "")), _RECORD)
        except (AttributeError, IndexError, TypeError, ValueError):
            raise ValueError("the model's record of its scores is damaged") from None

    def to_data(self) -> dict[str, Any]:
        tally = self._all
        bins = np.flatnonzero(tally.ranks)
        return {
            "outcomes": tally.outcomes.tolist(),
            "ranks": [bins.tolist(), tally.ranks[bins].tolist()],
            "sums": [tally.repeats, tally.loss],
            "window": base64.b64encode(self._window.tobytes()).decode(),
        }

    def add(self, labels: np.ndarray, answers: np.ndarray, probabilities: np.ndarray) -> None:
        """The next rows, with classes as codes."""
        last_label = self._window["label"][-1] if len(self._window) else -1
        given = probabilities[np.arange(len(labels)), labels]
        records = np.empty(len(labels), _RECORD)
        records["label"] = labels
        records["right"] = answers == labels
        records["repeat"] = labels == np.append(last_label, labels[:-1])
        records["loss"] = np.log(np.maximum(given, _LEAST)) * -_NAT
        records["bin"] = _bins(probabilities)
        self._all.add(records)
        self._window = np.concatenate([self._window, records[-self._size :]])[-self._size :]

    def figures(self, ordered: bool) -> dict[str, Any]:
        window = Tally().add(self._window).figures(ordered) if ordered and len(self._window) else None
        return self._all.figures(ordered) | {"window": window}


def _bins(probabilities: np.ndarray) -> np.ndarray:
    """The bin of each row's odds of class 1 against class 0."""
    low = np.maximum(probabilities[:, 0], _LEAST)
    high = np.maximum(probabilities[:, 1], _LEAST) if probabilities.shape[1] > 1 else _LEAST
    return (np.log(high / low) * _STEPS + _BINS / 2).astype(np.int32)
