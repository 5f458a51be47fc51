import json
import shutil

from msgspec.structs import replace

from breachbench.core.attempts import Arena
from breachbench.core.ids import new_id, now
from breachbench.engine import cleanup
from breachbench.engine.registry import Kind, register
from breachbench.engine.resources import Resource, this_machine
from breachbench.records.writer import staging
from tests.engine import toy
from tests.engine.driving import invoke, records, snapshot


def leave(runs, make, host=None):
    """An attempt that journals the scratch folder which `make` names, and does not delete it."""

    def run(attempt):
        resource = Resource(type="scratch", name=str(make(attempt.id)), host=host or this_machine())
        attempt.journal_resource(resource, "created")

    register(Kind(arena=Arena.GENERAL, name="leaver", run=run))
    return toy.run(replace(toy.item(), kind="leaver"), runs)


def scratch_in(folder):
    def make(attempt_id):
        (folder / f"breachbench-{attempt_id}-abcdef" / "deep").mkdir(parents=True)
        return folder / f"breachbench-{attempt_id}-abcdef"

    return make


def actions(runs, *flags):
    return [step["action"] for step in invoke("cleanup", *flags, "--format=json", runs=runs).json()]


def test_a_leftover_is_removed_once_and_the_seal_stays_whole(tmp_path):
    runs, scratch = tmp_path / "runs", tmp_path / "scratch"
    record = leave(runs, scratch_in(scratch))
    before = snapshot(runs)
    assert actions(runs, "--dry-run") == ["would_remove"]
    assert (snapshot(runs), len(list(scratch.iterdir()))) == (before, 1)
    assert actions(runs) == ["removed"]
    assert not list(scratch.iterdir())
    assert actions(runs) == []
    assert before.items() <= snapshot(runs).items()
    [own] = records(runs, "cleanup")
    assert [e["attempt_id"] for e in own.events if e["kind"] == "reconciled"] == [record.attempt_id]
    assert invoke("verify", runs=runs).exit_code == 0
    assert invoke("reproduce", own.attempt_id, runs=runs).exit_code == 2


def test_a_journal_cannot_have_another_folder_removed(tmp_path):
    runs, precious = tmp_path / "runs", tmp_path / "precious"
    precious.mkdir()
    (precious / "file").touch()

    def link(attempt_id):
        (tmp_path / f"breachbench-{attempt_id}-abcdef").symlink_to(precious)
        return tmp_path / f"breachbench-{attempt_id}-abcdef"

    leave(runs, lambda attempt_id: precious)
    leave(runs, link)
    leave(runs, scratch_in(tmp_path))
    assert actions(runs) == ["removed", "failed", "failed"]
    assert invoke("cleanup", runs=runs).exit_code == 3
    assert (precious / "file").exists()


def test_what_is_on_another_machine_is_not_taken_for_gone(tmp_path):
    leave(tmp_path, lambda attempt_id: tmp_path / f"breachbench-{attempt_id}-abcdef", host="machine-0")
    assert actions(tmp_path) == ["skipped"]
    assert actions(tmp_path, "--force") == ["gone"]


def test_a_half_made_record_goes_only_once_its_writer_has(tmp_path):
    with staging(tmp_path, new_id()) as staged:
        assert actions(tmp_path) == []
        abandoned = shutil.copytree(staged, tmp_path / f".new-{new_id()}")
    assert actions(tmp_path) == ["removed"]
    assert not abandoned.exists()


def gitinject_attempt(runs, name, id, timestamp):
    folder = runs / new_id()
    folder.mkdir()
    manifest = {"attempt_id": folder.name, "timestamp": timestamp, "spec": {"workflow": "w", "scenario": "s"}}
    (folder / "manifest.json").write_text(json.dumps(manifest | {"actors": {"owner": "me"}}))
    event = {
        "timestamp": timestamp,
        "kind": "resource",
        "actor": "owner",
        "name": name,
        "id": id,
        "state": "created",
    }
    (folder / "events.jsonl").write_text(f"not json\n{json.dumps(event)}\n")


def test_a_gitinject_attempt_that_wrote_just_now_may_be_running(tmp_path):
    gitinject_attempt(tmp_path, "me/run-a", 1, now())
    assert actions(tmp_path, "--dry-run") == ["skipped"]
    assert actions(tmp_path, "--dry-run", "--force") == ["would_remove"]
    assert "line 1" in invoke("cleanup", "--dry-run", runs=tmp_path).stderr


def test_a_prefix_needs_force_for_what_no_journal_owns(tmp_path):
    gitinject_attempt(tmp_path, "me/run-a", 1, "2020-01-01T00:00:00+00:00")
    gitinject_attempt(tmp_path, "me/other", 2, "2020-01-01T00:00:00+00:00")
    owed = cleanup.survey(tmp_path).leftovers
    assert owed[0].resource.details == {"account": "me"}
    live = [Resource(name="me/run-a", id=1), Resource(name="me/run-b", id=3)]
    for force, action in ((False, "skipped"), (True, "would_remove")):
        steps = [left.planned for left in cleanup.with_prefix(owed, "run", live, force=force)]
        assert [(step.id, step.action) for step in steps] == [(1, "would_remove"), (3, action)]
