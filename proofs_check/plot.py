"""Plot the largest change that the search finds, beside the constants.

Run `python -m mcdiarmid.proofs_check.plot FILE`.
"""

import sys
from typing import Any

from ..bounds import BOUNDS, K, N
from .attacks import MEASURES
from .replacements import Alphabet
from .search import local_search

SIZES = 2, 3, 5, 10, 30, *(10**power for power in range(2, 10))
_TITLES = {"gini": "Gini, best partition", "gain": "Information gain"}
_LINES = {"paper": "Theorems 1 and 2", "sharp": "sharp", "hoeffding": "implied by Eq. 1"}


def plot_worst_changes() -> Any:
    """A matplotlib figure of N times the change against N, for three values an attribute and two classes."""
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise ImportError("plots need matplotlib: pip install 'mcdiarmid[plot]'") from None

    figure = Figure(figsize=(9, 3.8), layout="constrained")
    for axes, (criterion, measure) in zip(figure.subplots(1, 2), MEASURES.items(), strict=True):
        for rule, label in _LINES.items():
            constant = N * BOUNDS[f"{rule}_{criterion}"].sensitivity
            axes.plot(SIZES, [float(constant.subs({N: n, K: 2}).evalf(30)) for n in SIZES], label=label)
        found = [
            float(n * local_search(measure, n, Alphabet(3, 3, 2), climbs=8).change(measure)) for n in SIZES
        ]
        axes.plot(SIZES, found, "ko", markersize=4, label="worst found by local search")
        axes.set(title=f"{_TITLES[criterion]}, K = 2", xlabel="N", ylabel="N × |f(Z) − f(Z′)|", xscale="log")
        axes.set(**{"ylim": (0, 9)} if criterion == "gini" else {"yscale": "log"})
        axes.grid(alpha=0.3)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


if __name__ == "__main__":
    plot_worst_changes().savefig(sys.argv[1], dpi=110)
