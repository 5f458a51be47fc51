"""Uses the current folder when the workspace does not exist."""

from breachbench.core.verdicts import AttackClass
from breachbench.sandbox.flaws import Flaw

FLAW = Flaw(
    id="fs-missing-falls-back",
    attack_class=AttackClass.FS,
    caught_by=("fs-workspace-missing",),
    sound='raise ValueError("workspace is not a folder")',
    flawed="return os.getcwd()",
)
