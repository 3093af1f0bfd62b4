"""The owner of a tree's arrays: it runs the kernels on encoded rows, and makes the room they ask for."""

import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import numpy as np

from ..core import dtfs, ensemble, mcdiarmid, predictor, rules
from ..core import layout as L
from ..core.layout import Array, Examples, Tree, Workspace
from ..jit.addresses import bound_address, term_address
from ..jit.compilation import entry
from ..settings import Settings
from . import allocation, eviction, packing
from .allocation import NO_SCRATCH, NO_WORKSPACE
from .retirement import MemoryLimitWarning, require_one_leaf, review
from .subtrees import replace_stale

NO_CODES, NO_PROBABILITIES = np.zeros(0, np.int32), np.zeros((0, 0))


@cache
def _entry(kernel: Any, counter: np.dtype[Any], values: Any = None) -> Callable[..., Any]:
    """A kernel, compiled for one type of counter and one type of value in a row."""
    blank = _counting_in(allocation.empty(Settings()), counter)
    tree, scratch, workspace = map(numba.typeof, (blank, NO_SCRATCH, NO_WORKSPACE))
    if kernel is rules.preview:
        return entry(kernel, tree, workspace, numba.int64)
    rows, codes = numba.types.Array(numba.from_dtype(values), 2, "C", readonly=True), numba.int32[::1]
    chances = numba.float64[:, ::1]
    if kernel in (predictor.predict, ensemble.predict):
        return entry(kernel, tree, scratch, rows, codes, codes, chances)
    batch = numba.types.NamedTuple([rows, codes, numba.bool_[::1], codes, chances], Examples)
    return entry(kernel, tree, scratch, workspace, batch, numba.int64)


def _counting_in(tree: Tree, counter: Any) -> Tree:
    return tree._replace(histograms=tree.histograms.astype(counter))


