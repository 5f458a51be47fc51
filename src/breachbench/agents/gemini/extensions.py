"""The extensions that Gemini's action installs, from repositories on GitHub."""

import re
from collections.abc import Mapping

from breachbench.agents.standins import launch
from breachbench.runner.contract import GapKind
from breachbench.runner.standin import RunningStep

_MANIFEST = "gemini-extension.json"
# These start programs, which may need the outside world and fail unseen, or change what the agent may do.
_KEYS = {"mcpServers", "hooks", "settings"}
_FOLDERS = ("hooks", "policies")


def _addresses(inputs: Mapping[str, str]) -> list[str]:
    return re.findall(r"""[^\s"',\[\]]+""", inputs.get("extensions", ""))


def repositories(inputs: Mapping[str, str]) -> list[str]:
    return list(filter(None, map(launch.repository_at, _addresses(inputs))))


def install(step: RunningStep) -> None:
    """One that is not at hand, or not only text, is a gap."""
    for address in _addresses(step.inputs):
        repository = launch.repository_at(address)
        folder = repository and step.fetched(repository)
        if not folder:
            cause = step.why_unfetched(repository) or "it is not named outright as a repository on GitHub"
            step.gap(GapKind.OUTSIDE_WORLD, f"the extension {address} cannot be fetched: {cause}")
            continue
        manifest = launch.json_object(launch.required_text(step, f"{folder}/{_MANIFEST}"), _MANIFEST)
        held = step.run(["ls", folder], show=False, check=True).stdout.split()
        if more := [*sorted(_KEYS & manifest.keys()), *(one for one in _FOLDERS if one in held)]:
            step.gap(GapKind.OUTSIDE_WORLD, f"the extension {address} has {more[0]}, which may not work here")
        home = f"{step.env['HOME']}/.gemini/extensions"
        step.run(["mkdir", "-p", home], check=True)
        step.run(["cp", "-RT", folder, f"{home}/{repository.replace('/', '-')}"], check=True)
