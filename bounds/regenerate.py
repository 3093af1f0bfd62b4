"""Rewrites generated.py from the expressions: `python -m mcdiarmid.bounds.regenerate`."""

from pathlib import Path

from .bound import BOUNDS
from .certified import FORMULAS
from .formula import file_text
from .printing import INTERNAL

_HEADER = '''"""The formulas as plain floating-point code, for callers that must not load sympy.

Do not edit: `python -m mcdiarmid.bounds.regenerate` writes this file.
"""

# ruff: noqa: E501
# fmt: off
'''


def module_text() -> str:
    """What generated.py should hold."""
    return _HEADER + file_text((BOUNDS | FORMULAS).values(), INTERNAL)


if __name__ == "__main__":
    Path(__file__).with_name("generated.py").write_text(module_text(), encoding="utf-8")
