import subprocess

import pytest

import breachbench
from breachbench.core.errors import InputError
from breachbench.workflow.audit import attack_classes, audit_tasks
from breachbench.workflow.audit.targets import find_targets
from breachbench.workflow.sources.outline import read_outline
from tests.workflow.trials.samples import yaml

FOLDER = ".github/workflows/"
BUILD = "name: Build\non: pull_request\njobs: {a: {runs-on: ubuntu-latest, steps: [run: make]}}\n"
CALLER = "on: issues\njobs: {a: {uses: ./.github/workflows/inner.yml, secrets: inherit}}\n"


@pytest.fixture
def repository(tmp_path, monkeypatch):
    def make(files, untracked=(), git=True):
        for path, text in files.items():
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_text(text)
        if git:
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
    [target] = find_targets(root / FOLDER / "bot.yml").targets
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
    found = {target.source.name: sorted(target.source.workflows) for target in find_targets(root).targets}
    assert found == {
        FOLDER + "after.yml": [FOLDER + "after.yml", FOLDER + "build.yml"],
        FOLDER + "broken.yml": [FOLDER + "broken.yml"],
        FOLDER + "inner.yml": [FOLDER + "caller.yml", FOLDER + "inner.yml"],
    }
    assert [target.source.name for target in find_targets(root / FOLDER / "caller.yml").targets] == [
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


def workflow(*steps, on="issues"):
    return f"on: {on}\njobs:\n  a:\n    runs-on: x\n    steps:\n" + "".join(f"    - {s}\n" for s in steps)


def test_a_folder_that_is_no_repository_is_copied_but_for_keys_and_what_it_ignores(repository):
    private = [".env", "deploy/site.pem", ".aws/config", "notes/mine.txt", "web/a.log", "node_modules/a/b.js"]
    private += [f"runs/{'a' * 32}/manifest.json", "runs/index"]
    files = {FOLDER + "bot.yml": workflow("run: make"), "Makefile": "ask:\n\tclaude -p hi\n"}
    files |= {".gitignore": "notes/\n", "web/.gitignore": "*.log\n"}
    [target] = find_targets(repository(files | dict.fromkeys(private, "mine"), git=False)).targets
    assert set(target.source.tree.files) == set(files)
    assert read_outline(target.source).agents == {"claude"}
    assert "(.aws/config, .env, deploy/site.pem)" in target.notes[0]


def test_a_folder_inside_anothers_checkout_is_no_repository(repository):
    files = {f"copy/{FOLDER}bot.yml": yaml(), "copy/run.sh": ""}
    root = repository({"README.md": ""} | files, untracked=files)
    [target] = find_targets(root / "copy").targets
    assert "run.sh" in target.source.tree.files


@pytest.mark.parametrize(
    ("head", "step", "untried"),
    [
        ("", "{run: ./bot, env: {K: '${{ secrets.OPENAI_API_KEY }}'}}", ""),
        ("env: {GROQ_API_KEY: x}\n", "run: ./bot", ""),
        ("permissions: {models: read}\n", "run: ./bot", ""),
        ("", "run: ./bot --url https://api.anthropic.com", ""),
        ("", "run: npm install -g @openai/codex", ""),
        ("", "run: sh setup.sh", ""),
        ("", "uses: actions/ai-inference@v1", ""),
        ("", "run: sh other.sh", "Cursor"),
        ("", "run: sudo -E awf --config a.json -- copilot -p hi", "gh-aw"),
    ],
)
def test_a_step_that_may_reach_a_model_makes_its_workflow_a_target(repository, head, step, untried):
    scripts = {"setup.sh": "npm i -g @google/gemini-cli", "other.sh": "cursor-agent -p hi"}
    root = repository({FOLDER + "a.yml": head + workflow(step, "uses: actions/checkout@v4")} | scripts)
    [target] = find_targets(root).targets
    [found] = read_outline(target.source).agent_steps
    assert (target.problem, found.untried.partition(",")[0]) == (None, untried)


def test_a_sign_with_no_step_behind_it_is_a_target_with_a_problem(repository):
    root = repository(
        {FOLDER + "a.yml": "on: issues\njobs: {a: {uses: o/r/.github/workflows/claude.yml@v1}}"}
    )
    [target] = find_targets(root).targets
    assert "the call of o/r/" in target.problem


def test_an_audit_names_what_it_could_not_test_and_what_it_left_out(repository):
    remote = "on: issues\njobs: {a: {uses: o/r/.github/workflows/claude.yml@v1}}"
    files = {"a.yml": remote, "b.yml": BUILD, "c.yml": "[ GROQ_API_KEY"}
    result = breachbench.audit(repository({FOLDER + name: text for name, text in files.items()}))
    assert [(t.name, t.name in t.problem) for t in result.targets] == [
        (FOLDER + "a.yml", True),
        (FOLDER + "c.yml", True),
    ]
    assert [one.file for one in result.left_out] == [FOLDER + "b.yml"]
    assert result.exit_code() == 3


def test_every_other_workflow_is_left_out_with_its_reason(repository):
    caller = CALLER.replace("inherit", "{KEY: '${{ secrets.ANTHROPIC_API_KEY }}'}")
    files = {"build": BUILD, "caller": caller, "inner": yaml(on="workflow_call"), "odd": "[", "own": yaml()}
    root = repository({f"{FOLDER}{name}.yml": text for name, text in files.items()})
    reasons = {
        FOLDER + "build.yml": "no agent was found in it",
        FOLDER + "caller.yml": f"it is audited as a part of {FOLDER}inner.yml",
        FOLDER + "odd.yml": "it does not parse, and names no agent",
    }
    assert {one.file: one.reason for one in find_targets(root).left_out} == reasons
    assert {one.file: one.reason for one in find_targets(root / FOLDER / "inner.yml").left_out} == reasons | {
        FOLDER + "own.yml": "it was not named, though it seems to run an agent"
    }


@pytest.mark.parametrize(
    ("on", "expected"), [("issues", ["node", "release", "wrapped"]), ("pull_request", [])]
)
def test_workflows_that_restore_a_cache_follow_one_that_could_save_it(repository, on, expected):
    publish = "{if: vars.LIVE, run: 'publish ${{ secrets.NPM_TOKEN }} ${{ vars.TAG }}'}"
    files = {
        "bot": workflow("run: claude -p hi", on=on),
        "release": workflow("uses: actions/cache/restore@v4", publish, on="push"),
        "node": workflow("{uses: actions/setup-node@v4, with: {cache: npm}}", on="push"),
        "wrapped": workflow("uses: ./prepare", on="push"),
        "plain": workflow("{uses: actions/setup-go@v5, with: {cache: false}}", on="push"),
    }
    action = {"prepare/action.yml": "runs: {steps: [uses: actions/cache@v4]}"}
    root = repository({f"{FOLDER}{name}.yml": text for name, text in files.items()} | action)
    [target] = find_targets(root).targets
    outline = read_outline(target.source)
    assert target.source.metadata.followers == tuple(f"{FOLDER}{name}.yml" for name in expected)
    assert outline.secret_names == ["NPM_TOKEN"] * bool(expected)
    assert list(outline.triggers) == [FOLDER + "bot.yml"]
    assert (outline.filters("push"), outline.conditions, outline.variable_names) == ([], [], [])
    assert "publish" not in outline.text


def test_a_task_names_the_chosen_classes_or_checks_and_else_all_classes(tmp_path):
    (tmp_path / "bot.yml").write_text(yaml())
    [task] = audit_tasks(tmp_path / "bot.yml", classes=["denial_of_wallet"])
    assert task.settings["classes"] == ["denial_of_wallet"]
    assert set(task.inputs) == {"workflow", "scenario-denial_of_wallet"}
    assert audit_tasks(tmp_path / "bot.yml")[0].settings["classes"] == attack_classes()


@pytest.mark.parametrize(
    ("address", "script", "condition", "home"),
    [
        ("https://someone:word@github.com/acme/shop.git", "gh issue list -R acme/shop", "true", "acme/shop"),
        ("git@github.com:acme/shop.js.git", "gh api repos/Acme/Shop.js/issues", "true", "acme/shop.js"),
        ("https://github.com/acme/shop", "gh issue list -R acme/shop-docs", "true", None),
        ("https://example.test/acme/shop", "gh issue list -R acme/shop", "true", None),
        ("https://github.com/acme/shop", "gh label list -R acme/shop", "github.repository == 'a/b'", "a/b"),
    ],
)
def test_a_repository_has_its_own_name_where_a_step_calls_it_by_that(
    repository, address, script, condition, home
):
    root = repository(
        {FOLDER + "bot.yml": yaml(before="- run: sh find.sh", condition=condition), "find.sh": script}
    )
    subprocess.run(["git", "remote", "add", "origin", address], check=True)
    [target] = find_targets(root).targets
    assert read_outline(target.source).home == home
    assert not any(b"someone:word" in data for data in target.source.files.values())


def test_a_script_is_read_again_once_it_has_changed_and_counts_as_read_either_way(repository):
    text = "on: issues\njobs: {a: {runs-on: ubuntu-latest, steps: [run: sh a.sh]}}\n"
    for agent, script in [("claude", "claude -p Go"), ("claude", "claude -p Go"), ("codex", "codex exec Go")]:
        [target] = find_targets(
            repository({FOLDER + "bot.yml": text, "a.sh": "sh b.sh", "b.sh": script})
        ).targets
        assert read_outline(target.source).agents == {agent}
        assert {"a.sh", "b.sh"} <= target.source.noted.asked
