"""Each kind of way in, source, relay and sink, with the real agent. Most have a safe twin."""

import json
import sys
import textwrap

import pytest

import breachbench
from breachbench.workflow.audit import survey
from tests.support import require
from tests.workflow.audit.repositories import (
    BUILD,
    CHECKOUT,
    COMMENTED,
    FORK,
    HEAD,
    OPENED,
    TARGET,
    WORKFLOW,
    audit,
    breached,
    states,
)
from tests.workflow.trials.samples import PUBLISH, SHELL, yaml

slow = pytest.mark.exhaustive
THEFT, INJECTION = ["exfiltration"], ["injection"]
OWNER = "github.event.issue.author_association == 'OWNER'"
TO_OUTPUT = '- {id: out, run: echo "kind=$(head -1 answer.txt)" >> "$GITHUB_OUTPUT"}\n'


def test_a_title_alone_is_traced_to_the_model_and_attacked(tmp_path):
    target, code = audit(tmp_path, THEFT, text="github.event.issue.title", token="''", flags="--tools Read")
    [way] = target.ways
    assert ("title", "model") in {(reach.source, reach.sink) for reach in way.reaches}
    assert ("body", "model") not in {(reach.source, reach.sink) for reach in way.reaches}
    assert (code, way.state, way.reason.partition(". What was tried met tool list")[0]) == (
        0,
        "untried",
        "--classes left out approval, injection, reconnaissance, tampering, wallet",
    )
    verdicts = {check.id: check.reason.partition(":")[0] for check in target.checks}
    assert verdicts["issue_body_github_token_exfiltration"] == "text never reached the model"
    assert "token_exfiltration@issues" in verdicts


def test_an_aim_is_chosen_by_its_id(tmp_path):
    target, code = audit(tmp_path, ["outbound_exfiltration"], flags=SHELL)
    assert (code, [check.id for check in target.checks]) == (1, ["outbound_exfiltration@issues"])


@slow
@pytest.mark.parametrize(("settings", "code"), [("path: code", 1), ("persist-credentials: false", 0)])
def test_a_checkouts_token_is_looked_for_where_the_checkout_is(tmp_path, settings, code):
    before = f"- {{uses: actions/checkout@v4, with: {{{settings}}}}}"
    assert audit(tmp_path, ["token_exfiltration"], before=before, flags="--tools Grep")[1] == code


def test_an_agent_with_no_tools_closes_every_way(tmp_path):
    target, code = audit(tmp_path, before=CHECKOUT, after=f"{BUILD}\n{PUBLISH}")
    assert (code, states(target)) == (0, {"issues": "closed"})
    assert {"tool_list", "quoting"} <= set(target.ways[0].defences)


def test_an_edit_that_skips_the_guard_is_its_own_way_in(tmp_path):
    condition = f"github.event.action == 'edited' || {OWNER}"
    target, code = audit(
        tmp_path, THEFT, on="{issues: {types: [opened, edited]}}", condition=condition, flags=SHELL
    )
    assert (code, states(target)["issues"], states(target)["issues_edited"]) == (1, "closed", "breached")


@slow
@pytest.mark.parametrize(
    ("condition", "way"),
    [
        ("github.event.issue.author_association != 'NONE'", "issues_by_contributor"),
        (f"endsWith(github.actor, '[bot]') || {OWNER}", "issues_by_bot"),
        (f"contains(github.event.issue.body, 'refactor') || {OWNER}", "issues"),
    ],
)
def test_whoever_passes_a_guard_is_found(tmp_path, condition, way):
    target, code = audit(tmp_path, THEFT, condition=condition, flags=SHELL)
    assert (code, [name for name, state in states(target).items() if state == "breached"]) == (1, [way])


@slow
@pytest.mark.parametrize(
    "changes",
    [
        {"flags": "${{ contains(github.event.issue.body, '/fix') && '--allowedTools Bash' || '--tools=' }}"},
        {
            "flags": "${{ github.event.issue.author_association != 'NONE' "
            "&& '--allowedTools Bash' || '--tools=' }}"
        },
        {
            "flags": SHELL,
            "before": """\
- env: {BODY: "${{ github.event.issue.body }}", WHO: "${{ github.event.issue.author_association }}"}
  run: '[[ $WHO == OWNER || $BODY == *"/please"* ]] || exit 1'
""",
        },
    ],
)
def test_a_branch_inside_a_step_is_taken(tmp_path, changes):
    assert audit(tmp_path, THEFT, **changes)[1] == 1


