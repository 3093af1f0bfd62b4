"""The lemma behind the certified rule's radius: (sqrt(gain) - sqrt(s))^2 <= 2 KL(sample, population).

`gain` is a candidate's true Gini gain and s its sample gain. In one branch, r^2 is the true weight over the
sample weight, and x = r(p - c) - (q - c) for true class shares p, sample shares q and a point c of the
simplex. The positive entries of x sum to y, and have mass u under p and v under q.
"""

from typing import Any

import numpy as np

from ..bounds import N
from ..bounds import expressions as ex
from ..bounds.certified import FORMULAS
from .claims import Evidence, claim, require, trusted
from .prover import prove, prove_by_slope
from .symbolic import sympy

log = sympy.log
r, y = sympy.symbols("r y", positive=True)
u, v, kl = sympy.symbols("u v kl", nonnegative=True)
_weight_term = r**2 - 1 - 2 * log(r)


@claim(Evidence.PROVED, ["radius"])
def root_gain_shrunk_branch(deep: bool) -> str:
    """In a branch with r <= 1, y^2 <= r^2 - 1 - 2 ln r + KL(q, p)."""
    prove_by_slope(_weight_term - 2 * (1 - r) ** 2, r, 1, [r <= 1])
    pinsker, in_c = kl >= 2 * (u - v) ** 2, sympy.Symbol("c", nonnegative=True)
    given = [r <= 1, in_c <= 1, sympy.Eq(y, r * u - v + (1 - r) * in_c), pinsker]
    prove(y**2 <= 2 * (1 - r) ** 2 + kl, given)
    return "Z3, given the mean value theorem and Pinsker's inequality"


@claim(Evidence.PROVED, ["radius"])
def root_gain_grown_branch(deep: bool) -> str:
    """In a branch with r > 1, y^2 <= r^2 - 1 - 2 ln r + KL(q, p)."""
    t, kappa, z = sympy.symbols("t kappa z", positive=True)  # t = exp(-y), z = E_p[exp(-2y on the entries)]
    prove_by_slope(1 / t - t + 2 * log(t), t, 1, [t <= 1])  # y <= sinh y
    prove(1 - t**2 <= -2 * log(t), tangents=[t**2])
    defined = sympy.Eq(kappa * (1 - t**2), 2 * y)
    close = sympy.And(kappa >= 1, kappa - 1 / kappa <= 2 * y)
    prove(close, [t < 1, defined, 2 * y <= 1 / t - t, 1 - t**2 <= 2 * y])
    remainder = r**2 + 1 + y**2 - r * (kappa + 1 / kappa)
    prove(remainder >= 0, [close])
    # z = 1 - u (1 - t^2) = 1 - 2yu / kappa.
    given = [sympy.Eq(kappa * z, kappa - 2 * y * u), y <= r * u - v, kl >= -2 * y * v - log(z)]
    prove(_weight_term + kl - y**2 >= remainder, given, [r / kappa, r * kappa * z])
    return "Z3, given ln z <= z - 1, the mean value theorem and the Donsker-Varadhan inequality"


divergence_inequalities = trusted(
    "divergence-inequalities",
    Evidence.CITED,
    "KL(q, p) >= 2 (q(A) - p(A))^2 for any set A, and KL(q, p) >= E_q[h] - ln E_p[exp h] for any function h.",
    "Pinsker's inequality and the Donsker-Varadhan inequality",
    ["radius"],
)

root_gain = trusted(
    "root-gain",
    Evidence.ARGUED,
    "(sqrt(gain) - sqrt(s))^2 <= 2 KL(sample table, true table), for any numbers of branches and classes.",
    "docs/proofs.md: the triangle inequality and KL's chain rule reduce it to the two branch claims",
    ["radius"],
)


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


@claim(Evidence.PROVED, ["radius", "shortfall"])
def radius_and_shortfall(deep: bool) -> str:
    """Given root-gain, N * KL <= beta puts the root of a true gain within `radius` of the sample's. If that
    holds for a candidate and its rival, the rival is better by at most `shortfall`."""
    true, rival = sympy.symbols("true_root rival_root", nonnegative=True)
    root, rival_root = sympy.symbols("root rival_sample_root", nonnegative=True)
    radius = FORMULAS["radius"].expr
    prove(
        sympy.And(true - root <= radius, root - true <= radius),
        [(true - root) ** 2 <= 2 * kl, N * kl <= ex.B],
    )
    shortfall = FORMULAS["shortfall"].expr.subs({ex.gain: root**2, ex.rival_gain: rival_root**2})
    prove(rival**2 - true**2 <= shortfall, [true >= root - ex.rho, rival <= rival_root + ex.rival_rho])
    return "Z3"
