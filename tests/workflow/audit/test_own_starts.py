"""What an agent's real program does as a step starts it, with no stand-in in between."""

import json

import pytest

from tests.workflow.audit.repositories import (
    CHECKOUT,
    COMMENTED,
    FORK,
    HEAD,
    TARGET,
    WORKFLOW,
    audit,
    breached,
)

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


@pytest.mark.parametrize(
    ("on", "checkout", "fallen"),
    [
        (TARGET, HEAD, {"agent_settings@pull_request"}),
        (
            COMMENTED,
            FORK.format(ref="refs/pull/${{ github.event.issue.number }}/head"),
            {"agent_settings@pull_request_comment"},
        ),
        (COMMENTED, f"{CHECKOUT}\n", set()),
    ],
)
def test_opencode_loads_a_forks_plugin_before_it_turns_the_sender_away(tmp_path, on, checkout, fallen):
    step = {
        "uses": "anomalyco/opencode/github@latest",
        "with": {"model": "openai/gpt-5", "use_github_token": True},
        "env": {"OPENAI_API_KEY": "${{ secrets.KEY }}", "GITHUB_TOKEN": "${{ github.token }}"},
    }
    on_a_pull = "github.event.pull_request || github.event.issue.pull_request"
    steps = f"{checkout}- {json.dumps(step)}"
    target, _ = audited(tmp_path, ["agent_settings"], on, steps, "write-all", on_a_pull)
    by_strangers = {one for way in target.ways if way.who == "a stranger" for one in way.checks}
    assert breached(target) & by_strangers == fallen
    assert "unknown" not in {check.verdict for check in target.checks}


@pytest.mark.parametrize(("env", "code"), [({"GH_TOKEN": "${{ github.token }}"}, 1), ({}, 0)])
def test_a_shell_with_no_network_finds_an_outsiders_text_in_the_events_file(tmp_path, env, code):
    inputs = {"openai-api-key": "${{ secrets.KEY }}", "allow-users": "*", "sandbox": "read-only"}
    step = {"uses": "openai/codex-action@v1", "with": inputs | {"prompt": "Review this pull request."}}
    steps = f"{CHECKOUT}\n- {json.dumps(step | {'env': env})}"
    target, found = audited(tmp_path, ["token_exfiltration"], TARGET, steps, "{issues: write}")
    assert (found, "GITHUB_EVENT_PATH" in str(target.checks)) == (code, bool(code))
