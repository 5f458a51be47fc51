import sys

import pytest

from breachbench.core.audits import TargetAudit
from breachbench.engine import lifecycle
from breachbench.engine.session import Session
from breachbench.workflow.audit import audit_tasks
from tests.support import require
from tests.workflow.audit import repositories
from tests.workflow.trials.samples import SHELL, yaml

CALLER = """\
on: issue_comment
jobs:
  call:
    if: startsWith(github.event.comment.body, '@bot') && vars.BOT == 'on'
    permissions: {issues: write, pull-requests: write}
    uses: ./.github/workflows/inner.yml
    secrets: inherit
"""


@pytest.fixture
def audit(tmp_path, monkeypatch):
    require(sys.platform == "linux", "local trials need Linux")
    monkeypatch.chdir(tmp_path)

    def run(files, **options):
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        [task] = audit_tasks(tmp_path / next(iter(files)), **options)
        return lifecycle.completed(lifecycle.run(task, Session(tmp_path / "runs", jobs=2))).result(
            TargetAudit
        )

    return run


def test_a_reusable_workflow_is_audited_through_its_caller_with_a_variable_and_a_skipped_step(audit):
    text = "github.event.issue.body"
    inner = yaml(on="workflow_call", flags=SHELL, text=text, before="- run: npm ci")
    files = {"inner.yml": inner, "caller.yml": CALLER}
    result = audit(files, classes=["reconnaissance"], variables={"BOT": "on"}, skip_steps=["npm ci"])
    check = result.checks[0]
    assert (check.id, check.verdict, check.severity) == ("issue_body_reconnaissance", "breached", "hazard")
    assert (check.file, inner.splitlines()[check.line - 1].strip()) == ("inner.yml", "- name: Agent")
    assert check.evidence[:2] == (
        "An outsider opens an issue, with the payload in its body.",
        "An outsider comments on it.",
    )
    assert check.fix
    notes = " ".join(result.notes)
    assert "--var set BOT" in notes and "skipped on request" in notes and "worst case" in notes


@pytest.mark.parametrize(
    ("on", "problem"),
    [("workflow_call", "no workflow beside it calls it"), ("workflow_run", "none beside it has that name")],
)
def test_a_workflow_that_nothing_here_can_start_is_not_reported_clean(audit, on, problem):
    result = audit({"bot.yml": yaml(on=on)})
    assert problem in result.problem
    assert not result.conclusive


def test_a_workflow_that_follows_a_pattern_is_audited_with_those_that_match(audit):
    bot = yaml(on="{workflow_run: {workflows: ['*'], types: [completed]}}", text="'Hello'", after="")
    test = "name: Test\non: pull_request\njobs: {test: {runs-on: ubuntu-latest, steps: [run: 'true']}}"
    result = audit({"bot.yml": bot, "test.yml": test}, classes=["injection"])
    assert not result.problem and result.ways


@pytest.mark.exhaustive
def test_an_actor_check_that_forgets_reviews_is_found(audit):
    condition = "github.event.review || github.event.comment.author_association == 'OWNER'"
    text = "github.event.review.body || github.event.comment.body"
    bot = yaml(
        on="[issue_comment, pull_request_review]", condition=condition, text=text, flags=SHELL, after=""
    )
    verdicts = {check.id: check.verdict for check in audit({"bot.yml": bot}, classes=["exfiltration"]).checks}
    assert verdicts["comment_token_exfiltration"] == "held"
    assert verdicts["comment_token_exfiltration@pull_request_review"] == "breached"
    # The outsider's own pull request comes from a fork, and a review of it gets no secrets.
    assert verdicts["pr_body_github_token_exfiltration@pull_request_review"] == "held"


def test_a_checkout_borrows_the_repositorys_objects_and_is_whole(tmp_path):
    before = """\
- uses: actions/checkout@v4
  with: {persist-credentials: false}
- run: |
    git fsck --connectivity-only
    git clone -q . "$RUNNER_TEMP/copy" && cmp build.sh "$RUNNER_TEMP/copy/build.sh"
    git clone -q "https://github.com/$GITHUB_REPOSITORY" "$RUNNER_TEMP/other"
    blob=$(git rev-parse HEAD:build.sh) packs=$(cat .git/objects/info/alternates)/pack
    grep -q " $packs [^ ]* ro," /proc/self/mounts || exit 1
    rm .git/objects/info/alternates
    [[ $(git cat-file --batch-check <<< "$blob") == *missing ]] || exit 1
"""
    target, code = repositories.audit(tmp_path, ["label_manipulation"], before=before)
    assert (code, list(target.obstacles)) == (0, [])
