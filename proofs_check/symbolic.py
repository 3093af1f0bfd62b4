"""The two impurities in sympy, for counts that are symbols.

The *mass* of a branch is its size times its impurity, so a table's masses sum to N times its measure.
Both masses depend on the class counts only through their total and a sum of one *term* a class, which
is what lets one statement about a few reals cover every K.
"""

from collections.abc import Sequence
from typing import Any

import sympy as _sympy

# sympy's annotations cannot follow its own arithmetic.
sympy: Any = _sympy


def term(criterion: str, count: Any) -> Any:
    """What a class of `count` examples adds to the sum: its square, or count * log2(count)."""
    if count == 0:
        return sympy.S.Zero
    return sympy.S(count) ** 2 if criterion == "gini" else count * sympy.log(count, 2)


def branch_mass(criterion: str, n: Any, terms: Any) -> Any:
    """The mass of a branch of n examples whose classes' terms sum to `terms`."""
    if n == 0:
        return sympy.S.Zero
    return n - terms / n if criterion == "gini" else term(criterion, n) - terms


def table_mass(criterion: str, table: Sequence[Sequence[Any]]) -> Any:
    """N times the weighted impurity of a value-by-class table."""
    return sum(branch_mass(criterion, sum(row), sum(term(criterion, c) for c in row)) for row in table)
