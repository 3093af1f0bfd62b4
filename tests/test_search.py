import itertools
import math
from fractions import Fraction
from random import Random

import numpy as np
import pytest
import sympy
from hypothesis import Phase, find, given, settings
from mcdiarmid import bounds
from mcdiarmid.bounds import K, N
from mcdiarmid.proofs_check.measures import best_partition_gini, entropy, gini, misclassification
from mcdiarmid.proofs_check.replacements import Alphabet, Replacement, merged
from mcdiarmid.proofs_check.search import attack, exhaustive, judge, local_search, targeted
from mcdiarmid.proofs_check.strategies import count_tables, replacements
from scipy.stats import entropy as scipy_entropy

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)
SHIPPED = [(best_partition_gini, bounds.sharp_gini), (entropy, bounds.sharp_gain)]
SMALL = {"max_values": 3, "max_classes": 3}


def float_entropy(table):
    rows = np.array([row for row in table if any(row)], float)
    return scipy_entropy(rows, base=2, axis=1) @ rows.sum(1) / rows.sum()


def test_measures_on_a_table_worked_by_hand():
    table = [[3, 1], [0, 0], [0, 2], [1, 1]]
    assert gini(table) == Fraction(5, 16)
    assert best_partition_gini(table) == Fraction(1, 3)
    assert misclassification(table) == Fraction(1, 4)
    assert float(entropy(table)) == pytest.approx(0.8112781 / 2 + 1 / 4)


@seeded
@given(count_tables(max_values=5, max_classes=4))
def test_best_partition_is_the_best_of_eq_34(table):
    rows = np.array(table)
    sides = (np.array(side) for side in itertools.product([False, True], repeat=len(rows)))
    splits = ([rows[s].sum(0).tolist(), rows[~s].sum(0).tolist()] for s in sides if s.any() and not s.all())
    assert best_partition_gini(table) == min(map(gini, splits))


@seeded
@given(replacements(max_n=7, max_values=3, max_classes=4))
def test_strategies_keep_their_limits(pair):
    assert 2 <= pair.n <= 7
    assert all(2 <= size <= limit for size, limit in zip(pair.alphabet, (3, 3, 4), strict=True))
    assert pair.change(misclassification) <= Fraction(2, pair.n)


def test_exhaustive_search_agrees_with_listing_every_ordered_sample():
    def uneven(table):
        return Fraction(table[0][0] ** 2 - 3 * table[1][0] * table[0][1], 7)

    alphabet, examples = Alphabet(2, 2, 2), list(itertools.product(range(2), repeat=3))
    pairs = (
        Replacement(alphabet, merged((example, 1) for example in shared), old, new)
        for *shared, old, new in itertools.product(examples, repeat=4)
    )
    assert exhaustive(uneven, 3, alphabet).change(uneven) == max(pair.change(uneven) for pair in pairs)


@pytest.mark.parametrize(("measure", "bound"), SHIPPED)
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_local_search_reaches_the_sharp_constant(measure, bound, seed):
    found = judge(measure, bound)(local_search(measure, 10**9, Alphabet(4, 4, 5), seed=seed))
    assert found.ratio >= 0.99
    assert not found.refutes


@pytest.mark.parametrize(("measure", "bound"), SHIPPED)
def test_a_constant_two_percent_too_small_is_refuted(measure, bound):
    found = attack(measure, 0.98 * bound.sensitivity).counterexample
    assert found.replacement.n == 2
    assert found.change == found.replacement.change(measure) > found.allowed


def test_a_constant_that_fails_only_later_gets_the_smallest_counterexample():
    report = attack(best_partition_gini, sympy.Rational(392, 100) / N)
    pair = report.counterexample.replacement
    assert (pair.n, pair.alphabet, len(pair.shared)) == (51, (2, 2, 2), 1)
    assert str(report).startswith("Refuted. N = 51, K = 2: keep 50 x (a")


def test_a_large_constant_over_n_is_refuted_for_gain():
    pair = attack(entropy, 60 / N).counterexample.replacement
    assert pair.n == pytest.approx(2**30 / np.e, abs=1)


def test_a_constant_that_fails_only_for_many_classes_is_refuted():
    constant = sympy.Piecewise((2 / N, K < 30), (1 / N, True))
    assert attack(misclassification, constant).counterexample.replacement.alphabet.classes == 30


