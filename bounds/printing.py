"""Turns sympy expressions into straight-line double-precision code.

`stabilise` rewrites an expression into an equal one that loses fewer digits. A `Language` then spells
it: the languages share their arithmetic, and differ in the names of functions and the frame around them.
"""

import re
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from textwrap import indent
from typing import Any

import sympy
from sympy.codegen.cfunctions import log1p, log2

from .expressions import K, N

PREFIX = "mcdiarmid_"  # of exported names: in C++17, a bare beta(2, 10.0) would be std::beta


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


def number(value: Any) -> str:
    """The nearest double, as all the languages spell it."""
    text = repr(float(sympy.N(value, 30)))
    return re.sub(r"e\+?(-?)0*", r"e\1", text)


@dataclass(frozen=True, kw_only=True)
class Language:
    """The spelling of one language, as templates. The defaults are those that C, Java or Rust share."""

    call: Callable[[str], str]  # the name of a mathematical function
    file: Callable[[Sequence[str]], str]  # joins definitions, and adds what they need
    prefix: str = PREFIX
    has_log2: bool = True
    has_lgamma: bool = False
    comment: str = "//"
    header: str
    types: Mapping[str, str]  # by Python's annotation
    parameter: str = "{type} {name}"
    optional: str = ""
    infinity: str
    truths: tuple[str, str] = ("false", "true")
    both: str = " && "
    negation: str = "!"
    widen: str = "(double) {}"  # an integer
    double: str = "{}"  # what the caller gave for a double
    assign: str
    variable: str = "double {} = {};"  # one that is assigned again
    branch: str = "{} ({}) {{"  # if or while
    loop: str = "for (int {0} = 0; {0} < {1}; {0}++) {{"
    close: tuple[str, ...] = ("}",)
    end: str = ";"
    leave: str = "return {};"
    result: str = "return {};"  # in a function's last line
    wrong_length: str  # of a table, given the right length and a message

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
        declared = [self.declare(variable(p), "float") + self.optional * (p in optional) for p in parameters]
        invalid = f"{self.negation}({self.both.join(map(self.condition, conditions))})"
        body = [self.branch.format("if", invalid), f"    {self.leave.format(self.infinity)}", *self.close]
        body += [self.assign.format(variable(symbol), self.spell(value)) for symbol, value in steps]
        return self.frame(name, notes, declared, "float", [*body, self.result.format(self.spell(result))])

    def declare(self, name: str, kind: str) -> str:
        return self.parameter.format(name=name, type=self.types[kind]).replace("* ", " *")

    def frame(
        self, name: str, notes: Sequence[str], parameters: Sequence[str], returns: str, body: Sequence[str]
    ) -> str:
        """A function's whole text, from its declared parameters and its statements."""
        comments = [f"{self.comment} {note}".rstrip() for note in notes]
        header = self.header.format(self.prefix + name, ", ".join(parameters), self.types[returns])
        return "\n".join([*comments, header, indent("\n".join(body), "    "), *self.close]) + "\n"

    def condition(self, relation: Any) -> str:
        return f"{self.spell(relation.lhs)} {relation.rel_op} {self.spell(relation.rhs)}"

    def spell(self, expr: Any) -> str:
        """One expression, with its constant parts folded to the nearest double."""
        if expr.is_number:
            return number(expr)
        if expr.is_Symbol:
            return variable(expr)
        if expr.is_Add:
            terms = sorted(map(self.spell, expr.as_ordered_terms()), key=lambda term: term.startswith("-"))
            return " + ".join(terms).replace("+ -", "- ")
        if isinstance(expr, Nudged):
            return f"({self.spell(expr.args[0])} + 1e-300)"
        if expr.is_Mul or expr.is_Pow:
            return self._product(sympy.Mul.make_args(expr))
        return self.apply(expr.func.__name__.lower(), *map(self.spell, expr.args))

    def apply(self, function: str, *arguments: str) -> str:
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
                above.append(self.apply("pow", self.spell(base), self.spell(power)))
                continue
            if power.q == 2:
                rooted.append(base ** sympy.sign(power))
                power = sympy.Integer(int(power))
            if power != 0:
                text = self.spell(base)
                if abs(power) != 1:
                    text = self.apply("pow", text, number(abs(power)))
                elif not (base.is_Symbol or base.is_Function):
                    text = f"({text})"
                (above if power > 0 else below).append(text)
        if rooted:
            above.append(self.apply("sqrt", self.spell(sympy.Mul(*rooted))))
        # Two bare arguments may be integers in numba, whose product could wrap around.
        if abs(constant) != 1 or not above or (len(above) > 1 and above[1].isidentifier()):
            above.insert(0, number(abs(constant)))
        return "-" * bool(constant < 0) + " / ".join([" * ".join(above), *below])


