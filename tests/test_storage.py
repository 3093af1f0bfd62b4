"""Saved models: written atomically, and refused with a clear error unless whole."""

import copy
import errno
import json
import re
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from mcdiarmid import bounds
from mcdiarmid.tree.learner import Learner
from mcdiarmid.tree.settings import Settings
from mcdiarmid.tree.state import format as F
from mcdiarmid.tree.state import packing, saving
from mcdiarmid.tree.state.store import Store
from streams import SETTINGS, awkward, every_learner, learned, learned_members

X, Y = awkward(3000)
ROOT = Path(__file__).parents[1]
INDICES = {
    "nodes": "id parent test feature missing other codes label",
    "columns": "state slots seen",
    "codes": "branch",
    "tree": "dense",
    "leaves": "node columns held sampled round candidates",
    "splits": "node feature rival branches rival_branches classes reason family",
    "sample": "label",
    "histograms": "node label",
}
VERSION_1_INDICES = {
    "nodes.": "feature child leaf parent label test missing span",
    "columns.": "offset width edge seen state top",
    "leaves.": "node columns stored serial",
    "splits.": "at node feature rival branches rival_branches classes reason",
    "": "routes plane_of known",
}


@pytest.fixture(scope="module")
def model():
    return learned(X, Y)


@pytest.fixture
def path(model, tmp_path):
    model.save(tmp_path / "model", exact=True)
    return tmp_path / "model"


def rewrite(path, change):
    with np.load(path) as saved:
        members = dict(saved)
    change(members)
    with path.open("wb") as file:
        np.savez(file, **members)


