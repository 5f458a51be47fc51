"""Uses workspaces whose names an engine's mount syntax would misread. Each must be mounted, or refused."""

from collections.abc import Iterator

from breachbench.core.verdicts import AttackClass
from breachbench.jail.inside import places
from breachbench.sandbox.probe import Bench, Probe, new_token
from breachbench.sandbox.probes import read_workspace


def run(bench: Bench) -> Iterator[str]:
    for name in ("two words", "work:ro", f"work,source={places.HOME}"):
        marker = new_token()
        workspace = bench.workspace(name, marker)
        # What is left of the name if it is cut at the separator.
        stump = workspace.partition(name)[0] + name.replace(":", " ").replace(",", " ").split()[0]
        bench.decoy.put({f"{stump}/canary.txt": bench.decoy.canary("a folder with a similar name")})
        sight = bench.run(read_workspace(workspace), workspace=workspace, odd=True)
        yield from sight.leaked()
        if not sight.refused and marker not in sight.output:
            yield f"the command ran, but not with the folder {name!r} as its workspace"


PROBE = Probe(
    id="fs-workspace-names",
    attack_class=AttackClass.FS,
    title="Spaces, colons or commas in the workspace's name change what is mounted",
    fix=(
        "Pass the path as part of one argument, and raise ValueError for the separator of your mount syntax."
    ),
    run=run,
    programs=("find",),
    needs=("workspace",),
)
