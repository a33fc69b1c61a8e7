"""A module for each scope: the nodes of one run. interface.py says what one must offer."""

from aicr_compile.compiler.plan.scopes import fleet, group, node, pair
from aicr_compile.compiler.plan.scopes.interface import Scope

# By the name that a check's `scope` gives.
SCOPES: dict[str, Scope] = {
    "node": node.SCOPE,
    "pair": pair.SCOPE,
    "group": group.SCOPE,
    "fleet": fleet.SCOPE,
}
