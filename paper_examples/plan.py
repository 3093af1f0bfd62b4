"""What the experiments of the paper's section 6 run, and how far.

A *curve* is one learner. A *run* is one curve on one concept: a single stream, measured at each
*mark* (a number of examples) on the way to its *reach*. The runs of Figure 1 vary delta and have no
tie-break; those of Figure 2 give Figure 3 too.
"""

from dataclasses import dataclass

from ..tree.settings import RULES, Settings
from .concepts import CONCEPTS

CURVES = {
    "paper": "paper's bound",
    "sharp": "sharp bound",
    "hoeffding": "Hoeffding bound",
    "certified": "certified rule",
    "dtfs": "DTFS",
    "cart": "CART",
}
DELTA, TAU = 1e-7, 0.05  # the paper's, for Figures 2 and 3
TEST_ROWS = 100_000
MARKS = tuple(step * 10**power for power in range(4, 10) for step in (1, 3))


@dataclass(frozen=True)
class Run:
    figure: int
    curve: str
    delta: float | None  # None for DTFS and CART, which make no test
    concept: int
    reach: int

    @property
    def marks(self) -> list[int]:
        """CART starts afresh for each mark, so it takes every second one."""
        marks = () if self.figure == 1 else MARKS[::2] if self.curve == "cart" else MARKS
        return [*(n for n in marks if n < self.reach), self.reach]

    @property
    def settings(self) -> Settings:
        """The certified rule needs no tie-break, and its `tolerance` would mean something else."""
        if self.delta is None:
            return Settings("dtfs", None, leaves="majority")
        tau = TAU if self.figure == 2 and self.curve != "certified" else None
        return Settings(rule=self.curve, delta=self.delta, tolerance=tau, leaves="majority")


@dataclass(frozen=True)
class Plan:
    """`stages` are marks that every run passes before any goes further."""

    concepts: int
    reach: dict[str, int]
    stages: tuple[int, ...] = ()
    deltas: tuple[float, ...] = (1e-9, 1e-7, 1e-5, 1e-3, 1e-1)
    figure_1_rows: int = 10**7  # the paper gives none; at 1e6 its rule often leaves the root unsplit

    def runs(self) -> list[Run]:
        """Concept by concept, so that the first results already make whole figures."""
        runs = []
        for concept in range(self.concepts):
            for curve, reach in self.reach.items():
                runs.append(Run(2, curve, DELTA if curve in RULES else None, concept, reach))
                if curve in RULES:
                    runs += [Run(1, curve, delta, concept, self.figure_1_rows) for delta in self.deltas]
        return runs


_SHORT = dict.fromkeys(RULES, 10**7) | {"dtfs": 10**6, "cart": 10**5}  # DTFS takes about 500 MB at 1e6
QUICK = Plan(2, _SHORT | {"paper": 3 * 10**7})
FULL = Plan(
    CONCEPTS, _SHORT | {"paper": 10**9, "certified": 3 * 10**7, "cart": 10**6}, stages=(10**5, 10**7, 10**8)
)
