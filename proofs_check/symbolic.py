"""`bounds.gini` and `bounds.entropy` for counts that are symbols."""

from collections.abc import Sequence
from typing import Any

import sympy as _sympy

from .. import bounds

# sympy's annotations cannot follow its own arithmetic.
sympy: Any = _sympy


def class_mass(term: Any, own: Any, others: Any) -> Any:
    """What a class of `own` examples adds to size times impurity, in a branch with so many `others`."""
    if own == 0 or others == 0:
        return sympy.S.Zero
    return (own + others) * term.xreplace({bounds.p: sympy.together(sympy.S(own) / (own + others))})


def table_mass(criterion: str, table: Sequence[Sequence[Any]]) -> Any:
    """N times the weighted impurity of a value-by-class table."""
    term = {"gini": bounds.gini, "gain": bounds.entropy}[criterion].term
    return sum(class_mass(term, count, sum(row) - count) for row in table for count in row)
