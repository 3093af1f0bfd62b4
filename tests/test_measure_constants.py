"""Measures: what is accepted, their best constants, and what `prove` does and does not prove."""

import json
import pickle
from fractions import Fraction

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from mcdiarmid import bounds
from mcdiarmid.bounds import K, Measure, N, p
from mcdiarmid.proofs_check import add_one, best_constant, measures, prove
from mcdiarmid.proofs_check.replacements import Alphabet
from mcdiarmid.proofs_check.search import exhaustive, judge
from sympy import Min, Rational, log, sqrt

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=40)
TSALLIS = [Measure(f"tsallis{q}", (p - p**q) / (q - 1)) for q in (2, 3, 4, 5)]
CUBIC = TSALLIS[1]
ERROR, ROOT = Measure("error", Min(p, 1 - p) / 2), Measure("root", sqrt(p * (1 - p)))
EVEN = Measure("even", p**0.75 - p)  # the worst branch holds every class
SKEW = Measure("skew", Min(3 * p, 1 - p))  # ... or up to three
PROVABLE = [*TSALLIS, bounds.entropy, Measure("nats", -p * log(p)), ERROR, EVEN]


def test_the_built_in_measures_are_the_usual_ones():
    table = [[3, 1, 0], [0, 0, 0], [0, 2, 7]]
    assert bounds.gini(table) == measures.gini(table)
    assert abs(measures.fraction(bounds.entropy(table)) - measures.entropy(table)) < 1e-55
    assert ERROR(table) == measures.misclassification(table)
    for measure, sharp in (bounds.gini, bounds.sharp_gini), (bounds.entropy, bounds.sharp_gain):
        assert sympy.simplify(best_constant(measure).constant - sharp.sensitivity) == 0
        assert measure.bound(sharp.sensitivity).criterion == sharp.criterion


@pytest.mark.parametrize("measure", [CUBIC, ROOT, ERROR, bounds.gini], ids=str)
def test_measures_round_trip_by_value(measure):
    assert Measure.from_data(json.loads(json.dumps(measure.to_data()))) == measure
    rule = bounds.from_sensitivity("mine", 9 / N, measure)
    assert pickle.loads(pickle.dumps((measure, rule))) == (measure, rule)
    assert measure.strict == (measure != ERROR)


@pytest.mark.parametrize(
    ("term", "reason"),
    [
        (p**2 - p, "concave"),
        (p**2 * (1 - p), "concave"),
        (1 - p**2, "at p = 0"),
        (-log(p), "at p = 0"),
        (1 / p - 1, "at p = 0"),
        (-(p**2), "subtract p times"),
        (0, "depend on"),
        (sympy.Symbol("q") * p, "only p"),
        (p / N, "only p"),
        (sympy.sin(sympy.pi * p), "only p"),
        (sqrt(p - 1), "real and finite"),
        (p * (1 - p) / (2 * p - 1) ** 2, "real and finite"),
        (p * (1 - p) / 10**9, "scale it"),
        (p - p**100, "too large"),
        ((10**9 + p) * (10**9 - p) - 10**18 + p, "digits"),
    ],
    ids=str,
)
def test_what_is_no_impurity_is_refused(term, reason):
    with pytest.raises(ValueError, match=reason):
        Measure("mine", term)


@pytest.mark.parametrize(
    "term",
    [p - p**1.1, p**0.75 - p, -p * log(p, 10), ROOT.term + p * (1 - p), log(1 + p - p**2), p - p**12],
    ids=str,
)
def test_usual_terms_are_shown_to_be_strictly_concave(term):
    assert Measure("m", term).strict


def test_text_and_built_in_names_are_refused():
    with pytest.raises(TypeError, match="sympy expression"):
        Measure("mine", "p - p**2")
    with pytest.raises(ValueError, match="built-in"):
        Measure("gini", CUBIC.term)


TREES = st.recursive(
    st.sampled_from(["p", "p", "e", 1, -1, 0, 2**100, ["ratio", 1, 2]]),
    lambda trees: (
        st.tuples(st.sampled_from(["add", "mul", "min", "max"]), trees, trees)
        | st.tuples(st.just("log"), trees)
        | st.tuples(st.just("pow"), trees, st.sampled_from([-1, 3, ["ratio", 1, 2], ["ratio", -1, 999]]))
    ),
    max_leaves=8,
)


@settings(seeded, max_examples=100)
@given(TREES)
def test_any_data_is_refused_or_is_a_measure(tree):
    try:
        measure = Measure.from_data({"name": "m", "term": ["mul", "p", ["add", 1, ["mul", -1, "p"]], tree]})
    except ValueError:
        return
    assert float(measure([[1, 2]])) == pytest.approx(measure.scalar(1 / 3) + measure.scalar(2 / 3))


@pytest.mark.parametrize("measure", PROVABLE, ids=str)
def test_the_best_constant_is_proved_attained_and_cannot_be_lowered(measure):
    best = best_constant(measure)
    assert (best.status, best.sharp, best.vanishes) == ("proved", True, True)
    assert best.constant.has(K) == (measure == EVEN)
    for size, alphabet in (3, Alphabet(2, 2, 3)), (4, Alphabet(2, 2, 2)):  # this search knows no theory
        assert judge(measure, best.constant)(exhaustive(measure, size, alphabet)).ratio == pytest.approx(1)
    lower = prove(measure, best.constant * (1 - Rational(1, 10**20)))
    assert (lower.status, lower.counterexample.replacement.n) == ("refuted", 2) and not lower


