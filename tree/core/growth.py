"""Growing a McDiarmid tree: opening leaves, splitting them, and what the children inherit."""

import math

from ..jit.compilation import helper, inline
from .bayes import FIRST_WEIGHT
from .binning import SAMPLE, draw_edges, stale
from .counting import add_row, copy_row
from .crew import Part, divided, span
from .layout import (
    BELOW,
    BINS,
    CERTIFIED,
    EMPTY,
    LOOKUP,
    NONE,
    ORDERED,
    PER_TEST,
    ROUTES,
    SINGLE,
    SPLITS,
    WAITING,
    WIDE,
    Array,
    Bench,
    Record,
    Tree,
)
from .pools import new_leaf, new_node, plane, release, take
from .routing import step
from .rules import check, file_draft, start_round

WARM_UP = 32  # rows that a leaf with no parent's help needs to fix its candidates
PATIENCE = 256  # examples before a round's candidates may first be found stale
INHERITED = 300.0  # the most examples of a class that a leaf's priors are worth
REPLAYED = 0.5  # the worth of a row of the sample, which the inherited counts also hold
COOLING = 0.15  # of the gradients' energy that a new leaf keeps, so that its weights can move again
WHOLE = NONE  # in place of a branch: all of the old leaf


@helper
def open_leaf(t: Tree, node: int) -> int:
    """Start a leaf from nothing: the root, or a branch of a split with one branch a value."""
    leaf = new_leaf(t, node)
    t.weights[leaf, :] = FIRST_WEIGHT
    numeric = False
    for a in range(len(t.columns)):
        numeric |= t.columns[a].state != EMPTY and not t.columns[a].categorical
    while node:
        node = t.nodes[node].parent
        if t.columns[t.nodes[node].feature].categorical:
            t.known[leaf, t.nodes[node].feature] = NONE
    if t.head[0].rule == PER_TEST and not numeric:  # Table 1 tests from the first example
        start_round(t, leaf)
    return leaf


@helper
def add_branch(t: Tree, index: int, x: float) -> int:
    """Give a split with one branch a value the branch for a value that it has not met."""
    node = t.nodes[index]
    if x >= node.span:
        codes = t.columns[node.feature].width - 1
        start = take(t.pools[ROUTES], 2 + codes)
        for j in range(2 + codes):
            t.routes[start + j] = t.routes[node.child + j] if j < 2 + node.span else NONE
        node.child, node.span = start, codes
    child = new_node(t, index, x)
    t.routes[node.child + (0 if math.isnan(x) else 2 + int(x))] = child
    return child


@inline
def _rebin(t: Tree, old: int, new: int, a: int, source: Array, target: Array) -> None:
    """Spread each old bin evenly over the new bins that it overlaps."""
    start, first = t.columns[a].edge, 0
    for slot in range(t.known[old, a] + 1):
        top, last = t.edges[old, start + slot], first
        while t.edges[new, start + last] < top:
            last += 1
        for overlap in range(first, last + 1):
            target[overlap] += source[slot] / (last + 1 - first)
        first = last + 1 if t.edges[new, start + last] == top else last
    target[-1] = source[-1]


@inline
def _latest_split(t: Tree) -> Record:
    return t.splits[max(t.pools[SPLITS].used - 1, 0)]


@divided
def _scale(part: Part, counts: Array, priors: Array, mass: float, out: Array) -> None:
    scale = mass / (counts[0] + priors[0])
    for j in range(*span(part, 0, len(out))):
        out[j] = (counts[j] + priors[j]) * scale


@divided
def _adapt(
    part: Part, t: Tree, b: Bench, old: int, new: int, priors: Array, mass: float, branch: int
) -> None:
    """Fit priors that were copied from an old leaf to a new one's branch and edges."""
    made, source = _latest_split(t), b.spare[part[0], 0][: BINS + 1]
    for position in range(*span(part, 0, t.head[0].wide)):
        a = t.order[position]
        column = t.columns[a]
        target = priors[column.offset : column.offset + column.width]
        if branch != WHOLE and a == made.feature:
            kept = 0.0
            for slot in range(column.width):
                side = b.side[made.slots - 1 if slot == column.width - 1 else min(slot, made.slots - 2)]
                target[slot] *= side == branch
                kept += target[slot]
            for slot in range(column.width):
                target[slot] *= mass / kept if kept else 1.0
        if not column.categorical:
            for slot in range(column.width):
                source[slot], target[slot] = target[slot], 0.0
            _rebin(t, old, new, a, source, target)
    if part[0] == 0 and branch != WHOLE and t.flags[made.feature]:
        priors[1 + made.feature] = mass * (b.side[1] == branch)


@inline
def _start_priors(t: Tree, b: Bench, old: int, new: int, branch: int, classes: int) -> None:
    """A new leaf's priors: the old leaf's counts, scaled down, and the sample that it took over."""
    share = b.shares
    share[:] = 1.0
    if branch != WHOLE:
        share[:] = b.merged[-1][branch] / t.leaves[old].n
        for j in range(classes):
            share[b.classes[j]] = b.merged[j, branch] / (b.merged[j, 0] + b.merged[j, 1])
    for k in range(len(share)):
        p = t.plane_of[old, k]
        if p != NONE:
            mass = share[k] * (t.planes[p, 0] + t.priors[p, 0])
            if mass >= 0.5:
                priors, mass = t.priors[plane(t, new, k)], min(mass, INHERITED)
                _scale(b.crew, t.planes[p], t.priors[p], mass, priors)
                _adapt(b.crew, t, b, old, new, priors, mass, branch)
    for row in range(t.leaves[new].stored):
        example = t.sample[new, row]
        add_row(b.crew, t, new, t.priors[plane(t, new, int(example[-1]))], example[:-1], REPLAYED)
    for a in range(t.weights.shape[1]):
        t.weights[new, a] = t.weights[old, a]
    t.leaves[new].energy = t.leaves[old].energy * COOLING


