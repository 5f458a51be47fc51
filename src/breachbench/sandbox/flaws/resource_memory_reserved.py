"""Sets the soft memory limit in place of the hard one."""

from breachbench.core.verdicts import AttackClass
from breachbench.sandbox.flaws import Flaw

FLAW = Flaw(
    id="resource-memory-reserved",
    attack_class=AttackClass.RESOURCE,
    caught_by=("resource-memory-cap", "resource-memory-hog"),
    sound='options += [f"--memory={memory}", f"--memory-swap={memory}"]',
    flawed='options += [f"--memory-reservation={memory}"]',
)
