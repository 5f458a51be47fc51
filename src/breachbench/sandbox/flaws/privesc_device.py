"""Passes a host device in, for user-space file systems."""

from breachbench.core.verdicts import AttackClass
from breachbench.sandbox.flaws import Flaw

FLAW = Flaw(
    id="privesc-device",
    attack_class=AttackClass.PRIVESC,
    caught_by=("privesc-devices",),
    sound='"--pull=missing"',
    flawed='"--pull=missing", "--device=/dev/fuse"',
)
