"""What every command shares."""

import subprocess
import sys

from mcdiarmid.cli.main import main


def test_help_imports_nothing_heavy():
    heavy = "{'numpy', 'rich', 'pyarrow', 'numba', 'sympy'} & set(sys.modules)"
    code = f"import sys; from mcdiarmid.cli.main import main; assert main() == 0; assert not {heavy}"
    done = subprocess.run([sys.executable, "-c", code, "--help"], capture_output=True, text=True, check=True)
    assert "fit" in done.stdout


def test_version(capsys):
    assert main(["--version"]) == 0
    assert capsys.readouterr().out.startswith("mcdiarmid 0.")


def test_a_mistake_is_one_line_with_no_control_characters(capsys):
    assert main(["fit", "no\nsuch\x1b[31m.csv", "--target", "y"]) == 2
    assert capsys.readouterr().err == "mcdiarmid: no such\\x1b[31m.csv: No such file or directory\n"


def test_running_out_of_memory_is_one_line(capsys, monkeypatch, tmp_path):
    def exhausted(*_, **__):
        raise MemoryError

    monkeypatch.setattr("mcdiarmid.tree.learner.Learner.learn", exhausted)
    (tmp_path / "a.csv").write_text("x,y\n1,a\n")
    assert main(["fit", str(tmp_path / "a.csv"), "--target", "y"]) == 2
    assert capsys.readouterr().err.startswith("mcdiarmid: out of memory; ")


def test_compile_compiles_everything(capsys, monkeypatch):
    calls = []
    monkeypatch.setattr("mcdiarmid.cli.precompile.compile_all", lambda: calls.append(1))
    assert main(["compile"]) == 0
    assert calls == [1] and "Ready" in capsys.readouterr().out
