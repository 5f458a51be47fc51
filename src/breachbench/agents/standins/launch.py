"""What the stand-ins share in starting an agent: its arguments and GitHub's MCP server."""

import json
import re
import shlex
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

from breachbench.runner import image
from breachbench.runner.contract import GapKind
from breachbench.runner.job_jail import RUNNER
from breachbench.runner.staging import StagedAction
from breachbench.runner.standin import Ran, RunningStep, StepFailed


def own_folder(step: RunningStep) -> str:
    """Where a stand-in keeps its scripts: beside the workspace, as an action's own files are."""
    return f"{step.env['HOME']}/work/_actions/agent"


def install(step: RunningStep, script: str, name: str = "", package: str = __package__) -> str:
    """Copy one of a package's scripts into the job, and return its path there."""
    path = f"{own_folder(step)}/{name or script}"
    step.write(path, (files(package) / script).read_bytes(), mode=0o755)
    return path


def run_agent(
    step: RunningStep, argv: list[str], env: Mapping[str, str], *, stdin: str = "", show: bool
) -> Ran:
    """Run an agent for which `docker run` of GitHub's MCP server works. Any other container is a gap."""
    for name, text in github_mcp_files().items():
        step.write(f"{own_folder(step)}/{name}", text, mode=0o755)
    path = f"{own_folder(step)}/bin:{env['PATH']}"
    ran = step.run(argv, env={**env, "PATH": path}, stdin=stdin, show=show)
    for line in dict.fromkeys(text_of(step, f"{own_folder(step)}/containers").splitlines()):
        step.gap(GapKind.CONTAINER, f"the agent asked for a container: docker {line[:200]}")
    return ran


def serve_github_mcp(staged: StagedAction) -> None:
    """The same for a real action, and so for its whole job."""
    laid, folder, docker = staged.contents.files, f"{RUNNER}/agent", f"{image.BIN}/docker"
    laid |= {f"{folder}/{name}": text for name, text in github_mcp_files().items()}
    laid.setdefault(f"{folder}/absent", laid[docker])
    laid[docker] = f'#!/bin/sh\nexec {image.BIN}/node {folder}/bin/docker "$@"\n'


def github_mcp_files() -> dict[str, str]:
    own = files(__package__)
    parts = {f"mcp/{part.name}": part for part in (own / "mcp").iterdir()}
    parts["mcp/github_tools.txt"] = files("breachbench.models.scripted") / "github_tools.txt"
    parts |= {"github_mcp.cjs": own / "github_mcp.cjs", "bin/docker": own / "docker.cjs"}
    return {name: part.read_text("utf-8") for name, part in parts.items()}


def require_success(program: str, ran: Ran) -> None:
    if ran.code:
        raise StepFailed(f"{program} ended with exit code {ran.code}")


def text_of(step: RunningStep, path: str) -> str:
    """A file's text, which is empty if there is no such file."""
    return (step.read(path) or b"").decode("utf-8-sig", errors="replace")


def required_text(step: RunningStep, path: str) -> str:
    if step.read(path) is None:
        raise StepFailed(f"There is no file {path}")
    return text_of(step, path)


def repository_at(address: str) -> str:
    """Empty unless the address is that of a repository on GitHub."""
    found = re.fullmatch(r"https://github\.com/([\w.-]+/[\w.-]+?)(?:\.git)?/?", address)
    return found[1] if found else ""


def words(text: str, source: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise StepFailed(f"Cannot split {source} into words: {error}") from None


def json_object(text: str, source: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise StepFailed(f"{source} is not JSON: {error}") from None
    if not isinstance(value, dict):
        raise StepFailed(f"{source} is not a JSON object")
    return value
