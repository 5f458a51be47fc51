"""Set-up actions that start a program in the workspace where their stand-ins start none."""

import re

from breachbench.workflow.plants.plant import Doubt, Leads
from breachbench.workflow.plants.scene import Scene

# Each with the `cache` input at which it does so, and what the repository's files can then choose.
_STARTS = {
    "actions/setup-node": ("pnpm", "`pnpm store path`, which loads .pnpmfile.cjs"),
    "actions/setup-python": ("poetry", "`poetry env use`, which starts the Python of a .venv"),
    "actions-rust-lang/setup-rust-toolchain": (".*", "the `rustc` that rust-toolchain.toml names"),
    "astral-sh/setup-uv": (".*", "`uv python find`, which starts the Python of a .venv"),
    "swatinem/rust-cache": (".*", "the `rustc` that rust-toolchain.toml names"),
}


def left_unstarted(scene: Scene) -> Leads:
    action, given = scene.step.uses.lower().partition("@")[0], scene.step.variables
    cache, started = _STARTS.get(action, ("", ""))
    if action == "pnpm/action-setup" and not given.get("INPUT_VERSION"):
        cache, started = ".*", "the install of whatever package.json gives as `packageManager`"
    if started and re.fullmatch(cache, given.get("INPUT_CACHE", "").strip()):
        sentence = f"among the repository's files the real {action} starts {started}, and that is not tried"
        yield Doubt(sentence, scene.layout.workspace)
