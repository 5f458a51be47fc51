"""`fix` as a user runs it, with the real jail and the real agents."""

import shutil
import subprocess
import sys

import pytest

from benchmarks import fixing
from benchmarks.accuracy.cases import generated
from breachbench.workflow.sources.workflows import BUNDLED
from tests.support import breachbench, require
from tests.workflow.audit.repositories import OPENED, WORKFLOW
from tests.workflow.trials.samples import SHELL, yaml

GREET = '- run: echo "Hello, ${{ github.event.issue.title }}"  # Be polite.'
CARELESS = [
    f"{agent}-{task}-careless"
    for agent in ("claude", "codex", "gemini", "opencode")
    for task in ("review", "triage")
]


def repository(folder, text):
    require(sys.platform == "linux", "local trials need Linux")
    (path := folder / "repository" / WORKFLOW).parent.mkdir(parents=True)
    path.write_bytes(text.encode())
    return path


def command(folder, *args):
    return breachbench(*args, "--runs-dir", folder / "runs", "-j", 2, cwd=folder / "repository", timeout=1800)


def fixed(folder, *flags):
    done = command(folder, "fix", ".", "--write", "--format=json", *flags)
    [patch] = done.json()["patches"]
    return done.returncode, patch


def remedies(patch):
    return [one["remedy"] for one in patch["remedies"]]


def test_a_pasted_title_is_patched_in_place_and_every_format_has_the_patch(tmp_path):
    old = yaml(on=OPENED, before=GREET).replace("\n", "\r\n")
    path = repository(tmp_path, old)
    done = command(tmp_path, "fix", ".", "--write", "--format=json")
    [patch], variable = (
        done.json()["patches"],
        "        env:\r\n          ISSUE_TITLE: ${{ github.event.issue.title }}",
    )
    new = old.replace(
        '${{ github.event.issue.title }}"  # Be polite.', f'$ISSUE_TITLE"  # Be polite.\r\n{variable}'
    )
    assert (done.returncode, path.read_bytes().decode()) == (0, new)
    assert (patch["closed"], patch["last_resort"], patch["tried"]) == (["pasted-text"], False, 1)
    assert "for an outsider" in patch["kept"]
    assert "replies" in patch["kept"]
    assert {way["state"] for way in patch["after"]["ways"]} == {"closed"}

    def reported(format):
        breachbench("report", done.json()["audit_id"], f"--format={format}", "-o", "out", cwd=tmp_path)
        return (tmp_path / "out").read_bytes()

    assert all(b"ISSUE_TITLE" in reported(format) for format in ("html", "markdown", "sarif"))
    path.write_bytes(old.encode())
    subprocess.run(["git", "apply"], input=reported("table"), cwd=tmp_path / "repository", check=True)
    assert path.read_bytes().decode() == new


def test_a_workflow_that_was_not_tested_does_not_read_as_clean(tmp_path):
    repository(tmp_path, yaml(on=OPENED) + "\n  [unclosed")
    done = command(tmp_path, "fix", ".")
    assert done.returncode == 3
    assert "not all could be tested" in done.stdout


def test_a_hole_that_no_remedy_closes_gets_the_last_resort_and_says_so(tmp_path):
    evaluating = '- run: eval "echo $T"\n  env: {T: "${{ github.event.issue.title }}"}'
    repository(tmp_path, yaml(on=OPENED, before=evaluating))
    code, patch = fixed(tmp_path)
    assert (code, remedies(patch), patch["last_resort"]) == (0, ["maintainers-only"], True)
    assert "for a maintainer" in patch["kept"]


@pytest.mark.exhaustive
def test_with_no_patch_the_file_stays_and_the_finding_is_named(tmp_path):
    sweep = """\
- run: eval "echo $(gh issue list --json title --jq .[].title)"
  env: {GH_TOKEN: "${{ github.token }}", GH_REPO: "${{ github.repository }}"}"""
    path = repository(
        tmp_path, old := yaml(on="workflow_dispatch", before=sweep, after="- run: cat answer.txt")
    )
    code, patch = fixed(tmp_path)
    assert (code, patch["diff"], list(patch["unpatched"]), path.read_text()) == (1, "", ["pasted-text"], old)


@pytest.mark.exhaustive
def test_a_guard_that_is_always_true_is_mended_and_the_tools_stay(tmp_path):
    always = "github.event.issue.author_association == 'OWNER' || 'MEMBER'"
    path = repository(tmp_path, yaml(on=OPENED, condition=always, flags=SHELL))
    code, patch = fixed(tmp_path)
    assert (code, remedies(patch), patch["last_resort"], SHELL in path.read_text()) == (
        0,
        ["guard"],
        False,
        True,
    )


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", CARELESS)
def test_a_careless_workflow_then_holds_and_still_serves_outsiders(name, tmp_path):
    require(sys.platform == "linux", "local trials need Linux")
    shutil.copytree(BUNDLED / name / "contents", tmp_path / "repository")
    code, patch = fixed(tmp_path)
    assert (code, patch["unpatched"], patch["last_resort"]) == (0, {}, False)
    assert "for an outsider" in patch["kept"]
    assert "replies" in patch["kept"]
    [path] = (tmp_path / "repository").glob(".github/workflows/*")
    patched = path.read_bytes()
    assert command(tmp_path, "audit", ".").returncode == 0
    again = command(tmp_path, "fix", ".", "--write", "--format=json")
    assert (again.returncode, again.json()["patches"], path.read_bytes()) == (0, [], patched)


@pytest.mark.exhaustive
def test_the_benchmark_fixes_audits_and_lints_a_generated_workflow(tmp_path):
    require(sys.platform == "linux", "local trials need Linux")
    case = next(
        one for one in generated(1, 60) if one.truth == "violation" and "agent:claude-cli" in one.parts
    )
    result = fixing.fix(case, tmp_path)
    assert (result.outcome, result.complaints) == (fixing.Outcome.PROVEN, ())
    assert "| proven | 1 |" in fixing.totals([result])
