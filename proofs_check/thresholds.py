"""Proofs behind the certified rule's shares, its real-gain threshold beta, and its margins.

*Nats* are ln(1/alpha). KL is Kullback-Leibler divergence in nats. A hat marks a sample's frequency.
"""

from typing import Any

from ..bounds import BOUNDS, K, N
from ..bounds import expressions as ex
from ..bounds.certified import FORMULAS
from .claims import Evidence, claim, require, trusted
from .constants import CRITERIA, prove_tail
from .prover import prove, prove_by_slope, prove_equal
from .symbolic import branch_mass, sympy

log = sympy.log


def _residual(excess: Any) -> Any:
    """Positive above beta, and negative between dof and beta."""
    return ex.beta_equation.subs(ex.B, ex.beta_of_excess).subs(ex.excess, excess)


@claim(Evidence.PROVED, ["share_nats"])
def shares_sum(deep: bool) -> str:
    """However many of the shares exp(-share_nats(index, scale)) are used, they sum to less than 1."""
    share, left = sympy.exp(-FORMULAS["share_nats"].expr), ex.scale / (ex.index + ex.scale)
    prove_equal(left.subs(ex.index, 0), 1)
    prove(sympy.And(share > 0, left > 0, left - share >= left.subs(ex.index, ex.index + 1)))
    return "Z3: by induction, scale / (index + scale) is still unspent"


@claim(Evidence.PROVED, ["subset_nats"])
def subset_shares_sum(deep: bool) -> str:
    """The shares exp(-subset_nats(slots, size)) of all subsets of 1 to slots/2 slots sum to 1."""
    nats = FORMULAS["subset_nats"].expr.replace(sympy.loggamma, lambda x: log(sympy.gamma(x)))
    of_one_size = sympy.binomial(ex.slots, ex.size).rewrite(sympy.gamma) * sympy.exp(-nats)
    total = sympy.simplify(sympy.floor(ex.slots / 2) * of_one_size)
    require(total == 1, f"the shares sum to {total}")
    return "sympy: each of the floor(slots/2) sizes gets an equal part"


multinomial_mgf = trusted(
    "multinomial-mgf",
    Evidence.CITED,
    "For n draws from V outcomes and 0 <= t < 1, E[exp(t n KL(sample, population))] <= (1 - t)^-(V - 1).",
    "Agrawal, IEEE Transactions on Information Theory (2020), arXiv:1904.02291",
    ["beta", "radius"],
)


@claim(Evidence.PROVED, ["beta"])
def information_below_divergence(deep: bool) -> str:
    """N times the mutual information is at most the sum over classes of n_k KL(branches of class k, w),
    for any law w."""
    count, in_class, in_branch, w = sympy.symbols("count in_class in_branch w", positive=True)
    information = count * log(count * N / (in_class * in_branch))
    # Over all cells the last term sums to 0, or to more if the sample misses a branch.
    divergence = count * log(count / (in_class * w)) - count * (1 - N * w / in_branch)
    prove(information <= divergence, tangents=[N * w / in_branch])
    return "Z3, cell by cell, given ln z <= z - 1"


@claim(Evidence.PROVED, ["beta"])
def beta_is_the_root(deep: bool) -> str:
    """Chernoff's bound on that sum is exp(-nats) at beta(dof, nats), and smaller above it."""
    t, excess, more = 1 - ex.dof / ex.B, ex.excess, sympy.Symbol("more", positive=True)
    prove_equal(t * ex.B + ex.dof * log(1 - t) - ex.nats, ex.beta_equation)
    prove(_residual(excess) < _residual(more), [excess < more], [(1 + more) / (1 + excess)])
    # W is defined by W exp(W) = its argument, and its branch -1 by W <= -1.
    beta = FORMULAS["beta"].expr
    (lambert,) = beta.atoms(sympy.LambertW)
    require(lambert.args[1:] == (-1,), "beta is not on the lower branch of Lambert's W")
    root = beta.subs(lambert, -1 - excess)
    definition = sympy.Eq(log(1 + excess) - 1 - excess, sympy.expand_log(log(-lambert.args[0])))
    prove(sympy.And(root > ex.dof, sympy.Eq(ex.beta_equation.subs(ex.B, root), 0)), [definition])
    return "Z3, given ln z <= z - 1 and the definition of Lambert's W"


