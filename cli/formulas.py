"""Formulas typed on the command line. The text is parsed, and never evaluated."""

import ast
from typing import Any

import sympy

from ..bounds import Measure, encoding, entropy, gini
from ..bounds.encoding import Grammar


def read_measure(text: str) -> Measure:
    """From "gini", "gain", a term in p, or a name, "=" and a term."""
    name, _, term = (part.strip() for part in text.rpartition("="))
    return {"gini": gini, "gain": entropy}.get(text) or Measure(name or "measure", _read(term, encoding.TERM))


def read_constant(text: str) -> Any:
    return _read(text, encoding.CONSTANT)


def _read(text: str, grammar: Grammar) -> Any:
    def tree(node: ast.expr) -> Any:
        """Worked out at each step, so that an exponent is a number and a long sum is flat."""
        return grammar.encode(grammar.decode(spelled(node)))

    def spelled(node: ast.expr) -> Any:
        match node:
            case ast.Constant(int() | float() as number):
                return grammar.encode(sympy.sympify(number, strict=True))
            case ast.Name(name) if name in (*grammar.symbols, "e", "E", "pi"):
                return name.replace("E", "e")
            case ast.UnaryOp(ast.USub(), x):
                return ["mul", -1, tree(x)]
            case ast.BinOp(x, ast.Add() | ast.Sub() as sign, y):
                return ["add", tree(x), ["mul", 1 if isinstance(sign, ast.Add) else -1, tree(y)]]
            case ast.BinOp(x, ast.Mult() | ast.Div() as sign, y):
                return ["mul", tree(x), ["pow", tree(y), 1 if isinstance(sign, ast.Mult) else -1]]
            case ast.BinOp(x, ast.Pow(), y):
                return ["pow", tree(x), tree(y)]
            case ast.Call(ast.Name(name), arguments, []):
                match name.lower(), list(map(tree, arguments)):
                    case "sqrt", [x]:
                        return ["pow", x, ["ratio", 1, 2]]
                    case "abs", [x]:
                        return ["max", x, ["mul", -1, x]]
                    case "log", [x, base]:
                        return ["mul", ["log", x], ["pow", ["log", base], -1]]
                    case "log" | "min" | "max" as function, operands:
                        return [function, *operands]
        raise ValueError(f"{grammar.what} may hold only {grammar.allowed}, not {ast.unparse(node)}")

    try:
        return grammar.decode(tree(ast.parse(text.strip().replace("^", "**"), mode="eval").body))
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise ValueError(f"{text[:80]!r} is not a formula") from error
