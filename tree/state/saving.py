"""Saved models: an uncompressed `.npz` of plain arrays and one JSON header. Loading runs no code.

`format` lists the arrays. A released version never changes its meaning; `migration` converts older ones.
"""

import json
import os
import secrets
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ... import bounds
from ..data.schema import Schema
from ..settings import Settings
from . import migration, packing
from .format import MEMBERS, Members, conformed, narrowed, require
from .privacy import private
from .store import Store
from .validation import validated

FORMAT, VERSION = "mcdiarmid", 2
Saved = tuple[Schema, Store, dict[str, Any], Members]  # with the caller's notes, and all the members


def contents(schema: Schema, store: Store, notes: dict[str, Any], others: Members, exact: bool) -> Members:
    """A copy of all that a model's file is to hold. `others` are the members that the store does not keep."""
    if exact:
        members, data = packing.to_members(store.tree), schema.to_data()
    else:
        members, data = private(store.tree, schema)
    settings = _settings_data(store.settings) | {"categorical": schema.declaration or None}
    header = {"format": FORMAT, "version": VERSION, "settings": settings, "schema": data, "notes": notes}
    members |= others
    members = {name: narrowed(members.pop(name)) for name in MEMBERS}
    return members | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)}


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file to write. If that fails at any point, a file that was there is unchanged."""
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write(path: str | os.PathLike[str], members: dict[str, Any]) -> None:
    try:
        with replacing(path) as file:
            np.savez(file, **members)
    except OSError as error:
        raise OSError(error.errno, f"cannot save the model: {error.strerror}", os.fspath(path)) from error


def read(path: str | os.PathLike[str]) -> Saved:
    """Open a saved model, or raise a ValueError that says what is wrong with the file."""
    with open(path, "rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as members:
                stored = all(m.compress_type == zipfile.ZIP_STORED for m in members.zip.infolist())  # pyright: ignore
                require(stored, "it is compressed")
                header = json.loads(members["header"].tobytes())
                require(header["format"] == FORMAT and header["version"] >= 1, "its format is unknown")
                if header["version"] <= VERSION:
                    return _model(header, dict(members))
        # A damaged archive can make zipfile, numpy or json raise nearly anything.
        except Exception as error:
            raise ValueError(f"{path} is not a saved model, or is damaged or cut short: {error}") from error
    raise ValueError(
        f"{path} has format version {header['version']}, and this mcdiarmid reads up to {VERSION}: upgrade it"
    )


def _settings_data(settings: Settings) -> dict[str, Any]:
    data = {name: x.item() if isinstance(x, np.generic) else x for name, x in vars(settings).items()}
    return {name: x.to_data() if hasattr(x, "to_data") else x for name, x in data.items()}


def _model(header: dict[str, Any], members: Members) -> Saved:
    settings = header["settings"]
    if isinstance(rule := settings["rule"], dict):
        if header["version"] == 1:  # its bounds did not have to name a criterion
            rule["criterion"] = rule["criterion"] or settings["criterion"]
        settings["rule"] = bounds.Bound.from_data(rule)
    if isinstance(settings["criterion"], dict):
        settings["criterion"] = bounds.Measure.from_data(settings["criterion"])
    settings, schema = Settings(**settings), Schema.from_data(header["schema"])
    if header["version"] == 1:
        members = conformed(migration.from_version_1(header, members), older=True)
    members = validated(members, settings, schema)
    return schema, Store(settings, packing.from_members(members, settings)), dict(header["notes"]), members
