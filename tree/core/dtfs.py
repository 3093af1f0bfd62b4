"""DTFS's loop over a stream. `docs/dtfs.md` says which steps are published and which are ours.

A leaf stores s examples, and they fix each column's one candidate: its edge values. As published,
the same examples then choose among the candidates. With a rule, later ones do.
"""

import math

from ..jit.compilation import helper, inline, kernel
from .candidates import sort_by
from .growth import add_child
from .layout import (
    BY_GAIN_RATIO,
    EQUAL,
    NEAREST,
    NONE,
    PLANES,
    ROUNDING,
    SPLITS,
    UNOPENED,
    UNTESTED,
    WAITING,
    Array,
    Bench,
    Scratch,
    Tree,
)
from .pools import cramped, crowded, new_leaf, new_node, plane, release
from .routing import descend, find, first_misfit, pick, route
from .rules import begin_draft, check, file_draft, start_round
from .stream import keep, label

BLOCK = 32  # short, since the rest of a block is routed again when an edge moves
SCALE = 2.0**-18  # exact, and small enough that no sum of s values overflows
PATIENCE = 100  # with a rule, a leaf that counts this many times s in vain draws new candidates


@inline
def _rank_classes(sample: Array, b: Bench) -> int:
    """List the stored examples' classes, the commonest first."""
    b.keys[0, : len(b.classes)] = 0.0
    classes = 0
    for row in range(len(sample)):
        k = int(sample[row][-1])
        if b.keys[0, k] == 0:
            b.classes[classes] = k
            classes += 1
        b.keys[0, k] -= 1
    sort_by(b.keys[0], b.classes, classes)
    return classes


@helper
def _means(sample: Array, a: int, b: Bench, classes: int, edges: Array) -> int:
    """Each class's mean of a numeric column, once. Puts the class of each in `b.ranked`."""
    sums, counts, origin = b.keys[0], b.keys[1], math.nan
    for k in b.classes[:classes]:
        sums[k] = counts[k] = 0.0
    for row in range(len(sample)):
        x, k = sample[row, a], int(sample[row][-1])
        if math.isfinite(x):
            origin = x * SCALE if math.isnan(origin) else origin  # so that a constant's mean is exact
            sums[k] += x * SCALE - origin
            counts[k] += 1
    known = 0
    for k in b.classes[:classes]:
        mean = (origin + sums[k] / counts[k]) / SCALE if counts[k] else math.nan
        new = math.isfinite(mean)
        for edge in edges[:known]:
            new &= edge != mean
        if new:
            edges[known], b.ranked[known] = mean, k
            known += 1
    return known


@helper
def _values(sample: Array, a: int, b: Bench, edges: Array) -> int:
    """The values present in a categorical column, the commonest first."""
    values, counts, known = b.keys[0], b.keys[1], 0
    for x in sample[:, a]:
        if x == x:
            at = find(values, 0, known, x)
            if at == known:
                values[at], counts[at], b.ranked[at] = x, 0.0, at
                known += 1
            counts[at] -= 1
    sort_by(counts, b.ranked, known)
    for j in range(known):
        edges[j] = values[b.ranked[j]]
    return known


@inline
def _count(t: Tree, leaf: int, X: Array, i: int, k: int) -> None:
    p, edges = plane(t, leaf, k), t.edges[leaf]
    t.planes[p, 0] += 1
    t.leaves[leaf].n += 1
    for a in t.order[: t.head[0].wide]:
        column = t.columns[a]
        slot = pick(edges, column.edge, t.known[leaf, a], X[i, a], not column.categorical)
        t.planes[p, column.offset + slot] += 1


@inline
def _fix(t: Tree, b: Bench, leaf: int, a: int, classes: int) -> None:
    column, sample = t.columns[a], t.sample[leaf]
    edges = t.edges[leaf, column.edge : column.edge + column.width]
    known = _values(sample, a, b, edges) if column.categorical else _means(sample, a, b, classes, edges)
    t.known[leaf, a] = known if known > 1 else NONE


@inline
def _by_gain_ratio(t: Tree, b: Bench, leaf: int) -> int:
    """Draft the candidate with the highest gain ratio, if any has a gain."""
    classes, draft = begin_draft(t, b, leaf), t.splits[t.pools[SPLITS].used]
    for a in range(len(t.columns)):
        if b.gains[0, a] > ROUNDING:
            spread = 0.0
            for slot in range(t.known[leaf, a]):
                share = 0.0
                for k in b.classes[:classes]:
                    share += t.planes[t.plane_of[leaf, k], t.columns[a].offset + slot] / draft.n
                spread -= share * math.log2(share) if share else 0.0
            if b.gains[0, a] / spread > draft.statistic + ROUNDING:
                draft.feature, draft.statistic, draft.reason = a, b.gains[0, a] / spread, BY_GAIN_RATIO
    return classes


