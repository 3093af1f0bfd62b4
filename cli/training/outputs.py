"""Where `fit` starts from, and where and when it saves."""

import os
import tempfile
import time
from pathlib import Path
from typing import Any

from ...tree.learner import Learner
from ...tree.settings import Settings

FIRST_SAVE = 1.0  # seconds into a run; the wait then doubles
LONGEST_WAIT = 30.0


def starting_model(path: Path | None, given: dict[str, Any]) -> Learner:
    """A new model with the settings given, or a saved one that agrees with them."""
    if path is None:
        if "s" in given and given.get("learner") != "dtfs":
            raise ValueError("--s is for --learner dtfs")
        defaults: dict[str, Any] = {"rule": None} if given.get("learner") == "dtfs" else {}
        return Learner(Settings(**defaults | given))
    model = Learner.load(path)
    model.raise_limit(given.get("max_memory_mb", 0))
    for name, value in given.items():
        if value != (saved := getattr(model.settings, name)):
            option, way = name.replace("_", "-"), "be lowered" if name == "max_memory_mb" else "change"
            raise ValueError(
                f"--{option} is {value}, but {path} was learned with {saved}, which cannot {way}"
            )
    return model


class Outputs:
    """Checks every output before any work is done, and keeps the checkpoint's clock."""

    def __init__(
        self, data: str, model: Path | None, checkpoint: Path | None, resume: Path | None, curve: Path | None
    ) -> None:
        self._model, self._checkpoint = model, checkpoint
        self.start = checkpoint if checkpoint and checkpoint.exists() else resume
        for option, path in {"--model": model, "--checkpoint": checkpoint, "--curve": curve}.items():
            if path is not None:
                _check_output(option, path, data)
        if curve is not None and curve.resolve() in [
            path.resolve() for path in (model, checkpoint, resume) if path
        ]:
            raise ValueError(f"--curve {curve} is also the model's file")
        self.wanted = bool(model or checkpoint)
        self._wait = FIRST_SAVE
        self._due = time.monotonic() + self._wait

    @property
    def due(self) -> bool:
        """Whether it is time for a checkpoint."""
        return self._checkpoint is not None and time.monotonic() >= self._due

    def checkpoint(self, model: Learner) -> None:
        """Save, and wait long enough that saving stays under a tenth of the run."""
        assert self._checkpoint is not None
        began = time.monotonic()
        model.save(self._checkpoint)
        self._wait = min(2 * self._wait, LONGEST_WAIT)
        self._due = time.monotonic() + max(self._wait, 10 * (time.monotonic() - began))

    def finish(self, model: Learner) -> Path | None:
        """Save a model that has learned the whole file."""
        for path in dict.fromkeys(filter(None, (self._checkpoint, self._model))):
            model.save(path)
        return self._model or self._checkpoint

    def rescue(self, model: Learner) -> Path | None:
        """Save an interrupted model, but never over a finished one that it does not continue."""
        path = self._checkpoint or self._model
        if path is None:
            return None
        if not self._checkpoint and path.exists() and not (self.start and path.samefile(self.start)):
            path = path.with_name(f"{path.name}.partial")
        model.save(path)
        return path


def _check_output(option: str, path: Path, data: str) -> None:
    if path.is_dir():
        raise ValueError(f"{option} {path} is a folder")
    if path.exists() and os.path.exists(data) and path.samefile(data):
        raise ValueError(f"{option} {path} is the data file, which would be overwritten")
    try:
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise ValueError(f"{option} {path} cannot be written: {error.strerror}") from None
