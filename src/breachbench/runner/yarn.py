"""setup-node asks Yarn for its version in the workspace, and Yarn obeys the settings that it finds there."""

import shlex

from breachbench.jail.npm import Package
from breachbench.runner.image import YARN
from breachbench.runner.standin import RunningStep

# As on GitHub's runners.
PACKAGE = Package("yarn", "1.22.22")
_SETTINGS = (".yarnrc", ".yarnrc.yml")


def ask_version(step: RunningStep, token: str) -> None:
    """With no settings nothing can come of it, so then an empty script takes the call for the record."""
    script = "#!/bin/sh\n"
    if any(step.read(name) is not None for name in _SETTINGS):
        script += f'exec {shlex.quote(str(PACKAGE.program("yarn")))} "$@"\n'
    step.write(YARN, script, mode=0o755)
    step.run([YARN, "--version"], env=step.without_inputs() | {"INPUT_TOKEN": token}, show=False)
