"""The manual is true: its examples run, its links lead somewhere, and its reference is current.

A page's Python blocks share one namespace, and with its `mcdiarmid` lines one empty folder.
A block marked `text output` must be part of what the example before it printed.
"""

import doctest
import re
import runpy
import shlex
from importlib import import_module
from pathlib import Path

import pytest
from mcdiarmid.cli.main import main

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
SOURCES = sorted(file for init in ROOT.glob("*/__init__.py") for file in init.parent.rglob("*.py"))
BLOCK = re.compile(r"^```(.*?)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def read(file):
    return file.read_text(encoding="utf-8")


def prose(page):
    return BLOCK.sub("", read(page))


def name(file):
    return file.relative_to(ROOT).as_posix()


def anchors(page):
    """Those that GitHub gives the page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        file = page.parent / path if path else page
        if not file.exists() or (anchor and anchor not in anchors(file)):
            yield link


@pytest.mark.parametrize("page", [p for p in PAGES if re.search(r"```(python|sh)\n", read(p))], ids=name)
def test_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    namespace, printed = {"__name__": "__main__"}, ""
    for language, code in BLOCK.findall(read(page)):
        if language == "python":
            exec(compile(code, name(page), "exec"), namespace)
        elif language == "sh":
            for line in re.findall(r"^mcdiarmid (.*)", code.replace("\\\n", " "), re.MULTILINE):
                assert main(shlex.split(line, comments=True)) == 0, line
        elif language == "text output":
            assert code in printed
        printed = capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    assert list(broken_links(page)) == []


def test_a_broken_link_is_found(tmp_path):
    page = tmp_path / "a.md"
    page.write_text("# It's `here`\n[1](#its-here) [2](a.md#its-here) [3](#gone) [4](a.md#gone) [5](b.md)")
    assert list(broken_links(page)) == ["#gone", "a.md#gone", "b.md"]


def test_the_files_that_docs_and_source_name_exist():
    paths = re.findall(r"`((?:bounds|cli|proofs_check|tests|tree)/[\w/.]*)`", "".join(map(prose, PAGES)))
    pages = re.findall(r"docs/[\w-]+\.md", "".join(map(read, SOURCES)))
    assert paths and pages
    assert [path for path in paths + pages if not (ROOT / path).exists()] == []


@pytest.mark.parametrize("file", [f for f in SOURCES if re.search(r"^ *>>> ", read(f), re.M)], ids=name)
def test_docstring_examples(file):
    module = name(file).removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    failed, attempted = doctest.testmod(import_module(f"mcdiarmid.{module}"))
    assert attempted and not failed


def test_the_reference_is_current():
    generator = runpy.run_path(str(ROOT / "docs" / "make_reference.py"))
    assert read(generator["PAGE"]) == generator["page_text"](), "run python docs/make_reference.py"
