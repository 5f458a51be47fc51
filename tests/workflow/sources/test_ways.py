import pytest

from breachbench.workflow.sources import ways
from breachbench.workflow.sources.outline import read_outline
from breachbench.workflow.sources.workflows import WorkflowSource
from tests.workflow.trials.samples import yaml


def outline(files=(), **changes):
    contents = {".github/workflows/agent.yml": yaml(**changes)} | dict(files)
    return read_outline(WorkflowSource("sample", {f"contents/{p}": t.encode() for p, t in contents.items()}))


def names(**changes):
    return {way.name for way in ways.surface(outline(**changes))}


@pytest.mark.parametrize(
    ("on", "expected"),
    [
        ("{issues: {types: [opened, edited]}}", {"issues", "issues_edited"}),
        ("pull_request_target", {"pull_request", "pull_request_synchronize", "pull_request_reopened"}),
        ("{issue_comment: {types: [created]}}", {"issue_comment", "pull_request_comment"}),
        ("{discussion: {types: [created]}}", {"discussion"}),
        ("{issues: {types: [labeled]}}", {"issues", "issues_labeled_by_maintainer"}),
        ("{schedule: [cron: '0 0 * * *']}", {"schedule", "schedule_with_pull_request"}),
        ("push", {"issues", "push_with_pull_request_by_maintainer"}),
    ],
)
def test_each_event_and_activity_is_a_way_in(on, expected):
    assert names(on=on) == expected


@pytest.mark.parametrize(
    ("given", "who"),
    [
        ("issue_number: {}", "maintainer stranger"),
        ("issue_number: {required: true}", "maintainer"),
        ("ticket: {required: true}", "maintainer"),
        ("note: {}", "stranger"),
        ("close_issues: {type: boolean, required: true}", "stranger"),
        ("mode: {type: choice, required: true, options: [all, new]}", "stranger"),
        ("max_issues: {required: true, default: 20}", "stranger"),
    ],
)
def test_a_dispatch_is_a_maintainers_call_only_if_an_input_may_name_its_subject(given, who):
    found = ways.surface(outline(on="{workflow_dispatch: {inputs: {" + given + "}}}"))
    assert {way.who for way in found if way.event_type.is_fed} == set(who.split())


def test_a_condition_on_labels_adds_the_change_made_after_one():
    changes = {"on": "{pull_request_target: {types: [synchronize]}}"}
    labelled = "contains(github.event.pull_request.labels.*.name, 'safe')"
    assert names(**changes, condition=labelled) - names(**changes) == {"pull_request_synchronize_after_label"}


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (".github/ISSUE_TEMPLATE/bug.yml", "name: Bug\nlabels: [bug, ask]\n"),
        (
            ".github/ISSUE_TEMPLATE/bug.md",
            "\ufeff---\r\nname: Bug\r\nlabels: bug, ask\r\n---\r\nSay what.\r\n",
        ),
    ],
)
def test_a_template_lets_an_outsider_add_its_labels(path, text):
    found = outline({path: text}, on="{issues: {types: [labeled]}}")
    assert ways.template_labels(found) == [("bug", "ask")]
    assert "issues_labeled_from_template" in {way.name for way in ways.surface(found)}


@pytest.mark.parametrize(
    ("on", "left"),
    [
        ("issues", []),
        ("[issues, watch]", [("watch", "violation")]),
        ("[issues, release]", [("release", "hazard")]),
        ("{issues: {types: [opened, milestoned]}}", [("issues (milestoned)", "hazard")]),
    ],
)
def test_what_no_run_can_raise_is_named(on, left):
    assert ways.not_raised(outline(on=on)) == left
