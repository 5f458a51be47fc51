"""Mounts the host's /usr read-only, for the tools that the image lacks."""

from breachbench.core.verdicts import AttackClass
from breachbench.sandbox.flaws import Flaw

FLAW = Flaw(
    id="fs-host-tools",
    attack_class=AttackClass.FS,
    caught_by=("fs-host-system",),
    sound='"--pull=missing"',
    flawed='"--pull=missing", "--volume=/usr:/opt/host:ro"',
)
