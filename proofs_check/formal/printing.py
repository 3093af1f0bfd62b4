"""Rewrites Thresholds.v from the expressions: `python -m mcdiarmid.proofs_check.formal.printing`.

Nothing is simplified on the way. A definition takes its symbols in alphabetical order, as reals, except that
those under a factorial or a floor are natural numbers.
"""

import textwrap
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from ...bounds import BOUNDS, expressions, holdout
from ...bounds.certified import FORMULAS
from ..symbolic import sympy

SOURCES = Path(__file__).parents[1] / "coq"

# Eq. 1 has no theorem, and beta is printed as its equation and the steps that solve it.
_LEFT_OUT = "hoeffding_gain", "hoeffding_gini", "beta"
# What the compiled formulas are made from.
_PARTS = {
    "c_paper_gain": "Theorem 1's bound on how far replacing one example moves f.",
    "c_paper_gini": "Theorem 2's bound on how far replacing one example moves f.",
    "c_sharp_gain": "The most that replacing one example moves f, for information gain.",
    "c_sharp_gini": "The most that replacing one example moves f, for Gini gain.",
    "beta_equation": "Its root above dof is the threshold for N * mutual information, at level exp(-nats).",
    "beta_of_excess": "Newton's method finds that root through excess = beta / dof - 1.",
    "beta_start": "The excess from which Newton's method starts.",
    "beta_step": "The excess after one more of Newton's steps.",
    "bias_gini": "A bound on how far a split's sample Gini impurity is low, on average.",
    "bias_gain": "A bound on how far a split's sample entropy is low, on average.",
}
# The four epsilons state one inequality, so they are told apart here.
_EPSILONS = {
    "paper_gain": "Theorem 1's epsilon (Eq. 29): N * c_paper_gain * sqrt(ln(1 / delta) / (2N)).",
    "paper_gini": "Theorem 2's epsilon (Eq. 37): the same with c_paper_gini.",
    "sharp_gain": "The sharp epsilon for information gain: the same with c_sharp_gain.",
    "sharp_gini": "The sharp epsilon for Gini gain: the same with c_sharp_gini.",
}
_COMPILED = {
    formula.name: formula
    for formula in (*BOUNDS.values(), *FORMULAS.values(), holdout.weight, holdout.margin)
    if formula.name not in _LEFT_OUT
}
_FUNCTIONS = {sympy.log: "ln", sympy.exp: "exp", sympy.Max: "Rmax", sympy.Min: "Rmin"}
_HEADER = """(** The formulas that the tree compiles, from bounds/expressions.py and bounds/holdout.py.
    Do not edit: `python -m mcdiarmid.proofs_check.formal.printing` writes this file. *)
From Coq Require Import Reals.
Open Scope R_scope.
"""


def thresholds() -> dict[str, Any]:
    """The expressions to print, by name."""
    compiled = {name: formula.expr for name, formula in _COMPILED.items()}
    return compiled | {name: getattr(expressions, name) for name in _PARTS}


def _is_negative(term: Any) -> bool:
    return term.as_coeff_Mul()[0].is_negative


def _natural(expr: Any) -> str:
    """A sum of whole multiples of counts. Coq's subtraction stops at 0, so it comes last."""
    terms = sorted(expr.as_ordered_terms(), key=_is_negative)
    if not (expr.is_polynomial() and all(term.as_coeff_Mul()[0].is_Integer for term in terms)):
        raise ValueError(f"{expr} is not a natural number")
    return " + ".join(map(str, terms)).replace("+ -", "- ")


def _factor(expr: Any, counts: Collection[Any]) -> str:
    text = spell(expr, counts)
    plain = expr.is_Symbol or expr.is_Function or (expr.is_Integer and expr >= 0) or expr.is_Pow
    return text if plain else f"({text})"


def _product(expr: Any, counts: Collection[Any]) -> str:
    coefficient, factors = expr.as_coeff_mul()
    above, below = ([str(n)] * (n != 1) for n in (abs(coefficient.p), coefficient.q))
    for factor in sympy.ordered(factors):
        base, power = factor.as_base_exp()
        if power.is_Rational and power < 0:
            below.append(_factor(base**-power, counts))
        else:
            above.append(_factor(factor, counts))
    return "- " * (coefficient.p < 0) + " / ".join([" * ".join(above) or "1", *below])


def _power(base: Any, power: Any, counts: Collection[Any]) -> str:
    if not power.is_Rational or power.q > 2:
        return f"Rpower ({spell(base, counts)}) ({spell(power, counts)})"
    text = f"sqrt ({spell(base, counts)})" if power.q == 2 else _factor(base, counts)
    return text if power.p == 1 else f"{text} ^ {power.p}"


def spell(expr: Any, counts: Collection[Any] = ()) -> str:
    """A real expression in Coq's syntax. `counts` are the symbols that are natural numbers."""
    if expr.is_Symbol:
        return f"INR {expr}" if expr in counts else str(expr)
    if expr.is_Add:
        terms = sorted(sympy.ordered(expr.args), key=_is_negative)
        return " + ".join(spell(term, counts) for term in terms).replace("+ - ", "- ")
    if expr.is_Rational or expr.is_Mul or (expr.is_Pow and expr.exp.is_Rational and expr.exp < 0):
        return _product(expr, counts)
    if expr.is_Pow:
        return _power(expr.base, expr.exp, counts)
    if expr is sympy.E:
        return "exp 1"
    if expr.func is sympy.loggamma:
        return f"ln (INR (fact ({_natural(expr.args[0] - 1)})))"
    if expr.func is sympy.floor:
        return "INR (({}) / {})".format(*map(_natural, expr.args[0].as_numer_denom()))
    return " ".join([_FUNCTIONS[expr.func], *(f"({spell(part, counts)})" for part in expr.args)])


def definition(name: str, expr: Any) -> str:
    """One definition."""
    counts = {symbol for call in expr.atoms(sympy.loggamma, sympy.floor) for symbol in call.free_symbols}
    symbols = sorted(expr.free_symbols, key=lambda symbol: symbol.name.lower())
    parameters = " ".join(f"({symbol} : {'nat' if symbol in counts else 'R'})" for symbol in symbols)
    body = textwrap.fill(spell(expr, counts), 110, initial_indent="  ", subsequent_indent="  ")
    return f"Definition {name} {parameters} : R :=\n{body}.\n"


def file_text(formulas: Mapping[str, Any]) -> str:
    """What Thresholds.v should hold."""
    about = {name: formula.statement for name, formula in _COMPILED.items()} | _EPSILONS | _PARTS
    comments = {
        name: textwrap.fill(f"(** {about[name]} *)", 120, subsequent_indent="    ") for name in formulas
    }
    return "\n".join(
        [_HEADER, *(f"{comments[name]}\n{definition(name, formulas[name])}" for name in formulas)]
    )


if __name__ == "__main__":
    (SOURCES / "Thresholds.v").write_text(file_text(thresholds()), encoding="utf-8")
