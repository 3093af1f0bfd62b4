"""The numpy form of a formula: the same printed arithmetic on broadcast arrays, infinite where invalid.

The usual call has an array for the first argument and plain numbers for the rest. Where the domain is a
box, that array's least and greatest entries then settle validity, and no mask is built.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from .printing import LANGUAGES, define, variable

_NUMPY = replace(
    LANGUAGES["python"], call=lambda name: {"max": "np.maximum", "pow": "np.power"}.get(name, f"np.{name}")
)

_TEMPLATE = """
def _value({names}):
    {body}

def _tests({names}):
    return {tests},

def _function({declared}):
    if {usual}:
        {names} = {doubles}
        if {first}.size:
            least, greatest = {first}.item({first}.argmin()), {first}.item({first}.argmax())  # or NaN
            if {corners}:
                return _value({names})
    return _masked(_value, _tests, {names})
"""


def _masked(value: Callable[..., Any], tests: Callable[..., Any], *arguments: Any) -> Any:
    arrays = [np.asarray(argument, np.float64) for argument in arguments]
    with np.errstate(all="ignore"):
        return np.where(reduce(np.logical_and, tests(*arrays)), value(*arrays), np.inf)[()]


def vectorise(
    name: str,
    parameters: Sequence[Any],
    optional: Sequence[Any],
    conditions: Sequence[Any],
    steps: Sequence[tuple[Any, Any]],
    result: Any,
    is_box: bool,
) -> Callable[..., Any]:
    """The array counterpart of `Language.function`, compiled."""
    first, *rest = map(variable, parameters)
    body = [f"{variable(symbol)} = {_NUMPY.spell(value)}" for symbol, value in steps]
    tests = list(map(_NUMPY.condition, conditions))
    # The first parameter's two limits lead the conditions.
    corners = [tests[0].replace(first, "least"), tests[1].replace(first, "greatest"), *tests[2:]]
    code = _TEMPLATE.format(
        first=first,
        names=", ".join([first, *rest]),
        doubles=", ".join([f"np.asarray({first}, np.float64)", *(f"float({other})" for other in rest)]),
        declared=", ".join(variable(p) + _NUMPY.optional * (p in optional) for p in parameters),
        body="; ".join([*body, f"return {_NUMPY.spell(result)}"]),
        tests=", ".join(tests),
        usual=" and ".join([str(is_box), *(f"isinstance({other}, _PLAIN)" for other in rest)]),
        corners=" and ".join(corners),
    )
    function = define("_function", code, {"np": np, "_masked": _masked, "_PLAIN": (float, int)})
    function.__name__ = function.__qualname__ = name
    return function
