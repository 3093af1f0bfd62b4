"""The shares of delta within one check: for its columns, their ordered candidates, and its arguments.

They are taken from `exact`. The certificate checker holds every level of the learner to those.
"""

from fractions import Fraction
from itertools import combinations, combinations_with_replacement, product

from . import exact
from .claims import Evidence, claim, require

MOST_ORDERED = 17  # slots: 16 bins, and missing
ARGUMENTS = {  # by whether there is a tolerance: the inequalities that a split may rest on
    False: ["real gain"],
    True: ["real gain", "McDiarmid", "its own radius", "the best column's", "the second best's"],
}


def ordered_candidates(slots: int) -> set[tuple[bool, ...]]:
    """Every division in two that keeps the bins in order, as the side of each slot. The last is missing."""
    bins, sides = range(slots - 1), (False, True)
    divisions = {(*(b > cut for b in bins), missing) for cut, missing in product(bins, sides)}
    return {division for division in divisions if len(set(division)) == 2}


def column_total(columns: int, family: str, slots: int) -> Fraction:
    """The shares of all of one column's candidates."""
    if family == "subsets":
        sets = (s for size in range(1, slots // 2 + 1) for s in combinations(range(slots), size))
        return sum((exact.candidate_share(columns, family, slots, len(s)) for s in sets), Fraction(0))
    ways = len(ordered_candidates(slots)) if family == "ordered" else 1
    return ways * exact.candidate_share(columns, family, slots, 0)


@claim(Evidence.EXHAUSTIVE)
def ordered_shares_sum(deep: bool) -> str:
    """The shares of a column's ordered candidates sum to 1: each edge with missing values on either side, and
    missing values against the rest."""
    for slots in range(2, MOST_ORDERED + 1):
        total = column_total(1, "ordered", slots)
        require(total == 1, f"with {slots} slots they sum to {total}")
    return f"every candidate listed, for each of the 2 to {MOST_ORDERED} slots that a column can have"


@claim(Evidence.EXHAUSTIVE)
def column_shares_sum(deep: bool) -> str:
    """The shares of all candidates of all a round's columns sum to 1, whatever their families."""
    kinds = [("single", 5), ("ordered", 2), ("ordered", MOST_ORDERED), ("subsets", 4), ("subsets", 7)]
    widths = range(1, 9 if deep else 5)
    rounds = [columns for width in widths for columns in combinations_with_replacement(kinds, width)]
    for columns in rounds:
        total = sum(column_total(len(columns), *kind) for kind in columns)
        require(total == 1, f"for the columns {columns} they sum to {total}")
    return f"{len(rounds):,} mixes of up to {widths[-1]} columns"


@claim(Evidence.EXHAUSTIVE)
def argument_shares_sum(deep: bool) -> str:
    """The shares of the arguments in use, one or with a tolerance five, sum to that of their check."""
    places = list(product(range(100 if deep else 20), repeat=2))
    for (i, j), (near_best, arguments) in product(places, ARGUMENTS.items()):
        whole = Fraction(64 * 12, (i + 64) * (i + 65) * (j + 12) * (j + 13))
        total = len(arguments) * exact.check_share(i, j, near_best)
        require(total == whole, f"at check {j} of round {i} they sum to {total / whole} of its share")
    return f"{len(places):,} rounds and checks, with and without a tolerance"
