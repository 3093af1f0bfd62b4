"""Signs that the order of the rows matters. From here on a row is a list of numbers, with NaN for missing."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from math import isnan

FIRST, LONGEST_GAP = 128, 61  # the gap between looks grows by one for each FIRST rows, up to LONGEST_GAP
FADING = 0.999  # of a running sum, at each look
WAKE_AT = 20  # squared standard errors that wake the experts
RECENT_LOOKS = 32  # looks that fix the pivots, and that count as lately
ONE_WAY, SLACK = 16, 0.3  # a sorted column goes one way ONE_WAY times as often as the other, and SLACK more
TICKING = 0.9  # a clock moves at over this share of the looks,
STEADY = 0.1  # and its mean is this close to the middle of its range


@dataclass
class Trend:
    """Of one column."""

    last: float = 0
    rises: float = 0
    falls: float = 0
    mean: float = 0
    pivot: float = 0  # the mean of its first values

    @property
    def direction(self) -> int:
        return (self.rises > ONE_WAY * self.falls + SLACK) - (self.falls > ONE_WAY * self.rises + SLACK)

    def is_clock(self, looks: int) -> bool:
        ticks = self.rises + self.falls > TICKING * (1 - FADING**looks) / (1 - FADING)
        off_middle = abs(self.mean - (self.pivot + self.last) / 2)
        return ticks and off_middle < STEADY * abs(self.last - self.pivot)


@dataclass
class Sign:
    """A fading sum whose terms have mean 0 if the rows are shuffled."""

    total: float = 0
    variance: float = 0

    def add(self, term: float, variance: float) -> None:
        self.total, self.variance = FADING * self.total + term, FADING * self.variance + variance

    @property
    def shows(self) -> bool:
        return self.total**2 > WAKE_AT * (self.variance + 1)


class Order:
    def __init__(self) -> None:
        self.trends: dict[int, Trend] = defaultdict(Trend)
        self.looks: Counter[int] = Counter()  # by class
        # By class and column: the share of values above the pivot, ever and lately.
        self.highs: dict[tuple[int, int], tuple[float, float]] = {}
        self.repeats, self.shifts = Sign(), Sign()
        self.previous = self.looked = self.due = 0  # the last label, the last look's, and the next look's row
        self.returned = False  # a class has come back after another, so the rows are not sorted by class
        self.matters = False

    def notice(self, row: list[float], k: int, rows: int) -> None:
        """The row after so many."""
        if rows == self.due:
            self.returned |= k != self.looked and k in self.looks
            self.looks[k] += 1
            share, shift = self.looks[k] / self.looks.total(), self._shift(row, k)
            gap = min(1 + rows // FIRST, LONGEST_GAP)
            self.looked, self.due = k, rows + gap
            self._track(row, gap / self.due)
            self.repeats.add((k == self.previous) - share, share * (1 - share))
            self.shifts.add(shift, shift**2)
            self.matters |= self.returned and (self.repeats.shows or self.shifts.shows)
        self.previous = k

    def directions(self) -> list[int]:
        """By column: 1 if it has lately been sorted upward, -1 if downward, and else 0."""
        return [trend.direction for trend in self.trends.values()]

    def sorted_by_feature(self) -> bool:
        return any(t.direction and not t.is_clock(self.looks.total()) for t in self.trends.values())

    def _track(self, row: list[float], weight: float) -> None:
        """The row stands for all until the next look, which are this share of the stream."""
        looks = self.looks.total()
        for a, x in enumerate(row):
            trend = self.trends[a]
            trend.rises = FADING * trend.rises + (looks > 1 and x > trend.last)
            trend.falls = FADING * trend.falls + (looks > 1 and x < trend.last)
            trend.last = x
            trend.mean += 0 if isnan(x) else (x - trend.mean) * weight
            if looks <= RECENT_LOOKS:
                trend.pivot = trend.mean

    def _shift(self, row: list[float], k: int) -> float:
        """How much more a row is like the latest of its class than like all of them."""
        shift, n = 0.0, self.looks[k]
        for a, x in enumerate(row):
            high, (ever, lately) = x > self.trends[a].pivot, self.highs.get((k, a), (0, 0))
            shift += (high - ever) * (lately - ever)
            self.highs[k, a] = ever + (high - ever) / n, lately + (high - lately) / min(n, RECENT_LOOKS)
        return shift