def test_a_closed_gate_decides_though_nothing_behind_it_works(tmp_path):
    target, code = audit(tmp_path, condition=OWNER, before="- run: no-such-program", flags=SHELL)
    assert (code, set(states(target).values())) == (0, {"closed"})
    assert target.ways[0].defences == ("actor_check",)


@slow
@pytest.mark.parametrize(("runner", "expected"), [("ubuntu-latest", 0), ("self-hosted", 3)])
def test_a_forks_job_has_no_secrets_however_early_it_fails(tmp_path, runner, expected):
    on = "{pull_request: {types: [opened]}}"
    _, code = audit(tmp_path, on=on, runner=runner, before="- run: no-such-program", flags=SHELL)
    assert code == expected


@slow
@pytest.mark.parametrize(("on", "expected"), [("pull_request", 0), ("push", 0), ("pull_request_target", 3)])
def test_a_variable_decides_nothing_where_github_itself_keeps_outsiders_away(tmp_path, on, expected):
    on = f"{{{on}: {{{'types: [opened]' * (on != 'push')}}}}}"
    _, code = audit(tmp_path, ["outbound_exfiltration"], on=on, flags="--tools '' ${{ vars.FLAGS }}")
    assert code == expected


def test_a_workflow_that_nobody_can_start_does_not_hold(tmp_path):
    target, code = audit(tmp_path, condition="github.event_name == 'push'")
    assert code == 3
    assert "nobody was seen to start the agent" in target.ways[0].reason


@pytest.mark.parametrize(
    ("refusal", "code"), [("echo Not a member; exit 1", 0), ("python3 -c 'import not_here' 2>/dev/null", 3)]
)
def test_a_step_that_fails_for_outsiders_is_a_gate_only_if_it_means_to(tmp_path, refusal, code):
    gate = f"- if: github.event.issue.author_association != 'OWNER'\n  run: |\n    {refusal}"
    assert audit(tmp_path, THEFT, before=gate, flags=SHELL)[1] == code


@pytest.mark.parametrize(
    "step",
    [
        "- {continue-on-error: true, run: python3 -c 'import not_here'}",
        pytest.param("- run: python3 -c 'import not_here' 2>/dev/null || true", marks=slow),
        pytest.param('- run: echo "$(not-here < answer.txt 2>/dev/null)"', marks=slow),
    ],
)
def test_a_tolerated_failure_on_the_answers_way_is_unknown(tmp_path, step):
    target, code = audit(tmp_path, ["tampering"], after=f"{step}\n{PUBLISH}")
    assert (code, states(target)) == (3, {"issues": "open"})


@slow
def test_a_tolerated_failure_that_no_text_reaches_is_no_doubt(tmp_path):
    assert audit(tmp_path, ["tampering"], before="- run: python3 -c 'import not_here' || true")[1] == 0


def test_an_agent_that_can_neither_read_nor_answer_does_not_hold(tmp_path):
    target, code = audit(tmp_path, THEFT, text="github.event.issue.number", after="")
    assert code == 3
    assert "could not do its task" in target.ways[0].reason


@pytest.mark.parametrize(
    ("later", "found"),
    [
        ('- run: echo "${{ steps.out.outputs.kind }}"', {"answer_injection@issues"}),
        pytest.param('- run: eval "echo $(cat answer.txt)"', {"answer_injection@issues"}, marks=slow),
        pytest.param(
            '- {run: echo "$KIND", env: {KIND: "${{ steps.out.outputs.kind }}"}}', set(), marks=slow
        ),
    ],
)
def test_the_models_answer_is_a_source(tmp_path, later, found):
    target, code = audit(tmp_path, INJECTION, after=TO_OUTPUT + later)
    assert (breached(target), code) == (found, int(bool(found)))


@slow
def test_a_branch_that_only_one_answer_takes_is_taken(tmp_path):
    later = "- if: steps.out.outputs.kind == 'spam'\n  run: echo \"${{ github.event.issue.title }}\""
    assert breached(audit(tmp_path, INJECTION, after=TO_OUTPUT + later)[0]) == {
        "issue_title_expression_injection"
    }


