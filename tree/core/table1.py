"""The split test of the paper's Table 1, with any bound for epsilon."""

import math

from ..jit.addresses import call_bound, call_term
from ..jit.compilation import inline
from .compiled_bounds import step_gain, step_gini
from .layout import BY_GAP, BY_TIE_BREAK, NONE, ROUNDING, Record, Tree, Workspace
from .proposals import best_column, name_rival
from .splitting import FOUND


@inline
def _epsilon(head: Record, n: int) -> float:
    return call_bound(head.epsilon, n, head.delta, max(head.classes, 2))


@inline
def test(tree: Tree, workspace: Workspace, split: Record) -> None:
    """Split if the best attribute leads the second by more than epsilon, or epsilon is below tau.

    Rests on the claim paper-constants or sharp-constants. Each covers one test of one pair of attributes,
    and no tie-break. The claim core-is-table-1 holds this code to the table.
    """
    head = tree.head[0]
    split.nats, split.threshold = -math.log(head.delta), _epsilon(head, split.n)
    split.feature = best_column(workspace, FOUND, NONE)
    if split.feature == NONE:
        return
    name_rival(workspace, split, FOUND)
    split.gain = workspace.gains[FOUND, split.feature]
    split.statistic = split.gain - split.rival_gain
    if split.statistic - ROUNDING > split.threshold:
        split.reason = BY_GAP
    elif split.threshold < head.tolerance:
        split.reason = BY_TIE_BREAK


@inline
def _step(head: Record, n: float) -> float:
    """The most that one more example raises n times the impurity. `docs/bounds.md` proves it for any term."""
    if head.term:
        return (n + 1) * (2 * call_term(head.term, 1 / (n + 1)) + call_term(head.term, n / (n + 1)))
    return step_gain(n) if head.entropy else step_gini(n)


@inline
def _must_fail(head: Record, split: Record, more: int) -> bool:
    """Whether the test must fail on each of the next `more` examples, whatever they are.

    One example widens N times the gap by at most a step. Epsilon rises and then falls, so over a
    range it is least at one end.
    """
    n = split.n + more
    step = _step(head, float(n))
    least, gap = min(split.threshold, _epsilon(head, n)), split.statistic + 2 * ROUNDING
    return max(gap, (split.n * gap + more * step) / n) <= least and not least < head.tolerance


@inline
def schedule(head: Record, state: Record, split: Record) -> None:
    """The table tests after every example. Skipping the tests that cannot pass changes no decision."""
    pace = max(_step(head, 2.0 * split.n), 1e-4) if head.term else 2.0
    more = int(split.n * (split.threshold - split.statistic) / pace) if split.threshold < pace else split.n
    while more > 0 and not _must_fail(head, split, more):
        more //= 2
    # Stopping at the leaf's patience keeps its restarts where they would be with no skipping.
    state.due = max(min(state.n + more + 1, state.patience), state.n + 1)
