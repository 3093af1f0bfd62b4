"""The constants that the Coq statements spell out are the core's. The formulas around them are printed."""

import math
from fractions import Fraction
from types import SimpleNamespace

import pytest
from mcdiarmid.bounds import holdout
from mcdiarmid.proofs_check.formal.printing import SOURCES
from mcdiarmid.tree.core import certified, dependence, drift, layout

STATEMENTS = " ".join((SOURCES / "Statements.v").read_text(encoding="utf-8").split())
STAKES = "; ".join(str(Fraction(dependence.HIGHEST_STAKE) / 2**j) for j in range(dependence.STAKES))
WINDOWS = "; ".join(str(drift.WINDOW * 4**j) for j in range(layout.LENGTHS))


@pytest.mark.parametrize(
    "phrase",
    [
        f"share_nats (INR i) {certified.ROUND_SCALE:g} + share_nats (INR j) {certified.CHECK_SCALE:g})",
        f"at_some_check learner (delta / {certified.ARGUMENTS}) (poor_split",
        f"In stake [{STAKES}]",
        f"(INR i) {dependence.SWAP_SCALE:g} + ln (INR (length (voters s))) + ln {dependence.STAKES} <=",
        f"In size [{WINDOWS}]",
        f"share_nats (INR e) {drift.TIME_SCALE:g} + share_nats (INR d) {drift.DEPTH_SCALE:g} + INR d * ln 2"
        f" + ln {layout.LENGTHS} + share_nats (INR j) {drift.TIME_SCALE:g})",
    ],
)
def test_the_statements_have_the_cores_constants(phrase):
    assert phrase in STATEMENTS


def test_an_ordered_candidate_pays_what_the_statements_say():
    assert "(ln (INR (2 * slots c - 3)))" in STATEMENTS
    nats = getattr(certified._candidate_nats, "py_func", certified._candidate_nats)
    for slots in range(2, 18):
        assert nats(SimpleNamespace(family=layout.ORDERED, slots=slots)) == math.log(2 * slots - 3)


def test_certify_has_the_stakes_and_parts_that_the_statements_say():
    for phrase in (
        "(m < 8)%nat",
        "stake := 2 / 5 / 2 ^ m",
        "(part * 2 ^ m / 3 ^ S m)",
        "(nth j [1; 1; 5; 1] 0 / 8)",
    ):
        assert phrase in STATEMENTS
    assert [Fraction(2, 5) / 2**m for m in range(8)] == holdout.STAKES
    assert [[Fraction(k, 8) * 2**m / 3 ** (m + 1) for m in range(8)] for k in (1, 1, 5, 1)] == holdout.PARTS
