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