def test_a_minimum_branch_size_breaks_the_sharp_constant():
    def at_least_two_a_branch(table):
        whole = [list(map(sum, zip(*table, strict=True)))]
        return gini(table if min(map(sum, table)) >= 2 else whole)

    assert attack(at_least_two_a_branch, bounds.sharp_gini, max_values=2).counterexample


def test_hypothesis_alone_finds_and_shrinks_a_counterexample():
    found = targeted(judge(gini, 1 / N), 10**9, Alphabet(8, 8, 50))
    assert found.refutes
    assert found.replacement.n <= 3


def test_a_true_constant_gets_a_report():
    report = attack(misclassification, 2 / N, **SMALL)
    assert report.counterexample is None
    assert str(report).startswith("Not refuted; the search reached 100.0%")
    assert report == attack(misclassification, 2.0 / N, **SMALL)


def test_rounding_in_a_float_measure_is_not_a_counterexample():
    pair = local_search(entropy, 10**9, Alphabet(2, 2, 2))
    for shared in ([(pair.shared[0][0], n)] for n in [*range(1, 60), 10**6, 10**9]):
        found = judge(float_entropy, bounds.sharp_gain)(
            Replacement(pair.alphabet, shared, pair.old, pair.new)
        )
        assert found.ratio > 0.999
        assert not found.refutes


def gain_ratio(table):
    def bits(counts):
        return -sum(c / sum(counts) * math.log2(c / sum(counts)) for c in counts if c)

    sizes = list(map(sum, table))
    gain = bits(list(map(sum, zip(*table, strict=True)))) - sum(sum(r) / sum(sizes) * bits(r) for r in table)
    return gain / bits(sizes) if bits(sizes) else 0.0


def test_rounding_that_a_measure_magnifies_is_reported_as_rounding():
    report = attack(gain_ratio, 2, **SMALL)
    assert report.counterexample is None
    assert report.worst.change > 2 and str(report).endswith("within rounding")
    assert attack(gain_ratio, 1.9999, **SMALL).counterexample


def test_plain_arithmetic_in_floats_is_confirmed_exactly():
    def error(table):
        return 1 - sum(map(max, table)) / sum(map(sum, table))

    assert attack(error, 2 / N, **SMALL).worst.ratio == 1
    assert attack(error, (2 - sympy.Rational(1, 10**15)) / N, **SMALL).counterexample.rounding == 0


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("spread", [Fraction(3, 2), Fraction(199, 100)], ids=str)
def test_strategies_reach_extremes_unaided(spread, seed):
    """The variance of a label that is 0 or 1 has the constant 2(N - 1)/N**2."""
    find(
        replacements(max_n=1000, max_classes=5),
        lambda pair: pair.change(lambda table: gini(table) / 2) > spread / pair.n,
        settings=settings(max_examples=100, database=None, phases=[Phase.generate]),
        random=Random(seed),
    )


def test_the_search_keeps_to_its_limits():
    seen = set()

    def spy(table):
        seen.add((sum(map(sum, table)), len(table), len(table[0])))
        return misclassification(table)

    attack(spy, 2 / N, max_n=3, max_values=2, max_classes=2)
    assert seen == {(2, 2, 2), (3, 2, 2)}


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"measure": "gini"}, TypeError, "measure"),
        ({"measure": lambda table: float("nan")}, ValueError, "measure returned nan"),
        ({"measure": lambda table: None}, TypeError, "measure must return a number"),
        ({"constant": "2/N"}, TypeError, "constant"),
        ({"constant": bounds.delta / N}, ValueError, "bounds.N and bounds.K"),
        ({"constant": -1 / N}, ValueError, "positive"),
        ({"constant": 1 / (N - 2)}, ValueError, "positive"),
        ({"constant": float("inf")}, ValueError, "positive"),
        ({"max_n": 1}, ValueError, "max_n"),
        ({"max_classes": 2.5}, ValueError, "max_classes"),
        ({"effort": 0}, ValueError, "effort"),
    ],
)
def test_bad_arguments_are_named(arguments, error, message):
    with pytest.raises(error, match=message):
        attack(**{"measure": gini, "constant": 4 / N, **arguments})