def _python_file(definitions: Sequence[str]) -> str:
    code = "\n\n".join(definitions)
    used = sorted(set(re.findall(r"\b(floor|inf|lgamma|log|log1p|log2|pow|sqrt)\b", code)))
    return f"from math import {', '.join(used)}\n\n\n{code}"


_C_START = """#include <math.h>

#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__) || defined(_M_FP_FAST)
#error "mcdiarmid: fast math drops the checks for NaN and reorders the arithmetic"
#endif
"""


def _c_file(definitions: Sequence[str]) -> str:
    """Each function has an include guard named for its text. So files can share a function, and two
    that differ under one name do not compile."""
    guarded = "#ifndef MCDIARMID_{0:08X}\n#define MCDIARMID_{0:08X}\n{1}#endif\n"
    return "\n".join([_C_START, *(guarded.format(zlib.crc32(text.encode()), text) for text in definitions)])


def _java_file(definitions: Sequence[str]) -> str:
    return "final class McDiarmid {\n" + indent("\n".join(definitions), "    ") + "}\n"


def _renaming(prefix: str, **names: str) -> Callable[[str], str]:
    return lambda name: f"{PREFIX}log_gamma" if name == "loggamma" else prefix + names.get(name, name)


def _types(*spellings: str) -> dict[str, str]:
    return dict(zip(["float", "int", "bool", "Sequence[float]"], spellings, strict=True))


LANGUAGES = {
    "python": Language(
        call=lambda name: "lgamma" if name == "loggamma" else name,
        file=_python_file,
        has_lgamma=True,
        comment="#",
        header="def {}({}) -> {}:",
        types=_types("float", "int", "bool", "list[float]"),
        parameter="{name}: {type}",
        optional=" = 2.0",
        infinity="inf",
        truths=("False", "True"),
        both=" and ",
        negation="not ",
        widen="float({})",
        double="float({})",  # numpy's narrow types would stay narrow
        assign="{} = {}",
        variable="{} = {}",
        branch="{} {}:",
        loop="for {} in range({}):",
        close=(),
        end="",
        leave="return {}",
        result="return {}",
        wrong_length='if len({}) != {}:\n    raise ValueError("{}")',
    ),
    "c": Language(
        call=_renaming("", max="fmax"),
        file=_c_file,
        header="static inline {2} {0}({1}) {{",
        types=_types("double", "int", "int", "const double*"),
        infinity="INFINITY",
        truths=("0", "1"),
        assign="const double {} = {};",
        wrong_length="if (!{}) {{\n    return 0;\n}}",  # a pointer has no length, but can be null
    ),
    "java": Language(
        call=_renaming("Math."),
        file=_java_file,
        has_log2=False,
        header="public static {2} {0}({1}) {{",
        types=_types("double", "int", "boolean", "double[]"),
        infinity="Double.POSITIVE_INFINITY",
        assign="final double {} = {};",
        wrong_length='if ({}.length != {}) {{\n    throw new IllegalArgumentException("{}");\n}}',
    ),
    "rust": Language(
        call=_renaming("f64::", log="ln", log1p="ln_1p", pow="powf"),
        file="\n".join,
        comment="///",
        header="#[allow(dead_code)]\npub fn {}({}) -> {} {{",
        types=_types("f64", "usize", "bool", "&[f64]"),
        parameter="{name}: {type}",
        infinity="f64::INFINITY",
        widen="{} as f64",
        assign="let {} = {};",
        variable="let mut {} = {};",
        branch="{} {} {{",
        loop="for {} in 0..{} {{",
        result="{}",
        wrong_length='assert!({}.len() == {}, "{}");',
    ),
}
INTERNAL = replace(LANGUAGES["python"], prefix="")  # for the package's own use
