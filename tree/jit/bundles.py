"""Named tuples of arrays that kernels pass by address.

numba would pass a tree as some 150 separate words, at every call of a helper. A *bundle* is copied once, when
Python calls a kernel, and each of its arrays is then read from that copy where it is used.
"""

from typing import Any, TypeVar

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_getattr_generic,
    models,
    register_model,
    typeof_impl,
    unbox,
)

T = TypeVar("T", bound=type)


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
