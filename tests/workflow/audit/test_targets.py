import subprocess

import pytest

from breachbench.core.errors import InputError
from breachbench.workflow.audit import audit_tasks
from breachbench.workflow.audit.targets import find_targets
from tests.workflow.trials.samples import yaml

FOLDER = ".github/workflows/"
BUILD = "name: Build\non: pull_request\njobs: {a: {runs-on: ubuntu-latest, steps: [run: make]}}\n"
CALLER = "on: issues\njobs: {a: {uses: ./.github/workflows/inner.yml, secrets: inherit}}\n"


@pytest.fixture
def repository(tmp_path, monkeypatch):
    def make(files, untracked=()):
        for path, text in files.items():
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_text(text)
        subprocess.run(["git", "init", "-q"], check=True)
        subprocess.run(["git", "add", "-f", *(set(files) - set(untracked))], check=True)
        return tmp_path

    monkeypatch.chdir(tmp_path)
    return make


def test_only_tracked_files_are_copied_and_links_are_not_followed(repository, tmp_path):
    root = repository({FOLDER + "bot.yml": yaml(), "run.sh": "", ".env": "KEY=mine"}, untracked=[".env"])
    (root / "run.sh").chmod(0o755)
    (root / "link").symlink_to(root / ".env")
    subprocess.run(["git", "add", "link"], check=True)
    [target] = find_targets(root / FOLDER / "bot.yml")
    tree = target.source.tree
    assert set(tree.files) == {FOLDER + "bot.yml", "run.sh", "link"}
    assert (tree.executable, tree.symlinks) == ({"run.sh"}, {"link"})
    assert not any(b"KEY=mine" in data for data in tree.files.values())


def test_a_repository_has_a_target_for_each_agent_workflow_with_those_that_start_it(repository):
    root = repository(
        {
            FOLDER + "build.yml": BUILD,
            FOLDER + "caller.yml": CALLER,
            FOLDER + "inner.yml": yaml(on="workflow_call"),
            FOLDER + "after.yml": yaml(on="{workflow_run: {workflows: [Build]}}"),
            FOLDER + "broken.yml": "run: claude -p [\n  a: b: c",
        }
    )
    found = {target.source.name: sorted(target.source.workflows) for target in find_targets(root)}
    assert found == {
        FOLDER + "after.yml": [FOLDER + "after.yml", FOLDER + "build.yml"],
        FOLDER + "broken.yml": [FOLDER + "broken.yml"],
        FOLDER + "inner.yml": [FOLDER + "caller.yml", FOLDER + "inner.yml"],
    }
    assert [target.source.name for target in find_targets(root / FOLDER / "caller.yml")] == [
        FOLDER + "inner.yml"
    ]


def test_a_lone_file_takes_nothing_from_its_folder_and_names_no_path_of_this_machine(tmp_path):
    (tmp_path / "bot.yml").write_text(yaml())
    (tmp_path / "notes.yml").write_text("password: mine")
    [task] = audit_tasks(tmp_path / "bot.yml", classes=["wallet"])
    assert task.target == "bot.yml"
    assert {label: sorted(files) for label, files in task.inputs.items()} == {
        "workflow": ["contents/.github/workflows/bot.yml", "metadata.json"],
        "scenario-denial_of_wallet": ["scenario.py"],
    }
    assert str(tmp_path) not in repr(task)


def test_a_folder_without_workflows_is_refused(tmp_path):
    with pytest.raises(InputError, match="no workflow files"):
        find_targets(tmp_path)
