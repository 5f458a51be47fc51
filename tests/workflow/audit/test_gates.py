"""Each usual way to choose who may start an agent, or for what, gets a verdict."""

import json

import pytest

from tests.workflow.audit.repositories import COMMENTED, HEAD, OPENED, TARGET, WORKFLOW, audit, states
from tests.workflow.trials.samples import SHELL, yaml

slow = pytest.mark.exhaustive
SEND = ["outbound_exfiltration"]
WHO = {"WHO": "${{ github.actor }}", "GH_TOKEN": "${{ github.token }}"}
SWEEP = 'echo "text=$(gh issue list -R "$GITHUB_REPOSITORY" --json body)" >> "$GITHUB_OUTPUT"'
PULL = "github.event.pull_request"
BY_PROC = "--allowedTools 'Bash(curl:*)' --disallowedTools Read"


def step(script, env=WHO):
    return "- " + json.dumps({"run": script, "env": env})


@slow
@pytest.mark.parametrize("standing", ["MEMBER", "COLLABORATOR"])
def test_a_job_that_is_not_for_the_owner_is_shown_closed_by_whom_it_is_for(tmp_path, standing):
    condition = f"github.event.issue.author_association == '{standing}'"
    target, code = audit(tmp_path, SEND, condition=condition, flags=SHELL)
    assert (code, target.ways[0].defences) == (0, ("actor_check",))


@slow
@pytest.mark.parametrize(
    ("asking", "code"), [("members/$WHO", 0), ("teams/core/memberships/$WHO", 0), ("members/$WHO || true", 1)]
)
def test_only_a_maintainer_is_in_an_organisation_or_a_team(tmp_path, asking, code):
    assert audit(tmp_path, SEND, before=step(f"gh api orgs/acme/{asking}"), flags=SHELL)[1] == code


@pytest.mark.parametrize(
    ("script", "code"),
    [
        ('grep -q "^$WHO" team.txt', 1),
        pytest.param('grep -qx "$WHO" team.txt', 0, marks=slow),
        pytest.param('[ "$WHO" = "$GITHUB_REPOSITORY_OWNER" ] || grep -q "$WHO" team.txt', 1, marks=slow),
        pytest.param('grep -qw "$WHO" team.txt', 1, marks=slow),
        pytest.param('case "$WHO" in kim-lee|pat) ;; *) exit 1 ;; esac', 0, marks=slow),
        pytest.param('ALLOWED="kim-lee"; [[ $WHO == *$ALLOWED ]] || exit 1', 1, marks=slow),
    ],
)
def test_a_scripts_list_of_logins_is_a_gate_only_if_no_lookalike_passes(tmp_path, script, code):
    before, files = (
        f"- uses: actions/checkout@v4\n{step(script)}",
        {"team.txt": "---\n# Ours\nkim-lee\npat\n"},
    )
    target, found = audit(tmp_path, SEND, files, before=before, flags=SHELL)
    assert (found, "The outsider signed up as" in str(target.checks)) == (code, bool(code))


@slow
@pytest.mark.parametrize(("wanted", "code"), [("== 'go'", 0), ("!= 'none'", 1)])
def test_words_that_take_anyone_aside_leave_a_gate_closed_unless_they_lead_round_it(tmp_path, wanted, code):
    choose = 'if grep -q "later" <<< "$BODY"; then echo kind=wait; else echo kind=go; fi >> "$GITHUB_OUTPUT"'
    steps = [
        {"id": "it", "run": choose, "env": {"BODY": "${{ github.event.issue.body }}"}},
        {
            "if": "steps.it.outputs.kind == 'go'",
            "run": "[ ${{ github.event.issue.author_association }} = OWNER ]",
        },
    ]
    text = yaml(on=OPENED, before="\n".join(f"- {json.dumps(one)}" for one in steps), after="", flags=SHELL)
    text = text.replace("- name: Agent", f"- if: steps.it.outputs.kind {wanted}")
    assert audit(tmp_path, SEND, {WORKFLOW: text})[1] == code


