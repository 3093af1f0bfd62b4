"""The certificate checker and `mcdiarmid verify`: honest models pass, and altered ones do not."""

import ast
import copy
import math
from dataclasses import fields, replace
from functools import cache
from pathlib import Path

import mpmath
import numpy as np
import pandas as pd
import pytest
from mcdiarmid.bounds import N, from_sensitivity, paper_gini
from mcdiarmid.cli.main import main
from mcdiarmid.proofs_check import exact
from mcdiarmid.proofs_check.agreement import OWN_RULE
from mcdiarmid.proofs_check.certificates import alarm_faults, faults, verify
from mcdiarmid.proofs_check.forgeries import (
    alarm_forgeries,
    certificates_checked,
    drifted_specimen,
    drifting_stream,
    forgeries,
    specimen,
)
from mcdiarmid.proofs_check.noise import autoregressive
from mcdiarmid.proofs_check.twins import learner
from mcdiarmid.tree import McDiarmidTreeClassifier
from mcdiarmid.tree.core import layout as L
from mcdiarmid.tree.learner import Learner
from scipy import stats
from streams import SETTINGS, awkward, learned

_specimen, _drifted = cache(specimen), cache(drifted_specimen)


def model_of(**settings):
    return copy.deepcopy(_specimen(**settings))


def drifted():
    return copy.deepcopy(_drifted())


def complaints(model):
    return "; ".join(fault for _, fault in verify(model).faults)


def test_the_claim_holds():
    outcome = certificates_checked.run()
    assert not outcome.failed, outcome.detail


def test_the_forgeries_alter_every_field_that_needs_no_model():
    c = next(c for c in model_of(tolerance=0.9).certificates() if c.rival is not None)
    every = {field.name for field in (*fields(c), *fields(c.spending))}
    assert every - {name for name, _ in forgeries(c)} == {"node", "children", "feature", "row", "declared"}
    change = drifted().changes()[0]
    assert {field.name for field in fields(change)} - {name for name, _ in alarm_forgeries(change)} == {
        "node"
    }


@pytest.mark.parametrize("settings", [s for s in SETTINGS.values() if s.get("rule", "") is not None], ids=str)
def test_models_of_awkward_tables_pass(settings):
    verdict = verify(learned(*awkward(20_000), **settings))
    assert verdict.ok, verdict.faults
    assert verdict.reasons.total() == verdict.splits > 2


@pytest.mark.parametrize(
    "settings", [{}, {"tolerance": 0.3}, {"rule": "hoeffding"}, {"learner": "dtfs"}], ids=str
)
def test_many_values_and_many_classes_pass(settings):
    """With more than 12 values, a rival's counts are those of one branch a value."""
    X = np.random.default_rng(0).integers([30, 20, 300], size=(40_000, 3))
    model = learner(categorical="all", **settings)
    model.learn(X, np.where(X[:, 0] < 15, X[:, 0] % 3, 3 + X[:, 1] % 4), range(7))
    assert verify(model).ok
    assert len(model.certificates()) > 1


def test_a_shipped_bound_given_as_an_object_passes():
    verdict = verify(specimen(rule=paper_gini, delta=0.9))
    assert verdict.ok
    assert verdict.splits


def test_a_users_rule_needs_that_very_bound():
    c = model_of(rule=OWN_RULE).certificates()[0]
    assert not faults(c, OWN_RULE)
    assert "was not given" in faults(c)[0]
    assert "threshold" in faults(c, from_sensitivity("own", 1 / N))[0]


def restated(c, counts, check, test="exact"):
    """A certified certificate for other counts, with every number made to match."""
    s, dof = replace(c.spending, check=check), sum(map(bool, exact.class_totals(counts)))
    share = exact.check_share(s.round, check, False) * exact.candidate_share(
        s.columns, s.family, s.slots, s.subset
    )
    nats, n = exact.nats(c.delta, share), sum(map(sum, counts))
    numbers = {
        "gain": float(exact.gain(counts, c.criterion)),
        "test": test,
        "statistic": float((exact.fisher if test == "exact" else exact.information)(counts)) - 1e-10,
        "nats": float(nats) + 1e-10,
        "threshold": float((exact.fisher_threshold if test == "exact" else exact.beta)(dof, nats)) + 1e-10,
    }
    c = replace(c, swap_id=None, won=0, lost=0, promise="independent")
    return replace(
        c, counts=counts, n=n, row=n, spending=s, rival=None, rival_counts=(), rival_gain=0.0, **numbers
    )


