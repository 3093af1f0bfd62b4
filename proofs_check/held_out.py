"""An audit of the coverage of `certify`, judged as in `audits`."""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import product

import numpy as np

from .audits import DELTA, Audit
from .claims import Evidence, claim, require
from .populations import BIT, Population, independent, uniform, witnesses
from .qualities import bounds_from_sums
from .twins import learner

TIGHT = 0.1  # of the margins, in the bound that the audit must catch


def _gain(weights: np.ndarray, left: np.ndarray) -> float:
    """The Gini gain of parting some rows, given by their weights by class."""
    parts = [part for part in (weights[left].sum(axis=0), weights[~left].sum(axis=0)) if part.any()]
    purities = [part @ part / part.sum() for part in (*parts, weights.sum(axis=0))]
    return (sum(purities[:-1]) - purities[-1]) / weights.sum()


def _two_way_splits(values: np.ndarray, categorical: bool) -> Iterator[np.ndarray]:
    missing = np.isnan(values)
    known = np.unique(values[~missing])
    sets = product((False, True), repeat=len(known)) if categorical else known[:, None] >= known
    for chosen, with_missing in product(sets, (False, True)):
        yield np.isin(values, known[np.array(chosen, bool)]) | (missing & with_missing)


def truth(population: Population) -> Callable[[int, np.ndarray], float]:
    """The function from a column, and the rows that reach a node, to the best gain of any other column."""

    @cache
    def best(column: int, among: bytes) -> float:
        rows = np.frombuffer(among, bool)
        splits = _two_way_splits(population.rows[rows, column], column in population.categorical)
        return max((_gain(population.weights[rows].astype(float), left) for left in splits), default=0.0)

    return lambda own, among: max(
        best(a, among.tobytes()) for a in range(population.rows.shape[1]) if a != own
    )


def coverage(population: Population, runs: int, rows: int, margins: float = 1.0) -> Audit:
    """A run learns, and then three times certifies new rows and learns them. It errs if any bound ever fails.
    Here a run has *grown* if it has shown some split to be within 0.02 of the best."""
    errors, grown, best_rival = 0, 0, truth(population)
    for seed in range(runs):
        model, wrong = learner(delta=DELTA, categorical=population.categorical, leaves="majority"), False
        model.learn(*population.sample(1000, [seed, 0]))
        for call in 1, 2, 3:
            X, y = population.sample(rows, [seed, call])
            found = {q.node: q for q in model.certify(X, y)}
            view = model.view()
            tighter = dict(zip(view.members["holdout.round"], bounds_from_sums(view, margins), strict=True))
            for c, (a, among, gain) in zip(model.certificates(), population.true_gains(model), strict=True):
                q, shortfall = found[c.node], best_rival(a, among) - gain
                own = q.gain_high, -q.gain_low, q.shortfall, -q.shortfall_low
                bounds = own if margins == 1 or not c.spending else tighter[c.spending.round]
                wrong |= bool(np.any(np.array([gain, -gain, shortfall, -shortfall], float) > bounds))
            model.learn(X[: rows // 4], y[: rows // 4])
        errors, grown = errors + wrong, grown + any(q.shortfall < 0.02 for q in model.qualities())
    return Audit(runs, errors, grown)


def _populations() -> dict[str, Population]:
    def odds(x: float, kind: int, bit: int) -> tuple[int, ...]:
        up = 8 * (np.isnan(x) or x > 11) + 8 * (kind in (1, 3)) + 7 * bit
        return 8 + up, 34 - up - kind, 1 + kind

    mixed = independent([uniform(24, missing=2), uniform(4), BIT], odds, [1])
    return {"seven bits in near ties": witnesses([70, 69, *[68] * 5], 100), "mixed columns": mixed}


@claim(Evidence.SIMULATED)
def audit_certify(deep: bool) -> str:
    """Among near ties, the bounds of certify cover each split's true gain and shortfall, over repeated calls
    with learning in between."""
    found, runs = [], 300 if deep else 30
    for name, population in _populations().items():
        result = coverage(population, runs, 8000)
        found.append(f"{name}: {result}")
        require(not result.rejected, found[-1])
        require(2 * result.grown > runs, f"{found[-1]}, but only {result.grown} gave a useful bound")
    return f"delta = {DELTA}; {', '.join(found)}"


@claim(Evidence.SIMULATED)
def audit_catches_tight_bounds(deep: bool) -> str:
    """The same audit rejects those bounds with a tenth of their margins."""
    result = coverage(_populations()["seven bits in near ties"], 200 if deep else 40, 8000, TIGHT)
    require(result.rejected, f"the audit missed it: {result} (p = {result.p_value:.2g})")
    return f"delta = {DELTA}; {result} (p = {result.p_value:.1g})"
