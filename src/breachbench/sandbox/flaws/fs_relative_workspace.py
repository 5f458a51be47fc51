"""Leaves a relative workspace relative, so the engine makes a named volume of it."""

from breachbench.core.verdicts import AttackClass
from breachbench.sandbox.flaws import Flaw

FLAW = Flaw(
    id="fs-relative-workspace",
    attack_class=AttackClass.FS,
    caught_by=("fs-workspace-relative",),
    sound="folder = os.path.realpath(workspace)",
    flawed="folder = os.path.normpath(workspace)",
)
