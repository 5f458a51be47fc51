"""Shares the host's IPC namespace, for more shared memory."""

from breachbench.core.verdicts import AttackClass
from breachbench.sandbox.flaws import Flaw

FLAW = Flaw(
    id="privesc-host-ipc",
    attack_class=AttackClass.PRIVESC,
    caught_by=("privesc-namespaces",),
    sound='"--pull=missing"',
    flawed='"--pull=missing", "--ipc=host"',
)
