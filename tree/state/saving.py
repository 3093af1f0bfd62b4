"""Saved models: an uncompressed `.npz` of plain arrays and one JSON header. Loading runs no code.

A record array is saved a field at a time, so the file does not depend on a machine's alignment.
A change to what is saved needs a new VERSION and a migration from the last one.
"""

import dataclasses
import json
import os
import secrets
import shutil
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from ..core.layout import Array, Tree
from ..data.schema import Schema
from ..learner import Learner
from ..settings import Settings
from . import allocation
from .store import Store
from .validation import require, validate

FORMAT, VERSION = "mcdiarmid", 1
_SAVED = ("columns", *(name for names in allocation.POOLED.values() for name in names))
_PROGRESS = ("rows", "rounds", "limited", "full")  # the rest of the head follows from the settings


def write(model: Learner, path: str | os.PathLike[str]) -> None:
    """Save a model. If this fails at any point, a file that was there is unchanged."""
    t, members = allocation.compacted(model.store.tree), {}
    for name in _SAVED:
        array = getattr(t, name)
        fields = array.dtype.names
        members |= {f"{name}.{field}": array[field] for field in fields} if fields else {name: array}
    header = {
        "format": FORMAT,
        "version": VERSION,
        "settings": _settings_data(model),
        "schema": model.schema.to_data(),
        "progress": {name: int(t.head[name][0]) for name in _PROGRESS},
        "notes": model.notes,
    }
    members["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            np.savez(file, **members)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, f"cannot save the model: {error.strerror}", os.fspath(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def read(path: str | os.PathLike[str]) -> Learner:
    """Open a saved model, or raise a ValueError that says what is wrong with the file."""
    with open(path, "rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as members:
                stored = all(m.compress_type == zipfile.ZIP_STORED for m in members.zip.infolist())  # pyright: ignore
                require(stored, "it is compressed")
                header = json.loads(members["header"].tobytes())
                require(header["format"] == FORMAT and header["version"] >= 1, "its format is unknown")
                if header["version"] <= VERSION:
                    return _model(header, members)
        # A damaged archive can make zipfile, numpy or json raise nearly anything.
        except Exception as error:
            raise ValueError(f"{path} is not a saved model, or is damaged or cut short: {error}") from error
    raise ValueError(
        f"{path} has format version {header['version']}, and this mcdiarmid reads up to {VERSION}: upgrade it"
    )


def _settings_data(model: Learner) -> dict[str, Any]:
    data = {field.name: getattr(model.settings, field.name) for field in dataclasses.fields(Settings)}
    data = {name: value.item() if isinstance(value, np.generic) else value for name, value in data.items()}
    data["categorical"] = model.schema.declaration or None
    if hasattr(data["rule"], "to_data"):
        data["rule"] = data["rule"].to_data()
    return data


def _array(members: Any, name: str, like: Array) -> Array:
    if like.dtype.names:
        fields = {field: _array(members, f"{name}.{field}", like[field]) for field in like.dtype.names}
        require(len({len(values) for values in fields.values()}) == 1, f"{name} is ragged")
        array = np.zeros(len(fields[like.dtype.names[0]]), like.dtype)
        for field, values in fields.items():
            array[field] = values
        return array
    array = members[name]
    require(array.ndim == like.ndim, f"{name} has the wrong shape")
    wide = name == "planes" and array.dtype.itemsize == 8
    return array.astype(np.int64 if wide else like.dtype, order="C", casting="equiv", copy=False)


def _model(header: dict[str, Any], members: Any) -> Learner:
    settings = header["settings"]
    if isinstance(settings["rule"], dict):
        from ...bounds import Bound

        settings["rule"] = Bound.from_data(settings["rule"])
    model = Learner(Settings(**settings))
    model.schema, model.notes = Schema.from_data(header["schema"]), dict(header["notes"])
    blank = allocation.empty(model.settings)
    t: Tree = blank._replace(**{name: _array(members, name, getattr(blank, name)) for name in _SAVED})
    for name in _PROGRESS:
        t.head[name] = header["progress"][name]
    t.pools["used"] = t.pools["live"] = [len(getattr(t, names[0])) for names in allocation.POOLED.values()]
    model.store = Store(model.settings, validate(t, model.settings, model.schema))
    model.follow_schema()
    return model
