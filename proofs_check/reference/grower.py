"""How the default learner grows its tree. `adaptive` adds what it does about drift.

A leaf counts in *rounds*. A round's bins are fixed from earlier rows alone, and its counts start at zero.
At each *check* the leaf splits if the certified rule allows it, and may start a new round if not.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from math import inf
from typing import Any

from .. import exact
from .bayes import Bayes, Counts, tunes
from .binning import BINS, Bins, Column, Row
from .certified import Check, Rule
from .dependence import Cells, SwapTest, dependent

WARM_UP = 1, 4, 16, 32  # a leaf that knows nothing draws bins after so many rows; a round follows the last
SAMPLE = 64  # the latest rows of a leaf, from which new bins are drawn
REPLAYED = 0.5  # the worth of each of them to a new leaf's predictions
SKIPPED = 28  # checks up to here are skipped
CHECK_AT = 0.6  # so are those before the statistic should reach this share of its threshold
PATIENCE = 256  # a round this long may be stale
STALE = 0.4  # it is if one slot blurs this share of the examples,
WORTH_A_ROUND = 256  # or this many, if there are slots to spare and no tolerance
LONGER = 8  # the round that follows must be this many times as long before it may be stale too


def check_after(n: float) -> int:
    size = 12
    while size <= n:
        size += max(8, size // 6)
    return size


class Leaf:
    """A node's statistics for one round."""

    def __init__(self, bins: dict[str, Bins], sample: Sequence[tuple[Row, int]] = ()) -> None:
        self.bins, self.bayes = bins, Bayes(bins)
        self.counts: Cells = Counter()
        self.labels: list[int] = []
        self.seen: Counter[int] = Counter()  # by class
        self.sample = deque(sample, SAMPLE)
        self.swap: SwapTest | None = None
        self.round: int | None = None  # its index in the whole tree; None in the warm-up
        self.due, self.patience = check_after(SKIPPED), PATIENCE

    def histograms(self, classes: int) -> dict[str, list[list[int]]]:
        tables = {a: [[0] * classes for _ in range(bins.slots)] for a, bins in self.bins.items()}
        for (a, cell, k), n in self.counts.items():
            tables[a][self.bins[a].slot(cell)][k] += n
        return tables


@dataclass
class Node:
    """A leaf until it has children. It then keeps its last round's bins, to send rows on by their slot."""

    index: int
    totals: Counts = field(default_factory=lambda: defaultdict(float))  # by class, inherited or counted
    leaf: Leaf = field(default_factory=lambda: Leaf({}))
    label: int = 0  # the first of its commonest classes, as of when it last had any
    split: Check | None = None
    children: list["Node"] = field(default_factory=list)

    def add(self, counts: Counts) -> None:
        for k, n in counts.items():
            self.totals[k] += n
        self.label = max(sorted(self.totals), key=self.totals.__getitem__)

    def reset(self) -> None:
        self.totals, self.leaf, self.split, self.children = defaultdict(float), Leaf({}), None, []

    def branch(self, a: str, x: Any) -> int | None:
        """The branch that a value takes, if the node splits on its column."""
        if self.split is None or self.split.column != a:
            return None
        return int(self.leaf.bins[a].slot(x) not in self.split.left)


