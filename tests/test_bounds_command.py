"""`mcdiarmid bound`."""

import json
import sys

import pytest
from mcdiarmid import bounds
from mcdiarmid.cli.commands.bound import bound
from mcdiarmid.cli.main import main


def test_epsilon_and_sample_size(capsys):
    bound(["paper_gain", "sharp_gain"], n=500_000, classes=3)
    bound(["paper_gini"], gap=0.354, delta=0.025)
    assert capsys.readouterr().out.splitlines() == [
        "paper_gain: epsilon = 0.847229 at N = 500000",
        "sharp_gain: epsilon = 0.0705283 at N = 500000",
        "paper_gini: a gap of 0.354 exceeds epsilon from N = 942",
    ]


def test_listing_and_describing(capsys):
    bound()
    listed = [line.split()[0] for line in capsys.readouterr().out.splitlines()]
    assert listed == [*bounds.BOUNDS, *bounds.certified.FORMULAS, "split_test"]
    bound(["paper_gini", "beta", "split_test"])
    out = capsys.readouterr().out
    assert "Theorem 2" in out and "beta(dof, nats)" in out and "split_test(table, classes" in out


def test_source_of_a_threshold_and_of_a_users_file(capsys, tmp_path):
    mine = bounds.from_sensitivity("mine", 2 / bounds.N)
    (tmp_path / "mine.json").write_text(json.dumps(mine.to_data()))
    bound(["beta", str(tmp_path / "mine.json")], source="c")
    assert capsys.readouterr().out == bounds.source([bounds.certified.beta, mine], "c")


@pytest.mark.parametrize(
    ("arguments", "status", "printed"),
    [
        (["(p - p**3)/2"], 0, "c = 3*(N - 1)/N**2\nProved"),
        (["sqrt(p*(1 - p))"], 0, "No epsilon can tend to zero"),
        (["(1 - abs(2*p - 1))/4", "--prove", "2/N"], 0, "Proved"),
        (["gain", "--prove", "2*log(e*N, 2)/N"], 0, "Proved"),
        (["p - p^(3/2)", "--prove", "2.9/N"], 1, "Refuted"),
        (["(p - p**1.5)*2", "--n", "1000"], 0, "epsilon = 0.232214"),  # from 6/N
        (["cubic = (p - p**3)/2", "--source", "c"], 0, "cubic_bound(double n"),
        (["gini", "--prove", "8/N", "--gap", "0.354", "--delta", "0.025"], 0, "from N = 942"),
    ],
)
def test_a_measure(arguments, status, printed, capsys):
    assert main(["bound", "--measure", *arguments]) == status
    assert printed in capsys.readouterr().out


def test_a_constant_that_is_not_proved_prints_no_source(capsys):
    assert main(["bound", "--measure", "gini", "--prove", "3/N", "--source", "c"]) == 1
    assert not capsys.readouterr().out


@pytest.mark.parametrize(
    "text",
    ["print(1)", "p.real", "p -", "", "x", "9**9**9", "p**p", "1/0", "1e999", "log()", "-" * 5000 + "p"],
)
def test_a_term_is_parsed_and_never_evaluated(text, capsys):
    with pytest.raises(ValueError, match=r"^term|is not a formula"):
        bound(measure=text)
    assert not capsys.readouterr().out


def test_plot(tmp_path):
    pytest.importorskip("matplotlib")
    bound(["paper_gini", "sharp_gini"], gap=1e-4, plot=tmp_path / "epsilon.png")
    assert (tmp_path / "epsilon.png").read_bytes().startswith(b"\x89PNG")


def test_plot_names_its_extra(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    with pytest.raises(ImportError, match=r"mcdiarmid\[plot\]"):
        bound(["paper_gini"], plot=tmp_path / "epsilon.png")


@pytest.mark.parametrize(
    ("names", "options", "message"),
    [
        (["gini"], {}, "choose from paper_gain"),
        (None, {"n": 5}, "name a bound"),
        (["beta"], {"n": 5}, "--source only"),
        (["paper_gini"], {"n": 5, "source": "c"}, "leave out"),
        (["paper_gini", "paper_gain"], {"n": 5}, "classes is needed"),
        (["paper_gini"], {"n": 0}, "n must be"),
        (["paper_gini"], {"gap": 0}, "gap must be"),
    ],
)
def test_mistakes_are_explained_before_anything_is_printed(names, options, message, capsys):
    with pytest.raises(ValueError, match=message):
        bound(names, **options)
    assert not capsys.readouterr().out


@pytest.mark.parametrize("text", ["{", "[]", "[" * 100_000], ids=["cut", "list", "deep"])
def test_a_bad_file_is_named(text, tmp_path):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(ValueError, match=r"bad\.json does not hold a bound"):
        bound([str(tmp_path / "bad.json")])
