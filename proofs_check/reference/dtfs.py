"""DTFS, slowly and exactly: the twin that the compiled learner must agree with.

A column's one candidate is its list of *edges*: class means, or the categories present. Missing is None.
Every tie goes to whatever comes first: the commoner class or value, then the one that arrived earlier.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from .. import exact
from ..measures import Table, entropy
from .dependence import SwapTest, dependent
from .table1 import Split

Example = tuple[Sequence[Any], Any]
EXTREME = 2**1000  # stands for an infinite value, and for the mean of values that are mostly infinite


class TooClose(Exception):
    """Rounding would decide a tie, such as that between two edges nearly as far from a value."""


@dataclass(eq=False)
class Node:
    """A leaf until it has children. It stores examples until it has candidates, and then counts them."""

    seen: Counter[Any] = field(default_factory=Counter)  # by class
    edge_class: Any = None
    stored: list[Example] = field(default_factory=list)
    candidates: dict[int, list[Any]] | None = None
    counts: Counter[tuple[int, int, Any]] = field(default_factory=Counter)  # by column, edge and class
    n: int = 0
    labels: list[Any] = field(default_factory=list)  # of those counted
    swap: SwapTest | None = None
    round: int = -1
    patience: int = 0
    attribute: int = -1
    edges: list[Any] = field(default_factory=list)
    children: list["Node"] = field(default_factory=list)


def _mean(examples: list[Example], a: int) -> Fraction | None:
    values = [Fraction(x[a]) for x, _ in examples if x[a] is not None and math.isfinite(x[a])]
    infinities = sum((x[a] == math.inf) - (x[a] == -math.inf) for x, _ in examples)
    if abs(infinities) > len(values):
        return Fraction(EXTREME if infinities > 0 else -EXTREME)
    return sum(values, Fraction(0)) / len(values) if values else None


class ReferenceDTFS:
    """`rule` is None for the published algorithm. `categorical` has a flag for each column."""

    def __init__(
        self,
        categorical: Sequence[bool],
        s: int,
        rule: Any = None,
        criterion: str = "gini",
        delta: float = 0.01,
        tolerance: float | None = None,
        classes: Sequence[Any] = (),
    ) -> None:
        self.categorical, self.s, self.rule, self.criterion = categorical, s, rule, criterion
        self.delta, self.tolerance, self.declared = delta, tolerance, bool(classes)
        self.root, self.rows, self.rounds, self.swap_tests = Node(), 0, 0, 0
        self.classes = dict.fromkeys(classes)  # in order of arrival
        self.votes: list[tuple[int | None, int, int]] = []  # of each split's swap test

    def learn(self, x: Sequence[Any], y: Any, looks: bool = True) -> Split | None:
        """`looks` is False where the certified rule makes no check, as it may skip any of its schedule."""
        self.rows, self.classes[y] = self.rows + 1, None
        parent, branch, leaf = self.sort(x)
        leaf.seen[y] += 1
        if leaf.candidates is not None:
            self._count(leaf, x, y)
            split = self._certify(leaf, looks) if self.rule == "certified" else self._table_1(leaf)
            if looks and leaf.n >= leaf.patience:
                leaf.candidates = None
            return split
        leaf.stored.append((x, y))
        if len(leaf.stored) < self.s:
            return None
        stored, leaf.stored = leaf.stored, []
        if len({k for _, k in stored}) == 1:
            if self.rule is None and parent and not self.categorical[parent.attribute]:
                mean, edge = _mean(stored, parent.attribute), parent.edges[branch]
                parent.edges[branch] = edge if mean is None else (edge + mean) / 2
            return None
        edges = {a: list(self._edges(stored, a)) for a in range(len(x))}
        leaf.candidates, leaf.counts, leaf.n = {a: e for a, e in edges.items() if len(e) > 1}, Counter(), 0
        leaf.labels, leaf.swap = [], None
        if self.rule is None:
            return self._by_gain_ratio(leaf, stored)
        leaf.round, leaf.patience = self.rounds, max(100 * self.s, 32 * leaf.patience)
        self.rounds += 1
        return None

    def sort(self, x: Sequence[Any]) -> tuple[Node | None, int, Node]:
        """The leaf that an example reaches, after its parent and the branch between them."""
        parent, branch, node = None, 0, self.root
        while node.children:
            branch = self._follow(node.edges, node.attribute, x)
            parent, node = node, node.children[branch]
        return parent, branch, node

    def predict(self, x: Sequence[Any]) -> Any:
        """As published: the leaf's majority class, with ties to the class of its edge."""
        leaf = self.sort(x)[2]
        return max(self.classes, key=lambda k: (leaf.seen[k], k == leaf.edge_class), default=None)

    def _follow(self, edges: list[Any], a: int, x: Sequence[Any]) -> int:
        if self.categorical[a] or x[a] is None:
            return edges.index(x[a]) if x[a] in edges else 0
        value = Fraction(max(-EXTREME, min(x[a], EXTREME)))
        distances = [abs(value - edge) for edge in edges]
        nearest, second = sorted(distances)[:2]
        if 0 < second - nearest < 1e-9:
            raise TooClose
        return distances.index(nearest)

    def _commonest_first(self, stored: list[Example]) -> list[Any]:
        counts = Counter(k for _, k in stored)
        return sorted((k for k in self.classes if counts[k]), key=lambda k: -counts[k])

    def _edges(self, stored: list[Example], a: int) -> dict[Any, Any]:
        """A column's edges, each with the class whose mean it is."""
        if self.categorical[a]:
            return {v: None for v, _ in Counter(x[a] for x, _ in stored if x[a] is not None).most_common()}
        edges: dict[Any, Any] = {}
        for k in self._commonest_first(stored):
            if (mean := _mean([(x, y) for x, y in stored if y == k], a)) is not None:
                edges.setdefault(mean, k)
        return edges

    def _count(self, leaf: Node, x: Sequence[Any], y: Any) -> None:
        branches = {a: self._follow(edges, a, x) for a, edges in (leaf.candidates or {}).items()}
        if leaf.swap:
            leaf.swap.see(branches, y, leaf.counts, leaf.n)
        leaf.n += 1
        leaf.labels.append(y)
        leaf.counts.update((a, branch, y) for a, branch in branches.items())

    def _tables(self, leaf: Node) -> dict[int, Table]:
        """The tables of the candidates that separate the counted examples, if those differ in class."""
        tables = {
            a: [[leaf.counts[a, v, k] for k in self.classes] for v in range(len(edges))]
            for a, edges in (leaf.candidates or {}).items()
        }
        mixed = len({k for _, _, k in leaf.counts}) > 1
        return {a: table for a, table in tables.items() if mixed and sum(map(any, table)) > 1}

    def _by_gain_ratio(self, leaf: Node, stored: list[Example]) -> Split | None:
        for x, y in stored:
            self._count(leaf, x, y)
        tables = self._tables(leaf)
        gains = {a: gain for a, table in tables.items() if (gain := exact.gain(table, "gain")) > exact.EQUAL}
        if not gains:
            leaf.candidates = None
            return None
        best = exact.first_best({a: gain / entropy([[*map(sum, tables[a])]]) for a, gain in gains.items()})
        split, ranked = self._expand(leaf, best, "gain ratio"), self._commonest_first(stored)
        for v, (child, k) in enumerate(zip(leaf.children, self._edges(stored, best).values(), strict=True)):
            by_count = max(ranked, key=lambda k, v=v: leaf.counts[best, v, k])
            child.edge_class = by_count if self.categorical[best] else k
        return split

    def _table_1(self, leaf: Node) -> Split | None:
        gains = {a: exact.gain(table, self.criterion) for a, table in self._tables(leaf).items()}
        if not gains:
            return None
        best = exact.first_best(gains)
        gap = gains.pop(best) - max(gains.values(), default=0)
        epsilon = exact.epsilon(self.rule, self.criterion, leaf.n, self.delta, len(self.classes))
        if exact.real(gap) > epsilon:
            return self._expand(leaf, best, "gap")
        return self._expand(leaf, best, "tie-break") if epsilon < (self.tolerance or 0) else None

    def _certify(self, leaf: Node, looks: bool) -> Split | None:
        check, size = exact.check_at(leaf.n)
        if not looks or size != leaf.n:
            return None
        tables, share = self._tables(leaf), exact.check_share(leaf.round, check, self.tolerance is not None)
        gains = {a: exact.gain(table, self.criterion) for a, table in tables.items()}
        nats = exact.nats(self.delta, share / (columns := len(self.categorical)))
        untried = {a: gains[a] for a in gains if not leaf.swap or leaf.swap.passes(a, columns, self.delta)}
        while untried:
            best = exact.first_best(untried)
            table, statistic = tables[best], exact.information(tables[best])
            if statistic > exact.beta((len(table) - 1) * sum(map(bool, exact.class_totals(table))), nats):
                rival = max((gain for a, gain in gains.items() if a != best), default=Fraction(0))
                widest = max(map(len, (leaf.candidates or {}).values()))
                levels = nats, exact.nats(self.delta, share)
                shortfall = exact.shortfall(table, rival, self.criterion, self.declared, widest, *levels)
                near = self.tolerance is None or shortfall <= self.tolerance
                if near and not leaf.swap and dependent(leaf.labels):
                    leaf.swap, self.swap_tests = SwapTest(self.swap_tests), self.swap_tests + 1
                    return None
                return self._expand(leaf, best, "real gain") if near else None
            if len(table) == 2 or statistic < nats:  # else its many edges may be why it leads
                return None
            del untried[best]
        return None

    def _expand(self, leaf: Node, a: int, reason: str) -> Split:
        leaf.attribute, leaf.edges = a, (leaf.candidates or {})[a]
        self.votes.append(leaf.swap.votes(a) if leaf.swap else (None, 0, 0))
        leaf.children = [Node() for _ in leaf.edges]
        return Split(self.rows, a, leaf.n, reason, sorted(map(tuple, self._tables(leaf)[a])))