@divided
def _fix_candidates(part: Part, t: Tree, b: Bench, old: int, new: int, branch: int) -> None:
    """Copy the rows of an old leaf's sample that `b.ranked` lists, and fix a new leaf's candidates."""
    start, stop = span(part, 0, len(t.columns))
    for j in range(t.leaves[new].stored):
        copy_row(t.sample[old, b.ranked[j]], t.sample[new, j], start, stop)
    for a in range(start, stop):
        column, cut = t.columns[a], branch != WHOLE and a == _latest_split(t).feature
        if column.categorical and t.head[0].rule != CERTIFIED and (cut or t.known[old, a] == NONE):
            t.known[new, a] = NONE
        elif column.state == WIDE and column.categorical:
            t.known[new, a] = column.seen
        elif column.state == WIDE:
            first, last = 0, int(t.known[old, a])
            while cut and first <= last and b.side[first] != branch:
                first += 1
            while cut and first <= last and b.side[last] != branch:
                last -= 1
            t.known[new, a] = draw_edges(t, b.spare[part[0]], old, new, a, first, last)


@helper
def _succeed(t: Tree, b: Bench, old: int, node: int, branch: int, classes: int) -> int:
    """A leaf at `node` with new candidates, to take over one branch of an old leaf, or all of it."""
    parent, new = t.leaves[old].node, new_leaf(t, node)
    state, stored = t.leaves[new], t.leaves[old].stored
    for age in range(min(stored, t.sample.shape[1]), 0, -1):
        row = (stored - age) % SAMPLE
        if branch == WHOLE or step(t.nodes, t.routes, t.values, parent, t.sample[old, row]) == node:
            b.ranked[state.stored], t.sample[new, state.stored][-1] = row, t.sample[old, row][-1]
            state.stored += 1
    _fix_candidates(b.crew, t, b, old, new, branch)
    if t.head[0].bayes:
        _start_priors(t, b, old, new, branch, classes)
    state.patience = PATIENCE
    return new


@helper
def add_child(t: Tree, b: Bench, parent: int, branch: int, value: float, classes: int) -> int:
    """A tip that predicts from its branch's counts, with one example's worth of its parent's shares."""
    child, seen = new_node(t, parent, value), t.totals[parent].sum()
    for j in range(classes):
        t.totals[child, b.classes[j]] = b.merged[j, branch]
    for k in range(t.totals.shape[1]):
        t.totals[child, k] += t.totals[parent, k] / seen
        if t.totals[child, k] > t.totals[child, t.nodes[child].label]:
            t.nodes[child].label = k
    return child


@inline
def _split(t: Tree, b: Bench, leaf: int, classes: int) -> None:
    """Replace a leaf by the very split that its draft certifies."""
    made, index = t.splits[t.pools[SPLITS].used], t.leaves[leaf].node
    file_draft(t, b, leaf, classes)
    node, column, codes = t.nodes[index], t.columns[made.feature], made.slots - 2
    first = add_child(t, b, index, 0, math.nan, classes)
    for branch in range(1, made.branches):
        add_child(t, b, index, branch, math.nan, classes)
    node.feature = made.feature
    if made.family == ORDERED:
        cut = 0
        while cut < codes and b.side[cut + 1] == 0:
            cut += 1
        binned = column.state == WIDE and not column.categorical
        edge = t.edges[leaf, column.edge + cut] if binned else 0.0
        node.threshold = edge if cut < codes else math.inf
        node.test, node.child, node.missing = BELOW, first, b.side[codes + 1]
    else:
        node.test, node.child, node.span = LOOKUP, take(t.pools[ROUTES], made.slots), codes
        node.threshold = math.nan
        for j in range(made.slots):
            side = b.side[codes + 1 - j if j < 2 else j - 2]
            t.routes[node.child + j] = NONE if side == NONE else first + side
            if made.family == SINGLE and side != NONE and j >= 2:
                t.values[first + side] = j - 2
    if made.family != SINGLE:
        for branch in range(2):
            start_round(t, _succeed(t, b, leaf, first + branch, branch, classes))
    release(t, leaf)


@helper
def attend(t: Tree, b: Bench, leaf: int) -> None:
    """Do what is due at a leaf: fix its candidates, check it, split it, or start it afresh."""
    state = t.leaves[leaf]
    waited = state.patience + state.n
    if state.serial != NONE:
        classes = check(t, b, leaf)
        if t.splits[t.pools[SPLITS].used].reason != WAITING:
            _split(t, b, leaf, classes)
            return
        if state.n < state.patience:
            return
        state.patience = 2 * state.n
        if classes < 2 or not stale(t, b, leaf):
            return
    new = _succeed(t, b, leaf, state.node, WHOLE, 0)
    if state.serial == NONE and waited < WARM_UP:  # until then, `patience` counts the rows so far
        t.leaves[new].patience, t.leaves[new].due = waited, min(3 * waited, WARM_UP - waited)
    else:
        t.leaves[new].patience = max(PATIENCE, 8 * state.n)  # restarts lose a bounded share of a stream
        start_round(t, new)
    release(t, leaf)
