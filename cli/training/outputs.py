"""All that `fit` writes: checking the paths before any work is done, and how far each output has got."""

import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from . import curve as curves
from .model_files import ModelFiles, Save
from .predictions import Predictions

FIRST_SAVE = 1.0  # seconds into a run; for a file, the wait then doubles
LONGEST_WAIT = 30.0


class Outputs:
    """A run shares these with its drafts, so that nothing is written twice."""

    def __init__(
        self,
        data: str,
        files: ModelFiles,
        curve: Path | None,
        predictions: Path | None,
        report_every: int | None,
    ) -> None:
        _check_paths(data, files, {"--curve": curve, "--predictions": predictions})
        if curve:
            curves.check_path(curve)
        self.files, self.curve, self.report_every = files, curve, report_every
        self.predictions = Predictions(predictions) if predictions else None
        self.reported = 0  # the model's rows that the predictions and the reports have reached
        self.checkpointed = 0  # and the checkpoint
        self._wait = FIRST_SAVE
        self._due = time.monotonic() + self._wait

    def checkpoint(self, rows: int, save: Callable[[Save], None], now: bool) -> None:
        """Save a model of so many rows if that is due, and it is neither saved nor behind the reports."""
        path, began = self.files.checkpoint, time.monotonic()
        if path and (now or began >= self._due) and self.checkpointed < rows == self.reported:
            save(Save(path, exact=True))
            self.checkpointed = rows
            self._wait = FIRST_SAVE if self.files.piped else min(2 * self._wait, LONGEST_WAIT)
            ended = time.monotonic()
            self._due = ended + max(self._wait, 10 * (ended - began))  # saving stays under a tenth of the run


def _check_paths(data: str, files: ModelFiles, others: dict[str, Path | None]) -> None:
    for option, path in ({"--model": files.model, "--checkpoint": files.checkpoint} | others).items():
        if path:
            _check_writable(option, path, data)
    taken = [path.resolve() for path in (files.model, files.checkpoint, files.resume) if path]
    for option, path in others.items():
        if path:
            if path.resolve() in taken:
                raise ValueError(f"{option} {path} is also the model's file, or another output")
            taken.append(path.resolve())


def _check_writable(option: str, path: Path, data: str) -> None:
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
