"""Drift alarms: a frozen copy of a subtree errs more than it did.

When an *epoch* begins, the leaves' labels are frozen as a *rule*. A node counts that rule's errors for one
epoch, as its *reference*, and compares *windows* of the next epoch with it.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from math import sqrt
from typing import NamedTuple

from .. import exact
from .bayes import Counts
from .grower import Node

SHORTEST_EPOCH, LONGEST_EPOCH, AGE_SHARE = 1024, 32768, 6  # between these, it grows with the root's age
STRIDE = 31  # nodes below the root count one row in so many, unless the root's errors are rising
WARNING, FALL = 3, -5  # standard deviations by which errors rise, or fall, to be noticed
LONG = 1024  # for a while after a lull in a shorter window, only one this long raises an alarm
TURNS = 32  # changes of label that a window needs: classes that are merely absent contradict nothing


class Alarm(NamedTuple):
    row: int
    node: int
    depth: int
    epoch: int
    window: int
    n: int
    wrong: int
    n_before: int
    wrong_before: int
    nats: float
    statistic: float


@dataclass
class Monitor:
    """A node's lists have an item for each row that they count."""

    reference: list[bool] = field(default_factory=list)  # the tested rule's errors in the epoch before
    upcoming: list[bool] = field(default_factory=list)  # the next rule's errors in this one
    # In this epoch: whether the tested rule erred, whether the label changed, and the `loss`.
    rows: list[tuple[bool, bool, float]] = field(default_factory=list)


def brier(totals: Counts, k: int) -> float:
    """The Brier loss of a node's class shares, less 1."""
    whole = sum(totals.values())
    return sum((n / whole) ** 2 - 2 * (j == k) * n / whole for j, n in totals.items())


def loss(node: Node, leaf: Node, k: int, wrong: bool) -> float:
    """A node is replaced only if the sum of these is positive: if it does more harm than good."""
    if node is leaf:
        return 1 if wrong else -1
    return brier(leaf.totals, k) - brier(node.totals, k)


def rise(n: int, wrong: int, n_before: int, wrong_before: int) -> float:
    """In standard deviations."""
    both, errors = n + n_before, wrong + wrong_before
    variance = errors * (both - errors) * n * n_before / both
    return (wrong * both - errors * n) / sqrt(variance) if variance else 0


class Drift:
    """`sorted_by_feature` says if the rows come sorted by a column. That withholds every alarm."""

    def __init__(self, delta: float, sorted_by_feature: Callable[[], bool]) -> None:
        self.delta, self.sorted_by_feature = delta, sorted_by_feature
        self.monitors: dict[int, Monitor] = defaultdict(Monitor)
        self.tested, self.next = {0: 0}, {0: 0}  # rules: a label for each node that was a leaf
        self.epoch = -1
        self.ends = self.root_since = self.warning_until = self.long_only_until = 0  # rows

    def observe(
        self, nodes: dict[int, Node], path: list[Node], k: int, repeated: bool, rows: int
    ) -> Alarm | None:
        """Count the row after so many, before it is learned. Of several alarms, the deepest stands."""
        regular = rows % STRIDE == 0
        if regular and rows >= self.ends:
            self._begin_epoch(nodes, rows)
        watched, alarms = regular or rows <= self.warning_until, []
        tested, upcoming = (
            next(rule[node.index] for node in reversed(path) if node.index in rule)
            for rule in (self.tested, self.next)
        )
        for depth, node in reversed([*enumerate(path if watched else path[:1])]):
            monitor, wrong = self.monitors[node.index], tested != k
            monitor.rows.append(
                (wrong, not repeated, loss(node, path[-1], k, wrong)) if watched else (wrong, False, 0)
            )
            if (regular or not depth) and rows:  # the first row names the first rule
                monitor.upcoming.append(upcoming != k)
            alarms += [self._test(node, depth, n, rows) for n in exact.WINDOWS if len(monitor.rows) % n == 0]
        return next(filter(None, alarms), None)

    def forget(self, node: Node, rows: int) -> None:
        """The node's subtree has been replaced, after so many rows."""
        del self.monitors[node.index]
        self.tested[node.index] = self.next[node.index] = 0
        if node.index == 0:
            self.root_since, self.ends, self.warning_until = rows, rows, 0

    def _begin_epoch(self, nodes: dict[int, Node], rows: int) -> None:
        self.epoch += 1
        self.ends = rows + min(SHORTEST_EPOCH + (rows - self.root_since) // AGE_SHARE, LONGEST_EPOCH)
        self.tested, self.next = self.next, {i: node.label for i, node in nodes.items() if not node.split}
        for monitor in self.monitors.values():
            monitor.reference, monitor.upcoming, monitor.rows = monitor.upcoming, [], []

    def _test(self, node: Node, depth: int, n: int, rows: int) -> Alarm | None:
        """The window of a node's last n rows."""
        monitor = self.monitors[node.index]
        wrong, turns, harm = map(sum, zip(*monitor.rows[-n:], strict=True))
        n_before, wrong_before = len(monitor.reference), sum(monitor.reference)
        z = rise(n, wrong, n_before, wrong_before)
        if not depth and z < FALL and n < LONG:
            self.long_only_until = rows + 2 * LONGEST_EPOCH
        if not depth and z > WARNING:
            self.warning_until = max(self.warning_until, rows + n)
        contradicted = (
            z > WARNING and harm > 0 and turns >= TURNS and (n >= LONG or rows >= self.long_only_until)
        )
        if not contradicted or self.sorted_by_feature():
            return None
        window = len(monitor.rows) // n - 1
        nats = float(exact.nats(self.delta, exact.alarm_share(self.epoch, window, depth)))
        statistic = -float(exact.log_tail(wrong, n - wrong, wrong_before, n_before - wrong_before))
        counts = n, wrong, n_before, wrong_before
        alarm = Alarm(rows + 1, node.index, depth, self.epoch, window, *counts, nats, statistic)
        return alarm if statistic > nats else None