@inline
def _expand(t: Tree, b: Bench, leaf: int, classes: int) -> None:
    """Replace a leaf by its draft's candidate, with one tip for each edge value."""
    made, index = t.splits[t.pools[SPLITS].used], t.leaves[leaf].node
    file_draft(t, b, leaf, classes)
    node, column = t.nodes[index], t.columns[made.feature]
    published = t.head[0].rule == UNTESTED
    if published:
        _fix(t, b, leaf, made.feature, classes)  # again, for the class of each mean
    for branch in range(made.branches):
        value = t.edges[leaf, column.edge + branch]
        if published:
            child, most = new_node(t, index, value), 0
            for j in range(classes):
                most = j if b.merged[j, branch] > b.merged[most, branch] else most
            t.nodes[child].label = b.classes[most] if column.categorical else b.ranked[branch]
            t.totals[child, t.nodes[child].label] = 0.5  # decides only an empty leaf, or a tie
        else:
            child = add_child(t, b, index, branch, value, classes)
        node.child = child - branch
    node.test, node.feature, node.span = EQUAL if column.categorical else NEAREST, made.feature, made.branches
    node.threshold = math.nan
    release(t, leaf)


@inline
def _move_edge(t: Tree, b: Bench, leaf: int) -> bool:
    """Move the edge into a leaf of one class halfway to its examples' mean. Returns whether it moved."""
    node = t.leaves[leaf].node
    if node == 0 or t.nodes[t.nodes[node].parent].test != NEAREST:
        return False
    mean = b.merged[0]
    if _means(t.sample[leaf], t.nodes[t.nodes[node].parent].feature, b, 1, mean):
        t.values[node] = t.values[node] / 2 + mean[0] / 2
    return True


@inline
def _forget(t: Tree, leaf: int) -> None:
    """Drop a leaf's examples and counts, and go back to storing."""
    node, patience = t.leaves[leaf].node, t.leaves[leaf].patience
    release(t, leaf)
    t.leaves[new_leaf(t, node)].patience = patience


@helper
def _attend(t: Tree, b: Bench, leaf: int) -> bool:
    """Deal with a leaf that is full, or due for a check. Returns whether an edge moved."""
    state, sample, published = t.leaves[leaf], t.sample[leaf], t.head[0].rule == UNTESTED
    if state.serial != NONE:
        classes = check(t, b, leaf)
    else:
        classes = _rank_classes(sample, b)
        if classes == 1:
            state.stored = 0
            return published and _move_edge(t, b, leaf)
        t.known[leaf, :], state.columns = NONE, len(t.columns)
        for a in t.order[: t.head[0].wide]:
            _fix(t, b, leaf, a, classes)
        if not published:
            state.patience = max(PATIENCE * len(sample), 32 * state.patience)
            start_round(t, leaf)
            return False
        for row in range(len(sample)):
            _count(t, leaf, sample, row, int(sample[row][-1]))
        classes = _by_gain_ratio(t, b, leaf)
    if t.splits[t.pools[SPLITS].used].reason != WAITING:
        _expand(t, b, leaf, classes)
    elif state.n >= state.patience:
        _forget(t, leaf)
    return False


@kernel
def learn(t: Tree, w: Scratch, b: Bench, X: Array, y: Array, start: int, out: Array, first: int) -> int:
    """As `mcdiarmid.learn`."""
    head, block = t.head[0], start
    if cramped(t.pools):
        return start
    while block < len(X):
        end = min(block + BLOCK, len(X))
        stop = first_misfit(t, X, y, block, end)
        route(t, w, X, block, stop)
        for i in range(block, stop):
            node, k, moved = descend(t, int(w.where[i - block]), X[i]), int(y[i]), False
            if i >= first:
                out[i] = t.nodes[node].label if head.rows else NONE
            label(t, node, k)
            head.rows += 1
            leaf, planes = int(t.nodes[node].leaf), t.pools[PLANES].live
            grew = leaf == UNOPENED and not head.full
            leaf = new_leaf(t, node) if grew else leaf
            if leaf < 0:
                continue
            state = t.leaves[leaf]
            if state.serial == NONE:
                keep(t, w, leaf, X[i], k, state.stored)
            else:
                _count(t, leaf, X, i, k)
            if state.stored == t.sample.shape[1] if state.serial == NONE else state.n >= state.due:
                moved, grew = _attend(t, b, leaf), True
            if (grew or t.pools[PLANES].live != planes) and crowded(t.pools, head.memory):
                return -(i + 1)
            if moved:
                end = stop = i + 1
                break
        if stop < end:
            return stop
        block = end
    return len(X)
