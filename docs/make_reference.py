"""Writes reference.md from the docstrings: `python docs/make_reference.py`."""

import dataclasses
import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

PAGE = Path(__file__).with_name("reference.md")
PUBLIC = {
    "tree": ["McDiarmidTreeClassifier", "DTFSClassifier", "load", "DataError"],
    "tree.river": [
        "McDiarmidTreeClassifier",
        "DTFSClassifier",
        "load",
        "with_bound",
        "BoundedHoeffdingTreeClassifier",
    ],
    "tree.dask": ["fit", "Step"],
    "tree.views.evidence": ["Certificate", "Spending", "Change"],
    "tree.views.quality": ["Quality"],
    "tree.views.pending": ["Pending"],
    "tree.views.explanation": ["Explanation", "Decision"],
    "bounds": ["Formula", "Bound", "Measure", "from_sensitivity", "source", "plot_epsilon"],
    "proofs_check.best": ["best_constant", "Constant"],
    "proofs_check.add_one": ["prove", "Proof"],
    "proofs_check.search": ["attack", "Report", "Finding"],
    "proofs_check.strategies": ["replacements", "count_tables", "alphabets", "examples"],
    "proofs_check.certificates": ["verify", "faults", "Verdict"],
}
INTRODUCTION = """# Reference

<!-- Do not edit: `python docs/make_reference.py` writes this page from the docstrings. -->

A method that classes share is listed under the first. scikit-learn's and River's own are left out."""


def signature(function: Any) -> str:
    """As a caller writes it, without `self`, annotations, or the parameters that are passed on to River."""
    ours = set((function.__init__ if inspect.isclass(function) else function).__code__.co_varnames) - {"self"}
    parameters = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name in ours]
    return str(inspect.Signature(bare))


def table(heading: str, rows: list[tuple[str, str]]) -> str:
    cells = [[" ".join(cell.split()).replace("|", r"\|") for cell in row] for row in rows]
    return "\n".join([f"| {heading} | Meaning |", "| --- | --- |", *(f"| {a} | {b} |" for a, b in cells)])


def paragraphs(docstring: str) -> Iterator[str]:
    """A docstring in numpy's style, as Markdown."""
    for paragraph in inspect.cleandoc(docstring).split("\n\n"):
        body = re.sub(r"\A\w+\n-+\n", "", paragraph)
        if paragraph.startswith("Parameters\n"):
            found = re.findall(r"^(\w+)(?: : (.*))?((?:\n +.*)+)", body, re.MULTILINE)
            yield table(
                "Parameter", [(f"`{name}`" + (kind and f": {kind}"), text) for name, kind, text in found]
            )
        else:
            yield f"```pycon\n{body}\n```" if body.startswith(">>>") else body


def fields(cls: type) -> list[tuple[str, str]]:
    """A record's fields, each with its comment or else its type."""
    found = re.findall(r"^    (\w+): (.*?)(?: = .*?)?(?:  # (.*))?$", inspect.getsource(cls), re.MULTILINE)
    return [(f"`{name}`", comment or f"`{kind}`") for name, kind, comment in found]


def members(cls: type, listed: set[Any]) -> Iterator[tuple[str, str]]:
    """The public methods and properties that this project documents, less those already `listed`."""
    ours = [base for base in cls.__mro__ if base.__module__.startswith("mcdiarmid.")]
    for name in dict.fromkeys(name for base in ours for name in vars(base) if not name.startswith("_")):
        member = inspect.getattr_static(cls, name)
        is_method = isinstance(member, staticmethod) or inspect.isfunction(member)
        if (is_method or isinstance(member, property | cached_property)) and member not in listed:
            listed.add(member)
            if member.__doc__:
                yield f"`{name}{signature(getattr(cls, name)) if is_method else ''}`", member.__doc__


def entry(name: str, thing: Any, listed: set[Any]) -> Iterator[str]:
    has_fields = dataclasses.is_dataclass(thing) or hasattr(thing, "_fields")
    is_record = has_fields and not name.endswith("Classifier")  # whose fields are its parameters
    yield f"### {name}"
    if not is_record:
        yield f"`{name}{signature(thing)}`"
    yield from paragraphs(thing.__doc__ or "")
    if inspect.isclass(thing) and (rows := [*(fields(thing) if is_record else ()), *members(thing, listed)]):
        yield table("Member", rows)


def page_text() -> str:
    """What reference.md should hold."""
    parts, listed = [INTRODUCTION], set()
    for module, names in PUBLIC.items():
        parts.append(f"## mcdiarmid.{module}")
        for name in names:
            parts.extend(entry(name, getattr(import_module(f"mcdiarmid.{module}"), name), listed))
    formulas = import_module("mcdiarmid.bounds.certified").FORMULAS
    rows = [(f"`{name}({', '.join(each.arguments)})`", each.statement) for name, each in formulas.items()]
    return "\n\n".join([*parts, "## mcdiarmid.bounds.certified", table("Formula", rows)]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page_text(), encoding="utf-8")
