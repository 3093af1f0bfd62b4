"""The model that `fit` starts from, and the files that it may save to."""

from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from ...tree.learner import Learner
from ...tree.settings import Settings
from .history import Checksum, tables_of


class Save(NamedTuple):
    """Only a checkpoint is exact. What goes to `--model` may be shared, so it is private, finished or not."""

    path: Path
    exact: bool


class ModelFiles:
    """The paths of `--model`, `--checkpoint` and `--resume`. `piped` rows cannot be read again."""

    def __init__(self, model: Path | None, checkpoint: Path | None, resume: Path | None, piped: bool) -> None:
        self.model, self.checkpoint, self.resume, self.piped = model, checkpoint, resume, piped
        self.start = checkpoint if checkpoint and checkpoint.exists() else resume
        self._settings = Settings()  # of the model at the start
        self._learned: dict[Checksum | None, int] = {}  # likewise

    def starting_model(self, given: dict[str, Any]) -> Learner:
        """A new model with the settings given, or the saved one, which must agree with them."""
        model = _saved_model(self.start, given) if self.start else _new_model(given)
        self._settings = model.settings
        self._learned = _learned(model)
        return model

    def at_end(self, finished: bool) -> list[Save]:
        """What a run saves when its input ends, or a signal stops it: the usual end of a pipe."""
        model, checkpoint = self.model, self.checkpoint
        if model and checkpoint and model.resolve() == checkpoint.resolve():
            return [Save(model, exact=not finished)]
        saves = [Save(checkpoint, exact=True)] if checkpoint else []
        if model and (finished or self.piped or not checkpoint):
            path = model if finished or self._replaceable(model) else self._beside(model)
            saves.append(Save(path, exact=False))
        return saves

    def after_error(self) -> list[Save]:
        if self.checkpoint:
            return [Save(self.checkpoint, exact=True)]
        return [Save(self._beside(self.model), exact=False)] if self.model and self.piped else []

    def _beside(self, model: Path) -> Path:
        paths = (model.with_name(f"{model.name}.partial{n if n > 1 else ''}") for n in count(1))
        return next(filter(self._replaceable, paths))

    def _replaceable(self, path: Path) -> bool:
        """An unfinished model replaces only one that it continues, directly or through its checkpoint."""
        if not path.exists() or (self.resume and path.samefile(self.resume)):
            return True
        if self.checkpoint and self.start == self.checkpoint:
            with suppress(ValueError, OSError):
                other = Learner.load(path)
                other.raise_limit(self._settings.max_memory_mb)
                if other.settings == self._settings and (learned := _learned(other)).keys() - {None}:
                    return all(rows <= self._learned.get(table, 0) for table, rows in learned.items())
        return False


def _new_model(given: dict[str, Any]) -> Learner:
    dtfs = given.get("learner") == "dtfs"
    if "s" in given and not dtfs:
        raise ValueError("--s is for --learner dtfs")
    defaults: dict[str, Any] = {"rule": None} if dtfs else {}
    return Learner(Settings(**defaults | given))


def _saved_model(path: Path, given: dict[str, Any]) -> Learner:
    model = Learner.load(path)
    model.raise_limit(given.get("max_memory_mb", 0))
    for name, value in given.items():
        saved = getattr(model.settings, name)
        if value not in (saved, getattr(saved, "name", saved)):  # a user's own measure or bound has a name
            change = "be lowered" if name == "max_memory_mb" else "change"
            raise ValueError(
                f"--{name.replace('_', '-')} is {value}, but {path} was learned with {saved}, "
                f"which cannot {change}"
            )
    return model


def _learned(model: Learner) -> dict[Checksum | None, int]:
    """A model's rows by the opening of their table, which is None for those from Python."""
    rows = {table.opening: table.rows for table in tables_of(model)}
    return {None: model.rows - sum(rows.values()), **rows}
