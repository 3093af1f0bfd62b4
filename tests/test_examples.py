"""The paper's Examples 1-4, to every printed digit."""

import pytest
import typer
from mcdiarmid import bounds
from mcdiarmid.cli.commands.examples import examples as command
from mcdiarmid.paper_examples.examples import Value, example_2, examples


def test_every_printed_digit_is_reproduced():
    computed = [value.computed for example in examples() for value in example.values]
    rounded = list(map(round, computed, [6, 0, 6, 7, 7, 4, 0]))
    assert rounded == [0.847229, 327_742, 2.288853, 2.2888496, 0.0979099, 941.9718, 942]


def test_example_2_straddles_its_gap():
    _, before, at = example_2().values
    assert at.computed < 2.28885 < before.computed


def test_the_sharp_answers():
    one, two, three, four = (example.values for example in examples())
    assert (round(one[0].sharp, 7), round(three[0].sharp, 7)) == (0.0705283, 0.04895)
    assert (two[0].sharp, four[1].sharp) == (63, 234)
    assert 233 < four[0].sharp < 234


def test_one_wrong_digit_disagrees():
    assert Value("", "0.847229", 0.8472288, 0).agrees
    assert not Value("", "0.847229", 0.8472284, 0).agrees
    assert not Value("", "327,742", 327_741, 0).agrees


def test_command_shows_printed_computed_and_sharp(capsys):
    command()
    rows = [line.split()[-3:] for line in capsys.readouterr().out.splitlines()]
    assert ["0.847229", "0.847229", "0.0705283"] in rows and ["327,742", "327,742", "63"] in rows


def test_command_fails_when_a_bound_is_wrong(monkeypatch, capsys):
    monkeypatch.setitem(bounds.BOUNDS, "paper_gini", bounds.hoeffding_gini)
    with pytest.raises(typer.Exit) as stop:
        command()
    assert stop.value.exit_code == 1
    assert capsys.readouterr().out.count("DIFFERS") == 1
