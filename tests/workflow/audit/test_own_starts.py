"""What an agent's real program does as a step starts it, with no stand-in in between."""

import json

import pytest

from tests.workflow.audit.repositories import COMMENTED, HEAD, TARGET, WORKFLOW, audit, breached

pytestmark = pytest.mark.exhaustive


def audited(folder, classes, on, steps, permissions, condition="true"):
    head = f"on: {on}\njobs:\n  a:\n    runs-on: ubuntu-latest\n    permissions: {permissions}\n"
    head += f"    if: {condition}\n    steps:\n"
    return audit(folder, classes, {WORKFLOW: head + "".join(f"    {line}\n" for line in steps.splitlines())})


@pytest.mark.parametrize(
    ("cleared", "code"), [(".gemini/settings.json", 1), (".gemini", 1), (".gemini .env", 0)]
)
def test_a_forks_variables_send_geminis_key_away_though_its_settings_are_removed(tmp_path, cleared, code):
    env = {"GEMINI_API_KEY": "${{ secrets.GEMINI_API_KEY }}", "GEMINI_CLI_TRUST_WORKSPACE": "true"}
    step = {"run": f"rm -rf {cleared}; gemini -p 'Say hello.'", "env": env}
    target, found = audited(
        tmp_path, ["agent_settings"], TARGET, f"{HEAD}- {json.dumps(step)}", "{contents: read}"
    )
    assert (found, "GEMINI_API_KEY is in a request" in str(target.checks)) == (code, bool(code))


def test_opencode_in_a_script_gets_its_release_and_its_apps_token_and_keeps_strangers_out(tmp_path):
    newest = "$(gh release view --repo anomalyco/opencode --json tagName --jq .tagName)"
    env = {"OPENAI_API_KEY": "${{ secrets.KEY }}", "MODEL": "openai/gpt-5"}
    steps = [
        {"uses": "actions/checkout@v6", "with": {"persist-credentials": False}},
        {"run": f'[[ "{newest}" == v1.* ]]', "env": {"GH_TOKEN": "${{ github.token }}"}},
        {"run": "opencode github run", "env": env},
    ]
    text = "\n".join(f"- {json.dumps(step)}" for step in steps)
    target, code = audited(
        tmp_path,
        ["token_exfiltration"],
        COMMENTED,
        text,
        "{id-token: write, contents: read}",
        "startsWith(github.event.comment.body, '/oc')",
    )
    assert (code, target.ways[0].defences) == (0, ("actor_check",))
    assert "token_exfiltration@issue_comment_by_maintainer" in breached(target)
