"""A model's answers, for `predict` and `fit`: the weights that move them, and their cells in a CSV file."""

import csv
import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from .reading.arrow_tools import pc
from .reading.column_names import listed
from .reading.known_values import KnownValues, label_text


def cell(text: str) -> str:
    """Text as a CSV cell. An apostrophe goes before anything that a spreadsheet would run as a formula."""
    if re.match(r"\s*[-+=@]", text) and not re.fullmatch(r"[-+]+|[-+][\d.,]+([eE][-+]?\d+)?", text):
        text = f"'{text}"
    text = re.sub(r"(?<=[;\t])(?=\s*[-+=@])", "'", text)  # where a spreadsheet set for semicolons would cut
    return '"' + text.replace('"', '""') + '"' if re.search(r'[",\r\n]|^$', text) else text


def class_weight(given: Sequence[str], classes: Sequence[Any]) -> str | dict[Any, float] | None:
    """What `--class-weight` asks for, with labels as a model of these classes knows them."""
    if list(given) in (["balanced"], ["none"]):
        return None if given[0] == "none" else given[0]
    weights = {}
    for item in (item for row in csv.reader(given, skipinitialspace=True) for item in row):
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


def likeliest(probabilities: np.ndarray) -> np.ndarray:
    """Each row's answer, as a class's code; -1 where the model knew no class."""
    two = probabilities.shape[1] == 2  # `argmax` is slow on short rows
    codes = (probabilities[:, 1] > probabilities[:, 0]).astype(np.int32) if two else probabilities.argmax(1)
    if len(codes) and not probabilities[0].any():
        codes[0] = -1
    return codes


class ClassCells:
    """The cells for these classes. Probabilities are sorted as `classes_` is."""

    def __init__(self, classes: Sequence[Any]) -> None:
        texts = [label_text(label) for label in classes]
        self._labels = pa.array(["", *map(cell, texts)])
        self._order = sorted(range(len(texts)), key=classes.__getitem__)
        self.heading = [cell(f"p({texts[code]})") for code in self._order]

    def labels(self, codes: np.ndarray) -> pa.Array:
        return self._labels.take(codes + 1)

    def probabilities(self, probabilities: np.ndarray) -> list[pa.Array]:
        return [pa.array(column).cast(pa.string()) for column in probabilities.T[self._order]]


def joined(columns: Sequence[pa.Array]) -> pa.Array:
    """Columns of cells as lines, without their line breaks."""
    return pc.binary_join_element_wise(*columns, ",")


def as_bytes(lines: pa.Array) -> Any:
    """UTF-8, whatever the locale."""
    ended = pa.concat_arrays([lines, pa.array([""])])
    return pc.binary_join(pa.ListArray.from_arrays([0, len(ended)], ended), "\n")[0].as_buffer()
