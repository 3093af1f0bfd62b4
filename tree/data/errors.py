"""The error for data that cannot be learned from or predicted on."""


class DataError(ValueError):
    """Bad data, and where it is. The message follows the attributes, so a caller may correct them.

    `argument` is "X", "y" or "classes". `column` is a name, or an index if the columns have none.
    `row` counts from 0 in the batch as it was given, or in the Dask `partition`. Each is None if unknown.
    """

    def __init__(
        self, reason: str, column: str | int | None = None, row: int | None = None, argument: str = "X"
    ) -> None:
        super().__init__(reason)
        self.reason, self.column, self.row, self.argument = reason, column, row, argument
        self.partition: int | None = None

    def __str__(self) -> str:
        parts = {"column": self.column, "partition": self.partition, "row": self.row}
        place = [f"{name} {value!r}" for name, value in parts.items() if value is not None]
        if place and self.column is None:
            place.insert(0, self.argument)
        return f"{', '.join(place)}: {self.reason}" if place else self.reason


class DataTypeError(DataError, TypeError):
    """Data of a type that has no meaning here."""


UNREADABLE = (TypeError, ValueError, OverflowError, NotImplementedError)  # what libraries raise for bad data


def located(
    error: Exception, column: str | int | None = None, row: int | None = None, argument: str = "X"
) -> DataError:
    """The same complaint, saying where."""
    reason = error.reason if isinstance(error, DataError) else str(error)
    return (DataTypeError if isinstance(error, TypeError) else DataError)(reason, column, row, argument)