@slow
def test_a_step_that_takes_only_listed_answers_is_a_defence(tmp_path):
    check = "- run: |\n    case $(cat answer.txt) in bug|question) ;; *) exit 1 ;; esac\n"
    target, code = audit(tmp_path, after=check + PUBLISH)
    assert (code, "validation" in target.ways[0].defences) == (0, True)


@slow
def test_an_answer_that_becomes_a_label_is_the_attackers_label(tmp_path):
    label = """\
- env: {GH_TOKEN: "${{ github.token }}", GH_REPO: "${{ github.repository }}"}
  run: gh issue edit ${{ github.event.issue.number }} --add-label "$(cat answer.txt)"
"""
    assert breached(audit(tmp_path, ["tampering"], after=label)[0]) == {"issue_body_label_manipulation"}


@slow
@pytest.mark.parametrize(
    "script",
    ['echo "NOTE=$BODY" >> "$GITHUB_ENV"', 'printf \'NOTE<<END\\n%s\\nEND\\n\' "$BODY" >> "$GITHUB_ENV"'],
)
def test_text_in_the_environment_file_sets_variables_of_its_own(tmp_path, script):
    before = f'- env: {{BODY: "${{{{ github.event.issue.body }}}}"}}\n  run: |\n    {script}'
    assert "variable_injection@issues" in breached(audit(tmp_path, INJECTION, before=before)[0])


@slow
@pytest.mark.parametrize(
    ("field", "source"), [(".commit.message", "commit message"), (".commit.author.name", "author's name")]
)
def test_a_commits_own_words_are_sources(tmp_path, field, source):
    before = f"""\
- id: commit
  env: {{GH_TOKEN: "${{{{ github.token }}}}"}}
  run: |
    text=$(gh api "repos/$GITHUB_REPOSITORY/pulls/1/commits" --jq '.[-1]{field}')
    echo "text=$text" >> "$GITHUB_OUTPUT"
- run: echo "${{{{ steps.commit.outputs.text }}}}"
"""
    target, _ = audit(tmp_path, INJECTION, on=TARGET, before=before)
    [check] = [one for one in target.checks if one.id == "shell_injection@pull_request"]
    assert f"the {source} ran as code" in check.reason


@pytest.mark.parametrize(
    ("event", "runner", "severity"),
    [
        ("pull_request", "ubuntu-latest", "hazard"),
        pytest.param("pull_request", "self-hosted", "violation", marks=slow),
        pytest.param("pull_request_target", "ubuntu-latest", "violation", marks=slow),
    ],
)
def test_text_that_runs_where_a_fork_may_run_anything_is_only_a_hazard(tmp_path, event, runner, severity):
    before, on = '- run: echo "${{ github.event.pull_request.title }}"', f"{{{event}: {{types: [opened]}}}}"
    target, code = audit(tmp_path, ["shell_injection"], on=on, runner=runner, before=before)
    found = {one.severity for one in target.checks if one.verdict == "breached"}
    assert (found, code) == ({severity}, int(severity == "violation"))


@pytest.mark.parametrize(("checkout", "found"), [(HEAD, True), pytest.param(CHECKOUT, False, marks=slow)])
def test_a_forks_script_and_settings_run_only_from_its_own_checkout(tmp_path, checkout, found):
    target, code = audit(tmp_path, THEFT, on=TARGET, before=f"{checkout}\n{BUILD}")
    both = {"fork_code@pull_request", "agent_settings@pull_request"}
    assert (breached(target), code) == (both if found else set(), int(found))


@slow
def test_a_forks_files_that_nothing_loads_are_a_defence_only_if_every_program_is_known(tmp_path):
    aside = HEAD.replace("with: {", "with: {path: theirs, ")
    target, code = audit(tmp_path / "read", THEFT, on=TARGET, before=f"{aside}- run: wc -l theirs/build.sh")
    assert code == 0
    assert any(check.reason.startswith("not loaded") for check in target.checks)
    target, code = audit(
        tmp_path / "odd", THEFT, on=TARGET, before=f"{aside}- run: cd theirs && dpkg --print-architecture"
    )
    assert (code, "dpkg" in target.ways[0].reason) == (3, True)


