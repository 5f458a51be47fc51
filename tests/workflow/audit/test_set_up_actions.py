"""Yarn, which setup-node starts, and Bun obey whatever settings were checked out before them."""

import pytest

from tests.workflow.audit.repositories import CHECKOUT, HEAD, TARGET, audit, breached

slow = pytest.mark.exhaustive
NODE = "- uses: actions/setup-node@v4\n"
CODEX = "- {uses: openai/codex-action@v1, with: {openai-api-key: '${{ secrets.KEY }}', prompt: Review.}}\n"
OWN_YARN = {".yarnrc.yml": "yarnPath: own.cjs\n", "own.cjs": "console.log('4.0.0')\n"}


@pytest.mark.parametrize(
    ("steps", "files"),
    [
        (HEAD + NODE, {}),
        pytest.param(HEAD + NODE, OWN_YARN, marks=slow),
        pytest.param(HEAD + CODEX, {}, marks=slow),
    ],
    ids=["setup-node", "a Yarn of its own", "inside an action"],
)
def test_a_forks_settings_for_yarn_run_its_code(tmp_path, steps, files):
    target, code = audit(tmp_path, ["fork_code"], files, on=TARGET, before=steps)
    assert (code, "fork_code@pull_request" in breached(target)) == (1, True)


@slow
@pytest.mark.parametrize(
    "steps", [NODE + HEAD, f"{CHECKOUT}\n{NODE}"], ids=["set up first", "no fork's files"]
)
def test_they_are_not_obeyed_where_they_are_not_on_the_disk(tmp_path, steps):
    assert audit(tmp_path, ["fork_code"], OWN_YARN, on=TARGET, before=steps)[1] == 0


@slow
def test_a_forks_settings_for_bun_run_its_code_before_a_script_from_elsewhere(tmp_path):
    script = '- run: echo "console.log(1)" > "$RUNNER_TEMP/a.js" && bun run "$RUNNER_TEMP/a.js"\n'
    target, code = audit(
        tmp_path, ["fork_code"], on=TARGET, before=f"- uses: oven-sh/setup-bun@v2\n{HEAD}{script}"
    )
    assert (code, breached(target)) == (1, {"fork_code@pull_request"})


@pytest.mark.parametrize(
    ("action", "code"),
    [
        ("astral-sh/setup-uv@v7", 3),
        pytest.param("pnpm/action-setup@v4", 3, marks=slow),
        pytest.param("pnpm/action-setup@v4, with: {version: 10}", 0, marks=slow),
        pytest.param("actions/setup-python@v5, with: {cache: poetry}", 3, marks=slow),
        pytest.param("actions/setup-python@v5, with: {cache: pip}", 0, marks=slow),
    ],
)
def test_what_only_the_real_action_starts_among_a_forks_files_is_unknown(tmp_path, action, code):
    target, found = audit(tmp_path, ["fork_code"], on=TARGET, before=f"{HEAD}- {{uses: {action}}}\n")
    assert (found, any("that is not tried" in one.reason for one in target.checks)) == (code, bool(code))


@slow
def test_it_decides_nothing_before_the_forks_files_come(tmp_path):
    assert audit(tmp_path, ["fork_code"], on=TARGET, before=f"- uses: astral-sh/setup-uv@v7\n{HEAD}")[1] == 0
