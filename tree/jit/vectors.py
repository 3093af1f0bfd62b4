"""The machine code of `lanes`, as LLVM vectors. LLVM fits them to whatever registers the processor has."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from .operations import Call, returning, teach

LANES = 16
_INDEX, _WORD = ir.IntType(32), ir.IntType(64)


class Lanes(types.Type):
    """numba's type for lanes."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), LANES))


def _numbers(values: Any) -> ir.Constant:
    return ir.Constant(ir.VectorType(_INDEX, LANES), list(values))


def _among(*kinds: Any) -> Any:
    """The first type of lanes among these, if any."""
    return next((kind for kind in kinds if isinstance(kind, Lanes)), None)


def _operand(c: Call, j: int, kind: Any) -> Any:
    """Argument j in a type. A scalar is spread over the lanes."""
    if not isinstance(kind, Lanes) or kind == c.kinds[j]:
        return c.argument(j, kind)
    blank = ir.Constant(c.context.get_value_type(kind), None)
    one = c.builder.insert_element(blank, c.argument(j, kind.dtype), _INDEX(0))
    return c.builder.shuffle_vector(one, blank, _numbers([0] * LANES))


def _item(c: Call, j: int, index: Any) -> Any:
    """The address of an item of the array that is argument j."""
    array = c.array(j)
    if c.context.enable_boundscheck:
        cgutils.do_boundscheck(c.context, c.builder, index, array.nitems)
    return c.builder.gep(array.data, [index])


def _span(c: Call, vector: Any, whole: Callable[[Any], Any], part: Callable[[Any, Any], Any]) -> None:
    """For arguments (array, start, count): `whole(address)`, or `part(address, mask)` for fewer lanes."""
    builder, start, count = c.builder, c.argument(1), c.argument(2)
    with builder.if_else(builder.icmp_signed(">=", count, _WORD(LANES))) as (many, few):
        with many:
            _item(c, 0, builder.add(start, _WORD(LANES - 1)))
            whole(builder.bitcast(_item(c, 0, start), vector.as_pointer()))
        with few, builder.if_then(builder.icmp_signed(">", count, _WORD(0))):
            _item(c, 0, builder.add(start, builder.sub(count, _WORD(1))))
            mask = builder.icmp_signed("<", _numbers(range(LANES)), _operand(c, 2, Lanes(types.int32)))
            part(_item(c, 0, start), mask)


def _from_array(array: Any, *_: Any) -> Any:
    return Lanes(array.dtype) if array.is_contig and array.ndim == 1 else None


@returning(lambda: Lanes(types.int32))
def indices(_: Call) -> Any:
    return _numbers(range(LANES))


@returning(Lanes)
def spread(c: Call) -> Any:
    return _operand(c, 0, c.result)


@returning(_from_array)
def load(c: Call) -> Any:
    zeros = ir.Constant(c.returned, None)
    out = cgutils.alloca_once_value(c.builder, zeros)
    _span(
        c,
        c.returned,
        lambda address: c.builder.store(c.builder.load(address, align=1), out),
        lambda address, mask: c.builder.store(c.llvm("masked.load", c.returned, address, mask, zeros), out),
    )
    return c.builder.load(out)


@returning(lambda array, start, count, lanes: types.none if _from_array(array) == lanes else None)
def store(c: Call) -> Any:
    lanes = c.values[3]
    _span(
        c,
        lanes.type,
        lambda address: c.builder.store(lanes, address, align=1),
        lambda address, mask: c.llvm("masked.store", ir.VoidType(), lanes, address, mask),
    )
    return c.context.get_dummy_value()


@returning(_from_array)
def gather(c: Call) -> Any:
    """Four lanes at a time, by plain loads: the processor's own gather is slower."""
    builder, start, count = c.builder, c.argument(2), c.argument(3)
    out = cgutils.alloca_once_value(builder, ir.Constant(c.returned, None))
    for four in range(0, LANES, 4):
        with builder.if_then(builder.icmp_signed(">", count, _WORD(four))):
            for lane in range(four, four + 4):
                place = builder.zext(builder.load(_item(c, 1, builder.add(start, _WORD(lane)))), _WORD)
                value = builder.load(_item(c, 0, place))
                builder.store(builder.insert_element(builder.load(out), value, _INDEX(lane)), out)
    return builder.load(out)


