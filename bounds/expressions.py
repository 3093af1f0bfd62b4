"""Every formula of the package, typed once. Proofs, printers and solvers all start from these objects.

A leaf has seen N examples of K classes, and f is one attribute's gain minus another's on that sample.
The *sensitivity* c is the most that replacing one example moves f. *Nats* are ln(1/alpha) for a test at
level alpha. Equation numbers are those of Rutkowski, Pietruczuk, Duda and Jaworski (IEEE TKDE, 2013).
"""

from typing import Any

import sympy

# sympy's annotations cannot follow its own arithmetic.
_sympy: Any = sympy
E, LambertW, Max, floor = _sympy.E, _sympy.LambertW, _sympy.Max, _sympy.floor
log, loggamma, sqrt = _sympy.log, _sympy.loggamma, _sympy.sqrt

N, K, delta, gap = sympy.symbols("N K delta gap", positive=True)

# An impurity is the sum of one *term* over the classes' shares p.
p = sympy.Symbol("p", real=True)  # given a sign, sympy would seek the roots of any polynomial in a file
term_gini = p * (1 - p)
term_gain = -p * log(p, 2)


def mcdiarmid(c: Any) -> Any:
    """The epsilon for which P(f - E[f] > epsilon) <= delta, when f has sensitivity c."""
    return N * c * sqrt(log(1 / delta) / (2 * N))


# Theorem 1 (Eq. 29) and Theorem 2 (Eq. 37).
c_paper_gain = (6 * (K * log(E * N, 2) + log(2 * N, 2)) + 2 * log(K, 2)) / N
c_paper_gini = 8 / N

# Eq. 1 has the same shape, with the criterion's range for N*c. These are not true sensitivities.
c_hoeffding_gain = log(K, 2) / N
c_hoeffding_gini = 1 / N

# The most that adding one example to N raises N*impurity. step_gain is (N+1)*log2(N+1) - N*log2(N),
# arranged so that nothing cancels; at N = 0 it stands for its limit, 0.
step_gini = 2 * N / (N + 1)
step_gain = log(N + 1, 2) + N * log(1 + 1 / N, 2)

# Neighbouring samples are the same N - 1 examples plus one, and f holds two impurities.
c_sharp_gini = 2 * step_gini.subs(N, N - 1) / N
c_sharp_gain = 2 * step_gain.subs(N, N - 1) / N

paper_gain, paper_gini = mcdiarmid(c_paper_gain), mcdiarmid(c_paper_gini)
sharp_gain, sharp_gini = mcdiarmid(c_sharp_gain), mcdiarmid(c_sharp_gini)
hoeffding_gain, hoeffding_gini = mcdiarmid(c_hoeffding_gain), mcdiarmid(c_hoeffding_gini)

# The certified rule ------------------------------------------------------------------------------------

nats, dof, B, excess = sympy.symbols("nats dof beta excess", positive=True)
scale, slots, size, branches = sympy.symbols("scale slots size branches", positive=True)
index, gain, rho = sympy.symbols("index gain radius", nonnegative=True)
rival_gain, rival_rho = sympy.symbols("rival_gain rival_radius", nonnegative=True)

# Shares of delta. These telescope to 1 over index = 0, 1, ...
share = scale / ((index + scale) * (index + scale + 1))
share_nats = -log(share)

# One equal share for each size of subset up to slots/2, divided equally among the subsets of that size.
subset_nats = log(floor(slots / 2)) + loggamma(slots + 1) - loggamma(size + 1) - loggamma(slots - size + 1)

# Fisher's exact test. Given its margins, the table [[a, b], [c, d]] is hypergeometric. If a*d > b*c, each
# further term of the upper tail of a is at most `tail_ratio` times the one before.
a, b, c, d = cells = sympy.symbols("a b c d", nonnegative=True)
tail_ratio = b * c / ((a + 1) * (d + 1))
log_factorials = (
    [loggamma(n + 1) for n in (a + b, c + d, a + c, b + d)],
    [loggamma(n + 1) for n in (*cells, sum(cells))],
)
log_tail = sum(log_factorials[0]) - sum(log_factorials[1]) - log(1 - tail_ratio)

# The ways to pool K classes into a first and a second group: ln(2**K - 2).
pooling_nats = K * log(2) + log(1 - 2 ** (1 - K))

# Minus the logarithm of a gambler's wealth, from 1, after staking a share of it on each of many even bets.
won, lost = sympy.symbols("won lost", nonnegative=True)
stake = sympy.Symbol("stake", positive=True)
wealth_nats = -won * log(1 + stake) - lost * log(1 - stake)

# Without real gain, P(N * mutual information > B) <= exp(-B) * (e*B/dof)**dof for B > dof.
# beta is the B at which that tail is exp(-nats): the root of beta_equation above dof.
beta_equation = B - dof - dof * log(B / dof) - nats
beta = -dof * LambertW(-sympy.exp(-1 - nats / dof), -1)

# Newton's method runs on excess = B/dof - 1, which keeps its digits when B is close to dof. The equation
# is convex and rising there, so from a start above the root every iterate stays above it.
beta_of_excess = dof * (1 + excess)
_residual = sympy.expand(beta_equation.subs(B, beta_of_excess) / dof)
beta_start = sqrt(2 * nats / dof) + nats / dof
beta_step = excess - _residual / sympy.factor(_residual.diff(excess))

# The sharp epsilon at a level given in nats, plus the most that sample impurity is biased.
bias_gini = branches / N
bias_gain = branches * (K - 1) * log(E, 2) / N
margin_gini = sharp_gini.subs(log(1 / delta), nats) + bias_gini
margin_gain = sharp_gain.subs(log(1 / delta), nats) + bias_gain

# The root of a candidate's true Gini gain is within `radius` of the root of its sample gain.
radius = sqrt(2 * B / N)
highest_rival = (sqrt(rival_gain) + rival_rho) ** 2
shortfall = highest_rival - Max(0, sqrt(gain) - rho) ** 2
