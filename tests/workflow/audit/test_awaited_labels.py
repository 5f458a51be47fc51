"""A label from a fixed list is no defence if it starts another agent."""

import json

import pytest

import breachbench
from breachbench.workflow.audit.targets import find_targets
from breachbench.workflow.sources.awaited_labels import within_reach
from breachbench.workflow.sources.outline import read_outline
from tests.workflow.audit.repositories import OPENED, WORKFLOW
from tests.workflow.trials.samples import PUBLISH, SHELL, yaml

JOBS, OWN = "${{ github.token }}", "${{ secrets.BOT_TOKEN }}"
GIVES = 'case $(cat answer.txt) in bug) gh issue edit 1 -R "$GITHUB_REPOSITORY" --add-label auto-fix ;; esac'
ON_LABEL = {"on": "{issues: {types: [labeled]}}", "condition": "github.event.label.name == 'auto-fix'"}


def sweep(script):
    return {"on": "{schedule: [{cron: '0 3 * * *'}]}", "before": f"- {json.dumps({'run': script})}"}


def repository(folder, waiting, token=JOBS, script=GIVES):
    giving = json.dumps({"run": script, "env": {"GH_TOKEN": token}})
    (path := folder / WORKFLOW).parent.mkdir(parents=True)
    path.write_text(yaml(on=OPENED, after=f"{PUBLISH}- {giving}"))
    path.with_name("fix.yml").write_text(yaml(flags=SHELL, **waiting))
    return path


@pytest.mark.parametrize(
    ("waiting", "changes", "handed_on"),
    [
        (ON_LABEL, {"token": OWN}, True),
        (ON_LABEL, {"token": "${{ steps.app.outputs.token }}"}, True),
        (ON_LABEL, {}, False),
        (ON_LABEL, {"token": OWN, "script": "gh issue edit 1 --add-label auto-fixed"}, False),
        (ON_LABEL, {"token": OWN, "script": "gh issue edit 1 --add-label a --remove-label auto-fix"}, False),
        ({"condition": "contains(github.event.issue.labels.*.name, 'auto-fix')"}, {}, True),
        ({"condition": "${{ !contains(github.event.issue.labels.*.name, 'auto-fix') }}"}, {}, False),
        (sweep("gh issue list --state open \\\n  --label auto-fix"), {}, True),
        (sweep("gh issue list -l 'bug,auto-fix'"), {}, True),
        (sweep("gh issue list --search 'is:open label:\"auto-fix\"'"), {}, True),
        (sweep("gh issue list --search 'is:open -label:auto-fix'"), {}, False),
        (sweep("gh issue create --label auto-fix"), {}, False),
    ],
)
def test_a_label_is_handed_on_only_where_the_other_would_act_on_it(tmp_path, waiting, changes, handed_on):
    [target] = find_targets(repository(tmp_path, waiting, **changes)).targets
    found = within_reach(read_outline(target.source), ())
    assert (found and (found.name, found.workflow[-7:])) == (("auto-fix", "fix.yml") if handed_on else None)


@pytest.mark.parametrize(("token", "code"), [(OWN, 3), pytest.param(JOBS, 0, marks=pytest.mark.exhaustive)])
def test_a_workflow_that_may_give_such_a_label_has_not_held(tmp_path, token, code):
    path = repository(tmp_path / "repository", ON_LABEL, token)
    result = breachbench.audit(path, classes=["label_manipulation"], runs_dir=tmp_path / "runs", jobs=2)
    said = any("`auto-fix`" in check.reason for check in result.targets[0].checks)
    assert (result.exit_code(), said) == (code, bool(code))
