"""Exact levels and shares of the two tests for rows in time order: the swap test and the drift alarm."""

import math
from collections import defaultdict
from fractions import Fraction
from itertools import product

from ..bounds import generated
from . import exact
from .claims import Evidence, claim, require
from .enumerated import LEVELS


def passing_chance(stake: float, nats: float, pairs: int) -> Fraction:
    """The exact chance that fair votes ever take the wealth above exp(nats), within so many pairs."""
    paths, chance = {0: 1}, Fraction(0)  # that have not passed, by the votes won
    for n in range(1, pairs + 1):
        longer = defaultdict(int)
        for (won, count), vote in product(paths.items(), (0, 1)):
            longer[won + vote] += count
        paths = {won: c for won, c in longer.items() if -generated.wealth_nats(won, n - won, stake) <= nats}
        chance += Fraction(sum(longer.values()) - sum(paths.values()), 2**n)
    return chance


@claim(Evidence.EXHAUSTIVE, ["wealth_nats"])
def swap_level(deep: bool) -> str:
    """Fair votes pass at one stake with probability at most alpha, even if it is checked after every pair."""
    pairs, worst = (1000 if deep else 150), Fraction(0)
    for stake, alpha in product(exact.STAKES, LEVELS):
        share = passing_chance(float(stake), -math.log(alpha), pairs) / Fraction(alpha)
        require(share <= 1, f"at the stake {stake}, the level is {float(share):.3g} alpha")
        worst = max(worst, share)
    return f"all sequences of {pairs} votes, at {len(LEVELS)} levels; the largest is {float(worst):.3f} alpha"


@claim(Evidence.EXHAUSTIVE)
def swap_and_alarm_shares(deep: bool) -> str:
    """The shares of all swap tests, columns and stakes sum to less than 1. So do those of all epochs,
    nodes and windows. The certificate checker holds the learner to these shares."""
    n = 60 if deep else 24
    swaps = sum(exact.swap_share(i, 1 + i % 5) * (1 + i % 5) * len(exact.STAKES) for i in range(n**2))
    places = product(range(n), repeat=3)
    alarms = sum(exact.alarm_share(e, j, d) * 2**d * len(exact.WINDOWS) for e, j, d in places)
    require(max(swaps, alarms) < 1, f"they sum to {float(swaps):.3g} and {float(alarms):.3g}")
    return f"the first {n**2} swap tests, and {n} epochs, windows and depths"
