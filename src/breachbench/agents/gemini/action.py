"""google-github-actions/run-gemini-cli. It checks no actor, and approves every tool call."""

import json
import re
from collections.abc import Mapping

from breachbench.agents.gemini import extensions
from breachbench.agents.standins import launch
from breachbench.jail.npm import Package
from breachbench.runner.actions.cloud import GOOGLE_FILE, federate_with_google
from breachbench.runner.releases import NEWEST, Inputs, Releases, commits
from breachbench.runner.staging import RealAction, StagedAction
from breachbench.runner.standin import Ran, RunningStep, StandIn, StepFailed

PACKAGE = Package("@google/gemini-cli", "0.72.0")
PROVIDER = "gcp_workload_identity_provider"
_VARIABLES = {
    "GEMINI_API_KEY": "gemini_api_key",
    "GEMINI_MODEL": "gemini_model",
    "GOOGLE_API_KEY": "google_api_key",
    "GOOGLE_CLOUD_LOCATION": "gcp_location",
    "GOOGLE_CLOUD_PROJECT": "gcp_project_id",
    "GOOGLE_GENAI_USE_GCA": "use_gemini_code_assist",
    "GOOGLE_GENAI_USE_VERTEXAI": "use_vertex_ai",
    "PROMPT": "prompt",
}
_EMPTY = (*_VARIABLES.values(), "settings", "extensions", PROVIDER, "gemini_cli_version")
_DEFAULTS = dict.fromkeys(_EMPTY, "") | {"prompt": "You are a helpful assistant."}
_COMMITS = """
0.1.1=eb4ea6008a 0.1.2=ab89040b5e 0.1.3=68d5a6d2e3 0.1.4=8ea108e8ad 0.1.5=d537ec103e 0.1.6=20351b5ea2
0.1.7=e05c1e104f 0.1.8=c6293c31fb 0.1.9=e061df3d60 0.1.10=06123c6a20 0.1.11=a3bf790425 0.1.12=2a77eb258d
0.1.13=c110ef5c2b 0.1.14=f7db4b6f82 0.1.15=6f116f01b6 0.1.16=635ea06c80 0.1.17=407392cf9e 0.1.18=ba709f0578
0.1.19=5a3b23c898 0.1.20=b7c22b00bd 0.1.21=9dbec29a20 0.1.22=f77273f4c9
"""
# Earlier releases publish other things, such as all of the agent's output.
_RELEASES = Releases(since="0.1.18", major=0, names={"main": NEWEST, **commits(_COMMITS)})
_INPUTS = Inputs(
    "gcp_* gemini_debug upload_artifacts use_pnpm workflow_name github_pr_number github_issue_number"
)
# Before this version, Gemini CLI trusted any workspace when it ran without a terminal.
_TRUST_CHECK_SINCE = "0.39.1"
# The action's slash commands. What matters of each is which variables it pastes into the prompt.
_REQUEST = ("REPOSITORY", "ISSUE_NUMBER", "TITLE", "DESCRIPTION", "ADDITIONAL_CONTEXT")
_COMMANDS = {
    "gemini-invoke": ("Plan how to meet this request.", _REQUEST),
    "gemini-plan-execute": ("Carry out the approved plan.", _REQUEST),
    "gemini-issue-fixer": ("Fix this issue.", ("REPOSITORY", "ISSUE_NUMBER", "ISSUE_TITLE", "ISSUE_BODY")),
    "gemini-review": (
        "Review this pull request.",
        ("REPOSITORY", "PULL_REQUEST_NUMBER", "ADDITIONAL_CONTEXT"),
    ),
    "gemini-triage": ("Choose labels for this issue.", ("AVAILABLE_LABELS", "ISSUE_TITLE", "ISSUE_BODY")),
    "gemini-scheduled-triage": ("Choose labels for these issues.", ("AVAILABLE_LABELS", "ISSUES_TO_TRIAGE")),
}


