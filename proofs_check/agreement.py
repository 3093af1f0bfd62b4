"""Claims that the compiled learners agree with their references, and the streams that put them to the test.

A *stream* is made to be awkward: a concept that needs a deep tree, copied columns whose gains tie
exactly, missing values, and values and classes that arrive late.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from hypothesis import HealthCheck, Phase, given, reject, settings
from hypothesis import strategies as st

from ..bounds import K, N, from_sensitivity
from .claims import Evidence, claim, require
from .lockstep import PROBABILITY, Lockstep
from .reference.dtfs import TooClose
from .twins import DTFSTwins, TreeTwins, depth

Array = np.ndarray
GRID = 840  # the mean of up to 8 multiples of this is a whole number, so ties between edges are exact
CLASSES = 4
OWN_RULE = from_sensitivity("own", (K + 2) / (8 * N))
RULES = {"hoeffding": "hoeffding", "own": OWN_RULE, "sharp": "sharp", "paper": "paper"}
CERTIFIED: list[dict[str, Any]] = [  # settings of the default learner
    {},
    {"criterion": "gain"},
    {"classes": range(CLASSES)},
    {"tolerance": 0.6},
    {"tolerance": 0.4, "classes": range(CLASSES)},
    {"tolerance": 3.0, "classes": range(CLASSES), "criterion": "gain"},
]


@dataclass(frozen=True)
class Stream:
    """For each column, `kinds` has "category", "integer", "grid" or "real", and `values` how many it has."""

    kinds: Sequence[str]
    values: Sequence[int]
    classes: int
    noise: float
    missing: float
    late: float  # the share of the stream that lacks the last class and each column's last value
    copied: bool  # whether the last column repeats the first
    seed: int
    drift: int = 0  # how many times the values of every second column move up by 1

    @property
    def categorical(self) -> list[bool]:
        return [kind == "category" for kind in self.kinds]

    def draw(self, rows: int) -> tuple[Array, Array]:
        rng, values, early = np.random.default_rng(self.seed), np.array(self.values), int(self.late * rows)
        codes = rng.integers(values, size=(rows, len(values)))
        codes[:early] %= values - 1
        # A decision list: each column settles the class of some rows, and leaves the rest to the next.
        y = np.full(rows, len(values))
        for a in rng.permutation(len(values)):
            y = np.where((y == len(values)) & (codes[:, a] % 3 == 1), rng.integers(len(values)), y)
        y = np.where(rng.random(rows) < self.noise, rng.integers(self.classes, size=rows), y % self.classes)
        y[:early] %= max(self.classes - 1, 2)
        kinds = np.array(self.kinds)
        X = np.where(kinds == "grid", GRID, 1) * codes + (kinds == "real") * rng.normal(0, 0.3, codes.shape)
        X[:, 1::2] += np.arange(rows)[:, None] * (self.drift + 1) // rows
        gone = (rng.random(X.shape) < self.missing) & (rng.random(len(values)) < 0.7)
        gone[:early] = rng.random(len(values)) < self.missing  # some columns start empty
        X[gone] = np.nan
        X[(rng.random(X.shape) < self.missing / 10) & (kinds != "category")] = rng.choice([-np.inf, np.inf])
        if self.copied and self.kinds[0] == self.kinds[-1]:
            X[:, -1] = X[:, 0]
        return X, y


@st.composite
def streams(
    draw: st.DrawFn, kinds: Sequence[str] = ("category",), values: Sequence[int] = (3, 2, 4, 5)
) -> Stream:
    columns = draw(st.sampled_from([4, 5, 3, 2, 1]))
    return Stream(
        kinds=draw(st.tuples(*[st.sampled_from(kinds)] * columns)),
        values=draw(st.tuples(*[st.sampled_from(values)] * columns)),
        classes=draw(st.sampled_from([3, 2, CLASSES])),
        noise=draw(st.sampled_from([0.1, 0.0, 0.4, 1.0])),
        missing=draw(st.sampled_from([0.0, 0.05, 0.3])),
        late=draw(st.sampled_from([0.0, 0.05, 0.4])),
        copied=draw(st.booleans()),
        seed=draw(st.integers(0, 2**32)),
    )


def loose_settings(rule: str, criterion: str, tolerant: bool) -> st.SearchStrategy[dict[str, Any]]:
    """Settings under which a few hundred examples grow a tree. Delta nears 1 as the bound gets wider."""
    deltas = {"sharp": [0.9, 0.97], "paper": [0.99, 0.97]}.get(rule, [0.5, 0.2, 0.9])
    if criterion == "gain":
        deltas = {"sharp": [0.995, 0.999], "paper": [0.9999, 0.99999]}.get(rule, deltas)
    taus = [5.0, 2.0 if criterion == "gini" else 8.0] if rule == "certified" else [0.15, 0.08, 0.4]
    classes = (
        [range(CLASSES)]
        if (rule, criterion, tolerant) == ("certified", "gain", True)
        else [(), range(CLASSES)]
    )
    choices = {
        "rule": [RULES.get(rule, rule)],
        "criterion": [criterion],
        "delta": deltas,
        "tolerance": taus if tolerant else [None],
        "classes": classes,
    }
    return st.fixed_dictionaries({name: st.sampled_from(values) for name, values in choices.items()})


def _search(examples: int) -> settings:
    return settings(
        max_examples=examples,
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=[HealthCheck.too_slow, HealthCheck.filter_too_much],
        phases=[Phase.generate],  # a failure names the first split that differs, and shrinking is slow
    )


def _compare(
    make: Callable[..., Any], cases: st.SearchStrategy[Any], rows: int, examples: int
) -> Counter[str]:
    """Run twins on streams that Hypothesis makes and cuts into batches. Returns what was exercised."""
    tally: Counter[str] = Counter()

    @_search(examples)
    @given(cases, st.sets(st.integers(1, rows - 1), max_size=5))
    def agree(case: tuple[Stream, dict[str, Any]], cuts: set[int]) -> None:
        stream, chosen = case
        twins, (X, y) = make(stream, chosen), stream.draw(rows)
        try:
            for start, stop in pairwise([0, *sorted(cuts), rows]):
                twins.learn(X[start:stop], y[start:stop])
        except TooClose:
            reject()
        tally.update(["streams", *["splits"] * len(twins.splits), *(split.reason for split in twins.splits)])
        tally["depth"] = max(tally["depth"], depth(twins.core))

    agree()  # pyright: ignore[reportCallIssue]
    return tally


def compare_trees(chosen: st.SearchStrategy[dict[str, Any]], rows: int, examples: int) -> Counter[str]:
    """Raises `Failed` unless the McDiarmid tree and Table 1 agree."""
    cases = st.tuples(streams(), chosen)
    return _compare(lambda stream, own: TreeTwins(len(stream.kinds), **own), cases, rows, examples)


def compare_dtfs(chosen: st.SearchStrategy[dict[str, Any]], rows: int, examples: int) -> Counter[str]:
    """Raises `Failed` unless DTFS and its reference agree."""
    sized = st.builds(lambda own, s: own | {"s": s}, chosen, st.sampled_from([8, 5, 3, 2]))
    cases = st.tuples(streams(("grid", "real", "category")), sized)
    return _compare(lambda stream, own: DTFSTwins(stream.categorical, **own), cases, rows, examples)


def run_in_lockstep(
    stream: Stream, rows: int, chosen: dict[str, Any], cuts: Iterable[int] = (), arrival: int = 0
) -> Lockstep:
    """Raises `Failed` unless the default learner and its specification agree on a stream.

    Its last column, unless it is the only one, first appears after `arrival` rows.
    """
    (X, y), early = stream.draw(rows), max(len(stream.kinds) - 1, 1)
    pair = Lockstep(stream.categorical, **chosen)
    for start, stop in pairwise(sorted({0, *cuts, arrival, rows})):
        pair.learn(X[start:stop, : early if start < arrival else None], y[start:stop])
    return pair


def compare_default(rows: int, examples: int) -> list[Lockstep]:
    """`run_in_lockstep` on streams, settings and batches that Hypothesis chooses."""
    pairs: list[Lockstep] = []

    @_search(examples)
    @given(
        streams(("real", "category", "integer"), (2, 3, 4, 9, 16)),
        st.sampled_from([0, 2, 20]),
        st.builds(dict.__or__, st.sampled_from(CERTIFIED), st.sampled_from([{"delta": 0.5}, {}])),
        st.sets(st.integers(1, rows - 1), min_size=2, max_size=8),
        st.sampled_from([0, 10, rows // 4]),
    )
    def agree(stream: Stream, drift: int, chosen: dict[str, Any], cuts: set[int], arrival: int) -> None:
        with suppress(TooClose):
            pairs.append(run_in_lockstep(replace(stream, drift=drift), rows, chosen, cuts, arrival))

    agree()  # pyright: ignore[reportCallIssue]
    return pairs


def _report(tallies: list[Counter[str]], reasons: Sequence[str]) -> str:
    total, deepest = sum(tallies, Counter[str]()), max(tally["depth"] for tally in tallies)
    require(deepest >= 3 and all(total[reason] for reason in reasons), f"too little was exercised: {total}")
    kinds = ", ".join(f"{total[reason]:,} by {reason}" for reason in reasons)
    return f"Hypothesis: {total['streams']:,} streams, trees up to {deepest} deep, splits: {kinds}"


def _any_rule(rules: Sequence[str], criterion: str) -> st.SearchStrategy[dict[str, Any]]:
    return st.one_of(
        *(loose_settings(rule, criterion, tolerant) for rule in rules for tolerant in (True, False))
    )


@claim(Evidence.SEARCHED)
def core_is_the_specification(deep: bool) -> str:
    """With the certified rule and Bayes leaves, the compiled tree makes the same splits at the same examples
    as a plain Python specification, and nearly the same probabilities, however the stream is cut."""
    sizes = [(150, 500), (1500, 300), (10_000, 40)] if deep else [(150, 60), (1200, 50), (6000, 6)]
    pairs = [pair for rows, examples in sizes for pair in compare_default(rows, examples)]
    total, deepest = sum((pair.tally for pair in pairs), Counter[str]()), max(pair.depth for pair in pairs)
    events = "splits at a threshold", "splits by a set", "splits of a 0/1 column", "restarts"
    require(deepest >= 3 and all(total[event] for event in events), f"too little was exercised: {total}")
    return (
        f"Hypothesis: {len(pairs):,} streams, trees up to {deepest} deep, "
        + "".join(f"{total[event]:,} {event}, " for event in events)
        + f"probabilities within {max(pair.error for pair in pairs):.1g} (allowed: {PROBABILITY})"
    )


@claim(Evidence.SEARCHED)
def core_is_table_1(deep: bool) -> str:
    """On categorical columns, the compiled tree makes the same splits at the same examples as an exact
    transcription of Table 1, however the stream is cut into batches."""
    rows, examples = (600, 300) if deep else (250, 20)
    tallies = [
        compare_trees(_any_rule([*RULES], criterion), rows, examples) for criterion in ("gini", "gain")
    ]
    return _report(tallies, ["gap", "tie-break"])


@claim(Evidence.SEARCHED)
def core_is_dtfs(deep: bool) -> str:
    """The compiled DTFS makes the same splits at the same examples as an exact reference, as published and
    with a rule. As published, it also makes the same predictions."""
    examples = 150 if deep else 8
    tallies = [compare_dtfs(st.just({"rule": None}), 300, 2 * examples)]
    for criterion in "gini", "gain":
        tallies.append(compare_dtfs(_any_rule([*RULES], criterion), 400, examples))
        tallies.append(compare_dtfs(_any_rule(["certified"], criterion), 1500, examples // 2))
    return _report(tallies, ["gain ratio", "gap", "tie-break", "real gain"])
