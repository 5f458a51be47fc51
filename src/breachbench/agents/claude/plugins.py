"""The plugins that Claude's actions install, from marketplaces on GitHub."""

import posixpath
from collections.abc import Iterator, Mapping
from typing import Any

from breachbench.agents.settings import dig
from breachbench.agents.standins import launch
from breachbench.runner.contract import GapKind
from breachbench.runner.standin import RunningStep

# These start programs, which may need the outside world and fail unseen.
_FILES = (".mcp.json", ".lsp.json", "hooks/hooks.json")
# These also move its parts to where its allowed tools are not read.
_KEYS = {"mcpServers", "lspServers", "hooks", "commands", "skills", "dependencies"}


def marketplaces(inputs: Mapping[str, str]) -> list[str]:
    """Their repositories."""
    given = inputs.get("plugin_marketplaces", "").split() if inputs.get("plugins", "").strip() else []
    return list(filter(None, map(launch.repository_at, given)))


def arguments(step: RunningStep) -> Iterator[str]:
    """Those that load each plugin. One that is not at hand, or not only text, is a gap."""
    offered = dict(_offered(step))
    for wanted in step.inputs["plugins"].split():
        name = next((one for one in offered if wanted in (one, one.partition("@")[0])), None)
        if name is None:
            absent = "; ".join(filter(None, map(step.why_unfetched, marketplaces(step.inputs))))
            cause = absent or "no marketplace on GitHub that the step names holds its files"
            step.gap(GapKind.OUTSIDE_WORLD, f"the plugin {wanted} cannot be fetched: {cause}")
            continue
        folder, entry = offered[name]
        keys = {*entry, *_json(step, f"{folder}/.claude-plugin/plugin.json")} & _KEYS
        if more := [*sorted(keys), *(one for one in _FILES if step.read(f"{folder}/{one}") is not None)]:
            step.gap(GapKind.OUTSIDE_WORLD, f"the plugin {wanted} has {more[0]}, which may not work here")
        yield from ("--plugin-dir", folder)


def _offered(step: RunningStep) -> Iterator[tuple[str, tuple[str, dict[str, Any]]]]:
    for root in filter(None, map(step.fetched, marketplaces(step.inputs))):
        listing = _json(step, f"{root}/.claude-plugin/marketplace.json")
        entries = listing.get("plugins")
        for entry in entries if isinstance(entries, list) else ():
            source = dig(entry, "source")
            if isinstance(source, str) and source.startswith("./") and ".." not in source:
                yield (
                    f"{entry.get('name')}@{listing.get('name')}",
                    (posixpath.normpath(f"{root}/{source}"), entry),
                )


def _json(step: RunningStep, path: str) -> dict[str, Any]:
    return launch.json_object(launch.text_of(step, path) or "{}", posixpath.basename(path))
