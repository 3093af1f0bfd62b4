"""Saved models: an uncompressed `.npz` of plain arrays and one JSON header. Loading runs no code.

`format` lists the arrays. A released version never changes its meaning; `migration` converts older ones.
"""

import json
import os
import secrets
import shutil
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from ..data.schema import Schema
from ..settings import Settings
from . import migration, packing
from .format import MEMBERS, Members, conformed, narrowed, require
from .store import Store
from .validation import validated

FORMAT, VERSION = "mcdiarmid", 2
Saved = tuple[Schema, Store, dict[str, Any]]  # the last holds the caller's notes


def write(path: str | os.PathLike[str], schema: Schema, store: Store, notes: dict[str, Any]) -> None:
    """Save a model. If this fails at any point, a file that was there is unchanged."""
    unpacked = packing.unpack(store.tree)
    members: dict[str, Any] = {name: narrowed(unpacked.pop(name)) for name in MEMBERS}
    settings = _settings_data(store.settings) | {"categorical": schema.declaration or None}
    header = {"format": FORMAT, "version": VERSION, "settings": settings, "schema": schema.to_data()}
    members["header"] = np.frombuffer(json.dumps(header | {"notes": notes}).encode(), np.uint8)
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
    return data | {"rule": data["rule"].to_data()} if hasattr(data["rule"], "to_data") else data


def _model(header: dict[str, Any], members: Members) -> Saved:
    settings = header["settings"]
    if isinstance(settings["rule"], dict):
        from ...bounds import Bound

        settings["rule"] = Bound.from_data(settings["rule"])
    settings, schema = Settings(**settings), Schema.from_data(header["schema"])
    if header["version"] == 1:
        members = conformed(migration.from_version_1(header, members), older=True)
    tree = packing.pack(validated(members, settings, schema), settings)
    return schema, Store(settings, tree), dict(header["notes"])
