"""A formula is a named sympy expression that can be compiled and printed as source code.

Every compiled form rounds upward: it adds a *margin* far larger than the error of its few floating-point
operations. Outside the formula's *domain* it returns infinity, which permits no split, and never raises.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Any, Protocol

import mpmath
import sympy

from . import expressions as ex
from . import stirling
from .printing import INTERNAL, LANGUAGES, Language, define, stabilise, variable

MARGIN = sympy.Rational(1, 2**44)  # 512 times the error of one rounding
LARGEST = 1e30  # keeps products of arguments far from overflow

# The lowest valid value of each argument. Only delta's ends are excluded.
LOWEST: dict[Any, float] = {ex.N: 1, ex.K: 2, ex.dof: 1, ex.branches: 1, ex.slots: 2, ex.size: 1}
LOWEST |= dict.fromkeys([ex.nats, ex.B, ex.scale, ex.stake], 1e-9)
LOWEST |= dict.fromkeys(
    [ex.index, ex.gain, ex.rho, ex.rival_gain, ex.rival_rho, ex.won, ex.lost, *ex.cells], 0
)


@lru_cache
def _limit(expr: Any, parameters: tuple[Any, ...], at: float) -> Callable[..., Any]:
    """The expression in mpmath, as its first parameter comes down to `at`."""
    return sympy.lambdify(parameters, sympy.limit(expr, parameters[0], sympy.Rational(at)), "mpmath")


class Printable(Protocol):
    def _definitions(self, language: Language) -> Iterator[tuple[str, str]]: ...


def source(formulas: Iterable[Printable], language: str) -> str:
    """One dependency-free file with several formulas' functions, each named `mcdiarmid_` + its name."""
    if language not in LANGUAGES:
        raise ValueError(f"language must be one of {', '.join(LANGUAGES)}, not {language!r}")
    return file_text(formulas, LANGUAGES[language])


def file_text(formulas: Iterable[Printable], language: Language) -> str:
    texts: dict[str, str] = {}
    for formula in formulas:
        for name, text in formula._definitions(language):
            if texts.setdefault(name, text) != text:
                raise ValueError(f"two different functions are named {name!r}; rename your bound")
    if not texts:
        raise ValueError("formulas must hold at least one formula")
    return language.file(list(texts.values()))


class Formula:
    """An expression of `parameters`, callable on numbers.

    The code computes `steps` (pairs of a symbol and its value) and then `rounded`, which by default is the
    expression times 1 + MARGIN. `limits` overrides parameters' ranges, and `conditions` narrow the domain.
    """

    def __init__(
        self,
        name: str,
        statement: str,
        expr: Any,
        parameters: Sequence[Any],
        *,
        steps: Sequence[tuple[Any, Any]] = (),
        rounded: Any = None,
        limits: dict[Any, tuple[float, float]] | None = None,
        conditions: Sequence[Any] = (),
    ) -> None:
        self.name, self.statement, self.expr, self.parameters = name, statement, expr, tuple(parameters)
        self.limits = {p: (LOWEST[p], LARGEST) for p in parameters if p != ex.delta} | (limits or {})
        self._steps, self._conditions = steps, conditions
        self._rounded = (1 + MARGIN) * expr if rounded is None else rounded

    def __call__(self, *arguments: float, **named: float) -> float:
        return self.scalar(*arguments, **named)

    def __getstate__(self) -> dict[str, Any]:
        """Without what has been compiled, which cannot be pickled."""
        cached = {name for name, value in vars(Formula).items() if isinstance(value, cached_property)}
        return {name: value for name, value in vars(self).items() if name not in cached}

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"

    def _repr_latex_(self) -> str:
        return f"$\\displaystyle {sympy.latex(self.expr)}$"

    @property
    def arguments(self) -> tuple[str, ...]:
        """The compiled function's argument names, in order."""
        return tuple(map(variable, self.parameters))

    def exact(self, *arguments: Any, digits: int = 60) -> Any:
        """The expression's value in mpmath, working to so many digits."""
        with mpmath.workdps(digits):
            values = [mpmath.mpf(argument) for argument in arguments]
            try:
                return self._in_mpmath(*values)
            except ZeroDivisionError:  # 0 * log(1/0) at the first argument's lowest value
                return mpmath.mpf(_limit(self.expr, self.parameters, arguments[0])(*values))

    def source(self, language: str) -> str:
        """A dependency-free file in "python", "c", "java" or "rust", with `mcdiarmid_` before the name."""
        return source([self], language)

    def _definitions(self, language: Language) -> Iterator[tuple[str, str]]:
        """The name and the text of each function that printed code needs, this one's last."""
        if self.expr.has(sympy.loggamma) and not language.has_lgamma:
            yield "log_gamma", stirling.definition(language)
        notes = [self.statement, "Rounded upward; infinite for invalid arguments. Generated by mcdiarmid."]
        parts = self.parameters, self._optional, self._domain, *self._program
        yield self.name, language.function(self.name, notes, *parts)

    def compile(self, backend: str = "python") -> Callable[..., Any]:
        """The function for numbers ("python"), for arrays ("numpy") or for jitted code ("numba")."""
        forms = {"python": "scalar", "numpy": "_in_numpy", "numba": "_in_numba"}
        if backend not in forms:
            raise ValueError(f"backend must be one of {', '.join(forms)}, not {backend!r}")
        return getattr(self, forms[backend])

    @cached_property
    def scalar(self) -> Callable[..., float]:
        """A plain function of Python numbers, which numba can compile."""
        return define(self.name, file_text([self], INTERNAL), {"__name__": __name__})

    @cached_property
    def _optional(self) -> list[Any]:
        return [p for p in self.parameters if not self.expr.has(p)]

    @cached_property
    def _program(self) -> tuple[list[tuple[Any, Any]], Any]:
        return [(symbol, stabilise(value)) for symbol, value in self._steps], stabilise(self._rounded)

    def _range(self, p: Any) -> list[Any]:
        if p == ex.delta:
            return [sympy.Gt(p, 0, evaluate=False), sympy.Lt(p, 1, evaluate=False)]
        low, high = self.limits[p]
        ends = [sympy.Ge(p, low, evaluate=False), sympy.Le(p, high, evaluate=False)]
        return ends[:1] if p in self._optional else ends

    @cached_property
    def _domain(self) -> list[Any]:
        return [*(end for p in self.parameters for end in self._range(p)), *self._conditions]

    @cached_property
    def _in_mpmath(self) -> Callable[..., Any]:
        return sympy.lambdify(self.parameters, self.expr, "mpmath")

    @cached_property
    def _in_numba(self) -> Callable[..., float]:
        import numba

        # With fixed signatures, integers and singles are widened before any arithmetic.
        doubles = (numba.float64,) * len(self.parameters)
        signatures = [doubles, (*doubles[:-1], numba.types.Omitted(2.0))][: 1 + len(self._optional)]
        return numba.njit(signatures, nogil=True, error_model="numpy")(self.scalar)

    @cached_property
    def _in_numpy(self) -> Callable[..., Any]:
        import numpy as np

        from . import arrays

        if self.expr.has(sympy.loggamma):
            return np.errstate(invalid="ignore")(np.vectorize(self.scalar, otypes=[float]))
        parts = self.parameters, self._optional, self._domain, *self._program
        return arrays.vectorise(self.name, *parts, is_box=not self._conditions)
