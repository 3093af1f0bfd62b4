"""Prints plain Python functions in each language, for logic that needs loops and so is no formula.

Only what `decision` uses is known, and anything else is an error. Every number is a double, except for a
parameter annotated `int` and a loop's index: those may only index a table, end a range or go into `float`.
"""

import ast
import inspect
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from math import inf
from textwrap import indent
from typing import Any

from .formula import Formula, source
from .printing import Language, number

_SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
_SIGNS |= {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "=="}


class Procedure:
    """A function that can be called, or printed with its `companions` and all that they call."""

    def __init__(
        self, function: Callable[..., Any], *companions: Callable[..., Any], formulas: Mapping[str, Formula]
    ) -> None:
        self.name, self.statement = function.__name__, _notes(function)[0]
        self.arguments = tuple(inspect.signature(function).parameters)
        self._functions, self._formulas = (function, *companions), formulas

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self._functions[0](*arguments, **named)

    def __repr__(self) -> str:
        return f"<Procedure {self.name}>"

    def source(self, language: str) -> str:
        """One dependency-free file in "python", "c", "java" or "rust"."""
        return source([self], language)

    def _definitions(self, language: Language) -> Iterator[tuple[str, str]]:
        """As `Formula._definitions`."""

        def visit(function: Callable[..., Any]) -> Iterator[tuple[str, str]]:
            if function.__name__ in self._formulas:
                yield from self._formulas[function.__name__]._definitions(language)
                return
            translator = _Translator(function, language)
            text = translator.definition()
            for called in translator.called:
                yield from visit(called)
            yield function.__name__, text

        for function in reversed(self._functions):
            yield from visit(function)


def _notes(function: Callable[..., Any]) -> list[str]:
    """The lines of its docstring, which `python -OO` keeps only in the source."""
    return (ast.get_docstring(_parse(function)) or "").splitlines()


@cache
def _parse(function: Callable[..., Any]) -> Any:
    return ast.parse(inspect.getsource(function)).body[0]


class _Translator:
    def __init__(self, function: Any, language: Language) -> None:
        self.function, self.language, self.node = function, language, _parse(function)
        self.kinds = {p.arg: ast.unparse(p.annotation) for p in self.node.args.args}  # of variables, so far
        self.called: list[Callable[..., Any]] = []

    def definition(self) -> str:
        parameters = [self.language.declare(name, kind) for name, kind in self.kinds.items()]
        body = [line for statement in self.node.body[1:] for line in self.statement(statement)]
        returns = ast.unparse(self.node.returns)
        return self.language.frame(self.node.name, _notes(self.function), parameters, returns, body)

    def statement(self, node: ast.stmt) -> list[str]:
        language = self.language
        match node:
            case ast.Return(ast.expr() as value):
                last = node is self.node.body[-1]
                return [(language.result if last else language.leave).format(self.spell(value))]
            case ast.Assign([ast.Tuple(names)], ast.Tuple(values)) if not self.reads(values, names):
                return [self.assign(ast.unparse(n), v) for n, v in zip(names, values, strict=True)]
            case ast.Assign([ast.Name(name)], value):
                return [self.assign(name, value)]
            case ast.AugAssign(ast.Name(name), ast.Add(), value):
                return [f"{name} += {self.spell(value)}{language.end}"]
            case ast.If(
                ast.Compare(ast.Call(ast.Name("len"), [ast.Name(table)]), [ast.NotEq()], [length]),
                [ast.Raise(ast.Call(_, [ast.Constant(message)]))],
                [],
            ):
                return [language.wrong_length.format(table, ast.unparse(length), message)]
            case ast.If(test, body, []):
                return self.block(language.branch.format("if", self.spell(test)), body)
            case ast.While(test, body, []):
                return self.block(language.branch.format("while", self.spell(test)), body)
            case ast.For(ast.Name(index), ast.Call(ast.Name("range"), [stop]), body, []):
                return self.block(language.loop.format(index, ast.unparse(stop)), body, **{index: "int"})
        raise NotImplementedError(f"cannot translate: {ast.unparse(node)}")

    def block(self, head: str, body: list[ast.stmt], **local: str) -> list[str]:
        outer, self.kinds = self.kinds, self.kinds | local
        lines = [indent(line, "    ") for statement in body for line in self.statement(statement)]
        self.kinds = outer
        return [head, *lines, *self.language.close]

    def reads(self, values: list[ast.expr], names: list[ast.expr]) -> bool:
        """Whether assigning one at a time would differ from assigning all at once."""
        used = {part.id for value in values for part in ast.walk(value) if isinstance(part, ast.Name)}
        return not used.isdisjoint(map(ast.unparse, names))

    def assign(self, name: str, value: ast.expr) -> str:
        text = self.spell(value)
        if name in self.kinds:
            return f"{name} = {text}{self.language.end}"
        self.kinds[name] = "float"
        stores = [n for n in ast.walk(self.node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
        changes = sum(store.id == name for store in stores) > 1
        return (self.language.variable if changes else self.language.assign).format(name, text)

    def spell(self, node: ast.expr) -> str:
        language, outside = self.language, self.function.__globals__
        match node:
            case ast.Constant(bool(value)):
                return language.truths[value]
            case ast.Constant(int(value) | float(value)):
                return number(value)
            case ast.Name(name) if self.kinds.get(name, "float") != "int":
                if name in self.kinds:
                    return name
                return language.infinity if outside[name] == inf else number(outside[name])
            case ast.Call(ast.Name("float"), [ast.Name(name)], []) if self.kinds[name] == "int":
                return language.widen.format(name)
            case ast.Call(ast.Name("float"), [ast.Name() | ast.Subscript() as value], []):
                return language.double.format(ast.unparse(value))
            case ast.Call(ast.Name(name), arguments, []):
                passed = [
                    a.id if isinstance(a, ast.Name) and a.id in self.kinds else self.spell(a)
                    for a in arguments
                ]
                if not inspect.isfunction(outside.get(name)):
                    return language.apply(name, *passed)
                self.called.append(outside[name])
                return f"{language.prefix}{name}({', '.join(passed)})"
            case ast.BinOp(left, ast.FloorDiv(), right):
                return language.apply("floor", self.spell(ast.BinOp(left, ast.Div(), right)))
            case ast.BinOp(left, sign, right) | ast.Compare(left, [sign], [right]) if type(sign) in _SIGNS:
                rank = _rank(node)
                return f"{self.operand(left, rank)} {_SIGNS[type(sign)]} {self.operand(right, rank + 1)}"
            case ast.BoolOp(ast.And(), values):
                return language.both.join(self.operand(value, 1) for value in values)
            case ast.UnaryOp(ast.Not() | ast.USub() as sign, value):
                return ("-" if isinstance(sign, ast.USub) else language.negation) + self.operand(value, 4)
        raise NotImplementedError(f"cannot translate: {ast.unparse(node)}")

    def operand(self, node: ast.expr, rank: int) -> str:
        return self.spell(node) if _rank(node) >= rank else f"({self.spell(node)})"


def _rank(node: ast.expr) -> int:
    """How tightly an expression binds."""
    if isinstance(node, ast.BinOp):
        return 2 if isinstance(node.op, ast.Add | ast.Sub) else 3
    return {ast.BoolOp: 0, ast.Compare: 1}.get(type(node), 4)
