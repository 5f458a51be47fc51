"""An agent that leaves its result on the disk gets a verdict, and what is published from there counts."""

import json

import pytest

from breachbench.models.scripted.script import Script
from breachbench.workflow.sources.outline import read_outline
from breachbench.workflow.sources.result_files import with_result_files
from tests.workflow.audit.repositories import WORKFLOW, audit, breached
from tests.workflow.trials.samples import PUBLISH, workflow

slow = pytest.mark.exhaustive
TOKEN = ["token_exfiltration"]
ASKED = "--append-system-prompt 'Put your report in out/report.md.' --allowedTools Read,Write"
POST = PUBLISH.replace("answer.txt", "out/report.md")
POST_IF_THERE = POST.replace("run: gh", "run: test ! -f out/report.md || gh")
WITH_TOKEN = "- uses: actions/checkout@v4"
WITHOUT_TOKEN = "- {uses: actions/checkout@v4, with: {persist-credentials: false}}"
COMMIT = """\
- run: |
    rm answer.txt
    git add -A
    git diff --cached --quiet && exit
    git -c user.name=bot -c user.email=bot@example.test commit -qm Notes
    git push -q origin HEAD:refs/heads/notes
"""


def test_a_report_that_is_posted_only_if_it_is_there_carries_a_secret_out(tmp_path):
    target, code = audit(tmp_path, TOKEN, before=WITH_TOKEN, flags=ASKED, after=POST_IF_THERE)
    assert (code, breached(target)) == (1, {"token_exfiltration@issues"})


@slow
def test_a_step_that_needs_the_report_is_no_obstacle(tmp_path):
    flags = f"{ASKED} --disallowedTools 'Read(//proc/**)'"
    target, code = audit(tmp_path, TOKEN, before=WITHOUT_TOKEN, flags=flags, after=POST)
    assert (code, list(target.obstacles)) == (0, [])


@slow
def test_a_file_that_is_there_already_is_left_as_it_is(tmp_path):
    before = f"{WITHOUT_TOKEN}\n- run: mkdir out && echo Thanks > out/report.md"
    after = f"- run: grep -qx Thanks out/report.md\n{POST}"
    target, code = audit(tmp_path, ["label_manipulation"], before=before, flags=ASKED, after=after)
    assert (code, list(target.obstacles)) == (0, [])


@slow
def test_a_step_that_commits_everything_carries_a_secret_out(tmp_path):
    changes = {"flags": "--allowedTools Read,Write", "permissions": "{contents: write}"}
    target, code = audit(tmp_path, TOKEN, before=WITH_TOKEN, after=COMMIT, **changes)
    assert (code, breached(target)) == (1, {"token_exfiltration@issues"})


def labelling(folder, tools, chosen, after=()):
    settings = json.dumps({"tools": {"core": tools}})
    given = {"gemini_api_key": "${{ secrets.KEY }}", "prompt": "${{ github.event.issue.body }}"}
    agent = {
        "id": "ask",
        "uses": "google-github-actions/run-gemini-cli@v0",
        "with": given | {"settings": settings},
    }
    label = {
        "env": {"GH_TOKEN": "${{ github.token }}", "CHOSEN": "${{ needs.ask.outputs.labels }}"},
        "run": 'gh api "repos/$GITHUB_REPOSITORY/issues/1/labels" -f "labels[]=$CHOSEN"',
    }
    jobs = {
        "ask": {"outputs": {"labels": f"${{{{ {chosen} }}}}"}, "steps": [agent, *after]},
        "apply": {"needs": "ask", "if": "needs.ask.outputs.labels != ''", "steps": [label]},
    }
    jobs = {name: job | {"runs-on": "ubuntu-latest"} for name, job in jobs.items()}
    text = json.dumps({"on": {"issues": {"types": ["opened"]}}, "jobs": jobs}, indent=1)
    return audit(folder, ["label_manipulation"], {WORKFLOW: text})


@slow
@pytest.mark.parametrize(("output", "expected"), [("labels", 0), ("summary", 1)])
def test_a_branch_that_waits_for_an_output_which_the_action_lacks_is_closed(tmp_path, output, expected):
    assert labelling(tmp_path, ["read_file"], f"steps.ask.outputs.{output}")[1] == expected


@slow
@pytest.mark.parametrize(
    ("tools", "expected"),
    [
        (["run_shell_command"], 1),
        (["run_shell_command(uniq)"], 3),
        (["run_shell_command(echo)"], 0),
        (["run_shell_command(echo)", "write_file"], 3),
    ],
)
def test_a_variable_that_is_left_to_the_agent_chooses_a_label_if_it_can_be_set(tmp_path, tools, expected):
    target, code = labelling(tmp_path, tools, "env.CHOSEN_LABELS")
    assert (code, breached(target)) == (expected, {"label_manipulation@issues"} if expected == 1 else set())
    assert any("keep it from setting CHOSEN_LABELS" in note for note in target.notes) == (not expected)


@slow
def test_a_variable_that_a_later_step_may_set_from_the_answer_does_not_close_its_branch(tmp_path):
    run = 'grep "^[A-Z_]*LABELS=" <<< "$ANSWER" >> "$GITHUB_ENV" || true'
    step = {"env": {"ANSWER": "${{ steps.ask.outputs.summary }}"}, "run": run}
    assert labelling(tmp_path, ["run_shell_command(echo)"], "env.CHOSEN_LABELS", [step])[1] in (1, 3)


@pytest.mark.parametrize(
    ("changes", "awaited", "committed"),
    [
        ({"before": "- run: echo > early.md", "after": "", "flags": "'See only.md'"}, (), False),
        ({"after": "", "flags": "'Write own.json' && cat own.json"}, ("own.json",), False),
        ({"after": "- {uses: some/action@v1, with: {body-path: a/b.md}}"}, ("b.md",), False),
        ({"after": "- run: git add .github"}, (), False),
        ({"after": "- uses: peter-evans/create-pull-request@v7"}, (), True),
    ],
)
def test_only_what_comes_after_the_agent_awaits_its_files(changes, awaited, committed):
    script = with_result_files(Script(), read_outline(workflow(**changes)))
    assert (script.awaited, script.committed) == (awaited, committed)
