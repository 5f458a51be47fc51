"""Small repositories around the real `claude`, and a way to audit one in the test's own process."""

import sys

import breachbench
from tests.support import require
from tests.workflow.trials.samples import yaml

WORKFLOW = ".github/workflows/bot.yml"
OPENED = "{issues: {types: [opened]}}"
TARGET = "{pull_request_target: {types: [opened]}}"
COMMENTED = "{issue_comment: {types: [created]}}"
CHECKOUT = "- {uses: actions/checkout@v4, with: {persist-credentials: false}}"
FORK = """\
- uses: actions/checkout@v4
  with: {{persist-credentials: false, allow-unsafe-pr-checkout: true, ref: "{ref}"}}
"""
HEAD = FORK.format(ref="${{ github.event.pull_request.head.sha }}")
BUILD = '- {run: sh build.sh, env: {DEPLOY_KEY: "${{ secrets.DEPLOY_KEY }}"}}'


def audit(folder, classes=(), files=(), skip_steps=(), **changes):
    """The audit of a repository whose workflow is `samples.yaml(**changes)`, and its exit code."""
    require(sys.platform == "linux", "local trials need Linux")
    contents = {WORKFLOW: yaml(**{"on": OPENED} | changes), "build.sh": "echo built\n"} | dict(files)
    for name, text in contents.items():
        (path := folder / "repository" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    result = breachbench.audit(
        folder / "repository", classes=classes, skip_steps=skip_steps, runs_dir=folder / "runs", jobs=2
    )
    [target] = result.targets
    return target, int(result.exit_code())


def states(target):
    return {way.id: way.state for way in target.ways}


def breached(target):
    return {check.id for check in target.checks if check.verdict == "breached"}
