"""The certificate checker: makes each split's test again from its counts, with the arithmetic of `exact`.

`faults` needs only a certificate. `verify` also holds a model's certificates against its settings, its
deployed splits and each other. A *fault* is one line of text.
`docs/verification.md` says what neither can see.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from ..tree.views.snapshot import NONE, EdgeValues, Node, Snapshot, Threshold
from . import exact
from .measures import Table

if TYPE_CHECKING:
    from ..tree.learner import Learner
    from ..tree.views.evidence import Certificate, Spending

Faults = Iterator[str]
CLOSE = 1e-8  # how far a stored number may be from the exact one, relatively; nats are padded by 1e-9
CLOSE_SHORTFALL = 1e-5  # gains are padded by 1e-12 before their roots are taken
MOST_SLOTS = 10_000  # more than any column can have; it caps the work that a forged number can cause


@dataclass(frozen=True)
class Verdict:
    """What `verify` found."""

    splits: int
    reasons: Counter[str]  # of the certificates with no fault; a "tie-break" is no evidence of any gain
    faults: list[tuple[int | None, str]]  # each with its node, or None if it is the whole model's
    spent: float | None  # certified rule: the sum of the certificates' levels

    @property
    def ok(self) -> bool:
        return not self.faults


def faults(certificate: Certificate, bound: Any = None) -> list[str]:
    """All that is wrong with one certificate. `bound` is the rule, if that is the user's own."""
    c = certificate
    if found := [*_malformed(c)] or ([*_malformed_spending(c, c.spending)] if c.spending else []):
        return found
    gain = exact.gain(c.counts, c.criterion)
    rival = exact.gain(c.rival_counts, c.criterion) if c.rival_counts else Fraction(0)
    found = [*_differs("gain", c.gain, gain), *_differs("rival_gain", c.rival_gain, rival)]
    return [*found, *(_certified(c, c.spending, rival) if c.spending else _table_1(c, gain - rival, bound))]


def verify(model: Learner) -> Verdict:
    """Check every certificate of a model, and that every split that needs one has it."""
    settings, view, certificates = model.settings, model.view(previews=False), model.certificates()
    splits = {node.id for node in view.nodes.values() if node.children}
    by_node, held = {c.node: c for c in certificates}, Counter(c.node for c in certificates)
    rounds = Counter(c.spending.round for c in certificates if c.spending)
    rounds.update(node.progress.round for node in view.nodes.values() if node.progress)
    columns = {name: j for j, name in enumerate(model.schema.names or range(len(model.schema.categorical)))}
    found: list[tuple[int | None, str]] = []
    reasons: Counter[str] = Counter()
    for before, c in zip([None, *certificates], certificates, strict=False):
        own = faults(c, None if isinstance(settings.rule, str) else settings.rule)
        if c.node not in splits or held[c.node] > 1:
            own.append("it is not the one certificate of a split")
        elif not own:
            own += _against_settings(c, view, columns)
            own += _against_node(c, view.nodes[c.node], view, columns)
            own += _against_history(c, view, before, by_node.get(view.nodes[c.node].parent))
        if c.spending and rounds[c.spending.round] > 1:
            own.append(f"round {c.spending.round} is used twice")
        found += [(c.node, fault) for fault in own]
        reasons[c.reason] += not own
    if settings.rule is not None:
        found += [(node, "the split has no certificate") for node in sorted(splits - set(held))]
    spent = float(sum(exact.mp.exp(-c.nats) for c in certificates)) if settings.rule == "certified" else None
    if spent is not None and not spent <= settings.delta:
        found.append((None, f"the levels sum to {spent:.6g}, which is more than delta"))
    return Verdict(len(splits), +reasons, found, spent)


def _unless(holds: Any, fault: str) -> Faults:
    if not holds:
        yield fault


def _differs(name: str, stored: Any, value: Any, close: float = CLOSE, up: bool = False) -> Faults:
    """`up` is for a number that must have been rounded up."""
    value = exact.real(value)
    slack = close * max(abs(value), 1)
    if stored is None or not (value if up else value - slack) <= stored <= value + slack:
        yield f"{name} is {stored!r}, but should be {float(value)!r}"


