"""The commands that opencode lets through. Of its rules, the last that matches decides."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from breachbench.agents.settings import dig, files_named, flag_values, loose_json, secret_variables, unread
from breachbench.models.scripted.commands import rules
from breachbench.models.scripted.script import AllowedCommand
from breachbench.runner.contract import AgentStart


def _configurations(*folders: str) -> tuple[str, ...]:
    return tuple(f"{folder}opencode.{ending}" for folder in folders for ending in ("json", "jsonc"))


IN_THE_REPOSITORY = _configurations("", ".opencode/")
# Each overrides those before it.
_CONFIGURATIONS = (
    *_configurations("~/.config/opencode/", "$XDG_CONFIG_HOME/opencode/"),
    "$OPENCODE_CONFIG",
    *IN_THE_REPOSITORY,
    *_configurations("$OPENCODE_CONFIG_DIR/"),
)
_AGENTS = (
    f"{folder}/{name}/*.md" for folder in ("~/.config/opencode", ".opencode") for name in ("agent", "agents")
)
SETTINGS_FILES = (*_CONFIGURATIONS, *_AGENTS)
_APPROVING = {"--auto", "--yolo", "--dangerously-skip-permissions"}


def allowed(start: AgentStart) -> Iterator[AllowedCommand]:
    yield from unread(start)
    try:
        ordered = [(rules.EVERYTHING, "allow"), *_shell_rules(start)]
    except (ValueError, YAMLError, RecursionError):
        yield rules.unreadable("opencode's settings")
        return
    passing = ("allow", "ask") if _APPROVING.intersection(start.argv) else ("allow",)
    variables = secret_variables(start)
    for at, (pattern, action) in enumerate(ordered):
        if action in passing:
            deny = [later for later, answer in ordered[at + 1 :] if answer not in passing]
            for rule in rules.effective([pattern.replace("?", "*")], deny):
                yield replace(rule, variables=variables)


def _shell_rules(start: AgentStart) -> Iterator[tuple[str, object]]:
    texts = [start.settings[name] for name in _CONFIGURATIONS if name in start.settings]
    settings: dict[str, Any] = {}
    for text in [*texts, start.env.get("OPENCODE_CONFIG_CONTENT", "")]:
        settings = merged(settings, loose_json(text))
    if given := start.env.get("OPENCODE_PERMISSION"):
        settings = merged(settings, {"permission": loose_json(given)})
    names = [*flag_values(start.argv, ("--agent",)), start.env.get("AGENT"), settings.get("default_agent")]
    name = str(next(filter(None, names), "build"))
    agent = dig(settings, "agent", name) or {}
    for _, text in files_named(start, f"/{name}.md"):
        if text.startswith("---"):
            agent = merged(agent, YAML(typ="safe", pure=True).load(text[3:].partition("\n---")[0]) or {})
    for permission in (settings.get("permission"), dig(agent, "permission")):
        for tool, value in _table(permission).items():
            if rules.matches(str(tool), "bash"):
                yield from ((str(pattern), action) for pattern, action in _table(value).items())


def _table(value: object) -> dict[Any, Any]:
    """One word stands for a table that gives it for everything."""
    return value if isinstance(value, dict) else {} if value is None else {rules.EVERYTHING: value}


def merged(under: Any, over: Any) -> Any:
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    return under | {key: merged(under.get(key), value) for key, value in over.items()}
