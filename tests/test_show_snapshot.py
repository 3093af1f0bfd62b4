"""A snapshot stays as it was taken, and what is built on it knows nodes only by their ids."""

import copy
import re

import numpy as np
import pytest
from mcdiarmid.proofs_check.certificates import verify
from mcdiarmid.tree.state import packing
from mcdiarmid.tree.views import page, text
from mcdiarmid.tree.views.branches import outline
from mcdiarmid.tree.views.explanation import explain
from mcdiarmid.tree.views.table import table
from test_show_command import data_of
from test_show_models import SETTINGS, grown, learned, mixed


@pytest.mark.parametrize("name", SETTINGS)
def test_learning_does_not_change_a_snapshot(name):
    model = learned(*mixed(5000, 0), **SETTINGS[name])
    report, expected = model.report(), page.page(model.report())
    X, y = mixed(5000, 1)
    model.learn(X.replace({"grey": "new"}), np.where(y == "mid", "novel", y))
    model.schema.attributes[1].keep([False, True] * 4)  # as an eviction does
    model.schema.admit_record({"another column": "a"}, "low")
    assert page.page(report) == expected
    with pytest.raises(ValueError, match="read-only"):
        report.view.nodes[report.view.root].totals[0] = 1


@pytest.mark.parametrize("name", SETTINGS)
def test_ids_need_not_be_positions(name, monkeypatch):
    def spread(ids):
        return np.where(np.asarray(ids) < 0, ids, 7 * np.asarray(ids) + 5)

    def renamed(shown):
        return re.sub(r"#(\d+)", lambda found: f"#{spread(int(found[1]))}", str(shown))

    model, row = copy.copy(grown(name)), mixed(1, 4)[0]
    report, explained, verdict, end = model.report(), explain(model, row), verify(model), model.apply(row)
    members, previews = packing.structure(model.store.tree), model.store.previews()
    members |= {
        key: spread(members[key]) for key in ("nodes.id", "nodes.parent", "splits.node", "leaves.node")
    }
    monkeypatch.setattr(packing, "structure", lambda _: members)
    monkeypatch.setattr(
        model.store, "previews", lambda: {int(spread(node)): p for node, p in previews.items()}
    )
    model.apply = lambda _: spread(end)

    assert list(text.lines(model.report())) == list(map(renamed, text.lines(report)))
    assert str(explain(model, row)) == renamed(explained)
    assert verify(model) == verdict
    columns = table(report)
    columns["evidence"] = list(map(renamed, columns["evidence"]))
    assert table(model.report()) == columns | {
        key: spread(columns[key]).tolist() for key in ("node", "parent")
    }
    assert [node["id"] for node in data_of(page.page(model.report()))["nodes"]] == spread(
        list(outline(report.view))
    ).tolist()