@returning(lambda mask, yes, no: _among(yes, no) or (Lanes(yes) if _among(mask) else yes))
def where(c: Call) -> Any:
    chosen = c.builder.select(c.values[0], _operand(c, 1, c.result), _operand(c, 2, c.result))
    chosen.set_metadata("unpredictable", c.builder.module.add_metadata([]))
    return chosen


@returning(lambda lanes, kind: Lanes(kind.instance_type))
def convert(c: Call) -> Any:
    builder, old, new = c.builder, c.kinds[0].dtype, c.result.dtype
    signed = getattr(old, "signed", False)
    if old == new:
        return c.values[0]
    if isinstance(old, types.Float):
        change = builder.fpext
    elif isinstance(new, types.Float):
        change = builder.sitofp if signed else builder.uitofp
    else:
        change = builder.sext if signed else builder.zext
    return change(c.values[0], c.returned)


@returning(lambda lanes, kind: Lanes(kind.instance_type))
def reinterpret(c: Call) -> Any:
    return c.builder.bitcast(c.values[0], c.returned)


@returning(lambda x: x)
def log2(c: Call) -> Any:
    return c.llvm("log2", c.returned, c.values[0])


def _bits(c: Call) -> Any:
    return c.builder.zext(c.builder.bitcast(c.values[0], ir.IntType(LANES)), _WORD)


@returning(lambda lanes: types.int64 if lanes.dtype == types.boolean else lanes.dtype)
def total(c: Call) -> Any:
    if c.kinds[0].dtype == types.boolean:
        return c.builder.ctpop(_bits(c))
    return c.llvm("vector.reduce.fadd", c.returned, c.returned(-0.0), c.values[0], fastmath=["reassoc"])


@returning(lambda lanes: lanes)
def running(c: Call) -> Any:
    sums, zeros = c.values[0], ir.Constant(c.returned, None)
    for shift in (1 << power for power in range(LANES.bit_length() - 1)):
        earlier = _numbers(range(LANES - shift, 2 * LANES - shift))
        sums = c.builder.add(sums, c.builder.shuffle_vector(zeros, sums, earlier))
    return sums


@returning(lambda lanes: lanes.dtype)
def greatest(c: Call) -> Any:
    return c.llvm("vector.reduce.fmax", c.returned, c.values[0], fastmath=["nnan"])


@returning(lambda mask: types.int64)
def first(c: Call) -> Any:
    return c.builder.cttz(c.builder.or_(_bits(c), _WORD(1 << LANES)), cgutils.true_bit)


def _arithmetic(name: str, c: Call) -> Any:
    prefix = "f" if isinstance(c.result.dtype, types.Float) else ""
    flags = ["contract"] * (c.result.dtype == types.float32)  # no split decision is in single precision
    return getattr(c.builder, prefix + name)(_operand(c, 0, c.result), _operand(c, 1, c.result), flags=flags)


def _comparison(symbol: str, c: Call) -> Any:
    kind = _among(*c.kinds)
    if isinstance(kind.dtype, types.Float):
        compare = c.builder.fcmp_unordered if symbol == "!=" else c.builder.fcmp_ordered
    else:
        compare = c.builder.icmp_signed if kind.dtype.signed else c.builder.icmp_unsigned
    return compare(symbol, _operand(c, 0, kind), _operand(c, 1, kind))


def _teach_operators() -> None:
    cases = (Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)
    names = {"add": "add", "sub": "sub", "mul": "mul", "truediv": "div", "and": "and_", "or": "or_"}
    for python, name in names.items():
        teach(getattr(operator, f"__{python}__"), _among, partial(_arithmetic, name), *cases)
    for python, symbol in {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}.items():
        code = partial(_comparison, symbol)
        teach(getattr(operator, python), lambda *kinds: _among(*kinds) and Lanes(types.boolean), code, *cases)


_teach_operators()
