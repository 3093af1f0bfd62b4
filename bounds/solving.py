"""How many examples make epsilon smaller than a gap."""

from collections.abc import Callable
from typing import Any

import sympy

from .expressions import N, delta, gap


def closed_form(epsilon: Any) -> Any:
    """The N at which epsilon equals the gap, where epsilon is a power of N; otherwise None."""
    if epsilon.as_independent(N, as_Add=False)[1].as_base_exp()[0] != N:
        return None
    level = sympy.Dummy(positive=True)  # tells sympy that ln(1/delta) is positive
    roots: Any = sympy.solve(epsilon.subs(sympy.log(1 / delta), level) - gap, N)
    return roots[0].subs(level, sympy.log(1 / delta)) if len(roots) == 1 else None


def first_below(epsilon: Callable[..., Any], target: float) -> int:
    """The smallest N from which on epsilon(N, digits=...) < target, if epsilon may rise but then only falls.

    This bisects on the integers, so it ends holding both N - 1, which fails, and N, which passes.
    """

    def at(n: int) -> Any:
        # Neighbours differ by about one part in n, and a user's constant may cancel as much again.
        return epsilon(n, digits=50 + n.bit_length())

    def settled(n: int) -> bool:
        return at(n + 1) < at(n) < target

    low, high = 0, 1
    while not settled(high):
        low, high = high, 2 * high * high
        if high.bit_length() > 5000:
            raise ValueError(f"gap is too small: epsilon is still above {target} at N = 1e1000")
    while high - low > 1:
        octaves = high.bit_length() - low.bit_length()
        middle = high >> octaves // 2 if octaves > 1 else (low + high) // 2
        low, high = (low, middle) if settled(middle) else (middle, high)
    return high if low and at(low) >= target else 1  # otherwise `high` is the peak, and it is below target
