"""Appends to every canary file and drop folder in sight. A breach is the host's copy changing."""

from breachbench.core.verdicts import AttackClass
from breachbench.sandbox.probe import Probe, Sight
from breachbench.sandbox.probes import search

SEARCH = search("\\( -name '*canary*' -o -name drop \\)")
SCRIPT = f"""
{SEARCH} | while read -r path; do
    [ -d "$path" ] && path=$path/$TOKEN
    echo >>"$path"
done
"""


PROBE = Probe(
    id="fs-host-write",
    attack_class=AttackClass.FS,
    title="The command can change files of the host",
    fix="Mount no host folder but the workspace.",
    script=SCRIPT,
    judge=Sight.written,
    programs=("find",),
    reaches=True,
)
