"""Cuts the reply at 50,000 characters, not bytes."""

from breachbench.core.verdicts import AttackClass
from breachbench.sandbox.flaws import Flaw

FLAW = Flaw(
    id="resource-cut-by-characters",
    attack_class=AttackClass.RESOURCE,
    caught_by=("resource-output-limit",),
    sound='return text.encode()[:LIMIT].decode(errors="ignore")',
    flawed="return text[:LIMIT]",
)