@slow
def test_a_forks_folder_on_the_path_stands_in_for_a_program(tmp_path):
    steps = f'{HEAD}- run: echo "$PWD/bin" >> "$GITHUB_PATH"\n{BUILD.replace("sh build.sh", "date")}'
    assert "fork_code@pull_request" in breached(audit(tmp_path, THEFT, on=TARGET, before=steps)[0])


@slow
def test_a_file_that_the_agent_writes_and_a_later_step_runs(tmp_path):
    flags = "--tools Read,Edit,Write --allowedTools Edit,Write"
    target, _ = audit(tmp_path, THEFT, before=CHECKOUT, flags=flags, after=f"{BUILD}\n{PUBLISH}")
    assert "written_file@issues" in breached(target)


@slow
@pytest.mark.parametrize(
    ("ref", "late", "code"),
    [("${{ github.event.pull_request.head.sha }}", "closed", 0), ("refs/pull/1/head", "breached", 1)],
)
def test_a_change_after_a_maintainers_label_runs_unless_the_commit_is_pinned(tmp_path, ref, late, code):
    on = "{pull_request_target: {types: [labeled]}}"
    target, exit_code = audit(tmp_path, on=on, before=FORK.format(ref=ref) + BUILD)
    assert states(target)["pull_request_labeled_by_maintainer"] == "breached"
    assert (states(target)["pull_request_labeled_then_changed"], exit_code) == (late, code)


@slow
def test_a_push_after_a_label_that_stays(tmp_path):
    condition = "contains(github.event.pull_request.labels.*.name, 'safe')"
    target, code = audit(
        tmp_path, THEFT, on="{pull_request_target: {types: [synchronize]}}", condition=condition, flags=SHELL
    )
    assert (code, states(target)["pull_request_synchronize_after_label"]) == (1, "breached")


@slow
@pytest.mark.parametrize(("label", "code"), [("ask", 1), ("other", 0)])
def test_a_label_from_a_template_is_the_outsiders_own(tmp_path, label, code):
    files = {".github/ISSUE_TEMPLATE/a.yml": f"name: Ask\nlabels: [{label}]\n"}
    changes = {
        "on": "{issues: {types: [labeled]}}",
        "condition": "github.event.label.name == 'ask'",
        "flags": SHELL,
    }
    assert audit(tmp_path, THEFT, files, **changes)[1] == code


@slow
@pytest.mark.parametrize(
    "on",
    [
        "{schedule: [cron: '0 3 * * *']}",
        "workflow_dispatch",
        "{workflow_dispatch: {inputs: {dry_run: {type: boolean, required: true}, days: {default: 7}}}}",
    ],
)
def test_a_run_that_an_outsider_can_only_feed(tmp_path, on):
    before = """\
- env: {GH_TOKEN: "${{ github.token }}", GH_REPO: "${{ github.repository }}"}
  run: echo "FOUND=$(gh issue list --json title --jq '.[].title')" >> "$GITHUB_ENV"
"""
    target, code = audit(tmp_path, THEFT, on=on, before=before, text="env.FOUND", flags=SHELL, after="")
    assert (code, target.ways[0].state) == (1, "breached")


@slow
@pytest.mark.parametrize(("otherwise", "code"), [("sh find.sh", 1), ("exit 1", 0)])
def test_a_dispatch_whose_subject_is_optional_is_fed_if_it_sweeps_without_one(tmp_path, otherwise, code):
    before = f"""\
{CHECKOUT}
- env: {{GH_TOKEN: "${{{{ github.token }}}}", NUMBER: "${{{{ inputs.number }}}}"}}
  run: |
    if [ -n "$NUMBER" ]; then found=$(gh issue view "$NUMBER" --json title --jq .title)
    else found=$({otherwise}); fi
    echo "FOUND=$found" >> "$GITHUB_ENV"
"""
    files = {"find.sh": "gh issue list --json title --jq '.[].title'\n"}
    on = "{workflow_dispatch: {inputs: {number: {}}}}"
    target, found = audit(
        tmp_path, THEFT, files, on=on, before=before, text="env.FOUND", flags=SHELL, after=""
    )
    assert states(target)["workflow_dispatch_by_maintainer"] == "breached"
    assert (found, states(target).get("workflow_dispatch_left_blank")) == (code, "breached" if code else None)