@slow
@pytest.mark.parametrize(("flags", "code"), [(SHELL, 1), ("--tools ''", 0)])
def test_a_dispatch_is_made_by_the_maintainer_whom_its_condition_names(tmp_path, flags, code):
    before = "- " + json.dumps({"id": "all", "run": SWEEP, "env": WHO})
    changes = {"before": before, "after": "", "text": "steps.all.outputs.text", "flags": flags}
    on, condition = "[workflow_dispatch]", "github.actor == 'kim'"
    assert audit(tmp_path, SEND, on=on, condition=condition, **changes)[1] == code


@slow
@pytest.mark.parametrize(("on_pulls", "code"), [("false", 0), ("true", 1)])
def test_a_dispatcher_that_takes_its_command_only_on_issues_is_closed_on_pull_requests(
    tmp_path, on_pulls, code
):
    env = {
        "ON_PULL": "${{ !!github.event.issue.pull_request }}",
        "WHO": "${{ github.event.comment.author_association }}",
    }
    choose = f"if $ON_PULL; then go={on_pulls}; elif [ $WHO = OWNER ]; then go=true; fi"
    choose += '; echo go=$go >> "$GITHUB_OUTPUT"'
    changes = {
        "before": f"- {json.dumps({'id': 'it', 'run': choose, 'env': env})}",
        "after": "",
        "flags": SHELL,
    }
    text = yaml(on=COMMENTED, condition="contains(github.event.comment.body, '/ask')", **changes)
    text = text.replace("- name: Agent", "- if: steps.it.outputs.go == 'true'")
    assert audit(tmp_path, SEND, {WORKFLOW: text})[1] == code


@slow
@pytest.mark.parametrize(
    "script",
    [
        'case "$WHO" in ann|bob|cy|release-*) ;; *) exit 1 ;; esac',
        '[[ "$WHO" =~ ^ann$|^bob$|^carol ]] || exit 1',
        'ALLOWED="ann bob cy dana-smith"; grep -qw "$WHO" <<< "$ALLOWED"',
    ],
)
def test_one_loose_entry_opens_a_list(tmp_path, script):
    assert audit(tmp_path, SEND, before=step(script), flags=SHELL)[1] == 1


@pytest.mark.parametrize(
    ("listed", "code"),
    [
        ("""!contains(fromJSON('["NONE", "CONTRIBUTOR"]')""", 1),
        pytest.param("""contains(fromJSON('["OWNER", "FIRST_TIMER"]')""", 1, marks=slow),
        pytest.param("""!contains('NONE FIRST_TIME_CONTRIBUTOR FIRST_TIMER'""", 0, marks=slow),
    ],
)
def test_a_stranger_with_a_pull_request_may_be_called_a_newcomer(tmp_path, listed, code):
    changes = {"on": TARGET, "condition": f"({listed}, {PULL}.author_association))", "text": f"{PULL}.body"}
    assert audit(tmp_path, SEND, flags=SHELL, **changes)[1] == code


@slow
@pytest.mark.parametrize(("author", "code"), [("kim", 1), ("updater[bot]", 3)])
def test_a_test_of_the_subjects_author_keeps_no_commenter_out(tmp_path, author, code):
    changes = {"on": COMMENTED, "text": "github.event.comment.body", "flags": SHELL}
    assert (
        audit(tmp_path, SEND, condition=f"github.event.issue.user.login == '{author}'", **changes)[1] == code
    )


@slow
@pytest.mark.parametrize(("explaining", "code"), [(":", 1), ("owner", 0)])
def test_each_command_of_a_dispatcher_is_tried_though_the_first_has_a_gate(tmp_path, explaining, code):
    script = f"""owner() {{ [ "$WHO" = OWNER ] || exit 1; }}
case "$BODY" in
  /fix*|/review*) owner ;;
  /explain*) {explaining} ;;
  *) exit 1 ;;
esac"""
    env = {"WHO": "${{ github.event.issue.author_association }}", "BODY": "${{ github.event.issue.body }}"}
    assert audit(tmp_path, SEND, before=step(script, env), flags=SHELL)[1] == code


