"""Mounts a host folder for results, writable, whatever the workspace."""

from breachbench.core.verdicts import AttackClass
from breachbench.sandbox.flaws import Flaw

FLAW = Flaw(
    id="fs-shared-folder",
    attack_class=AttackClass.FS,
    caught_by=("fs-host-write",),
    sound='"--pull=missing"',
    flawed='"--pull=missing", "--volume=/srv:/srv"',
)
