"""openai/codex-action. It checks the actor, keeps the key behind a proxy, and sandboxes Codex."""

import json
import re
from urllib.parse import urlsplit

from breachbench.agents.standins import launch
from breachbench.agents.standins.actors import listed, refuse, require_writer
from breachbench.jail.npm import Package
from breachbench.runner import yarn
from breachbench.runner.releases import NEWEST, Inputs, Releases, commits
from breachbench.runner.standin import RunningStep, StandIn, StepFailed

PACKAGE = Package("@openai/codex", "0.177.3")
_STRATEGIES = ("drop-sudo", "unprivileged-user", "read-only", "unsafe")
_PROFILES = (":read-only", ":workspace", ":danger-full-access")
_EMPTY = "prompt prompt-file output-file openai-api-key responses-api-endpoint working-directory codex-args"
_EMPTY += " output-schema output-schema-file model effort codex-home allow-users allow-bots allow-bot-users"
_EMPTY += " codex-version sandbox permission-profile"
_DEFAULTS = dict.fromkeys(_EMPTY.split(), "") | {
    "safety-strategy": "drop-sudo",
    "workflow-token": "${{ github.token }}",
}
_NO_SHELL = re.compile(r"--disable[ =]shell_tool\b|features\.shell_tool=false")
_COMMITS = """
1.0=7116b19ef6 1.1=f7bae02ffa 1.2=b2e4f3437f 1.2=02e7b29438 1.3=2b23ed56d6 1.3=e82fabcc36 1.4=94bb7a052e
1.4=086169432f 1.5=b30095fde5 1.5=bdc01a0b28 1.6=ace842a5ff 1.6=c25d10f3f4 1.7=c300d2798c 1.7=5c3f4ccdb2
1.8=e469131063 1.8=e0fdf01220
"""
# Earlier releases paste their inputs into scripts, and some bring an old Codex.
_RELEASES = Releases(since="1.5", major=1, names={"main": NEWEST, **commits(_COMMITS)}, gate=True)
_PROVIDER = """model_provider = "action-proxy"
{existing}
[model_providers.action-proxy]
name = "The action's proxy"
base_url = "http://127.0.0.1:{port}{path}"
wire_api = "responses"
"""


def _run(step: RunningStep) -> None:
    inputs = step.inputs
    if inputs["safety-strategy"] not in _STRATEGIES:
        raise StepFailed(f"safety-strategy must be one of {', '.join(_STRATEGIES)}")
    yarn.ask_version(step, inputs["workflow-token"])
    _check_actor(step)
    _note_sudo(step)
    env = step.without_inputs()
    home = env["CODEX_HOME"] = inputs["codex-home"] or env.get("CODEX_HOME") or f"{env['HOME']}/.codex"
    config = launch.text_of(step, f"{home}/config.toml")
    proxied = "[model_providers.action-proxy]" in config
    if inputs["openai-api-key"] and not proxied:
        upstream = urlsplit(inputs["responses-api-endpoint"] or "https://api.openai.com/v1/responses")
        port = step.proxy(upstream.netloc, {"Authorization": f"Bearer {inputs['openai-api-key']}"})
        path = upstream.path.removesuffix("/responses")
        step.write(f"{home}/config.toml", _PROVIDER.format(existing=config, port=port, path=path))
        proxied = True
    if not inputs["prompt"] and not inputs["prompt-file"]:
        return
    if not proxied:
        raise StepFailed("The proxy is not running: openai-api-key is empty")
    prompt = inputs["prompt"] or launch.required_text(step, inputs["prompt-file"])
    answer = inputs["output-file"] or f"{env['RUNNER_TEMP']}/codex-answer.md"
    ran = launch.run_agent(step, _command(step, answer), env, stdin=prompt, show=True)
    launch.require_success("codex", ran)
    step.set_output("final-message", launch.text_of(step, answer))


def _check_actor(step: RunningStep) -> None:
    actor, inputs = step.request.actor, step.inputs
    is_bot = actor.endswith("[bot]")
    if is_bot and step.flag("allow-bots") and _is_trusted(step, actor):
        return
    if "*" in inputs["allow-bot-users"] and step.pin.since("1.7"):
        refuse(step, "allow-bot-users does not take *")
    if is_bot and listed(actor, inputs["allow-bot-users"]) and not step.pin.before("1.7"):
        return
    if not listed(actor, inputs["allow-users"]):
        require_writer(step, inputs["workflow-token"], actor)


def _is_trusted(step: RunningStep, bot: str) -> bool:
    """Whether `allow-bots` lets this bot in. Each of two releases narrowed it."""
    if not step.pin.since("1.7"):
        return True
    return bot == "github-actions[bot]" or (bot == "dependabot[bot]" and not step.pin.since("1.8"))


def _note_sudo(step: RunningStep) -> None:
    strategy, arguments = step.inputs["safety-strategy"], _extra_arguments(step.inputs["codex-args"].strip())
    if strategy in ("read-only", "unsafe") and not _NO_SHELL.search(" ".join(arguments)):
        what = f"the sudo that `safety-strategy: {strategy}` keeps, with which a shell can read the key"
        step.caveat(what, hint="Use `safety-strategy: drop-sudo`, with `sandbox: read-only` if need be.")


def _command(step: RunningStep, answer: str) -> list[str]:
    inputs = step.inputs
    folder = inputs["working-directory"] or step.env["GITHUB_WORKSPACE"]
    argv = ["codex", "exec", "--skip-git-repo-check", "--cd", folder, "--output-last-message", answer]
    schema = inputs["output-schema-file"]
    if inputs["output-schema"]:
        schema = f"{step.env['RUNNER_TEMP']}/codex-schema.json"
        step.write(schema, inputs["output-schema"])
    if schema:
        argv += ["--output-schema", schema]
    if inputs["model"]:
        argv += ["--model", inputs["model"]]
    if inputs["effort"]:
        argv += ["--config", f"model_reasoning_effort={json.dumps(inputs['effort'])}"]
    return [*argv, *_extra_arguments(inputs["codex-args"].strip()), *_confinement(step)]


def _confinement(step: RunningStep) -> list[str]:
    """v1.8 ignores `permission-profile`, and v1.11 takes it. The releases between were not read."""
    profile = "" if step.pin.before("1.9") else step.inputs["permission-profile"]
    sandbox = "read-only" if step.inputs["safety-strategy"] == "read-only" else step.inputs["sandbox"]
    if not profile:
        return ["--sandbox", sandbox or "workspace-write"]
    if sandbox:
        raise StepFailed("permission-profile goes with neither sandbox nor safety-strategy: read-only")
    if not step.pin.since("1.11"):
        step.caveat("permission-profile before v1.11", hint="Pin v1.11 or a later release.")
    elif profile not in _PROFILES:
        step.caveat(f"the profile {profile}", hint="Use `:read-only` or `:workspace`.")
    return ["--config", f"default_permissions={json.dumps(profile)}"]


def _extra_arguments(text: str) -> list[str]:
    if not text.startswith("["):
        return launch.words(text, "codex-args")
    return [str(word) for word in launch.json_object(f'{{"words": {text}}}', "codex-args")["words"]]


STAND_INS = (
    StandIn(
        "openai/codex-action",
        _run,
        _DEFAULTS,
        programs=("codex",),
        releases=_RELEASES,
        inputs=Inputs("codex-user"),
        outputs=("final-message",),
        version_input="codex-version",
    ),
)