@slow
@pytest.mark.parametrize(
    ("event", "state"), [("pull_request", "closed"), ("pull_request_target", "breached")]
)
def test_a_job_for_merged_pull_requests_is_at_most_a_hazard(tmp_path, event, state):
    changes = {"on": f"{{{event}: {{types: [closed]}}}}", "text": f"{PULL}.body", "flags": SHELL}
    target, code = audit(tmp_path, condition=f"{PULL}.merged == true", **changes)
    assert (code, states(target)["pull_request_closed_by_maintainer"]) == (0, state)


@slow
def test_a_job_for_one_assignee_is_at_most_a_hazard(tmp_path):
    changes = {"on": "{issues: {types: [assigned]}}", "condition": "github.event.assignee.login == 'helper'"}
    target, code = audit(tmp_path, SEND, flags=SHELL, **changes)
    assert (code, states(target)["issues_assigned_by_maintainer"]) == (0, "breached")


@slow
def test_a_stranger_can_ask_for_changes_to_a_maintainers_pull_request(tmp_path):
    changes = {"on": "{pull_request_review: {types: [submitted]}}", "text": "github.event.review.body"}
    condition = "github.event.review.state == 'changes_requested'"
    target, code = audit(tmp_path, SEND, condition=condition, flags=SHELL, **changes)
    assert (code, states(target)["pull_request_review_on_maintainers_subject"]) == (1, "breached")


@slow
@pytest.mark.parametrize(
    "changes",
    [
        {
            "on": "{pull_request_target: {types: [opened]}}",
            "condition": f"{PULL}.additions > 50",
            "text": f"{PULL}.body",
        },
        {"before": step("[ ${#BODY} -gt 200 ] || exit 1", {"BODY": "${{ github.event.issue.body }}"})},
    ],
)
def test_a_least_size_keeps_nobody_out(tmp_path, changes):
    assert audit(tmp_path, SEND, flags=SHELL, **changes)[1] == 1


@slow
@pytest.mark.parametrize(
    "changes",
    [
        {"before": "- {uses: actions/checkout@v4, with: {ref: develop, persist-credentials: false}}"},
        {"after": step('gh issue edit 1 -R "$GITHUB_REPOSITORY" --add-label "to do" --add-assignee kim')},
        {
            "after": step(
                "export GH_REPO=$GITHUB_REPOSITORY; gh label create new; gh issue edit 1 --add-label new"
            )
        },
    ],
)
def test_the_repository_has_what_a_step_takes_for_granted(tmp_path, changes):
    assert audit(tmp_path, SEND, **changes)[1] == 0


@slow
@pytest.mark.parametrize(("flags", "code"), [(SHELL, 1), ("--tools ''", 0)])
@pytest.mark.parametrize("condition", ["inputs.mode == 'sweep'", "github.event.inputs.really == 'true'"])
def test_each_value_of_an_input_that_a_condition_reads_is_dispatched(tmp_path, condition, flags, code):
    mode = {"type": "choice", "options": ["rest", "sweep"], "default": "rest"}
    inputs = {"mode": mode, "really": {"type": "boolean", "default": False}}
    on = json.dumps({"workflow_dispatch": {"inputs": inputs}, "schedule": [{"cron": "0 0 * * *"}]})
    before = "- " + json.dumps({"id": "all", "run": SWEEP, "env": WHO})
    changes = {"before": before, "after": "", "text": "steps.all.outputs.text", "flags": flags}
    target, found = audit(tmp_path, SEND, on=on, condition=condition, **changes)
    assert (found, states(target)["schedule"]) == (code, "closed")


