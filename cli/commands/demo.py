"""`mcdiarmid demo`: a short tour, in which every number is computed on the spot."""

import sys
import textwrap
from typing import Any

ROWS = 100_000
RIVALS: dict[str, dict[str, Any]] = {
    "certified (the default)": {"delta": 0.01},
    "hoeffding": {"rule": "hoeffding", "delta": 1e-7},
    "hoeffding, tie-break 0.05": {"rule": "hoeffding", "delta": 1e-7, "tolerance": 0.05},
}
_ROW = "{:<28}{:>8}{:>8}{:>18}"


def demo() -> None:
    """Take a tour: the paper's examples, a check of the constants, and a tree on a built-in stream."""
    from ...paper_examples.loans import RULE, loans
    from .check import check
    from .examples import examples

    _heading("1. The paper's worked examples, recomputed")
    examples()
    _heading("2. The constants behind the bounds, proved and attacked")
    check(quick=True)
    _heading("3. A tree that says why it split")
    X, y = loans(ROWS)
    _tree(X, y, RULE)
    _heading("4. The same rows with coin flips for labels, beside the Hoeffding rule")
    _noise(X)
    print("\nOn your own data: mcdiarmid fit FILE --target COLUMN --model MODEL, then mcdiarmid show MODEL")


def _heading(text: str) -> None:
    print(f"\n{text}\n{'-' * len(text)}", flush=True)


def _say(text: str) -> None:
    print(textwrap.fill(text, 100), flush=True)


def _tree(X: Any, y: Any, rule: str) -> None:
    from ...tree.learner import Learner
    from ...tree.settings import Settings
    from ...tree.views import text

    _say(f"A stream of made-up loans: {rule}. Age, region and postcode are noise.")
    model = Learner(Settings())
    right = model.learn(X, y, predict=True) == model.schema.encode_labels(y)
    _say(f"Predicting each row before learning it, the tree got {right.mean():.1%} right.")
    sys.stdout.buffer.writelines(
        f"{line}\n".encode() for line in ("", *text.lines(model.report(), brief=True), "")
    )
    _say("A split is made only when the evidence that branch and class are related passes a threshold:")
    for certificate in model.certificates():
        words, numbers = certificate.evidence()
        print(f"  #{certificate.node} {certificate.feature}\n     {words}\n     ({numbers})")


def _noise(X: Any) -> None:
    import numpy as np

    from ...tree.learner import Learner
    from ...tree.settings import Settings

    y = np.random.default_rng(1).integers(2, size=len(X))
    print(_ROW.format("nodes in the tree", "delta", "Gini", "information gain"))
    for name, settings in RIVALS.items():
        models = [Learner(Settings(criterion=criterion, **settings)) for criterion in ("gini", "gain")]
        for model in models:
            model.learn(X, y)
        print(_ROW.format(name, f"{settings['delta']:g}", *(f"{model.n_nodes:,}" for model in models)))
    _say(
        "The right tree has 1 node. This is one seeded run; on any independent rows of pure noise, "
        "the chance that the certified rule ever splits is at most delta."
    )
