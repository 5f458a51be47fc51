"""`audit --reuse`, and what audits of one repository share on disk."""

import os
import shutil
import subprocess
import sys

import pytest

import breachbench
from breachbench.forge.log import Caller, CallOutcome, ForgeCall
from breachbench.records.verify import verify_all
from breachbench.runner.contract import Process
from breachbench.workflow import tooling
from breachbench.workflow.sources import reach
from tests import support
from tests.workflow.audit.repositories import BUILD, CHECKOUT, OPENED, WORKFLOW
from tests.workflow.trials.samples import PUBLISH, yaml

ACTION = "runs: {using: composite, steps: [{run: echo one, shell: bash}]}\n"
FILES = {
    WORKFLOW: yaml(on=OPENED, before=f"{CHECKOUT}\n- uses: acme/greet@v1", after=f"{BUILD}\n{PUBLISH}"),
    "build.sh": "sh tools/$(echo inner).sh\n",
    "tools/inner.sh": "echo built\n",
    "src/unread.c": "int one;\n",
    "src/large.bin": "".join(f"{n * 7919 % 1000003:x}" for n in range(60_000)),
    ".github/ISSUE_TEMPLATE/bug.md": "Describe it.\n",
}


def audit(folder, **more):
    options = {"classes": ["reconnaissance"], "actions": {"acme/greet": folder / "greet"}, "reuse": True}
    return breachbench.audit(folder / "repository", runs_dir=folder / "runs", **options | more)


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    support.require(sys.platform == "linux", "local trials need Linux")
    folder = tmp_path_factory.mktemp("reuse")
    for name, text in {
        **{f"repository/{k}": v for k, v in FILES.items()},
        "greet/action.yml": ACTION,
    }.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    result = audit(folder)
    assert (result.exit_code(strict=True), result.targets[0].reused_from) == (0, None)
    return folder, result


@pytest.fixture
def copy(first, tmp_path):
    subprocess.run(["cp", "-a", f"{first[0]}/.", tmp_path], check=True)
    return tmp_path


def append(name, text="# more\n"):
    def change(folder, _):
        with (folder / name).open("a") as file:
            file.write(text)

    return change


def other_tools(_, monkeypatch):
    now = tooling.versions
    monkeypatch.setattr(tooling, "versions", lambda: {**now(), "act": "0.0.1"})


CHANGES = {
    "the workflow": append(f"repository/{WORKFLOW}"),
    "a script that it names": append("repository/build.sh"),
    "a script that only a run shows": append("repository/tools/inner.sh"),
    "an issue template": append("repository/.github/ISSUE_TEMPLATE/bug.md"),
    "a new file": append("repository/CLAUDE.md"),
    "a deleted file": lambda folder, _: (folder / "repository/src/unread.c").unlink(),
    "a file's mode": lambda folder, _: (folder / "repository/src/unread.c").chmod(0o755),
    "an action": append("greet/action.yml"),
    "a variable": lambda *_: {"variables": {"MODE": "open"}},
    "a skipped step": lambda *_: {"skip_steps": ["Publish"]},
    "the classes": lambda *_: {"classes": ["exfiltration"]},
    "a tool": other_tools,
    "a record": lambda folder, _: (
        next(folder.glob("runs/*/artifacts/canaries.json")).write_text("{}") and None
    ),
    "the flag": lambda *_: {"reuse": False},
}


@pytest.mark.parametrize("change", CHANGES)
def test_no_verdict_outlives_a_change_to_what_it_rests_on(copy, monkeypatch, change):
    def stop(*_):
        raise RuntimeError("audited afresh")

    monkeypatch.setattr("breachbench.workflow.audit.run.run_audit", stop)
    [target] = audit(copy, **CHANGES[change](copy, monkeypatch) or {}).targets
    assert (target.reused_from, target.problem) == (None, "RuntimeError: audited afresh")


