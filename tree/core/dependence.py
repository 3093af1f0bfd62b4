"""Labels that depend on their past: seeing it, and the swap test that a split must then pass too.

A *pair* is two successive rows of a leaf with different labels; no row is in two pairs. Each column *votes*
on which of the two labels goes with which row, from counts that were copied before both. What changes
slowly, or merely repeats, is the same in both rows and wins nothing.
"""

import math

from ..jit.compilation import helper, inline, kernel
from .compiled_bounds import share_nats, wealth_nats
from .histogram import bin_of, count_in, fill_missing
from .layout import CERTIFIED, EMPTY, FLAG, NONE, SCALES, Array, Record, Records, Tree, Vector
from .pools import histogram_for
from .routing import pick

SHORTEST = 16  # rows in a block of the first scale; each later scale has four times as many
EVIDENCE = 3.0  # nats that show dependence. This only calls for the swap test, and promises nothing.
RECOPY = 1.25  # the voting counts are copied afresh when the round has grown by this factor
STAKES, HIGHEST_STAKE = 4, 0.75  # each stake is half the one before
SWAP_SCALE = 4.0  # half of delta goes to this many swap tests
# Rows of a leaf's label counts: the examples; for each scale, those at the last block's end; and for each
# scale, the ordered pairs of examples that shared a block.
EXAMPLES, MARKS, TOGETHER, LABEL_ROWS = 0, 1, 1 + SCALES, 1 + 2 * SCALES
WON, LOST, HELD, VOTE_ROWS = range(4)  # rows of a leaf's votes; HELD is the first row of the next pair


@helper
def _close_blocks(counts: Array, n: int) -> None:
    """End the blocks that the n-th label fills."""
    for scale in range(SCALES):
        if n & ((SHORTEST << 2 * scale) - 1):
            return
        for k in range(counts.shape[1]):
            inside = counts[EXAMPLES, k] - counts[MARKS + scale, k]
            counts[MARKS + scale, k] = counts[EXAMPLES, k]
            counts[TOGETHER + scale, k] += inside * (inside - 1)


@inline
def count_label(state: Record, counts: Array, k: int) -> None:
    counts[EXAMPLES, k] += 1
    state.ordered, state.repeats, state.last = state.ordered + 1, state.repeats + (k == state.last), k
    if not state.ordered & (SHORTEST - 1):
        _close_blocks(counts, state.ordered)


@inline
def _repeats(state: Record, counts: Array, evidence: float) -> bool:
    """Whether a label equals the one before it more often than in a random order."""
    n, expected, cubes = float(state.ordered), 0.0, 0.0
    for count in counts[EXAMPLES]:
        expected, cubes = expected + count * (count - 1) / n, cubes + (count / n) ** 3
    squares = (expected + 1) / n
    variance = n * max(squares + squares**2 - 2 * cubes, 0.0)
    return state.repeats - expected > math.sqrt(2 * variance * evidence) + evidence / 3


@inline
def _clusters(n: int, counts: Array, scale: int, evidence: float) -> bool:
    """Whether equal labels share a block more often than by chance: Pearson's test, rare classes damped."""
    size, excess, dof = SHORTEST << 2 * scale, 0.0, 0.0
    rest, blocks = n % size, n / size
    chance = ((n - rest) * (size - 1.0) + rest * (rest - 1.0)) / (n * (n - 1.0))
    for k in range(counts.shape[1]):
        count, inside = counts[EXAMPLES, k], counts[EXAMPLES, k] - counts[MARKS + scale, k]
        together = counts[TOGETHER + scale, k] + inside * (inside - 1)
        excess += (together - chance * count * (count - 1)) * blocks / (count + blocks)
        dof += (blocks - 1) * (1 - count / n) * (count / (count + blocks)) ** 2
    return excess > 2 * math.sqrt(dof * evidence) + 2 * evidence


@helper
def dependent(state: Record, counts: Array, evidence: float) -> bool:
    """Whether the labels that were counted are seen to depend on their past."""
    seen = state.ordered > 1 and _repeats(state, counts, evidence)
    for scale in range(SCALES):
        seen = seen or (
            SHORTEST << 2 * scale < state.ordered and _clusters(state.ordered, counts, scale, evidence)
        )
    return seen


@kernel
def count_labels(states: Records, counts: Array, labels: Vector, evidence: float) -> bool:
    """Count labels outside any tree, in the first of `states`. Returns whether all so far are `dependent`."""
    for k in labels:
        count_label(states[0], counts, k)
    return dependent(states[0], counts, evidence)


