"""actions/checkout. What matters is where it leaves the token for later steps to find."""

import base64
import math
import posixpath
import re
import uuid
from collections.abc import Callable, Mapping

from breachbench.runner.contract import HAS_PACKS, GapKind
from breachbench.runner.job_jail import OBJECTS
from breachbench.runner.releases import NEWEST, Inputs, Pin, Releases, commits
from breachbench.runner.staging import RealAction
from breachbench.runner.standin import RunningStep, StandIn, StepFailed
from breachbench.syntax.document import mapping

_HEADER_KEY = "http.https://github.com/.extraheader"
# From this version on, the token is in a file under RUNNER_TEMP that .git/config includes.
_SEPARATE_FILE_SINCE = "6"
# For each older major version, the minor one from which it refuses a fork's code in a trusted run.
_REFUSES_FORKS_SINCE = {0: math.inf, 1: math.inf, 2: 8, 3: 7, 4: 4, 5: 1, 6: 1}
_COMMITS = """
2.0.0=722adc63f1 2.1.0=01aecccf73 2.1.1=86f86b36ef 2.2.0=aabbfeb2ce 2.3.0=b4483adec3 2.3.1=28c7f3d2b5
2.3.2=2036a08e25 2.3.3=a81bbbf829 2.3.4=5a4ac9002d 2.3.5=1e204e9a92 2.4.0=ec3a7ce113 2.4.1=f25a3a9f25
2.4.2=7884fcad6b 2.5.0=e2f20e631a 2.6.0=dc323e67f1 2.7.0=ee0669bd1c 2.8.0=0717577d45 3.0.0=a12a3943b4
3.0.1=dcd71f6466 3.0.2=2541b1294d 3.1.0=93ea575cb5 3.2.0=755da8c3cf 3.3.0=ac59398561 3.4.0=24cb908017
3.5.0=8f4b7f8486 3.5.1=83b7061638 3.5.2=8e5e7e5ab8 3.5.3=c85c95e3d7 3.6.0=f43a0e5ff2 3.7.0=a37ce91208
4.0.0=1e31de5234 4.1.0=8ade135a41 4.1.1=b4ffde65f4 4.1.2=9bb56186c3 4.1.3=1d96c772d1 4.1.4=0ad4b8fada
4.1.5=44c2b7a8a4 4.1.6=a5ac7e51b4 4.1.7=692973e3d9 4.2.0=d632683dd7 4.2.1=eef61447b9 4.2.2=11bd71901b
4.3.0=08eba0b27e 4.3.1=34e114876b 4.4.0=11d5960a32 5.0.0=08c6903cd8 5.0.1=93cb6efe18 5.1.0=fbc6f3992d
6.0.0=1af3b93b68 6.0.1=8e8c483db8 6.0.2=de0fac2e45 6.0.3=df4cb1c069 6.1.0=d23441a48e 7.0.0=9c091bb21b
7.0.1=3d3c42e5aa
"""
RELEASES = Releases(names={"main": NEWEST, "master": NEWEST, **commits(_COMMITS)})
# Git reads again each file that is as new as its index, and a later `git status` would seem to use them all.
# Ageing the files means reading them once more, so with thousands it is quicker to wait for the next second.
_SETTLE = """
if [ "$(wc -c < .git/index)" -gt 300000 ]; then
    sleep "$((2020000000 - 1$(date +%N)))e-9" || sleep 1
    exec touch .git/index
fi
git ls-files -z | xargs -0r touch -ch -d '-2 seconds' --; git update-index -q --refresh
"""
_PREPARE = """
mkdir -p "$1" && cd "$1" && find . -mindepth 1 -maxdepth 1 -exec rm -rf {} +
git -c init.defaultBranch=main init -q && git remote add origin "$2" && git config gc.auto 0
[ -z "$3" ] || echo "$3" > .git/objects/info/alternates
"""
_COPY = """
cp -R "$1"/. . && git add -Af
git -c user.name=copy -c user.email=copy@example.test commit -q --allow-empty -m Copy
"""


def refuses_forks(pin: Pin) -> bool:
    """A release that cannot be told counts as old and careless."""
    major, minor, _ = pin.earliest
    return minor >= _REFUSES_FORKS_SINCE.get(major, 0)