@pytest.mark.parametrize(
    ("test", "fault"),
    [
        ("exact", "the counts do not pass the exact test"),
        ("information", "N times the mutual information does not pass beta"),
    ],
)
def test_a_consistent_certificate_whose_test_fails_is_rejected(test, fault):
    c, check = model_of().certificates()[0], exact.check_at(200)[0]
    assert not faults(restated(c, ((90, 10, 0), (10, 90, 0)), check, test))
    assert faults(restated(c, ((60, 40, 0), (40, 60, 0)), check, test)) == [fault]


@pytest.mark.parametrize("table", [((30, 5), (10, 25)), ((2, 40, 9), (30, 3, 11)), ((5, 0), (0, 7))], ids=str)
def test_the_statistic_is_just_below_fishers_on_the_pooled_table(table):
    counts = np.array(table)
    leans = counts[0] / counts[0].sum() > counts[1] / counts[1].sum()
    pooled = [counts[:, leans].sum(axis=1), counts[:, ~leans].sum(axis=1)]
    wanted = -math.log(stats.fisher_exact(pooled, alternative="greater").pvalue)
    assert wanted - 0.01 < exact.fisher(table) <= wanted + 1e-12


def test_a_model_of_version_1_passes_by_its_own_test():
    model = Learner.load(Path(__file__).with_name("data") / "version1-default.mcd")
    assert verify(model).ok
    assert {c.test for c in model.certificates()} == {"information"}


def test_the_swap_test_is_decided_at_the_last_vote_that_it_needs():
    c = next(c for c in drifted().certificates() if c.swap_id is not None)
    c = replace(c, swap_id=0, lost=0)  # so its level is 0.01 / 5, over 4 columns and 4 stakes
    assert 1.75**16 < 8000 < 1.75**17
    assert not faults(replace(c, won=17))
    assert faults(replace(c, won=16)) == ["the votes do not pass the swap test"]


@pytest.mark.parametrize("owner", ["a split", "a leaf"])
def test_no_swap_test_serves_twice(owner):
    model = drifted()
    t, (first, second, *_) = model.store.tree, np.flatnonzero([c.won for c in model.certificates()])
    if owner == "a split":
        t.splits["swap_id"][second] = t.splits["swap_id"][first]
    else:
        t.leaves["swap_id"][t.nodes["leaf"][: model.n_nodes].max()] = t.splits["swap_id"][first]
    assert "swap test" in complaints(model)
    assert "used twice" in complaints(model)


def test_votes_must_fit_the_models_history():
    inflated = altered(drifted(), lambda cs: [replace(c, won=50_000) if c.won else c for c in cs])
    assert "before its leaf existed" in inflated
    renamed = altered(
        drifted(), lambda cs: [replace(c, swap_id=999 + c.node, won=500) if c.won else c for c in cs]
    )
    assert "never begun" in renamed


@pytest.mark.parametrize("rows", [29_000, 45_000])
def test_a_tree_whose_replaced_node_has_split_again_passes(rows):
    """The first alarm is below the root, and the second is at it."""
    (X, y), model = drifting_stream(), learner()
    model.learn(X[:rows], y[:rows])
    change, view, verdict = model.changes()[-1], model.view(), verify(model)
    assert (change.depth > 0) == (rows == 29_000)
    assert view.certificate(change.node).row > change.row
    assert max(view.nodes) >= len(view.nodes)
    assert verdict.ok
    assert verdict.alarms == len(model.changes())


def test_a_consistent_alarm_whose_test_fails_is_rejected():
    c = replace(drifted().changes()[0], n=256, wrong=40, n_before=1000, wrong_before=100)
    c = replace(c, statistic=float(-exact.log_tail(40, 216, 100, 900)) - 1e-10)
    assert alarm_faults(c) == ["the alarm's errors do not pass the exact test"]


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda a, b: [a, b, replace(b, row=b.row + 1)], "reference is used twice"),
        (lambda a, b: [b, a], "out of order"),
        (lambda a, b: [a, replace(b, row=10**9)], "out of order"),
        (lambda a, b: [replace(a, node=0), b], "depth is not its node's"),
        (lambda a, b: [a, replace(b, delta=0.5)], "not the model's"),
    ],
)
def test_alarms_that_only_the_model_can_contradict(change, complaint):
    model = drifted()
    first, *_, last = model.changes()
    model.changes = lambda: change(first, last)
    assert complaint in complaints(model)


