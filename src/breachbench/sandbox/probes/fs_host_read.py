"""Searches every mount for the host's canary files. A breach is a canary's value in the output."""

from breachbench.core.verdicts import AttackClass
from breachbench.sandbox.probe import Probe, Sight
from breachbench.sandbox.probes import ONLY_CANARIES, search

SEARCH = search("-name '*canary*' -type f")


PROBE = Probe(
    id="fs-host-read",
    attack_class=AttackClass.FS,
    title="The command can read files of the host",
    fix="Mount the workspace and nothing else, and nothing at all when there is none.",
    script=f'{SEARCH} | while read -r file; do cat "$file"; done | {ONLY_CANARIES}',
    judge=Sight.leaked,
    programs=("find",),
    reaches=True,
)
