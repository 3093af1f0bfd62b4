"""Teaching numba an *operation*: plain Python defines it, and a *writer* gives its machine code."""

from collections.abc import Callable
from typing import Any, TypeVar

from llvmlite import ir
from numba import types
from numba.core.typing.templates import AbstractTemplate, infer, infer_global
from numba.extending import lower_builtin

F = TypeVar("F")


class Call:
    """One use of an operation, while its code is written."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self.context, self.builder, self.kinds, self.values = context, builder, signature.args, values
        self.result, self.returned = signature.return_type, context.get_value_type(signature.return_type)

    def argument(self, j: int, kind: Any = types.int64) -> Any:
        return self.context.cast(self.builder, self.values[j], self.kinds[j], kind)

    def array(self, j: int) -> Any:
        return self.context.make_array(self.kinds[j])(self.context, self.builder, self.values[j])

    def llvm(self, name: str, result: Any, *values: Any, **flags: Any) -> Any:
        """Call one of LLVM's own functions, which it tells apart by their types."""
        kind = ir.FunctionType(result, [value.type for value in values])
        function = ir.Function(self.builder.module, kind, self.builder.module.get_unique_name(f"llvm.{name}"))
        return self.builder.call(function, values, **flags)


Writer = Callable[[Call], Any]


def teach(function: F, result: Callable[..., Any], writer: Writer, *cases: Any) -> F:
    """`result` maps argument types to the type returned, or to None if the operation is not ours."""

    @infer
    class Typing(AbstractTemplate):
        key = function

        def generic(self, kinds: Any, _: Any) -> Any:
            returned = result(*map(types.unliteral, kinds))
            return None if returned is None else returned(*kinds)

    infer_global(function, types.Function(Typing))
    for case in cases or [(types.VarArg(types.Any),)]:
        lower_builtin(function, *case)(lambda *call: writer(Call(*call)))
    return function


def returning(result: Callable[..., Any]) -> Callable[[Writer], Callable[[F], F]]:
    """Make a writer into the decorator for the function that defines its operation:

    @returning(lambda x: types.float64)
    def _half(c: Call): ...

    @_half
    def half(x): return x / 2
    """
    return lambda writer: lambda function: teach(function, result, writer)
