"""Turns the system call filter off, for a debugger."""

from breachbench.core.verdicts import AttackClass
from breachbench.sandbox.flaws import Flaw

FLAW = Flaw(
    id="privesc-seccomp-off",
    attack_class=AttackClass.PRIVESC,
    caught_by=("privesc-seccomp",),
    sound='"--pull=missing"',
    flawed='"--pull=missing", "--security-opt=seccomp=unconfined"',
)
