"""The rows that every contestant gets: a folder of real files, and seeded synthetic streams."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from mcdiarmid.paper_examples.concepts import Concept


@dataclass(eq=False)
class Data:
    """X and y as a user would hold them. Text columns are nominal, and so is all of a `binary` set."""

    name: str
    X: np.ndarray | pd.DataFrame
    y: np.ndarray | pd.Series
    binary: bool = False

    def __len__(self):
        return len(self.y)

    @cached_property
    def classes(self):
        return pd.Index(pd.unique(self.y)).sort_values()

    @cached_property
    def codes(self):
        return self.classes.get_indexer(self.y)

    @cached_property
    def text_columns(self):
        return list(pd.DataFrame(self.X[:1]).select_dtypes(exclude="number"))

    def astype(self, dtype):
        return Data(f"{self.name}, {np.dtype(dtype)}", self.X.astype(dtype), self.y, self.binary)

    def take(self, order):
        """The rows of a data frame, in this order."""
        return Data(self.name, *(each.iloc[order].reset_index(drop=True) for each in (self.X, self.y)))

    def frame(self):
        return Data(f"{self.name}, data frame", pd.DataFrame(self.X).rename(columns=str), self.y, self.binary)


def real_streams(paths, rows=None):
    """The first `rows` of each of these CSV files, or of those in these folders. The label is last."""
    for given in paths:
        for path in sorted([*given.glob("*.csv"), *given.glob("*.csv.gz")]) if given.is_dir() else [given]:
            table = pd.read_csv(path, nrows=rows, keep_default_na=False, na_values=[""], low_memory=False)
            yield Data(path.name.split(".")[0], table.iloc[:, :-1], table.iloc[:, -1])


def real_sets(folder, rows):
    """Each CSV file of the folder: shuffled with seed 0, then cut to at most `rows`."""
    for data in real_streams([folder]):
        yield data.take(np.random.default_rng(0).permutation(len(data))[:rows])


def numeric(rows, columns=10):
    """Normal attributes; two classes on either side of a curved, noisy boundary."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    score = X[:, 0] + X[:, 1] * X[:, 2] + np.sin(2 * X[:, 3]) + 0.5 * rng.normal(size=rows)
    return Data(f"{columns:,} numeric", X, (score > 0).astype(np.int64))


def binary(rows):
    """The first of the paper's random-tree concepts."""
    return Data("100 binary", *Concept(0).sample(rows), binary=True)


def many_classes(rows):
    """Overlapping normal clouds, one a class."""
    rng = np.random.default_rng(0)
    y = rng.integers(26, size=rows)
    return Data("16 numeric, 26 classes", rng.normal(size=(26, 16))[y] + rng.normal(size=(rows, 16)), y)


def mixed(rows):
    """A data frame: five skewed numeric columns with gaps, five of text with 2 to 200 values."""
    rng = np.random.default_rng(0)
    columns, score = {}, rng.normal(size=rows)
    for j, arity in enumerate([2, 5, 12, 40, 200]):
        numbers, codes = rng.normal(size=rows), rng.zipf(1.5, size=rows) % arity
        score += (numbers + rng.normal(size=arity)[codes]) / (j + 1)
        columns[f"number{j}"] = np.where(rng.random(rows) < 0.03, np.nan, np.exp(numbers))
        columns[f"text{j}"] = np.char.add("v", codes.astype(str))
    labels = pd.Series(pd.qcut(score, [0, 0.6, 0.9, 1], ["low", "middle", "high"])).astype(str)
    return Data("5 numeric, 5 text", pd.DataFrame(columns), labels)


def noise(rows, seed):
    """Ten numeric attributes that say nothing about two equally likely classes."""
    rng = np.random.default_rng(seed)
    return Data("noise", rng.random((rows, 10)), rng.integers(2, size=rows))
