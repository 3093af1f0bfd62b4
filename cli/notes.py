"""What `fit` keeps in a model's notes, so that later commands read files as it did."""

from dataclasses import asdict, dataclass, field
from typing import Any, Self

from ..tree.learner import Learner


@dataclass
class FitNotes:
    """All are empty for a model that was trained from Python."""

    target: str = ""
    missing: list[str] = field(default_factory=list)  # further spellings of a missing value; it only grows
    categorical: list[str] = field(default_factory=list)  # the schema has no kind for a column with no value
    guessed: list[str] = field(default_factory=list)  # columns taken for categories on very few rows
    times: dict[str, str] = field(default_factory=dict)  # each column's format for `strptime`
    tables: list[dict[str, Any]] = field(default_factory=list)  # see `training.history`
    cluster: dict[str, Any] = field(default_factory=dict)  # of a run that was stopped; see `training.cluster`

    @classmethod
    def of(cls, model: Learner) -> Self:
        """A note of the wrong type counts as absent."""
        notes, saved = cls(), model.notes.get("fit")
        for name, empty in asdict(notes).items():
            if isinstance(saved, dict) and isinstance(saved.get(name), type(empty)):
                setattr(notes, name, saved[name])
        return notes

    def store_in(self, model: Learner) -> None:
        model.notes["fit"] = asdict(self)
