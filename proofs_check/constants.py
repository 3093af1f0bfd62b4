"""Proofs of the split bounds' constants, for every N >= 2, every K and any number of values.

Each proof reads its expressions from `bounds` when it runs. The *rise* is what one added example adds
to N times a measure, and the *step* is the bound on it.
"""

from itertools import pairwise
from typing import Any

from ..bounds import BOUNDS, K, N, delta
from ..bounds import expressions as ex
from .claims import Evidence, claim, trusted
from .prover import prove, prove_equal
from .replacements import Alphabet, Example, tables
from .symbolic import branch_mass, sympy, table_mass, term

CRITERIA = "gini", "gain"
VALID = "paper_gini", "paper_gain", "sharp_gini", "sharp_gain"

n, m, others = sympy.symbols("n m others", positive=True)


def _log2(x: Any) -> Any:
    return sympy.log(x, 2)


def _step(criterion: str, size: Any) -> Any:
    return getattr(ex, f"step_{criterion}").subs(N, size)


def _sharp(criterion: str) -> Any:
    return BOUNDS[f"sharp_{criterion}"].sensitivity


def _rise(criterion: str, size: Any, same: Any, rest: Any) -> Any:
    """The rise in a branch of `size`, `same` of the added class; other classes' terms are `rest`."""
    after = branch_mass(criterion, size + 1, rest + term(criterion, same + 1))
    return after - branch_mass(criterion, size, rest + term(criterion, same))


def _within(value: Any, top: Any) -> Any:
    return sympy.And(value >= 0, value <= top)


def _moved(criterion: str, old: Example, new: Example) -> Any:
    """f(Z') - f(Z), where Z is N - 1 copies of (a1, b1, k1) and `old`, and Z' has `new` in its place."""

    def f(last: Example) -> Any:
        by_a, by_b = tables(Alphabet(2, 2, 2), [((0, 0, 0), N - 1), (last, 1)])
        return (table_mass(criterion, by_b) - table_mass(criterion, by_a)) / N

    return f(new) - f(old)


def prove_tail(epsilon: Any, c: Any) -> None:
    """Prove that `epsilon` is a positive multiple of c that makes McDiarmid's tail exp(-nats)."""
    multiple = sympy.sqrt(N * ex.nats / 2)
    prove_equal(2 * multiple**2 / N, ex.nats)
    prove_equal(epsilon, multiple * c, [N >= 2])


mcdiarmid_inequality = trusted(
    "mcdiarmid-inequality",
    Evidence.CITED,
    "If replacing any one of N independent examples moves f by at most c, "
    "then P(f - E[f] >= epsilon) <= exp(-2 epsilon^2 / (N c^2)).",
    "McDiarmid (1989), as quoted in the paper's Eqs. 18-19",
    VALID,
)


@claim(Evidence.PROVED, VALID, quick=True)
def epsilon_from_constant(deep: bool) -> str:
    """Each bound's epsilon makes McDiarmid's tail exactly delta, for its constant c."""
    for name in VALID:
        epsilon, c = BOUNDS[name].expr.subs(sympy.log(1 / delta), ex.nats), BOUNDS[name].sensitivity
        prove_tail(epsilon, c)
    return "sympy and Z3"


@claim(Evidence.PROVED, ["step_gini", "sharp_gini"], quick=True)
def add_one_gini(deep: bool) -> str:
    """Adding an example to a branch of n raises N * Gini by 0 to step_gini(n), which grows with n."""
    same, squares = sympy.symbols("same squares", nonnegative=True)
    # By induction over the classes, a sum of squares is at most the square of the sum.
    prove(squares + same**2 <= (others + same) ** 2, [squares <= others**2])
    prove_equal(_rise("gini", 0, 0, 0), 0)
    prove(_within(_rise("gini", n, same, squares), _step("gini", n)), [same <= n, squares <= (n - same) ** 2])
    prove(_within(_step("gini", m), _step("gini", n)), [m <= n])
    return "Z3"


@claim(Evidence.PROVED, ["step_gain", "sharp_gain"], quick=True)
def add_one_gain(deep: bool) -> str:
    """Adding an example to a branch of n raises N * entropy by 0 to step_gain(n), which grows with n."""
    rest = sympy.Symbol("rest", real=True)
    prove_equal(_rise("gain", 0, 0, 0), 0)
    prove_equal(_rise("gain", n, 0, rest), _step("gain", n))
    prove_equal(_rise("gain", n, m, rest), _step("gain", n) - _step("gain", m))
    prove(_step("gain", m) >= 0, tangents=[1 / (m + 1), m / (m + 1)])
    points = [(m + 1) / (n + 1), n / (n + 1), (m + 1) * n / (m * (n + 1))]
    prove(_step("gain", m) <= _step("gain", n), [m <= n], points)
    return "Z3, given ln z <= z - 1"


@claim(Evidence.PROVED, VALID, quick=True)
def best_partition(deep: bool) -> str:
    """The best of a fixed family of partitions (Eq. 34) rises within the same range as each of them."""
    x, y, dx, dy, top = sympy.symbols("x y dx dy top", real=True)
    prove(_within(sympy.Min(x + dx, y + dy) - sympy.Min(x, y), top), [_within(dx, top), _within(dy, top)])
    return "Z3: the step of an induction on the family's size"


@claim(Evidence.PROVED, ["sharp_gini", "sharp_gain"], quick=True)
def sharp_constants(deep: bool) -> str:
    """Replacing one example moves f by at most the sharp constant."""
    a_old, a_new, b_old, b_new = rises = sympy.symbols("a_old a_new b_old b_new", real=True)
    moved, top = ((b_new - a_new) - (b_old - a_old)) / N, sympy.Symbol("top", real=True)
    prove(sympy.And(moved <= 2 * top / N, -moved <= 2 * top / N), [_within(rise, top) for rise in rises])
    for criterion in CRITERIA:
        prove_equal(2 * _step(criterion, N - 1) / N, _sharp(criterion), [N >= 2])
    return "Z3, from the add-one lemmas"


@claim(Evidence.PROVED, ["sharp_gini", "sharp_gain"], quick=True)
def sharp_attained(deep: bool) -> str:
    """No smaller constant holds: beside N - 1 copies of (a1, b1, k1), replacing (a1, b2, k2) by
    (a2, b1, k2) moves f by exactly the sharp constant."""
    for criterion in CRITERIA:
        prove_equal(_moved(criterion, (0, 1, 1), (1, 0, 1)), _sharp(criterion), [N >= 2])
    return "sympy and Z3"


@claim(Evidence.PROVED, ["paper_gini", "paper_gain"], quick=True)
def paper_constants(deep: bool) -> str:
    """The constants of Theorems 1 and 2 are at least twice the sharp ones, so they hold."""
    for criterion in CRITERIA:
        paper = BOUNDS[f"paper_{criterion}"].sensitivity
        prove(2 * _sharp(criterion) <= paper, [N >= 2, K >= 2], [N / (N - 1), 1 / N, 1 / K])
    return "Z3, given ln z <= z - 1"


@claim(Evidence.PROVED, ["paper_gain", "sharp_gain"])
def no_constant_over_n(deep: bool) -> str:
    """Eqs. 22-28: no constant of the form C/N holds for information gain."""
    given = [N >= 2]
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
