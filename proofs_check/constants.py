"""Which constants do not hold, for every N >= 2, shown on samples whose counts are symbols.

Each proof reads its expressions from `bounds` when it runs.
"""

from itertools import pairwise
from typing import Any

from ..bounds import BOUNDS, K, N
from .claims import Evidence, claim
from .prover import prove, prove_equal
from .replacements import Alphabet, Example, tables
from .symbolic import sympy, table_mass

CRITERIA = "gini", "gain"


def _log2(x: Any) -> Any:
    return sympy.log(x, 2)


def _moved(criterion: str, old: Example, new: Example) -> Any:
    """f(Z') - f(Z), where Z is N - 1 copies of (a1, b1, k1) and `old`, and Z' has `new` in its place."""

    def f(last: Example) -> Any:
        by_a, by_b = tables(Alphabet(2, 2, 2), [((0, 0, 0), N - 1), (last, 1)])
        return (table_mass(criterion, by_b) - table_mass(criterion, by_a)) / N

    return f(new) - f(old)


@claim(Evidence.PROVED, ["sharp_gini", "sharp_gain"], quick=True)
def sharp_attained(deep: bool) -> str:
    """No smaller constant holds: beside N - 1 copies of (a1, b1, k1), replacing (a1, b2, k2) by
    (a2, b1, k2) moves f by exactly the sharp constant."""
    for criterion in CRITERIA:
        prove_equal(
            _moved(criterion, (0, 1, 1), (1, 0, 1)), BOUNDS[f"sharp_{criterion}"].sensitivity, [N >= 2]
        )
    return "sympy and Z3"


@claim(Evidence.PROVED, ["paper_gain", "sharp_gain"])
def no_constant_over_n(deep: bool) -> str:
    """Eqs. 22-28: no constant of the form C/N holds for information gain."""
    given, n = [N >= 2], sympy.Symbol("n", positive=True)
    moved, constant = -_moved("gain", (0, 1, 0), (0, 1, 1)), sympy.Symbol("C", positive=True)
    prove_equal(moved, (N - 1) / N * _log2(N / (N - 1)) + _log2(N) / N, given)  # Eq. 25
    prove(_log2((n + 1) / n) <= _log2(sympy.E) / n, tangents=[(n + 1) / n])  # Eq. 26
    chain = [1 / N, _log2(N) / N, moved, (_log2(sympy.E) + _log2(N)) / N, 3 * _log2(N) / N]  # Eq. 27
    for low, high in pairwise(chain):
        prove(low <= high, given, [2 / N, (N - 1) / N, N / (N - 1)])
    prove(moved > constant / N, [*given, _log2(N) > constant], [(N - 1) / N])  # Eq. 28
    return "Z3, given ln z <= z - 1"


@claim(Evidence.PROVED, ["hoeffding_gini", "hoeffding_gain"], quick=True)
def hoeffding_refuted(deep: bool) -> str:
    """Eq. 1's implied constant R/N is false: for Gini at every N >= 2, for gain at every N >= K."""
    for criterion in CRITERIA:
        implied = BOUNDS[f"hoeffding_{criterion}"].sensitivity
        given = [N >= 2] if criterion == "gini" else [K >= 2, N >= K]
        prove(_moved(criterion, (0, 1, 1), (1, 0, 1)) > implied, given, [(N - 1) / N, K / N, 1 / N])
    return "Z3, given ln z <= z - 1"
