"""Decision trees for data streams. Names are imported on first use: their libraries are slow to load."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .data.errors import DataError

if TYPE_CHECKING:
    from .estimators import DTFSClassifier, McDiarmidTreeClassifier, load

__all__ = ["DTFSClassifier", "DataError", "McDiarmidTreeClassifier", "load"]


def __getattr__(name: str) -> Any:
    if name in __all__:
        return getattr(import_module(".estimators", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
