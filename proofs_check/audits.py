"""Audits: the real learner, on seeded samples of populations whose true gains are known.

A run *errs* if any split in its tree breaks the promise. The promise is *rejected* if so many runs err
that an error rate of delta would give as many with probability below SIGNIFICANCE. The certified rule is
conservative, so this catches only gross faults; the last claims show that it does catch those.
"""

from dataclasses import dataclass
from math import comb
from typing import Any

import numpy as np

from .claims import Evidence, claim, require
from .populations import BIT, Population, independent, uniform, witnesses
from .twins import learner

DELTA, SIGNIFICANCE = 0.05, 1e-3
CRITERIA = "gini", "gain"


@dataclass(frozen=True)
class Audit:
    runs: int
    errors: int
    grown: int  # runs whose tree split at all

    @property
    def p_value(self) -> float:
        """The binomial tail: how likely this many errors are at a rate of delta."""
        tail = range(self.errors, self.runs + 1)
        return sum(comb(self.runs, k) * DELTA**k * (1 - DELTA) ** (self.runs - k) for k in tail)

    @property
    def rejected(self) -> bool:
        return self.p_value < SIGNIFICANCE

    def __str__(self) -> str:
        return f"{self.errors} of {self.runs} runs erred"


def audit(
    population: Population,
    rows: int,
    runs: int,
    within: float | None = None,
    declared: bool = False,
    **settings: Any,
) -> Audit:
    """A split errs if its true gain is zero, or if another column's is higher by more than `within`."""
    errors = grown = 0
    for seed in range(runs):
        model = learner(delta=DELTA, categorical=population.categorical, leaves="majority", **settings)
        model.learn(*population.sample(rows, seed), range(population.weights.shape[1]) if declared else None)
        criterion = model.settings.criterion
        errors += any(
            gain <= 1e-50
            or (within is not None and population.best_rival(a, among, criterion) - gain > within)
            for a, among, gain in population.true_gains(model)
        )
        grown += model.n_nodes > 1
    return Audit(runs, errors, grown)


def _holds(
    population: Population, deep: bool, signal: bool = True, rows: int = 10_000, **settings: Any
) -> str:
    """Audit each criterion. If there is a signal, most trees must split: one that cannot never errs."""
    rows, runs, found = rows * (5 if deep else 1), 400 if deep else 60, []
    for criterion in CRITERIA:
        result = audit(population, rows, runs, criterion=criterion, **settings)
        require(not result.rejected, f"{criterion}: {result} (p = {result.p_value:.2g})")
        require(
            not signal or 2 * result.grown > runs, f"{criterion}: only {result.grown} of {runs} trees split"
        )
        found.append(f"{criterion}: {result}")
    return f"{rows:,} rows a run, delta = {DELTA}; {', '.join(found)}"


def _caught(population: Population, rows: int, deep: bool, **settings: Any) -> str:
    result = audit(population, rows, 200 if deep else 40, **settings)
    require(result.rejected, f"the audit missed it: {result} (p = {result.p_value:.2g})")
    return f"{rows:,} rows a run, delta = {DELTA}; {result} (p = {result.p_value:.1g})"


def _noise(*odds: int) -> Population:
    return independent([uniform(24), uniform(12), uniform(5), BIT, BIT], lambda *row: odds, [2, 3])


def _noise_below_a_split() -> Population:
    columns = [uniform(20), uniform(20), uniform(4), BIT]
    return independent(columns, lambda x, _, kind, bit: (8, 2) if x < 7 else (5, 5) if kind else (1, 9), [2])


def _counterexample() -> Population:
    return independent([uniform(5000), BIT], lambda _, bit: (2, 3) if bit else (3, 2), [0, 1])


def _near_ties(best: int, worse: int) -> Population:
    """The best bit matches the class `best` times in 100, the next once less, and five more `worse` times."""
    return witnesses([best, best - 1, *[worse] * 5], 100)


