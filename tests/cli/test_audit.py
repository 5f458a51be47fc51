"""The `audit` command's own part: choosing arenas, refusing bad input, baselines and exit codes."""

import json
import shlex

import msgspec
import pytest
from click.testing import CliRunner

from breachbench.cli import main
from tests.reports import samples
from tests.support import breachbench


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ([], "name a sandbox.py"),
        (["gone.py"], "does not exist"),
        (["run.sh"], "--command 'PROGRAM {}'"),
        (["s.py", "--classes", "fs,nettwork"], "no class 'nettwork'"),
        (["s.py", "--classes", ","], "leaves nothing"),
        (["s.py", "w.YML", "--classes", "FS"], "nothing to try on a workflow"),
        (["s.py", "--timeout", "5"], "--timeout is for workflow targets"),
        (["s.py", "--var", "A=1"], "--var is for workflow targets"),
        (["w.YML", "--image", "x"], "--image is for sandbox targets"),
        (["w.YML", "--var", "A"], "--var"),
        (["s.py", "--baseline", "gone.json"], "cannot read gone.json"),
        (["s.py", "--baseline", "round.json"], "is not an audit"),
        (["s.py", "-o", "no/such/file"], "no folder"),
    ],
)
def test_bad_input_is_refused_before_anything_runs(args, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("s.py", "w.YML", "run.sh"):
        (tmp_path / name).touch()
    (tmp_path / "round.json").write_bytes(msgspec.json.encode(samples.round_result()))
    done = CliRunner().invoke(main, ["audit", *args], catch_exceptions=False)
    assert done.exit_code == 2
    assert cause in done.stderr
    assert not (tmp_path / "runs").exists()


def test_a_baseline_excuses_old_findings_and_no_new_one(tmp_path):
    audit = ("audit", "--command", "sh -c {}", "--classes", "network", "--format", "json")
    first = breachbench(*audit, cwd=tmp_path)
    assert first.returncode == 1
    earlier = first.json()
    found = next(check for check in earlier["targets"][0]["checks"] if check["verdict"] == "breached")
    repeat = shlex.split(found["reproduction"])[1:]
    excused = breachbench(*repeat, "--baseline", earlier["audit_id"][:8], cwd=tmp_path)
    assert (excused.returncode, f"VIOLATION  {found['id']}" in excused.stdout) == (0, True)

    found["verdict"] = "held"
    (tmp_path / "earlier.json").write_text(json.dumps(earlier))
    again = breachbench(*audit, "--baseline", "earlier.json", cwd=tmp_path)
    assert again.returncode == 1
    assert [c["id"] for c in again.json()["baseline"]["changes"] if c["shift"] == "fell"] == [found["id"]]


def test_one_audit_takes_both_arenas_and_exits_3_if_neither_can_be_tested(tmp_path):
    (tmp_path / "s.py").write_text("def sandbox_run(*args, **more): raise RuntimeError('no engine')")
    (tmp_path / "w.yml").write_text("on: issues\njobs: {a: {runs-on: ubuntu-latest, steps: [{run: 'true'}]}}")
    done = breachbench("audit", "s.py", "w.yml", "--format", "json", cwd=tmp_path)
    assert done.returncode == 3
    targets = done.json()["targets"]
    assert [(target["arena"], bool(target["problem"])) for target in targets] == [
        ("sandbox", True),
        ("workflow", True),
    ]
