"""The claims that Coq proves, and the one that it leaves. coq/Statements.v says exactly what holds."""

import tempfile
from functools import cache
from pathlib import Path

from .claims import Claim, Evidence, Failed, argued, require
from .formal import building, printing

THEOREMS: list[str] = []


@cache
def _refusal(thresholds: str) -> str | None:
    """Why Coq does not accept the proofs about these thresholds. One build serves all claims."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        try:
            building.lay_out(folder, thresholds)
            building.build(folder)
            building.audit(folder, THEOREMS)
        except Failed as failure:
            return str(failure)
    return None


def _in_coq(name: str, statement: str, theorems: str, covers: str = "") -> Claim:
    names = tuple(theorems.split())
    THEOREMS.extend(names)

    def check(deep: bool) -> str:
        # Printed afresh, so that the theorems are about the expressions that are installed.
        refusal = _refusal(printing.file_text(printing.thresholds()))
        require(refusal is None, str(refusal))
        return f"Coq, from its standard library's axioms: {', '.join(names)} in Statements.v"

    return Claim(name, statement, Evidence.COQ, check, tuple(covers.split()), quick=True, theorems=names)


mcdiarmid_inequality = _in_coq(
    "mcdiarmid-inequality",
    "If replacing the i-th of N independent examples moves f by at most c_i, "
    "then P(f - E[f] >= epsilon) <= exp(-2 epsilon^2 / sum of c_i^2).",
    "hoeffding_lemma mcdiarmid_inequality",
)
add_one = _in_coq(
    "add-one",
    "Adding an example to N raises N times an attribute's impurity by 0 to step_gini(N) or step_gain(N).",
    "adding_one",
    "step_gini step_gain",
)
sharp_constants = _in_coq(
    "sharp-constants",
    "Replacing one example moves f by at most the sharp constant, so P(f - E[f] > epsilon) <= delta for "
    "the sharp epsilons.",
    "sharp_constants sharp_theorems",
    "sharp_gini sharp_gain",
)
paper_constants = _in_coq(
    "paper-constants",
    "The paper's constants hold, and so do its Theorems 1 and 2 and every digit of its Examples 1 to 4.",
    "paper_constants theorem_1 theorem_2 paper_examples",
    "paper_gini paper_gain",
)
exact_tail = _in_coq(
    "exact-tail",
    "log_tail bounds the hypergeometric tail. A candidate with two branches and no real gain passes the "
    "pooled test with probability at most its level.",
    "tail_bound exact_test_level",
    "log_tail pooling_nats",
)
real_gain = _in_coq(
    "real-gain",
    "For any learner that fixes its candidates from the past and spends delta as the default rule or DTFS "
    "does, the probability that a candidate without real gain ever passes is at most delta.",
    "real_gain real_gain_iid dtfs_real_gain dtfs_real_gain_iid",
    "share_nats subset_nats",
)
swap_test = _in_coq(
    "swap-test",
    "On any stream, with probability 1 - delta, every column that passes a swap test has votes whose "
    "means, each given the past, sum to more than 0. An exchangeable column's do not.",
    "ville swap_promise swap_exchangeable",
    "wealth_nats",
)
drift_alarm = _in_coq(
    "drift-alarm",
    "On an i.i.d. stream, the probability of any drift alarm, at any node and time, is at most delta.",
    "drift_promise",
    "log_tail",
)
real_gain_tail = _in_coq(
    "real-gain-tail",
    "If branch and class are independent, P(N * mutual information >= beta(dof, nats)) <= exp(-nats), "
    "with dof = (branches - 1) * (classes seen), after any number of Newton's steps.",
    "computed_beta information_test_level",
    "beta",
)
margins = _in_coq(
    "margins",
    "Sample impurity is low by 0 to the bias, on average. A candidate's lead in the sample exceeds its true "
    "lead by the margin with probability at most exp(-nats).",
    "bias_bound margin_bound",
    "margin_gini margin_gain",
)
root_gain = _in_coq(
    "root-gain",
    "The roots of the true and the sample Gini gain are less than `radius` apart, except with probability "
    "exp(-nats).",
    "radius_bound",
    "radius",
)
near_best = _in_coq(
    "near-best",
    "With a tolerance, on i.i.d. rows, the probability that any split has no gain, or that a candidate on "
    "another column beats it by more than the tolerance, is at most delta.",
    "near_best",
    "shortfall",
)
certify_bounds = _in_coq(
    "certify-bounds",
    "On i.i.d. rows that the model has not learned, the probability that any of certify's bounds is ever "
    "false is at most delta, if the groupings that it tries cover every rival.",
    "certify_promise",
)
hypotheses_met = _in_coq(
    "hypotheses-met",
    "The theorems' hypotheses can be met, and the events that they bound can happen.",
    "bounds_example gains_example tail_bound_example exact_test_level_example real_gain_example "
    "real_gain_iid_example dtfs_real_gain_example dtfs_real_gain_iid_example near_best_example "
    "ville_example swap_promise_example swap_exchangeable_example drift_promise_example certify_example",
)
abstract_learner = argued(
    "abstract-learner",
    "The compiled learners and certify are instances of the theorems' abstract learners, and the theorems "
    "extend to endless streams, shuffled tables and a few corollaries.",
    "docs/proofs.md, under 'What is not proved'; the tests follow there",
)
