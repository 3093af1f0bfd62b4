"""`mcdiarmid bound`: evaluate, solve, plot or print a bound, or find and prove a measure's own."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from ...bounds import Bound, Formula
    from ...bounds.translation import Procedure

_NAMES = (
    "paper_gain, paper_gini, sharp_gain, sharp_gini, hoeffding_gain, hoeffding_gini, a certified threshold "
    "such as beta, split_test, or a .json file holding a bound's to_data(). With none, lists them all."
)
_MEASURE = "Find the best constant of the impurity that sums this term of a class's share p: '(p - p**3)/2'."
_PROVE = "Prove or refute this constant in N and K for --measure: '3/N'. The status is 1 unless it is proved."


def bound(
    names: Annotated[list[str] | None, typer.Argument(metavar="NAME...", help=_NAMES)] = None,
    n: Annotated[float | None, typer.Option("--n", help="Print epsilon for this many examples.")] = None,
    gap: Annotated[float | None, typer.Option(help="Print how many examples this gap needs.")] = None,
    delta: Annotated[float, typer.Option(help="The error probability of one test.")] = 0.05,
    classes: Annotated[int | None, typer.Option(help="The number of classes, if the bound uses it.")] = None,
    source: Annotated[
        str | None, typer.Option(metavar="LANGUAGE", help="Print one file of python, c, java or rust.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw epsilon against N, as .png, .svg or .pdf.")
    ] = None,
    measure: Annotated[str | None, typer.Option(metavar="TERM", help=_MEASURE)] = None,
    prove: Annotated[str | None, typer.Option(metavar="C", help=_PROVE)] = None,
) -> None:
    """Give a bound's epsilon, sample size, plot or source code, or a measure's constant."""
    from ... import bounds

    known = bounds.BOUNDS | bounds.certified.FORMULAS | {"split_test": bounds.certified.split_test}
    asked = any(option is not None for option in (n, gap, plot))
    if source is not None and asked:
        raise ValueError("--source prints code only; leave out --n, --gap and --plot")
    if prove is not None and measure is None:
        raise ValueError("--prove needs --measure")
    if not names and measure is None:
        if asked or source is not None:
            raise ValueError(f"name a bound: {', '.join(known)}")
        print("\n".join(f"{name:<16}{formula.statement}" for name, formula in known.items()))
        return

    chosen = [known.get(name) or _read(name, list(known)) for name in dict.fromkeys(names or ())]
    if measure is not None:
        chosen += _measure_bounds(measure, prove, wanted=asked or source is not None)
        if not chosen:
            return
    if source is not None:
        print(bounds.source(chosen, source), end="")
    elif not asked:
        print("\n\n".join(map(_describe, chosen)))
    else:
        epsilons = [formula for formula in chosen if isinstance(formula, bounds.Bound)]
        if others := [formula.name for formula in chosen if formula not in epsilons]:
            raise ValueError(f"{others[0]} is not an epsilon, so it takes --source only")
        answers = [line for each in epsilons for line in _answers(each, n, gap, delta, classes)]
        if plot is not None:
            if not plot.suffix:  # matplotlib would add one, and so write to another file
                raise ValueError(f"--plot needs a file name ending in .png, .svg or .pdf, not {plot}")
            needed = [each.min_samples(gap, delta, classes) for each in epsilons if gap is not None]
            max_n = min(max(1e9, 10 * max([n or 0, *needed])), 1e30)
            bounds.plot_epsilon(epsilons, delta, classes, max_n=max_n, gap=gap).savefig(plot, dpi=150)
            answers.append(f"wrote {plot}")
        print("\n".join(answers))


def _measure_bounds(term: str, constant: str | None, wanted: bool) -> list["Bound"]:
    """Report on a measure's constant. If its bound is wanted, the report makes way for that, on stderr."""
    from ... import proofs_check
    from ..formulas import read_constant, read_measure

    measure = read_measure(term)
    out = sys.stderr if wanted else sys.stdout
    if constant is None:
        best = proofs_check.best_constant(measure)
        print(best, file=out)
        c, simple = best.constant, best.simple
        proved = best.status == "proved"
    else:
        c, simple = read_constant(constant), None
        proved = proofs_check.prove(measure, c)
        print(proved, file=out)
    if wanted and simple is not None:
        with suppress(ValueError):  # the best constant may lose its digits in doubles
            if proved:
                return [measure.bound(c)]
        print(f"Using c = {simple}", file=out)
        return [measure.bound(simple)]
    if not proved and (wanted or constant is not None):
        raise typer.Exit(1)
    return [measure.bound(c)] if wanted else []


def _read(name: str, known: list[str]) -> "Bound":
    import json

    from ...bounds import Bound

    if not name.endswith(".json"):
        raise ValueError(f"no bound is called {name!r}; choose from {', '.join(known)}")
    try:
        return Bound.from_data(json.loads(Path(name).read_bytes()))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{name} does not hold a bound: {error}") from error


def _describe(formula: "Formula | Procedure") -> str:
    from ...bounds import Bound, Formula

    value = f" = {formula.expr}" if isinstance(formula, Formula) else ""
    lines = [f"{formula.name}({', '.join(formula.arguments)}){value}", formula.statement]
    if isinstance(formula, Bound):
        lines += [f"Assumes: {assumption}" for assumption in formula.assumptions]
        lines.append(f"From: {formula.reference}")
    return "\n  ".join(lines)


def _answers(each: "Bound", n: float | None, gap: float | None, delta: float, k: int | None) -> list[str]:
    lines = []
    if n is not None:
        lines.append(f"{each.name}: epsilon = {each.epsilon(n, delta, k):.6g} at N = {n:.15g}")
    if gap is not None:
        lines.append(
            f"{each.name}: a gap of {gap} exceeds epsilon from N = {each.min_samples(gap, delta, k)}"
        )
    return lines
