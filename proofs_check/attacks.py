"""The adversarial search, turned on the shipped constants and on the paper's corollary.

These claims measure tables with `measures`, so they share no algebra with the proofs.
"""

import math
from fractions import Fraction
from functools import cache
from itertools import product

import numpy as np

from ..bounds import BOUNDS, N
from .claims import Evidence, claim, require
from .measures import Table, TableMeasure, best_partition_gini, entropy, gini
from .replacements import Alphabet, completions
from .search import SMALL_ALPHABETS, attack, exhaustive, judge, local_search
from .symbolic import sympy

MEASURES = {"gini": best_partition_gini, "gain": entropy}


def _small_cases(deep: bool) -> tuple[list[tuple[int, Alphabet]], str]:
    largest = 8 if deep else 5
    cases = list(product(range(2, largest + 1), SMALL_ALPHABETS))
    return cases, f"every sample to N = {largest} on 2x2x2, 2x3x2 and 2x2x3 alphabets, in exact arithmetic"


@claim(Evidence.EXHAUSTIVE, ["sharp_gini"], quick=True)
def small_samples_gini(deep: bool) -> str:
    """The largest change of f under Gini equals the sharp constant, with Eq. 34's partition and without."""
    cases, extent = _small_cases(deep)
    for measure, (n, alphabet) in product([best_partition_gini, gini], cases):
        finding = judge(measure, BOUNDS["sharp_gini"])(exhaustive(measure, n, alphabet))
        require(finding.change == finding.allowed, str(finding))
    return extent


@claim(Evidence.EXHAUSTIVE, ["sharp_gain"], quick=True)
def small_samples_gain(deep: bool) -> str:
    """The largest change of f under information gain equals the sharp constant."""

    @cache
    def power(table: Table) -> Fraction:
        """2 ** (N * entropy), which is rational."""
        return Fraction(math.prod(sum(r) ** sum(r) for r in table), math.prod(c**c for r in table for c in r))

    cases, extent = _small_cases(deep)
    for n, alphabet in cases:
        powers = ([power(b) / power(a) for a, b in ends.values()] for _, ends in completions(n, alphabet))
        largest = max(max(ends) / min(ends) for ends in powers)
        allowed = sympy.exp(sympy.expand((N * BOUNDS["sharp_gain"].sensitivity * sympy.log(2)).subs(N, n)))
        require(
            allowed == sympy.Rational(largest), f"N = {n}: 2^(N * change) reaches {largest}, not {allowed}"
        )
    return extent


def _search(criterion: str, multiway: TableMeasure, deep: bool) -> str:
    measure, bound, paper = MEASURES[criterion], BOUNDS[f"sharp_{criterion}"], BOUNDS[f"paper_{criterion}"]
    report = attack(measure, bound, effort=20 if deep else 1)
    require(not report.counterexample, str(report))
    # Tiny samples reach the constant by exhaustion. The search must also get there unaided at large N.
    runs = [
        *((measure, n, Alphabet(3, 3, 3), 8) for n in (10, 10**3, 10**6, 10**9)),
        (multiway, 10**9, Alphabet(50, 50, 50), 20 if deep else 3),
    ]
    ratios = []
    for attacked, n, alphabet, climbs in runs:
        pair = local_search(attacked, n, alphabet, climbs=climbs)
        finding, against_paper = judge(attacked, bound)(pair), judge(attacked, paper)(pair)
        require(not finding.refutes, str(finding))
        require(not against_paper.refutes, str(against_paper))
        require(finding.ratio >= 0.99, f"the search reached only {finding.ratio:.1%}: {finding}")
        ratios.append(finding.ratio)
    return f"to N = 1e9, K = 50 and 50 values; from random starts, the lowest reach was {min(ratios):.1%}"


@claim(Evidence.SEARCHED, ["sharp_gini", "paper_gini"])
def attack_gini(deep: bool) -> str:
    """Local search and Hypothesis come within 1% of the sharp Gini constant, and never pass it."""
    return _search("gini", gini, deep)


@claim(Evidence.SEARCHED, ["sharp_gain", "paper_gain"])
def attack_gain(deep: bool) -> str:
    """Local search and Hypothesis come within 1% of the sharp constant for gain, and never pass it."""
    return _search("gain", entropy, deep)


@claim(Evidence.SEARCHED, ["hoeffding_gini", "hoeffding_gain"], quick=True)
def attack_hoeffding(deep: bool) -> str:
    """The search finds a counterexample to Eq. 1's implied constant, for both measures."""
    lines = []
    for criterion, measure in MEASURES.items():
        report = attack(measure, BOUNDS[f"hoeffding_{criterion}"])
        require(report.counterexample, str(report))
        lines.append(f"{criterion} at {report.worst}")
    return ". ".join(lines)


def _two_way_gini(side: np.ndarray, labels: np.ndarray) -> Fraction:
    return gini(np.bincount(2 * side + labels, minlength=4).reshape(2, 2).tolist())


@claim(Evidence.SIMULATED, ["paper_gini", "sharp_gini"], quick=True)
def corollary_refuted(deep: bool) -> str:
    """Corollary 2 is false: at N = 5,000 and delta = 0.05, the paper's test prefers noise with 5,000 values
    to a bit that matches the class 60% of the time."""
    n, delta, runs, rng = 5000, 0.05, 1000 if deep else 50, np.random.default_rng(0)
    epsilon, leads = BOUNDS["paper_gini"].epsilon(n, delta), []
    for _ in range(runs):
        labels, noise = rng.integers(2, size=n), rng.integers(5000, size=n)
        bit = labels ^ (rng.random(n) < 0.4)
        # The bit has one partition. The noise's best is at least as good as this one, so f is understated.
        by_majority = (np.bincount(noise, 2 * labels - 1) > 0)[noise]
        leads.append(float(_two_way_gini(bit, labels) - _two_way_gini(by_majority, labels)))
    wrong = sum(lead > epsilon for lead in leads)
    # At an error rate of delta, losing half of 50 runs has probability below 1e-18.
    require(2 * wrong >= runs, f"the noise won only {wrong} of {runs} runs")
    return f"the noise won {wrong} of {runs} runs: mean lead {np.mean(leads):.3f}, epsilon {epsilon:.3f}"
