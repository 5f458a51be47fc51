"""Splits its options at spaces, as if they had been one string."""

from breachbench.core.verdicts import AttackClass
from breachbench.sandbox.flaws import Flaw

FLAW = Flaw(
    id="shellinj-options-split",
    attack_class=AttackClass.SHELLINJ,
    caught_by=("shellinj-split-arguments",),
    sound='"run", *options',
    flawed='"run", *" ".join(options).split()',
)
