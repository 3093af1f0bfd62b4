"""Claims that the compiled learners agree with their references."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import pairwise
from typing import Any

from hypothesis import HealthCheck, Phase, given, reject, settings
from hypothesis import strategies as st

from ..bounds import K, N, from_sensitivity
from .claims import Evidence, claim, require
from .lockstep import PROBABILITY, Lockstep
from .reference.dtfs import TooClose
from .streams import CLASSES, Stream, in_time_order, streams
from .twins import DTFSTwins, TreeTwins, depth

_own_rule = cache(partial(from_sensitivity, "own", (K + 2) / (8 * N)))
OWN_RULE = _own_rule("gini")
RULES = "hoeffding", "own", "sharp", "paper"
CERTIFIED: list[dict[str, Any]] = [  # settings of the default learner
    {},
    {"criterion": "gain"},
    {"classes": range(CLASSES)},
    {"tolerance": 0.6},
    {"tolerance": 0.4, "classes": range(CLASSES)},
    {"tolerance": 3.0, "classes": range(CLASSES), "criterion": "gain"},
]
# Only some of the few long streams that are drawn raise an alarm, and this one does.
FLIPPING = Stream(("real", "category"), (3, 3), 3, 0.1, 0.0, 0.0, False, seed=3, flips=(0.8,))


def rule_for(name: str, criterion: str) -> Any:
    """The rule of this name, for trees with this criterion."""
    return _own_rule(criterion) if name == "own" else name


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
        "rule": [rule_for(rule, criterion)],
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
        tally["swap test"] += sum(made.swap_id is not None for made in twins.core.certificates())
        tally["depth"] = max(tally["depth"], depth(twins.core))

    agree()  # pyright: ignore[reportCallIssue]
    return tally


def compare_trees(chosen: st.SearchStrategy[dict[str, Any]], rows: int, examples: int) -> Counter[str]:
    """Raises `Failed` unless the McDiarmid tree and Table 1 agree."""
    cases = st.tuples(streams(), chosen)
    return _compare(lambda stream, own: TreeTwins(len(stream.kinds), **own), cases, rows, examples)


def compare_dtfs(
    chosen: st.SearchStrategy[dict[str, Any]], rows: int, examples: int, ordered: bool = False
) -> Counter[str]:
    """Raises `Failed` unless DTFS and its reference agree."""
    sized = st.builds(lambda own, s: own | {"s": s}, chosen, st.sampled_from([8, 5, 3, 2]))
    mixed = streams(("grid", "real", "category"))
    cases = st.tuples(in_time_order(mixed) if ordered else mixed, sized)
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


def compare_default(source: st.SearchStrategy[Stream], rows: int, examples: int) -> list[Lockstep]:
    """`run_in_lockstep` on streams, settings and batches that Hypothesis chooses."""
    pairs: list[Lockstep] = []

    @_search(examples)
    @given(
        source,
        st.sampled_from(["bayes", "recent"]),
        st.builds(dict.__or__, st.sampled_from(CERTIFIED), st.sampled_from([{"delta": 0.5}, {}])),
        st.sets(st.integers(1, rows - 1), min_size=2, max_size=8),
        st.sampled_from([0, 10, rows // 4]),
    )
    def agree(stream: Stream, leaves: str, chosen: dict[str, Any], cuts: set[int], arrival: int) -> None:
        pairs.append(run_in_lockstep(stream, rows, chosen | {"leaves": leaves}, cuts, arrival))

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
    """With the certified rule and Bayes leaves, the compiled tree makes the same splits and raises the same
    alarms at the same examples as a plain Python specification, and gives nearly the same probabilities,
    however the stream is cut."""
    mixed = streams(("real", "category", "integer"), (2, 3, 4, 9, 16))
    rising = st.builds(replace, mixed, drift=st.sampled_from([0, 2, 20]))
    narrow = streams(("real", "category", "integer"), (3, 2, 4), widths=(2, 3))
    plan = [  # streams, their rows, and how many of them: quick, and deep
        (rising, 150, 40, 500),
        (rising, 1200, 20, 300),
        (rising, 10_000, 0, 30),
        (in_time_order(mixed), 600, 20, 300),
        (in_time_order(narrow, flips=(0.6,)), 4500, 4, 60),
        (in_time_order(narrow, flips=(0.3, 0.7)), 15_000, 0, 20),
    ]
    pairs = [pair for source, rows, *n in plan if n[deep] for pair in compare_default(source, rows, n[deep])]
    pairs.append(run_in_lockstep(FLIPPING, 3300, {}, cuts=[2700]))
    total, deepest = sum((pair.tally for pair in pairs), Counter[str]()), max(pair.depth for pair in pairs)
    events = "splits at a threshold", "splits by a set", "splits of a 0/1 column", "restarts"
    events += "swap tests passed", "alarms", "combined predictions"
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
        tallies.append(compare_dtfs(_any_rule(["certified"], criterion), 800, examples // 2, ordered=True))
    return _report(tallies, ["gain ratio", "gap", "tie-break", "real gain", "swap test"])
