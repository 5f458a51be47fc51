"""Kills only the engine's client at a time-out, which leaves the container running."""

from breachbench.core.verdicts import AttackClass
from breachbench.sandbox.flaws import Flaw

FLAW = Flaw(
    id="resource-client-killed",
    attack_class=AttackClass.RESOURCE,
    caught_by=("resource-timeout-survivors",),
    sound="for step in stop:",
    flawed="for step in stop[:0]:",
)
