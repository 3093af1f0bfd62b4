"""How kernels are compiled: cached on disk, without the GIL, and without allocating."""

import sys
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from ...bounds import generated
from .pipeline import HelperCompiler, KernelCompiler

F = TypeVar("F", bound=Callable[..., Any])

# Without numba's runtime a kernel cannot allocate, and it counts no references in its loops.
DISABLED: bool = numba.config.DISABLE_JIT  # pyright: ignore
_OPTIONS: Any = {"nogil": True, "error_model": "numpy", "_nrt": False}
_INNER = {
    "forceinline": False,  # or it would be inherited from an inline caller
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "pipeline_class": HelperCompiler,
}
INLINED: Any = {"forceinline": True, "_nrt": False}  # for overloads


@cache
def fingerprint() -> str:
    """Changes with any file that a kernel calls into or takes its types from. numba watches only its own."""
    tree = Path(__file__).parent.parent
    files = [*sorted([*tree.glob("core/**/*.py"), *tree.glob("jit/**/*.py")]), Path(generated.__file__)]
    return f"{zlib.crc32(b''.join(file.read_bytes() for file in files)):08x}"


def cached(decorator: Callable[..., Any], function: Callable[..., Any], **options: Any) -> Any:
    """Apply a numba decorator, with a disk cache wherever some folder is writable."""
    try:
        return decorator(cache=True, **options)(function)
    except RuntimeError:
        return decorator(**options)(function)


def kernel(function: F, **options: Any) -> F:
    """Compile a function that Python calls."""
    function.__qualname__ += f"_{fingerprint()}"  # numba names its cache files after this
    return cached(
        numba.njit, function, pipeline_class=KernelCompiler, no_cfunc_wrapper=True, **_OPTIONS | options
    )


def _widened(kind: Any) -> Any:
    return numba.int64 if isinstance(kind, numba.types.Integer) else numba.types.unliteral(kind)


def helper(function: F, **options: Any) -> F:
    """Compile a function that only kernels call."""
    compiled: Any = numba.njit(**_OPTIONS | _INNER | options)(function)
    if not DISABLED:
        # Otherwise numba compiles it again for each width of integer and each constant passed to it.
        resolve = compiled.get_call_template
        compiled.get_call_template = lambda args, kws: resolve(tuple(map(_widened, args)), kws)
    return cast(F, compiled)


def inline(function: F) -> F:
    """A helper that is compiled into its callers."""
    return helper(function, forceinline=True)


def sweep(function: F) -> F:
    """A helper with one long loop, which is worth unrolling and vectorising."""
    return helper(function, pipeline_class=KernelCompiler)


@cache
def entry(function: Any, *types: Any) -> Callable[..., Any]:
    """A kernel for exactly these argument types, which it does not check: that takes microseconds."""
    return function if DISABLED else function.compile(types)


class _Notice(event.Listener):
    """Says once why this run is slow, when a kernel of ours is not in the cache."""

    said = False

    def on_start(self, event: event.Event) -> None:
        data: Any = event.data
        if not self.said and data["dispatcher"].py_func.__qualname__.endswith(fingerprint()):
            self.said = True
            print("mcdiarmid: compiling kernels; later runs load them from a cache.", file=sys.stderr)

    def on_end(self, event: event.Event) -> None:
        pass


event.register("numba:compile", _Notice())
