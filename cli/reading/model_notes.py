"""What `fit` notes in a model about reading its files, and that model's columns in a later file."""

from collections.abc import Sequence
from typing import Any

from ...tree.learner import Learner
from .data_file import DataFile, FileColumn

NOTES = "fit"  # the key under which `fit` keeps its part of a model's notes


def remembered(model: Learner, key: str, default: Any) -> Any:
    """What `fit` noted when it saved a model; the default for one that was trained from Python."""
    notes = model.notes.get(NOTES)
    value = notes.get(key) if isinstance(notes, dict) else None
    return value if isinstance(value, type(default)) else default


def reading_notes(columns: Sequence[FileColumn], missing: Sequence[str]) -> dict[str, Any]:
    """The notes on these columns, of which the last is the target."""
    return {
        "target": columns[-1].name,
        "missing": list(missing),
        "categorical": [column.name for column in columns[:-1] if column.categorical],
        "guessed": [column.name for column in columns if column.guessed],
        "times": {column.name: column.time_format for column in columns if column.time_format},
    }


def model_columns(file: DataFile, model: Learner, unused: set[int]) -> list[FileColumn]:
    """A saved model's columns in a file: by name, or in order for a model that has no names."""
    schema, times = model.schema, remembered(model, "times", {})
    categorical = set(remembered(model, "categorical", []))
    if schema.names is not None:
        places, names = [file.names.find(name, "the model uses it") for name in schema.names], schema.names
    else:
        places = [index for index, name in enumerate(file.names.all) if name and index not in unused]
        names = [file.names.all[index] for index in places]
        if len(places) != len(schema.attributes):
            raise ValueError(
                f"the model has {len(schema.attributes)} columns without names, which are matched in order, "
                f"but the file has {len(places)}; leave the others out with --ignore"
            )
    kinds = [
        item.categorical if item.kind else name in categorical or None
        for name, item in zip(names, schema.attributes, strict=True)
    ]
    return list(map(FileColumn, places, names, kinds, schema.values, map(times.get, names)))
