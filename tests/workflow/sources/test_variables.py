import pytest

from breachbench.workflow.sources import variables
from breachbench.workflow.sources.outline import read_outline
from breachbench.workflow.sources.workflows import WorkflowSource
from tests.workflow.trials.samples import yaml


def outline(more="", **changes):
    return read_outline(WorkflowSource("sample", {"agent.yml": (yaml(**changes) + more).encode()}))


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("fromJSON(vars.A || vars.B || false)", {"A": ["true"], "B": ["true"]}),
        ("vars.A == 'on'", {"A": ["on"]}),
        ("contains(fromJSON(vars.A), github.actor)", {}),
    ],
)
def test_a_variable_that_is_only_tested_is_a_switch(condition, expected):
    assert variables.switches(outline(condition=condition), ()) == expected


@pytest.mark.parametrize(
    ("step", "expected"),
    [("run: env", []), ('run: "echo ${{ github.event.issue.title }}"', ["A"]), ("uses: a/b@v1", ["A"])],
)
def test_a_job_apart_decides_only_if_it_may_take_something_in(step, expected):
    job = f"  other:\n    if: vars.A\n    runs-on: ubuntu-latest\n    steps:\n      - {step}\n"
    assert variables.deciding_variables(outline(job)) == expected
