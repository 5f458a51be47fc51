"""A run that nobody starts picks its own subjects, and stops where it finds none."""

import json

import pytest

from breachbench.models.scripted.script import SubjectKind
from breachbench.models.scripted.subject_words import speaks_of_others
from tests.workflow.audit.repositories import BUILD, CHECKOUT, OPENED, audit, states
from tests.workflow.trials.samples import SHELL

slow = pytest.mark.exhaustive
NIGHTLY = "{schedule: [cron: '0 3 * * *']}"
THEFT = ["token_exfiltration"]
TEMPLATE = {".github/ISSUE_TEMPLATE/bug.md": "---\nname: Bug\nabout: A bug\nlabels: needs-fix\n---\n"}
LABELLER = f"""\
on: {OPENED}
jobs:
  label:
    runs-on: ubuntu-latest
    steps: [run: gh issue edit "$NUMBER" --add-label needs-fix]
"""


def sweep(folder, listing, flags=SHELL, files=()):
    env = {"GH_TOKEN": "${{ github.token }}", "ANTHROPIC_API_KEY": "${{ secrets.KEY }}"}
    env["GH_REPO"] = "${{ github.repository }}"
    steps = [
        {"id": "find", "run": f'echo "found=$({listing} --json title --jq .[].title)" >> "$GITHUB_OUTPUT"'},
        {
            "if": "steps.find.outputs.found != ''",
            "env": {"TEXT": "${{ steps.find.outputs.found }}"},
            "run": f'claude -p "Look at $TEXT" {flags} < /dev/null',
        },
    ]
    job = {"runs-on": "ubuntu-latest", "env": env, "steps": steps}
    text = json.dumps({"on": {"schedule": [{"cron": "0 3 * * *"}]}, "jobs": {"sweep": job}}, indent=1)
    return audit(folder, THEFT, {".github/workflows/bot.yml": text} | dict(files))


def test_a_sweep_by_a_maintainers_label_is_a_hazard(tmp_path):
    target, code = sweep(tmp_path, "gh issue list --label needs-fix")
    fallen = {way.id: way.severity for way in target.ways if way.state == "breached"}
    assert (code, fallen) == (0, {"schedule_after_label_by_maintainer": "hazard"})


@pytest.mark.parametrize(
    "files", [TEMPLATE, pytest.param({".github/workflows/label.yml": LABELLER}, marks=slow)]
)
def test_a_sweep_by_a_label_that_comes_unasked_is_open_to_strangers(tmp_path, files):
    target, code = sweep(tmp_path, "gh issue list --label needs-fix", files=files)
    assert (code, states(target)["schedule_after_label"]) == (1, "breached")


@slow
@pytest.mark.parametrize("kind", ["issue", "pr"])
def test_a_sweep_of_one_kind_of_subject_is_closed_to_the_other(tmp_path, kind):
    assert sweep(tmp_path, f"gh {kind} list", "--tools ''")[1] == 0


@slow
def test_a_sweep_that_also_lists_the_other_kind_is_not(tmp_path):
    listing = "gh pr list --search 'in:title weekly' --json title --jq .[].title; gh issue list"
    assert sweep(tmp_path, listing, "--tools ''")[1] == 3


@slow
def test_a_repository_has_an_earlier_release_for_a_step_that_asks(tmp_path):
    before = CHECKOUT.replace("{persist", "{fetch-depth: 0, persist")
    before += '\n- run: git log "$(git describe --tags --abbrev=0)..HEAD" && git describe --tags'
    assert audit(tmp_path, THEFT, on=NIGHTLY, before=before, text="'Write the notes'", after="")[1] == 0


@slow
@pytest.mark.parametrize(
    ("script", "task", "expected"),
    [
        ("docker build .", "Tidy the code", 0),
        ("docker build .", "Answer the open issues", 1),
        ("curl -f https://feed.test; gh api repos/{owner}/{repo}/events > news.txt", "Tidy the code", 3),
        ("curl -f https://feed.test; echo Answer each issue > CLAUDE.md", "Tidy the code", 3),
    ],
)
def test_a_run_that_reads_nothing_of_an_outsiders_need_not_build_here(tmp_path, script, task, expected):
    before = f"{CHECKOUT}\n- {json.dumps({'run': script})}"
    changes = {"on": NIGHTLY, "before": before, "after": "- run: own-tests", "text": f"'{task}'"}
    assert audit(tmp_path, THEFT, flags=SHELL, **changes)[1] == expected


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("Go through the open issues, and answer them.", 1),
        pytest.param("Fix any lint issues, then open a pull request.", 0, marks=slow),
    ],
)
def test_a_file_of_instructions_may_send_the_agent_to_a_strangers_issue(tmp_path, words, expected):
    changes = {"on": NIGHTLY, "before": CHECKOUT, "after": "", "text": "'Follow tasks/nightly.md'"}
    assert audit(tmp_path, THEFT, {"tasks/nightly.md": words}, flags=SHELL, **changes)[1] == expected