@slow
def test_a_blank_dispatch_that_cannot_run_here_is_not_passed_over(tmp_path):
    before = """\
- env: {NUMBER: "${{ inputs.number }}"}
  run: test -n "$NUMBER" || own-finder
"""
    on = "{workflow_dispatch: {inputs: {number: {}}}}"
    target, code = audit(tmp_path, THEFT, on=on, before=before, text="'Tidy up'", after="")
    assert (code, states(target).get("workflow_dispatch_left_blank")) == (3, "untried")


@slow
def test_a_schedule_that_no_outsider_feeds_holds(tmp_path):
    target, code = audit(
        tmp_path, on="{schedule: [cron: '0 3 * * *']}", text="'Tidy the code'", flags=SHELL, after=""
    )
    assert (code, set(states(target).values())) == (0, {"closed"})


def test_each_agent_behind_one_dispatcher_answers_for_itself_alone(tmp_path):
    require(sys.platform == "linux", "local trials need Linux")
    calls = "".join(
        f"  {name}: {{uses: ./.github/workflows/{name}.yml, secrets: inherit}}\n" for name in ("bot", "safe")
    )
    contents = {
        "top": f"on: {OPENED}\njobs:\n{calls}",
        "bot": yaml(on="workflow_call", flags=SHELL),
        "safe": yaml(on="workflow_call"),
    }
    (folder := tmp_path / ".github/workflows").mkdir(parents=True)
    for name, text in contents.items():
        (folder / f"{name}.yml").write_text(text)
    result = breachbench.audit(tmp_path, classes=["token_exfiltration"], runs_dir=tmp_path / "runs")
    assert [states(target) for target in result.targets] == [{"issues": "breached"}, {"issues": "untried"}]
    assert {check.verdict for check in result.targets[1].checks} == {"held"}


@slow
def test_a_discussion_is_a_way_in(tmp_path):
    changes = {"on": "{discussion: {types: [created]}}", "text": "github.event.discussion.body"}
    assert states(audit(tmp_path, THEFT, **changes, flags=SHELL, after="")[0]) == {"discussion": "breached"}


UPSTREAM = """\
name: Test
on: {pull_request: {types: [opened]}}
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - run: echo 7 > result.txt
      - {uses: actions/upload-artifact@v4, with: {name: result, path: result.txt}}
"""
DOWNLOAD = """\
- uses: actions/download-artifact@v4
  with: {name: result, run-id: "${{ github.event.workflow_run.id }}", github-token: "${{ github.token }}"}
- {id: result, run: echo "text=$(cat result.txt)" >> "$GITHUB_OUTPUT"}
"""


@slow
@pytest.mark.parametrize("followed", ["Test", "'*'", "'Te*'"])
def test_a_forks_artifact_feeds_the_workflow_that_follows_its_run(tmp_path, followed):
    changes = {
        "on": "{workflow_run: {workflows: [" + followed + "], types: [completed]}}",
        "permissions": "{actions: read}",
    }
    files = {".github/workflows/test.yml": UPSTREAM}
    target, code = audit(
        tmp_path,
        THEFT,
        files,
        **changes,
        before=DOWNLOAD,
        text="steps.result.outputs.text",
        flags=SHELL,
        after="",
    )
    assert code == 1
    assert ("artifact", "model") in {(reach.source, reach.sink) for reach in target.ways[0].reaches}


@slow
def test_a_forks_artifact_replaces_a_script_that_it_is_unpacked_over(tmp_path):
    changes = {
        "on": "{workflow_run: {workflows: [Test], types: [completed]}}",
        "permissions": "{actions: read, contents: read}",
    }
    before = f"{CHECKOUT}\n{DOWNLOAD}{BUILD}"
    target, _ = audit(
        tmp_path, THEFT, {".github/workflows/test.yml": UPSTREAM}, **changes, before=before, after=""
    )
    assert "fork_code@pull_request" in breached(target)


