"""Find a measure's smallest constant, with no guess to start from."""

import math
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from typing import Any

from ..bounds import K, Measure, N, sharp_gain
from . import add_one
from .add_one import n
from .measures import TableMeasure
from .prover import split_logs
from .replacements import Alphabet
from .search import Finding, attack, exhaustive, judge, local_search
from .symbolic import sympy

# The formulas that a function of a table may get: a number, times one of each.
_OF_N = (N - 1) / N**2, 1 / N, sharp_gain.sensitivity, sympy.sqrt(N - 1) / N, 1 / sympy.sqrt(N), sympy.S.One
_OF_K = sympy.S.One, sympy.log(K, 2), sympy.sqrt(K - 1), K - 1, (K - 1) ** 2

_others = sympy.Dummy(positive=True)


@dataclass(frozen=True)
class Constant:
    """`constant` is a sympy formula in N and K, and `witness` the worst replacement found at one N and K.

    `status` is "proved" if the formula holds for every N and K, and "conjectured" if only the search says so;
    it is "unknown", with no constant, if no formula fits. `sharp` says that witnesses attain the formula.
    `vanishes` says whether epsilon tends to zero. `simple` is a proved number over a power of N, or None.
    """

    constant: Any
    witness: Finding
    status: str
    sharp: bool = False
    vanishes: bool = False
    simple: Any = None

    def __str__(self) -> str:
        if self.constant is None:
            return f"No formula was found. The nearest failed at {self.witness}"
        holds = (
            "Proved for every N and K" if self.status == "proved" else "Conjectured from search, not proved"
        )
        reach = "Attained" if self.sharp else "A smaller constant may hold for some N and K. Nearest"
        lines = [f"c = {self.constant}", f"{holds}.", f"{reach} at {self.witness}"]
        if self.simple not in (None, self.constant):
            lines.append(f"Simpler, and proved: c = {self.simple}")
        if not self.vanishes:
            lines.append("No epsilon can tend to zero, as c falls no faster than 1/sqrt(N).")
        return "\n".join(lines)


def best_constant(measure: TableMeasure) -> Constant:
    """The most that replacing one example moves f, for a `bounds.Measure` or a function of a table.

    >>> from mcdiarmid.bounds import p
    >>> best_constant(Measure("tsallis3", (p - p**3) / 2)).constant
    3*(N - 1)/N**2
    """
    return _derived(measure) if isinstance(measure, Measure) else _fitted(measure)


def _constant(step: Any) -> Any:
    """2 * step / N, with each corner as it is for large N, and in a form that keeps its digits in doubles."""
    for corner in sympy.Min, sympy.Max:
        pick = min if corner is sympy.Min else max
        step = step.replace(corner, lambda *parts, pick=pick: pick(parts, key=lambda x: x.subs(n, 10**30)))
    if step.is_rational_function():
        return sympy.factor((2 * step / N).subs(n, N - 1))
    if not step.has(sympy.log):  # roots, by powers of K - 1
        step = step.subs(K, _others + 1).replace(sympy.Pow, lambda base, power: sympy.factor(base) ** power)
        step = sympy.expand(step.subs(n + 1, N))
        return 2 * sympy.factor_terms(sympy.collect(step, _others)).subs({_others: K - 1, n: N - 1}) / N
    near_1 = sympy.Dummy()  # ln(1 + 1/n), which is small where ln(n + 1) and ln(n) are large
    step = sympy.expand(split_logs(step).xreplace({sympy.log(n): sympy.log(n + 1) - near_1}), log=False)
    step = sympy.collect(step, [near_1, sympy.log(n + 1)], sympy.factor)
    return (2 * step.xreplace({near_1: sympy.log(1 + 1 / n)}) / N).subs(n, N - 1)


def _derived(measure: Measure) -> Constant:
    term = measure.term
    pure, general = _constant(add_one.pure_step(term)), _constant(add_one.general_step(term))
    c = pure
    if add_one.refutation(measure, c):
        smooth = not term.has(sympy.Min, sympy.Max, sympy.log)
        c = _constant(add_one.even_step(term)) if smooth else None
        if c is None or c.subs(K, 2).has(sympy.nan, sympy.zoo) or add_one.refutation(measure, c):
            c = general
    find, proof = judge(measure, c), add_one.prove(measure, c)
    if proof.counterexample:
        return Constant(None, proof.counterexample, "unknown")
    classes = 2 if c == pure else 4  # K - 1 must divide N - 1
    witnesses = [find(add_one.worst(measure, size, classes)) for size in (10, classes, 1000)]
    leading = (_leading(each) for each in (pure, general))
    simple = next((each for each in leading if each is not None and add_one.prove(measure, each)), None)
    sharp = all(witness.ratio > 1 - 1e-12 for witness in witnesses)
    return Constant(c, witnesses[0], "proved" if proof else "conjectured", sharp, _vanishes(pure), simple)


def _leading(c: Any) -> Any:
    """The number times a power of N that c nears as N grows, if there is one."""
    power = sympy.limit(sympy.log(c) / sympy.log(N), N, sympy.oo)
    factor = sympy.limit(c / N**power, N, sympy.oo)
    return factor * N**power if factor.is_positive else None


def _vanishes(c: Any) -> bool:
    return sympy.limit(sympy.sqrt(N) * c, N, sympy.oo) == 0


def _fitted(measure: TableMeasure) -> Constant:
    """The formula whose ratio to the worst changes found varies least, at large N above all."""
    judge(measure, 1)  # checks the argument
    pairs = [exhaustive(measure, size, Alphabet(2, 2, 2)) for size in (2, 3, 4)]
    pairs += [
        local_search(measure, size, Alphabet(3, 3, classes), climbs=8)
        for size, classes in product((10, 1000, 10**6), (2, 4, 8))
    ]
    changes = {pair: float(change) for pair in pairs if (change := pair.change(measure))}
    if not any(pair.n >= 1000 for pair in changes):
        raise ValueError("measure does not change with the table, so it has no smallest constant")

    def ratios(shape: Any, least: int = 2) -> list[float]:
        at = sympy.lambdify((N, K), shape, "math")
        return [x / at(pair.n, pair.alphabet.classes) for pair, x in changes.items() if pair.n >= least]

    def spread(shape: Any) -> list[float]:
        return [round(math.log(max(r) / min(r)), 1) for r in (ratios(shape, 1000), ratios(shape))]

    shape = min((of_n * of_k for of_k, of_n in product(_OF_K, _OF_N)), key=spread)
    highest = max(ratios(shape))
    factor = Fraction(highest).limit_denominator(12)
    if not highest * (1 - 1e-9) <= factor <= highest * 1.01:
        factor = Fraction(f"{highest * 1.01:.3g}")
    c = sympy.Rational(factor) * shape
    if found := attack(measure, c).counterexample:
        return Constant(None, found, "unknown")
    findings = list(map(judge(measure, c), changes))
    witness = max(findings, key=lambda finding: (round(finding.ratio, 4), finding.replacement.n == 10))
    sharp = all(finding.ratio > 0.999 for finding in findings)
    return Constant(c, witness, "conjectured", sharp, _vanishes(c))
