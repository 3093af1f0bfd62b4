"""Coq accepts the proofs, and refuses them once a threshold is weakened or something is assumed."""

import json
import os
import re
import subprocess
import sys

import pytest
import sympy
from mcdiarmid.proofs_check import theorems
from mcdiarmid.proofs_check.claims import Failed
from mcdiarmid.proofs_check.formal import building, printing

needs_coq = pytest.mark.skipif(
    not os.environ.get("MCDIARMID_COQ"), reason="the Coq proofs were not rerun; set MCDIARMID_COQ=1"
)
THRESHOLDS = printing.thresholds()
SOURCES = {
    path.stem: re.sub(r"\(\*.*?\*\)", "", path.read_text(encoding="utf-8"), flags=re.DOTALL)
    for path in printing.SOURCES.glob("*.v")
}


def test_every_statement_belongs_to_a_claim():
    stated = re.findall(r"^Definition (\w+) : Prop", SOURCES["Statements"], re.MULTILINE)
    assert sorted(stated) == sorted(theorems.THEOREMS)


def test_the_statements_can_be_read_without_the_proofs():
    text = SOURCES["Statements"]
    assert re.findall(r"From McDiarmid (.*)", text) == ["Require Export Thresholds."]
    assert not re.search(r"\b(Proof|Notation|Coercion)\b", text)


@pytest.mark.parametrize("module", sorted(SOURCES))
def test_nothing_is_admitted_or_assumed(module):
    words = r"Admitted|Admit|admit|Axioms?|Parameters?|Conjectures?|Unset|bypass_check|Declare"
    assert not re.search(rf"\b({words})\b", SOURCES[module])


@needs_coq
def test_the_command_proves_every_theorem_and_leaves_no_files(tmp_path):
    code = "import sys; from mcdiarmid.cli.main import main; sys.exit(main())"
    command = [sys.executable, "-c", code, "check", "--coq", "--quick", "--json"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    proved = [
        name for record in json.loads(done.stdout) if record["status"] == "ok" for name in record["theorems"]
    ]
    assert proved == theorems.THEOREMS
    assert not list(tmp_path.iterdir())


def check_the_proofs_that_name(name, shift, folder):
    """Check the files that name a threshold, and only load what they need."""
    building.lay_out(folder, printing.file_text(THRESHOLDS | {name: THRESHOLDS[name] + shift}))
    graph, loaded = building.dependencies(folder), set()

    def load(modules):
        for module in modules:
            if module not in loaded:
                load(graph[module])
                building.compile_module(folder, module, "-vos")
                loaded.add(module)

    naming = [m for m in graph if "Qed" in SOURCES[m] and re.search(rf"\b{name}\b", SOURCES[m])]
    for module in naming:
        load(graph[module])
        building.compile_module(folder, module, "-vok")


@needs_coq
@pytest.mark.parametrize("name", THRESHOLDS)
def test_a_weakened_threshold_breaks_a_proof(name, tmp_path):
    shift = sympy.Rational(1 if name == "beta_equation" else -1, 1000)  # to the unsafe side
    with pytest.raises(Failed, match=r"coqc refused (?!Thresholds|Statements)"):
        check_the_proofs_that_name(name, shift, tmp_path)


@needs_coq
def test_the_same_check_passes_without_the_weakening(tmp_path):
    check_the_proofs_that_name("c_sharp_gini", 0, tmp_path)
    assert (tmp_path / "Paper.vok").exists()


def audit(folder, proof):
    (folder / "Statements.v").write_text("Definition t : Prop := forall P, P \\/ ~ P.\n")
    (folder / "Theorems.v").write_text(f"Require Import Classical. Require McDiarmid.Statements.\n{proof}\n")
    building.build(folder)
    return building.audit(folder, ["t"])


@needs_coq
def test_the_audit_accepts_the_standard_library(tmp_path):
    assert audit(tmp_path, "Definition t := classic.") == {"Classical_Prop.classic"}


@needs_coq
@pytest.mark.parametrize(
    ("proof", "message"),
    [
        ("Theorem t : Statements.t. Admitted.", "assumes Theorems.t"),
        ("Axiom classic : Statements.t. Definition t := classic.", "assumes Theorems.classic"),
        ("Unset Guard Checking. Fixpoint f (n : nat) : Statements.t := f n. Definition t := f 0.", "assumes"),
        ("Definition t := I.", "refused Audit.v"),
        ("Definition t : Statements.t := I.", "refused Theorems.v"),
    ],
)
def test_the_audit_refuses(proof, message, tmp_path):
    with pytest.raises(Failed, match=message):
        audit(tmp_path, proof)


@needs_coq
@pytest.mark.parametrize(
    ("module", "axiom"), [("Uint63", "cheat"), ("Description", "constructive_definite_description")]
)
def test_the_audit_refuses_a_module_with_a_standard_name(module, axiom, tmp_path):
    (tmp_path / f"{module}.v").write_text(f"Axiom {axiom} : forall P, P \\/ ~ P.\n")
    with pytest.raises(Failed, match=rf"assumes .*{module}\.{axiom}"):
        audit(tmp_path, f"Require McDiarmid.{module}. Definition t := McDiarmid.{module}.{axiom}.")
