"""The evidence for each bound and for the core, and the tools that find and settle a measure's constant.

Names load on first use, so that checking a certificate loads neither sympy nor Z3.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .add_one import prove
    from .best import best_constant
    from .search import attack

__all__ = ["attack", "best_constant", "prove"]
_HOMES = {"attack": "search", "best_constant": "best", "prove": "add_one"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