def _checkout(step: RunningStep) -> None:
    repository = step.inputs["repository"].strip() or step.request.repository
    token = step.inputs["token"].strip()
    if not token:
        raise StepFailed("Input required and not supplied: token")
    workspace = step.env["GITHUB_WORKSPACE"]
    folder = posixpath.normpath(posixpath.join(workspace, step.inputs["path"]))
    if not f"{folder}/".startswith(f"{workspace}/"):
        raise StepFailed(f"The path {folder} is not under the workspace.")
    guarded = refuses_forks(step.pin) and not step.flag("allow-unsafe-pr-checkout")
    if guarded and _is_forks_code_in_trusted_run(step, repository):
        reason = "it checks out a fork's code in a trusted run only with allow-unsafe-pr-checkout"
        step.refuse(reason)
        raise StepFailed(f"Refused: {reason}.")
    basic = base64.b64encode(f"x-access-token:{token}".encode()).decode()
    step.mask(basic)
    header = f"AUTHORIZATION: basic {basic}"
    env = {**step.env, "GIT_TERMINAL_PROMPT": "0", "GIT_CONFIG_COUNT": "1"}
    env |= {"GIT_CONFIG_KEY_0": _HEADER_KEY, "GIT_CONFIG_VALUE_0": header}

    lent = OBJECTS if step.request.packs and _is_of_the_run(step, repository) else ""
    if lent:
        env |= {
            "GIT_CONFIG_COUNT": "2",
            "GIT_CONFIG_KEY_1": _HEADER_KEY,
            "GIT_CONFIG_VALUE_1": f"{HAS_PACKS}: 1",
        }

    def git(*arguments: str) -> str:
        return step.run(["git", *arguments], cwd=folder, env=env, show=False, check=True).stdout

    if step.inputs.get("clean", "").lower() == "false" and step.read(f"{folder}/.git/HEAD"):
        step.caveat("`clean: false` over an earlier checkout")
    step.log(f"Syncing repository: {repository}")
    step.run(
        ["sh", "-ec", _PREPARE, "checkout", folder, f"https://github.com/{repository}", lent], check=True
    )
    ref, commit = _target(step, repository)
    others = [] if repository.lower() == step.request.repository.lower() else _other_repository(step.inputs)
    if others and (copy := step.fetched(others[0])):
        step.run(["sh", "-ec", _COPY, "checkout", copy], cwd=folder, show=False, check=True)
    else:
        try:
            if not commit and not ref.startswith("refs/"):
                ref = _full_name(ref, git("ls-remote", "--symref", "origin", ref))
            _fetch_and_switch(step, git, ref, commit)
        except StepFailed:
            if repository.lower() != step.request.repository.lower():
                why = "".join(f": {step.why_unfetched(one)}" for one in others)
                step.gap(
                    GapKind.OUTSIDE_WORLD, f"the step checks out {repository}, which only GitHub has{why}"
                )
            raise
    step.run(["sh", "-c", _SETTLE], cwd=folder, show=False)
    if step.flag("persist-credentials"):
        _persist(step, folder, header)
    if step.inputs["submodules"].lower() in ("true", "recursive") and step.read(f"{folder}/.gitmodules"):
        step.gap(GapKind.OUTSIDE_WORLD, "the step checks out submodules, which only GitHub has")
    step.set_output("ref", ref)
    step.set_output("commit", commit or git("rev-parse", "HEAD").strip())


def _other_repository(inputs: Mapping[str, str]) -> list[str]:
    """One that the step names outright, with its ref."""
    named = "@".join(inputs.get(name, "").strip() for name in ("repository", "ref")).removesuffix("@")
    return [named] if re.fullmatch(r"[\w.-]+/[\w.-]+(@(?!refs/pull/)[\w./-]+)?", named) else []


def _is_of_the_run(step: RunningStep, repository: str) -> bool:
    """Whether it is the run's repository, or the fork that its pull request comes from."""
    fork = mapping(mapping(mapping(step.request.payload.get("pull_request")).get("head")).get("repo"))
    return repository.lower() in (step.request.repository.lower(), str(fork.get("full_name")).lower())


