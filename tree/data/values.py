"""Single values: what counts as missing, as text or as a number, and how a value is saved.

A *plain* value is None (missing), str, bytes, bool, int or float. Times are floats, in seconds;
a pandas Period counts periods since 1970, as Arrow stores it.
"""

import datetime as dt
import math
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

TEXT = (str, bytes)
TIME_KINDS = ("datetime", "utc", "duration", "clock")  # with no zone; with one; a length; a time of day
_TIMES = (dt.date, dt.time, dt.timedelta, np.datetime64, np.timedelta64)


def seconds(times: np.ndarray) -> np.ndarray:
    """Datetimes (since 1970) or durations as seconds. The unit they are stored in makes no difference."""
    whole = times.astype(f"{times.dtype.kind}8[s]")
    return whole.view(np.int64) + (times - whole) / np.timedelta64(1, "s")


def is_time(value: Any) -> bool:
    return isinstance(value, _TIMES) or type(value).__name__ == "Period"


def time_kind(value: Any) -> str | None:
    """What the seconds of a time stand for, as one of TIME_KINDS. None for any other value."""
    if not isinstance(value, _TIMES):
        return None
    if isinstance(value, dt.date | np.datetime64):
        return "utc" if getattr(value, "tzinfo", None) else "datetime"
    return "clock" if isinstance(value, dt.time) else "duration"


def _time(value: Any) -> float:
    if not isinstance(value, _TIMES):
        return float(value.ordinal)
    if isinstance(value, dt.time):
        value = dt.datetime.combine(dt.date(1970, 1, 1), value)
    if isinstance(value, dt.datetime) and value.tzinfo is not None:
        value = value.astimezone(dt.UTC).replace(tzinfo=None)
    duration = isinstance(value, dt.timedelta | np.timedelta64)
    return float(seconds(np.array([np.timedelta64(value) if duration else np.datetime64(value)]))[0])


def plain(value: Any) -> Any:
    """The plain form of a value; TypeError if it has none."""
    if value is None or type(value) in (str, int, bool, bytes):
        return value
    if isinstance(value, float | np.floating):
        return None if value != value else float(value)
    if type(value).__name__ in ("NAType", "NaTType", "MaskedConstant"):
        return None
    if is_time(value):
        return plain(_time(value))
    if isinstance(value, np.bool_ | np.integer | np.str_ | np.bytes_):
        return value.item()
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, int):
        return int(value)
    if isinstance(value, Real | Decimal):
        return plain(float(value))
    if type(value).__name__ in ("Interval", "UUID"):  # the first is what pandas.cut makes
        return str(value)
    raise TypeError(f"each argument must be a string, a number, a boolean or a time, not {value!r:.60}")


def to_json(value: Any) -> Any:
    """A plain value in a form that strict JSON holds."""
    if isinstance(value, bytes):
        return {"bytes": value.hex()}
    return {"float": str(value)} if value in (math.inf, -math.inf) else value


def from_json(data: Any) -> Any:
    """The inverse of `to_json`."""
    match data:
        case {"bytes": str(digits)}:
            return bytes.fromhex(digits)
        case {"float": "inf" | "-inf" as text}:
            return float(text)
        case str() | int() | float() if data == data:
            return data
    raise ValueError(f"{data!r:.60} is not a category or a label")
