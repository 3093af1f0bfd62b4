"""Epsilon against N."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .bound import Bound, checked


def plot_epsilon(
    bounds: Iterable[Bound],
    delta: float = 0.05,
    classes: int | None = None,
    *,
    max_n: float = 1e9,
    gap: float | None = None,
    ax: Any = None,
) -> Any:
    """Draw each bound from N = 2 to `max_n` on log-log axes, with a line at `gap`; return the figure."""
    try:
        from matplotlib.figure import Figure
    except ImportError as error:
        raise ImportError("plotting needs matplotlib: pip install 'mcdiarmid[plot]'") from error

    if not max_n > 2:
        raise ValueError(f"max_n must be above 2, not {max_n}")
    n = np.geomspace(2, max_n, 400)
    curves = [(bound.name, bound.epsilon(n, delta, classes)) for bound in bounds]
    if not curves:
        raise ValueError("bounds must hold at least one bound")
    if ax is None:
        ax = Figure(figsize=(7, 4.5), layout="constrained").subplots()
    for name, epsilon in curves:
        ax.loglog(n, epsilon, label=name)
    if gap is not None:
        ax.axhline(checked("gap", gap), color="black", linestyle=":", label=f"gap = {gap:g}")
    title = f"δ = {delta:g}" + (f", {classes} classes" if classes else "")
    ax.set(xlabel="examples at the leaf, N", ylabel="ε, the lead needed to split", title=title)
    ax.grid(alpha=0.3)
    ax.legend()
    return ax.figure
