"""A learner's parameters, validated once."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

from .. import bounds
from ..bounds import generated

if TYPE_CHECKING:
    from ..bounds import Bound, Measure

RULES = ("certified", "paper", "sharp", "hoeffding")
MAX_S = 100_000


def _choose(name: str, value: Any, choices: tuple[str, ...], others: str = "") -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}{others}, not {value!r}")


def _between(name: str, value: Any, low: float, high: float) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not low < float(value) < high:
        limits = f"above {low}" if high == math.inf else f"between {low} and {high}, exclusive"
        raise ValueError(f"{name} must be a number {limits}, not {value!r}")


@dataclass(frozen=True)
class Settings:
    """See `McDiarmidTreeClassifier` and `DTFSClassifier` for what each means."""

    learner: str = "mcdiarmid"
    rule: str | Bound | None = "certified"
    criterion: str | Measure = "gini"
    delta: float = 0.01
    tolerance: float | None = None
    leaves: str = "bayes"
    s: int = 100
    max_memory_mb: float = 1024
    categorical: Any = None
    adapt: bool = True

    def __post_init__(self) -> None:
        _choose("learner", self.learner, ("mcdiarmid", "dtfs"))
        if isinstance(self.criterion, str) or not isinstance(self.criterion, bounds.Measure):
            _choose("criterion", self.criterion, ("gini", "gain"), " or a bounds.Measure")
        else:
            object.__setattr__(self, "criterion", self.criterion.criterion)
        _choose("leaves", self.leaves, ("bayes", "recent", "majority"))
        if self.adapt not in (True, False):
            raise ValueError(f"adapt must be True or False, not {self.adapt!r}")
        _between("delta", self.delta, 0, 1)
        _between("max_memory_mb", self.max_memory_mb, 0, math.inf)
        if self.tolerance is not None:
            _between("tolerance", self.tolerance, 0, math.inf)
        if not isinstance(self.s, Integral) or not 2 <= self.s <= MAX_S:
            raise ValueError(f"s must be an integer from 2 to {MAX_S:,}, not {self.s!r}")
        if self.rule is None and self.learner == "dtfs":
            if self.tolerance is not None:
                raise ValueError("tolerance needs a rule: DTFS as published makes no test")
        elif isinstance(self.rule, str) or not isinstance(self.rule, bounds.Bound):
            _choose("rule", self.rule, RULES, " or a bounds.Bound")
        else:
            self.rule.require_criterion(self.criterion)
        if not isinstance(self.criterion, str) and not isinstance(self.rule, bounds.Bound):
            self._check_measure(self.criterion)

    def _check_measure(self, measure: Measure) -> None:
        """Of the named rules, only the certified one's promise of real gain holds for a user's measure."""
        own = "pass rule=measure.bound(c)"
        if self.rule != "certified":
            rule = f"rule={self.rule!r}" if self.rule else "DTFS as published (rule=None)"
            raise ValueError(f"{rule} is not for criterion {measure}: {own} or rule='certified'")
        if not measure.strict:
            raise ValueError(
                f"{measure} is not shown to be strictly concave, so a split that the certified rule passes "
                f"may have no gain by it: {own}"
            )
        if self.tolerance is not None:
            raise ValueError(f"the certified rule's tolerance is proved for 'gini' and 'gain', not {measure}")

    @property
    def memory_limit(self) -> int:
        """In bytes."""
        return int(min(self.max_memory_mb * 2**20, 2**62))

    @property
    def bayes(self) -> bool:
        """Whether the leaves predict with naive Bayes."""
        return self.leaves != "majority" and self.learner != "dtfs"

    @property
    def adapts(self) -> bool:
        """Whether the tree follows drift in rows that come in order."""
        return bool(self.adapt) and self.rule == "certified" and self.learner != "dtfs"

    @property
    def near_best(self) -> bool:
        """Whether each split is also certified to be within the tolerance of the best."""
        return self.rule == "certified" and self.tolerance is not None

    @property
    def epsilon(self) -> Callable[[float, float, float], float] | None:
        """For a rule that tests as Table 1 does: its bound, of n, delta and the number of classes."""
        if self.rule is None or self.rule == "certified":
            return None
        if isinstance(self.rule, str):
            return getattr(generated, f"{self.rule}_{self.criterion}")
        return self.rule.scalar
