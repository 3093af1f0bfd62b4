"""`show` as text and as a page, and `demo`."""

import json
import re
from html.parser import HTMLParser

import numpy as np
import pytest
from mcdiarmid.cli.main import main
from mcdiarmid.tree.learner import Learner
from mcdiarmid.tree.settings import Settings
from mcdiarmid.tree.views import page, text
from mcdiarmid.tree.views.explanation import explain
from test_show_models import HOSTILE, SETTINGS, deep, grown, hostile, learned, mixed


class Markup(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags = []
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))


def data_of(source):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', source)[1])


def numbers(lines):
    return [int(found[1]) for line in lines if (found := re.match(r"[│├└─ ]*#(\d+) (?!continued)", line))]


@pytest.fixture
def saved(tmp_path):
    grown("certified").save(tmp_path / "model")
    return str(tmp_path / "model")


@pytest.mark.parametrize("name", SETTINGS)
def test_text_and_page_hold_every_node_and_its_evidence(name):
    model = grown(name)
    lines, nodes = list(text.lines(model.report())), data_of(page.page(model.report()))["nodes"]
    assert numbers(lines) == [node["id"] for node in nodes]
    assert sorted(numbers(lines)) == list(range(model.n_nodes))
    bare = [line.lstrip("│ ") for line in lines]
    printed = {
        numbers([line])[0]: " ".join(bare[at + 1 : at + 3])
        for at, line in enumerate(lines)
        if numbers([line])
    }
    sent = {node["id"]: node for node in nodes}
    for item in model.certificates() + model.pending():
        assert printed[item.node] == "{} ({})".format(*sent[item.node]["evidence"]) == str(item)
    for item in model.certificates():
        assert [*map(sum, sent[item.node]["counts"].values())] == [*map(sum, item.counts)]


def test_a_deep_tree_prints_in_narrow_lines_with_distinct_thresholds():
    lines = list(text.lines(deep().report()))
    assert "depth 2,000" in lines[0]
    assert sorted(numbers(lines)) == list(range(4001))
    assert max(map(len, lines)) < 180
    limits = {
        np.datetime64(limit) for line in lines for limit in re.findall(r"time <= (\S+ [\d:]+\.5)", line)
    }
    assert limits == set(np.datetime64("2024-01-01T00:00:00.5") + 2000 * np.arange(2000))
    assert len(explain(deep(), [2e9]).steps) == 2000
    assert len(data_of(page.page(deep().report()))["nodes"]) == 4001


def test_users_text_cannot_act_on_a_terminal():
    for shown in "\n".join(text.lines(hostile().report())), str(explain(hostile(), HOSTILE)):
        assert shown.replace("\n", "").isprintable()
        assert repr(HOSTILE[2]) in shown


def test_users_text_adds_no_markup():
    source = page.page(hostile().report())
    assert [tag for tag, _ in Markup(source).tags] == [
        tag for tag, _ in Markup(page.page(deep().report(), 0)).tags
    ]
    assert HOSTILE[0] in data_of(source)["classes"]
    assert not any({"src", "href"} & set(attributes) for _, attributes in Markup(source).tags)


def test_a_notebook_gets_one_sandboxed_frame_of_bounded_size(monkeypatch):
    framed = page.frame(hostile().report())
    (tag, attributes), *inside = Markup(framed).tags
    assert inside in ([], [("pre", {})]) and "<pre>McDiarmid tree" in framed and framed.count("<") == 4
    assert (tag, attributes["sandbox"], attributes["srcdoc"]) == (
        "iframe",
        "allow-scripts",
        page.page(hostile().report()),
    )
    monkeypatch.setattr(page, "FRAMED", 100)
    assert len(data_of(Markup(page.frame(deep().report())).tags[0][1]["srcdoc"])["nodes"]) == 99


def test_a_long_set_is_shortened_unless_exact():
    X = [[f"v{i * 7 % 40:02}"] for i in range(4000)]
    model = learned(X, [value < "v15" for (value,) in X], rule="paper")
    assert "'v07', … 7 more}" in "".join(text.lines(model.report()))
    assert "'v13', 'v14'}" in "".join(text.lines(model.report(), exact=True))


def test_empty_and_retired_leaves_are_shown():
    assert "no class yet" in "".join(text.lines(Learner(Settings()).report()))
    assert data_of(page.page(Learner(Settings()).report()))["nodes"][0]["label"] is None
    with pytest.warns(UserWarning, match="max_memory_mb"):
        model = learned(*mixed(8000, 0), max_memory_mb=0.05)
    assert "retired" in "".join(text.lines(model.report())) and "retired" in page.page(model.report())


def test_show(saved, capsys):
    assert main(["show", saved]) == 0
    assert capsys.readouterr().out.splitlines() == list(text.lines(grown("certified").report()))
    assert main(["show", saved, "--depth", "1", "--brief"]) == 0
    out = capsys.readouterr().out
    assert numbers(out.splitlines()) in ([0, 1, 2], [0, 2, 1]) and "not shown" in out and "Fisher" not in out


def test_show_writes_a_page_to_a_file_or_to_stdout(saved, tmp_path, capsys):
    assert (
        main(["show", saved, "--html", str(tmp_path / "tree.html")]) == main(["show", saved, "--html"]) == 0
    )
    assert capsys.readouterr().out.strip() == (tmp_path / "tree.html").read_text("utf-8").strip() != ""


def test_show_refuses_mistakes_and_overwrites_no_data(saved, tmp_path, capsys):
    data = tmp_path / "data.csv"
    data.write_text("a,b\n")
    mistakes = [
        [saved, "--html", saved],
        [saved, "--html", data],
        [saved, "x.html"],
        [data],
        [tmp_path / "no"],
    ]
    for arguments in [*mistakes, [saved, "--depth", "-1"], [saved, "--html", "--brief"]]:
        assert main(["show", *map(str, arguments)]) == 2
        out, err = capsys.readouterr()
        assert out == "" and len(err.splitlines()) == 1
    assert data.read_text() == "a,b\n" and Learner.load(saved).rows == 8000


def test_demo(capsys):
    assert main(["demo"]) == 0
    out = capsys.readouterr().out
    assert "327,742" in out and " 0 failed" in out
    assert set(re.findall(r"split on (.*?)(?: \[|\n)", out)) == {"job", "late payments", "debt to income"}
    certified, _, tie_break = re.findall(r"^(?:certified|hoeffding).* ([\d,]+) +([\d,]+)$", out, re.M)
    assert certified == ("1", "1") and "1" not in tie_break