@inline
def begin_swap_test(tree: Tree, leaf: int) -> None:
    """Give a leaf's swap test the next share of delta."""
    tree.leaves[leaf].swap_id, tree.votes[leaf] = tree.head[0].swap_tests, 0.0
    tree.head[0].out_of_capacity |= not tree.head[0].swap_tests  # the first needs arrays for its votes
    tree.head[0].swap_tests += 1


@inline
def lacks_votes(tree: Tree, leaf: int) -> bool:
    """Whether a leaf waits for votes that shuffled rows do not cast. It must start a round afresh instead."""
    return tree.leaves[leaf].swap_id != NONE and not tree.head[0].ordered


@inline
def inherit_swap_test(tree: Tree, old: int, new: int) -> None:
    """The swap test is of columns, so it goes on in a node's next round, unless columns have joined."""
    same = tree.leaves[old].columns == tree.leaves[new].columns
    if tree.leaves[old].swap_id != NONE and same and tree.head[0].ordered:
        before, state, votes = tree.leaves[old], tree.leaves[new], tree.votes
        state.swap_id, state.unpaired, state.last = before.swap_id, before.unpaired, before.last
        for a in range(state.columns if votes.shape[1] else 0):
            votes[new, WON, a], votes[new, LOST, a] = votes[old, WON, a], votes[old, LOST, a]


@inline
def _odds(tree: Tree, leaf: int, a: int, x: float, first: Vector, second: Vector) -> tuple[float, float]:
    """How much a value speaks for each of two classes."""
    column, edges = tree.columns[a], tree.edges[leaf]
    if tree.head[0].dtfs:
        slot = pick(edges, column.edge, tree.n_slots[leaf, a], x, not column.categorical)
    elif math.isnan(x):
        slot = column.width - 1
    else:
        slot = int(x) if column.categorical or column.state == FLAG else bin_of(edges, column.edge, x)
    return count_in(first, column, slot) + 0.5, count_in(second, column, slot) + 0.5


@inline
def _vote(tree: Tree, leaf: int, row: Vector, k: int) -> None:
    state, votes = tree.leaves[leaf], tree.votes[leaf]
    first = tree.voting[tree.histogram_of[leaf, state.last]]
    second = tree.voting[histogram_for(tree, leaf, k)]
    for a in range(state.columns):
        x, y = votes[HELD, a], float(row[a])
        if tree.columns[a].state != EMPTY and x != y and (x == x or y == y):
            held, new = _odds(tree, leaf, a, x, first, second), _odds(tree, leaf, a, y, first, second)
            votes[WON, a] += held[0] * new[1] > held[1] * new[0]
            votes[LOST, a] += held[0] * new[1] < held[1] * new[0]


@helper
def _pair(tree: Tree, leaf: int, row: Vector, k: int) -> None:
    """Vote on the pair that a row completes, or else hold the row for the next."""
    head, state = tree.head[0], tree.leaves[leaf]
    state.unpaired = k == state.last or not state.unpaired
    if state.unpaired:
        for a in range(state.columns):
            tree.votes[leaf, HELD, a] = row[a]
        return
    if not state.ordered:  # the first row was in the round before, whose end may have depended on it
        for a in range(state.columns):
            tree.votes[leaf, LOST, a] += 1
        return
    _vote(tree, leaf, row, k)
    if state.n >= state.frozen * RECOPY:  # only here, so that no run of a label is copied in part
        state.frozen = state.n
        fill_missing(tree, leaf, tree.histograms)
        for h in tree.histogram_of[leaf, : head.classes]:
            for cell in range(head.cells if h != NONE else 0):
                tree.voting[h, cell] = tree.histograms[h, cell]


@inline
def note_label(tree: Tree, leaf: int, row: Vector, k: int) -> None:
    """Show a leaf where in the stream a row comes, before it is counted."""
    if tree.head[0].ordered and tree.head[0].rule == CERTIFIED:
        if tree.leaves[leaf].swap_id != NONE:
            _pair(tree, leaf, row, k)
        count_label(tree.leaves[leaf], tree.label_counts[leaf], k)


@helper
def swap_test_passes(tree: Tree, leaf: int, a: int) -> bool:
    """Whether betting on each of a column's votes, at one of the stakes, has won too much to be luck."""
    state, votes = tree.leaves[leaf], tree.votes[leaf]
    nats = share_nats(float(state.swap_id), SWAP_SCALE) + math.log(
        STAKES * state.columns / tree.head[0].delta
    )
    for j in range(STAKES if len(votes) else 0):
        if -wealth_nats(votes[WON, a], votes[LOST, a], HIGHEST_STAKE / (1 << j)) > nats + 1e-9:
            return True
    return False
