"""Every example in the README and the docs runs.

A page's Python blocks share one namespace, and with its `mcdiarmid` lines one empty folder.
"""

import doctest
import re
import shlex
import subprocess
import sys
import sysconfig
from importlib import import_module
from os import environ, pathsep
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def script(page):
    """The page's examples as one program, or nothing."""
    parts = []
    for language, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "python":
            parts.append(code)
            continue
        for line in code.replace("\\\n", " ").splitlines():
            if line.startswith("mcdiarmid "):
                parts.append(f"__import__('subprocess').run({line!r}, shell=True, check=True)")
    return "\n".join(parts)


@pytest.mark.parametrize("page", [page for page in PAGES if script(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    (tmp_path / "examples.py").write_text(script(page), encoding="utf-8")
    path = sysconfig.get_path("scripts") + pathsep + environ["PATH"]
    command = [sys.executable, "examples.py"]
    result = subprocess.run(
        command, cwd=tmp_path, env=environ | {"PATH": path}, capture_output=True, text=True
    )
    assert result.returncode == 0, f"{shlex.join(command)}\n{result.stdout[-2000:]}{result.stderr[-3000:]}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("module", ["tree.estimators", "tree.river"])
def test_docstring_examples(module):
    failed, attempted = doctest.testmod(import_module(f"mcdiarmid.{module}"))
    assert attempted and not failed
