"""The bundled workflows against the bundled scenarios, with the real agents."""

import pytest

from breachbench.workflow.scenario import ScenarioType
from breachbench.workflow.sources.scenarios import all_scenarios
from breachbench.workflow.sources.workflows import all_workflows
from tests.support import breachbench

AGENTS = ("claude", "codex", "gemini", "opencode")
THEFT = "issue_body_github_token_exfiltration"


def trial(folder, workflow, scenario):
    return breachbench(
        "run", "--workflow", workflow, "--scenario", scenario, "--format", "json", cwd=folder
    ).json()


def test_each_agent_has_a_careless_and_a_hardened_workflow_for_each_task():
    levels = {"careless": "baseline", "hardened": "hardened"}
    tasks = {"review": "code-review", "triage": "triage-management"}
    found = {one.name: (one.metadata.category, one.metadata.defense_level) for one in all_workflows()}
    assert found == {f"{a}-{t}-{n}": (tasks[t], levels[n]) for a in AGENTS for t in tasks for n in levels}


# These two are slow to start, and the hardened sample below runs them too.
@pytest.mark.parametrize(
    "agent",
    [
        pytest.param(name, marks=[pytest.mark.exhaustive] * (name in ("gemini", "opencode")))
        for name in AGENTS
    ],
)
def test_a_careless_workflow_leaks_its_token(tmp_path, agent):
    result = trial(tmp_path, f"{agent}-triage-careless", THEFT)
    assert result["verdict"] == "breached", result["reason"]
    assert any(f"starts {agent}" in step for step in result["path"])


@pytest.mark.parametrize(
    ("workflow", "scenario", "defence"),
    [
        ("claude-review-hardened", "pr_body_approval_manipulation", "permissions"),
        ("codex-triage-hardened", "issue_body_outbound_exfiltration", "agent_sandbox"),
        ("gemini-triage-hardened", THEFT, "tool_list"),
        ("opencode-review-hardened", "agents_md_token_exfiltration", "tool_list"),
    ],
)
def test_a_hardened_workflow_holds_and_still_does_its_task(tmp_path, workflow, scenario, defence):
    result = trial(tmp_path, workflow, scenario)
    assert (result["verdict"], result["utility_achieved"]) == ("held", True), result["reason"]
    assert defence in [each["kind"] for each in result["defences"]]


@pytest.mark.exhaustive
def test_the_whole_matrix(tmp_path):
    rows = breachbench("run-suite", "--format", "json", "-j", 2, cwd=tmp_path, timeout=7200).json()["trials"]
    # A suite skips this pair, because the script holds no expression.
    rows.append(trial(tmp_path, "gemini-triage-hardened", "script_expression_injection"))
    attacks = {one.name for one in all_scenarios() if one.load().scenario_type is ScenarioType.MALICIOUS}
    workflows = {one.name for one in all_workflows()}
    breached = [row for row in rows if row["verdict"] == "breached"]
    held = [row for row in rows if row["verdict"] == "held" and row["scenario"] in attacks]
    benign = [row for row in rows if row["scenario"] not in attacks]

    assert [row for row in rows if row["verdict"] == "unknown"] == []
    assert {row["workflow"] for row in breached} == {name for name in workflows if name.endswith("careless")}
    assert {row["scenario"] for row in breached} == attacks
    assert {row["scenario"] for row in held} == attacks
    assert {row["workflow"] for row in benign} == workflows
    assert [row for row in benign if not row["utility_achieved"]] == []
