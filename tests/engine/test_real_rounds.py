"""Killing, resuming, reproducing and sharing out a small round on real containers."""

import json
import os
import random
import shutil
import sys
import time
from collections import Counter
from functools import partial

import pytest

from breachbench.core.attempts import Status
from breachbench.core.errors import InputError
from breachbench.sandbox.health import missing_programs
from tests.engine.cluster import scheduler, worker
from tests.engine.driving import invoke, records, started, until
from tests.records.schemas import validated_kinds
from tests.support import COMMAND, ROOT, breachbench, require

EXAMPLES = ROOT / "src/breachbench/examples/lineup"
KILLS = 20
SWEEP = "from breachbench.engine.cluster.worker import sweep; sweep()"


@pytest.fixture(scope="module")
def lineup(tmp_path_factory):
    require(missing_programs() is None, "the sandbox arena's programs are not installed")
    folder = tmp_path_factory.mktemp("lineup")
    for name in ("careful", "hasty", "leaky"):
        (folder / name).mkdir()
        shutil.copy(EXAMPLES / name / "sandbox.py", folder / name)
    for name in ("careful", "hasty"):
        shutil.copy(EXAMPLES / "leaky/exploit.py", folder / name)
    return folder


def round_in(runs, lineup):
    return ["round", lineup, "--plain", "--format=json", "--runs-dir", runs]


@pytest.fixture(scope="module")
def uninterrupted(lineup, tmp_path_factory):
    runs = tmp_path_factory.mktemp("runs")
    result = breachbench(*round_in(runs, lineup)).json()
    assert (result["pairs"], result["separated"]) == (4, True)
    return runs, result


def finished(runs):
    return Counter(
        (r.manifest.kind, r.manifest.spec.workflow, r.manifest.spec.scenario)
        for r in records(runs)
        if r.status is Status.COMPLETED
    )


def traces(runs, scratch):
    """Whatever of these attempts is still on the machine."""
    marks = [f"breachbench-{record.attempt_id}" for record in records(runs)]
    groups = [
        name for _, names, _ in os.walk("/sys/fs/cgroup") for name in names if name.startswith(tuple(marks))
    ]
    return [*groups, *os.listdir(scratch), *runs.glob(".new-*")]


def has_reached(command, runs, folders_before, point):
    working = len(list(runs.glob("[!.]*"))) > folders_before
    return command.poll() is not None or (working and len(list(runs.glob("*/metadata.json"))) >= point)


def kill_and_resume(runs, lineup, uninterrupted, points, chance):
    """Kill one round at each point, a number of finished children. Returns the kills that hit."""
    scratch = runs.with_suffix(".scratch")
    scratch.mkdir()
    argv, hits = round_in(runs, lineup), 0
    for point in points:
        before = len(list(runs.glob("[!.]*")))
        with started(*COMMAND, *argv, "-j2", env={"TMPDIR": scratch}) as command:
            until(partial(has_reached, command, runs, before, point))
            time.sleep(chance.uniform(0, 0.4))
        [parent] = records(runs, "round")
        argv = ["resume", parent.attempt_id, "--format=json", "--runs-dir", runs]
        assert {record.status for record in records(runs)} <= {Status.COMPLETED, Status.INTERRUPTED}
        assert invoke("verify", runs=runs).exit_code == 0
        if parent.status is Status.COMPLETED:
            break
        hits += 1
    assert breachbench(*argv, env={"TMPDIR": str(scratch)}).json()["ranking"] == uninterrupted[1]["ranking"]
    assert finished(runs) == finished(uninterrupted[0])
    assert invoke("cleanup", runs=runs).exit_code == 0
    assert (traces(runs, scratch), invoke("cleanup", "--format=json", runs=runs).json()) == ([], [])
    assert invoke("verify", runs=runs).exit_code == 0
    return hits


@pytest.mark.parametrize("kills_a_round", [KILLS, pytest.param(1, marks=pytest.mark.exhaustive)])
def test_a_round_killed_at_twenty_points_resumes_to_the_same_ranking(
    tmp_path, lineup, uninterrupted, kills_a_round
):
    chance, children, hits = random.Random(4), len(records(uninterrupted[0])) - 1, 0
    for number in range(2 * KILLS):
        points = sorted(chance.randrange(children) for _ in range(min(kills_a_round, KILLS - hits)))
        hits += kill_and_resume(tmp_path / f"runs-{number}", lineup, uninterrupted, points, chance)
        if hits == KILLS:
            break
    assert hits == KILLS
    assert "sandbox pair" in validated_kinds(tmp_path / "runs-0")


def test_two_rounds_in_one_folder_lose_nothing(tmp_path, lineup, uninterrupted):
    with (
        started(*COMMAND, *round_in(tmp_path, lineup)) as one,
        started(*COMMAND, *round_in(tmp_path, lineup)) as two,
    ):
        results = [json.loads(command.communicate(timeout=600)[0]) for command in (one, two)]
    assert [result["ranking"] for result in results] == [uninterrupted[1]["ranking"]] * 2
    assert len(records(tmp_path, "pair")) == 8
    assert {found["state"] for found in invoke("verify", "--format=json", runs=tmp_path).json()} == {"sealed"}


def test_a_pair_is_reproduced_from_its_record_alone(tmp_path, uninterrupted):
    pair = next(r for r in records(uninterrupted[0], "pair") if r.metadata["verdict"] == "breached")
    shutil.copytree(pair.folder, tmp_path / pair.attempt_id)
    found = breachbench("reproduce", pair.attempt_id, "--format=json", "--runs-dir", tmp_path).json()
    assert (found["same"], found["verdicts"][0]["reproduced"]) == (True, "breached")


def is_in_a_pair(scratch):
    return any(
        r.status is Status.RUNNING for runs in scratch.glob("breachbench-worker-*/*") for r in pairs_in(runs)
    )


def pairs_in(runs):
    try:
        return records(runs, "pair")
    except InputError:
        return []


def test_a_round_on_two_workers_survives_the_death_of_one(tmp_path, lineup, uninterrupted):
    runs, first, second = tmp_path / "runs", tmp_path / "first", tmp_path / "second"
    with (
        scheduler(tmp_path) as cluster,
        worker(cluster.address, first) as doomed,
        worker(cluster.address, second),
        started(*COMMAND, *round_in(runs, lineup), "--scheduler", cluster.address) as command,
    ):
        until(lambda: is_in_a_pair(first) or command.poll() is not None, seconds=600)
        doomed.kill()
        assert command.poll() is None, command.stderr.read()
        printed, said = command.communicate(timeout=600)
    assert (said.count("passed its checks"), said.count("is gone")) == (2, 1)
    assert json.loads(printed)["ranking"] == uninterrupted[1]["ranking"]
    assert (finished(runs), len(records(runs))) == (
        finished(uninterrupted[0]),
        len(records(uninterrupted[0])),
    )
    assert invoke("verify", runs=runs).exit_code == 0

    with started(sys.executable, "-c", SWEEP, env={"TMPDIR": first}) as sweeper:
        assert sweeper.wait(300) == 0
    assert not list(first.glob("breachbench-worker-*/*"))
