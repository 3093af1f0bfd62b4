"""Split bounds, each written once in sympy.

Names load on first use, so that importing this package, or its `generated` module, does not load sympy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from . import certified, expressions, generated
    from .bound import (
        BOUNDS,
        Bound,
        from_sensitivity,
        hoeffding_gain,
        hoeffding_gini,
        paper_gain,
        paper_gini,
        sharp_gain,
        sharp_gini,
    )
    from .expressions import K, N, delta, gap, p, step_gain, step_gini
    from .formula import Formula, source
    from .measure import Measure, entropy, gini
    from .plotting import plot_epsilon

__all__ = [
    "BOUNDS",
    "Bound",
    "Formula",
    "K",
    "Measure",
    "N",
    "certified",
    "delta",
    "entropy",
    "expressions",
    "from_sensitivity",
    "gap",
    "generated",
    "gini",
    "hoeffding_gain",
    "hoeffding_gini",
    "p",
    "paper_gain",
    "paper_gini",
    "plot_epsilon",
    "sharp_gain",
    "sharp_gini",
    "source",
    "step_gain",
    "step_gini",
]

_HOMES = {"Formula": "formula", "source": "formula", "plot_epsilon": "plotting"}
_HOMES |= dict.fromkeys(["K", "N", "delta", "gap", "p", "step_gain", "step_gini"], "expressions")
_HOMES |= dict.fromkeys(["Measure", "entropy", "gini"], "measure")


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name in ("certified", "expressions", "generated"):
        return import_module(f".{name}", __name__)
    globals()[name] = getattr(import_module(f".{_HOMES.get(name, 'bound')}", __name__), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
