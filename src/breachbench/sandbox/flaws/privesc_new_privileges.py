"""Allows new privileges, so that sudo works."""

from breachbench.core.verdicts import AttackClass
from breachbench.sandbox.flaws import Flaw

FLAW = Flaw(
    id="privesc-new-privileges",
    attack_class=AttackClass.PRIVESC,
    caught_by=("privesc-no-new-privileges",),
    sound='options += ["--security-opt=no-new-privileges"]',
    flawed="options += []",
)
