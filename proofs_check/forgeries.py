"""The claim that the certificate checker accepts what the learners issue, and rejects what was altered."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING, Any

from . import exact
from .agreement import OWN_RULE
from .certificates import faults, verify
from .claims import Evidence, claim, require
from .streams import Stream
from .twins import learner

if TYPE_CHECKING:
    from ..tree.learner import Learner
    from ..tree.views.evidence import Certificate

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


def specimens(seed: int = 0) -> Iterator[Learner]:
    """One for each learner, criterion and rule."""
    for name, criterion, rule in product(("mcdiarmid", "dtfs"), ("gini", "gain"), RULES):
        yield specimen(seed, learner=name, criterion=criterion, **rule)


def _recounted(table: Any, moved: bool) -> Any:
    """The table with one more example in its fullest cell, which is new or taken from the next branch."""
    rows = [list(row) for row in table]
    _, v, k = max((count, v, k) for v, row in enumerate(rows) for k, count in enumerate(row))
    rows[v][k] += 1
    rows[v - 1][k] -= moved
    return tuple(map(tuple, rows))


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
        ("counts", _recounted(c.counts, False)),
    ]
    moved = _recounted(c.counts, True)
    # A move between two pure branches, say, changes no number in the test.
    if min(map(min, moved)) < 0 or abs(exact.gain(moved, c.criterion) - c.gain) > 1e-7:
        changes.append(("counts", moved))
    for name in "gain", "rival_gain", "nats", "statistic", "threshold":
        value = getattr(c, name)
        changes += [(name, value + error * max(value, 1)) for error in (-1e-6, 1e-6, float("nan"))]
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
    """The independent checker accepts every certificate of both learners under every rule, and rejects one
    in which any field that enters the test has been altered."""
    accepted = rejected = 0
    for model in (model for seed in range(10 if deep else 1) for model in specimens(seed)):
        verdict, rule = verify(model), model.settings.rule
        require(verdict.ok, f"{model.settings}: {verdict.faults[:1]}")
        require(verdict.splits, f"{model.settings} made no split")
        accepted += verdict.splits
        for certificate in model.certificates()[: 20 if deep else 2]:
            for name, forged in forgeries(certificate):
                require(faults(forged, rule), f"an altered {name} was accepted: {forged!r}")
                rejected += 1
    return f"{accepted:,} certificates accepted, and {rejected:,} altered ones rejected"