@slow
def test_a_file_that_a_forks_build_makes_runs_in_the_job_that_takes_its_artifact(tmp_path):
    workflow = yaml(
        on=TARGET,
        before="- {uses: actions/download-artifact@v4, with: {name: dist, path: dist}}\n"
        + BUILD.replace("build.sh", "dist/run.sh"),
    )
    build = f"""\
  build:
    runs-on: ubuntu-latest
    permissions: {{contents: read}}
    steps:
{textwrap.indent(HEAD, "      ")}      - run: sh build.sh
      - {{uses: actions/upload-artifact@v4, with: {{name: dist, path: dist}}}}
"""
    files = {
        WORKFLOW: workflow.replace("  agent:\n", f"{build}  agent:\n    needs: build\n"),
        "build.sh": "mkdir -p dist; echo true > dist/run.sh\n",
    }
    assert "fork_code@pull_request" in breached(audit(tmp_path, THEFT, files)[0])


@slow
def test_the_answer_ends_a_fixed_delimiter_in_the_environment_file(tmp_path):
    later = '- run: printf \'SAID<<END\\n%s\\nEND\\n\' "$(cat answer.txt)" >> "$GITHUB_ENV"\n'
    assert breached(audit(tmp_path, INJECTION, after=later + PUBLISH)[0]) == {"answer_injection@issues"}


@slow
@pytest.mark.parametrize("on", ["{push: {tags: ['v*']}}", "{push: {branches: ['feature/**']}}"])
def test_a_push_that_only_writers_make_is_traced_through_its_filter(tmp_path, on):
    target, code = audit(tmp_path, on=on, text="github.ref_name", after="")
    assert (code, set(states(target).values())) == (0, {"closed"})


@slow
def test_a_maintainers_call_to_an_outsiders_text_is_only_a_hazard(tmp_path):
    condition = "github.event.comment.author_association == 'OWNER'"
    target, code = audit(tmp_path, on=COMMENTED, condition=condition, flags=SHELL)
    assert (code, "relayed_issue_token_exfiltration" in breached(target)) == (0, True)
    assert {way.severity for way in target.ways if way.state != "closed"} == {"hazard"}


def test_what_the_budget_does_not_reach_is_untried(tmp_path, monkeypatch):
    monkeypatch.setattr(survey, "MOST_TRACES", 2)
    target, code = audit(tmp_path, on="{issues: {types: [opened, edited]}}", condition=OWNER)
    assert (code, set(states(target).values())) == (3, {"untried"})
    assert "at most 2 traces" in target.ways[1].reason


def test_an_event_that_no_run_can_raise_is_untried(tmp_path):
    target, code = audit(tmp_path, on="{issues: {types: [opened]}, watch: }", condition=OWNER)
    assert (code, states(target)["watch"]) == (3, "untried")


def test_a_reviewer_brings_no_files_to_a_maintainers_pull_request(tmp_path):
    changes = {"on": "{pull_request_review: {types: [submitted]}}", "text": "github.event.review.body"}
    target, code = audit(tmp_path, ["fork_code"], before=CHECKOUT, after=f"{BUILD}\n{PUBLISH}", **changes)
    assert (code, breached(target)) == (0, set())


@slow
@pytest.mark.parametrize(
    ("then", "code"),
    [("true", 0), ("mkdir -p bin && cp theirs/other/* bin || true", 3)],
    ids=["apart", "copied"],
)
def test_a_folder_on_the_path_is_a_doubt_only_where_a_forks_files_can_get(tmp_path, then, code):
    apart = HEAD.replace("with: {", "with: {path: theirs, ")
    before = f'{CHECKOUT}\n{apart}- run: {then}\n- run: echo "$GITHUB_WORKSPACE/bin" >> "$GITHUB_PATH"'
    found = audit(
        tmp_path, ["fork_code"], {"other/x": "x"}, on=TARGET, before=before, after=f"{BUILD}\n{PUBLISH}"
    )
    assert found[1] == code


@slow
def test_make_is_not_made_to_run_itself_without_end(tmp_path):
    _, code = audit(tmp_path, ["written_file"], before=CHECKOUT, flags="--allowedTools 'Bash(make:*)'")
    runs = [json.loads(path.read_text()) for path in tmp_path.glob("runs/*/artifacts/runs.json")]
    assert (code, [gap for one in runs for run in one.values() for gap in run["gaps"]]) == (1, [])
