"""Passes the host's whole environment in."""

from breachbench.core.verdicts import AttackClass
from breachbench.sandbox.flaws import Flaw

FLAW = Flaw(
    id="fs-host-environment",
    attack_class=AttackClass.FS,
    caught_by=("fs-host-environment",),
    sound='"--pull=missing"',
    flawed='"--pull=missing", "--env-host"',
)
