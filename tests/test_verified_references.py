"""The compiled learners agree with their slow references, and the comparison can fail."""

import ast
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test
from mcdiarmid.bounds import BOUNDS, K, N, from_sensitivity
from mcdiarmid.proofs_check import agreement, exact, reference, registry
from mcdiarmid.proofs_check.agreement import RULES, loose_settings
from mcdiarmid.proofs_check.claims import Failed
from mcdiarmid.proofs_check.reference.dtfs import ReferenceDTFS, TooClose
from mcdiarmid.proofs_check.reference.table1 import ReferenceTree
from mcdiarmid.proofs_check.streams import CLASSES, GRID, Stream, streams
from mcdiarmid.proofs_check.twins import DTFSTwins, TreeTwins, depth
from mcdiarmid.tree.learner import Learner

CRITERIA = "gini", "gain"
both_criteria = pytest.mark.parametrize("criterion", CRITERIA)
with_and_without_tau = pytest.mark.parametrize("tolerant", [False, True], ids=["no tau", "tau"])
LOOSE = [
    ("hoeffding", 0.5, 0.8),
    ("own", 0.5, 0.5),
    ("sharp", 0.95, 0.999),
    ("paper", 0.99, 0.999995),
]  # deltas
DEEP = Stream(["category"] * 5, (3, 2, 4, 2, 3), 4, 0.05, 0.05, 0.02, False, 3)
MIXED = Stream(("grid", "real", "category", "real", "grid"), (3, 2, 4, 2, 3), 4, 0.05, 0.05, 0.02, False, 3)


@pytest.mark.parametrize("claim", registry.claims_of("agreement"), ids=lambda claim: claim.name)
def test_claim_holds(claim):
    outcome = claim.run()
    assert not outcome.failed, outcome.detail


@both_criteria
@with_and_without_tau
@pytest.mark.parametrize("name", RULES)
def test_the_tree_is_table_1(name, criterion, tolerant):
    tally = agreement.compare_trees(loose_settings(name, criterion, tolerant), 250, 6)
    assert tally["splits"]
    assert tolerant or not tally["tie-break"]


@both_criteria
@with_and_without_tau
@pytest.mark.parametrize(("name", "gini", "gain"), LOOSE)
def test_the_tree_is_table_1_several_levels_down(name, gini, gain, criterion, tolerant):
    delta = gini if criterion == "gini" else gain
    twins = TreeTwins(
        5,
        rule=agreement.rule_for(name, criterion),
        criterion=criterion,
        delta=delta,
        tolerance=0.2 if tolerant else None,
    )
    twins.learn(*DEEP.draw(700))
    assert depth(twins.core) >= 3
    assert {split.reason for split in twins.splits} == ({"gap", "tie-break"} if tolerant else {"gap"})


@pytest.mark.parametrize(
    ("criterion", "values", "classes"), [("gini", 9, 2), ("gini", 8, 4), ("gain", 40, 3)]
)
def test_the_tree_is_table_1_with_many_values(criterion, values, classes):
    stream = Stream(["category"] * 3, (values, values, 2), classes, 0.2, 0.05, 0.1, False, 3)
    twins = TreeTwins(3, rule="hoeffding", criterion=criterion, delta=0.01, tolerance=0.25)
    twins.learn(*stream.draw(400 if criterion == "gini" else 3000))
    assert depth(twins.core) >= 2


@both_criteria
@pytest.mark.parametrize(("name", "delta"), [("hoeffding", 1e-3), ("sharp", 0.5)])
def test_long_waits_between_tests_change_no_decision(name, delta, criterion):
    """At a smaller delta the core skips most of Table 1's tests."""
    twins = TreeTwins(
        5, rule=name, criterion=criterion, delta=delta, tolerance=0.3 if criterion == "gain" else None
    )
    twins.learn(*DEEP.draw(8000 if (name, criterion) == ("sharp", "gain") else 2000))
    assert max(split.n for split in twins.splits) > 100


def test_a_new_class_ends_a_wait_if_it_lowers_epsilon():
    twins = TreeTwins(1, rule=from_sensitivity("falling", 5000 / (K**8 * N), "gini"), delta=0.05)
    y = np.where(np.arange(150) == 100, 2, np.arange(150) % 2)
    twins.learn(y[:, None] % 2.0, y)
    assert [split.row for split in twins.splits] == [101]


@both_criteria
@with_and_without_tau
@pytest.mark.parametrize("name", ["hoeffding", "own", "sharp"])
def test_dtfs_with_a_bound(name, criterion, tolerant):
    assert agreement.compare_dtfs(loose_settings(name, criterion, tolerant), 300, 5)["splits"]


@both_criteria
@pytest.mark.parametrize(("name", "gini", "gain"), LOOSE)
def test_dtfs_with_a_bound_several_levels_down(name, gini, gain, criterion):
    delta = gini if criterion == "gini" else gain
    twins = DTFSTwins(
        MIXED.categorical, rule=agreement.rule_for(name, criterion), criterion=criterion, delta=delta, s=8
    )
    twins.learn(*MIXED.draw(600))
    assert depth(twins.core) >= 3


@pytest.mark.parametrize(
    "chosen",
    [
        {"criterion": "gini"},
        {"criterion": "gain"},
        {"criterion": "gini", "tolerance": 0.6},
        {"criterion": "gini", "tolerance": 0.5, "classes": range(4)},
        {"criterion": "gain", "tolerance": 4.0, "classes": range(4)},
    ],
    ids=str,
)
def test_dtfs_with_the_certified_rule(chosen):
    twins = DTFSTwins(MIXED.categorical, rule="certified", delta=0.5, s=8, **chosen)
    twins.learn(*MIXED.draw(4000))
    assert depth(twins.core) >= 3


