"""How good each split is, as far as the rows given to `certify` show."""

from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

from ..state.format import group
from .snapshot import Snapshot
from .spelling import counted, title


@dataclass(frozen=True)
class Quality:
    """Bounds on one split in the population, in Gini gain. All splits' hold together with chance 1 - delta.

    The *shortfall* is how far the best two-way split of any other column beats this one. Below 0, none does.
    """

    node: int
    feature: str | int
    n: int  # rows that were counted at the split, over all calls
    gain_low: float
    gain_high: float
    shortfall_low: float
    shortfall: float  # at most this
    rival: str | int | None  # the strongest other column in the latest rows; no promise is about it
    left_out: int = 0  # columns that `shortfall` does not cover: they had no value at the split's first call

    @property
    def beaten(self) -> bool:
        """Whether another column is proved to have a better split."""
        return self.shortfall_low > 0

    def __str__(self) -> str:
        low, high = Context(2, ROUND_FLOOR).create_decimal, Context(2, ROUND_CEILING).create_decimal
        if not self.n:
            return "no held-out row has been counted here"
        if self.beaten:
            verdict = f"NOT the best: beaten by {low(self.shortfall_low):f} to {high(self.shortfall):f}"
            verdict += "" if self.rival is None else f", seemingly by {title(self.rival)}"
        elif self.shortfall > 0:
            verdict = f"within {high(self.shortfall):f} of the best"
        else:
            verdict = "no other column is better"
        if self.left_out and not self.beaten:
            verdict += f", leaving out {counted(self.left_out, 'column')} that had no value at first"
        gain = f"gain {low(self.gain_low):f} to {high(self.gain_high):f}"
        return f"{gain}; {verdict} ({counted(self.n, 'held-out row')})"


def qualities(view: Snapshot) -> dict[int, Quality]:
    """By node, oldest first: the splits that existed at the latest call of `certify`, and still do."""
    held = group(view.members, "holdout")
    index = {round_: at for at, round_ in enumerate(held["round"].tolist())}
    if not index:
        return {}
    found = {}
    splits = (view.members[f"splits.{name}"].tolist() for name in ("node", "feature", "round"))
    for node, column, round_ in zip(*splits, strict=True):
        if (at := index.get(round_)) is not None:
            gain_high, loss, shortfall, lead = held["bounds"][at].tolist()
            bounds = 0 - loss, gain_high, 0 - lead, shortfall  # never -0.0
            rival = view.column_name(held["rival"].item(at))
            left_out = len(view.categorical) - held["columns"].item(at)
            found[node] = Quality(
                node, view.column_name(column), held["n"].item(at), *bounds, rival, left_out
            )
    return found