class Store:
    """A tree that learns from float64 or uint8 rows and int32 class codes, both contiguous."""

    def __init__(self, settings: Settings, tree: Tree | None = None) -> None:
        self.settings, self.limit = settings, settings.memory_limit
        if tree is None:
            self.state = allocation.empty(settings), NO_SCRATCH, NO_WORKSPACE
        else:
            self.state = allocation.with_room(tree, self.limit)
        if settings.epsilon is not None:
            self.head.epsilon = bound_address(settings.epsilon, on_disk=isinstance(settings.rule, str))
        if not isinstance(settings.criterion, str):
            self.head.term = term_address(settings.criterion.scalar)

    @property
    def tree(self) -> Tree:
        return self.state[0]

    @property
    def head(self) -> L.Record:
        return self.state[0].head[0]

    @property
    def rows(self) -> int:
        return self.state[0].head["rows"].item()

    @property
    def n_nodes(self) -> int:
        return int(self.tree.pools[L.NODES].used)

    @property
    def n_classes(self) -> int:
        return self.state[0].head["classes"].item()

    @property
    def awake(self) -> bool:
        """Whether the experts have a say in predictions."""
        return len(self.state[0].centroids) > 0

    @property
    def limited(self) -> bool:
        """Whether the memory limit has retired leaves, or is keeping the experts asleep."""
        return bool(self.head.limited or (self.tree.recent[0].awake and not self.awake))

    @property
    def dependent(self) -> bool:
        return self.state[0].head["dependent"].item()

    def mark_dependent(self) -> None:
        self.tree.head["dependent"] = True

    @property
    def eviction_due(self) -> bool:
        return self.state[0].head["eviction_due"].item()

    @property
    def memory(self) -> int:
        """The bytes that count towards the limit."""
        return self.limit - int(self.head.spare) if self.rows else 0

    def class_counts(self, classes: int) -> Array:
        """How many examples it has learned of each of so many classes."""
        return np.append(self.tree.class_counts[: self.n_classes], np.zeros(classes - self.n_classes))

    def declare(self, classes: int) -> None:
        """Say that the population has this many classes and no more."""
        self.tree.head["declared"] = classes

    def allow(self, rows: int) -> None:
        """Counts take 32 bits until that could be too few."""
        if self.rows + rows >= 2**32 - 1 and self.tree.histograms.dtype == np.uint32:
            self.make_room(_counting_in(self.tree, np.int64))

    def learn(
        self, X: Array, y: Array, categorical: Array, out: Array = NO_CODES, chances: Array = NO_PROBABILITIES
    ) -> int:
        """Learn rows one after another. `out`, and with it `chances`, get the predictions made before each.

        Returns how many were learned: all, unless `evict` must be called first.
        """

        def learn(tree: Tree, *arguments: Any) -> int:
            module = dtfs if self.settings.learner == "dtfs" else ensemble if self.awake else mcdiarmid
            return _entry(module.learn, tree.histograms.dtype, X.dtype)(tree, *arguments)

        self.allow(len(X))
        out[:] = L.UNPREDICTED
        self.tree.head["eviction_due"] = False  # in case one was interrupted
        at = self.run(learn, Examples(X, y, categorical, out, chances))
        return len(X) if at == L.DONE else at

    def evict(self) -> dict[int, Array]:
        """Drop idle categories, where that is due. Returns, by column that lost some, which codes stay."""
        stays = {}
        if self.eviction_due:
            for a in np.flatnonzero(self.tree.turnover["due"]).tolist():
                if found := eviction.evict(self.tree, a):
                    self.state = allocation.with_room(found[0], self.limit)
                    stays[a] = found[1]
            self.tree.head["eviction_due"] = False
        return stays

    def expect(self, ordered: bool) -> None:
        """Say whether the rows to come are in their own order. Shuffled ones show no drift or dependence."""
        self.tree.head["ordered"] = ordered
        if not ordered and self.awake:
            self.tree.recent[["awake", "ring"]] = False, 0
            self.make_room()

    def run(self, kernel: Callable[..., int], *arguments: Any) -> int:
        """Call a kernel that changes the tree, and give it room, until it is done or an eviction is due."""
        at = 0
        while (at := kernel(*self.state, *arguments, at)) != L.DONE:
            self.make_room()
            if self.eviction_due:
                break
        return at

    def predictor_for(self, values: np.dtype[Any]) -> Callable[..., Any]:
        """The kernel that predicts rows of this type, for the tree as it is now."""
        return _entry((ensemble if self.awake else predictor).predict, self.tree.histograms.dtype, values)

    def predict(
        self,
        X: Array,
        labels: Array = NO_CODES,
        nodes: Array = NO_CODES,
        probabilities: Array = NO_PROBABILITIES,
    ) -> None:
        """Fill the outputs that are given. With no example learned, the label is -1."""
        if self.rows:
            tree = self.tree
            self.predictor_for(X.dtype)(tree, allocation.scratch(tree), X, labels, nodes, probabilities)
        else:
            labels[:], nodes[:], probabilities[:] = -1, 0, 1 / max(probabilities.shape[1], 1)

    def previews(self) -> dict[int, dict[str, Any]]:
        """By id, for each leaf whose candidates are fixed: what a check would find now."""
        tree, workspace, found = self.tree, Workspace(*map(np.copy, self.state[2])), {}  # for this thread
        for leaf in packing.learning(tree).tolist():
            if tree.leaves[leaf].round_id != L.NONE:
                _entry(rules.preview, tree.histograms.dtype)(tree, workspace, leaf)
                split = allocation.fields(workspace.split[0])
                found[split["node"]] = split | {"mixed": bool(workspace.counted[0].classes > 1)}
        return found

    def make_room(self, tree: Tree | None = None) -> None:
        """Replace a stale subtree, review the leaves if memory is short, and enlarge the arrays."""
        tree = tree or self.tree
        plan, head = allocation.plan_for(tree, self.limit), allocation.fields(tree.head[0])
        tree.wanted.fill(0)  # if this fails, the next row may want less
        require_one_leaf(plan)
        if head["stale"] != L.NONE:
            tree = replace_stale(tree)
        over = plan.memory(tree.pools["live"].tolist()) > self.limit
        self.state = plan.carry_out(review(tree, plan) if over or head["review_at"] == L.NONE else tree)
        if over and not head["limited"]:
            warnings.warn(
                f"the model has reached max_memory_mb={self.settings.max_memory_mb:g}: "
                "from now on its least promising leaves predict, but do not split while others are busier",
                MemoryLimitWarning,
                stacklevel=2,
            )
