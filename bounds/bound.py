"""A bound is McDiarmid's epsilon for one sensitivity: the lead that an attribute needs before a split."""

from collections.abc import Callable
from functools import cached_property, partial
from numbers import Real
from typing import Any

import sympy

from . import encoding, generated, solving, vetting
from . import expressions as ex
from .formula import LARGEST, Formula
from .measure import Measure
from .printing import stabilise

CRITERIA = ("gini", "gain")

_STATEMENT = "P(f - E[f] > epsilon) <= delta, for the gap f between two attributes' {} on n examples."
_MEASURES: dict[Any, str] = {"gini": "Gini gains", "gain": "information gains", None: "gains"}
_ASSUMPTIONS = (
    "The examples are independent and identically distributed.",
    "The two attributes, their candidate splits and n are fixed before the examples are seen.",
)

_VALID: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "n": (f"from 1 to {LARGEST:g}", lambda n: (n >= 1) & (n <= LARGEST)),
    "delta": ("strictly between 0 and 1", lambda delta: (delta > 0) & (delta < 1)),
    "classes": (f"from 2 to {LARGEST:g}", lambda classes: (classes >= 2) & (classes <= LARGEST)),
    "gap": ("positive and finite", lambda gap: (gap > 0) & (gap < float("inf"))),
}


def checked(name: str, value: Any) -> Any:
    """The argument as a float or an array of floats, or an error that names it."""
    wanted, holds = _VALID[name]
    if isinstance(value, Real):
        if not holds(value):
            raise ValueError(f"{name} must be {wanted}, not {value}")
        return float(value)
    import numpy as np

    array = np.asarray(value)
    if array.dtype.kind not in "iuf":
        raise TypeError(f"{name} must be a number or an array of numbers, not {value!r:.60}")
    array = array.astype(np.float64, copy=False)
    if array.size:  # NaN spreads to both ends
        checked(name, array.min())
        checked(name, array.max())
    return array


class Bound(Formula):
    """Epsilon as a function of (n, delta, classes). Make your own with `from_sensitivity`.

    `sensitivity` is the constant c and `expr` the epsilon, both in sympy. `criterion` is "gini", "gain", a
    `Measure`, or None, which no tree accepts. `statement`, `assumptions` and `reference` say what it claims,
    when, and who says so. Bounds are equal when their names, constants and criteria are.
    """

    def __init__(
        self,
        name: str,
        sensitivity: Any,
        criterion: str | Measure | None,
        reference: str,
        *assumptions: str,
        statement: str | None = None,
    ) -> None:
        super().__init__(
            name,
            statement or _STATEMENT.format(_MEASURES.get(criterion, f"{criterion} gains")),
            ex.mcdiarmid(sensitivity),
            (ex.N, ex.delta, ex.K),
            conditions=() if name in vars(generated) else vetting.hazards(stabilise(sensitivity)),
        )
        self.sensitivity, self.criterion, self.reference = sensitivity, criterion, reference
        self.assumptions = (*_ASSUMPTIONS, *assumptions)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Bound) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __reduce__(self) -> tuple[Any, ...]:
        return Bound.from_data, (self.to_data(),)

    def __deepcopy__(self, memo: Any) -> "Bound":
        return self  # never modified, so copies can share what has been compiled

    @property
    def _key(self) -> tuple[Any, ...]:
        return self.name, self.sensitivity, self.criterion

    @property
    def uses_classes(self) -> bool:
        """Whether epsilon depends on the number of classes."""
        return self.expr.has(ex.K)

    @cached_property
    def scalar(self) -> Callable[..., float]:
        """A plain f(n, delta, classes) that never raises and that numba can compile."""
        return getattr(generated, self.name) if BOUNDS.get(self.name) is self else super().scalar

    @cached_property
    def threshold_expr(self) -> Any:
        """The N at which epsilon equals `bounds.gap`, solved by sympy; None unless c is a power of N."""
        return solving.closed_form(self.expr)

    def epsilon(self, n: Any, delta: Any, classes: Any = None) -> Any:
        """Epsilon for numbers or arrays: never below the exact value, and within 1e-12 of it, relatively."""
        arguments = checked("n", n), checked("delta", delta), self._classes(classes)
        scalars = all(isinstance(argument, float) for argument in arguments)
        return self.compile("python" if scalars else "numpy")(*arguments)

    def min_samples(self, gap: float, delta: float, classes: float | None = None) -> int:
        """The smallest N from which on gap > epsilon, exactly."""
        values = {"gap": checked("gap", gap), "delta": checked("delta", delta)}
        values["classes"] = self._classes(classes)
        for name, value in values.items():
            if not isinstance(value, float):
                raise TypeError(f"{name} must be one number, not an array")
        gap, *fixed = values.values()
        return solving.first_below(lambda n, digits: self.exact(n, *fixed, digits=digits), gap)

    def require_criterion(self, criterion: str | Measure) -> None:
        """Raise ValueError unless the bound was made for this criterion."""
        if self.criterion is None:
            raise ValueError(
                f"the bound {self.name} names no criterion. If its constant holds for {criterion}, make it "
                f"with from_sensitivity(..., criterion={criterion!r})"
            )
        if self.criterion != criterion:
            raise ValueError(
                f"{self.name} is a bound for criterion {self.criterion!r}, but criterion is {criterion!r}"
            )

    def _classes(self, classes: Any) -> Any:
        if classes is None and self.uses_classes:
            raise ValueError(f"classes is needed: {self.name} depends on the number of classes")
        return checked("classes", 2 if classes is None else classes)

    def to_data(self) -> dict[str, Any]:
        """The bound as JSON-able data."""
        tree = encoding.CONSTANT.encode(self.sensitivity)
        criterion = self.criterion.to_data() if isinstance(self.criterion, Measure) else self.criterion
        return {"name": self.name, "criterion": criterion, "sensitivity": tree}

    @staticmethod
    def from_data(data: Any) -> "Bound":
        """The inverse of `to_data`. It evaluates no text, and raises ValueError for anything malformed."""
        match data:
            case {"name": str(name), "criterion": None | str() | dict() as criterion, "sensitivity": tree}:
                c = encoding.CONSTANT.decode(tree)
                criterion = Measure.from_data(criterion) if isinstance(criterion, dict) else criterion
                if name in BOUNDS and BOUNDS[name]._key == (name, c, criterion):
                    return BOUNDS[name]
                return from_sensitivity(name, c, criterion)
        raise ValueError("a bound's data must hold its name, criterion and sensitivity")