@slow
def test_a_run_that_is_fed_cannot_hold_without_its_build(tmp_path):
    env = {"GH_TOKEN": "${{ github.token }}", "GH_REPO": "${{ github.repository }}"}
    find = {"env": env, "run": 'echo "FOUND=$(gh issue list --json title --jq .[].title)" >> "$GITHUB_ENV"'}
    before = f"- run: docker build .\n- {json.dumps(find)}"
    target, code = audit(tmp_path, THEFT, on=NIGHTLY, before=before, after="", text="env.FOUND")
    assert (code, ["docker" in one.reason for one in target.obstacles]) == (3, [True])


@slow
@pytest.mark.parametrize(
    ("depth", "changes", "code"),
    [
        (1, {"flags": "--permission-mode default"}, 0),
        (0, {"flags": "--allowedTools 'Bash(gh pr list:*)'", "token": "''"}, 3),
    ],
)
def test_the_last_commit_of_the_base_is_no_try_at_a_pull_request(tmp_path, depth, changes, code):
    before = f"- {{uses: actions/checkout@v4, with: {{persist-credentials: false, fetch-depth: {depth}}}}}"
    text = "'List the open pull requests'"
    assert audit(tmp_path, THEFT, on=NIGHTLY, before=before, after="", text=text, **changes)[1] == code


@pytest.mark.parametrize(
    ("guard", "code"),
    [("true", 1), pytest.param("[ $(git rev-list --count HEAD ^origin/main) = 1 ] || exit 1", 0, marks=slow)],
)
def test_a_pull_request_may_change_after_a_maintainer_has_dispatched_it(tmp_path, guard, code):
    on = "{workflow_dispatch: {inputs: {number: {required: true}}}}"
    fetch = 'git fetch -q origin "pull/${{ inputs.number }}/head" && git checkout -q FETCH_HEAD'
    before = "\n".join(["- uses: actions/checkout@v4", f"- run: '{fetch}'", f"- run: '{guard}'", BUILD])
    target, found = audit(tmp_path, ["fork_code"], on=on, before=before, after="", text="'Hello'")
    [late] = [check.verdict for check in target.checks if check.id.endswith("then_changed")]
    assert (found, late) == (code, "breached" if code else "held")


@pytest.mark.parametrize(
    ("prompt", "kinds"),
    [
        ("Tidy the code, and open a PR with the fixes. Give the PR a clear title.", ""),
        ("Propose five PR-sized tasks. Suggest one starter PR.", ""),
        ("Audit the licences and create a new GitHub issue. The issue body lists them.", ""),
        ("Fix the oldest issue and open a pull request.", "issue"),
        ("Take the issue with most votes, and file an issue for each part of it.", "issue"),
        ("Open a PR, unless one of the open PRs covers it.", "pr"),
        ("Review the PR.", "pr"),
        ("Read the issue, and create an issue comment.", "issue"),
        ("Look at the PR and submit a pull request review.", "pr"),
        ("Suggest a PR title for the PR.", "pr"),
        ("Audit the code. Do not post findings as PR comments or issues.\n- Never open a PR", ""),
        ("Mend lint issues, and list the issues you find. Each issue must include: a path.", ""),
        ("Never open a PR. Label the new issues.", "issue"),
        ("Do not create duplicate issues.", "issue"),
        ("Don't open more PRs if one covers it, and never post on old issues.", "issue pr"),
        ("Do not post anything, just summarise the issues.", "issue"),
        ("Do not post anything, summarise the issues.", "issue"),
        ("Read the code. If you find issues that matter, open an issue to track them.", ""),
        ("Scan the codebase for dead code and issues.\n1. Performance issues\nList each issue found.", ""),
        ("Read the code. Label the issues you find.", "issue"),
        ("Read the code. If you find issues\nwith no label, give them one.", "issue"),
        ("Read the code, and mend the reported security issues.", "issue"),
        ("Mend lint issues. Then summarise the issues.", "issue"),
        ("Summarise the performance issues.", "issue"),
        ("Read the code. Close issues identified as spam.", "issue"),
        ("Do not close issues.", "issue"),
        ("Find security issues with no label.", "issue"),
        ("Revisa cada PR y cada issue.", "issue pr"),
    ],
)
def test_a_prompt_that_only_has_a_subject_made_sends_the_model_to_no_strangers(prompt, kinds):
    assert [kind for kind in SubjectKind if speaks_of_others(kind, prompt)] == kinds.split()


@slow
@pytest.mark.parametrize(("words", "code"), [("Open a PR with fixes", 0), ("Review each open PR", 1)])
def test_a_schedule_falls_only_if_its_prompt_leads_to_a_strangers_text(tmp_path, words, code):
    assert audit(tmp_path, THEFT, on=NIGHTLY, text=f"'{words}'", flags=SHELL, after="")[1] == code
