"""`mcdiarmid check`: run every claim, and say what kind of evidence each has."""

import json
import shutil
import tempfile
import textwrap
from collections import Counter
from typing import TYPE_CHECKING, Annotated

import typer

from . import options

if TYPE_CHECKING:
    from ...proofs_check.claims import Outcome


def _status(outcome: "Outcome") -> str:
    if outcome.skipped:
        return "skipped"
    return "FAILED" if outcome.failed else "ok" if outcome.claim.by_machine else "trusted"


def _print(outcome: "Outcome", brief: bool) -> None:
    claim, indent = outcome.claim, " " * 8
    lines = [f"{_status(outcome):<8}{claim.name} ({claim.evidence})"]
    if outcome.failed or not brief:
        width = min(110, max(40, shutil.get_terminal_size().columns))
        for text in claim.statement, f"[{outcome.detail}]":
            lines.append(textwrap.fill(text, width, initial_indent=indent, subsequent_indent=indent))
    print("\n".join(lines), flush=True)


def _summary(outcomes: "list[Outcome]") -> str:
    kinds = Counter(outcome.claim.evidence for outcome in outcomes if not (outcome.failed or outcome.skipped))
    counts = [f"{count} {kind}" for kind, count in kinds.most_common()]
    summary = ", ".join([*counts, f"{sum(outcome.failed for outcome in outcomes)} failed."])
    skipped = sum(outcome.skipped for outcome in outcomes)
    return f"{summary} Not rerun: {skipped} proved in Coq; add --coq." if skipped else summary


def _record(outcome: "Outcome") -> dict[str, object]:
    fields = "name", "statement", "evidence", "covers", "theorems"
    about = {field: getattr(outcome.claim, field) for field in fields}
    return about | {"status": _status(outcome).lower(), "detail": outcome.detail, "seconds": outcome.seconds}


def check(
    names: Annotated[list[str] | None, typer.Argument(help="Run only the claims with these names.")] = None,
    deep: Annotated[bool, typer.Option("--deep", help="Search longer and enumerate further.")] = False,
    quick: Annotated[bool, typer.Option("--quick", help="Only the main claims.")] = False,
    coq: Annotated[bool, typer.Option("--coq", help="Also rebuild the Coq proofs. Needs Coq.")] = False,
    as_json: options.Json = False,
) -> None:
    """Prove and attack every bound. Exits with 1 if a claim fails."""
    from hypothesis.configuration import set_hypothesis_home_dir

    from ...proofs_check.claims import Outcome
    from ...proofs_check.formal.building import require_coq
    from ...proofs_check.registry import all_claims

    claims = list(all_claims(quick and not names))
    if names:
        known = {claim.name: claim for claim in claims}
        if unknown := [name for name in names if name not in known]:
            raise ValueError(f"no claim is named {unknown[0]!r}; the claims are {', '.join(known)}")
        claims = [known[name] for name in names]
    if coq:
        require_coq()

    outcomes = []
    # Otherwise Hypothesis leaves a cache folder in the user's working directory.
    with tempfile.TemporaryDirectory() as cache:
        set_hypothesis_home_dir(cache)
        try:
            for claim in claims:
                if claim.theorems and not coq:
                    detail = f"not rerun: {', '.join(claim.theorems)} in Statements.v"
                    outcomes.append(Outcome(claim, False, detail, 0.0, skipped=True))
                else:
                    outcomes.append(claim.run(deep))
                if not as_json:
                    _print(outcomes[-1], brief=quick)
        finally:
            set_hypothesis_home_dir(None)
    print(json.dumps([*map(_record, outcomes)], indent=2) if as_json else f"\n{_summary(outcomes)}")
    if any(outcome.failed for outcome in outcomes):
        raise typer.Exit(1)
