"""The bound behind `certify`: how far a forecast's mean Brier loss exceeds a partition's Gini impurity.

Let D be the forecast's loss on a row, less that of the sample shares in the row's part. At each *stake*, the
excess is at most the mean of D + weight * D**2, plus the margin. `docs/argument.md` has the argument.
"""

import sympy
from sympy import Rational

from . import expressions as ex
from .formula import Formula

STAKES = [Rational(2, 5 * 2**j) for j in range(8)]
ROUND_SCALE = 16  # half of delta goes to the splits of this many rounds
# A split's share is divided among four comparisons, and then among the stakes. They bound its gain from above
# and below, and then its shortfall. Large stakes serve few rows, where the level costs most.
PARTS = [[Rational(k, 8) * Rational(2**j, 3 ** (j + 1)) for j in range(len(STAKES))] for k in (1, 1, 5, 1)]
_SLACK = Rational(1, 10**9)  # far above the rounding error here, and that of the sums for each row
_LIMITS = {ex.stake: (0.003, 0.5)}

kappa = (-ex.log(1 - ex.stake) - ex.stake) / (2 * ex.stake)
level = ex.delta * ex.share.subs(ex.scale, ROUND_SCALE)  # of the split whose round has this index

weight = Formula(
    "holdout_weight",
    "What a squared difference of Brier losses costs, at this stake.",
    kappa / (1 - 4 * kappa),
    [ex.stake],
    rounded=kappa / (1 - 4 * kappa) + _SLACK,
    limits=_LIMITS,
)
_margin = 2 * (ex.nats - sympy.expand_log(ex.log(level))) / (ex.stake * ex.N)
margin = Formula(
    "holdout_margin",
    "What the level costs on n rows, at this stake, for the part exp(-nats) of a split's level.",
    _margin,
    [ex.N, ex.delta, ex.index, ex.nats, ex.stake],
    rounded=(1 + _SLACK) * _margin + _SLACK,
    limits=_LIMITS,
)