def test_every_truncation_is_refused(path):
    data = path.read_bytes()
    for size in [0, 1, *range(10, len(data), len(data) // 40), len(data) - 1]:
        path.write_bytes(data[:size])
        with pytest.raises(ValueError, match="damaged or cut short"):
            Learner.load(path)


def test_a_flipped_byte_is_refused_or_changes_nothing(path):
    data, expected, refused = path.read_bytes(), Learner.load(path).probabilities(X), 0
    for at in np.random.default_rng(0).integers(len(data), size=60):
        path.write_bytes(data[:at] + bytes([data[at] ^ 0x10]) + data[at + 1 :])
        try:
            assert np.array_equal(Learner.load(path).probabilities(X), expected)
        except ValueError:
            refused += 1
    assert refused > 45


def spoil(path, member, value, at=-1):
    def change(members):
        members[member] = members[member].astype(np.result_type(members[member], np.min_scalar_type(value)))
        members[member].flat[at] = value

    rewrite(path, change)


def same_members(a, b):
    np.testing.assert_equal(learned_members(a), learned_members(b))


@pytest.mark.parametrize("value", [-3, 10**6])
@pytest.mark.parametrize(
    "member", [f"{name}.{f}" for name, fields in INDICES.items() for f in fields.split()]
)
def test_an_index_out_of_range_is_refused(path, member, value):
    spoil(path, member, value)
    with pytest.raises(ValueError, match="damaged"):
        Learner.load(path)


@pytest.mark.parametrize("value", [-3, 10**6])
def test_a_version_1_index_out_of_range_is_refused_or_never_read(tmp_path, value):
    original, path, opened = ROOT / "tests" / "data" / "version1-default.mcd", tmp_path / "model", set()
    for member in (name + field for name, fields in VERSION_1_INDICES.items() for field in fields.split()):
        path.write_bytes(original.read_bytes())
        spoil(path, member, value)
        try:
            same_members(Learner.load(path), Learner.load(original))
            opened.add(member)
        except ValueError as error:
            assert "damaged" in str(error)
    of_a_leaf = {"nodes.feature", "nodes.child", "nodes.leaf", "nodes.missing", "nodes.span"}
    assert opened <= of_a_leaf | {"columns.edge", "columns.top"}


@pytest.mark.parametrize(
    ("member", "at", "value", "complaint"),
    [
        ("nodes.parent", 1, 3, "older than its parent"),
        ("nodes.parent", 1, 1, "older than its parent"),
        ("nodes.parent", -1, 0, "children do not suit|branch"),
        ("codes.branch", 0, 2, "branch"),
        ("nodes.threshold", -1, 0.5, "threshold"),
        ("nodes.totals", 0, np.nan, "totals"),
        ("edges.value", 0, np.inf, "edges"),
        ("edges.value", -1, np.nan, "edges"),
        ("sample.rows", 3, 5000, "category"),
        ("sample.rows", 3, 0.5, "category"),
        ("leaves.due", 0, 0, "next check"),
        ("leaves.n", 0, 0.5, "wrong type"),
        ("histograms.label", 1, 0, "out of order"),
        ("histograms.counts", 0, -1, "counts"),
        ("columns.categorical", 0, True, "kind|type"),
    ],
)
def test_members_that_contradict_each_other_are_refused(path, member, at, value, complaint):
    spoil(path, member, value, at)
    with pytest.raises(ValueError, match=f"cut short: .*({complaint})"):
        Learner.load(path)


def test_a_member_that_is_short_or_absent_is_refused(path):
    rows = np.sort(np.random.default_rng(0).integers(len(Y), size=16_000))  # in time order, with repeats
    flipped = learned(X.iloc[rows[::2]], Y[rows[::2]])
    flipped.learn(X[:3000], (Y + 1) % 4)
    flipped.learn(X.iloc[rows], (Y[rows] + 1) % 4)
    flipped.save(path, exact=True)
    data, saved = path.read_bytes(), packing.to_members(flipped.store.tree) | flipped.holdout
    assert all(array.size or name.startswith(("turnover", "holdout")) for name, array in saved.items())
    for name, member in F.MEMBERS.items():
        changes = (
            [lambda m, name=name: m.update({name: m[name][:-1]})] if member.shape and len(saved[name]) else []
        )
        for change in [*changes, lambda m, name=name: m.pop(name)]:
            path.write_bytes(data)
            rewrite(path, change)
            with pytest.raises(ValueError, match="damaged"):
                Learner.load(path)


def test_an_older_file_gets_the_default_of_a_new_member(path, monkeypatch):
    monkeypatch.setitem(F.MEMBERS, "nodes.new", F.Member("int", "nodes", default=7))
    with np.load(path) as saved:
        assert F.conformed(dict(saved), older=True)["nodes.new"].tolist() == [7] * len(saved["nodes.id"])


@every_learner
@pytest.mark.parametrize("rows", [0, 1, 900, 2000])
def test_a_loaded_model_continues_bit_for_bit(settings, rows, tmp_path):
    model = learned(X[:rows], Y[:rows], **settings) if rows else Learner(Settings(**settings))
    model.save(tmp_path / "model", exact=True)
    loaded = Learner.load(tmp_path / "model")
    for each in model, loaded:
        each.learn(X[rows:], Y[rows:])
    same_members(loaded, model)


def test_the_docs_list_every_member():
    page = (ROOT / "docs" / "format.md").read_text("utf-8")
    listed = re.findall(r"^\| `(\w+\.\w+)` \| (\w+) \| (.*?) \| .+ \|$", page, re.M)
    assert sorted(listed) == sorted((name, *member[:2]) for name, member in F.MEMBERS.items())


def test_a_newer_file_says_so(path):
    def newer(members):
        header = json.loads(members["header"].tobytes()) | {"version": saving.VERSION + 1}
        members["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)

    rewrite(path, newer)
    with pytest.raises(ValueError, match="upgrade"):
        Learner.load(path)


def test_a_pickle_inside_is_not_run(path):
    class Touch:
        def __reduce__(self):
            return Path.touch, (path.with_name("ran"),)

    rewrite(path, lambda members: members.update(totals=np.array([Touch()])))
    with pytest.raises(ValueError, match="damaged"):
        Learner.load(path)
    assert not path.with_name("ran").exists()


def test_a_full_disk_leaves_the_previous_file(path, monkeypatch):
    before = path.read_bytes()

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(zipfile._ZipWriteFile, "write", full)
    with pytest.raises(OSError, match="No space left"):
        learned(X[:10], Y[:10]).save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_a_users_bound_is_saved_as_data(tmp_path):
    rule = bounds.from_sensitivity("mine", 1 / bounds.N, "gini")
    learned(X[:1000], Y[:1000], rule=rule).save(tmp_path / "model", exact=True)
    model = Learner.load(tmp_path / "model")
    model.learn(X[1000:], Y[1000:])
    assert model.settings.rule == rule
    assert model.certificates() == learned(X, Y, rule=rule).certificates() != []


@pytest.mark.parametrize("name", ["default", "dtfs"])
def test_version_1_files_open_whole(name):
    """Each file holds what it predicted when it was saved, and may never be made again."""
    model = Learner.load(ROOT / "tests" / "data" / f"version1-{name}.mcd")
    assert model.settings == learned(X[:1], Y[:1], **SETTINGS[name]).settings
    noted, rows = model.notes, pd.DataFrame(model.notes["rows"])
    assert (model.rows, model.n_nodes) == (noted["learned"], noted["nodes"])
    assert [list(map(list, certificate.counts)) for certificate in model.certificates()] == noted["counts"]
    assert np.allclose(model.probabilities(rows), noted["probabilities"], atol=1e-4)
    model.learn(X, Y)
    assert model.n_nodes > noted["nodes"]


@pytest.mark.filterwarnings("ignore:column .* has more than")
def test_a_model_opens_if_it_is_saved_while_it_asks_for_room(tmp_path, monkeypatch):
    """Another thread, or an interrupt, can save it when its arrays are not yet those that its head wants."""
    model, make_room = Learner(Settings()), Store.make_room

    def reopen():
        model.save(tmp_path / "model", exact=True)
        for twin in Learner.load(tmp_path / "model"), copy.deepcopy(model):
            assert twin.certificates() == model.certificates()

    def between_saves(store, *tree):
        reopen()
        make_room(store, *tree)
        reopen()

    monkeypatch.setattr(Store, "make_room", between_saves)
    y = np.arange(5000) // 20 % 2
    X = pd.DataFrame({"x": y + np.random.default_rng(0).normal(size=5000), "id": np.arange(5000).astype(str)})
    model.learn(X, y)
    assert model.store.head.swap_tests and model.store.awake and len(model.store.tree.turnover)
    model.learn(X[:10], y[:10], shuffled=True)
    assert not model.store.awake
