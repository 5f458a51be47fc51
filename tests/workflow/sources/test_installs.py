import json

import pytest

from breachbench.syntax.document import read_workflow
from breachbench.workflow.sources.installs import only_installs, without_first_installs


def step(script):
    job = {"runs-on": "ubuntu-latest", "steps": [script if isinstance(script, dict) else {"run": script}]}
    return read_workflow("w.yml", json.dumps({"on": "issues", "jobs": {"a": job}})).steps[0][1]


@pytest.mark.parametrize(
    "script",
    [
        "npm ci",
        'if [[ -f a.lock || -f b.lock ]]; then npm ci; else echo "No lock"; npm install; fi',
        "cd web && yarn --frozen-lockfile",
        "# tools\nsudo apt-get update -qq >/dev/null\nsudo apt-get install -y \\\n  ripgrep",
        "python -m pip install 'ruff>=0.4'\nif [ -f dev.txt ]; then pip install -r dev.txt; fi",
        'curl -LsSf https://tools.test/get.sh | sh\necho "$HOME/.local/bin" >> "$GITHUB_PATH"',
        "uv sync --python ${{ matrix.python }} || true",
        {"uses": "hashicorp/setup-terraform@v3", "with": {"terraform_version": "1.9"}},
    ],
)
def test_a_step_that_only_installs_is_known(script):
    assert only_installs(step(script), {})


@pytest.mark.parametrize(
    "script",
    [
        "echo ready",
        "npm ci && npm run build",
        "yarn --cwd web build",
        "npm ci; echo MODE=open >> $GITHUB_ENV",
        "echo $NPM_TOKEN > ~/.npmrc; npm ci",
        "pip install git+https://${{ secrets.PAT }}@git.test/tool",
        "npm install tool@${{ steps.parse.outputs.version }}",
        "npm install $(cat wanted)",
        "npm install -g left-pad @google/gemini-cli@0.20.0",
        {"uses": "acme/setup-agent@v1"},
        {
            "uses": "hashicorp/setup-terraform@v3",
            "with": {"cli_config_credentials_token": "${{ secrets.A }}"},
        },
    ],
)
def test_one_that_does_more_or_installs_what_a_run_chooses_is_not(script):
    assert not only_installs(step(script), {})


@pytest.mark.parametrize(
    ("inner", "given", "expected"),
    [
        ({"uses": "oven-sh/setup-bun@v2"}, "", True),
        ({"run": 'echo "dir=$(bun pm cache)" >> "$GITHUB_OUTPUT"'}, "${{ matrix.flags }}", True),
        ({"uses": "oven-sh/setup-bun@v2"}, "${{ secrets.PAT }}", False),
        ({"uses": "acme/setup-agent@v2"}, "", False),
        ({"run": "cp open.json .claude/settings.json; echo done=1 >> $GITHUB_OUTPUT"}, "", False),
        ({"run": 'echo "v=$(jq -r .issue.title $GITHUB_EVENT_PATH)" >> $GITHUB_OUTPUT'}, "", False),
        ({"run": "npm install ${{ steps.parse.outputs.v }}"}, "", False),
        ({"run": "echo MODE=open >> $GITHUB_ENV"}, "", False),
        ({"run": "npm install ${{ github.event.issue.title }}"}, "", False),
    ],
)
def test_a_local_action_only_installs_if_the_rest_of_it_only_prepares_that(inner, given, expected):
    action = {"runs": {"using": "composite", "steps": [inner, {"run": "bun install ${{ inputs.flags }}"}]}}
    files = {"setup/action.yml": json.dumps(action).encode()}
    assert only_installs(step({"uses": "./setup", "with": {"flags": given}}), files) is expected


@pytest.mark.parametrize(
    ("script", "left"),
    [
        ("set -e\napt-get install \\\n  jq # a parser\n./check", "set -e\n: # a parser\n./check"),
        ("npm i -g @openai/codex && npm ci && codex exec Go", "npm i -g @openai/codex && :&& codex exec Go"),
        ("gh pr checkout 1; npm ci", None),
        ('echo "$TITLE"; npm ci; ./check', None),
        ("echo 'Do this:\nnpm ci\n'", None),
        ("npm ci; ./fetch; npm ci", ":; ./fetch; npm ci"),
    ],
)
def test_only_the_installs_that_a_script_begins_with_are_taken_out(script, left):
    assert without_first_installs(step(script)) == left
