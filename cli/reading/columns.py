"""Which of a file's columns are used: those that the options leave, or a saved model's."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from ...tree.data.schema import MAX_COLUMNS
from ...tree.learner import Learner
from ..notes import FitNotes
from .column_names import ColumnNames, listed
from .data_file import FileColumn


@dataclass(frozen=True)
class ReadOptions:
    """A file, and the command's options of these names, which say how to read it."""

    path: str
    ignore: Sequence[str]
    missing: Sequence[str]
    decimal: str | None
    encoding: str
    header: bool | None
    target: str = ""
    skip_unlabelled: bool = False
    categorical: Sequence[str] = ()
    classes: Sequence[str] = ()

    def as_read_by(self, model: Learner) -> Self:
        """With the target and the missing values that a model remembers."""
        notes = FitNotes.of(model)
        if not (self.target or notes.target):
            raise ValueError("name the column of labels with --target")
        return replace(self, target=self.target or notes.target, missing=[*notes.missing, *self.missing])

    def categorical_in(self, names: ColumnNames) -> set[int]:
        """The positions that `--categorical` names. `all` leaves out the target, unless it names a column."""
        if list(self.categorical) == ["all"] and "all" not in names.all:
            return set(range(len(names.all))) - {names.find(self.target, "--target")}
        return names.find_all(self.categorical, "--categorical")


def choose_columns(options: ReadOptions, model: Learner, names: ColumnNames) -> list[FileColumn]:
    """The columns to learn from, and then the target."""
    target = names.find(options.target, "--target")
    ignored = names.find_all(options.ignore, "--ignore")
    declared = options.categorical_in(names)
    if target in ignored:
        raise ValueError(f"--ignore names the target, {names.all[target]!r}")
    unused = {target, *ignored}
    others = {index: name for index, name in enumerate(names.all) if index not in unused}
    if model.schema.attributes:
        columns = model_columns(model, names, unused)
        used = {column.index for column in columns}
        if clash := [names.all[index] for index in sorted(used & unused)]:
            raise ValueError(f"the model learns from {listed(clash)}, and a saved model keeps its columns")
        if extra := [name for index, name in others.items() if name and index not in used]:
            warnings.warn(f"the model does not use {listed(extra)}", stacklevel=1)
    else:
        columns = [FileColumn(names.find(name, "the file"), name) for name in others.values() if name]
        if unnamed := [
            index + 1 for index, name in others.items() if not name and index < len(names.all) - 1
        ]:
            warnings.warn(f"columns with no name are left out: number {listed(unnamed)}", stacklevel=1)
    if not 0 < len(columns) <= MAX_COLUMNS:
        raise ValueError(
            f"there must be 1 to {MAX_COLUMNS:,} columns besides the target, not {len(columns):,}"
        )
    guessed = FitNotes.of(model).guessed
    for column in columns:
        if column.index in declared:
            if column.categorical is False:
                raise ValueError(
                    f"--categorical names {column.name!r}, which the model has learned as numbers"
                )
            column.categorical = True
        elif column.name in guessed:
            column.guessed, column.began_with = True, "text"
    return [*columns, FileColumn(target, names.all[target], True, list(model.schema.classes))]


def model_columns(model: Learner, names: ColumnNames, unused: set[int]) -> list[FileColumn]:
    """A saved model's columns in a file: by name, or in order for a model that has no names."""
    schema, notes = model.schema, FitNotes.of(model)
    if schema.names is not None:
        places = [(names.find(name, "the model uses it"), name) for name in schema.names]
    else:
        places = [(index, name) for index, name in enumerate(names.all) if name and index not in unused]
        if len(places) != len(schema.attributes):
            raise ValueError(
                f"the model has {len(schema.attributes)} columns without names, which are matched in order, "
                f"but the file has {len(places)}; leave the others out with --ignore"
            )
    columns, noted = [], set(notes.categorical)
    for (index, name), attribute, known in zip(places, schema.attributes, schema.values, strict=True):
        categorical = attribute.categorical if attribute.kind else (name in noted or None)
        columns.append(FileColumn(index, name, categorical, known, notes.times.get(name), attribute.time))
    return columns


def notes_on(columns: Sequence[FileColumn], missing: Sequence[str]) -> FitNotes:
    """What a model must remember of these columns, of which the last is the target."""
    return FitNotes(
        target=columns[-1].name,
        missing=list(missing),
        categorical=[column.name for column in columns[:-1] if column.categorical],
        guessed=[column.name for column in columns if column.guessed],
        times={column.name: column.time_format for column in columns if column.time_format},
    )
