"""Noticing that a column's values turn over: which codes are in use, and when to call `state.eviction`.

Only a *crowded* column is followed, one that has used more than CROWDED codes. Time is its own `clock`,
which counts its values. A *miss* is a value that found no code. Among independent rows, new values only get
rarer, so misses that come faster than new values came while codes were left show that the column has changed.
"""

from ..jit.compilation import helper, inline
from .histogram import has_sparse, list_present
from .layout import Scratch, Tree, Vector

CROWDED = 4096  # codes
ALLOWANCE, EXCESS = 1.5, 256  # misses may come this many times faster, and be this many ahead of that


@inline
def _note(tree: Tree, a: int, x: float) -> None:
    column, state = tree.columns[a], tree.turnover[a]
    if column.top < CROWDED or x != x:
        return
    state.clock += 1
    cell = column.offset + int(x)
    if x == tree.head[0].codes - 1:
        if not state.pace:
            state.pace = (state.freed or CROWDED) / max(state.clock - state.since, 1)
        allowed = ALLOWANCE * state.pace * (state.clock - tree.last_met[0, cell])
        state.excess = max(state.excess - allowed, min(state.excess, 0.0)) + 1
        state.misses += 1
        # Where nearly every value was new, none can come faster. So look whenever the misses have doubled.
        doubled = state.misses >= 2 * CROWDED and not state.misses & (state.misses - 1)
        if tree.head[0].ordered and (state.excess > EXCESS or doubled):
            state.due = tree.head[0].eviction_due = tree.head[0].out_of_capacity = True
    tree.last_met[0, cell] = state.clock


@helper
def note_codes(tree: Tree, scratch: Scratch, row: Vector) -> None:
    """Note a row's values in the crowded columns."""
    for a in tree.wide_columns[tree.head[0].numeric : tree.head[0].wide]:
        _note(tree, a, float(row[a]))
    for a in scratch.present[: list_present(tree, scratch, row) if has_sparse(tree) else 0]:
        if tree.columns[a].categorical:
            _note(tree, a, float(row[a]))
