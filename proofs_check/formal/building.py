"""Compiles the Coq files in a folder, and asks Coq what each final theorem assumes."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from graphlib import TopologicalSorter
from pathlib import Path

from ..claims import require
from .printing import SOURCES

# All are the standard library's: those of its real numbers, and classical logic.
AXIOMS = {
    "ClassicalDedekindReals.sig_forall_dec",
    "ClassicalDedekindReals.sig_not_dec",
    "FunctionalExtensionality.functional_extensionality_dep",
    "Classical_Prop.classic",
    "Description.constructive_definite_description",
}
# Its machine integers and their specification, on which interval arithmetic computes.
MACHINE_INTEGERS = "PrimInt63.", "Uint63."
_INSTALL = "on Debian or Ubuntu, run: apt-get install coq libcoq-coquelicot libcoq-interval"


def _run(folder: Path, program: str, *arguments: str) -> str:
    command = [program, "-Q", ".", "McDiarmid", *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", errors="replace")
    require(
        done.returncode == 0, f"{program} refused {arguments[-1]}: {' '.join(done.stderr.split())[-600:]}"
    )
    return done.stdout


def require_coq() -> None:
    """Raise ValueError unless Coq and the two libraries are installed."""
    if not (shutil.which("coqc") and shutil.which("coqdep")):
        raise ValueError(f"Coq is not installed, or is not on the PATH; {_INSTALL}")
    with tempfile.TemporaryDirectory() as folder:
        for library, module in ("Coquelicot", "Rcomplements"), ("Interval", "Xreal"):
            Path(folder, "Probe.v").write_text(f"From {library} Require {module}.\n", encoding="utf-8")
            if subprocess.run(["coqc", "Probe.v"], cwd=folder, capture_output=True).returncode:
                raise ValueError(f"Coq cannot load its library {library}; {_INSTALL}")


def lay_out(folder: Path, thresholds: str) -> None:
    """Copy the sources, with this text for Thresholds.v."""
    for source in SOURCES.glob("*.v"):
        shutil.copyfile(source, folder / source.name)
    (folder / "Thresholds.v").write_text(thresholds, encoding="utf-8")


def dependencies(folder: Path) -> dict[str, list[str]]:
    """The modules that each module loads. Each comes after those."""
    rules = _run(folder, "coqdep", *sorted(source.name for source in folder.glob("*.v")))
    graph = {
        module: re.findall(r" (?:\./)?(\w+)\.vo\b", needed)
        for module, needed in re.findall(r"^(\w+)\.vo .*?:(.*)", rules, re.MULTILINE)
    }
    return {module: graph[module] for module in TopologicalSorter(graph).static_order()}


def compile_module(folder: Path, module: str, *options: str) -> str:
    """What Coq prints. Raises `Failed` if it refuses the module."""
    return _run(folder, "coqc", "-q", *options, f"{module}.v")


def build(folder: Path) -> None:
    """Compile every module, several at a time."""

    def after(needed: list[Future[None]], module: str) -> None:
        for job in needed:
            job.result()
        compile_module(folder, module)

    jobs: dict[str, Future[None]] = {}
    with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
        try:
            for module, needed in dependencies(folder).items():
                jobs[module] = pool.submit(after, [jobs[name] for name in needed], module)
            for job in jobs.values():
                job.result()
        finally:
            pool.shutdown(cancel_futures=True)


def audit(folder: Path, theorems: Iterable[str]) -> set[str]:
    """The axioms that these theorems of a built folder rest on.

    Raises `Failed` unless each proves the statement of its name, from the standard library's axioms alone.
    """
    proofs = ", ".join(f"(Theorems.{name} : Statements.{name})" for name in theorems)
    script = f"From McDiarmid Require Theorems.\nDefinition all := ({proofs}).\nPrint Assumptions all.\n"
    (folder / "Audit.v").write_text(script, encoding="utf-8")
    # An assumption begins a line, and its type is indented if it runs on.
    printed = set(re.findall(r"^[\w.']+", compile_module(folder, "Audit"), re.MULTILINE))
    assumed = printed - {"Axioms", "Closed"}
    ours = tuple(
        f"{source.stem}." for source in folder.glob("*.v")
    )  # one may be named as a standard module is
    standard = {name for name in assumed if name in AXIOMS or name.startswith(MACHINE_INTEGERS)}
    foreign = sorted(name for name in assumed if name not in standard or name.startswith(ours))
    require(printed and not foreign, f"the proof assumes {', '.join(foreign) or 'what Coq did not print'}")
    return assumed
