"""Learning and predicting from one dict at a time.

A *record* maps keys to values; a column's name is `str(key)`. Any record can be encoded value by value.
A *plan* does it in a few C calls, for a record with every column and nothing new in it. A plan gives up
by raising, and then the general way decides whether the record is wrong or merely unusual.
"""

import math
import struct
from collections.abc import Callable, Mapping
from numbers import Real
from operator import call, itemgetter, pos
from typing import Any

from .learner import Learner, OneRow
from .schema import located
from .values import TIMES, plain
from .vocabulary import Attribute, admit_label

Record = Mapping[Any, Any]
_GIVES_UP = (KeyError, TypeError, ValueError, ArithmeticError, struct.error)


class Records:
    """A learner's door for records. Make a new one after anything else has trained the learner."""

    def __init__(self, learner: Learner) -> None:
        self.learner, self.schema = learner, learner.schema
        self.started = learner.rows > 0
        self._follow()

    def __reduce__(self) -> tuple[Any, ...]:
        return Records, (self.learner,)

    def _follow(self) -> None:
        self.learner.follow_schema()
        self._one, self._width = OneRow(self.learner), len(self.schema.attributes)
        self._index = {name: j for j, name in enumerate(self.schema.names or ())}
        self._pack = struct.Struct(f"{self._width}d").pack_into
        self._row = self._one.row.data
        self._get: Callable[[Record], tuple[Any, ...]] | None = None  # the plan
        self._convert: list[Callable[[Any], float]] | None = None  # None if every column is numeric
        self._held: tuple[Any, ...] | None = None  # the values whose encoding is in the row

    def learn(self, x: Record, y: Any) -> None:
        """Learn one example. If it is refused, nothing has changed."""
        try:
            code = self.schema.class_codes[y]
        except (KeyError, TypeError):
            code = None
        if code is None or not (self._planned(x) and len(x) == self._width):
            code = self._admit(x, y, code)
        self._one.learn(code)
        self.started = True

    def predict(self, x: Record) -> Any:
        """The likeliest label, or None before any learning."""
        if not self.started:
            return None
        if not self._planned(x):
            self._encode(x, Attribute.encode)
        return self.schema.classes[self._one.predict()]

    def probabilities(self, x: Record) -> dict[Any, float]:
        """The probability of each known label; empty before any learning."""
        if not self.started:
            return {}
        if not self._planned(x):
            self._encode(x, Attribute.encode)
        result = dict.fromkeys(self.schema.classes, 0.0)  # an interrupted batch may leave some unmet
        result.update(zip(self.schema.classes, self._one.probabilities(), strict=False))
        return result

    def _planned(self, x: Record) -> bool:
        """Encode by the plan, if it can. A dict's subclass is left out: it may invent absent keys."""
        if self._get is None or type(x) is not dict:
            return False
        try:
            values = self._get(x)
            if self._convert is None:
                self._pack(self._row, 0, *values)
            elif values != self._held:  # else it was predicted just before it is learned
                self._held = None
                self._pack(self._row, 0, *map(call, self._convert, values))
                self._held = values
        except _GIVES_UP:
            return False
        return True

    def _encode(self, x: Record, code: Callable[[Attribute, Any], float | None]) -> dict[str, Any]:
        """Write x into the row. Returns, by name, the values that have no column or no code."""
        if type(x) is not dict and not isinstance(x, Mapping):
            raise TypeError(f"x must be a dict, not {type(x).__name__}")
        named = {str(key): value for key, value in x.items()}
        if len(named) < len(x):
            raise ValueError(f"two keys of x have the same name, as 1 and '1' would: {list(x)!r:.200}")
        row, news, attributes = [math.nan] * self._width, {}, self.schema.attributes
        for name, value in named.items():
            j = self._index.get(name)
            try:
                found = None if j is None else code(attributes[j], plain(value))
            except (TypeError, ValueError, OverflowError) as error:
                raise located(error, f"column {name!r}") from None
            if j is None or found is None:
                news[name] = value
            else:
                row[j] = found
        self._held = None
        self._pack(self._row, 0, *row)
        if self._get is None and len(x) - len(news) == self._width > 0:
            self._plan(x)
        return news

    def _plan(self, x: Record) -> None:
        """Make a plan from a record that has every column, unless a plan could not have read it."""
        by_name = {str(key): key for key in x}
        keys, convert = [by_name[name] for name in self._index], []
        for key, attribute in zip(keys, self.schema.attributes, strict=True):
            if attribute.kind != "number":
                convert.append((attribute.codes | {None: math.nan}).__getitem__)
            elif isinstance(x[key], Real) and not isinstance(x[key], TIMES):
                convert.append(pos)
            else:
                return
        self._convert = None if all(function is pos for function in convert) else convert
        self._get = itemgetter(*keys) if len(keys) > 1 else lambda x: (x[keys[0]],)

    def _admit(self, x: Record, y: Any, code: int | None) -> int:
        """Write x into the row, first giving the schema whatever is new. Returns the label's code."""
        schema, news = self.schema, self._encode(x, Attribute.look_up)
        if code is not None and not news:
            return code
        names, attributes, classes = list(self._index), schema.attributes.copy(), schema.class_codes.copy()
        code = admit_label(classes, y, closed=schema.declared)
        for name in sorted(news):  # so that the order of a dict's keys makes no difference
            if name in self._index:
                j = self._index[name]
                attributes[j] = attribute = attributes[j].draft()
            else:
                names.append(name)
                attributes.append(attribute := schema.new_attribute(name))
            try:
                attribute.admit(plain(news[name]))
            except (TypeError, ValueError, OverflowError) as error:
                raise located(error, f"column {name!r}") from None
        try:
            schema.commit(names, attributes, classes)
        finally:
            self._follow()
        self._encode(x, Attribute.look_up)
        return code
