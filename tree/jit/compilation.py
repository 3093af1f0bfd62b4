"""How kernels are compiled: cached on disk, without the GIL, and without allocating."""

import gc
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, ccallback, compiler, event

from ...bounds import decision, generated
from .pipeline import HelperCompiler, InlineCompiler

F = TypeVar("F", bound=Callable[..., Any])

DISABLED: bool = numba.config.DISABLE_JIT  # pyright: ignore
# Without numba's runtime a kernel cannot allocate, and it counts no references in its loops.
_OPTIONS: Any = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


@cache
def fingerprint(tree: Path = Path(__file__).parent.parent) -> str:
    """Changes with any file that a kernel may call into. numba itself watches only the kernel's own."""
    files = sorted([*tree.glob("core/**/*.py"), *tree.glob("jit/**/*.py")])
    files += [Path(generated.__file__), Path(decision.__file__)]
    checked = bool(numba.config.BOUNDSCHECK)  # pyright: ignore
    return f"{zlib.crc32(b''.join(file.read_bytes() for file in files), checked):08x}"


class _Cache(caching.FunctionCache):
    """A full disk, or a file that is damaged or another user's, costs only the time to compile."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with suppress(Exception):
            return super().load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)


def _keep_on_disk(compiled: Any, function: Callable[..., Any]) -> None:
    with suppress(RuntimeError):  # no folder is writable
        compiled._cache = _Cache(function)


def kernel(function: F, **options: Any) -> F:
    """Compile a function that Python calls."""
    function.__qualname__ += f"_{fingerprint()}"  # numba names its cache files after this
    compiled = numba.njit(**_OPTIONS | options)(function)
    if not DISABLED:
        _keep_on_disk(compiled, function)
    return cast(F, compiled)


def c_function(function: Callable[..., Any], signature: Any, on_disk: bool) -> Any:
    """As `numba.cfunc`, with our cache, and also with the JIT off."""
    types = signature.args, signature.return_type
    compiled = ccallback.CFunc(function, types, {}, {"error_model": "numpy"})
    if on_disk:
        _keep_on_disk(compiled, function)
    compiled.compile()
    return compiled


def _widened(kind: Any) -> Any:
    return numba.int64 if isinstance(kind, numba.types.Integer) else numba.types.unliteral(kind)


def helper(function: F, pipeline: Any = HelperCompiler) -> F:
    """Compile a function that only kernels call."""
    compiled: Any = numba.njit(**_OPTIONS | {"no_cpython_wrapper": True, "pipeline_class": pipeline})(
        function
    )
    if not DISABLED:
        # Otherwise numba compiles it again for each width of integer and each constant passed to it.
        resolve = compiled.get_call_template
        compiled.get_call_template = lambda args, kws: resolve(tuple(map(_widened, args)), kws)
    return cast(F, compiled)


def inline(function: F) -> F:
    """A helper that is compiled into its callers."""
    return helper(function, InlineCompiler)


def vectorised(function: F) -> F:
    """A helper with one long loop, which is worth unrolling and vectorising."""
    return helper(function, compiler.Compiler)


@cache
def entry(function: Any, *types: Any) -> Callable[..., Any]:
    """A kernel for exactly these argument types, which it does not check: that takes microseconds."""
    if DISABLED:
        return function
    collecting = gc.isenabled()
    gc.disable()  # collecting the compiler's many objects would take an eighth of its time
    try:
        return function.compile(types)
    finally:
        if collecting:
            gc.enable()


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
