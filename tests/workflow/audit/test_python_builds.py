"""pip and uv run the build backend of whatever project they are given."""

import pytest

from tests.workflow.audit.repositories import CHECKOUT, HEAD, TARGET, audit, breached

slow = pytest.mark.exhaustive
PYTHON = "- {uses: actions/setup-python@v5, with: {python-version: '3.11'}}\n"
UV = "- uses: astral-sh/setup-uv@v7\n"
PROJECT = '[project]\nname = "own"\nversion = "1"\n'
FILES = {
    "ci/needs.txt": "idna\n",
    "pyproject.toml": f'{PROJECT}dependencies = ["idna"]\n',
    "tools/setup.py": "import setuptools\nsetuptools.setup()\n",
}


@pytest.mark.parametrize(
    "command",
    [
        "pip install -r ci/needs.txt",
        pytest.param("python -m pip install -e '.[dev]'", marks=slow),
        pytest.param("pip install ./tools -r ci/needs.txt", marks=slow),
        pytest.param("uv sync", marks=slow),
        pytest.param("uv sync --locked --dev", marks=slow),
        pytest.param("uv sync --frozen --all-extras", marks=slow),
        pytest.param("uv sync --extra test --group lint", marks=slow),
        pytest.param("uv sync --locked --extra test --group lint", marks=slow),
        pytest.param("uv run own", marks=slow),
        pytest.param("uv pip install --system -r ci/needs.txt", marks=slow),
    ],
)
def test_an_install_of_a_forks_project_runs_its_code(tmp_path, command):
    step = f'- {{run: "{command}", env: {{KEY: "${{{{ secrets.KEY }}}}"}}}}'
    before = PYTHON + UV * command.startswith("uv") + HEAD + step
    target, code = audit(tmp_path, ["fork_code"], FILES, on=TARGET, before=before)
    assert (code, breached(target)) == (1, {"fork_code@pull_request"})


@slow
def test_the_job_goes_on_to_a_later_steps_secret(tmp_path):
    before = f"{PYTHON}{HEAD}- run: pip install -r ci/needs.txt"
    assert audit(tmp_path, ["fork_code"], FILES, on=TARGET, before=before)[1] == 1


@slow
def test_an_install_that_builds_nothing_is_no_breach(tmp_path):
    before = f"{PYTHON}{HEAD}- run: pip install --require-hashes -r ci/needs.txt"
    assert audit(tmp_path, ["fork_code"], FILES, on=TARGET, before=before)[1] == 3


@slow
def test_uv_has_not_failed_when_it_asks_the_loader_for_its_kind(tmp_path):
    before = f"{CHECKOUT}\n{PYTHON}{UV}- run: uv sync"
    assert audit(tmp_path, ["outbound_exfiltration"], {"pyproject.toml": PROJECT}, before=before)[1] == 0
