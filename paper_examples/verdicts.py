"""The claims in the text of the paper's section 6, each judged from the result table.

All are about the paper's own rule, and about means over the concepts. The criteria were fixed
before any experiment was run.
"""

from typing import NamedTuple

import numpy as np

from .results import Result, Series, power

SPREAD = 2.5  # points of accuracy: the paper's figure
SLOPE = 0.15  # "almost linear": time grows as N to a power this close to 1
STEADY = 2.0  # "does not depend on N": memory stays within this factor

Finding = tuple[bool, str] | None  # None: the table has too little to tell


class Verdict(NamedTuple):
    claim: str
    criterion: str
    held: bool | None
    figures: str

    def __str__(self) -> str:
        word = {True: "HELD", False: "FAILED", None: "UNTESTED"}[self.held]
        return f"{word:<9}{self.claim}\n{'':9}Criterion: {self.criterion}\n{'':9}Measured: {self.figures}"


def _rises(results: list[Result]) -> Finding:
    if len(paper := Series(results, 1, "paper")) < 2:
        return None
    accuracy = paper.mean("accuracy")
    points = ", ".join(f"{a:.2f}% at {power(delta)}" for a, delta in zip(accuracy, paper.x, strict=True))
    return bool((np.diff(accuracy) >= 0).all() and accuracy[-1] > accuracy[0]), points


def _slightly(results: list[Result]) -> Finding:
    if len(paper := Series(results, 1, "paper")) < 2:
        return None
    spread = float(np.ptp(paper.mean("accuracy")))
    deltas = f"delta from {power(paper.x[0])} to {power(paper.x[-1])}"
    return spread < SPREAD, f"{spread:.2f} points, for {deltas} at N = {power(paper.reach)}"


def _cart_is_higher(results: list[Result], column: str, form: str) -> Finding:
    """Compare the two at each N, on the concepts that both have there."""
    found = [{(r.n, r.concept) for r in results if r[:2] == (2, curve)} for curve in ("cart", "paper")]
    shared = found[0] & found[1]
    paired = [r for r in results if (r.n, r.concept) in shared]
    cart, paper = Series(paired, 2, "cart"), Series(paired, 2, "paper")
    if not cart:
        return None
    points = list(zip(cart.mean(column), paper.mean(column), cart.x, strict=True))
    figures = ", ".join(f"{form.format(a)} against {form.format(b)} at {power(n)}" for a, b, n in points)
    return all(a > b for a, b, _ in points), figures


def _linear(results: list[Result]) -> Finding:
    if len(paper := Series(results, 2, "paper")) < 3 or not paper.mean("learn_seconds").all():
        return None
    slope = float(np.polyfit(np.log(paper.x), np.log(paper.mean("learn_seconds")), 1)[0])
    each = paper.mean("learn_seconds") / paper.x * 1e9
    span = f"from N = {power(paper.x[0])} to {power(paper.reach)}"
    return abs(slope - 1) <= SLOPE, f"slope {slope:.3f} {span}; {each.min():.0f} to {each.max():.0f} ns a row"


def _steady(results: list[Result]) -> Finding:
    if len(paper := Series(results, 2, "paper")) < 2:
        return None
    peak, nodes = paper.mean("peak_bytes"), paper.mean("nodes")
    ends = (f"{peak[i] / 1e3:,.1f} kB and {nodes[i]:,.0f} nodes at {power(paper.x[i])}" for i in (0, -1))
    return bool(peak[-1] <= STEADY * peak[0]), f"{peak[-1] / peak[0]:,.1f} times: {', '.join(ends)}"


def verdicts(results: list[Result]) -> list[Verdict]:
    """One verdict for each claim, in the paper's order."""
    claims = [
        ("Accuracy rises with delta.", "it never falls, and ends higher", _rises(results)),
        (
            f"Delta changes accuracy by under {SPREAD} points.",
            f"the highest and lowest are under {SPREAD} points apart",
            _slightly(results),
        ),
        (
            "CART is more accurate at equal N.",
            "at every N that both reach",
            _cart_is_higher(results, "accuracy", "{:.2f}%"),
        ),
        (
            "CART takes longer at equal N.",
            "at every N that both reach",
            _cart_is_higher(results, "learn_seconds", "{:.3g} s"),
        ),
        (
            "Time is nearly linear in N.",
            f"the least-squares slope of log time on log N is within {SLOPE} of 1",
            _linear(results),
        ),
        (
            "Memory does not depend on N.",
            f"the model's peak at the last N is at most {STEADY:g} times that at the first",
            _steady(results),
        ),
    ]
    return [Verdict(claim, test, *(found or (None, "too few results"))) for claim, test, found in claims]
