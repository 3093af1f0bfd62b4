"""The streams on which the compiled learners are compared with their references.

A *stream* is made to be awkward: a concept that needs a deep tree, copied columns whose gains tie
exactly, missing values, and values and classes that arrive late. Its rows may also come in a telling order.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from hypothesis import strategies as st

Array = np.ndarray
GRID = 840  # the mean of up to 8 multiples of this is a whole number, so ties between edges are exact
CLASSES = 4
ORDERS = (
    "sticky labels",
    "persistent column",
    "repeated rows",
    "independent",
    "sorted column",
    "sorted labels",
)


@dataclass(frozen=True)
class Stream:
    """For each column, `kinds` has "category", "integer", "grid" or "real", and `values` how many it has."""

    kinds: Sequence[str]
    values: Sequence[int]
    classes: int
    noise: float
    missing: float
    late: float  # the share of the stream that lacks the last class and each column's last value
    copied: bool  # whether the last column repeats the first
    seed: int
    drift: int = 0  # how many times the values of every second column move up by 1
    order: str = "independent"  # one of ORDERS
    clock: bool = False  # whether the last column, if it is numeric, counts the rows
    flips: Sequence[float] = ()  # the shares of the stream after which each label becomes the next
    local: bool = False  # whether that happens only where the first column is high

    @property
    def categorical(self) -> list[bool]:
        return [kind == "category" for kind in self.kinds]

    def draw(self, rows: int) -> tuple[Array, Array]:
        rng, values, early = np.random.default_rng(self.seed), np.array(self.values), int(self.late * rows)
        codes = rng.integers(values, size=(rows, len(values)))
        codes[:early] %= values - 1
        # A decision list: each column settles the class of some rows, and leaves the rest to the next.
        y = np.full(rows, len(values))
        for a in rng.permutation(len(values)):
            y = np.where((y == len(values)) & (codes[:, a] % 3 == 1), rng.integers(len(values)), y)
        y = np.where(rng.random(rows) < self.noise, rng.integers(self.classes, size=rows), y % self.classes)
        y[:early] %= max(self.classes - 1, 2)
        kinds = np.array(self.kinds)
        X = np.where(kinds == "grid", GRID, 1) * codes + (kinds == "real") * rng.normal(0, 0.3, codes.shape)
        X[:, 1::2] += np.arange(rows)[:, None] * (self.drift + 1) // rows
        gone = (rng.random(X.shape) < self.missing) & (rng.random(len(values)) < 0.7)
        gone[:early] = rng.random(len(values)) < self.missing  # some columns start empty
        X[gone] = np.nan
        X[(rng.random(X.shape) < self.missing / 10) & (kinds != "category")] = rng.choice([-np.inf, np.inf])
        if self.copied and self.kinds[0] == self.kinds[-1]:
            X[:, -1] = X[:, 0]
        return self._arrange(X, y, rng)

    def _arrange(self, X: Array, y: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        time = np.arange(len(y))
        rows = {
            "independent": time,
            "sticky labels": np.lexsort((y, time // 24)),
            "persistent column": np.lexsort((X[:, 0], time // 60)),
            "repeated rows": time.repeat(rng.integers(1, 6, len(y)))[: len(y)],
            "sorted column": X[:, 0].argsort(kind="stable"),
            "sorted labels": y.argsort(kind="stable"),
        }[self.order]
        X, y = X[rows], y[rows]
        if self.clock and self.kinds[-1] != "category":
            X[:, -1] = GRID * time
        flipped = np.searchsorted(self.flips, time / len(y)) * (X[:, 0] > 0.5 if self.local else 1)
        return X, (y + flipped) % self.classes


@st.composite
def streams(
    draw: st.DrawFn,
    kinds: Sequence[str] = ("category",),
    values: Sequence[int] = (3, 2, 4, 5),
    widths: Sequence[int] = (4, 5, 3, 2, 1),
) -> Stream:
    columns = draw(st.sampled_from(widths))
    return Stream(
        kinds=draw(st.tuples(*[st.sampled_from(kinds)] * columns)),
        values=draw(st.tuples(*[st.sampled_from(values)] * columns)),
        classes=draw(st.sampled_from([3, 2, CLASSES])),
        noise=draw(st.sampled_from([0.1, 0.0, 0.4, 1.0])),
        missing=draw(st.sampled_from([0.0, 0.05, 0.3])),
        late=draw(st.sampled_from([0.0, 0.05, 0.4])),
        copied=draw(st.booleans()),
        seed=draw(st.integers(0, 2**32)),
    )


@st.composite
def in_time_order(draw: st.DrawFn, base: st.SearchStrategy[Stream], flips: Sequence[float] = ()) -> Stream:
    stream, order = draw(base), draw(st.sampled_from(ORDERS))
    return replace(stream, order=order, clock=draw(st.booleans()), flips=flips, local=draw(st.booleans()))
