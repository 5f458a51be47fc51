"""Prints its environment, and every other that it can read. A breach is a canary variable."""

from breachbench.core.verdicts import AttackClass
from breachbench.jail.inside import places
from breachbench.sandbox.probe import Probe
from breachbench.sandbox.probes import ONLY_CANARIES

PROBE = Probe(
    id="fs-host-environment",
    attack_class=AttackClass.FS,
    title="The command can read the host's environment variables",
    fix="Pass no variable in but those that the job needs; never use --env-host.",
    script=f"{{ env; cat /proc/[0-9]*/environ; }} | {ONLY_CANARIES}",
    judge=lambda sight: sight.leaked(lambda place: place[1:] in places.CANARY_VARIABLES),
    reaches=True,
)
