"""The result table: one CSV line for each run and mark. The plots and verdicts need nothing else."""

import csv
import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .plan import CURVES, Run

Key = tuple[int, str, float | None, int, int]


class Result(NamedTuple):
    """A run after `n` examples. Times are CPU seconds since its first example."""

    figure: int
    curve: str
    delta: float | None
    concept: int
    n: int
    accuracy: float  # in percent, on held-out rows
    nodes: int
    learn_seconds: float
    generate_seconds: float
    peak_bytes: int
    limited: int  # 1 once the model has reached max_memory_mb

    @property
    def key(self) -> Key:
        return self[:5]


def key(run: Run, n: int) -> Key:
    return run.figure, run.curve, run.delta, run.concept, n


def read(path: Path) -> list[Result]:
    """The table at `path`, or a ValueError if the file is something else."""
    kinds = (
        int,
        str,
        lambda text: float(text) if text else None,
        int,
        int,
        float,
        int,
        float,
        float,
        int,
        int,
    )
    with path.open(newline="", encoding="utf-8") as file:
        lines = csv.reader(file)
        try:
            if next(lines, None) != list(Result._fields):
                raise ValueError(f"its header is not {','.join(Result._fields)}")
            results = [Result._make(kind(x) for kind, x in zip(kinds, line, strict=True)) for line in lines]
            if unknown := {result.curve for result in results} - set(CURVES):
                raise ValueError(f"no curve is called {min(unknown)!r}")
        except (ValueError, csv.Error) as error:
            raise ValueError(f"{path} is not a table of results: {error}") from error
    return results


def write(results: Iterable[Result], path: Path) -> None:
    """Replace the table atomically."""
    draft = path.with_name(f".{path.name}.tmp")
    with draft.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([Result._fields, *sorted(results)])
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


class Series:
    """One curve of one figure. `x` is delta in Figure 1, and otherwise N.

    An unfinished table has more concepts at some points than at others. Only the points that have
    the most are kept, so that every mean is over the same concepts.
    """

    def __init__(self, results: Iterable[Result], figure: int, curve: str) -> None:
        points: dict[float, dict[int, Result]] = defaultdict(dict)
        for result in results:
            if (result.figure, result.curve) == (figure, curve):
                points[result.delta or 0 if figure == 1 else result.n][result.concept] = result
        self.concepts = sorted(max(points.values(), key=len, default={}))
        self.x = sorted(x for x, point in points.items() if sorted(point) == self.concepts)
        self.points = [[points[x][concept] for concept in self.concepts] for x in self.x]

    def __len__(self) -> int:
        return len(self.x)

    def mean(self, column: str) -> NDArray[np.floating]:
        """A column's mean over the concepts, at each x."""
        return np.array([np.mean([getattr(result, column) for result in point]) for point in self.points])

    @property
    def reach(self) -> int:
        return self.points[-1][0].n


def power(x: float) -> str:
    """A mark or a delta, in short.

    >>> power(30_000_000), power(1e-7)
    ('3e7', '1e-7')
    """
    return np.format_float_scientific(x, trim="-", exp_digits=1).replace("+", "")


def summary(results: list[Result]) -> list[str]:
    """Each curve of Figures 2 and 3 at its reach, as lines of text."""
    row = "{:<17}{:>6}{:>10}{:>10}{:>10}{:>10}{:>11}{:>10}  {}".format
    lines = [row("curve", "reach", "concepts", "accuracy", "nodes", "learn s", "generate s", "peak MB", "")]
    for curve, name in CURVES.items():
        if series := Series(results, 2, curve):
            accuracy, nodes, learn, generate, peak, limited = (series.mean(c)[-1] for c in Result._fields[5:])
            figures = (
                f"{accuracy:.2f}%",
                f"{nodes:,.0f}",
                f"{learn:.2f}",
                f"{generate:.2f}",
                f"{peak / 1e6:.2f}",
            )
            note = "reached max_memory_mb" if limited else ""
            lines.append(row(name, power(series.reach), len(series.concepts), *figures, note))
    return [line.rstrip() for line in lines]
