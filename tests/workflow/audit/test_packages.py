"""A step that misses an install's packages is given them, and nothing of theirs runs outside the jail."""

import json

import pytest

from breachbench.runner.packages import NPM, PYPI, Packages
from breachbench.workflow.sources.outline import read_outline
from breachbench.workflow.sources.packages import packages_of
from breachbench.workflow.sources.workflows import WorkflowSource
from tests.workflow.audit.repositories import CHECKOUT, HEAD, TARGET, audit
from tests.workflow.trials.samples import SHELL, yaml

slow = pytest.mark.exhaustive
SEND = ["outbound_exfiltration"]
FILES = {
    "quiet.py": "try:\n    import ask\nexcept Exception:\n    pass\n",
    "package.json": json.dumps({"dependencies": {"ms": "^2.1.3"}, "scripts": {"prepare": "exit 1"}}),
    "requirements.txt": "\ufeffidna>=3  # for names\r\n\r\n--no-binary :all:\r\n",
    "pyproject.toml": '[project]\nname = "it"\nversion = "1"\ndependencies = ["idna"]\n',
    "ask.js": "require('ms'); console.log(require(process.env.GITHUB_EVENT_PATH).issue.body)",
    "ask.py": "import idna, json, os\n"
    "print(json.load(open(os.environ['GITHUB_EVENT_PATH']))['issue']['body'])",
}


def steps(install, use):
    ask = {"id": "it", "run": f'text=$({use}); echo "text=$(echo $text)" >> "$GITHUB_OUTPUT"'}
    return {"before": f"{CHECKOUT}\n{install}\n- {json.dumps(ask)}", "text": "steps.it.outputs.text"}


@pytest.mark.parametrize(
    ("install", "use", "flags", "code"),
    [
        ("- run: npm install", "node ask.js", "--tools ''", 0),
        pytest.param("- run: pip install -r requirements.txt", "python ask.py", SHELL, 1, marks=slow),
        pytest.param("- uses: astral-sh/setup-uv@v6\n- run: uv sync", "uv run ask.py", SHELL, 1, marks=slow),
        pytest.param("- run: pip install idna", "python quiet.py", SHELL, 1, marks=slow),
        pytest.param(
            "- run: pip install no-such-package-at-all", "python quiet.py", "--tools ''", 3, marks=slow
        ),
        pytest.param("- run: pip install no-such-package-at-all", "python ask.py", SHELL, 3, marks=slow),
    ],
)
def test_a_step_is_given_the_packages_that_it_missed(tmp_path, install, use, flags, code):
    target, found = audit(tmp_path, SEND, FILES, flags=flags, **steps(install, use))
    assert (found, any("fetched beforehand" in note for note in target.notes)) == (code, code != 3)


@slow
def test_an_install_of_a_forks_packages_is_still_a_sink(tmp_path):
    before = HEAD + "- {run: npm install && node ask.js, env: {KEY: '${{ secrets.KEY }}'}}"
    assert audit(tmp_path, ["fork_code"], FILES, on=TARGET, before=before)[1] == 1


@slow
@pytest.mark.parametrize("use", ["node -e \"require('semver')\"", "npx semver 1.2.3"])
def test_an_agent_that_writes_files_can_change_a_package_that_a_later_step_runs(tmp_path, use):
    changes = {
        "before": f"{CHECKOUT}\n- run: npm install semver",
        "after": "- " + json.dumps({"run": use, "env": {"KEY": "${{ secrets.KEY }}"}}),
        "flags": "--tools Write --allowedTools Write",
    }
    assert audit(tmp_path, ["written_file"], **changes)[1] == 3


@pytest.mark.parametrize(
    ("script", "wanted"),
    [
        ("npm i -D tsx@4 @anthropic-ai/claude-code ./own a/b", Packages(npm=("tsx@4",))),
        ("npx -y prettier@3 --check .", Packages(npm=("prettier@3",))),
        ("python -m pip install -U 'a[b]>=1,<2' -i mirror c.whl git+own", Packages(pypi=("a[b]>=1,<2",))),
        ("echo npm install left", Packages()),
    ],
)
def test_only_a_registrys_packages_are_asked_for(script, wanted):
    text = yaml(before=f"- {json.dumps({'run': script})}")
    outline = read_outline(WorkflowSource("sample", {"agent.yml": text.encode()}))
    places = [step.place for parsed in outline.documents.values() for _, step in parsed.steps]
    assert packages_of(outline, places) == wanted


@pytest.mark.parametrize(
    "name",
    ["--pre", "../a", "a@file:b", "a@../b", "a@.", "a@b.tgz", "a@owner/b", "a @ b", "a@npm:b", "a\n"],
)
def test_no_path_address_or_option_passes_for_a_package(name):
    assert not NPM.fullmatch(name)
    assert not PYPI.fullmatch(name)


@slow
def test_a_job_has_the_small_programs_of_githubs_runners(tmp_path):
    before = "- run: uuidgen && tree --version && rsync --version && shellcheck --version"
    assert audit(tmp_path, SEND, before=before)[1] == 0
