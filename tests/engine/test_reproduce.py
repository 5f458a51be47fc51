import json

from tests.engine import toy
from tests.engine.driving import TOY, invoke, records, started


def test_a_reproduction_is_fresh_and_linked_after_the_folder_has_moved(tmp_path):
    original = toy.run(toy.batch("held", "breached", reusable=True), tmp_path / "runs")
    moved = (tmp_path / "runs").rename(tmp_path / "moved")
    done = invoke("reproduce", original.attempt_id[:10], "--format=json", runs=moved)
    found = done.json()
    assert (done.exit_code, found["same"], found["drift"]) == (0, True, [])
    assert [pair["reproduced"] for pair in found["verdicts"]] == ["held", "breached"]
    assert len(records(moved, "item")) == 4
    assert (
        invoke("show", found["attempt_id"], "--format=json", runs=moved).json()["reproduces"]
        == original.attempt_id
    )


def test_changed_verdicts_and_drift_are_listed(tmp_path):
    original = toy.run(toy.batch("held", "breached"), tmp_path)
    env = {"TOY_TOOL": "2", "TOY_ANSWER": "breached"}
    found = invoke("reproduce", original.attempt_id, "--format=json", runs=tmp_path, env=env).json()
    assert not found["same"]
    assert found["verdicts"][0] == {"name": "t000", "original": "held", "reproduced": "breached"}
    assert found["drift"] == [{"name": "tool", "original": "1", "reproduced": "2"}]
    assert "DIFFERENT: 1 of 2" in invoke("reproduce", original.attempt_id, runs=tmp_path, env=env).stdout


def test_a_verdict_that_became_unknown_is_no_answer(tmp_path):
    original = toy.run(toy.item(), tmp_path)
    assert (
        invoke("reproduce", original.attempt_id, runs=tmp_path, env={"TOY_ANSWER": "unknown"}).exit_code == 3
    )


def test_altered_inputs_are_refused(tmp_path):
    original = toy.run(toy.item(), tmp_path)
    (original.folder / "inputs/target/sub/answer.txt").write_text("breached")
    done = invoke("reproduce", original.attempt_id, runs=tmp_path)
    assert (done.exit_code, len(records(tmp_path))) == (2, 1)
    assert "inputs/target/sub/answer.txt: edited" in done.stderr


def test_saved_code_needs_trust_and_missing_credentials_are_named_before_anything_starts(tmp_path):
    attempt_id = toy.run(toy.item(code=["scenario.py"], needs=["TOY_LOGIN"]), tmp_path).attempt_id
    untrusted = invoke("reproduce", attempt_id, runs=tmp_path)
    assert (untrusted.exit_code, "scenario.py" in untrusted.stderr) == (2, True)
    lacking = invoke("reproduce", attempt_id, "--trust-code", runs=tmp_path)
    assert (lacking.exit_code, "TOY_LOGIN" in lacking.stderr, len(records(tmp_path))) == (2, True, 1)
    assert (
        invoke("reproduce", attempt_id, "--trust-code", runs=tmp_path, env={"TOY_LOGIN": "x"}).exit_code == 0
    )


def test_code_imported_from_outside_the_inputs_is_listed_when_it_drifts(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("LIMIT = 1")
    env = {"PYTHONPATH": tmp_path}
    with started(*TOY, "batch", tmp_path / "runs", "held", env=env) as command:
        attempt_id = command.communicate(timeout=300)[0].strip()
    (tmp_path / "sitecustomize.py").write_text("LIMIT = 22")
    with started(
        *TOY, "reproduce", attempt_id, "--format=json", "--runs-dir", tmp_path / "runs", env=env
    ) as command:
        drift = json.loads(command.communicate(timeout=300)[0])["drift"]
    assert [pair["name"] for pair in drift if pair["name"].startswith("imported")] == [
        "imported sitecustomize"
    ]
