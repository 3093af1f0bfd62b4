"""`mcdiarmid compile`: fill the compile cache ahead of time."""

import time


def compile_ahead() -> None:
    """Compile all the machine code now, as when building an image, so that no later run waits for it."""
    from ..precompile import compile_all

    began = time.perf_counter()
    compile_all()
    print(f"Ready after {time.perf_counter() - began:.1f} s.")
