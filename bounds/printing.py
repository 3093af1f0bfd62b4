"""Turns sympy expressions into straight-line double-precision code.

`stabilise` rewrites an expression into an equal one that loses fewer digits. A `Language` then spells
it: the languages share their arithmetic, and differ in the names of functions and the frame around them.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import sympy
from sympy.codegen.cfunctions import log1p, log2

from .expressions import K, N


class Nudged(sympy.Function):
    """x + 1e-300, added last: a divisor that is not zero at x = 0, and is x itself for any usable x."""

    def _eval_is_positive(self) -> bool | None:
        return self.args[0].is_nonnegative or None


def variable(symbol: Any) -> str:
    """What code calls a symbol."""
    return {N: "n", K: "classes"}.get(symbol) or symbol.name


def stabilise(expr: Any) -> Any:
    """Use -log(x) for log(1/x) and log1p(x) for log(1 + x), and give x*log1p(1/x) its limit at 0."""

    def logarithm(x: Any) -> Any:
        if x.is_Pow and x.exp == -1:
            return -sympy.log(x.base)
        return log1p(x - 1) if x.is_Add and 1 in x.args else sympy.log(x)

    def product(*factors: Any) -> Any:
        nudged: Any = Nudged
        limits: Any = {log1p(1 / x): log1p(1 / nudged(x)) for x in factors}
        return sympy.Mul(*(limits.get(factor, factor) for factor in factors))

    expr = expr.replace(sympy.log, logarithm)
    return expr.replace(lambda part: part.is_Mul and part.has(log1p), lambda part: product(*part.args))


def define(name: str, code: str, namespace: dict[str, Any]) -> Any:
    """Run Python code that this module printed, and return the function that it names."""
    exec(compile(code, f"<mcdiarmid {name}>", "exec"), namespace)
    return namespace[name]


def _number(value: Any) -> str:
    text = repr(float(sympy.N(value, 30)))
    return re.sub(r"e\+?(-?)0*", r"e\1", text)


@dataclass(frozen=True)
class Language:
    """The spelling of one language. Each template's fields are filled by `function`."""

    call: Callable[[str], str]
    comment: str
    header: str
    parameter: str
    guard: str
    assign: str
    result: str
    both: str = " && "
    optional: str = ""
    has_log2: bool = True
    imports: Callable[[str], str] = lambda code: ""

    def function(
        self,
        name: str,
        notes: Sequence[str],
        parameters: Sequence[Any],
        optional: Sequence[Any],
        conditions: Sequence[Any],
        steps: Sequence[tuple[Any, Any]],
        result: Any,
    ) -> str:
        """A function that returns infinity unless every condition holds; NaN fails them all."""
        declared = [self.parameter.format(variable(p)) + self.optional * (p in optional) for p in parameters]
        lines = [f"{self.comment} {note}" for note in notes]
        lines.append(self.header.format(name=name, parameters=", ".join(declared)))
        lines.append(self.guard.format(self.both.join(map(self.condition, conditions))))
        lines += [self.assign.format(variable(symbol), self.spell(value)) for symbol, value in steps]
        lines.append(self.result.format(self.spell(result)))
        return "\n".join(lines) + "\n"

    def condition(self, relation: Any) -> str:
        return f"{self.spell(relation.lhs)} {relation.rel_op} {self.spell(relation.rhs)}"

    def spell(self, expr: Any) -> str:
        """One expression, with its constant parts folded to the nearest double."""
        if expr.is_number:
            return _number(expr)
        if expr.is_Symbol:
            return variable(expr)
        if expr.is_Add:
            terms = sorted(map(self.spell, expr.as_ordered_terms()), key=lambda term: term.startswith("-"))
            return " + ".join(terms).replace("+ -", "- ")
        if isinstance(expr, Nudged):
            return f"({self.spell(expr.args[0])} + 1e-300)"
        if expr.is_Mul or expr.is_Pow:
            return self._product(sympy.Mul.make_args(expr))
        return self._apply(expr.func.__name__.lower(), *map(self.spell, expr.args))

    def _apply(self, function: str, *arguments: str) -> str:
        return f"{self.call(function)}({', '.join(arguments)})"

    def _product(self, factors: Sequence[Any]) -> str:
        """Factors share one division and one square root; those without N go first, as arrays hold N."""
        constant = sympy.Mul(*(factor for factor in factors if factor.is_number))
        above, below, rooted = [], [], []
        for factor in sorted((f for f in factors if not f.is_number), key=lambda f: (f.has(N), str(f))):
            base, power = factor.as_base_exp()
            if self.has_log2 and factor.func is sympy.log and constant.has(1 / sympy.log(2)):
                base, constant = log2(*base.args, evaluate=False), constant * sympy.log(2)
            if not power.is_number:
                above.append(self._apply("pow", self.spell(base), self.spell(power)))
                continue
            if power.q == 2:
                rooted.append(base ** sympy.sign(power))
                power = sympy.Integer(int(power))
            if power != 0:
                text = self.spell(base)
                if abs(power) != 1:
                    text = self._apply("pow", text, _number(abs(power)))
                elif not (base.is_Symbol or base.is_Function):
                    text = f"({text})"
                (above if power > 0 else below).append(text)
        if rooted:
            above.append(self._apply("sqrt", self.spell(sympy.Mul(*rooted))))
        # Two bare arguments may be integers in numba, whose product could wrap around.
        if abs(constant) != 1 or not above or (len(above) > 1 and above[1].isidentifier()):
            above.insert(0, _number(abs(constant)))
        return "-" * bool(constant < 0) + " / ".join([" * ".join(above), *below])


def _python_imports(code: str) -> str:
    used = sorted(set(re.findall(r"\b(floor|inf|lgamma|log|log1p|log2|pow|sqrt)\b", code)))
    return f"from math import {', '.join(used)}\n\n\n"


def _renaming(prefix: str, **names: str) -> Callable[[str], str]:
    return lambda function: prefix + names.get(function, function)


LANGUAGES = {
    "python": Language(
        call=_renaming("", loggamma="lgamma"),
        comment="#",
        header="def {name}({parameters}) -> float:",
        parameter="{}: float",
        guard="    if not ({}):\n        return inf",
        assign="    {} = {}",
        result="    return {}",
        both=" and ",
        optional=" = 2.0",
        imports=_python_imports,
    ),
    "c": Language(
        call=_renaming("", max="fmax"),
        comment="//",
        header="double {name}({parameters}) {{",
        parameter="double {}",
        guard="    if (!({}))\n        return INFINITY;",
        assign="    const double {} = {};",
        result="    return {};\n}}",
        imports=lambda code: "#include <math.h>\n\n",
    ),
    "java": Language(
        call=_renaming("Math."),
        has_log2=False,
        comment="//",
        header="public static double {name}({parameters}) {{",
        parameter="double {}",
        guard="    if (!({}))\n        return Double.POSITIVE_INFINITY;",
        assign="    final double {} = {};",
        result="    return {};\n}}",
    ),
    "rust": Language(
        call=_renaming("f64::", log="ln", log1p="ln_1p", pow="powf"),
        comment="///",
        header="pub fn {name}({parameters}) -> f64 {{",
        parameter="{}: f64",
        guard="    if !({}) {{\n        return f64::INFINITY;\n    }}",
        assign="    let {} = {};",
        result="    {}\n}}",
    ),
}