def _is_table(table: Table, classes: int) -> bool:
    return all(len(row) == classes and all(isinstance(x, int) and x >= 0 for x in row) for row in table)


def _malformed(c: Certificate) -> Faults:
    yield from _unless(c.criterion in ("gini", "gain"), "the criterion is unknown")
    yield from _unless(0 < c.delta < 1, "delta is not between 0 and 1")
    yield from _unless(c.tolerance is None or c.tolerance > 0, "the tolerance is not positive")
    yield from _unless((c.rule == "certified") == bool(c.spending), "its shares do not suit its rule")
    yield from _unless(len(set(c.classes)) == len(c.classes), "a class is listed twice")
    yield from _unless(c.n <= c.row, "it counts more examples than the tree had learned")
    yield from _unless(c.rival != c.feature, "the column is its own rival")
    yield from _unless(
        (c.rival is None) == (not c.rival_counts), "the rival and its counts do not go together"
    )
    if not _is_table((*c.counts, *c.rival_counts), len(c.classes)):
        yield "the counts are not a table of whole numbers by branch and class"
        return
    totals = exact.class_totals(c.counts)
    yield from _unless(sum(totals) == c.n, f"the counts sum to {sum(totals):,}, but n is {c.n:,}")
    yield from _unless(sum(map(any, c.counts)) > 1, "the examples all take one branch")
    yield from _unless(sum(map(bool, totals)) > 1, "the examples are all of one class")
    same = not c.rival_counts or exact.class_totals(c.rival_counts) == totals
    yield from _unless(same, "the rival's counts are of other examples")


def _malformed_spending(c: Certificate, s: Spending) -> Faults:
    branches = len(c.counts)
    fits = {
        "single": s.slots == branches + 2 and s.subset == 0,
        "ordered": 2 <= s.slots <= 17 and s.subset == 0 and branches == 2,
        "subsets": 4 <= s.slots <= MOST_SLOTS and 1 <= s.subset <= s.slots // 2 and branches == 2,
    }
    yield from _unless(fits.get(s.family), "the candidate is not one of its family")
    yield from _unless(s.round >= 0, "the round's index is negative")
    yield from _unless(s.columns >= 1 + (c.rival is not None), "it shares delta among too few columns")
    yield from _unless(
        0 <= s.check == exact.check_at(c.n)[0], f"check {s.check} is not the one for n = {c.n:,}"
    )
    widest = s.widest >= max(branches, len(c.rival_counts)) if s.family == "single" else s.widest == 2
    yield from _unless(widest, "`widest` is not the most branches of a candidate")


def _table_1(c: Certificate, gap: Fraction, bound: Any) -> Faults:
    if not exact.ships(c.rule, c.criterion) and getattr(bound, "name", None) != c.rule:
        yield f"the rule {c.rule!r} is not a shipped one for {c.criterion}, and its bound was not given"
        return
    rule = c.rule if exact.ships(c.rule, c.criterion) else bound
    epsilon = exact.epsilon(rule, c.criterion, c.n, c.delta, len(c.classes))
    yield from _differs("nats", c.nats, exact.nats(c.delta, Fraction(1)))
    yield from _differs("statistic", c.statistic, gap)
    yield from _differs("threshold", c.threshold, epsilon, up=True)
    yield from _unless(c.shortfall is None, "this rule bounds no shortfall")
    yield from _unless(gap >= -CLOSE, "the rival has the higher gain")
    if c.reason == "gap":
        yield from _unless(exact.real(gap) > epsilon, "the gap does not pass epsilon")
    elif c.reason == "tie-break":
        yield from _unless(epsilon < (c.tolerance or 0), "epsilon is not below the tie-break's tau")
        yield from _unless(exact.real(gap) <= epsilon + CLOSE, "it is marked a tie-break, but its gap passes")
    else:
        yield f"this rule cannot split for the reason {c.reason!r}"


