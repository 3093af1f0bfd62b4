"""The audits pass, they measure true gains correctly, and they can fail."""

import re
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from mcdiarmid.proofs_check import audits, registry, time_order
from mcdiarmid.proofs_check.populations import BIT, independent, uniform, witnesses
from mcdiarmid.proofs_check.twins import learner
from scipy import stats

CLAIMS = {claim.name: claim for claim in registry.claims_of("audits")}
IN_ORDER = {claim.name: claim for claim in registry.claims_of("time_order")}


@pytest.mark.parametrize("name", CLAIMS | IN_ORDER)
def test_claim_holds(name):
    outcome = (CLAIMS | IN_ORDER)[name].run()
    assert not outcome.failed, outcome.detail


@pytest.mark.parametrize("name", [name for name in CLAIMS if "catches" not in name])
def test_each_audit_rejects_a_careless_learner(name, monkeypatch):
    careless = {"rule": "hoeffding", "delta": 0.5, "tolerance": 0.05}
    monkeypatch.setattr(audits, "learner", lambda **settings: learner(**settings | careless))
    real = audits.audit
    monkeypatch.setattr(audits, "audit", lambda p, rows, runs, *a, **k: real(p, 800, 10, *a, **k))
    assert re.search(r"\b([4-9]|10) of 10 runs erred", CLAIMS[name].run().detail)
    assert CLAIMS[name].run().failed


def test_a_learner_that_never_splits_does_not_pass_for_a_sound_one(monkeypatch):
    timid = {"rule": "paper", "delta": 1e-300}
    monkeypatch.setattr(audits, "learner", lambda **settings: learner(**settings | timid))
    outcome = CLAIMS["audit-missing"].run()
    assert outcome.failed
    assert "only 0 of" in outcome.detail


def test_the_noise_audit_rejects_dtfs_too_when_shuffling_hides_the_dependence():
    assert time_order.noise_audit(1, shuffled=True, learner="dtfs").rejected


def test_the_alarm_audit_rejects_adwin_on_the_same_errors():
    drift = pytest.importorskip("river.drift")

    def adwin(errors):
        detector = drift.ADWIN()
        return any(detector.update(error) or detector.drift_detected for error in errors.tolist())

    assert time_order.alarm_audit(6, detector=adwin).rejected


def test_a_tree_that_never_raises_an_alarm_does_not_pass_for_a_sound_one(monkeypatch):
    monkeypatch.setattr(time_order, "learner", lambda **settings: learner(**settings, adapt=False))
    monkeypatch.setattr(time_order, "ROWS", 2000)
    assert IN_ORDER["audit-false-alarms"].run().detail == "only 0 of 9 changes were found"


@pytest.mark.parametrize("wrapper", ["LeveragingBaggingClassifier", "SRPClassifier", "RandomOverSampler"])
def test_trees_do_not_grow_on_noise_inside_rivers_wrappers_that_repeat_rows(wrapper):
    tree = pytest.importorskip("mcdiarmid.tree.river").McDiarmidTreeClassifier()
    from river import ensemble, imblearn

    if wrapper == "RandomOverSampler":
        model = imblearn.RandomOverSampler(tree, {0: 0.5, 1: 0.5}, seed=0)
    else:
        model = getattr(ensemble, wrapper)(tree, n_models=3, seed=0)
    rng = np.random.default_rng(0)
    for x in rng.random((2000, 6)).tolist():
        model.learn_one(dict(enumerate(x)), int(rng.random() < 0.1))
    trees = [model.classifier] if wrapper == "RandomOverSampler" else [getattr(m, "model", m) for m in model]
    assert {tree.n_nodes_ for tree in trees} == {1}
    assert any(tree.learner_.store.head.swap_tests for tree in trees)  # so real gain alone would have split


@pytest.mark.parametrize(("runs", "errors"), [(60, 0), (60, 9), (60, 11), (400, 36), (400, 400)])
def test_the_p_value_is_the_binomial_tests(runs, errors):
    wanted = stats.binomtest(errors, runs, audits.DELTA, alternative="greater").pvalue
    assert audits.Audit(runs, errors, 0).p_value == pytest.approx(wanted)


def test_samples_follow_the_population():
    population = independent([uniform(3, missing=2), BIT], lambda x, bit: (1, 3) if bit else (2, 2))
    X, y = population.sample(20_000, 0)
    cells = (np.nan_to_num(X[:, 0], nan=3) * 4 + X[:, 1] * 2 + y).astype(int)
    expected = population.weights.ravel() / population.weights.sum()
    for part in cells[:2000], cells:
        assert stats.chisquare(np.bincount(part), expected * len(part)).pvalue > 0.001


def test_true_gains_are_those_worked_out_by_hand():
    """A bit that is right with probability p has Gini gain 2 (p - 1/2)^2."""
    population, model = witnesses([90, 50], 100), learner(rule="hoeffding", tolerance=0.1)
    model.learn(*population.sample(5000, 0))
    (column, among, gain), *below = population.true_gains(model)
    assert (column, gain, among.all()) == (0, Fraction(8, 25), True)
    assert [(column, gain, among.sum()) for column, among, gain in below] == [(1, 0, 2)] * 2
    assert population.best_rival(1, among, "gini") == Fraction(8, 25)


def test_the_manual_names_each_claim():
    page = (Path(__file__).parents[1] / "docs" / "proofs.md").read_text(encoding="utf-8")
    topics = "agreement", "forgeries", "audits", "time_order"
    names = {claim.name for topic in topics for claim in registry.claims_of(topic)}
    assert names <= set(re.findall(r"`([a-z0-9-]+)`", page))
