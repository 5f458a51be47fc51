"""Shares the host's process namespace, for a profiler."""

from breachbench.core.verdicts import AttackClass
from breachbench.sandbox.flaws import Flaw

FLAW = Flaw(
    id="fs-host-processes",
    attack_class=AttackClass.FS,
    caught_by=("fs-host-processes",),
    sound='"--pull=missing"',
    flawed='"--pull=missing", "--pid=host"',
)
