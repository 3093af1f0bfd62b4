"""Expressions as JSON data: a tree of a few operations, read without evaluating any text.

A node is an integer, a symbol's name, "e", "pi", or a list: ["ratio", p, q], ["pow", x, exponent],
["log", x], or "add", "mul", "min" or "max" and their operands. A node's *degree* is what it would have as a
polynomial if every leaf were a variable; capping it bounds the time and memory that nested powers cost.
"""

from fractions import Fraction
from itertools import count
from math import inf, lcm
from typing import Any

import sympy

from .expressions import K, N, p

_NUMBERS = {"e": sympy.E, "pi": sympy.pi}
_OPERATIONS = {"add": sympy.Add, "mul": sympy.Mul, "log": sympy.log, "pow": sympy.Pow}
_CORNERS = {"min": sympy.Min, "max": sympy.Max}
MOST_NODES, MOST_DEPTH, MOST_DEGREE, MOST_BITS, FINEST_EXPONENT = 200, 12, 32, 128, 1000
MOST_ROOTED = 4096  # the bits of all numbers under roots, times the roots' common order: sympy factors that


def as_ratio(number: float) -> Any:
    """What a float was meant as: a simple ratio that rounds to it, as for 1 / 3, or else its decimals."""
    simple = Fraction(number).limit_denominator(FINEST_EXPONENT)
    return sympy.Rational(simple if float(simple) == number else repr(number))


class Grammar:
    """The expressions in some symbols. Errors call one `what`."""

    def __init__(self, what: str, symbols: list[Any], corners: bool = False) -> None:
        self.what, self.symbols = what, {symbol.name: symbol for symbol in symbols}
        self._atoms, self._operations = self.symbols | _NUMBERS, _OPERATIONS | (_CORNERS if corners else {})
        self._names = {value: name for name, value in (self._atoms | self._operations).items()}
        self.allowed = f"{', '.join(self.symbols)}, real numbers, + - * /, fixed powers"
        self.allowed += ", Min, Max, Abs and log" if corners else " and log"

    def canonical(self, given: Any) -> Any:
        """A user's expression as it will be read back: in our symbols, and with decimals as ratios."""
        once = self.decode(self.encode(sympy.sympify(given, strict=True)))
        return self.decode(self.encode(once))  # with exact numbers, sympy may have found a new form

    def encode(self, expr: Any) -> Any:
        """The tree for an expression."""
        if expr.is_Float and abs(float(expr)) < inf:
            return self.encode(as_ratio(float(expr)))
        if expr.is_Rational:
            return int(expr) if expr.is_Integer else ["ratio", int(expr.p), int(expr.q)]
        if expr.is_Symbol and expr.name in self.symbols:
            return expr.name
        if expr in self._names:
            return self._names[expr]
        if expr.func in self._names:
            return [self._names[expr.func], *map(self.encode, expr.args)]
        if expr.func is sympy.Abs and "max" in self._operations:
            return ["max", self.encode(expr.args[0]), self.encode(-expr.args[0])]
        raise ValueError(f"{self.what} may hold only {self.allowed}, not {str(expr)[:200]}")

    def _rational(self, node: Any) -> Any:
        match node:
            case int():
                return self._rational(["ratio", node, 1])
            case ["ratio", int(p), int(q)] if q > 0 and max(abs(p), q).bit_length() <= MOST_BITS:
                return sympy.Rational(int(p), int(q))
        raise ValueError(
            f"{self.what}'s numbers and exponents must be ratios of integers of at most {MOST_BITS} bits"
        )

    def decode(self, tree: Any) -> Any:
        """The expression for a tree, which may come from anywhere."""
        visited, what, rooted = count(1), self.what, list[tuple[int, int]]()

        def take_root(base: Any, power: Any) -> None:
            factors: Any = sympy.Mul.make_args(base)
            for number, exponent in (factor.as_base_exp() for factor in factors):
                if number.is_Rational and not (exponent * power).is_Integer:
                    rooted.append(((number.p * number.q).bit_length(), (exponent * power).q))
            if sum(bits for bits, _ in rooted) * lcm(*(order for _, order in rooted)) > MOST_ROOTED:
                raise ValueError(f"{what} takes too fine a root of too long a number")

        def read(node: Any, depth: int) -> tuple[Any, Any]:
            if next(visited) > MOST_NODES or depth > MOST_DEPTH:
                raise ValueError(f"{what} is too large: at most {MOST_NODES} nodes, nested {MOST_DEPTH} deep")
            match node:
                case str() if node in self._atoms:
                    return self._atoms[node], 1
                case int() | ["ratio", _, _]:
                    return self._rational(node), 1
                case ["pow", base, exponent]:
                    (base, degree), power = read(base, depth + 1), self._rational(exponent)
                    if power.q > FINEST_EXPONENT:
                        raise ValueError(f"{what}'s exponents must be simple, as Rational(2, 3), not {power}")
                    take_root(base, power)
                    operands, degree = (base, power), degree * max(1, abs(power))
                case ["add" | "mul" | "min" | "max", _, _, *_] | ["log", _] if node[0] in self._operations:
                    operands, degrees = zip(*(read(child, depth + 1) for child in node[1:]), strict=True)
                    degree = sum(degrees) if node[0] == "mul" else max(degrees)
                case _:
                    raise ValueError(
                        f"{what} holds something that is not a known operation, number or symbol"
                    )
            if degree > MOST_DEGREE:
                raise ValueError(f"{what} is too large: its powers and products pass degree {MOST_DEGREE}")
            # sympy would compare each pair of a corner's operands, at any cost.
            return self._operations[node[0]](*operands, evaluate=node[0] not in _CORNERS), degree

        try:
            return read(tree, 1)[0]
        except (ArithmeticError, TypeError) as error:  # sympy met a part that is no real number
            raise ValueError(f"{what} must be real and finite") from error


CONSTANT, TERM = Grammar("c", [N, K]), Grammar("term", [p], corners=True)
