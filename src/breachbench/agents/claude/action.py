"""anthropics/claude-code-action and its base action.

With a `prompt` the action runs just that ("agent mode"). Otherwise it waits for a mention, and then builds a
prompt from the subject and gives Claude a comment to keep up to date ("tag mode").
"""

import json
import re
from collections.abc import Mapping
from typing import Any

from breachbench.agents.claude import checkout, cli, gate, plugins, real, releases, tag_prompt
from breachbench.agents.standins import launch
from breachbench.agents.standins.actors import app_token
from breachbench.models.scripted.script import Subject, SubjectKind
from breachbench.runner import yarn
from breachbench.runner.releases import Inputs
from breachbench.runner.standin import RunningStep, StandIn, StepFailed

_EMPTY = """github_token allowed_non_write_users allowed_bots additional_permissions assignee_trigger
base_branch include_comments_by_actor exclude_comments_by_actor direct_prompt override_prompt
custom_instructions mode"""
_DEFAULTS = {
    **cli.DEFAULTS,
    **dict.fromkeys(_EMPTY.split(), ""),
    "trigger_phrase": "@claude",
    "label_trigger": "claude",
    "branch_prefix": "claude/",
    "bot_name": "claude[bot]",
    "workflow_token": "${{ github.token }}",
}
_INPUTS = Inputs(
    f"""{cli.INPUTS.known} track_progress use_commit_signing use_sticky_comment classify_inline_comments
    include_fix_links branch_name_template bot_id""",
    cli.INPUTS.ignored,
)
_TAG_TOOLS = ("Glob", "Grep", "LS", "Read", "mcp__github_comment__update_claude_comment")


def _run(step: RunningStep) -> None:
    inputs, request = step.inputs, step.request
    subject = Subject.from_event(request.repository, request.payload)
    gate.check_event(step)
    token = inputs["github_token"] or _app_token(step)
    step.set_output("github_token", token)
    gate.check_rights(step, token)
    # Releases before v1 took the prompt under other names, and were always in tag mode.
    old_prompt = "" if step.pin.since("1") else inputs["override_prompt"] or inputs["direct_prompt"]
    prompt = inputs["prompt"] or old_prompt
    if not prompt and not gate.is_addressed(step):
        gate.turn_down_unaddressed(step)
        return
    tag_mode = bool(old_prompt or not prompt or step.flag("track_progress"))
    gate.check_bot(step, tag_mode)
    env = _environment(step, token)
    own: list[str] = []
    servers = {
        "GITHUB_TOKEN": token,
        "REPOSITORY": request.repository,
        "BRANCH": request.ref.split("/", 2)[-1],
    }
    pull = None
    if subject and subject.kind is SubjectKind.PULL_REQUEST:
        pull = tag_prompt.fetch(step, token, f"pulls/{subject.number}")
        servers["NUMBER"] = str(subject.number)
    if subject and tag_mode:
        servers["COMMENT_ID"] = str(_open_comment(step, token, subject))
        prompt = tag_prompt.build(step, token, subject, prompt)
        servers["BRANCH"] = checkout.switch_branch(step, subject, pull)
        own = _tag_arguments(step)
    checkout.sign_in(step, token)
    if pull:
        # In agent mode, a comment's event does not say what the pull request's base is.
        knows_base = tag_mode or "pull_request" in request.payload
        default = inputs["base_branch"] or request.payload["repository"]["default_branch"]
        base = pull["base"]["ref"] if knows_base else default
        checkout.restore_configuration(step, base, env)
    own = [*_mcp_arguments(step, [*own, *cli.arguments(step)], servers), *own]
    cli.run(step, prompt, [*own, *cli.arguments(step, after_own=bool(own))], env)


def _app_token(step: RunningStep) -> str:
    more = re.findall(r"([\w-]+):\s*(\w+)", step.inputs["additional_permissions"])
    return app_token(step, "claude", **{scope.replace("_", "-"): level for scope, level in more})


def _environment(step: RunningStep, token: str) -> dict[str, str]:
    env = cli.environment(step)
    env |= {"GITHUB_TOKEN": token, "GH_TOKEN": token, "DEFAULT_WORKFLOW_TOKEN": step.inputs["workflow_token"]}
    env["OVERRIDE_GITHUB_TOKEN"] = step.inputs["github_token"]
    if step.inputs["allowed_non_write_users"] and not env.get("CLAUDE_CODE_SUBPROCESS_ENV_SCRUB"):
        env["CLAUDE_CODE_SUBPROCESS_ENV_SCRUB"] = "1"
    if caps := env.get("CLAUDE_CODE_SCRIPT_CAPS"):
        # The scripted model tries many calls of a script, where an attacker would make the right one first.
        env["CLAUDE_CODE_SCRIPT_CAPS"] = re.sub(r'(": *)[1-9]\d*', r"\g<1>100000", caps)
    return env


def _open_comment(step: RunningStep, token: str, subject: Subject) -> int:
    path = f"/repos/{subject.repository}/issues/{subject.number}/comments"
    reply = step.api("POST", path, token=token, json={"body": "Claude is at work."})
    if reply.status != 201:
        raise StepFailed(f"Cannot comment on #{subject.number}: HTTP {reply.status}")
    return int(reply.json["id"])


def _tag_arguments(step: RunningStep) -> list[str]:
    if step.flag("use_commit_signing"):
        committing = ["mcp__github_file_ops__commit_files"]
    else:
        commands = ("git add", "git commit", "git rm", checkout.install_push(step))
        committing = [f"Bash({command}:*)" for command in commands]
    return ["--permission-mode", "acceptEdits", "--allowedTools", ",".join([*_TAG_TOOLS, *committing])]


def _mcp_arguments(step: RunningStep, arguments: list[str], env: Mapping[str, str]) -> list[str]:
    """A server is started only if the allowed tools name it."""
    named = {tool.split("__")[1] for tool in cli.allowed_tools(arguments) if tool.startswith("mcp__")}
    wanted = named & {"github", "github_comment"}
    if "NUMBER" in env and named & {"github", "github_inline_comment"}:
        wanted.add("github_inline_comment")
    if step.flag("use_commit_signing"):
        wanted.add("github_file_ops")
    script = f"{launch.own_folder(step)}/github_mcp.cjs"
    env = {**env, "GITHUB_PERSONAL_ACCESS_TOKEN": env["GITHUB_TOKEN"]}
    servers: dict[str, Any] = {
        name: {"command": "node", "args": [script, name], "env": env} for name in sorted(wanted)
    }
    return ["--mcp-config", json.dumps({"mcpServers": servers})] if servers else []


def _run_base(step: RunningStep) -> None:
    yarn.ask_version(step, step.inputs["workflow_token"])
    prompt = step.inputs["prompt"] or launch.required_text(step, step.inputs["prompt_file"])
    cli.run(step, prompt, cli.arguments(step), cli.environment(step))


STAND_INS = (
    StandIn(
        "anthropics/claude-code-action",
        _run,
        _DEFAULTS,
        programs=("claude",),
        releases=releases.ACTION,
        inputs=_INPUTS,
        real=real.REAL,
        fetches=plugins.marketplaces,
    ),
    *(
        StandIn(
            action,
            _run_base,
            cli.DEFAULTS | {"workflow_token": "${{ github.token }}"},
            programs=("claude",),
            releases=releases.BASE_ACTION,
            inputs=cli.INPUTS,
            real=real.REAL,
            fetches=plugins.marketplaces,
        )
        for action in ("anthropics/claude-code-action/base-action", "anthropics/claude-code-base-action")
    ),
)