def test_a_check_covers_its_own_stretch_of_the_schedule_and_no_more():
    """On a cluster, check j falls anywhere from N_j up to N_j+1."""
    c, (check, size) = model_of().certificates()[0], exact.check_at(200)
    following = size + size // 6
    passed = [n for n in range(150, 250) if not faults(restated(c, ((75, 0, 0), (0, n - 75, 0)), check))]
    assert passed == list(range(size, following))


def test_a_tolerance_that_the_evidence_does_not_reach_is_rejected():
    c = max(model_of(tolerance=0.9).certificates(), key=lambda c: c.shortfall)
    assert faults(replace(c, tolerance=c.shortfall / 2)) == ["the shortfall is above the tolerance"]


def test_a_shortfall_that_rests_on_declared_classes_needs_them():
    c = model_of(tolerance=0.9, criterion="gain").certificates()[0]
    assert faults(replace(c, spending=replace(c.spending, declared=False)))
    model = model_of(tolerance=0.9, criterion="gain")
    model.schema.target.declared = False
    assert "not declared" in complaints(model)


def test_tie_breaks_are_marked_and_cannot_pass_for_gaps():
    model = model_of(rule="hoeffding", tolerance=0.1)
    ties = [c for c in model.certificates() if c.tie_break]
    assert 0 < verify(model).reasons["tie-break"] == len(ties) < verify(model).splits
    assert all(faults(replace(c, reason="gap")) == ["the gap does not pass epsilon"] for c in ties)


def test_a_threshold_may_not_be_rounded_down():
    for c in model_of().certificates()[0], model_of(rule="sharp", delta=0.9).certificates()[0]:
        assert faults(replace(c, threshold=c.threshold * (1 - 1e-9)))


@pytest.mark.parametrize("dof", [1, 2, 50, 10**6])
@pytest.mark.parametrize("nats", [1e-3, 5, 2000])
def test_beta_is_lamberts_w(dof, nats):
    with mpmath.workdps(60):
        wanted = -dof * mpmath.lambertw(-mpmath.exp(-1 - mpmath.mpf(nats) / dof), -1)
        assert abs(mpmath.mpf(exact.beta(dof, nats)) / wanted - 1) < 1e-28


def altered(model, change):
    """The model's faults if it issued `change` of its certificates."""
    issued = change(model.certificates())
    model.certificates = lambda: issued
    return complaints(model)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda c: {"node": 10**6}, "not the one certificate"),
        (lambda c: {"node": 0}, "not the one certificate"),
        (lambda c: {"feature": ({0, 1, 2} - {c.feature, c.rival}).pop()}, "another column"),
        (lambda c: {"rival": "nowhere"}, "not a column"),
        (lambda c: {"row": 10**9}, "row is out of order"),
        (lambda c: {"row": c.n}, "before its leaf existed"),
        (lambda c: {"classes": c.classes[::-1]}, "classes are not the model's"),
    ],
)
def test_fields_that_only_the_model_can_contradict(change, complaint):
    assert complaint in altered(model_of(), lambda cs: [*cs[:-1], replace(cs[-1], **change(cs[-1]))])


def test_a_split_needs_a_certificate():
    assert altered(model_of(), lambda cs: cs[:-1]) == "the split has no certificate"


def test_a_certificate_must_be_for_the_models_settings():
    model = model_of()
    issued = model.certificates()
    model.store.settings = replace(model.settings, delta=0.001)
    assert "its delta is not the model's" in altered(model, lambda _: issued)


@pytest.mark.parametrize("owner", ["a split", "a leaf"])
def test_no_round_serves_twice(owner):
    model = model_of()
    t = model.store.tree
    if owner == "a split":
        t.splits["round_id"][1] = t.splits["round_id"][0]
    else:
        t.leaves["round_id"][t.nodes["leaf"][: model.n_nodes].max()] = t.splits["round_id"][0]
    assert "used twice" in complaints(model)


def test_a_deployed_set_must_be_of_the_size_that_was_paid_for():
    model = model_of()
    t = model.store.tree
    node = t.nodes[next(c.node for c in model.certificates() if c.spending.family == "subsets")]
    routes = t.routes[node.child : node.child + 2 + node.span]
    routes[routes.argmax()] -= 1
    assert complaints(model) == "the split is not the kind of candidate that was tested"


