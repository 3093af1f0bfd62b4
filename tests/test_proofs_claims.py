"""Every claim holds, everything shipped has one, and each fails when its subject is weakened."""

import itertools
import math
import re
from fractions import Fraction
from pathlib import Path

import pytest
import sympy
from hypothesis import given, settings
from mcdiarmid.bounds import BOUNDS, N, generated
from mcdiarmid.bounds import expressions as ex
from mcdiarmid.bounds.certified import FORMULAS
from mcdiarmid.proofs_check import exact, measures, registry
from mcdiarmid.proofs_check.claims import Evidence, claim
from mcdiarmid.proofs_check.enumerated import null_tail
from mcdiarmid.proofs_check.strategies import count_tables
from mcdiarmid.proofs_check.symbolic import table_mass

TOPICS = "constants", "attacks", "thresholds", "root_gain", "enumerated", "rounding"
TOPICS += "hypergeometric", "sequential", "theorems"
CLAIMS = {c.name: c for topic in TOPICS for c in registry.claims_of(topic)}
LESS = sympy.Rational(98, 100)


def assert_fails(*names):
    for name in names:
        outcome = CLAIMS[name].run()
        assert outcome.failed, name
        assert "itself broke" not in outcome.detail


@pytest.mark.parametrize("name", [name for name, c in CLAIMS.items() if c.by_machine and not c.theorems])
def test_claim_holds(name):
    outcome = CLAIMS[name].run()
    assert not outcome.failed, outcome.detail


def test_everything_shipped_has_a_proof():
    compiled = {
        name for name, f in vars(generated).items() if getattr(f, "__module__", "") == generated.__name__
    }
    proofs = [c for c in registry.all_claims() if c.evidence in (Evidence.COQ, Evidence.PROVED)]
    proved = {name for c in proofs for name in c.covers}
    assert proved == {*BOUNDS, *FORMULAS} == compiled


def test_claims_are_distinct_and_stated():
    claims = list(registry.all_claims())
    assert len({c.name for c in claims}) == len(claims)
    assert all(c.statement for c in claims)
    assert list(registry.all_claims(quick=True)) == [c for c in claims if c.quick]


def test_the_manual_names_each_claim():
    docs = Path(__file__).parents[1] / "docs"
    pages = "".join((docs / f"{name}.md").read_text("utf-8") for name in ("bounds", "argument", "proofs"))
    assert set(CLAIMS) <= set(re.findall(r"`([a-z-]+)`", pages))


def test_a_check_that_crashes_has_failed():
    outcome = claim(Evidence.PROVED)(lambda deep: str(1 / 0)).run()
    assert outcome.failed
    assert "ZeroDivisionError" in outcome.detail


@settings(derandomize=True, deadline=None, database=None, max_examples=25)
@given(count_tables(max_n=40, max_values=3, max_classes=4))
def test_the_proofs_and_the_search_measure_the_same_thing(table):
    n, exact = sum(map(sum, table)), sympy.Matrix(table).tolist()
    assert table_mass("gini", exact) / n == measures.gini(table)
    assert abs((table_mass("gain", exact) / n).evalf(70) - measures.entropy(table)) < 1e-58


@pytest.mark.parametrize("criterion", ["gini", "gain"])
def test_a_weakened_sharp_constant_fails_proof_and_search(criterion, monkeypatch):
    bound = BOUNDS[f"sharp_{criterion}"]
    monkeypatch.setattr(bound, "sensitivity", LESS * bound.sensitivity)
    assert_fails("sharp-attained", f"small-samples-{criterion}", f"attack-{criterion}")


@pytest.mark.parametrize("criterion", ["gini", "gain"])
def test_a_loosened_sharp_constant_is_not_sharp(criterion, monkeypatch):
    bound = BOUNDS[f"sharp_{criterion}"]
    monkeypatch.setattr(bound, "sensitivity", bound.sensitivity / LESS)
    assert_fails("sharp-attained", f"small-samples-{criterion}")


@pytest.mark.parametrize(
    ("name", "constant", "claims"),
    [
        ("paper_gini", LESS * 4 / N, ["attack-gini"]),
        ("paper_gain", LESS * ex.c_sharp_gain, ["attack-gain"]),
        ("hoeffding_gini", 4 / N, ["hoeffding-refuted", "attack-hoeffding"]),
        ("hoeffding_gain", ex.c_sharp_gain, ["hoeffding-refuted", "attack-hoeffding"]),
    ],
)
def test_claims_follow_the_shipped_constant(name, constant, claims, monkeypatch):
    monkeypatch.setattr(BOUNDS[name], "sensitivity", constant)
    assert_fails(*claims)


@pytest.mark.parametrize("name", ["bias_gini", "bias_gain"])
def test_enumeration_exposes_a_halved_bias(name, monkeypatch):
    monkeypatch.setattr(ex, name, getattr(ex, name) / 2)
    assert_fails("bias-enumerated")


def test_a_lowered_beta_is_not_the_root(monkeypatch):
    monkeypatch.setattr(FORMULAS["beta"], "expr", LESS * ex.beta)
    assert_fails("beta-is-the-root")


def test_the_search_refutes_a_smaller_radius(monkeypatch):
    monkeypatch.setattr(FORMULAS["radius"], "expr", sympy.Rational(999, 1000) * ex.radius)
    assert_fails("root-gain-searched")


def test_exact_tails_expose_a_low_beta(monkeypatch):
    monkeypatch.setattr(generated, "beta", lambda dof, nats: nats / 2)
    assert_fails("null-tails")


@pytest.mark.parametrize(
    ("name", "claims"),
    [
        ("log_tail", ["tail-bound-enumerated", "exact-level"]),
        ("pooling_nats", ["exact-level"]),
        ("wealth_nats", ["swap-level"]),
    ],
)
def test_enumeration_exposes_code_that_is_half_a_nat_low(name, claims, monkeypatch):
    function = getattr(generated, name)
    monkeypatch.setattr(generated, name, lambda *arguments: function(*arguments) - 0.5)
    assert_fails(*claims)


@pytest.mark.parametrize("name", ["swap_share", "alarm_share"])
def test_shares_that_forget_the_stakes_or_the_lengths_overspend(name, monkeypatch):
    share = getattr(exact, name)
    monkeypatch.setattr(exact, name, lambda *arguments: 4 * share(*arguments))
    assert_fails("swap-and-alarm-shares")


def test_code_that_rounds_down_is_caught(monkeypatch):
    radius = generated.radius
    monkeypatch.setattr(generated, "radius", lambda n, beta: radius(n, beta) * (1 - 1e-12))
    assert_fails("code-rounds-up")


def test_the_corollary_would_stand_with_a_wider_epsilon(monkeypatch):
    monkeypatch.setattr(BOUNDS["paper_gini"], "epsilon", lambda n, delta: 0.25)
    assert_fails("corollary-refuted")


@pytest.mark.parametrize("threshold", [0.1, 0.7, 2.0, 3.3])
def test_null_tail_agrees_with_listing_every_sequence(threshold):
    labels, odds, tail = (0, 0, 1, 1, 1), (1, 2, 4), Fraction(0)
    for branches in itertools.product(range(3), repeat=5):
        pairs = list(zip(branches, labels, strict=True))
        table = [[pairs.count((v, k)) for k in range(2)] for v in range(3)]
        if 5 * math.log(2) * (measures.entropy([[2, 3]]) - measures.entropy(table)) > threshold:
            tail += math.prod(Fraction(odds[v], 7) for v in branches)
    assert null_tail((2, 3), odds)(threshold) == tail > 0
