"""The random-tree concepts of the paper's section 6, as streams of any length in constant memory.

A *concept* is a random binary tree with a random class at each leaf. An example is 100 fair bits,
labelled by that tree without noise. The paper gives neither the number of attributes nor that of
classes; 100 and two are those of the VFDT experiments that it follows.

The tree is stored as a complete *heap*: the root is node 1, and node i has children 2i and 2i + 1. A
leaf above the last level is padded with tests that all lead to its class, so every walk has the same
length and no branch. Random bits are a hash of their position, so a stream can start at any row.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ..tree.jit.compilation import kernel

ATTRIBUTES = 100
OMEGA = 0.15  # the chance that a node from MIN_DEPTH down is a leaf
MIN_DEPTH = 3
MAX_DEPTH = 18
CONCEPTS = 12  # how many the paper averages over

_BLOCK = 128  # rows that walk the tree together, while they are in the first-level cache
_HASHES = _BLOCK * ATTRIBUTES // 64  # one hash gives 64 values

Bytes = NDArray[np.uint8]


class Concept:
    """The concept drawn from `seed`.

    `tests[i]` is the attribute that heap node i tests, `is_leaf[i]` marks the leaves, and
    `classes[j]` is the class at node 2**MAX_DEPTH + j.

    >>> X, y = Concept(0).sample(1000)
    >>> X.shape, y.shape
    ((1000, 100), (1000,))
    """

    def __init__(self, seed: int = 0) -> None:
        _require_at_least(0, seed=seed)
        self.seed = seed
        self.tests = np.zeros(2**MAX_DEPTH, np.uint8)
        self.is_leaf = np.zeros(2 ** (MAX_DEPTH + 1), np.bool_)
        self.classes = np.zeros(2**MAX_DEPTH, np.uint8)
        rng = np.random.default_rng(seed)
        nodes = np.array([1])
        for depth in range(MAX_DEPTH + 1):
            chance = 0 if depth < MIN_DEPTH else OMEGA if depth < MAX_DEPTH else 1
            ends = rng.random(len(nodes)) < chance
            leaves, inner = nodes[ends], nodes[~ends]
            self.is_leaf[leaves] = True
            below = self.classes.reshape(2**depth, -1)
            below[leaves - 2**depth] = rng.integers(2, size=(len(leaves), 1))
            self._draw_tests(inner, depth, rng)
            nodes = np.concatenate([2 * inner, 2 * inner + 1])

    def _draw_tests(self, nodes: NDArray[np.int64], depth: int, rng: np.random.Generator) -> None:
        """Give each node an attribute that none of its ancestors tests."""
        while len(nodes):
            self.tests[nodes] = rng.integers(ATTRIBUTES, size=len(nodes))
            ancestors = nodes[:, None] >> np.arange(1, depth + 1)
            nodes = nodes[(self.tests[ancestors] == self.tests[nodes, None]).any(axis=1)]

    @property
    def n_nodes(self) -> int:
        """The size of the tree, without padding."""
        return 2 * int(self.is_leaf.sum()) - 1

    def sample(self, n: int, seed: int = 0, start: int = 0) -> tuple[Bytes, Bytes]:
        """Rows `start` to `start + n` of the stream that `seed` names, as X and y of zeros and ones."""
        _require_at_least(0, n=n, seed=seed, start=start)
        key = np.random.SeedSequence(self.seed, spawn_key=(seed,)).generate_state(1, np.uint64)[0]
        first, skip = divmod(start, _BLOCK)
        blocks = -(-(skip + n) // _BLOCK)
        X = np.empty((blocks, _BLOCK * ATTRIBUTES), np.uint8)
        y = np.empty((blocks, _BLOCK), np.uint8)
        nodes = np.empty(_BLOCK, np.uint32)
        _generate(key, first, self.tests, self.classes, nodes, X.view(np.uint64), X, y)
        return X.reshape(-1, ATTRIBUTES)[skip : skip + n], y.ravel()[skip : skip + n]

    def stream(
        self, n: int, seed: int = 0, start: int = 0, batch: int = 65_536
    ) -> Iterator[tuple[Bytes, Bytes]]:
        """The rows of `sample(n, seed, start)`, at most `batch` at a time."""
        _require_at_least(0, n=n, seed=seed, start=start)
        _require_at_least(1, batch=batch)
        return (self.sample(min(batch, n - done), seed, start + done) for done in range(0, n, batch))


def _require_at_least(least: int, **arguments: int) -> None:
    for name, value in arguments.items():
        if not isinstance(value, int | np.integer) or value < least:
            raise ValueError(f"{name} must be an integer of at least {least}, not {value!r}")


@kernel
def _generate(
    key: np.uint64,
    first: int,
    tests: Bytes,
    classes: Bytes,
    nodes: NDArray[np.uint32],
    words: NDArray[np.uint64],
    X: Bytes,
    y: Bytes,
) -> None:
    """Fill X and y from block number `first` on. `words` is X, seen eight values at a time."""
    u64 = np.uint64
    for block in range(len(X)):
        for i in range(_HASHES):
            # SplitMix64 (Steele, Lea and Flood, 2014), evaluated at a position instead of stepped.
            z = key + u64((first + block) * _HASHES + i) * u64(0x9E3779B97F4A7C15)
            z = (z ^ (z >> u64(30))) * u64(0xBF58476D1CE4E5B9)
            z = (z ^ (z >> u64(27))) * u64(0x94D049BB133111EB)
            z ^= z >> u64(31)
            for bit in range(8):
                words[block, 8 * i + bit] = (z >> u64(bit)) & u64(0x0101010101010101)
        # The rows descend side by side, so that one's loads hide behind the others'.
        values = X[block]
        nodes[:] = 1
        for _ in range(MAX_DEPTH // 3):
            for row in range(_BLOCK):
                node = u64(nodes[row])
                for _ in range(3):
                    node = node + node + values[u64(row * ATTRIBUTES) + tests[node]]
                nodes[row] = node
        for row in range(_BLOCK):
            y[block, row] = classes[nodes[row] - u64(2**MAX_DEPTH)]