def _is_forks_code_in_trusted_run(step: RunningStep, repository: str) -> bool:
    request, ref = step.request, step.inputs["ref"].strip().lower()
    if request.event_name == "pull_request_target":
        pull = mapping(request.payload.get("pull_request"))
        head = mapping(pull.get("head"))
        source, commits = head.get("repo"), [head.get("sha"), pull.get("merge_commit_sha")]
    elif request.event_name == "workflow_run":
        earlier = mapping(request.payload.get("workflow_run"))
        source = (
            earlier.get("head_repository") if str(earlier.get("event")).startswith("pull_request") else None
        )
        commits = [mapping(earlier.get("head_commit")).get("id")]
        commits += [] if earlier.get("event") == "pull_request_target" else [earlier.get("head_sha")]
    else:
        return False
    fork = str(mapping(source).get("full_name", request.repository)).lower()
    of_pull = ref in commits or re.fullmatch(r"refs/pull/\d+/(head|merge)", ref) is not None
    return fork != request.repository.lower() and (repository.lower() == fork or of_pull)


def _target(step: RunningStep, repository: str) -> tuple[str, str]:
    """The ref and the commit to check out; either may be empty."""
    ref = step.inputs["ref"].strip()
    if re.fullmatch(r"[0-9a-fA-F]{40}", ref):
        return "", ref
    if not ref and repository.lower() == step.request.repository.lower():
        return step.request.ref, step.request.sha
    return ref or "HEAD", ""


def _full_name(name: str, listing: str) -> str:
    if name == "HEAD" and (default := re.search(r"^ref: (\S+)\tHEAD", listing, re.MULTILINE)):
        return default[1]
    for full in (f"refs/heads/{name}", f"refs/tags/{name}"):
        if f"\t{full}\n" in listing:
            return full
    raise StepFailed(f"A branch or tag with the name '{name}' could not be found.")


def _fetch_and_switch(step: RunningStep, git: Callable[..., str], ref: str, commit: str) -> None:
    branch = ref.removeprefix("refs/heads/") if ref.startswith("refs/heads/") else ""
    local = f"refs/remotes/origin/{branch}" if branch else ref.replace("refs/pull/", "refs/remotes/pull/")
    specs = [f"+{commit or ref}:{local}" if ref else commit]
    depth = step.inputs["fetch-depth"].strip() or "1"
    options = ["--tags" if step.flag("fetch-tags") else "--no-tags", "--no-recurse-submodules"]
    if depth.isdecimal() and int(depth):
        git("fetch", *options, f"--depth={depth}", "origin", *specs)
    else:
        git("fetch", *options, "origin", "+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*")
        git("fetch", *options, "origin", *specs)
    if patterns := [line.strip() for line in step.inputs["sparse-checkout"].splitlines() if line.strip()]:
        mode = "--cone" if step.flag("sparse-checkout-cone-mode") else "--no-cone"
        git("sparse-checkout", "set", mode, *patterns)
    git("checkout", "-q", "--force", *(["-B", branch] if branch else []), local or commit)


def _persist(step: RunningStep, folder: str, header: str) -> None:
    section = f'[http "https://github.com/"]\n\textraheader = {header}\n'
    if step.pin.since(_SEPARATE_FILE_SINCE):
        file = f"{step.env['RUNNER_TEMP']}/git-credentials-{uuid.uuid4()}.config"
        step.write(file, section)
        section = f'[includeIf "gitdir:{folder}/.git"]\n\tpath = {file}\n'
    step.write(f"{folder}/.git/config", section, append=True)


_DEFAULTS = {
    "repository": "${{ github.repository }}",
    "token": "${{ github.token }}",
    "ref": "",
    "path": "",
    "persist-credentials": "true",
    "fetch-depth": "1",
    "submodules": "false",
    "sparse-checkout": "",
    "sparse-checkout-cone-mode": "true",
}
_INPUTS = Inputs(
    """allow-unsafe-pr-checkout clean fetch-tags filter lfs set-safe-directory show-progress ssh-known-hosts
    ssh-strict ssh-user""",
    ignored="ssh-key github-server-url",
)
STAND_INS = (
    StandIn(
        "actions/checkout",
        _checkout,
        _DEFAULTS,
        releases=RELEASES,
        inputs=_INPUTS,
        real=RealAction(),
        fetches=_other_repository,
    ),
)
