"""Table 1 of the paper, slowly and exactly: the twin that the compiled McDiarmid tree must agree with.

Attributes are discrete, and missing (None) is one more value. A *partition* maps any value to a branch.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import combinations
from typing import Any, NamedTuple

from .. import exact
from ..measures import best_partition_gini, gini

Partition = Callable[[Any], Hashable]


class Split(NamedTuple):
    """A decision. `counts` is by branch and class, with its rows sorted."""

    row: int
    attribute: int
    n: int
    reason: str
    counts: list[tuple[int, ...]]


@dataclass(eq=False)
class Node:
    """A leaf until it has a partition."""

    counts: dict[int, Counter[tuple[Any, Any]]]  # for each attribute that is left, by value and class
    seen: Counter[Any] = field(default_factory=Counter)  # by class
    attribute: int = -1
    partition: Partition | None = None
    children: dict[Hashable, "Node"] = field(default_factory=dict)


class ReferenceTree:
    """`rule` is "paper", "sharp", "hoeffding" or a bound object, and `tolerance` the tie-break's tau."""

    def __init__(
        self, attributes: int, rule: Any, criterion: Any, delta: float, tolerance: float | None = None
    ) -> None:
        self.rule, self.criterion, self.delta, self.tau = rule, criterion, delta, tolerance or 0
        self.root = Node({a: Counter() for a in range(attributes)})
        self.classes: dict[Any, None] = {}  # in order of arrival
        self.rows = 0

    def learn(self, x: Sequence[Any], y: Any, preferred: Partition | None = None) -> Split | None:
        """The body of Table 1's loop. A Gini split uses `preferred` if no partition is better."""
        self.rows, self.classes[y] = self.rows + 1, None
        leaf = self.sort(x)
        for a, counts in leaf.counts.items():
            counts[x[a], y] += 1
        leaf.seen[y] += 1
        if len(leaf.seen) == 1:
            return None
        G = {a: self._gain(table) for a in leaf.counts if len(table := self._table(leaf, a)) > 1}
        if not G:
            return None
        best = exact.first_best(G)
        second = max((G[a] for a in G if a != best), default=0)
        epsilon = exact.epsilon(self.rule, self.criterion, leaf.seen.total(), self.delta, len(self.classes))
        if exact.real(G[best] - second) > epsilon:
            return self._split(leaf, best, "gap", preferred)
        if epsilon < self.tau:
            return self._split(leaf, best, "tie-break", preferred)
        return None

    def sort(self, x: Sequence[Any]) -> Node:
        """The leaf that an example reaches. Its parent's attribute is removed from it."""
        node = self.root
        while node.partition:
            branch = node.partition(x[node.attribute])
            if branch not in node.children:
                node.children[branch] = Node({a: Counter() for a in node.counts if a != node.attribute})
            node = node.children[branch]
        return node

    def _table(self, leaf: Node, a: int, partition: Partition = lambda value: value) -> list[tuple[int, ...]]:
        return tabulate(((partition(v), k, n) for (v, k), n in leaf.counts[a].items()), self.classes)

    def _gain(self, table: list[tuple[int, ...]]) -> Fraction:
        if self.criterion == "gain":
            return exact.gain(table, "gain")
        return gini([exact.class_totals(table)]) - best_partition_gini(table)

    def _split(self, leaf: Node, a: int, reason: str, preferred: Partition | None) -> Split:
        partition: Partition = lambda value: value  # noqa: E731
        if self.criterion == "gini":
            values = list(dict.fromkeys(value for value, _ in leaf.counts[a]))
            subsets = [part for size in range(1, len(values)) for part in combinations(values, size)]
            options: list[Partition] = [subset.__contains__ for subset in subsets]
            if preferred and len(self._table(leaf, a, preferred)) == 2:
                options.insert(0, preferred)
            partition = min(options, key=lambda option: gini(self._table(leaf, a, option)))
        leaf.attribute, leaf.partition = a, partition
        return Split(self.rows, a, leaf.seen.total(), reason, sorted(self._table(leaf, a, partition)))


def tabulate(counts: Iterable[tuple[Hashable, Any, int]], classes: Iterable[Any]) -> list[tuple[int, ...]]:
    """The table of (branch, class, count) triples, with a row for each branch that occurs."""
    rows: dict[Hashable, dict[Any, int]] = {}
    for branch, k, count in counts:
        rows.setdefault(branch, dict.fromkeys(classes, 0))[k] += count
    return [tuple(row.values()) for row in rows.values()]
