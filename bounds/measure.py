"""A split measure is an impurity, written as one sympy term of a class's share."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cached_property, lru_cache
from numbers import Real
from typing import TYPE_CHECKING, Any

import sympy

from . import encoding, terms, vetting
from . import expressions as ex

if TYPE_CHECKING:
    from .bound import Bound

_BUILT_IN = {"gini": ex.term_gini, "gain": ex.term_gain}


class Measure:
    """An impurity: the sum over the classes of `term`, a sympy expression in their share `bounds.p`.

    The term may use arithmetic, fixed powers, log, Min, Max and Abs. It must be concave and tend to 0 at
    shares of 0 and 1, which is checked on a grid.
    Calling a measure on a table of counts, by branch and class, gives the impurity left after that split.

    >>> Measure("tsallis3", (ex.p - ex.p**3) / 2)([[1, 1], [2, 0]])
    Fraction(3, 16)
    """

    def __init__(self, name: str, term: Any) -> None:
        vetting.check_name(name)
        if not isinstance(term, sympy.Expr | Real):
            raise TypeError(f"term must be a sympy expression in bounds.p, not {type(term).__name__}")
        self.name, self.term = name, encoding.TERM.canonical(term)
        if name not in _BUILT_IN:
            terms.check(self.term, self.scalar)
        elif self.term != _BUILT_IN[name]:
            raise ValueError(f"name {name!r} belongs to a built-in measure")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Measure) and (self.name, self.term) == (other.name, other.term)

    def __hash__(self) -> int:
        return hash((self.name, self.term))

    def __reduce__(self) -> tuple[Any, ...]:
        return Measure.from_data, (self.to_data(),)

    def __deepcopy__(self, memo: Any) -> "Measure":
        return self  # never modified

    def __repr__(self) -> str:
        return f"Measure({self.name!r}, {self.term})"

    def __str__(self) -> str:
        return self.name

    def __call__(self, table: Sequence[Sequence[int]]) -> Any:
        """A Fraction if the term is made of polynomials, and otherwise a number of 100 digits."""
        masses = (sum(row) * self._at(Fraction(count, sum(row))) for row in table for count in row if count)
        return sum(masses) / sum(map(sum, table))

    @cached_property
    def _at(self) -> Callable[[Fraction], Any]:
        return lru_cache(1 << 12)(terms.precise(self.term))

    @cached_property
    def scalar(self) -> Callable[[float], float]:
        """The term as a plain function of a share, which numba can compile."""
        return terms.in_doubles(self.term)

    @cached_property
    def strict(self) -> bool:
        """Whether algebra shows the term to be strictly concave, as the certified rule needs."""
        return terms.strictly_concave(self.term)

    @property
    def criterion(self) -> "str | Measure":
        """How trees and bounds hold it: the built-in measures go by name."""
        return self.name if self.name in _BUILT_IN else self

    def bound(self, c: Any) -> "Bound":
        """McDiarmid's epsilon for the constant c, as a `rule` for trees that split by this measure.

        It refuses a c that one odd example among two classes breaks. `proofs_check.prove` settles the rest.
        """
        from .bound import from_sensitivity

        bound = from_sensitivity(f"{self.name[:58]}_bound", c, self)
        for n in vetting.SIZES:
            moved = 2 * self([[n - 1, 1]])
            if moved > float(bound.sensitivity.evalf(30, subs={ex.N: n, ex.K: 2})) * (1 + 1e-12):
                raise ValueError(f"c is false for {self}: at N = {n}, K = 2, f can move by {float(moved):g}")
        return bound

    def to_data(self) -> dict[str, Any]:
        """The measure as JSON-able data."""
        return {"name": self.name, "term": encoding.TERM.encode(self.term)}

    @staticmethod
    def from_data(data: Any) -> "Measure":
        """The inverse of `to_data`. It evaluates no text, and raises ValueError for anything malformed."""
        match data:
            case {"name": str(name), "term": tree}:
                return _checked(name, encoding.TERM.decode(tree))
        raise ValueError("a measure's data must hold its name and term")


_checked = lru_cache(Measure)  # a model holds its measure twice, and is often copied
gini, entropy = (Measure(name, term) for name, term in _BUILT_IN.items())