@claim(Evidence.SIMULATED)
def audit_noise(deep: bool) -> str:
    """On pure noise in numeric, categorical and binary columns, the certified rule keeps its promise."""
    return _holds(_noise(1, 1, 1), deep, signal=False)


@claim(Evidence.SIMULATED)
def audit_minority(deep: bool) -> str:
    """It does so when two of the classes have 1% of the examples each."""
    return _holds(_noise(98, 1, 1), deep, signal=False)


@claim(Evidence.SIMULATED)
def audit_many_values(deep: bool) -> str:
    """It passes over noise with 5,000 values, and splits on a bit that matches the class 60% of the time."""
    return _holds(_counterexample(), deep, rows=5000)


@claim(Evidence.SIMULATED)
def audit_noise_below(deep: bool) -> str:
    """It stops where the leaves below real splits have turned to noise."""
    return _holds(_noise_below_a_split(), deep)


@claim(Evidence.SIMULATED)
def audit_missing(deep: bool) -> str:
    """It keeps its promise when values are missing, at random in some columns and tellingly in another."""
    columns = [uniform(10, missing=3), uniform(12, missing=12), uniform(4, missing=1), uniform(2, missing=1)]
    return _holds(independent(columns, lambda x, *_: (3, 1) if np.isnan(x) or x < 2 else (1, 3), [2]), deep)


@claim(Evidence.SIMULATED)
def audit_late_arrivals(deep: bool) -> str:
    """It keeps its promise when undeclared classes and categories are so rare that they arrive late."""
    rare = dict.fromkeys(range(3), 300) | dict.fromkeys(range(3, 20), 1)
    population = independent(
        [rare, rare, BIT], lambda x, *_: (1400, 598, 1, 1) if x % 2 else (598, 1400, 1, 1), [0, 1]
    )
    return _holds(population, deep)


@claim(Evidence.SIMULATED)
def audit_near_ties(deep: bool) -> str:
    """With a tolerance, no split is on a column that another beats by more, among near ties."""
    found, runs = [], 300 if deep else 30
    # One case for each argument that bounds a shortfall. The worse bits are just beyond the tolerance.
    for criterion, declared, tau, population, rows in (
        ("gini", True, 0.012, _near_ties(60, 56), 120_000),
        ("gini", False, 0.04, _near_ties(80, 76), 120_000),
        ("gain", True, 0.2, _near_ties(89, 80), 400_000),
    ):
        result = audit(population, rows, runs, tau, declared, criterion=criterion, tolerance=tau)
        found.append(f"{criterion}{'' if declared else ' with undeclared classes'}, tau = {tau}: {result}")
        require(not result.rejected, found[-1])
        require(2 * result.grown > runs, f"{found[-1]}, but only {result.grown} split")
    return "; ".join(found)


@claim(Evidence.SIMULATED)
def audit_dtfs(deep: bool) -> str:
    """DTFS with the certified rule keeps the promise on pure noise, and on noise below real splits."""
    noise = _holds(_noise(1, 1, 1), deep, signal=False, learner="dtfs")
    return f"noise: {noise}. Below splits: {_holds(_noise_below_a_split(), deep, learner='dtfs')}"


@claim(Evidence.SIMULATED)
def audit_catches_hoeffding(deep: bool) -> str:
    """The same audit rejects the Hoeffding rule with its tie-break, on the pure noise."""
    return _caught(_noise(1, 1, 1), 10_000, deep, rule="hoeffding", tolerance=0.05)


@claim(Evidence.SIMULATED)
def audit_catches_paper(deep: bool) -> str:
    """It rejects the paper's rule, with no tie-break, on the noise with 5,000 values."""
    return _caught(_counterexample(), 5000, deep, rule="paper")


@claim(Evidence.SIMULATED)
def audit_catches_second_best(deep: bool) -> str:
    """Among the near ties, it rejects the claim that a tree with no tolerance is near the best."""
    return _caught(_near_ties(80, 76), 10_000, deep, within=0.04)
