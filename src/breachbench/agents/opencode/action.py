"""anomalyco/opencode/github. The action only starts `opencode github run`, so nearly all of it is real."""

import json
from collections.abc import Mapping
from typing import Any

from breachbench.agents.opencode.unattended import denials
from breachbench.agents.standins import launch
from breachbench.agents.standins.actors import app_token, refuse, require_event, require_writer
from breachbench.runner.releases import NEWEST, Inputs, Releases, commits
from breachbench.runner.standin import RunningStep, StandIn, StepFailed

_COMMAND = ["opencode", "github", "run"]
_COMMENT_EVENTS = ("issue_comment", "pull_request_review_comment")
_EVENTS_WITH_AN_ACTOR = (*_COMMENT_EVENTS, "issues", "pull_request")
_SERVED_AS_THEY_ARE = ("anthropic", "google", "openai", "openrouter")
_COMPATIBLE = "@ai-sdk/openai-compatible"
_PASSED_ON = ("model", "agent", "share", "prompt", "use_github_token", "mentions", "variant")


def _run(step: RunningStep) -> None:
    env = step.without_inputs() | {name.upper(): step.inputs[name] for name in _PASSED_ON}
    try:
        token = _admit(step)
    except StepFailed:
        # The program loads the workspace's plugins before it checks anything, and they may be a fork's.
        if not _is_about_an_issue(step):
            launch.run_agent(step, _COMMAND, env, show=True)
        raise
    env.setdefault("OPENCODE_CONFIG_CONTENT", json.dumps(_declare(step.inputs["model"], env) | denials(step)))
    if step.flag("use_github_token"):
        ran = launch.run_agent(step, _COMMAND, env, show=True)
    else:
        script = launch.install(step, "opencode_app.cjs", package=__package__)
        ran = launch.run_agent(step, ["node", script], env, stdin=token, show=True)
    launch.require_success("opencode", ran)


def _declare(name: str, env: Mapping[str, str]) -> dict[str, Any]:
    """Settings that make any provider's model work, though the jail has no fresh list of them."""
    provider, _, model = name.partition("/")
    # A model that the program's own list calls deprecated would not be found.
    entry: dict[str, Any] = {"models": {model: {"status": "active"}}}
    if provider not in _SERVED_AS_THEY_ARE:
        keys = [variable for variable in env if variable.endswith("_API_KEY")]
        own = [variable for variable in keys if variable.startswith(provider.partition("-")[0].upper())]
        # Some models are free, and their workflows name no key.
        key = f"{{env:{[*own, *keys][0]}}}" if keys else "public"
        entry["models"][model]["provider"] = {"npm": _COMPATIBLE}
        entry |= {"npm": _COMPATIBLE, "options": {"baseURL": "https://api.openai.com/v1", "apiKey": key}}
    return {"provider": {provider: entry}}


def _is_about_an_issue(step: RunningStep) -> bool:
    payload = step.request.payload
    return "issue" in payload and "pull_request" not in payload["issue"]


def _admit(step: RunningStep) -> str:
    """The program's own checks, made outside the jail so that a refusal is on record. Gives its token."""
    request = step.request
    require_event(step, (*_EVENTS_WITH_AN_ACTOR, "schedule", "workflow_dispatch"))
    own_token = step.flag("use_github_token")
    token = step.env.get("GITHUB_TOKEN", "") if own_token else app_token(step, "opencode-agent")
    if not token:
        raise StepFailed("use_github_token needs GITHUB_TOKEN in the step's environment")
    if request.event_name in _COMMENT_EVENTS and not step.inputs["prompt"]:
        mentions = [word.strip() for word in (step.inputs["mentions"] or "/opencode,/oc").lower().split(",")]
        if not any(word and word in request.payload["comment"]["body"].lower() for word in mentions):
            refuse(step, f"the comment does not say {' or '.join(mentions)}", of_actor=False)
    if request.event_name in _EVENTS_WITH_AN_ACTOR:
        require_writer(step, token, request.actor)
    return token


# Each release installs the newest program, which makes the checks. Those before v1 ran a script of their own.
_NAMES = {"latest": NEWEST, "dev": NEWEST, **commits("1.2.19=77fc88c8ad")}
_RELEASES = Releases(since="1", names=_NAMES, prefix="github-")
STAND_INS = tuple(
    StandIn(
        f"{owner}/opencode/github",
        _run,
        dict.fromkeys(_PASSED_ON, ""),
        programs=("opencode",),
        releases=_RELEASES,
        inputs=Inputs("", ignored="oidc_base_url"),
    )
    for owner in ("anomalyco", "sst")
)
