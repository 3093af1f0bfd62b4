"""What threads need inside a kernel and numba lacks. The first three act on an array's first word."""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

_intrinsic: Any = extending.intrinsic
_WORD = ir.IntType(64)
_OUTLINED = ir.FunctionType(ir.VoidType(), [_WORD] * 3)


def _first(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return context.make_array(signature.args[0])(context, builder, args[0]).data


@_intrinsic
def peek(_: Any, words: Any) -> Any:
    """Read a word, and from now on see all that was written before it was published."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load_atomic(_first(context, builder, signature, args), "acquire", 8)

    return types.int64(words), generate


@_intrinsic
def publish(_: Any, words: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store_atomic(args[1], _first(context, builder, signature, args), "release", 8)
        return context.get_dummy_value()

    return types.none(words, types.int64), generate


@_intrinsic
def compare_and_swap(_: Any, words: Any, expected: Any, value: Any) -> Any:
    """Write the value if the word is as expected, and say whether it was."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        word = _first(context, builder, signature, args)
        return builder.extract_value(builder.cmpxchg(word, args[1], args[2], "acq_rel", "acquire"), 1)

    return types.boolean(words, types.int64, types.int64), generate


@_intrinsic
def outline(typing: Any, function: Any, arguments: Any) -> Any:
    """Two addresses for `call`, which hold until the caller returns: of a helper, and of its arguments.

    The helper must not raise: an error, such as a failed bounds check, would be lost.
    """
    pair = types.UniTuple(types.int64, 2)
    inner = typing.resolve_function_type(function, (pair, *arguments), {})

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        stored = cgutils.alloca_once_value(builder, args[1])
        outlined = ir.Function(builder.module, _OUTLINED, builder.module.get_unique_name("outlined"))
        outlined.linkage, (address, *part) = "internal", outlined.args
        body = ir.IRBuilder(outlined.append_basic_block())
        values = cgutils.unpack_tuple(body, body.load(body.inttoptr(address, stored.type)))
        values = [context.cast(body, *each) for each in zip(values, arguments, inner.args[1:], strict=True)]
        compiled = function.dispatcher.overloads[inner.args]
        context.add_linking_libs([compiled.library])
        context.call_internal_no_propagate(
            body, compiled.fndesc, inner, [cgutils.pack_array(body, part), *values]
        )
        body.ret_void()
        return cgutils.pack_array(builder, [builder.ptrtoint(each, _WORD) for each in (outlined, stored)])

    return pair(function, arguments), generate


@_intrinsic
def call(_: Any, function: Any, arguments: Any, index: Any, count: Any) -> Any:
    """function((index, count), *arguments), given what `outline` returned."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        builder.call(builder.inttoptr(args[0], _OUTLINED.as_pointer()), args[1:])
        return context.get_dummy_value()

    return types.none(*[types.int64] * 4), generate