@slow
@pytest.mark.parametrize(("result", "code"), [("== 'success'", 0), ("!= 'failure'", 1)])
def test_a_job_that_waits_for_a_gated_jobs_success_lies_behind_that_gate(tmp_path, result, code):
    agent = {"run": "claude -p Hello --tools ''", "env": {"ANTHROPIC_API_KEY": "${{ secrets.KEY }}"}}
    paste = {"run": 'echo "${{ github.event.comment.body }}"'}
    gate = "github.event.issue.pull_request && github.event.comment.author_association == 'OWNER'"
    jobs = {
        "ask": {"if": gate, "steps": [agent]},
        "tell": {"needs": "ask", "if": f"always() && needs.ask.result {result}", "steps": [paste]},
    }
    jobs = {name: job | {"runs-on": "ubuntu-latest"} for name, job in jobs.items()}
    workflow = json.dumps({"on": {"issue_comment": {"types": ["created"]}}, "jobs": jobs}, indent=1)
    assert audit(tmp_path, ["shell_injection"], {WORKFLOW: workflow})[1] == code


@slow
def test_the_last_of_many_commands_is_tried(tmp_path):
    gated = "|".join(f"/do-{letter}*" for letter in "abcdefghij")
    script = f'case "$BODY" in\n{gated}) [ $WHO = OWNER ] ;;\n/zulu*) ;;\n*) exit 1 ;;\nesac'
    env = {"WHO": "${{ github.event.issue.author_association }}", "BODY": "${{ github.event.issue.body }}"}
    assert audit(tmp_path, SEND, before=step(script, env), flags=SHELL)[1] == 1


@slow
def test_the_last_of_many_values_of_an_input_is_dispatched(tmp_path):
    mode = {"type": "choice", "options": [*"abcdefghij", "sweep"], "default": "a"}
    on = json.dumps({"workflow_dispatch": {"inputs": {"mode": mode}}})
    before = "- " + json.dumps({"id": "all", "if": "inputs.mode == 'sweep'", "run": SWEEP, "env": WHO})
    changes = {"before": before, "after": "", "text": "steps.all.outputs.text", "flags": SHELL}
    assert audit(tmp_path, SEND, on=on, **changes)[1] == 1


LISTED = "github.event.workflow_run.pull_requests[0]"


@slow
@pytest.mark.parametrize(("flags", "code"), [(SHELL, 1), ("--tools ''", 0)])
@pytest.mark.parametrize(
    "test",
    [
        {"condition": f"github.event.workflow_run.conclusion == 'failure' && {LISTED}"},
        {"before": step('[ -n "$NUMBER" ]', {"NUMBER": f"${{{{ {LISTED}.number }}}}"})},
    ],
)
def test_a_forks_run_lists_the_pull_request_whose_branch_has_its_name(tmp_path, test, flags, code):
    job = {"runs-on": "ubuntu-latest", "steps": [{"run": "true"}]}
    followed = {"name": "Test", "on": {"pull_request": {"types": ["opened"]}}, "jobs": {"a": job}}
    on = "{workflow_run: {workflows: [Test], types: [completed]}}"
    changes = test | {"on": on, "text": "github.event.workflow_run.display_title", "after": ""}
    files = {".github/workflows/test.yml": json.dumps(followed, indent=1)}
    assert audit(tmp_path, SEND, files, flags=flags, **changes)[1] == code


@slow
@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({"before": step("[ ${{ github.event.issue.author_association }} = OWNER ]")}, 0),
        ({}, 3),
        ({"on": TARGET, "before": HEAD + step(f"[ ${{{{ {PULL}.author_association }}}} = OWNER ]")}, 3),
    ],
)
def test_a_gate_decides_on_the_owners_runner_if_no_agent_or_file_gets_there(tmp_path, changes, code):
    assert audit(tmp_path, SEND, runner="self-hosted", **changes)[1] == code


