"""Audits of the learner on rows in time order: splits on dependent noise, and false drift alarms.

They are judged as in `audits`. No theorem covers this noise, so its audits are the only evidence for it.
"""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np

from . import noise
from .audits import DELTA, Audit
from .claims import Evidence, claim, require
from .populations import BIT, Population, independent, uniform, witnesses
from .twins import learner

ROWS, CLASSES = 20_000, (2, 5, 40)
Detector = Callable[[np.ndarray], bool]  # whether it raises an alarm on a sequence of errors


def noise_audit(repeats: int, shuffled: bool = False, **settings: Any) -> Audit:
    """A run errs if its tree ever splits. Shuffling hides the dependence, so no swap test begins."""
    cases, errors = list(product(noise.KINDS, CLASSES, range(repeats))), 0
    for seed, (kind, classes, _) in enumerate(cases):
        rng, model = np.random.default_rng(seed), learner(delta=DELTA, leaves="majority", **settings)
        model.learn(*kind(rng, ROWS, classes), order=rng.permutation(ROWS) if shuffled else None)
        errors += int(model.view().members["tree.created"]) > 1  # also if the split has gone
    return Audit(len(cases), errors, errors)


def _populations() -> list[Population]:
    """With real structure and noisy labels: few classes, a rare class, and 40 classes."""
    columns = [uniform(20), uniform(10), BIT, BIT]
    return [
        witnesses([80, 75, 70, 65, 60, 55], 100),
        independent(columns, lambda x, z, *_: (7, 3) if x + z < 5 else (10, 0) if z < 8 else (3, 7)),
        independent(columns, lambda x, z, bit, _: [1 + 160 * (k == 2 * x + bit) for k in range(40)]),
    ]


def alarm_audit(repeats: int, changed: bool = False, detector: Detector | None = None) -> Audit:
    """A run errs if the tree raises any alarm, or else if `detector` does on the tree's errors.

    `changed` gives the classes new names in the second half of the stream.
    """
    cases, errors, grown = list(product(_populations(), range(repeats))), 0, 0
    for seed, (population, _) in enumerate(cases):
        (X, y), model = population.sample(5 * ROWS, seed), learner(delta=DELTA, leaves="majority")
        classes = population.weights.shape[1]
        y[len(y) // 2 :] = (y[len(y) // 2 :] + changed) % classes
        predicted = model.learn(X, y, range(classes), predict=True)
        errors += detector(predicted != y) if detector else bool(model.changes())
        grown += model.n_nodes > 1
    return Audit(len(cases), errors, grown)


def _judged(result: Audit, rejected: bool) -> str:
    require(result.rejected == rejected, f"{result} (p = {result.p_value:.2g})")
    return f"delta = {DELTA}; {result}"


@claim(Evidence.SIMULATED)
def audit_dependent_noise(deep: bool) -> str:
    """On seven kinds of dependent noise in time order, with 2 to 40 classes, the tree seldom splits."""
    return _judged(noise_audit(40 if deep else 3), rejected=False)


@claim(Evidence.SIMULATED)
def audit_dependent_dtfs(deep: bool) -> str:
    """Nor does DTFS with the certified rule."""
    return _judged(noise_audit(40 if deep else 3, learner="dtfs"), rejected=False)


@claim(Evidence.SIMULATED)
def audit_catches_shuffling(deep: bool) -> str:
    """The same audit rejects the tree if that noise is shuffled, which leaves only the real-gain test."""
    return _judged(noise_audit(10 if deep else 1, shuffled=True), rejected=True)


@claim(Evidence.SIMULATED)
def audit_false_alarms(deep: bool) -> str:
    """On i.i.d. streams with real structure, at most delta of the runs raise a drift alarm. Most do if the
    concept changes."""
    calm, changed = alarm_audit(200 if deep else 20), alarm_audit(3, changed=True)
    require(2 * calm.grown > calm.runs, f"only {calm.grown} of {calm.runs} trees split")
    require(2 * changed.errors > changed.runs, f"only {changed.errors} of {changed.runs} changes were found")
    return f"{_judged(calm, rejected=False)}; {changed.errors} of {changed.runs} changes were found"
