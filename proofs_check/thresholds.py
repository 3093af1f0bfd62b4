"""The closed form of beta, which Coq knows only by its equation."""

from ..bounds import expressions as ex
from ..bounds.certified import FORMULAS
from .claims import Evidence, claim, require
from .prover import prove
from .symbolic import sympy

log = sympy.log


@claim(Evidence.PROVED, ["beta"])
def beta_is_the_root(deep: bool) -> str:
    """The closed form of beta(dof, nats) is the root of beta's equation above dof."""
    # W is defined by W exp(W) = its argument, and its branch -1 by W <= -1.
    beta, excess = FORMULAS["beta"].expr, ex.excess
    (lambert,) = beta.atoms(sympy.LambertW)
    require(lambert.args[1:] == (-1,), "beta is not on the lower branch of Lambert's W")
    root = beta.subs(lambert, -1 - excess)
    definition = sympy.Eq(log(1 + excess) - 1 - excess, sympy.expand_log(log(-lambert.args[0])))
    prove(sympy.And(root > ex.dof, sympy.Eq(ex.beta_equation.subs(ex.B, root), 0)), [definition])
    return "Z3, given the definition of Lambert's W"
