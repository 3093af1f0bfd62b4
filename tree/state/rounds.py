"""What running rounds and swap tests must give up when categories or rows are dropped, to stay valid."""

from ..core.dependence import HELD, LOST
from ..core.layout import NONE, Array


def withdraw_column(n_slots: Array, round_ids: Array, leaves: Array | slice, near_best: bool) -> None:
    """Take a column, given by its `n_slots`, out of these leaves' rounds."""
    n_slots[leaves] = NONE
    if near_best:  # a round's rivals are fixed, so it ends
        round_ids[leaves] = NONE


def drop_held_rows(votes: Array, unpaired: Array) -> None:
    """Both are by swap test. A pair that is cut short counts as lost."""
    if votes.size:
        votes[:, LOST] += unpaired[:, None]
        votes[:, HELD] = 0
