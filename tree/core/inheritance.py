"""What a new round takes over from the one before: its sample, its candidates, and counts to predict with.

`Workspace` must describe the split that was just made, unless the branch is WHOLE.
"""

from ..jit.compilation import helper, inline
from .binning import draw_edges
from .histogram import add_dense, add_sparse, fill_missing, find_present, has_sparse, keep_row
from .layout import BINS, CERTIFIED, FLAG, NONE, SAMPLE, WIDE, Array, Tree, Workspace
from .pools import histogram_for, new_statistics
from .routing import step

INHERITED = 300.0  # the most examples of a class that a leaf's priors are worth
REPLAYED = 0.5  # the worth of a row of the sample, which the inherited counts also hold
KEPT_GRADIENTS = 0.15  # of their running sum, so that a new leaf's weights can move again
WHOLE = NONE  # in place of a branch: all of the old leaf


@inline
def _fix_candidates(tree: Tree, workspace: Workspace, old: int, new: int, branch: int) -> None:
    side = workspace.side
    for a in range(tree.head[0].columns):
        column, cut = tree.columns[a], branch != WHOLE and a == workspace.split[0].feature
        if column.categorical and tree.head[0].rule != CERTIFIED and (cut or tree.n_slots[old, a] == NONE):
            tree.n_slots[new, a] = NONE  # Table 1 removes the attribute below its split
        elif column.state == WIDE and column.categorical:
            tree.n_slots[new, a] = column.seen
        elif column.state == WIDE:
            first, last = 0, int(tree.n_slots[old, a])
            while cut and first <= last and side[first] != branch:
                first += 1
            while cut and first <= last and side[last] != branch:
                last -= 1
            tree.n_slots[new, a] = draw_edges(tree, workspace.keys, old, new, a, first, last)


@inline
def _restrict(tree: Tree, workspace: Workspace, priors: Array, mass: float, branch: int) -> None:
    """Keep only the slots of the split's column that go to this branch."""
    split, side = workspace.split[0], workspace.side
    column = tree.columns[split.feature]
    if column.state == FLAG:
        priors[column.offset] = mass * (side[1] == branch)
        return
    cells, kept = priors[column.offset : column.offset + column.width], 0.0
    for slot in range(len(cells)):
        cells[slot] *= (
            side[split.slots - 1 if slot == len(cells) - 1 else min(slot, split.slots - 2)] == branch
        )
        kept += cells[slot]
    for slot in range(len(cells)):
        cells[slot] *= mass / kept if kept else 1.0


@inline
def _rebin(tree: Tree, old: int, new: int, a: int, priors: Array, source: Array) -> None:
    """Spread each old bin evenly over the new bins that it overlaps."""
    column, first, bins = tree.columns[a], 0, tree.n_slots[old, a] + 1
    target = priors[column.offset : column.offset + BINS]
    tops, edges = tree.edges[old, column.edge :], tree.edges[new, column.edge :]
    for slot in range(bins):
        source[slot], target[slot] = target[slot], 0.0
    for slot in range(bins):
        last = first
        while edges[last] < tops[slot]:
            last += 1
        for overlap in range(first, last + 1):
            target[overlap] += source[slot] / (last + 1 - first)
        first = last + 1 if edges[last] == tops[slot] else last


@helper
def _copy_priors(
    tree: Tree, workspace: Workspace, old: int, new: int, branch: int, k: int, share: float
) -> None:
    """Class k's counts and priors in the old leaf, scaled down and fitted to the new branch and edges."""
    head, h = tree.head[0], tree.histogram_of[old, k]
    counts, inherited = tree.histograms[h], tree.priors[h]
    whole = counts[0] + inherited[0]
    if share * whole < 0.5:
        return
    priors, mass = tree.priors[histogram_for(tree, new, k)], min(share * whole, INHERITED)
    scale = mass / whole
    for cell in range(head.cells):
        priors[cell] = (counts[cell] + inherited[cell]) * scale
    if branch != WHOLE:
        _restrict(tree, workspace, priors, mass, branch)
    for a in range(head.columns if head.edges else 0):
        if tree.columns[a].state == WIDE and not tree.columns[a].categorical:
            _rebin(tree, old, new, a, priors, workspace.keys[0])


@inline
def _start_priors(tree: Tree, workspace: Workspace, old: int, new: int, branch: int) -> None:
    head, merged, shares = tree.head[0], workspace.merged, workspace.left
    shares[:] = 1.0 if branch == WHOLE else merged[-1, branch] / tree.leaves[old].n
    for j in range(0 if branch == WHOLE else workspace.counted[0].classes):
        shares[workspace.classes[j]] = merged[j, branch] / (merged[j, 0] + merged[j, 1])
    fill_missing(tree, old, tree.histograms)
    fill_missing(tree, old, tree.priors)
    for k in range(head.classes):
        if tree.histogram_of[old, k] != NONE:
            _copy_priors(tree, workspace, old, new, branch, k, shares[k])
    for j in range(tree.leaves[new].sampled):
        row, listed = tree.sample[new, j], workspace.ranked
        priors = tree.priors[histogram_for(tree, new, tree.sample_classes[new, j])]
        add_dense(tree, new, priors, row, REPLAYED, False)
        if has_sparse(tree):
            add_sparse(
                tree, new, priors, row, listed[: find_present(tree, row, listed[:0], listed)], REPLAYED
            )
    for a in range(tree.weights.shape[1]):
        tree.weights[new, a] = tree.weights[old, a]
    tree.leaves[new].sparse_weight = tree.leaves[old].sparse_weight
    tree.leaves[new].gradients = tree.leaves[old].gradients * KEPT_GRADIENTS


@helper
def inherit_leaf(tree: Tree, workspace: Workspace, old: int, node: int, branch: int) -> int:
    """Statistics for `node`, with new candidates, that take over one branch of an old leaf or all of it."""
    parent, sampled, new = tree.leaves[old].node, tree.leaves[old].sampled, new_statistics(tree, node)
    for age in range(min(sampled, SAMPLE), 0, -1):
        place = (sampled - age) % SAMPLE
        row = tree.sample[old, place]
        if branch == WHOLE or step(tree.nodes, tree.routes, tree.values, parent, row) == node:
            keep_row(tree, new, row, tree.sample_classes[old, place])
    _fix_candidates(tree, workspace, old, new, branch)
    if tree.head[0].bayes:
        _start_priors(tree, workspace, old, new, branch)
    return new