@claim(Evidence.PROVED, ["beta"])
def beta_closed_form(deep: bool) -> str:
    """beta is at most dof + sqrt(2 dof nats) + nats, where Newton's method starts."""
    x = sympy.Symbol("x", nonnegative=True)
    start = ex.beta_of_excess.subs(ex.excess, ex.beta_start)
    prove_equal(start, ex.dof + sympy.sqrt(2 * ex.dof * ex.nats) + ex.nats)
    # Every value of nats is dof * x^2 / 2 for one x > 0.
    prove_by_slope(_residual(ex.beta_start).subs(ex.nats, ex.dof * x**2 / 2), x, 0, [])
    return "Z3, given the mean value theorem"


@claim(Evidence.PROVED, ["beta"])
def newton_stays_above(deep: bool) -> str:
    """From above beta, a step of Newton's method goes down and stays above beta, so it may stop anywhere."""
    after = sympy.Symbol("after", positive=True)
    above = _residual(ex.excess) >= 0
    prove(sympy.And(ex.beta_step > 0, ex.beta_step <= ex.excess), [above], [1 / (1 + ex.excess)])
    prove(_residual(after) >= 0, [above, sympy.Eq(after, ex.beta_step)], [(1 + after) / (1 + ex.excess)])
    return "Z3, given ln z <= z - 1"


real_gain_tail = trusted(
    "real-gain-tail",
    Evidence.ARGUED,
    "If branch and class are independent, P(N * mutual information > beta(dof, nats)) <= exp(-nats), "
    "with dof = (branches - 1) * (classes seen).",
    "docs/proofs.md: conditions on the labels, and joins the claims above by Markov's inequality",
    ["beta"],
)


@claim(Evidence.PROVED, ["margin_gini", "margin_gain"])
def branch_bias(deep: bool) -> str:
    """A branch's expected sample mass (size times impurity) falls short of the true one by at least 0, and by
    at most one branch's part of N * bias_gini or N * bias_gain."""
    n, p, q, squares = sympy.symbols("n p q squares", positive=True)
    a_branch = {c: N * getattr(ex, f"bias_{c}") / ex.branches for c in CRITERIA}
    # A class's count has mean n p and variance n p (1 - p), and Gini's mass is linear in the squared counts.
    short = n * (1 - squares) - branch_mass("gini", n, n * (1 - squares) + n**2 * squares)
    prove(sympy.And(short >= 0, short <= a_branch["gini"]), [squares <= 1])
    # Entropy falls short by E[KL] = E[sum of q ln(q/p)], which is between 0 and E[chi squared] = (K - 1)/n.
    cell = q * log(q / p) - (q - p)
    prove(sympy.And(cell >= 0, cell <= (q - p) ** 2 / p), tangents=[p / q, q / p])
    prove((K - 1) / log(2) <= a_branch["gain"], [K >= 1])
    return "Z3, given ln z <= z - 1 and the binomial's mean and variance"


@claim(Evidence.PROVED, ["margin_gini", "margin_gain"])
def margins(deep: bool) -> str:
    """Each margin is the sharp epsilon at level exp(-nats) plus the bias. Unless f exceeds E[f] by that
    epsilon, a candidate that leads by `gap` is within margin - gap of its rival in the population."""
    for criterion in CRITERIA:
        epsilon = FORMULAS[f"margin_{criterion}"].expr - getattr(ex, f"bias_{criterion}")
        prove_tail(epsilon, BOUNDS[f"sharp_{criterion}"].sensitivity)
    true_a, true_b, mean_a, mean_b, f, epsilon, bias = sympy.symbols(
        "G_a G_b E_a E_b f epsilon bias", real=True
    )
    given = [true_a - mean_a <= bias, mean_b <= true_b, f - (mean_b - mean_a) <= epsilon, f >= ex.gap]
    prove(true_a - true_b <= epsilon + bias - ex.gap, given)
    return "sympy and Z3"


bias = trusted(
    "bias",
    Evidence.ARGUED,
    "A candidate's true impurity exceeds its expected sample impurity by 0 to bias_gini or bias_gain.",
    "docs/proofs.md: conditions on the branch sizes, and sums branch-bias over the branches",
    ["margin_gini", "margin_gain"],
)