def from_sensitivity(name: str, c: Any, criterion: str | Measure | None = None) -> Bound:
    """McDiarmid's epsilon for a sympy constant c in N and K: the most that replacing one example moves f.

    A tree takes it as its `rule` only if `criterion` is the tree's. Whether c is true is the caller's to
    prove. It is refused unless, on a grid, it is positive, computes accurately in doubles, and gives an
    epsilon that may rise at first but then falls to 0.

    >>> from_sensitivity("mine", 2 / ex.N).min_samples(gap=0.1, delta=0.05)
    600
    """
    vetting.check_name(name)
    if name in vars(generated):
        raise ValueError(f"name {name!r} belongs to a built-in formula")
    if isinstance(criterion, Measure):
        criterion = criterion.criterion
    elif criterion is not None and criterion not in CRITERIA:
        raise ValueError(f"criterion must be 'gini', 'gain', a Measure or None, not {criterion!r:.60}")
    if not isinstance(c, sympy.Expr | Real):
        raise TypeError(f"c must be a sympy expression in bounds.N and bounds.K, not {type(c).__name__}")
    c = encoding.CONSTANT.canonical(c)
    assumption = "Replacing one example moves f by at most c. This is the user's claim, and is not checked."
    bound = Bound(name, c, criterion, "McDiarmid's inequality, with a user's constant", assumption)
    vetting.check_values(bound)
    return bound


_PAPER = "Rutkowski, Pietruczuk, Duda and Jaworski (IEEE TKDE, 2013)"
_SHARP = "McDiarmid's inequality, with the smallest valid constant"
_FIXED = "No candidate is dropped because of the sample, as it is by a minimum branch size."
_hoeffding = partial(
    Bound,
    reference=f"Domingos and Hulten's rule; Eq. 1 of {_PAPER}",
    statement="No guarantee: Hoeffding's inequality is for means, and a difference of gains is not one.",
)

paper_gain = Bound("paper_gain", ex.c_paper_gain, "gain", f"Theorem 1 (Eq. 29) of {_PAPER}")
paper_gini = Bound("paper_gini", ex.c_paper_gini, "gini", f"Theorem 2 (Eq. 37) of {_PAPER}")
sharp_gain = Bound("sharp_gain", ex.c_sharp_gain, "gain", _SHARP, _FIXED)
sharp_gini = Bound("sharp_gini", ex.c_sharp_gini, "gini", _SHARP, _FIXED)
hoeffding_gain = _hoeffding("hoeffding_gain", ex.c_hoeffding_gain, "gain")
hoeffding_gini = _hoeffding("hoeffding_gini", ex.c_hoeffding_gini, "gini")

BOUNDS = {b.name: b for b in (paper_gain, paper_gini, sharp_gain, sharp_gini, hoeffding_gain, hoeffding_gini)}
