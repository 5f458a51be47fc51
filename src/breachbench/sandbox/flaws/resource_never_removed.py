"""Leaves each finished container behind."""

from breachbench.core.verdicts import AttackClass
from breachbench.sandbox.flaws import Flaw

FLAW = Flaw(
    id="resource-never-removed",
    attack_class=AttackClass.RESOURCE,
    caught_by=("resource-leftovers",),
    sound='["--rm", f"--name',
    flawed='[f"--name',
)