class GrowingTree:
    """`classes` declares the classes. A column joins the tree with the first row that names it."""

    def __init__(
        self,
        categorical: Collection[str] = (),
        classes: Sequence[Any] = (),
        criterion: str = "gini",
        delta: float = 0.01,
        tolerance: float | None = None,
    ) -> None:
        self.categorical, self.rule = categorical, Rule(criterion, delta, tolerance, bool(classes))
        self.classes = {label: k for k, label in enumerate(classes)}
        self.columns: dict[str, Column] = {}
        self.nodes, self.created = {0: Node(0)}, 1
        self.rows = self.rounds = self.swap_tests = 0

    def sort(self, x: Row) -> Node:
        return self._path(self._encode(x))[-1]

    def probabilities(self, x: Row) -> list[float]:
        node = self._path(row := self._encode(x))[-1]
        if not node.totals:
            return [1 / len(self.classes)] * len(self.classes)
        return node.leaf.bayes.probabilities(row, node.totals, len(self.classes))

    def learn(self, x: Row, y: Any) -> Node:
        """Returns the node that counted the example, which may have split since."""
        row, k = self._admit(x, y)
        self._count(node := self._path(row)[-1], row, k)
        return node

    def check(self, leaf: Leaf) -> Check | None:
        """What the leaf's next check would find in its present counts."""
        if leaf.round is None:
            return None
        j = exact.check_at(leaf.due)[0]
        return self.rule.check(leaf.bins, leaf.histograms(len(self.classes)), leaf.round, j, leaf.swap)

    def _count(self, node: Node, row: Row, k: int) -> None:
        if not node.totals:
            node.leaf = Leaf({a: column.first_bins() for a, column in self.columns.items()})
        leaf = node.leaf
        if tunes(self.rows):
            leaf.bayes.tune(row, k, node.totals)
        self.rows += 1
        node.add({k: 1})
        leaf.bayes.count(row, k)
        for a, column in self.columns.items():
            column.occurrences[row.get(a)] += 1
        cells = {a: bins.cell(row.get(a)) for a, bins in leaf.bins.items()}
        if leaf.swap:
            leaf.swap.see(cells, k, leaf.counts, len(leaf.labels))
        leaf.labels.append(k)
        leaf.seen[k] += 1
        leaf.counts.update((a, cell, k) for a, cell in cells.items())
        soon = leaf.due - leaf.seen.total() < SAMPLE
        if soon and any(column.needs_sample for column in self.columns.values()):
            leaf.sample.append((row, k))
        if leaf.round is None and (age := sum(node.totals.values())) in WARM_UP:
            node.leaf = self._successor(node, starts_round=age == WARM_UP[-1])
        elif leaf.round is not None and leaf.seen.total() == leaf.due:
            self._attend(node)

    def _attend(self, node: Node) -> None:
        """Split a leaf that is due, or set its next check, or start it afresh."""
        leaf, n, check = node.leaf, node.leaf.due, self.check(node.leaf)
        if check and check.passed and not leaf.swap and dependent(leaf.labels):
            leaf.swap, self.swap_tests = SwapTest(self.swap_tests), self.swap_tests + 1
        elif check and check.passed:
            node.split, whole = check, sum(node.totals.values())
            for branch, counts in enumerate(check.counts):  # each also gets one example's worth of its parent
                child = self.nodes[self.created] = Node(self.created, leaf=self._successor(node, branch))
                child.add({k: counts[k] + m / whole for k, m in node.totals.items()})
                node.children.append(child)
                self.created += 1
            return
        progress = 1 if leaf.swap else check.statistic / check.threshold if check else 0
        leaf.due = check_after(n * max(CHECK_AT / max(progress, 0.2), 1))
        if n >= leaf.patience:
            leaf.patience = 2 * n
            if len(leaf.seen) > 1 and any(self._stale(leaf, a) for a in self.columns):
                node.leaf = self._successor(node)
                node.leaf.patience = LONGER * n
                if leaf.swap and len(leaf.bins) == len(self.columns):  # the votes are on columns, not on bins
                    node.leaf.swap = SwapTest(leaf.swap.index, leaf.swap.won, leaf.swap.lost, leaf.swap.held)

    def _stale(self, leaf: Leaf, a: str) -> bool:
        """Whether new bins for a column are worth a new round."""
        if a not in leaf.bins:
            return True
        column, edges, n = self.columns[a], len(leaf.bins[a].edges), leaf.seen.total()
        if column.categorical:  # one unknown category is as good as known: it has the rest to itself
            blur = sum(leaf.histograms(len(self.classes))[a][edges]) / n if column.known > edges + 1 else 0
        else:
            blur = leaf.bins[a].blur([row.get(a) for row, _ in leaf.sample])
        spare = self.rule.tolerance is None and (column.categorical or edges < BINS // 2)
        return blur > STALE or (spare and blur * n > WORTH_A_ROUND)

    def _successor(self, node: Node, branch: int | None = None, starts_round: bool = True) -> Leaf:
        """A leaf with new bins, to take over one branch of a node's split, or else all of the node."""
        old = node.leaf

        def takes(a: str, x: Any) -> bool:
            return node.branch(a, x) in (None, branch)

        def share(k: int) -> float:
            if node.split is None or branch is None:
                return 1
            counts = node.split.counts[branch]
            return counts[k] / old.seen[k] if old.seen[k] else sum(counts) / old.seen.total()

        sample = [(row, k) for row, k in old.sample if all(takes(a, row.get(a)) for a in old.bins)]
        bins: dict[str, Bins] = {}
        for a, column in self.columns.items():
            edges = [*old.bins[a].edges, inf] if a in old.bins else []
            inner = [x for x, above in pairwise(edges) if takes(a, x) and takes(a, above)]
            bins[a] = column.bins([row[a] for row, _ in sample if row.get(a) is not None] + inner)
        new = Leaf(bins, sample)
        new.bayes.inherit(old.bayes, share, takes)
        for row, k in sample:
            new.bayes.count(row, k, REPLAYED)
        if starts_round:
            new.round, self.rounds = self.rounds, self.rounds + 1
        return new

    def _path(self, row: Row) -> list[Node]:
        path = [node := self.nodes[0]]
        while node.split:
            node = node.children[node.branch(node.split.column, row.get(node.split.column)) or 0]
            path.append(node)
        return path

    def _encode(self, x: Row) -> Row:
        """A category that was never learned gets the next code."""
        codes = {a: column.codes for a, column in self.columns.items() if column.categorical}
        return x | {a: known.get(x[a], len(known)) for a, known in codes.items() if x.get(a) is not None}

    def _admit(self, x: Row, y: Any) -> tuple[Row, int]:
        """Encode an example to learn. A leaf predicts from a new column at once, but tests it next round."""
        new = [a for a in x if a not in self.columns]
        self.columns |= {a: Column(a in self.categorical, binary=not self.rows) for a in new}
        for a, value in x.items():
            if value is not None and (column := self.columns[a]).categorical:
                column.codes.setdefault(value, len(column.codes))
        row = self._encode(x)
        for a, column in self.columns.items():
            column.see(row.get(a))
        for a in new:
            for node in self.nodes.values():
                node.leaf.bayes.add_column(a, self.columns[a].first_bins())
        return row, self.classes.setdefault(y, len(self.classes))
