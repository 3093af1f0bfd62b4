"""Where `fit` starts from, and where and when it saves."""

import os
import tempfile
import time
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from ...tree.learner import Learner
from ...tree.settings import Settings
from ..reading.model_notes import NOTES
from ..reading.pipes import is_pipe
from .history import Checksum, tables_of

FIRST_SAVE = 1.0  # seconds into a run; for a file, the wait then doubles
LONGEST_WAIT = 30.0


def _starting_model(path: Path | None, given: dict[str, Any]) -> Learner:
    """A new model with the settings given, or a saved one that agrees with them."""
    if path is None:
        if "s" in given and given.get("learner") != "dtfs":
            raise ValueError("--s is for --learner dtfs")
        defaults: dict[str, Any] = {"rule": None} if given.get("learner") == "dtfs" else {}
        return Learner(Settings(**defaults | given))
    model = Learner.load(path)
    model.raise_limit(given.get("max_memory_mb", 0))
    for name, value in given.items():
        saved = getattr(model.settings, name)
        if value not in (saved, getattr(saved, "name", saved)):  # a user's own measure or bound has a name
            option, way = name.replace("_", "-"), "be lowered" if name == "max_memory_mb" else "change"
            raise ValueError(
                f"--{option} is {value}, but {path} was learned with {saved}, which cannot {way}"
            )
    return model


class Outputs:
    """Checks every output before any work is done, and keeps the checkpoint's clock.

    Only a checkpoint is exact. What goes to `--model` may be shared, so it is private, finished or not.
    """

    def __init__(
        self,
        data: str,
        model: Path | None,
        checkpoint: Path | None,
        resume: Path | None,
        others: dict[str, Path | None],
    ) -> None:
        self.model, self.checkpoint, self.piped = model, checkpoint, is_pipe(data)
        self._resume = resume
        self.start = checkpoint if checkpoint and checkpoint.exists() else resume
        taken = [path.resolve() for path in (model, checkpoint, resume) if path]
        for option, path in ({"--model": model, "--checkpoint": checkpoint} | others).items():
            if path is not None:
                _check_output(option, path, data)
            if path is not None and option in others:
                if path.resolve() in taken:
                    raise ValueError(f"{option} {path} is also the model's file, or another output")
                taken.append(path.resolve())
        self.wanted = bool(model or checkpoint)
        self._wait = FIRST_SAVE
        self._due = time.monotonic() + self._wait

    def starting_model(self, given: dict[str, Any]) -> Learner:
        model = _starting_model(self.start, given)
        self._learned, self._settings = _learned(model), model.settings
        return model

    def save(self, model: Learner, path: Path, exact: bool, notes: dict[str, Any]) -> None:
        model.notes[NOTES] = notes
        model.save(path, exact=exact)

    @property
    def due(self) -> bool:
        """Whether it is time for a checkpoint."""
        return self.checkpoint is not None and time.monotonic() >= self._due

    def checkpointed(self, seconds: float) -> None:
        """After a save that took so long, wait long enough that saving stays under a tenth of the run."""
        self._wait = FIRST_SAVE if self.piped else min(2 * self._wait, LONGEST_WAIT)
        self._due = time.monotonic() + max(self._wait, 10 * seconds)

    def last(self, finished: bool) -> list[tuple[Path, bool]]:
        """Where a run ends by saving, and whether exactly. A signal is the usual end of a pipe."""
        model, checkpoint = self.model, self.checkpoint
        if model and checkpoint and model.resolve() == checkpoint.resolve():
            return [(model, not finished)]
        saves = [(checkpoint, True)] if checkpoint else []
        if model and finished:
            saves.append((model, False))
        elif model and (self.piped or not checkpoint):
            saves.append((model if self._replaceable(model) else self._beside(model), False))
        return saves

    def rescue(self) -> list[tuple[Path, bool]]:
        """The same after an error. A pipe's rows cannot be read again."""
        if self.checkpoint:
            return [(self.checkpoint, True)]
        return [(self._beside(self.model), False)] if self.model and self.piped else []

    def _beside(self, model: Path) -> Path:
        paths = (model.with_name(f"{model.name}.partial{n if n > 1 else ''}") for n in count(1))
        return next(filter(self._replaceable, paths))

    def _replaceable(self, path: Path) -> bool:
        """An unfinished model replaces only one that it continues, directly or through its checkpoint."""
        if not path.exists() or (self._resume and path.samefile(self._resume)):
            return True
        if self.checkpoint and self.start == self.checkpoint:
            with suppress(ValueError, OSError):
                other = Learner.load(path)
                other.raise_limit(self._settings.max_memory_mb)
                if other.settings == self._settings and (learned := _learned(other)).keys() - {None}:
                    return all(rows <= self._learned.get(table, 0) for table, rows in learned.items())
        return False


def _learned(model: Learner) -> dict[Checksum | None, int]:
    """A model's rows by the opening of their table, which is None for those from Python."""
    rows = {table.opening: table.rows for table in tables_of(model)}
    return {None: model.rows - sum(rows.values()), **rows}


def _check_output(option: str, path: Path, data: str) -> None:
    if path == Path("-"):
        raise ValueError(f"{option} needs a file; it cannot go to standard output")
    if path.is_dir():
        raise ValueError(f"{option} {path} is a folder")
    if path.exists() and not path.is_file():
        raise ValueError(f"{option} {path} is not a regular file")
    if path.exists() and os.path.samestat(path.stat(), os.fstat(0) if data == "-" else os.stat(data)):
        raise ValueError(f"{option} {path} is the data file, which would be overwritten")
    try:
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise ValueError(f"{option} {path} cannot be written: {error.strerror}") from None
