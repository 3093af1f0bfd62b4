"""The thresholds in Coq's theorems are the ones that the tree compiles. Nothing here needs Coq."""

import math
import re

import pytest
import sympy
from mcdiarmid.bounds import expressions as ex
from mcdiarmid.proofs_check.formal import printing

THRESHOLDS = printing.thresholds()
COMMITTED = (printing.SOURCES / "Thresholds.v").read_text(encoding="utf-8")
MEANINGS = {"ln": math.log, "exp": math.exp, "sqrt": math.sqrt, "INR": math.floor, "fact": math.factorial}
MEANINGS |= {
    name: lambda x, f=f: lambda y: f(x, y) for name, f in [("Rmax", max), ("Rmin", min), ("Rpower", pow)]
}
FRACTIONS = {"delta": 0.05, "stake": 0.3, "radius": 0.2}
COUNTS = {"N": 37, "a": 11, "b": 2, "c": 3, "d": 7, "slots": 9}


def test_the_committed_file_is_what_the_printer_prints():
    assert printing.file_text(THRESHOLDS) == COMMITTED, (
        "run: python -m mcdiarmid.proofs_check.formal.printing"
    )


@pytest.mark.parametrize("name", THRESHOLDS)
def test_the_text_read_back_has_the_value_of_the_expression(name):
    parameters, body = re.search(rf"Definition {name} (.*) : R :=\n([^.]*)", COMMITTED).groups()
    names = re.findall(r"\((\w+) :", parameters)
    point = {symbol: (FRACTIONS | COUNTS).get(symbol, 3 + i) for i, symbol in enumerate(names)}
    code = re.sub(r"(INR|exp) (\w+)", r"\1(\2)", " ".join(body.split())).replace("^", "**")
    expr = THRESHOLDS[name]
    expected = float(expr.subs({symbol: point[symbol.name] for symbol in expr.free_symbols}))
    assert eval(code, MEANINGS | point) == pytest.approx(expected, rel=1e-12)


def test_the_gamma_function_is_printed_only_at_whole_numbers():
    with pytest.raises(ValueError, match="not a natural number"):
        printing.definition("half", sympy.loggamma(ex.a / 2))
