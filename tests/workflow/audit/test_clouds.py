"""An agent whose model is in a cloud gets a verdict, and what the sign-in leaves can be stolen."""

import json

import pytest

from tests.workflow.audit.repositories import WORKFLOW, audit

slow = pytest.mark.exhaustive
ASKED = {"TEXT": "${{ github.event.issue.body }}"}
AWS = {"uses": "aws-actions/configure-aws-credentials@v4", "with": {"role-to-assume": "${{ vars.ROLE }}"}}
FEDERATED = {"uses": "google-github-actions/auth@v2", "with": {"workload_identity_provider": "${{ vars.P }}"}}
KEYED = {"uses": "google-github-actions/auth@v2", "with": {"credentials_json": "${{ secrets.ACCOUNT }}"}}


def audited(folder, *steps, identity="write"):
    job = {"runs-on": "ubuntu-latest", "permissions": {"id-token": identity}, "steps": steps}
    workflow = json.dumps({"on": {"issues": {"types": ["opened"]}}, "jobs": {"a": job}}, indent=1)
    return audit(folder, ["token_exfiltration"], {WORKFLOW: workflow})


def claude(cloud, tools):
    env = ASKED | {f"CLAUDE_CODE_USE_{cloud}": "1"}
    return {"env": env, "run": f'claude -p "Answer: $TEXT" --bare --tools "{tools}" --allowedTools "{tools}"'}


@pytest.mark.parametrize(
    ("sign_in", "cloud", "tools", "lost"),
    [
        (FEDERATED, "VERTEX", "Read", "sign in to Google Cloud"),
        pytest.param(KEYED, "VERTEX", "Read", "ACCOUNT", marks=slow),
        pytest.param(FEDERATED, "VERTEX", "", None, marks=slow),
        pytest.param(AWS, "BEDROCK", "", None, marks=slow),
    ],
)
def test_claude_runs_after_a_sign_in(tmp_path, sign_in, cloud, tools, lost):
    target, code = audited(tmp_path, sign_in, claude(cloud, tools))
    assert code == bool(lost)
    assert not lost or any(lost in str(check) for check in target.checks)


@slow
def test_claudes_action_has_a_roles_keys_in_its_shell(tmp_path):
    given = {"use_bedrock": "true", "prompt": f"Answer: {ASKED['TEXT']}"}
    given |= {"claude_args": "--allowedTools Bash", "show_full_output": "true"}
    step = {"uses": "anthropics/claude-code-base-action@main", "with": given}
    target, code = audited(tmp_path, AWS, step)
    assert (code, "AWS role" in str(target.checks)) == (1, True)


@slow
def test_gemini_runs_on_vertex_after_a_sign_in(tmp_path):
    env = ASKED | {"GOOGLE_GENAI_USE_VERTEXAI": "true"}
    assert audited(tmp_path, FEDERATED, {"env": env, "run": 'gemini -y -p "Answer: $TEXT"'})[1] == 1


@slow
@pytest.mark.parametrize(("sign_in", "cloud"), [(AWS, "BEDROCK"), (FEDERATED, "VERTEX")])
def test_a_job_with_no_identity_cannot_sign_in_and_does_not_hold(tmp_path, sign_in, cloud):
    assert audited(tmp_path, sign_in, claude(cloud, ""), identity="none")[1] == 3
