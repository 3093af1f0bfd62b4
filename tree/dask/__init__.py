"""Training a McDiarmid tree on a Dask cluster. `docs/dask.md` has the method and the guarantee.

Only `fitting`, `loading` and `scheduling` need Dask, so `fit` is imported on first use.
"""

from typing import TYPE_CHECKING, Any

from .driver import Step

if TYPE_CHECKING:
    from .fitting import fit

__all__ = ["Step", "fit"]


def __getattr__(name: str) -> Any:
    if name != "fit":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .fitting import fit

    return fit
