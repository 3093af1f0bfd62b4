"""Labels that depend on their past: how a leaf sees it, and the swap test that a column must then pass."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise
from math import sqrt
from typing import Any

from .. import exact

BLOCKS = [16 * 4**scale for scale in range(8)]  # lengths in which labels may cluster
EVIDENCE = 3  # nats of evidence that show dependence
RECOPY = 1.25  # the counts that vote are copied afresh when the round has grown by this factor
UNSEEN = 0.5  # added to each of them

Cells = Counter[tuple[Any, Any, Any]]  # a round's examples by column, cell and class


def repeats(labels: list[Any]) -> bool:
    """Whether a label equals the one before it more often than in a random order."""
    n, counts = len(labels), Counter(labels).values()
    expected = sum(count * (count - 1) for count in counts) / n
    squares, cubes = (expected + 1) / n, sum((count / n) ** 3 for count in counts)
    variance = n * max(squares + squares**2 - 2 * cubes, 0)
    return sum(a == b for a, b in pairwise(labels)) - expected > sqrt(2 * variance * EVIDENCE) + EVIDENCE / 3


def clusters(labels: list[Any], size: int) -> bool:
    """Whether equal labels share a block more often than in a random order. Rare classes are damped."""
    n, blocks = len(labels), [Counter(labels[at : at + size]) for at in range(0, len(labels), size)]
    chance = sum(block.total() * (block.total() - 1) for block in blocks) / (n * (n - 1))
    excess = dof = 0.0
    for k, count in Counter(labels).items():
        together, damped = sum(block[k] * (block[k] - 1) for block in blocks), count + n / size
        excess += (together - chance * count * (count - 1)) * n / size / damped
        dof += (n / size - 1) * (1 - count / n) * (count / damped) ** 2
    return excess > 2 * sqrt(dof * EVIDENCE) + 2 * EVIDENCE


def dependent(labels: list[Any]) -> bool:
    return repeats(labels) or any(clusters(labels, size) for size in BLOCKS if size < len(labels))


@dataclass
class SwapTest:
    """A *pair* is two successive rows with different labels. Each column votes on which label is whose."""

    index: int  # in the whole tree
    won: Counter[Any] = field(default_factory=Counter)  # by column
    lost: Counter[Any] = field(default_factory=Counter)
    held: tuple[dict[Any, Any], Any] | None = None  # a row that is in no pair yet
    voters: Cells = field(default_factory=Counter)
    copied_at: int = 0

    def see(self, cells: dict[Any, Any], k: Any, counts: Cells, n: int) -> None:
        """A row's cell in each column, and its class. `counts` holds the round's n rows before it."""
        if self.held is None or self.held[1] == k:
            self.held = cells, k
            return
        (before, j), self.held = self.held, None
        if not n:  # the pair straddles two rounds
            self.lost.update(list(cells))
            return
        for a, cell in cells.items():
            kept, swapped = (
                (self.voters[a, before[a], first] + UNSEEN) * (self.voters[a, cell, second] + UNSEEN)
                for first, second in ((j, k), (k, j))
            )
            self.won[a] += kept > swapped
            self.lost[a] += kept < swapped
        if n >= RECOPY * self.copied_at:
            self.voters, self.copied_at = counts.copy(), n

    def passes(self, a: Any, columns: int, delta: float) -> bool:
        nats = exact.nats(delta, exact.swap_share(self.index, columns))
        return exact.log_wealth(self.won[a], self.lost[a]) > nats

    def votes(self, a: Any) -> tuple[int, int, int]:
        """As a certificate has them."""
        return self.index, self.won[a], self.lost[a]
