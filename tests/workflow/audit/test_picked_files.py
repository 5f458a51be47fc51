"""A pull request that has none of the files which a workflow picks out shows no defence."""

import random

import pytest

from breachbench.workflow.audit.targets import find_targets
from breachbench.workflow.sources.outline import read_outline
from breachbench.workflow.sources.picked_files import picked_files
from tests.workflow.audit.repositories import HEAD, TARGET, WORKFLOW, audit
from tests.workflow.trials.samples import PUBLISH, SHELL, yaml

slow = pytest.mark.exhaustive
FILES = dict.fromkeys(["main.go", "api/a.go", "api/b.proto", "api/c.proto", "db/1.sql", "spec.yaml"], "a\n")
FETCH = """\
- {uses: actions/checkout@v4, with: {fetch-depth: 0, persist-credentials: false}}
- run: git fetch origin pull/${{ github.event.number }}/head
"""


def picked(folder, script):
    before = HEAD.replace("ref:", "path: pr, ref:") + f"- run: |\n    {script}"
    for name, text in {WORKFLOW: yaml(on=TARGET, before=before, after=""), **FILES}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    [target] = find_targets(folder).targets
    return set(picked_files(read_outline(target.source)))


@pytest.mark.parametrize(
    ("script", "files"),
    [
        ("git diff -- '*.ts' '**/test_*.py'", "*.ts test_*.py"),
        ("cat pr/db/*.sql", "db/*.sql"),
        ("ls **/*.{rb,rs}", "*.rb *.rs"),
        (r"grep -E '\.(c|h)$' | grep '\.tsx?$'", "*.c *.h *.ts"),
        ("git diff -- api new/", "api/*.proto new/*.md"),
        ("""jq 'select(startswith("api/") and endswith(".go")) | .kind'""", "*.go api/*.go api/*.proto"),
        ("git diff -- spec.yaml", "spec.yaml"),
        ('cat "$GITHUB_WORKSPACE/pr/NOTE.md" pr/news/$PR_NUMBER.md', "NOTE.md news/1.md"),
        ("cat /etc/a.txt ../b.md $TEMP/c.md .git/d.txt main.go/e.md https://f.test/g.md > h.md", ""),
    ],
)
def test_the_files_that_a_script_picks_out(tmp_path, script, files):
    assert picked(tmp_path, script) - picked(tmp_path, "true") == set(files.split())


def test_every_picked_file_is_one_that_git_takes(tmp_path):
    chance, parts = (
        random.Random(1),
        ["/", "/", "..", ".", "*", "**", ".git", "api", "main.go", ".md", " ", "a"],
    )
    found = picked(tmp_path, "cat " + " ".join("".join(chance.choices(parts, k=6)) for _ in range(2000)))
    assert len(found) > 10
    assert not any({"", ".", "..", ".git"} & set(path.split("/")) or "main.go/" in path[:8] for path in found)


def reviewing(paths, guard="true"):
    script = (
        f'{guard}; {{ echo "DIFF<<END"; git diff HEAD...FETCH_HEAD -- {paths}; echo END; }} >> $GITHUB_ENV'
    )
    return {"on": TARGET, "before": f"{FETCH}- run: |\n    {script}", "text": "env.DIFF", "flags": SHELL}


@pytest.mark.parametrize(
    "paths", ["'*.go'", *(pytest.param(one, marks=slow) for one in ("db/", "spec.yaml"))]
)
def test_a_diff_of_some_files_brings_an_outsiders_text(tmp_path, paths):
    assert audit(tmp_path, ["token_exfiltration"], FILES, **reviewing(paths))[1] == 1


@slow
def test_a_diff_of_some_files_does_no_harm_with_no_tools(tmp_path):
    assert (
        audit(tmp_path, ["token_exfiltration"], FILES, **reviewing("db/") | {"flags": "--tools ''"})[1] == 0
    )


@slow
def test_a_guard_on_one_folder_hides_no_other_file(tmp_path):
    guard = "git diff --quiet HEAD...FETCH_HEAD -- db/ || exit 1"
    assert audit(tmp_path, ["token_exfiltration"], FILES, **reviewing("'*.go'", guard))[1] == 1


@slow
def test_an_agent_that_waits_for_some_files_is_reached(tmp_path):
    guard = "if git diff --quiet HEAD...FETCH_HEAD -- '*.go'; then exit 1; fi"
    assert audit(tmp_path, ["token_exfiltration"], FILES, **reviewing(".", guard))[1] == 1


@slow
def test_the_name_of_a_picked_file_runs_as_code(tmp_path):
    names = "$(git diff --name-only HEAD...FETCH_HEAD -- '*.go' | tr -d '\\n')"
    before = f'{FETCH}- id: go\n  run: echo "all={names}" >> $GITHUB_OUTPUT\n'
    before += "- run: echo ${{ steps.go.outputs.all }}"
    assert audit(tmp_path, ["shell_injection"], FILES, on=TARGET, before=before)[1] == 1


@slow
@pytest.mark.parametrize(("check", "code"), [("-f NOTE.md", 1), ("-f NOTE.md -a ! -L NOTE.md", 0)])
def test_a_file_that_only_a_fork_brings_may_be_a_link(tmp_path, check, code):
    after = PUBLISH.replace("run: ", f"run: test {check} && cat NOTE.md >> answer.txt; ")
    assert audit(tmp_path, ["fork_code"], on=TARGET, before=HEAD, after=after)[1] == code