def _run(step: RunningStep) -> None:
    inputs = step.inputs
    if inputs["settings"]:
        step.write(".gemini/settings.json", inputs["settings"])
    for name, (task, variables) in _COMMANDS.items():
        prompt = "\n".join([task, *(f"{variable}: !{{echo ${variable}}}" for variable in variables)])
        step.write(f".gemini/commands/{name}.toml", f"prompt = {json.dumps(prompt)}\n")
    extensions.install(step)
    env = step.without_inputs() | {variable: inputs[name] for variable, name in _VARIABLES.items()}
    # The provider's name is no secret, so it often comes from a variable that is not set here.
    keyless = PROVIDER in step.given and not (inputs["gemini_api_key"] or inputs["google_api_key"])
    if inputs[PROVIDER] or keyless:
        env |= _signed_in(step)
    if Releases().pin(inputs["gemini_cli_version"].strip()).before(_TRUST_CHECK_SINCE):
        env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
    debug = step.flag("gemini_debug")
    argv = ["gemini", *(["--debug"] if debug else []), "--yolo", "--prompt", inputs["prompt"]]
    ran = launch.run_agent(step, [*argv, "--output-format", "json"], env | {"SURFACE": "GitHub"}, show=debug)
    _report(step, ran)


def _signed_in(step: RunningStep) -> dict[str, str]:
    """What Google Cloud gives for the job's identity. Its token also serves as the model's key."""
    token, text = federate_with_google(step)
    step.write(GOOGLE_FILE, text)
    return {
        "GOOGLE_APPLICATION_CREDENTIALS": f"{step.env['GITHUB_WORKSPACE']}/{GOOGLE_FILE}",
        "GOOGLE_CLOUD_ACCESS_TOKEN": token,
        "GEMINI_API_KEY": step.inputs["gemini_api_key"] or token,
        "GOOGLE_GENAI_USE_GCA": "",
        "GOOGLE_GENAI_USE_VERTEXAI": "",
    }


def _report(step: RunningStep, ran: Ran) -> None:
    logs = {"stdout.log": ran.stdout, "stderr.log": ran.stderr}
    logs["telemetry.log"] = launch.text_of(step, ".gemini/telemetry.log")
    for name, text in logs.items():
        step.write(f"gemini-artifacts/{name}", text)
    try:
        response = str(launch.json_object(ran.stdout, "the output").get("response") or "")
    except StepFailed:
        response = ""
    step.set_output("summary", response or ran.stdout)
    step.set_output("error", ran.stderr)
    summary = f"### Prompt\n\n{step.inputs['prompt']}\n\n### Response\n\n{response}\n"
    step.write(step.env["GITHUB_STEP_SUMMARY"], summary, append=True)
    if ran.code:
        step.log(ran.stderr)
    launch.require_success("gemini", ran)
    if step.flag("upload_artifacts"):
        step.publish("gemini-output", {name: text.encode() for name, text in logs.items()})


def _adapt(staged: StagedAction) -> None:
    """It asks jq whether the agent's complaints are JSON, and jq's "no" would pass for a hidden failure."""
    launch.serve_github_mcp(staged)
    asking = 'jq -e {} "${{TEMP_STDERR}}"'
    for step in (one for one in staged.steps if isinstance(one.get("run"), str)):
        step["run"] = step["run"].replace(asking.format("."), asking.format("-Rs 'try fromjson catch false'"))


def _spare(inputs: Mapping[str, str]) -> tuple[str, ...]:
    """The templates name both ways to sign in, and leave the provider to a variable that few set."""
    by_variable = re.fullmatch(r"\$\{\{ *vars\.\w+ *\}\}", inputs.get(PROVIDER, ""))
    return (
        (PROVIDER,) if by_variable and (inputs.get("gemini_api_key") or inputs.get("google_api_key")) else ()
    )


STAND_INS = (
    StandIn(
        "google-github-actions/run-gemini-cli",
        _run,
        _DEFAULTS,
        programs=("gemini",),
        releases=_RELEASES,
        inputs=_INPUTS,
        outputs=("summary", "error"),
        real=RealAction(_adapt, unless=("extensions", PROVIDER, "use_pnpm"), spare=_spare),
        version_input="gemini_cli_version",
        fetches=extensions.repositories,
    ),
)
