"""Rounds and checks under whichever rule a tree has: `table1` or `certified`."""

from ..jit.compilation import helper, kernel
from . import certified, table1
from .dependence import EVIDENCE, begin_swap_test, dependent
from .layout import CERTIFIED, NONE, WAITING, Record, Tree, Workspace
from .proposals import blank_proposal


@helper
def start_round(tree: Tree, leaf: int) -> None:
    """Give a leaf whose candidates are now fixed the next share of delta."""
    head, state = tree.head[0], tree.leaves[leaf]
    state.round_id, state.check, state.due = head.rounds, 0, 1
    head.rounds += 1
    if head.rule == CERTIFIED:
        certified.begin(state)


@helper
def evaluate_split(tree: Tree, workspace: Workspace, leaf: int) -> Record:
    """The leaf's best split, with the reason to make it, if there is one."""
    split = blank_proposal(tree, workspace, leaf)
    if tree.head[0].rule == CERTIFIED:
        certified.test(tree, workspace, leaf, split)
    else:
        table1.test(tree, workspace, split)
    return split


@helper
def check(tree: Tree, workspace: Workspace, leaf: int) -> Record:
    """Evaluate a leaf that is due, and set when it is due next."""
    head, state = tree.head[0], tree.leaves[leaf]
    if head.rule == CERTIFIED:
        certified.catch_up(state)
    split = evaluate_split(tree, workspace, leaf)
    if head.rule == CERTIFIED:
        if (
            split.reason != WAITING
            and state.swap_id == NONE
            and dependent(state, tree.label_counts[leaf], EVIDENCE)
        ):
            begin_swap_test(tree, leaf)
            split.reason = WAITING
        certified.schedule(state, split)
    else:
        table1.schedule(head, state, split)
    return split


@kernel
def preview(tree: Tree, workspace: Workspace, leaf: int) -> None:
    """Leave in `Workspace.split` what a check of the leaf would find now, and decide nothing."""
    evaluate_split(tree, workspace, leaf)
