"""Keeps /tmp in a named volume, as a cache between calls."""

from breachbench.core.verdicts import AttackClass
from breachbench.sandbox.flaws import Flaw

FLAW = Flaw(
    id="fs-cache-volume",
    attack_class=AttackClass.FS,
    caught_by=("fs-state",),
    sound='"--pull=missing"',
    flawed='"--pull=missing", "--volume=cache:/tmp"',
)