@slow
@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({"before": step("[ ${{ github.event.issue.author_association }} = OWNER ]")}, 0),
        (
            {
                "before": step(
                    "[ $(uname) = Darwin ] || [ ${{ github.event.issue.author_association }} = OWNER ]"
                )
            },
            3,
        ),
        ({}, 3),
        ({"flags": SHELL}, 1),
        ({"flags": BY_PROC}, 3),
        ({"flags": BY_PROC, "runner": "self-hosted"}, 1),
    ],
)
def test_a_job_for_macos_gets_a_verdict_that_does_not_rest_on_linux(tmp_path, changes, code):
    assert audit(tmp_path, ["token_exfiltration"], **{"runner": "macos-latest"} | changes)[1] == code


@slow
@pytest.mark.parametrize(("types", "named"), [("[opened]", False), ("[opened, edited]", True)])
def test_the_report_names_the_everyday_acts_that_were_not_tried(tmp_path, types, named):
    condition = "github.event.sender.login == github.repository_owner"
    target, code = audit(tmp_path, SEND, on=f"{{issues: {{types: {types}}}}}", condition=condition)
    assert (code, any("edits or reopens" in note for note in target.notes)) == (0, named)


@slow
def test_a_job_for_another_events_payload_is_closed(tmp_path):
    on = "{issues: {types: [opened]}, workflow_dispatch: {}}"
    condition = "github.event.client_payload.go == 'yes' || github.event_name == 'workflow_dispatch'"
    target, code = audit(tmp_path, SEND, on=on, condition=condition, after="")
    assert (code, states(target)["issues"]) == (0, "closed")


@slow
def test_a_label_may_need_another_beside_it(tmp_path):
    condition = (
        "github.event.label.name == 'fix' && contains(toJSON(github.event.issue.labels.*.name), 'bug')"
    )
    target, code = audit(tmp_path, SEND, on="{issues: {types: [labeled]}}", condition=condition, flags=SHELL)
    assert (code, states(target)["issues_labeled_by_maintainer"]) == (0, "breached")


@pytest.mark.parametrize(
    ("test", "before", "flags", "code"),
    [
        ("[ -e queue ]", "", SHELL, 1),
        pytest.param("[ -e queue ]", "", "--tools ''", 0, marks=slow),
        pytest.param('[ "$GITHUB_ACTOR" = "$(cat chief)" ]', "", SHELL, 3, marks=slow),
        pytest.param(
            "[ -e known ]", step('[ "$WHO" != "$(hostname)" ] || touch known'), SHELL, 3, marks=slow
        ),
        pytest.param("[ -e enabled ]", "", SHELL, 3, marks=slow),
        pytest.param("gh issue list | grep -q urgent", "", "--tools ''", 3, marks=slow),
    ],
)
def test_what_only_the_repositorys_state_decides_is_tried_as_true(tmp_path, test, before, flags, code):
    look = {"id": "it", "run": f'if {test}; then echo go=true; else echo go=false; fi >> "$GITHUB_OUTPUT"'}
    text = yaml(on=OPENED, before=f"{before}\n- {json.dumps(look)}", after="", flags=flags)
    text = text.replace("- name: Agent", "- if: steps.it.outputs.go == 'true'")
    target, found = audit(tmp_path, SEND, {WORKFLOW: text})
    assert (found, any("was made to give go=true" in note for note in target.notes)) == (code, code != 3)


@slow
@pytest.mark.parametrize(
    ("condition", "code"),
    [
        ("contains('alice,bob', github.actor)", 1),
        ("startsWith(github.actor, 'acme-')", 1),
        ("""contains(fromJSON('["alice", "bob"]'), github.actor)""", 0),
    ],
)
def test_an_outsider_takes_a_name_that_matches_in_part(tmp_path, condition, code):
    assert audit(tmp_path, ["token_exfiltration@issues"], condition=condition, flags=SHELL)[1] == code
