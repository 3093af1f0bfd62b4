"""Sensitivities as JSON data: a tree of a few operations, read without evaluating any text.

A node is an integer, a name in `_ATOMS`, or a list: ["ratio", p, q], ["add", ...], ["mul", ...],
["log", x] or ["pow", x, exponent]. A node's *degree* is what it would have as a polynomial if every leaf
were a variable; capping it keeps nested powers from costing unbounded time or memory.
"""

from itertools import count
from typing import Any

import sympy

from .expressions import K, N

_ATOMS = {"N": N, "K": K, "e": sympy.E, "pi": sympy.pi}
_OPERATIONS = {"add": sympy.Add, "mul": sympy.Mul, "log": sympy.log, "pow": sympy.Pow}
_NAMES = {value: name for name, value in (_ATOMS | _OPERATIONS).items()}
MOST_NODES, MOST_DEPTH, MOST_DEGREE, MOST_BITS, FINEST_EXPONENT = 200, 12, 32, 128, 1000


def encode(expr: Any) -> Any:
    """The tree for an expression."""
    if expr.is_Rational:
        return int(expr) if expr.is_Integer else ["ratio", int(expr.p), int(expr.q)]
    if expr in _NAMES:
        return _NAMES[expr]
    if expr.func in _NAMES:
        return [_NAMES[expr.func], *map(encode, expr.args)]
    raise ValueError(f"c may hold only N, K, real numbers, + - * /, fixed powers and log, not {expr}")


def _rational(node: Any) -> Any:
    match node:
        case int():
            return _rational(["ratio", node, 1])
        case ["ratio", int(p), int(q)] if q > 0 and max(abs(p), q).bit_length() <= MOST_BITS:
            return sympy.Rational(int(p), int(q))
    raise ValueError(f"c's numbers and exponents must be ratios of integers of at most {MOST_BITS} bits")


def decode(tree: Any) -> Any:
    """The expression for a tree, which may come from anywhere."""
    visited = count(1)

    def read(node: Any, depth: int) -> tuple[Any, Any]:
        if next(visited) > MOST_NODES or depth > MOST_DEPTH:
            raise ValueError(f"c is too large: at most {MOST_NODES} nodes, nested {MOST_DEPTH} deep")
        match node:
            case str() if node in _ATOMS:
                return _ATOMS[node], 1
            case int() | ["ratio", _, _]:
                return _rational(node), 1
            case ["pow", base, exponent]:
                (base, degree), power = read(base, depth + 1), _rational(exponent)
                if power.q > FINEST_EXPONENT:
                    raise ValueError(f"c's exponents must be simple, such as Rational(2, 3), not {power}")
                operands, degree = (base, power), degree * max(1, abs(power))
            case ["add" | "mul", _, _, *_] | ["log", _]:
                operands, degrees = zip(*(read(child, depth + 1) for child in node[1:]), strict=True)
                degree = sum(degrees) if node[0] == "mul" else max(degrees)
            case _:
                raise ValueError("c holds something that is not a known operation, number or symbol")
        if degree > MOST_DEGREE:
            raise ValueError(f"c is too large: its powers and products pass degree {MOST_DEGREE}")
        return _OPERATIONS[node[0]](*operands), degree

    return read(tree, 1)[0]
