"""Claims: statements, each with the kind of evidence it has and a check that produces that evidence.

To add claims, decorate functions in a module with `claim` and name the module in `registry.TOPICS`.
"""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum
from inspect import getdoc


class Evidence(StrEnum):
    """What stands behind a claim."""

    COQ = "coq"  # a theorem of coq/Statements.v
    PROVED = "proved"  # by Z3 or sympy, for every size
    EXHAUSTIVE = "exhaustive"  # every case up to a stated size
    SEARCHED = "searched"  # attacked, and not refuted
    SIMULATED = "simulated"  # seeded random runs
    ARGUED = "argued"  # a written proof, which no machine has checked


class Failed(Exception):
    """A check did not establish its claim."""


def require(condition: object, otherwise: str) -> None:
    """Fail the running check unless `condition` holds. Unlike `assert`, this survives `python -O`."""
    if not condition:
        raise Failed(otherwise)


@dataclass(frozen=True)
class Claim:
    """`check(deep)` returns a line on what it did, or raises `Failed`.

    `covers` names the bounds and thresholds that rest on the claim. `quick` puts it in the short run.
    `theorems` names its statements in Coq.
    """

    name: str
    statement: str
    evidence: Evidence
    check: Callable[[bool], str]
    covers: tuple[str, ...] = ()
    quick: bool = False
    theorems: tuple[str, ...] = ()

    @property
    def by_machine(self) -> bool:
        """False for a claim that is only listed, so that a reader sees what is taken on trust."""
        return self.evidence is not Evidence.ARGUED

    def run(self, deep: bool = False) -> "Outcome":
        """Run the check. One that crashes has failed."""
        start, failed = time.perf_counter(), True
        try:
            detail, failed = self.check(deep), False
        except Failed as failure:
            detail = str(failure)
        except Exception as error:
            detail = f"the check itself broke: {error!r}"
        return Outcome(self, failed, detail, time.perf_counter() - start)


@dataclass(frozen=True)
class Outcome:
    """The result of one claim's check."""

    claim: Claim
    failed: bool
    detail: str
    seconds: float
    skipped: bool = False


def claim(
    evidence: Evidence, covers: Iterable[str] = (), quick: bool = False
) -> Callable[[Callable[[bool], str]], Claim]:
    """Turn `def name(deep) -> str` into a claim whose statement is the function's docstring."""

    def decorate(check: Callable[[bool], str]) -> Claim:
        statement = " ".join((getdoc(check) or "").split())
        return Claim(check.__name__.replace("_", "-"), statement, evidence, check, tuple(covers), quick)

    return decorate


def argued(name: str, statement: str, source: str) -> Claim:
    """A claim for which nothing is run. `source` says where to read its argument. Every run lists it."""
    return Claim(name, statement, Evidence.ARGUED, lambda deep: source, quick=True)
