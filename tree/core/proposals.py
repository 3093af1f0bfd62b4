"""A proposed split as a SPLIT record: filling one in, and adding it to the tree's log as a certificate.

Proposing changes nothing that the tree has learned, so looking at a leaf decides nothing.
"""

import math

from ..jit.compilation import helper, inline
from ..jit.lanes import LANES, first, greatest, indices, load, where
from .histogram import fill_missing
from .layout import COUNTS, NONE, ORDERED, ROUNDING, SPLITS, SUBSETS, WAITING, Array, Record, Tree, Workspace
from .pools import take
from .splitting import FOUND, best_candidate, count_classes, family_of, merge, score_columns, tabulate


@helper
def blank_proposal(tree: Tree, workspace: Workspace, leaf: int) -> Record:
    """Score a leaf's columns, and return a record that names none of them yet."""
    head, state, split = tree.head[0], tree.leaves[leaf], workspace.split[0]
    split.row, split.n, split.round_id, split.check = head.rows, state.n, state.round_id, state.check
    split.node, split.columns, split.reason = tree.ids[state.node], state.columns, WAITING
    split.classes, split.declared = head.classes, head.declared > 0
    split.feature = split.rival = NONE
    split.gain = split.rival_gain = split.statistic = 0.0
    split.nats = split.threshold = split.shortfall = math.nan
    split.widest, split.rival_branches = 2, 0
    split.swap_id, split.won, split.lost = state.swap_id, 0, 0
    count_classes(tree, workspace, leaf)
    fill_missing(tree, leaf, tree.histograms)
    if workspace.counted[0].classes > 1:
        score_columns(tree, workspace, leaf)
    else:
        workspace.gains[:, : state.columns] = -math.inf
    for fixed in tree.n_slots[leaf, : head.columns if head.dtfs else 0]:
        split.widest = max(split.widest, fixed)
    return split


@helper
def best_column(workspace: Workspace, row: int, besides: int) -> int:
    """The first column with the highest gain in a row of `Workspace.gains`, or NONE."""
    gains, columns, top = workspace.gains[row], workspace.split[0].columns, -math.inf
    for a in range(0, columns, LANES):
        eligible = (indices() < columns - a) & (indices() != besides - a)
        top = max(top, greatest(where(eligible, load(gains, a, columns - a), -math.inf)))
    for a in range(0, columns if top > -math.inf else 0, LANES):
        lane = first((load(gains, a, columns - a) >= top - ROUNDING) & (indices() != besides - a))
        if lane < LANES:
            return a + lane
    return NONE


@inline
def name_rival(workspace: Workspace, split: Record, row: int) -> None:
    split.rival = best_column(workspace, row, split.feature)
    split.rival_gain = 0.0 if split.rival == NONE else workspace.gains[row, split.rival]


@helper
def _best_table(tree: Tree, workspace: Workspace, leaf: int, a: int) -> int:
    """Put the table of a column's best candidate in `Workspace.merged`. Returns its number of branches."""
    branches, (family, slots) = best_candidate(tree, workspace, leaf, a), family_of(tree, leaf, a)
    if family == ORDERED:
        tabulate(tree, workspace, leaf, a, slots)
    if branches:
        merge(workspace, slots, branches)
    return branches


@helper
def propose(tree: Tree, workspace: Workspace, leaf: int, split: Record, a: int) -> None:
    """Describe a column's best candidate, and leave its sides and table in the workspace."""
    split.feature, split.branches = a, _best_table(tree, workspace, leaf, a)
    split.gain, split.subset = workspace.gains[FOUND, a], 0
    split.family, split.slots = family_of(tree, leaf, a)
    for slot in range(split.slots if split.family == SUBSETS else 0):
        split.subset += workspace.side[slot] == 0


@helper
def _log_table(tree: Tree, workspace: Workspace, table: Array, rows: int, skip_empty: bool) -> int:
    kept = 0
    for v in range(rows):
        if not skip_empty or table[-1, v]:
            start, kept = take(tree, COUNTS, tree.head[0].classes), kept + 1
            for j in range(workspace.counted[0].classes):
                tree.counts[start + workspace.classes[j]] = table[j, v]
    return kept


@helper
def log_split(tree: Tree, workspace: Workspace, leaf: int, split: Record) -> None:
    """Keep a proposal as a certificate. Afterwards the workspace holds its sides and table."""
    split.at, a = tree.pools[COUNTS].used, split.rival
    if a != NONE:
        branches, slots = _best_table(tree, workspace, leaf, a), family_of(tree, leaf, a)[1]
        if branches and split.rival_gain <= workspace.gains[FOUND, a] + ROUNDING:
            split.rival_branches = _log_table(tree, workspace, workspace.merged, branches, False)
        else:  # the rival's gain is bounded by that of one branch a slot
            split.rival_branches = _log_table(tree, workspace, workspace.table, slots, True)
    propose(tree, workspace, leaf, split, split.feature)
    _log_table(tree, workspace, workspace.merged, split.branches, False)
    tree.splits[take(tree, SPLITS, 1)] = split