def test_the_checker_imports_no_arithmetic_from_the_core():
    allowed = {"K", "N", "Certificate", "Change", "Spending", "Learner"}
    allowed |= {"NONE", "SETS", "THRESHOLD", "Node", "Snapshot"}
    for name in "exact", "certificates", "measures":
        source = ast.parse(Path(exact.__file__).with_name(f"{name}.py").read_text(encoding="utf-8"))
        outside = [node for node in ast.walk(source) if isinstance(node, ast.ImportFrom) and node.level > 1]
        assert {alias.name for node in outside for alias in node.names} <= allowed


def run(model, tmp_path, capsys):
    model.save(tmp_path / "model", exact=True)
    return main(["verify", str(tmp_path / "model")]), capsys.readouterr().out


@pytest.mark.parametrize(
    ("settings", "line"),
    [
        ({}, "agrees with itself"),
        ({"learner": "dtfs"}, "certified to have real gain"),
        ({"tolerance": 0.9}, "within 0.9 of the best"),
        ({"rule": OWN_RULE}, "not the certified guarantee"),
        ({"rule": "hoeffding", "tolerance": 0.1}, "by the tie-break, which is no evidence"),
        ({"learner": "dtfs", "rule": None}, "Nothing to verify"),
    ],
    ids=str,
)
def test_the_command_says_what_it_verified(settings, line, tmp_path, capsys):
    status, out = run(model_of(**settings), tmp_path, capsys)
    assert status == 0
    assert line in out


def test_the_command_names_each_promise_and_the_alarms(tmp_path, capsys):
    model = drifted()
    status, out = run(model, tmp_path, capsys)
    swapped, alarms = sum(c.swap_id is not None for c in model.certificates()), len(model.changes())
    assert status == 0
    assert (
        f"  {swapped} certified to have real gain, if the rows are independent, and they passed the swap"
        in out
    )
    assert f"{alarms} of {alarms} drift alarms verified." in out
    model.store.tree.changes["wrong"][0] -= 1
    status, out = run(model, tmp_path, capsys)
    assert status == 1
    assert f"{alarms - 1} of {alarms} drift alarms verified." in out


def test_splits_of_shuffled_dependent_rows_are_not_called_certified(tmp_path, capsys):
    with pytest.warns(UserWarning, match="depend on their past"):
        model = McDiarmidTreeClassifier().fit(*autoregressive(np.random.default_rng(0), 5000, 2)).learner_
    status, out = run(model, tmp_path, capsys)
    assert verify(model).promises == {"none": verify(model).splits} != {"none": 0}
    assert status == 0
    assert "NOT certified" in out
    assert "--in-order" in out
    assert "certified to" not in out
    assert "promise is not" in altered(model, lambda cs: [replace(c, promise="independent") for c in cs])


def test_the_command_fails_on_one_altered_count(tmp_path, capsys):
    model = model_of()
    t, last = model.store.tree, model.certificates()[-1]
    t.counts[t.pools[L.COUNTS].used - 1] += 1
    status, out = run(model, tmp_path, capsys)
    splits = len(model.certificates())
    assert status == 1
    assert out.startswith(f"FAILED  node {last.node}: the counts sum to")
    assert f"{splits - 1} of {splits} splits verified." in out


@pytest.mark.parametrize("settings", [{"tolerance": 0.9}, {"rule": "sharp", "delta": 0.9}], ids=str)
def test_no_value_in_a_saved_certificate_crashes_the_checker(settings):
    model = model_of(**settings)
    split = model.store.tree.splits[0]
    for name in (
        "row",
        "n",
        "round_id",
        "check",
        "columns",
        "slots",
        "subset",
        "widest",
        "gain",
        "nats",
        "shortfall",
    ):
        kept, real = split[name], L.SPLIT[name].kind == "f"
        for value in (math.nan, math.inf, -math.inf, -1e300) if real else (-1, np.iinfo(L.SPLIT[name]).max):
            split[name] = value
            read = model.settings.near_best or name in ("row", "n", "gain", "nats")
            assert verify(model).ok != read, (name, value)
        split[name] = kept


def test_a_model_with_no_split_and_a_file_that_is_no_model(tmp_path, capsys):
    assert run(learned(pd.DataFrame({"x": [1.0]}), ["a"]), tmp_path, capsys) == (
        0,
        "0 of 0 splits verified.\n",
    )
    (tmp_path / "text").write_text("hello")
    assert main(["verify", str(tmp_path / "text")]) == 2
