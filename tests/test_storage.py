"""Saved models: written atomically, and refused with a clear error unless whole."""

import errno
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from mcdiarmid import bounds
from mcdiarmid.tree.state import saving
from streams import SETTINGS, awkward, learned

X, Y = awkward(3000)
INDICES = {
    "nodes": ("feature", "child", "leaf", "parent", "label", "test", "missing"),
    "columns": ("offset", "width", "edge", "seen", "state", "top"),
    "leaves": ("node", "columns", "stored", "serial"),
    "splits": ("at", "node", "feature", "rival", "branches", "rival_branches", "classes", "reason"),
}


@pytest.fixture
def path(tmp_path):
    saving.write(learned(X, Y), tmp_path / "model")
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
            saving.read(path)


def test_a_flipped_byte_is_refused_or_changes_nothing(path):
    data, expected, refused = path.read_bytes(), saving.read(path).probabilities(X), 0
    for at in np.random.default_rng(0).integers(len(data), size=60):
        path.write_bytes(data[:at] + bytes([data[at] ^ 0x10]) + data[at + 1 :])
        try:
            assert np.array_equal(saving.read(path).probabilities(X), expected)
        except ValueError:
            refused += 1
    assert refused > 45


@pytest.mark.parametrize("value", [-3, 10**6])
@pytest.mark.parametrize(
    "member",
    [f"{name}.{field}" for name, fields in INDICES.items() for field in fields]
    + ["routes", "plane_of", "known"],
)
def test_an_index_out_of_range_is_refused(path, member, value):
    def spoil(members):
        members[member].flat[-1] = np.int64(value).astype(members[member].dtype)

    rewrite(path, spoil)
    with pytest.raises(ValueError, match="damaged"):
        saving.read(path)


def test_a_cycle_is_refused(path):
    rewrite(path, lambda members: members["routes"].fill(0))
    with pytest.raises(ValueError, match="child"):
        saving.read(path)


def test_a_newer_file_says_so(path):
    def newer(members):
        header = json.loads(members["header"].tobytes()) | {"version": saving.VERSION + 1}
        members["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)

    rewrite(path, newer)
    with pytest.raises(ValueError, match="upgrade"):
        saving.read(path)


def test_a_pickle_inside_is_not_run(path):
    class Touch:
        def __reduce__(self):
            return Path.touch, (path.with_name("ran"),)

    rewrite(path, lambda members: members.update(totals=np.array([Touch()])))
    with pytest.raises(ValueError, match="damaged"):
        saving.read(path)
    assert not path.with_name("ran").exists()


def test_a_full_disk_leaves_the_previous_file(path, monkeypatch):
    before = path.read_bytes()

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(zipfile._ZipWriteFile, "write", full)
    with pytest.raises(OSError, match="No space left"):
        saving.write(learned(X[:10], Y[:10]), path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_a_users_bound_is_saved_as_data(tmp_path):
    rule = bounds.from_sensitivity("mine", 1 / bounds.N)
    saving.write(learned(X[:1000], Y[:1000], rule=rule), tmp_path / "model")
    model = saving.read(tmp_path / "model")
    model.learn(X[1000:], Y[1000:])
    assert model.settings.rule == rule
    assert model.certificates() == learned(X, Y, rule=rule).certificates() != []


@pytest.mark.parametrize("name", ["default", "dtfs"])
def test_version_1_files_open_whole(name):
    """Each file holds what it predicted when it was saved, and may never be made again."""
    model = saving.read(Path(__file__).parent / "data" / f"version1-{name}.mcd")
    assert model.settings == learned(X[:1], Y[:1], **SETTINGS[name]).settings
    noted, rows = model.notes, pd.DataFrame(model.notes["rows"])
    assert (model.rows, model.n_nodes) == (noted["learned"], noted["nodes"])
    assert [list(map(list, certificate.counts)) for certificate in model.certificates()] == noted["counts"]
    assert np.allclose(model.probabilities(rows), noted["probabilities"], atol=1e-4)
    model.learn(X, Y)
    assert model.n_nodes > noted["nodes"]
