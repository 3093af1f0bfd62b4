"""The certified rule's thresholds and shares, and the add-one ranges, as formulas to call or print.

`split_test` is the rule's whole decision, made of them.
"""

import sympy

from . import decision
from . import expressions as ex
from .formula import LARGEST, MARGIN, Formula
from .translation import Procedure

NEWTON_STEPS = 3  # the worst start, near nats = dof / 2, is then within 2e-13 of the root

_iterates = sympy.symbols(f"excess:{NEWTON_STEPS + 1}", positive=True)
_values = [ex.beta_start, *(ex.beta_step.subs(ex.excess, previous) for previous in _iterates[:-1])]

step_gini = Formula(
    "step_gini",
    "The most that adding one example to n raises n * Gini impurity.",
    ex.step_gini,
    [ex.N],
    limits={ex.N: (0, LARGEST)},
)
step_gain = Formula(
    "step_gain",
    "The most that adding one example to n raises n * entropy, in bits.",
    ex.step_gain,
    [ex.N],
    limits={ex.N: (0, LARGEST)},
)
beta = Formula(
    "beta",
    "Without real gain, n * mutual information (in nats) exceeds this with probability at most exp(-nats).",
    ex.beta,
    [ex.dof, ex.nats],
    steps=list(zip(_iterates, _values, strict=True)),
    rounded=(1 + MARGIN) * ex.beta_of_excess.subs(ex.excess, _iterates[-1]),
    limits={ex.dof: (1, 1e16)},  # the excess stays far above rounding error
)
share_nats = Formula(
    "share_nats",
    "Minus the logarithm of a share of delta; the shares for index = 0, 1, ... sum to 1.",
    ex.share_nats,
    [ex.index, ex.scale],
    rounded=(1 + MARGIN) * ex.share_nats + MARGIN,
)
subset_nats = Formula(
    "subset_nats",
    "Minus the logarithm of one subset's share of delta, among the subsets of up to half the slots.",
    ex.subset_nats,
    [ex.slots, ex.size],
    rounded=ex.subset_nats + MARGIN * ex.slots * ex.log(ex.slots),  # scaled to the terms that cancel
    conditions=[2 * ex.size <= ex.slots],
)
log_tail = Formula(
    "log_tail",
    "At least ln(the chance that the table [[a, b], [c, d]], given its margins, has so high an a).",
    ex.log_tail,
    ex.cells,
    rounded=ex.log_tail + MARGIN * (1 + sum(ex.cells)) * (1 + ex.log(1 + sum(ex.cells))),  # terms cancel
    limits=dict.fromkeys(ex.cells, (0, 1e15)),
    conditions=[ex.a * ex.d > ex.b * ex.c],
)
pooling_nats = Formula(
    "pooling_nats",
    "The logarithm of the number of ways to pool the classes into a first and a second group.",
    ex.pooling_nats,
    [ex.K],
    rounded=(1 + MARGIN)
    * ex.pooling_nats.subs(1 - ex.K, ex.Max(1 - ex.K, -1000)),  # or 2**(1 - K) underflows
)
wealth_nats = Formula(
    "wealth_nats",
    "Minus the logarithm of the wealth, from 1, after staking a share of it on each of many even bets.",
    ex.wealth_nats,
    [ex.won, ex.lost, ex.stake],
    rounded=ex.wealth_nats + MARGIN * (1 + ex.won + ex.lost),  # scaled to the terms that cancel
    limits={ex.stake: (1e-9, 0.9)},
)
margin_gini = Formula(
    "margin_gini",
    "The sharp Gini epsilon at level exp(-nats), plus the bias of sample Gini impurity.",
    ex.margin_gini,
    [ex.N, ex.nats, ex.branches],
)
margin_gain = Formula(
    "margin_gain",
    "The sharp gain epsilon at level exp(-nats), plus the bias of sample entropy.",
    ex.margin_gain,
    [ex.N, ex.nats, ex.branches, ex.K],
)
radius = Formula(
    "radius",
    "How far the root of a Gini gain can be from its sample value, when n * KL divergence is at most beta.",
    ex.radius,
    [ex.N, ex.B],
)
shortfall = Formula(
    "shortfall",
    "The most by which a rival's true Gini gain can exceed the chosen candidate's.",
    ex.shortfall,
    [ex.gain, ex.rho, ex.rival_gain, ex.rival_rho],
    rounded=ex.shortfall + MARGIN * (1 + ex.highest_rival + ex.gain),  # scaled to the terms that cancel
)

FORMULAS = {formula.name: formula for formula in globals().copy().values() if isinstance(formula, Formula)}

split_test = Procedure(decision.split_test, decision.check_size, formulas=FORMULAS)
