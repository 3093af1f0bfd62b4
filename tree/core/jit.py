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

F = TypeVar("F", bound=Callable[..., Any])

# Without numba's runtime a kernel cannot allocate, and it counts no references in its loops.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False}


@cache
def _fingerprint() -> str:
    """Changes with any file that a kernel can call into; numba itself watches only the caller's."""
    files = [*sorted(Path(__file__).parent.glob("*.py")), Path(generated.__file__)]
    return f"{zlib.crc32(b''.join(file.read_bytes() for file in files)):08x}"


def cached(decorator: Callable[..., Any], function: Callable[..., Any], **options: Any) -> Any:
    """Apply a numba decorator, with a disk cache wherever some folder is writable."""
    try:
        return decorator(cache=True, **options)(function)
    except RuntimeError:
        return decorator(**options)(function)


def kernel(function: F) -> F:
    """Compile a function that Python calls."""
    function.__qualname__ += f"_{_fingerprint()}"  # numba names its cache files after this
    return cached(numba.njit, function, no_cfunc_wrapper=True, **_OPTIONS)


def helper(function: F) -> F:
    """Compile a function that only kernels call."""
    return cast(F, numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(function))


def inline(function: F) -> F:
    """Compile a helper into its callers, for the loops that run once a row."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(F, numba.njit(**options, **_OPTIONS)(function))


class _Notice(event.Listener):
    """Says once why this run is slow, when a kernel of ours is not in the cache."""

    said = False

    def on_start(self, event: event.Event) -> None:
        data: Any = event.data
        if not self.said and data["dispatcher"].py_func.__qualname__.endswith(_fingerprint()):
            self.said = True
            print("mcdiarmid: compiling kernels; later runs load them from a cache.", file=sys.stderr)

    def on_end(self, event: event.Event) -> None:
        pass


event.register("numba:compile", _Notice())
