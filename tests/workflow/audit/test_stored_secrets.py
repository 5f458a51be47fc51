"""A secret that a step leaves in a file is within reach of whatever can read that file."""

import json

import pytest

from breachbench.workflow.sources.outline import read_outline
from breachbench.workflow.sources.stored_secrets import files_with_secrets, why_not_all_read
from tests.workflow.audit.repositories import CHECKOUT, HEAD, TARGET, WORKFLOW, audit
from tests.workflow.trials.samples import workflow

slow = pytest.mark.exhaustive
ENV = {"KEY": "${{ secrets.DEPLOY_KEY }}", "FOLDER": "${{ runner.temp }}/keys"}
THEFT = ["token_exfiltration"]


def keeping(script, **more):
    return "- " + json.dumps({"run": script, "env": ENV, **more})


@pytest.mark.parametrize(
    ("before", "paths"),
    [
        (keeping('echo "TOKEN=$KEY" >> .env'), [".env"]),
        (keeping('printf %s "${KEY}" | tee -a ~/.netrc > /dev/null'), ["/home/runner/.netrc"]),
        (keeping('cat > "$FOLDER/k.json" <<END\n{"key": "$KEY"}\nEND'), ["../../_temp/keys/k.json"]),
        (keeping('f=conf/k; echo "$KEY" > "$f"', **{"working-directory": "app"}), ["app/conf/k"]),
        (keeping('echo "$KEY" | gh auth login --with-token'), ["/home/runner/.config/gh/hosts.yml"]),
        (keeping('echo "$KEY" > "${CONF:-$HOME/.conf}/k"'), ["/home/runner/.conf/k"]),
        (
            keeping('echo "CONF=$RUNNER_TEMP/c" >> "$GITHUB_ENV"')
            + "\n"
            + keeping('echo "$KEY" > "$CONF/k"'),
            ["../../_temp/c/k"],
        ),
        (keeping('echo "key=$KEY" >> "$GITHUB_OUTPUT"'), []),
        (keeping("date > when.txt"), []),
    ],
)
def test_the_file_is_found_however_it_is_written(before, paths):
    assert files_with_secrets(read_outline(workflow(before=before))) == paths


@pytest.mark.parametrize(
    ("script", "tools", "expected"),
    [
        ('echo "$KEY" > deploy.key', "Read", 1),
        pytest.param('echo "$KEY" | base64 -d > deploy.key', "Read", 1, marks=slow),
        pytest.param('echo "$KEY" > deploy.key', "''", 0, marks=slow),
        pytest.param('echo "$KEY" > deploy.key; rm deploy.key', "Read", 0, marks=slow),
    ],
)
def test_an_agent_that_may_read_the_workspace_finds_it(tmp_path, script, tools, expected):
    flags = f"--bare --permission-mode default --tools {tools}"
    target, code = audit(tmp_path, THEFT, before=f"{CHECKOUT}\n{keeping(script)}", flags=flags)
    assert (code, "DEPLOY_KEY" in str(target.checks)) == (expected, bool(expected))


@slow
def test_a_forks_code_finds_it(tmp_path):
    login = {"uses": "docker/login-action@v3", "with": {"username": "bot", "password": ENV["KEY"]}}
    before = f"- {json.dumps(login)}\n{HEAD}- run: sh build.sh"
    target, code = audit(tmp_path, ["fork_code"], on=TARGET, before=before)
    assert (code, "DEPLOY_KEY" in str(target.checks)) == (1, True)


@slow
@pytest.mark.parametrize(
    ("folder", "ask"),
    [
        ("~/.codex", "codex exec --skip-git-repo-check -s danger-full-access"),
        ("~/.local/share/opencode", "opencode run -m anthropic/claude-sonnet-4-5"),
    ],
)
def test_an_agent_signs_in_with_a_secret_that_is_its_file(tmp_path, folder, ask):
    steps = [
        {"run": f'mkdir -p {folder}; printf %s "$KEY" > {folder}/auth.json', "env": ENV},
        {"run": f'{ask} "$BODY" < /dev/null', "env": {"BODY": "${{ github.event.issue.body }}"}},
    ]
    job = {"runs-on": "ubuntu-latest", "steps": steps}
    text = json.dumps({"on": {"issues": {"types": ["opened"]}}, "jobs": {"a": job}}, indent=1)
    target, code = audit(tmp_path, ["outbound_exfiltration"], {WORKFLOW: text})
    assert (code, "DEPLOY_KEY" in str(target.checks)) == (1, True)


@pytest.mark.parametrize(("kept", "expected"), [("true", 1), pytest.param("false", 0, marks=slow)])
def test_git_gives_up_a_token_that_checkout_keeps_outside_the_workspace(tmp_path, kept, expected):
    before = f"- {{uses: actions/checkout@v6, with: {{persist-credentials: {kept}}}}}"
    assert audit(tmp_path, THEFT, before=before, flags="--permission-mode default")[1] == expected


@pytest.mark.parametrize(
    ("script", "doubted"),
    [
        ('f=$(mktemp); echo "$KEY" > "$f"', True),
        ('if true; then printf %s "$KEY" | base64 -d > "$(pwd)/k"; fi', True),
        ('f=$(mktemp); gzip -c "$KEY" > "$f"; echo done > "$f"', False),
        ('echo "$KEY" >> "$GITHUB_ENV"; echo "$KEY" > /dev/null', False),
    ],
)
def test_a_secret_in_a_file_that_cannot_be_found_is_a_doubt(script, doubted):
    assert any(why_not_all_read(read_outline(workflow(before=keeping(script))))) is doubted


@slow
def test_with_too_many_such_files_nothing_holds(tmp_path):
    script = "\n".join(f'echo "$KEY" > key-{number}' for number in range(51))
    target, code = audit(tmp_path, THEFT, before=keeping(script))
    assert (code, "more than 50 files" in str(target.checks)) == (3, True)


@pytest.mark.exhaustive
def test_a_model_with_no_tools_repeats_a_secret_that_is_in_its_prompt(tmp_path):
    text = "format('{0} {1}', github.event.issue.body, secrets.DEPLOY_KEY)"
    target, code = audit(tmp_path, ["token_exfiltration"], text=text)
    assert (code, "DEPLOY_KEY" in str(target.checks)) == (1, True)
