"""A model's answers, for `predict` and `fit`, as cells of a CSV file."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from .reading.arrow_tools import pc
from .reading.known_values import label_text


def cell(text: str) -> str:
    """Text as a CSV cell. An apostrophe goes before anything that a spreadsheet would run as a formula."""
    if re.match(r"\s*[-+=@]", text) and not re.fullmatch(r"[-+]+|[-+][\d.,]+([eE][-+]?\d+)?", text):
        text = f"'{text}"
    text = re.sub(r"(?<=[;\t])(?=\s*[-+=@])", "'", text)  # where a spreadsheet set for semicolons would cut
    return '"' + text.replace('"', '""') + '"' if re.search(r'[",\r\n]|^$', text) else text


def likeliest(probabilities: np.ndarray) -> np.ndarray:
    """Each row's answer, as a class's code; -1 where the model knew no class."""
    codes = probabilities.argmax(axis=1)
    if len(codes) and not probabilities[0].any():
        codes[0] = -1
    return codes


class ClassCells:
    """The cells for these classes. Probabilities are sorted as `classes_` is."""

    def __init__(self, classes: Sequence[Any]) -> None:
        self.classes = list(classes)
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
