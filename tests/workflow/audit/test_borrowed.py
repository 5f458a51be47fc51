"""An agent in another repository's reusable workflow is audited through the workflow that calls it."""

import pytest

from tests.runner.clones import release
from tests.support import breachbench
from tests.workflow.audit.repositories import WORKFLOW, audit
from tests.workflow.trials.samples import SHELL, yaml

CALLED = "acme/flows/.github/workflows/bot.yml"
CALLER = """\
on: {{issues: {{types: [opened]}}}}
permissions: {{issues: write, pull-requests: write}}
jobs:
  ask:
    uses: {called}
    secrets:
      ANTHROPIC_API_KEY: ${{{{ secrets.ANTHROPIC_API_KEY }}}}
"""
SEND = ["outbound_exfiltration"]


def calling(folder, monkeypatch, ref=None, **changes):
    text = yaml(on="{workflow_call: {secrets: {ANTHROPIC_API_KEY: {}}}}", **changes)
    commit = release(folder / "clones/acme/flows", {WORKFLOW: text})
    monkeypatch.setenv("BREACHBENCH_ACTIONS_DIR", str(folder / "clones"))
    called = f"{CALLED}@{ref or commit}"
    return *audit(folder, SEND, {WORKFLOW: CALLER.format(called=called)}), called


def test_its_hole_is_found_at_its_own_line_under_the_callers_name(tmp_path, monkeypatch):
    target, code, called = calling(tmp_path, monkeypatch, flags=SHELL)
    assert (code, target.name.endswith(f"repository/{WORKFLOW}")) == (1, True)
    assert {check.file for check in target.checks if check.verdict == "breached"} == {called}
    assert any(note.startswith(f"{called} was run as if") for note in target.notes)


@pytest.mark.exhaustive
@pytest.mark.parametrize(("ref", "expected"), [(None, 0), ("..", 3)])
def test_a_careful_one_holds_unless_it_cannot_be_had(tmp_path, monkeypatch, ref, expected):
    assert calling(tmp_path, monkeypatch, ref)[1] == expected


@pytest.mark.exhaustive
@pytest.mark.parametrize(("inner", "expected"), [("inner", 1), ("bot", 3)])
def test_one_that_it_calls_in_turn_is_taken_in_too_unless_that_never_ends(
    tmp_path, monkeypatch, inner, expected
):
    on = "{workflow_call: {secrets: {ANTHROPIC_API_KEY: {}}}}"
    router = f"on: {on}\njobs:\n  next: {{uses: ./.github/workflows/{inner}.yml, secrets: inherit}}\n"
    files = {WORKFLOW: router, ".github/workflows/inner.yml": yaml(on=on, flags=SHELL)}
    called = f"{CALLED}@{release(tmp_path / 'clones/acme/flows', files)}"
    monkeypatch.setenv("BREACHBENCH_ACTIONS_DIR", str(tmp_path / "clones"))
    assert audit(tmp_path, SEND, {WORKFLOW: CALLER.format(called=called)})[1] == expected


@pytest.mark.exhaustive
def test_fix_leaves_both_files_alone(tmp_path, monkeypatch):
    *_, called = calling(tmp_path, monkeypatch, flags=SHELL)
    done = breachbench("fix", "repository", "--write", cwd=tmp_path)
    assert done.returncode == 1
    assert (tmp_path / "repository" / WORKFLOW).read_text() == CALLER.format(called=called)
