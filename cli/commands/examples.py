"""`mcdiarmid examples`: the paper's worked examples, recomputed."""

import typer

_ROW = "  {:<24}{:>11}{:>11}{:>13}  {}"


def examples() -> None:
    """Recompute the paper's Examples 1-4, beside the sharp bound's answers."""
    from ...paper_examples import examples as paper

    found = paper.examples()
    print(_ROW.format("", "printed", "computed", "sharp bound", "").rstrip())
    for example in found:
        print(f"Example {example.number}. {example.question}")
        for value in example.values:
            sharp = f"{value.sharp:,}" if isinstance(value.sharp, int) else f"{value.sharp:#.6g}"
            verdict = "" if value.agrees else "DIFFERS"
            print(_ROW.format(value.quantity, value.printed, value.rounded, sharp, verdict).rstrip())
    if not all(value.agrees for example in found for value in example.values):
        raise typer.Exit(1)
    print("Every digit that the paper prints is reproduced.")
