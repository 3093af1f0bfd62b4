"""Figures 1-3, drawn from the result table."""

from pathlib import Path
from typing import Any

from .plan import CURVES, DELTA, TAU
from .results import Result, Series, power

try:
    from matplotlib.figure import Figure
except ImportError:
    raise ImportError("the figures need matplotlib: pip install 'mcdiarmid[plot]'") from None

# Okabe and Ito's colours, and a marker each, so that the curves differ without colour too.
_STYLES = {
    "paper": {"color": "#D55E00", "marker": "o", "linewidth": 2.6, "zorder": 3},
    "sharp": {"color": "#E69F00", "marker": "s"},
    "hoeffding": {"color": "#CC79A7", "marker": "^"},
    "certified": {"color": "#0072B2", "marker": "D"},
    "dtfs": {"color": "#009E73", "marker": "v"},
    "cart": {"color": "#333333", "marker": "x"},
}
_ACCURACY, _EXAMPLES = "accuracy on held-out rows (%)", "training examples, N"
_SETTINGS = f"δ = {power(DELTA)}; the three bounds break ties at τ = {TAU}"


def draw(results: list[Result], folder: Path) -> list[Path]:
    """Write figure1.png to figure3.png, and return their paths."""
    paths = []
    for number, figure in enumerate((by_delta(results), by_examples(results), costs(results)), 1):
        paths.append(folder / f"figure{number}.png")
        figure.savefig(paths[-1], dpi=140)
    return paths


def by_delta(results: list[Result]) -> Figure:
    """Figure 1. DTFS and CART have no delta, so each is a level line at its own reach."""
    figure, (axes,) = _page("Figure 1. Accuracy against δ", "δ", _ACCURACY)
    for curve, name in CURVES.items():
        if series := Series(results, 1, curve):
            axes.plot(series.x, series.mean("accuracy"), label=_label(name, series), **_style(curve))
            axes.set_xticks(series.x)
        elif curve in ("dtfs", "cart") and (level := Series(results, 2, curve)):
            label, color = _label(f"{name}, no δ", level), _STYLES[curve]["color"]
            axes.axhline(level.mean("accuracy")[-1], label=label, color=color, linestyle="--")
    axes.margins(y=0.08)
    _note(axes, "No tie-break. δ is for the whole tree under the certified rule, and otherwise for one test")
    return _with_legend(figure)


def by_examples(results: list[Result]) -> Figure:
    """Figure 2."""
    figure, (axes,) = _page("Figure 2. Accuracy against N", _EXAMPLES, _ACCURACY)
    _curves(axes, results, "accuracy")
    _note(axes, _SETTINGS)
    return _with_legend(figure)


def costs(results: list[Result]) -> Figure:
    """Figure 3."""
    figure, (time, memory) = _page("Figure 3. Time and memory against N", _EXAMPLES, "CPU seconds", "peak MB")
    _curves(time, results, "learn_seconds")
    _curves(memory, results, "peak_bytes", 1e6)
    _note(time, "Learning, without generating the rows")
    _note(memory, "The model's own bytes; for CART, with its rows")
    for axes in (time, memory):
        axes.set_yscale("log")
    return _with_legend(figure)


def _page(title: str, x: str, *ys: str) -> tuple[Figure, Any]:
    figure = Figure(figsize=(6.5 + 2 * len(ys), 5.4), layout="constrained")
    figure.suptitle(title, x=0.01, ha="left", fontsize=13, fontweight="bold")
    panels = figure.subplots(1, len(ys), squeeze=False)[0]
    for axes, y in zip(panels, ys, strict=True):
        axes.set(xscale="log", xlabel=x, ylabel=y)
        axes.grid(color="0.9")
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(which="minor", length=0)
    return figure, panels


def _curves(axes: Any, results: list[Result], column: str, unit: float = 1) -> None:
    for curve, name in CURVES.items():
        if series := Series(results, 2, curve):
            axes.plot(series.x, series.mean(column) / unit, label=_label(name, series, "to"), **_style(curve))


def _style(curve: str) -> dict[str, Any]:
    return {"linewidth": 1.6, "markersize": 5} | _STYLES[curve]


def _label(name: str, series: Series, word: str = "at") -> str:
    limited = ", memory limit reached" if series.mean("limited").any() else ""
    return f"{name}\n{word} N = {power(series.reach)}, concepts: {len(series.concepts)}{limited}"


def _note(axes: Any, text: str) -> None:
    axes.set_title(text, loc="left", fontsize=9.5, color="0.35")


def _with_legend(figure: Figure) -> Figure:
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=3, frameon=False, fontsize=9)
    return figure
