"""Imports inside `tree` run one way, and only `core` and `state` know how the kernels store a tree."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SOURCES = {
    ".".join(("mcdiarmid", *path.relative_to(ROOT).with_suffix("").parts)): path
    for folder in ("bounds", "tree", "proofs_check", "paper_examples", "cli")
    for path in (ROOT / folder).rglob("*.py")
}


def imported(module):
    """The project's modules that one imports, also within functions and for type checking."""
    names = set()
    for node in ast.walk(ast.parse(SOURCES[module].read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
            names |= {base, f"{base}.__init__", *(f"{base}.{alias.name}" for alias in node.names)}
        elif isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
    return names & SOURCES.keys()


IMPORTS = {module: imported(module) for module in SOURCES}


@pytest.mark.parametrize("depth", [2, 3, None], ids=["top-level folders", "their folders", "modules"])
def test_no_import_circle(depth):
    graph = {}
    for module, names in IMPORTS.items():
        if depth == 2 or module.startswith("mcdiarmid.tree."):
            own, *others = (tuple(name.split(".")[:depth]) for name in (module, *names))
            graph.setdefault(own, set()).update(set(others) - {own})
    assert any(graph.values())
    TopologicalSorter(graph).prepare()  # raises CycleError, which lists the circle


def test_only_core_and_state_import_the_layout():
    users = {module for module, names in IMPORTS.items() if "mcdiarmid.tree.core.layout" in names}
    assert {module.rpartition(".")[0] for module in users} == {"mcdiarmid.tree.core", "mcdiarmid.tree.state"}
