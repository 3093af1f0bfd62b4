"""A search against the lemma behind the radius: (sqrt(gain) - sqrt(s))^2 <= 2 KL(sample, population).

`gain` is a candidate's true Gini gain and s its sample gain.
"""

from typing import Any

import numpy as np

from ..bounds import N
from ..bounds import expressions as ex
from ..bounds.certified import FORMULAS
from .claims import Evidence, claim, require


def _root_gains(tables: Any) -> Any:
    weights = tables.sum(2, keepdims=True)
    return np.sqrt((weights * (tables / weights - tables.sum(1, keepdims=True)) ** 2).sum((1, 2)))


def highest_ratio(branches: int, classes: int, steps: int, seed: int = 0) -> float:
    """The largest (sqrt(gain) - sqrt(s))^2 / KL that 64 random climbs over pairs of tables reach."""
    rng = np.random.default_rng(seed)

    def ratios(logits: Any) -> Any:
        true, sample = (np.exp(x) / np.exp(x).sum((1, 2), keepdims=True) for x in (logits[0], logits.sum(0)))
        divergence = (sample * np.log(sample / true)).sum((1, 2))
        # The floor keeps rounding error from deciding the ratio of two tiny numbers.
        return (_root_gains(true) - _root_gains(sample)) ** 2 / np.maximum(divergence, 1e-7)

    best = rng.normal(size=(2, 64, branches, classes)) * rng.uniform(0, 5, (2, 64, 1, 1))
    heights = ratios(best)
    for _ in range(steps):
        jumps = rng.normal(size=best.shape) * 10 ** rng.uniform(-3, 0.5, (2, 64, 1, 1))
        tried = ratios(moved := np.clip(best + jumps, -30, 30))
        best[:, tried > heights], heights = moved[:, tried > heights], np.maximum(heights, tried)
    return float(heights.max())


@claim(Evidence.SEARCHED, ["radius"])
def root_gain_searched(deep: bool) -> str:
    """No pair of tables has roots of Gini gain further apart than radius(N, N * KL)."""
    allowed = float(FORMULAS["radius"].expr.subs(ex.B, N) ** 2)
    shapes = [(2, 2), (2, 3), (3, 2), (4, 4), *[(2, 10), (10, 2), (8, 8)] * deep]
    reached = max(highest_ratio(*shape, steps=5000 if deep else 600) for shape in shapes)
    require(reached <= allowed, f"the squared distance reached {reached:.5f} KL, above {allowed:g} KL")
    require(reached >= 0.99 * allowed, f"the search reached only {reached:.5f} KL of {allowed:g} KL")
    return f"{len(shapes)} shapes of table; the squared distance reached {reached:.4f} KL of {allowed:g} KL"
