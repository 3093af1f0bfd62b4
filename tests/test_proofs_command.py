import json
import re
import subprocess
import sys

import pytest
import typer
from mcdiarmid.bounds import BOUNDS, N
from mcdiarmid.cli.commands.check import check
from mcdiarmid.proofs_check.plot import plot_worst_changes
from typer.testing import CliRunner

app = typer.Typer()
app.command()(check)


def run(*args):
    return CliRunner().invoke(app, args, catch_exceptions=False)


def test_the_quick_run_passes():
    result = run("--quick")
    assert result.exit_code == 0
    assert "ok      sharp-attained (proved)" in result.stdout
    assert "skipped sharp-constants (coq)" in result.stdout
    assert "trusted abstract-learner (argued)" in result.stdout
    assert re.search(r" 0 failed\. Not rerun: \d+ proved in Coq; add --coq\.\n$", result.stdout)


def test_a_failure_exits_with_1_and_the_other_claims_still_run(monkeypatch):
    monkeypatch.setattr(BOUNDS["sharp_gini"], "sensitivity", 3 / N)
    result = run("sharp-attained", "beta-is-the-root")
    assert result.exit_code == 1
    assert "FAILED  sharp-attained" in result.stdout
    assert result.stdout.endswith("1 proved, 1 failed.\n")


def test_what_is_not_checked_is_not_called_ok():
    records = json.loads(run("--json", "mcdiarmid-inequality", "abstract-learner", "beta-is-the-root").stdout)
    statuses = [(record["evidence"], record["status"], record["theorems"]) for record in records]
    assert statuses == [
        ("coq", "skipped", ["hoeffding_lemma", "mcdiarmid_inequality"]),
        ("argued", "trusted", []),
        ("proved", "ok", []),
    ]


@pytest.mark.parametrize(
    ("programs", "message"),
    [
        ([], "Coq is not installed.*apt-get install"),
        (["coqc", "coqdep"], "cannot load its library Coquelicot"),
    ],
)
@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in for Coq is a shell script")
def test_without_coq_or_its_libraries_the_error_says_what_to_install(
    programs, message, tmp_path, monkeypatch
):
    for name in programs:
        (tmp_path / name).write_text("#!/bin/sh\nexit 1\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ValueError, match=message):
        check(["real-gain"], coq=True)


def test_deep_reaches_the_claims():
    assert "of 1000 runs" in json.loads(run("--json", "--deep", "corollary-refuted").stdout)[0]["detail"]


def test_an_unknown_name_is_an_error():
    with pytest.raises(ValueError, match=r"'sharp'.*sharp-constants"):
        check(["sharp"])


def test_the_search_leaves_no_files_behind(tmp_path):
    code = "from mcdiarmid.cli.commands.check import check; check(['attack-gain'])"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True, capture_output=True)
    assert not list(tmp_path.iterdir())


def test_the_plotted_search_lies_on_the_sharp_curve():
    for axes in plot_worst_changes().axes:
        _, sharp, _, found = (line.get_ydata() for line in axes.lines)
        assert found == pytest.approx(sharp, rel=0.01)
