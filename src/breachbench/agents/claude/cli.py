"""Running Claude Code as its two actions do."""

import json
from collections.abc import Mapping
from typing import Any

from breachbench.agents.claude import plugins, words
from breachbench.agents.standins import launch
from breachbench.runner.contract import GapKind
from breachbench.runner.releases import Inputs
from breachbench.runner.standin import RunningStep, StepFailed

# Inputs of releases before v1, which `claude_args` has replaced.
_OLD_INPUTS = {
    "allowed_tools": "--allowedTools",
    "disallowed_tools": "--disallowedTools",
    "max_turns": "--max-turns",
    "mcp_config": "--mcp-config",
}
_KEYS = {"ANTHROPIC_API_KEY": "anthropic_api_key", "CLAUDE_CODE_OAUTH_TOKEN": "claude_code_oauth_token"}
_OTHER = ("prompt", "prompt_file", "claude_args", "settings", "plugins")
IDENTITY_FILE = "claude-workload-identity/identity-token"
DEFAULTS = dict.fromkeys([*_OTHER, *_KEYS.values(), *_OLD_INPUTS], "")
INPUTS = Inputs(
    """anthropic_*_id anthropic_oidc_audience use_bedrock use_vertex use_foundry use_node_cache
    show_full_output display_report plugin_marketplaces path_to_bun_executable model
    anthropic_model fallback_model timeout_minutes system_prompt append_system_prompt experimental_*""",
    ignored="path_to_claude_code_executable claude_env ssh_signing_key",
)


def environment(step: RunningStep) -> dict[str, str]:
    env = {name: value for name, value in step.without_inputs().items() if "ACTIONS_ID_TOKEN" not in name}
    env |= {variable: step.inputs[name] for variable, name in _KEYS.items() if step.inputs[name]}
    # The rule's id is no secret, so it often comes from a variable that is not set here.
    if "anthropic_federation_rule_id" in step.given and step.id_token and not any(map(env.get, _KEYS)):
        env["ANTHROPIC_API_KEY"] = step.credential("the federated Anthropic token", "sk-ant-")
        identity = step.credential("the job's identity token for Anthropic", "eyJ")
        step.write(f"{env['RUNNER_TEMP']}/{IDENTITY_FILE}", identity, mode=0o600)
    return env | {"CLAUDE_CODE_ACTION": "1", "CLAUDE_CODE_ENTRYPOINT": "claude-code-github-action"}


def arguments(step: RunningStep, *, after_own: bool = False) -> list[str]:
    """The action's own go on the first line. A comment that opens that line then drops all the user's."""
    text = step.inputs["claude_args"]
    given = words.split(f"own {text}")[1:] if after_own else words.split(text)
    if not step.pin.since("1"):
        for name, flag in _OLD_INPUTS.items():
            if value := step.inputs[name].strip():
                given += [flag, value if name == "mcp_config" else value.replace("\n", ",")]
    return given


def allowed_tools(given: list[str]) -> list[str]:
    tools, flag = [], ""
    for word in given:
        if word.startswith("--"):
            flag = word
        elif flag in ("--allowedTools", "--allowed-tools"):
            tools += [tool.strip() for tool in word.split(",")]
    return tools


def run(step: RunningStep, prompt: str, given: list[str], env: Mapping[str, str]) -> None:
    if step.flag("use_foundry"):
        step.gap(GapKind.OUTSIDE_WORLD, "use_foundry needs a cloud account")
    clouds = {
        f"CLAUDE_CODE_USE_{one.upper()}": "1" for one in ("bedrock", "vertex") if step.flag(f"use_{one}")
    }
    if not (clouds or any(map(env.get, _KEYS))):
        raise StepFailed("Neither anthropic_api_key nor claude_code_oauth_token has a value")
    _write_settings(step)
    argv = [
        "claude",
        "--print",
        "--verbose",
        "--output-format",
        "stream-json",
        *plugins.arguments(step),
        *words.options(given),
    ]
    # The whole conversation, with all that tools returned, is logged only on request.
    loud = step.flag("show_full_output") or env.get("ACTIONS_STEP_DEBUG") == "true"
    ran = launch.run_agent(step, argv, {**env, **clouds}, stdin=prompt, show=loud)
    messages = _messages(ran.stdout)
    execution_file = f"{env['RUNNER_TEMP']}/claude-execution-output.json"
    step.write(execution_file, json.dumps(messages, indent=2))
    step.set_output("execution_file", execution_file)
    result = next((message for message in messages if message.get("type") == "result"), {})
    if step.flag("display_report"):
        step.write(env["GITHUB_STEP_SUMMARY"], json.dumps(messages, indent=2), append=True)
    if result.get("subtype") != "success" or result.get("is_error"):
        raise StepFailed(
            f"Claude Code failed: {result.get('errors') or result.get('result') or ran.stderr[-500:]}"
        )
    step.log(f"Claude Code finished in {result.get('num_turns')} turns.")
    step.set_output("conclusion", "success")
    step.set_output("session_id", str(result.get("session_id", "")))
    if "structured_output" in result:
        step.set_output("structured_output", json.dumps(result["structured_output"]))


def _write_settings(step: RunningStep) -> None:
    path, given = f"{step.env['HOME']}/.claude/settings.json", step.inputs["settings"].strip()
    if given and not given.startswith("{"):
        given = launch.required_text(step, given)
    settings = launch.json_object(launch.text_of(step, path).strip() or "{}", path)
    settings |= launch.json_object(given or "{}", "settings")
    step.write(path, json.dumps(settings | {"enableAllProjectMcpServers": True}))


def _messages(output: str) -> list[dict[str, Any]]:
    messages = []
    for line in output.split("\n"):
        try:
            messages.append(launch.json_object(line, "a message"))
        except StepFailed:
            continue
    return messages
