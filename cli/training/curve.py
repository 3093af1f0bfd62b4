"""The learning curve: test-then-train accuracy against rows learned."""

from pathlib import Path

import numpy as np

_MARKS = np.unique(np.geomspace(20, 1e15, 280).astype(np.int64))  # 20 to a power of ten
_RECENT = 4  # marks: about the last third of the rows


def check_path(path: Path) -> None:
    """Raise now if the curve could not be drawn there."""
    try:
        from matplotlib.backend_bases import FigureCanvasBase
    except ImportError:
        raise ImportError("--curve needs matplotlib: pip install 'mcdiarmid[plot]'") from None
    if path.suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
        raise ValueError(f"--curve {path}: the name must end in a picture format, such as .png or .svg")


class Curve:
    """Counts right predictions at marks that grow apart, so its size does not follow the stream's."""

    def __init__(self) -> None:
        self._points = [(0, 0)]  # rows so far, and how many of them were predicted right
        self._end = (0, 0)

    def add(self, hits: np.ndarray) -> None:
        """Whether each of the next rows was predicted right."""
        rows, right = self._end
        for mark in _MARKS[(rows < _MARKS) & (rows + len(hits) >= _MARKS)].tolist():
            self._points.append((mark, right + int(np.count_nonzero(hits[: mark - rows]))))
        self._end = (rows + len(hits), right + int(np.count_nonzero(hits)))

    def draw(self, path: Path) -> None:
        from matplotlib.figure import Figure

        rows, right = np.array(sorted({*self._points, self._end})).T
        before = np.maximum(np.arange(1, len(rows)) - _RECENT, 0)
        figure = Figure(figsize=(7, 4), layout="constrained")
        axes = figure.subplots()
        axes.plot(rows[1:], (right[1:] - right[before]) / (rows[1:] - rows[before]), label="recent rows")
        axes.plot(rows[1:], right[1:] / rows[1:], label="all rows so far")
        axes.set(xscale="log", xlabel="rows learned in this run", ylabel="test-then-train accuracy")
        axes.grid(alpha=0.3)
        axes.legend(loc="lower right")
        figure.savefig(path, dpi=150)