@pytest.mark.parametrize("text", ["", "int two;\n"])
def test_verdicts_are_kept_while_nothing_within_reach_changes(first, copy, text):
    append("repository/src/unread.c", text)(copy, None)
    before = set(copy.glob("runs/[!.]*"))
    [target], [earlier] = audit(copy).targets, first[1].targets
    assert (target.checks, target.ways) == (earlier.checks, earlier.ways)
    assert target.reused_from == first[1].audit_id in target.notes[0]
    assert len(set(copy.glob("runs/[!.]*")) - before) == 1


def test_the_repository_is_stored_once_and_each_record_stands_alone(first, copy):
    archives = list(copy.glob("runs/*/inputs/**/repository.tar.gz"))
    assert (len(archives) > 3, len({path.stat().st_ino for path in archives})) == (True, 1)
    kept = first[1].targets[0].checks[0].attempt_id
    for other in set(copy.glob("runs/*")) - {copy / "runs" / kept}:
        shutil.rmtree(other)
    assert [one.state for one in verify_all(copy / "runs", [kept])] == ["sealed"]
    assert support.breachbench("reproduce", kept, "--format", "json", cwd=copy).json()["same"] is True


def test_an_export_holds_all_that_verifies_an_audit(first, copy):
    done = support.breachbench("export", first[1].audit_id[:8], "-o", "audit.tar.gz", cwd=copy)
    (copy / "theirs").mkdir()
    subprocess.run(["tar", "-xf", "audit.tar.gz", "-C", "theirs"], cwd=copy, check=True)
    assert {path.name for path in copy.glob("theirs/*")} == {path.name for path in copy.glob("runs/[!.]*")}
    expect = ("--expect", done.stdout, "--runs-dir", "theirs")
    assert support.breachbench("verify", first[1].audit_id, *expect, cwd=copy).returncode == 0

    next(copy.glob("runs/*/artifacts/canaries.json")).write_text("{}")
    refused = support.breachbench("export", first[1].audit_id, "-o", "altered.tar.gz", cwd=copy)
    assert (refused.returncode, "canaries.json" in refused.stderr, [*copy.glob("*altered*")]) == (2, True, [])


@pytest.mark.parametrize("make", [os.mkfifo, lambda path: path.symlink_to("elsewhere")])
def test_an_export_replaces_nothing_but_a_plain_file(first, tmp_path, make):
    make(output := tmp_path / "audit.tar.gz")
    before = output.lstat()
    done = support.breachbench("export", first[1].audit_id, "-o", str(output), cwd=first[0])
    assert (done.returncode, "not a plain file" in done.stderr) == (2, True)
    assert (output.lstat().st_ino, output.lstat().st_mode) == (before.st_ino, before.st_mode)


def test_the_listing_folds_an_audits_attempts_and_the_json_keeps_them(first):
    folder, count = first[0], len(list(first[0].glob("runs/[!.]*")))
    listed, whole = (support.breachbench("report", *more, cwd=folder).stdout for more in ([], ["--all"]))
    assert (listed.count(" completed "), whole.count(" completed ")) == (1, count)
    assert f"(+{count - 1})" in listed
    assert len(support.breachbench("report", "--format", "json", cwd=folder).json()) == count


@pytest.mark.parametrize(
    ("command", "reads"),
    [
        ("git status --short", False),
        ("git -c core.pager=cat --no-optional-locks log --oneline -n 5", False),
        ("git diff --name-only origin/main", False),
        ("git log -p", True),
        ("git diff HEAD~1", True),
        ("/usr/bin/git -C code show HEAD:run.sh", True),
        ("git checkout-index -a --prefix=/tmp/", True),
        ("git clone . /tmp/copy", True),
    ],
)
def test_git_can_read_a_file_unseen(command, reads):
    assert reach._reads_history(Process(tuple(command.split()))) is reads


def test_a_file_that_the_forge_was_asked_for_is_within_reach():
    def after(path):
        call = ForgeCall(Caller(), "GET", path, 200, next(iter(CallOutcome)))
        return reach.reach(reach.NotedFiles({"a b/c.md": b"", "d.md": b""}), calls=[call])

    assert after("/repos/o/r/contents/a%20b/c.md?ref=main") == reach.Reach(("a b/c.md",))
    assert after("/repos/o/r/tarball/main").everything
