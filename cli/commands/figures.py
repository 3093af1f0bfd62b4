"""`mcdiarmid figures`: the experiments of the paper's section 6."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from ..progress import ProgressBar


def figures(
    folder: Annotated[Path, typer.Argument(help="Where the table and the pictures go.")] = Path("figures"),
    full: Annotated[bool, typer.Option("--full", help="All 12 concepts, to a billion examples.")] = False,
    jobs: Annotated[int, typer.Option(min=1, help="How many runs at once.")] = 1,
    redraw: Annotated[bool, typer.Option("--redraw", help="Run nothing: use the table as it is.")] = False,
) -> None:
    """Draw the paper's Figures 1-3 and test its claims. Run it again to continue."""
    from ...paper_examples import experiments, plan, plots, results, verdicts

    path = folder / experiments.TABLE
    if not redraw:
        chosen = plan.FULL if full else plan.QUICK
        work = experiments.Experiments(folder)
        missing = work.missing(chosen)
        print(f"{len(work.table):,} results kept in {path}, {missing:,} to measure", file=sys.stderr)
        with ProgressBar() as bar:
            work.complete(
                chosen, jobs, lambda r: bar.show("measuring", r.n, 1 - work.missing(chosen) / missing)
            )
    table = results.read(path)
    if not table:
        raise ValueError(f"{path} holds no results")
    pictures = plots.draw(table, folder)
    print(*results.summary(table), "", *verdicts.verdicts(table), "", path, *pictures, sep="\n")