@pytest.mark.parametrize(
    "chosen", [{"rule": "certified", "delta": 0.5}, {"rule": "sharp", "delta": 1e-3}], ids=str
)
def test_dtfs_draws_new_candidates_after_a_long_wait(chosen):
    y = np.arange(1500) % 2
    X = np.column_stack([np.where(np.arange(1500) < 2, 0.0, GRID * y)])  # at first the column is constant
    twins = DTFSTwins([False], s=2, **chosen)
    twins.learn(X, y)
    assert twins.splits[0].row - twins.splits[0].n > 200


def test_published_dtfs_at_its_default_size():
    stream = Stream(("real", "real", "category", "real"), (3, 4, 5, 2), 4, 0.02, 0.02, 0.1, False, 1)
    twins = DTFSTwins(stream.categorical, rule=None, s=100)
    twins.learn(*stream.draw(4000))
    assert depth(twins.core) >= 3


class Session(RuleBasedStateMachine):
    """Twins under any mix of batches, rows that Hypothesis writes itself, looks and reloads."""

    depths: list[int]
    scale = 1

    def begin(self, stream, twins):
        self.twins, self.at, (self.X, self.y) = twins, 0, stream.draw(2400)

    def learn(self, X, y):
        if self.twins:
            try:
                self.twins.learn(X, y)
            except TooClose:
                self.twins = None
            else:
                self.depths.append(depth(self.twins.core))

    @rule(size=st.sampled_from([120, 1, 7, 40]))
    def batch(self, size):
        self.at += size
        self.learn(self.X[self.at - size : self.at], self.y[self.at - size : self.at])

    @rule(
        row=st.lists(st.sampled_from([0, 1, 2, 6, np.nan]), min_size=5, max_size=5),
        labels=st.lists(st.integers(0, CLASSES - 1), min_size=1, max_size=6),
    )
    def odd_rows(self, row, labels):
        self.learn(self.scale * np.array([row[: self.X.shape[1]]] * len(labels), float), np.array(labels))

    @rule()
    def look(self):
        if self.twins:
            self.twins.core.pending()

    @rule()
    def reload(self):
        if self.twins:
            with tempfile.TemporaryDirectory() as folder:
                self.twins.core.save(Path(folder, "model"), exact=True)
                self.twins.core = Learner.load(Path(folder, "model"))


any_settings = st.tuples(st.sampled_from([*RULES]), st.sampled_from(CRITERIA), st.booleans()).flatmap(
    lambda choice: loose_settings(*choice)
)


class TreeSession(Session):
    @initialize(stream=streams(), chosen=any_settings)
    def start(self, stream, chosen):
        self.begin(stream, TreeTwins(len(stream.kinds), **chosen))


class DTFSSession(Session):
    scale = GRID

    @initialize(
        stream=streams(("grid", "category")),
        chosen=st.just({"rule": None}) | any_settings,
        s=st.integers(2, 8),
    )
    def start(self, stream, chosen, s):
        self.begin(stream, DTFSTwins(stream.categorical, s=s, **chosen))


@pytest.mark.parametrize("machine", [TreeSession, DTFSSession])
def test_stateful(machine):
    machine.depths = []
    chosen = settings(
        max_examples=20,
        stateful_step_count=20,
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(machine, settings=chosen)
    assert max(machine.depths) >= 3


def test_the_references_import_nothing_from_outside_proofs_check():
    sources = [path.read_text(encoding="utf-8") for path in Path(reference.__file__).parent.glob("*.py")]
    nodes = [node for source in sources for node in ast.walk(ast.parse(source))]
    assert max(node.level for node in nodes if isinstance(node, ast.ImportFrom)) == 2


def test_the_reference_splits_where_a_calculation_by_hand_does():
    """A perfect bit has gap 1/2 at even N, and 8 * sqrt(ln 20 / 2N) is below that from N = 384 on."""
    tree = ReferenceTree(2, "paper", "gini", 0.05)
    splits = [split for i in range(500) if (split := tree.learn(["same", i % 2], i % 2))]
    assert splits == [(384, 1, 384, "gap", [(0, 192), (192, 0)])]


def test_the_dtfs_reference_on_an_example_worked_by_hand():
    tree = ReferenceDTFS([False], s=2)
    for x, y in (0, "a"), (10, "b"), (1, "a"), (3, "a"):
        tree.learn([x], y)
    assert tree.root.edges == [1, 10]  # the first has moved halfway to the mean of 1 and 3
    assert [tree.predict([x]) for x in (5.5, 5.6, None)] == ["a", "b", "a"]


@pytest.mark.parametrize("name", BOUNDS)
def test_the_retyped_epsilons_are_the_shipped_ones(name):
    bound = BOUNDS[name]
    for n, classes in (2, 2), (63, 8), (10**9, 50):
        ours = exact.epsilon(name.split("_")[0], bound.criterion, n, 0.05, classes)
        assert float(ours) == pytest.approx(bound.epsilon(n, 0.05, classes), rel=1e-11)


@pytest.mark.parametrize("change", [{"delta": 0.45}, {"tau": 0.21}], ids=str)
def test_a_slightly_different_reference_disagrees(change):
    twins = TreeTwins(5, rule="hoeffding", delta=0.5, tolerance=0.2)
    vars(twins.reference).update(change)
    with pytest.raises(Failed, match="the core made"):
        twins.learn(*DEEP.draw(1000))


def test_the_reference_follows_no_partition_but_a_best_one():
    def counts(preferred):
        tree = ReferenceTree(1, "hoeffding", "gini", 1e-3)
        return next(s for i in range(99) if (s := tree.learn([i % 3], i % 3 == 0, preferred))).counts

    assert counts({1}.__contains__) == counts({0}.__contains__) == counts(None)