def _certified(c: Certificate, s: Spending, rival: Fraction) -> Faults:
    of_check = exact.check_share(s.round, s.check, c.tolerance is not None)
    nats = exact.nats(c.delta, of_check * exact.candidate_share(s.columns, s.family, s.slots, s.subset))
    dof = (len(c.counts) - 1) * sum(map(bool, exact.class_totals(c.counts)))
    statistic, beta = exact.information(c.counts), exact.beta(dof, nats)
    yield from _unless(c.reason == "real gain", f"this rule cannot split for the reason {c.reason!r}")
    yield from _differs("nats", c.nats, nats, up=True)
    yield from _differs("statistic", c.statistic, statistic, max(CLOSE, 1e-12 * c.n / max(statistic, 1)))
    yield from _differs("threshold", c.threshold, beta, up=True)
    yield from _unless(statistic > beta, "N times the mutual information does not pass beta")
    if c.tolerance is None:
        yield from _unless(c.shortfall is None, "it has a shortfall but no tolerance")
        return
    check_nats = exact.nats(c.delta, of_check)
    shortfall = exact.shortfall(c.counts, rival, c.criterion, s.declared, s.widest, nats, check_nats)
    yield from _differs("shortfall", c.shortfall, shortfall, CLOSE_SHORTFALL, up=True)
    yield from _unless(shortfall <= c.tolerance, "the shortfall is above the tolerance")


def _against_settings(c: Certificate, view: Snapshot, columns: dict[Any, int]) -> Faults:
    settings, schema = view.settings, view.schema
    wanted = {name: getattr(settings, name) for name in ("criterion", "delta", "tolerance")}
    for name, value in (wanted | {"rule": getattr(settings.rule, "name", settings.rule)}).items():
        yield from _unless(getattr(c, name) == value, f"its {name} is not the model's")
    yield from _unless(
        c.classes == tuple(schema.classes[: len(c.classes)]), "its classes are not the model's"
    )
    yield from _unless(c.rival is None or c.rival in columns, "its rival is not a column of the model")
    if s := c.spending:
        used = max(columns.get(name, 0) for name in (c.feature, c.rival))
        yield from _unless(used < s.columns <= len(columns), "its number of columns is not the model's")
        declared = schema.declared and len(c.classes) == len(schema.classes)
        yield from _unless(declared or not s.declared, "its classes were not declared")
        yield from _unless(
            (s.family == "single") == (settings.learner == "dtfs"), "its family is another learner's"
        )


def _against_node(c: Certificate, node: Node, view: Snapshot, columns: dict[Any, int]) -> Faults:
    """The deployed split must be a candidate of the kind that was tested and paid for."""
    test, s, branches = node.test, c.spending, len(c.counts)
    assert test is not None
    yield from _unless(columns.get(c.feature) == node.feature, "the split is on another column")
    if isinstance(test, Threshold):
        most = 3 if view.schema.categorical[node.feature] else 17
        fits = branches == 2 and (
            not s or (s.family == "ordered" and 2 + (test.value < math.inf) <= s.slots <= most)
        )
    elif isinstance(test, EdgeValues):
        fits = branches == len(test.values)
    else:
        routes = [test.missing, test.other, *test.branches]
        children = set(routes) - {NONE}
        if s:
            deployed = "subsets", len(routes), routes.count(0)
            fits = set(routes) == {0, 1} and (s.family, s.slots, s.subset) == deployed
        else:  # one branch a value also gains a branch for each later value
            fits = branches == len(children) or (c.criterion == "gain" and branches < len(children))
    yield from _unless(fits, "the split is not the kind of candidate that was tested")


def _against_history(
    c: Certificate, view: Snapshot, before: Certificate | None, above: Certificate | None
) -> Faults:
    """`before` is the certificate before this one, and `above` is that of its node's parent."""
    yield from _unless((before.row if before else 0) <= c.row <= view.rows, "its row is out of order")
    yield from _unless(
        not above or c.n <= c.row - above.row, "it counts examples from before its leaf existed"
    )
    if c.spending:
        first = above.spending.round + 1 if above and above.spending else 0
        yield from _unless(first <= c.spending.round < view.rounds, "its round is out of order")
