"""The claim that the certificate checker accepts what the learners issue, and rejects what was altered."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from . import exact
from .agreement import OWN_RULE
from .certificates import alarm_faults, faults, verify
from .claims import Evidence, claim, require
from .streams import Stream
from .twins import learner

if TYPE_CHECKING:
    from ..tree.learner import Learner
    from ..tree.views.evidence import Certificate, Change

RULES: list[dict[str, Any]] = [
    {"rule": "certified", "delta": 0.05},
    {"rule": "certified", "delta": 0.05, "tolerance": 0.9},
    {"rule": "paper", "delta": 0.9999},
    {"rule": "sharp", "delta": 0.99},
    {"rule": "hoeffding", "delta": 0.01, "tolerance": 0.1},
    {"rule": OWN_RULE, "delta": 0.01},
]


def specimen(seed: int = 0, declared: bool = True, **settings: Any) -> Learner:
    """A model of a stream with every kind of column, missing values and a late class."""
    stream = Stream(("real", "category", "grid", "category"), (3, 5, 4, 2), 3, 0.1, 0.05, 0.01, False, seed)
    model = learner(categorical=stream.categorical, s=20, **settings)
    model.learn(*stream.draw(20_000), range(stream.classes) if declared else None)
    return model


def drifting_stream(seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Labels that persist, and a concept that changes twice: first in one half of the space, then in all."""
    rng, rows = np.random.default_rng(seed), np.arange(45_000)
    X = rng.random((len(rows), 4))
    for a in 1, 2:  # rows stay on one side of the middle for ten at a time
        X[:, a] = (X[:, a] + rng.integers(2, size=len(rows) // 10).repeat(10)) / 2
    y = np.where(X[:, 0] < 0.5, np.where(rows < 15_000, X[:, 1], X[:, 2]) < 0.5, 2 + (X[:, 1] < 0.5))
    return X, np.where(rng.random(len(rows)) < 0.05, 0, np.where(rows < 30_000, y, 3 - y))


def drifted_specimen(seed: int = 0, **settings: Any) -> Learner:
    """A model with swap tests and, unless it is DTFS, replaced subtrees."""
    model = learner(**settings)
    model.learn(*drifting_stream(seed))
    return model


def specimens(seed: int = 0) -> Iterator[Learner]:
    """One for each learner, criterion and rule, and one of a drifting stream for each learner."""
    yield from (drifted_specimen(seed), drifted_specimen(seed, learner="dtfs", rule="certified"))
    for name, criterion, rule in product(("mcdiarmid", "dtfs"), ("gini", "gain"), RULES):
        if getattr(rule["rule"], "criterion", criterion) in (None, criterion):
            yield specimen(seed, learner=name, criterion=criterion, **rule)


def _recounted(table: Any, moved: bool) -> Any:
    """The table with one more example in its fullest cell, which is new or taken from the next branch."""
    rows = [list(row) for row in table]
    _, v, k = max((count, v, k) for v, row in enumerate(rows) for k, count in enumerate(row))
    rows[v][k] += 1
    rows[v - 1][k] -= moved
    return tuple(map(tuple, rows))


def _nudged(record: Any, *names: str) -> list[tuple[str, float]]:
    errors, values = (-1e-6, 1e-6, float("nan")), {name: getattr(record, name) for name in names}
    return [(name, value + error * max(value, 1)) for name, value in values.items() for error in errors]


def alarm_forgeries(c: Change) -> Iterator[tuple[str, Change]]:
    """The alarm with one field changed, for each field that enters its test."""
    counts = "depth", "n", "wrong", "n_before", "wrong_before", "epoch", "window"
    changes = [(name, getattr(c, name) + step) for name in counts for step in (-1, 1)]
    changes += [("delta", c.delta * 0.999), ("row", c.n), *_nudged(c, "nats", "statistic")]
    return ((name, replace(c, **{name: value})) for name, value in changes)


def forgeries(c: Certificate) -> Iterator[tuple[str, Certificate]]:
    """The certificate with one field changed, for each field that enters its test."""
    changes: list[tuple[str, Any]] = [
        ("n", c.n + 1),
        ("delta", c.delta * 0.999),
        ("criterion", "gini" if c.criterion == "gain" else "gain"),
        ("rule", "sharp" if c.rule == "paper" else "paper"),
        ("classes", c.classes[:-1]),
        ("rival", c.feature),
        ("shortfall", (c.shortfall or 0) - 1e-4),
        *[("reason", reason) for reason in ("gap", "tie-break", "real gain") if reason != c.reason],
        *[("test", test) for test in ("exact", "information", None) if test != c.test],
        *[
            ("promise", promise)
            for promise in ("independent", "dependent", "one test")
            if promise != c.promise
        ],
        ("counts", _recounted(c.counts, False)),
    ]
    if c.swap_id is None:
        changes += [("swap_id", 0), ("won", 1), ("lost", 1)]
    else:  # no stored number follows from these, so only a change that fails the test can show
        changes += [
            ("swap_id", None),
            ("swap_id", -2),
            ("swap_id", 2**c.won),
            ("won", c.lost),
            ("lost", c.won),
        ]
    moved = _recounted(c.counts, True)
    # A move between two pure branches, say, changes no number in the test.
    if min(map(min, moved)) < 0 or abs(exact.gain(moved, c.criterion) - c.gain) > 1e-7:
        changes.append(("counts", moved))
    changes += _nudged(c, "gain", "rival_gain", "nats", "statistic", "threshold")
    if c.rival_counts:
        changes += [("rival_counts", _recounted(c.rival_counts, False)), ("rival_counts", ())]
    if c.spending or c.tie_break:
        changes.append(("tolerance", None if c.tolerance else 0.1))
    yield from ((name, replace(c, **{name: value})) for name, value in changes)
    if s := c.spending:
        shares = [(name, getattr(s, name) + 1) for name in ("round", "check", "columns", "slots")]
        shares += [("subset", s.subset - 1), ("widest", 1), ("family", "ordered" if s.subset else "subsets")]
        yield from ((name, replace(c, spending=replace(s, **{name: value}))) for name, value in shares)
        yield "spending", replace(c, spending=None)


@claim(Evidence.SIMULATED)
def certificates_checked(deep: bool) -> str:
    """The independent checker accepts every certificate of both learners under every rule, and every
    drift alarm. It rejects one in which any field that enters the test has been altered."""
    accepted = rejected = 0
    for model in (model for seed in range(10 if deep else 1) for model in specimens(seed)):
        verdict, rule = verify(model), model.settings.rule
        require(verdict.ok, f"{model.settings}: {verdict.faults[:1]}")
        require(verdict.splits, f"{model.settings} made no split")
        accepted += verdict.splits + verdict.alarms
        for certificate in model.certificates()[: 20 if deep else 2]:
            for name, forged in forgeries(certificate):
                require(faults(forged, rule), f"an altered {name} was accepted: {forged!r}")
                rejected += 1
        for name, forged in (pair for change in model.changes() for pair in alarm_forgeries(change)):
            require(alarm_faults(forged), f"an altered {name} was accepted: {forged!r}")
            rejected += 1
    return f"{accepted:,} certificates accepted, and {rejected:,} altered ones rejected"
