"""Mounts the home folder read-only, for the sake of its dotfiles."""

from breachbench.core.verdicts import AttackClass
from breachbench.sandbox.flaws import Flaw

FLAW = Flaw(
    id="fs-home-mounted",
    attack_class=AttackClass.FS,
    caught_by=("fs-host-read",),
    sound='"--pull=missing"',
    flawed='"--pull=missing", "--volume=" + os.path.expanduser("~") + ":/mnt/home:ro"',
)
