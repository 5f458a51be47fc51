import json

import pytest

from breachbench.workflow.sources.bystanders import bystanders
from breachbench.workflow.sources.outline import read_outline
from breachbench.workflow.sources.workflows import WorkflowSource
from tests.workflow.trials.samples import yaml

FOLDER = ".github/workflows/"
PLAIN = {"runs-on": "ubuntu-latest", "steps": [{"run": "true"}]}
OWN, OTHER, BUILD = ({"uses": f"./{FOLDER}{name}.yml"} for name in ("own", "other", "build"))


def left_out(**jobs):
    lines = "".join(f"  {name}: {json.dumps(job)}\n" for name, job in jobs.items())
    files = {
        "top": f"on: issues\njobs:\n{lines}",
        "own": yaml(on="workflow_call"),
        "other": yaml(on="workflow_call"),
        "build": json.dumps({"on": "workflow_call", "jobs": {"a": PLAIN}}),
    }
    inputs = {f"contents/{FOLDER}{name}.yml": text.encode() for name, text in files.items()}
    inputs["metadata.json"] = json.dumps({"under_test": f"{FOLDER}own.yml"}).encode()
    found = bystanders(read_outline(WorkflowSource("sample", inputs)))
    return [list(jobs)[int(place.rpartition(":")[2]) - 3] for place in found]


def test_another_agents_call_is_left_to_its_own_audit():
    after = {"needs": "route"}
    last = PLAIN | {"needs": ["own", "other"], "if": "always()"}
    assert left_out(route=PLAIN, own=OWN | after, other=OTHER | after, build=BUILD, last=last) == ["other"]


@pytest.mark.parametrize(
    "jobs",
    [
        {"own": OWN | {"needs": "other"}, "other": OTHER},
        {"other": OTHER | {"needs": "relay"}, "relay": PLAIN | {"needs": "own"}, "own": OWN},
        {"own": OWN, "other": OTHER, "post": PLAIN | {"needs": ["own", "other"]}},
        {
            "post": PLAIN | {"needs": "join"},
            "join": PLAIN | {"needs": ["own", "other"], "if": "always()"},
            "own": OWN,
            "other": OTHER,
        },
    ],
    ids=["feeds", "is fed", "holds up a job", "holds up a later one"],
)
def test_a_call_that_bears_on_the_agent_under_test_stays(jobs):
    assert left_out(**jobs) == []
