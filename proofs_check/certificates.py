"""The certificate checker: makes each split's and alarm's test again, with the arithmetic of `exact`.

`faults` needs only a certificate, and `alarm_faults` an alarm. `verify` also holds them against a model's
settings, its deployed splits, each other and, if given, its rows. A *fault* is one line of text.
`docs/verification.md` says what neither can see.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from ..tree.state.format import NONE, SETS, THRESHOLD
from ..tree.views.snapshot import Node, Snapshot
from . import exact
from .bindings import binding_faults
from .measures import Table
from .qualities import quality_faults
from .replay import CannotReplay, can_relearn, recount_faults, relearning_faults, require_replayable

if TYPE_CHECKING:
    from ..tree.learner import Learner
    from ..tree.views.evidence import Certificate, Change, Spending

Faults = Iterator[str]
CLOSE = 1e-8  # how far a stored number may be from the exact one, relatively; nats are padded by 1e-9
CLOSE_SHORTFALL = 1e-5  # gains are padded by 1e-12 before their roots are taken
CLOSE_EACH = 3e-12  # ... and a statistic, for each example that it counts
MOST_SLOTS = 10_000  # more than any column can have; it caps the work that a forged number can cause
MOST_DEPTH = 100_000  # likewise


@dataclass(frozen=True)
class Verdict:
    """What `verify` found."""

    splits: int
    reasons: Counter[str]  # of the certificates with no fault; a "tie-break" is no evidence of any gain
    faults: list[tuple[int | None, str]]  # each with its node, or None if it is the whole model's
    promises: Counter[str]  # of the certificates with no fault; "none" is not certified, whatever its reason
    alarms: int  # drift alarms with no fault
    unbound: int  # certificates with no checksum: they have never been saved, or only by release 0.1
    relearned: bool  # whether rows were given, and could be learned again as well as recounted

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
    found += _promised(c)
    return [*found, *(_certified(c, c.spending, rival) if c.spending else _table_1(c, gain - rival, bound))]


def alarm_faults(change: Change) -> list[str]:
    """All that is wrong with one drift alarm."""
    c = change
    cells = c.wrong, c.n - c.wrong, c.wrong_before, c.n_before - c.wrong_before
    if min(*cells, c.epoch, c.window) < 0 or not (0 <= c.depth <= MOST_DEPTH and 0 < c.delta < 1):
        return ["a count, an index or delta of the alarm is out of range"]
    nats = exact.nats(c.delta, exact.alarm_share(c.epoch, c.window, c.depth))
    statistic = -exact.log_tail(*cells)
    return [
        *_unless(c.n in exact.WINDOWS, "the alarm's window has no share of delta at that length"),
        *_unless(c.n_before + c.n * (c.window + 1) <= c.row, "the alarm counts more rows than there were"),
        *_differs("the alarm's nats", c.nats, nats, rounded="up"),
        *_statistic_differs("the alarm's statistic", c.statistic, statistic, sum(cells), "down"),
        *_unless(statistic > nats, "the alarm's errors do not pass the exact test"),
    ]


def verify(model: Learner, X: Any = None, y: Any = None, order: Any = None) -> Verdict:
    """Check every certificate and drift alarm of a model, and that every split that needs one has it.

    Given all the rows that it has learned, also count and learn them again. `order` is the permutation in
    which it learned the first of them, if it shuffled those. It learned any others in their own order.
    If the model learned in a way that no replay can follow, that is a ValueError.
    """
    if X is not None:
        require_replayable(model)
        if order is None and "shuffle" in model.notes:
            raise CannotReplay("shuffled its rows, so their order must be given")
    settings, view, certificates = model.settings, model.view(), model.certificates()
    splits = {node.id for node in view.nodes.values() if node.children}
    by_node, held = {c.node: c for c in certificates}, Counter(c.node for c in certificates)
    rounds = Counter(c.spending.round for c in certificates if c.spending)
    rounds.update(view.members["leaves.round"].tolist())
    swaps = Counter([*(c.swap_id for c in certificates), *view.members["leaves.swap_id"].tolist()])
    columns = {name: j for j, name in enumerate(model.schema.names or range(len(model.schema.categorical)))}
    found: list[tuple[int | None, str]] = []
    sound: list[Certificate] = []
    for before, c in zip([None, *certificates], certificates, strict=False):
        own = faults(c, None if isinstance(settings.rule, str) else settings.rule)
        if c.node not in splits or held[c.node] > 1:
            own.append("it is not the one certificate of a split")
        elif not own:
            own += _against_settings(c, model, columns)
            own += _against_node(c, view.nodes[c.node], view, columns)
            own += _against_history(c, view, before, by_node.get(view.nodes[c.node].parent))
        if c.spending and rounds[c.spending.round] > 1:
            own.append(f"round {c.spending.round} is used twice")
        if c.swap_id is not None and swaps[c.swap_id] > 1:
            own.append(f"swap test {c.swap_id} is used twice")
        found += [(c.node, fault) for fault in own]
        sound += [] if own else [c]
    alarms = list(_alarms_against_model(model.changes(), view))
    if settings.rule is not None:
        found += [(node, "the split has no certificate") for node in sorted(splits - set(held))]
    further = [*binding_faults(view), *(recount_faults(model, X, y, order) if X is not None else ())]
    checked = {c.node for c in sound}
    found += [*(pair for pair in further if pair[0] in checked), *quality_faults(view)]
    of_alarms = [(node, fault) for node, own in alarms for fault in own]
    if relearned := X is not None and not found and not of_alarms and can_relearn(view):
        found += relearning_faults(model, X, y, order)
    faulty = {node for node, _ in found}
    sound = [c for c in sound if c.node not in faulty]
    reasons, promises = Counter(c.reason for c in sound), Counter(c.promise for c in sound)
    unbound = int((view.members["splits.checksum"] == 0).sum()) if certificates else 0
    passed = sum(not own for _, own in alarms)
    return Verdict(len(splits), reasons, found + of_alarms, promises, passed, unbound, relearned)


def _unless(holds: Any, fault: str) -> Faults:
    if not holds:
        yield fault


def _differs(name: str, stored: Any, value: Any, close: float = CLOSE, rounded: str = "") -> Faults:
    """`rounded` is "up" or "down" for a number that may be off in that direction only."""
    value = exact.real(value)
    slack = close * max(abs(value), 1)
    low, high = value - slack * (rounded != "up"), value + slack * (rounded != "down")
    if stored is None or not low <= stored <= high:
        yield f"{name} is {stored!r}, but should be {float(value)!r}"


def _statistic_differs(name: str, stored: Any, value: Any, n: int, rounded: str = "") -> Faults:
    return _differs(name, stored, value, max(CLOSE, CLOSE_EACH * n / max(value, 1)), rounded)


def _is_table(table: Table, classes: int) -> bool:
    return all(len(row) == classes and all(isinstance(x, int) and x >= 0 for x in row) for row in table)


def _malformed(c: Certificate) -> Faults:
    yield from _unless(c.criterion in ("gini", "gain") or callable(c.criterion), "the criterion is unknown")
    if callable(c.criterion) and c.spending:  # a user's measure
        proved = getattr(c.criterion, "strict", False) and c.tolerance is None
        yield from _unless(proved, "the certified rule makes no such promise for its measure")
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


def _promised(c: Certificate) -> Faults:
    """The promise must be that of the tests that were passed, or none. This makes the swap test again."""
    kept = {"gap": "one test", "real gain": "independent" if c.swap_id is None else "dependent"}.get(c.reason)
    yield from _unless(c.promise in (kept, "none"), f"its tests do not make the promise {c.promise!r}")
    if c.swap_id is None:
        yield from _unless(c.won == c.lost == 0, "it has votes but no swap test")
    elif not c.spending or min(c.swap_id, c.won, c.lost) < 0:
        yield "its swap test is under another rule, or has a negative index or count"
    else:
        nats = exact.nats(c.delta, exact.swap_share(c.swap_id, c.spending.columns))
        yield from _unless(exact.log_wealth(c.won, c.lost) > nats, "the votes do not pass the swap test")


def _table_1(c: Certificate, gap: Fraction, bound: Any) -> Faults:
    if not exact.ships(c.rule, c.criterion) and getattr(bound, "name", None) != c.rule:
        yield f"the rule {c.rule!r} is not a shipped one for {c.criterion}, and its bound was not given"
        return
    rule = c.rule if exact.ships(c.rule, c.criterion) else bound
    epsilon = exact.epsilon(rule, c.criterion, c.n, c.delta, len(c.classes))
    yield from _differs("nats", c.nats, exact.nats(c.delta, Fraction(1)))
    yield from _differs("statistic", c.statistic, gap)
    yield from _differs("threshold", c.threshold, epsilon, rounded="up")
    yield from _unless(c.test is None, "this rule makes no test of real gain")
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
    yield from _unless(c.reason == "real gain", f"this rule cannot split for the reason {c.reason!r}")
    yield from _differs("nats", c.nats, nats, rounded="up")
    yield from _real_gain(c, s, nats)
    if c.tolerance is None:
        yield from _unless(c.shortfall is None, "it has a shortfall but no tolerance")
        return
    check_nats = exact.nats(c.delta, of_check)
    shortfall = exact.shortfall(c.counts, rival, c.criterion, s.declared, s.widest, nats, check_nats)
    yield from _differs("shortfall", c.shortfall, shortfall, CLOSE_SHORTFALL, "up")
    yield from _unless(shortfall <= c.tolerance, "the shortfall is above the tolerance")


def _real_gain(c: Certificate, s: Spending, nats: Any) -> Faults:
    """DTFS tests the mutual information. So did the tree in version 0.1, which had no swap test."""
    seen = sum(map(bool, exact.class_totals(c.counts)))
    if c.test == "exact" and s.family != "single":
        statistic, threshold, rounded = exact.fisher(c.counts), exact.fisher_threshold(seen, nats), "down"
        yield from _unless(statistic > threshold, "the counts do not pass the exact test")
    elif c.test == "information" and (s.family == "single" or c.swap_id is None):
        statistic, threshold = exact.information(c.counts), exact.beta((len(c.counts) - 1) * seen, nats)
        yield from _unless(statistic > threshold, "N times the mutual information does not pass beta")
        rounded = ""
    else:
        yield f"this split cannot have taken the test {c.test!r}"
        return
    yield from _statistic_differs("statistic", c.statistic, statistic, c.n, rounded)
    yield from _differs("threshold", c.threshold, threshold, rounded="up")


def _against_settings(c: Certificate, model: Learner, columns: dict[Any, int]) -> Faults:
    settings, schema = model.settings, model.schema
    wanted = {name: getattr(settings, name) for name in ("criterion", "delta", "tolerance")}
    for name, value in (wanted | {"rule": getattr(settings.rule, "name", settings.rule)}).items():
        yield from _unless(getattr(c, name) == value, f"its {name} is not the model's")
    yield from _unless(
        c.classes == tuple(schema.classes[: len(c.classes)]), "its classes are not the model's"
    )
    yield from _unless(c.rival is None or c.rival in columns, "its rival is not a column of the model")
    if s := c.spending:
        yield from _unless((c.promise == "none") == model.dependent, "its promise is not the model's")
        used = max(columns.get(name, 0) for name in (c.feature, c.rival))
        yield from _unless(used < s.columns <= len(columns), "its number of columns is not the model's")
        declared = schema.declared and len(c.classes) == len(schema.classes)
        yield from _unless(declared or not s.declared, "its classes were not declared")
        yield from _unless(
            (s.family == "single") == (settings.learner == "dtfs"), "its family is another learner's"
        )


def _against_node(c: Certificate, node: Node, view: Snapshot, columns: dict[Any, int]) -> Faults:
    """The deployed split must be a candidate of the kind that was tested and paid for."""
    s, branches = c.spending, len(c.counts)
    yield from _unless(columns.get(c.feature) == node.feature, "the split is on another column")
    if node.test == THRESHOLD:
        most = 3 if view.categorical[node.feature] else 17
        fits = branches == 2 and (
            not s or (s.family == "ordered" and 2 + (node.threshold < math.inf) <= s.slots <= most)
        )
    elif node.test != SETS:
        fits = branches == len(node.children)
    else:
        routes = [node.missing, node.other, *node.routes]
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
    replaced = [change.row for change in view.changes if change.node == c.node != view.members["tree.stale"]]
    rows = c.row - max([above.row if above else 0, *replaced])
    yield from _unless(
        max(c.n, 2 * (c.won + c.lost)) <= rows, "it counts examples from before its leaf existed"
    )
    begun = c.swap_id is None or c.swap_id < view.members["tree.swap_tests"]
    yield from _unless(begun, "its swap test was never begun")
    if c.spending:
        first = above.spending.round + 1 if above and above.spending else 0
        yield from _unless(
            first <= c.spending.round < view.members["tree.rounds"], "its round is out of order"
        )


def _alarms_against_model(changes: list[Change], view: Snapshot) -> Iterator[tuple[int, list[str]]]:
    """Each alarm's node and faults. A replaced node loses its reference, so it has one alarm an epoch."""
    references = Counter((c.node, c.epoch) for c in changes)
    for before, c in zip([None, *changes], changes, strict=False):
        in_order = c.row <= view.rows and (not before or (before.row < c.row and before.epoch <= c.epoch))
        placed = c.node not in view.nodes or c.depth == len(view.path(c.node)) - 1
        own = [
            *_unless(view.settings.adapts and c.delta == view.settings.delta, "the alarm is not the model's"),
            *_unless(in_order, "the alarm is out of order"),
            *_unless(placed, "the alarm's depth is not its node's"),
            *_unless(references[c.node, c.epoch] == 1, "the alarm's reference is used twice"),
        ]
        yield c.node, alarm_faults(c) + own
