"""The proofs are about exact expressions, and the learner runs floating-point code. This joins the two."""

from random import Random

from ..bounds import BOUNDS, generated
from ..bounds.certified import FORMULAS
from .claims import Evidence, claim, require

# The highest power of ten to try for arguments that are counts, and the range of powers for the others.
_COUNTS = {"n": 15, "classes": 3, "dof": 6, "branches": 3, "slots": 3, "size": 2, "index": 9}
_COUNTS |= dict.fromkeys(["a", "b", "c", "d", "won", "lost"], 9)
_REALS = {"delta": (-300, 0), "nats": (-3, 3), "beta": (0, 6), "scale": (-1, 3)}


def _argument(name: str, rng: Random) -> float:
    if name in _COUNTS:
        return float(round(10 ** rng.uniform(0, _COUNTS[name])))
    return 10 ** rng.uniform(*_REALS.get(name, (-8, 0)))


@claim(Evidence.SEARCHED, [*BOUNDS, *FORMULAS])
def code_rounds_up(deep: bool) -> str:
    """The generated code of each bound and threshold is never below its expression's exact value."""
    rng, draws = Random(0), 5000 if deep else 200
    for name, formula in (BOUNDS | FORMULAS).items():
        finite = 0
        for _ in range(draws):
            arguments = [_argument(argument, rng) for argument in formula.arguments]
            value = getattr(generated, name)(*arguments)
            if value != float("inf"):  # infinity refuses arguments outside the domain
                finite += 1
                require(value >= formula.exact(*arguments), f"{name}{tuple(arguments)} = {value} is too low")
        require(finite > draws / 4, f"{name} is infinite at most of the points tried")
    return f"{draws} random points a formula, against 60 digits"