@seeded
@given(
    st.sampled_from([CUBIC, ROOT, ERROR, EVEN, SKEW]), st.lists(st.integers(0, 40), min_size=2).filter(any)
)
def test_the_general_step_bounds_every_rise(measure, counts):
    size = sum(counts)
    rise = (size + 1) * measure([[counts[0] + 1, *counts[1:]]]) - size * measure([counts])
    by_classes = add_one.pure_step(measure.term) + add_one.g(measure.term, 1, len(counts) - 2)
    for step in by_classes, add_one.general_step(measure.term):
        assert -1e-12 <= rise <= float(step.subs(add_one.n, size)) + 1e-12


def test_a_constant_that_fails_late_gets_the_smallest_counterexample():
    found = prove(CUBIC, (3 - Rational(1, 10**6)) / N).counterexample.replacement
    assert (found.n, found.alphabet) == (3 * 10**6 + 1, (2, 2, 2))
    two_classes = best_constant(EVEN).constant.subs(K, 2)
    assert prove(EVEN, two_classes).counterexample.replacement.alphabet.classes == 3


BUMP = Min(p * (1 - p), p * (1 - p) + sympy.Abs(p - Rational(1, 3)) - Rational(1, 10**6))


@pytest.mark.parametrize(
    ("measure", "c"),
    [
        (CUBIC, 3 / N - 1 / (N * (1 + 10 * (N - 777) ** 2) ** 2) + 1 / N**2),  # false at N = 777 alone
        (CUBIC, 3 / N - 1 / (N * (1 + 10 * (K - 7) ** 2) ** 30) + 1 / N / 10**9),  # at K = 7 alone
        (CUBIC, 3 / N + 1 / (N - 777) ** 2),  # undefined there
        (Measure("dent", BUMP), 100 / N),  # not concave, between the shares that are checked
        (ROOT, 4 * sqrt(N - 1) / N),  # seems true
        (measures.misclassification, 2 / N),  # true, but no sum of terms
    ],
    ids=["one N", "one K", "pole", "dent", "root", "function"],
)
def test_what_is_neither_proved_nor_refuted_is_unknown(measure, c):
    assert prove(measure, c).status == "unknown"


@pytest.mark.parametrize("measure", [EVEN, SKEW], ids=str)
def test_the_proof_does_not_lean_on_the_search(measure, monkeypatch):
    """Two classes' constant is false for these, and must not be proved even if nothing refutes it."""
    monkeypatch.setattr(add_one, "refutation", lambda *_: None)
    c = (2 * add_one.pure_step(measure.term) / N).subs(add_one.n, N - 1)
    assert "only for two classes" in prove(measure, c).reason
    assert prove(CUBIC, Rational(2999, 1000) / N).status == "unknown"


def test_a_formula_says_what_stands_behind_it():
    root, skew = best_constant(ROOT), best_constant(SKEW)
    assert (root.constant, root.status, root.vanishes) == (4 * sqrt(N - 1) / N, "conjectured", False)
    assert "No epsilon can tend to zero" in str(root) and "not proved" in str(root)
    assert (skew.status, skew.sharp) == ("proved", False)
    assert prove(ROOT, 6 / sqrt(N))


@pytest.mark.parametrize(("order", "factor"), [(Rational(3, 4), 16), (Rational(11, 10), 22), (3.5, 2.8)])
def test_a_fractional_order_gets_a_simple_constant_that_makes_a_bound(order, factor):
    measure = Measure("m", (p - p**order) / (order - 1))
    simple = best_constant(measure).simple
    assert simple == Rational(str(factor)) / N ** min(order, 1)
    assert measure.bound(simple).epsilon(10**6, 0.05) < 1


@pytest.mark.parametrize("order", [Rational(3, 4), Rational(11, 10)], ids=str)
def test_a_raised_step_proves_nothing_false(order, monkeypatch):
    monkeypatch.setattr(add_one, "refutation", lambda *_: None)
    monkeypatch.setattr(add_one, "SECONDS", 0.3)
    c = Rational(2199, 100) / N if order > 1 else 8 / N**order
    assert prove(Measure("m", (p - p**order) / (order - 1)), c).status == "unknown"


def test_other_bases_and_famous_numbers_are_proved():
    assert prove(Measure("m", -p * log(p, 10)), bounds.sharp_gain)
    assert prove(CUBIC, sympy.pi / N)


def test_what_z3_cannot_be_asked_is_named():
    assert "cannot translate" in prove(Measure("m", p - p**1.01), 1000 / N).reason


def test_a_float_is_read_as_the_simple_ratio_that_it_rounds():
    assert Measure("m", (p ** (2 / 3) - p) / 1.5).term == (p ** Rational(2, 3) - p) * Rational(2, 3)
    assert prove(Measure("m", (p - p**12.0) / 11.0), 24 / 11 / N)
    assert prove(CUBIC, 2.9999999999 / N).status == "refuted"


def test_a_function_of_a_table_gets_a_conjecture():
    best = best_constant(lambda table: measures.gini(table) / 2)
    assert (str(best.constant), best.status, best.sharp) == ("2*(N - 1)/N**2", "conjectured", True)
    assert best.witness.change == Fraction(18, 100)


def test_a_measures_bound_refuses_a_constant_that_is_plainly_false():
    with pytest.raises(ValueError, match="false for tsallis3: at N = 4,"):
        CUBIC.bound(2 / N)
