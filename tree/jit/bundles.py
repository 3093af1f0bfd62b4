"""Named tuples of arrays that kernels pass by address.

numba would pass a tree as some 150 separate words, at every call of a helper. A *bundle* is copied once, when
Python calls a kernel, and each of its arrays is then read from that copy where it is used. Even that copy
costs more than learning one row, so bundles can be *pinned*: kept in a buffer whose address kernels take.
"""

from typing import Any, TypeVar

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    intrinsic,
    lower_getattr_generic,
    models,
    register_model,
    typeof_impl,
    unbox,
)

T = TypeVar("T", bound=type)
ROOM = 4096  # bytes for a pinned bundle
_intrinsic: Any = intrinsic


class Bundle(types.Type):
    """numba's type for the address of a named tuple."""

    def __init__(self, contents: Any) -> None:
        self.contents = contents
        super().__init__(f"Bundle({contents})")

    @property
    def mangling_args(self) -> tuple[str, tuple[Any, ...]]:
        return self.contents.instance_class.__name__, tuple(self.contents)


def bundled(cls: T) -> T:
    """Have kernels take this named tuple as a bundle."""

    @typeof_impl.register(cls)
    def _(value: Any, context: Any) -> Bundle:
        return Bundle(types.NamedTuple([typeof_impl(item, context) for item in value], cls))

    return cls


@register_model(Bundle)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Bundle) -> None:
        super().__init__(manager, kind, manager.lookup(kind.contents).get_value_type().as_pointer())


@unbox(Bundle)
def _unbox(kind: Bundle, value: Any, c: Any) -> NativeValue:
    native = c.unbox(kind.contents, value)
    return NativeValue(cgutils.alloca_once_value(c.builder, native.value), native.is_error, native.cleanup)


@infer_getattr
class _Fields(AttributeTemplate):
    key = Bundle

    def generic_resolve(self, kind: Bundle, name: str) -> Any:
        return dict(zip(kind.contents.fields, kind.contents, strict=True)).get(name)


@lower_getattr_generic(Bundle)
def _field(_: Any, builder: Any, kind: Bundle, address: Any, name: str) -> Any:
    return _read(builder, cgutils.gep_inbounds(builder, address, 0, kind.contents.fields.index(name)))


def _read(builder: Any, address: Any) -> Any:
    """Load a value word by word, marking each as constant, so that loops need not read it again."""
    kind = address.type.pointee
    if not isinstance(kind, ir.Aggregate):
        word = builder.load(address)
        word.set_metadata("invariant.load", builder.module.add_metadata([]))
        return word
    value = ir.Constant(kind, ir.Undefined)
    for j in range(len(kind)):  # pyright: ignore[reportArgumentType]
        value = builder.insert_value(value, _read(builder, cgutils.gep_inbounds(builder, address, 0, j)), j)
    return value


class Pinned(types.Type):
    """numba's type for the address, as a Python int, of a buffer that holds a tuple of bundles."""

    def __init__(self, bundles: Any) -> None:
        self.bundles = bundles
        super().__init__(f"Pinned({bundles})")

    @property
    def mangling_args(self) -> tuple[str, tuple[Any, ...]]:
        return "Pinned", tuple(self.bundles)


register_model(Pinned)(models.OpaqueModel)
unbox(Pinned)(lambda _, address, c: NativeValue(c.pyapi.long_as_voidptr(address)))


def _places(context: Any, builder: Any, kind: Pinned, address: Any) -> list[Any]:
    pointers = [context.get_value_type(bundle) for bundle in kind.bundles]
    assert all(context.get_abi_sizeof(pointer.pointee) <= ROOM for pointer in pointers)
    return [cgutils.pointer_add(builder, address, j * ROOM, pointer) for j, pointer in enumerate(pointers)]


@_intrinsic
def pin(_: Any, address: Any, bundles: Any) -> Any:
    """Copy bundles to an address. The caller keeps the buffer, and every array, alive."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        places = _places(context, builder, address, args[0])
        for source, place in zip(cgutils.unpack_tuple(builder, args[1]), places, strict=True):
            builder.store(builder.load(source), place, align=8)
        return context.get_dummy_value()

    return types.none(address, address.bundles), generate


@_intrinsic
def pinned_at(_: Any, address: Any) -> Any:
    """The bundles that were pinned at an address."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return context.make_tuple(builder, address.bundles, _places(context, builder, address, args[0]))

    return address.bundles(address), generate
