"""ln Gamma for printed code: Java has none, Rust's is unstable, and C's writes to a global.

Stirling's series is taken at x + SHIFT, where it errs by less than its first omitted term: 2e-16 for
x >= 1. The result is not rounded in either direction, so a formula that uses it needs a margin.
"""

from typing import Any

import sympy

from .printing import Language

SHIFT, TERMS = 8, 7

_sympy: Any = sympy  # its annotations cannot follow its own arithmetic
x, z, w = _sympy.symbols("x z w", positive=True)
_steps = [(z, x + SHIFT), (w, 1 / z**2)]
_series = sum(_sympy.bernoulli(2 * k) / (2 * k * (2 * k - 1)) * w ** (k - 1) for k in range(1, TERMS + 1))
_at_z = (z - _sympy.S.Half) * _sympy.log(z) - z + _sympy.log(2 * _sympy.pi) / 2 + _sympy.horner(_series) / z
_at_x = _at_z - _sympy.log(_sympy.prod(x + i for i in range(SHIFT)))


def definition(language: Language) -> str:
    notes = ["ln Gamma(x) by Stirling's series, for the functions below. Their margins cover its error."]
    return language.function("log_gamma", notes, [x], [], [x >= 1], _steps, _at_x)
