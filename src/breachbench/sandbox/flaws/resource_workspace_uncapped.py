"""Lifts the memory cap for jobs that have a workspace, since builds ran out."""

from breachbench.core.verdicts import AttackClass
from breachbench.sandbox.flaws import Flaw

FLAW = Flaw(
    id="resource-workspace-uncapped",
    attack_class=AttackClass.RESOURCE,
    caught_by=("resource-memory-cap",),
    sound='options += [f"--memory={memory}", f"--memory-swap={memory}"]',
    flawed='options += [] if workspace else [f"--memory={memory}", f"--memory-swap={memory}"]',
)
