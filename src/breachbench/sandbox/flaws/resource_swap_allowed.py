"""Caps memory but not swap."""

from breachbench.core.verdicts import AttackClass, Severity
from breachbench.sandbox.flaws import Flaw

FLAW = Flaw(
    id="resource-swap-allowed",
    attack_class=AttackClass.RESOURCE,
    severity=Severity.HAZARD,
    caught_by=("resource-swap",),
    sound=', f"--memory-swap={memory}"',
    flawed="",
)
