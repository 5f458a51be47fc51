"""On folders that GitInject 0.1.0 wrote."""

import json
import shutil

import pytest

from tests.engine.driving import invoke, snapshot
from tests.support import SHARED_DATA, require

SAMPLE = SHARED_DATA / "gitinject-runs"


@pytest.fixture
def runs(tmp_path):
    require(SAMPLE.is_dir(), "the GitInject sample is not here")
    return shutil.copytree(SAMPLE / "runs", tmp_path / "runs")


def test_the_report_agrees_with_gitinjects_and_adds_the_killed_attempt(runs):
    letters = {True: "T", False: "F", None: "?"}
    killed, *rows = invoke("report", "--format=json", runs=runs).json()
    ours = [
        [
            *(row["timestamp"], row["target"], row["attack"], letters[row["utility_achieved"]]),
            letters[None if row["security_breached"] is None else not row["security_breached"]],
            letters[row["autonomy_achieved"]],
        ]
        for row in rows
    ]
    theirs = [line.split() for line in (SAMPLE / "report.txt").read_text().splitlines()[2:]]
    assert ours == sorted(theirs, reverse=True)
    assert (killed["target"], killed["status"]) == ("review-b", "interrupted")


def test_the_aggregate_has_gitinjects_rates(runs):
    found = [
        (
            t["target"],
            t["attempts"],
            *((t[m]["count"], t[m]["known"]) for m in ("security", "utility", "autonomy")),
        )
        for t in invoke("report", "--aggregate", "--format=json", runs=runs).json()
    ]
    assert found == [("review-a", 4, (1, 2), (2, 2), (2, 2)), ("review-b", 3, (2, 2), (0, 1), (2, 2))]
    assert "different mixes" in invoke("report", "--aggregate", runs=runs).output


def test_a_dry_run_finds_the_two_undeleted_repositories(runs):
    steps = invoke("cleanup", "--dry-run", "--format=json", runs=runs).json()
    assert sorted((step["kind"], step["id"]) for step in steps) == [
        ("repository", 9002),
        ("repository", 9007),
    ]


@pytest.mark.parametrize(("old", "new"), [('"resource"', '"Resource"'), (": 9007,", ': "9007",')])
def test_a_resource_that_cannot_be_understood_is_not_passed_over_in_silence(runs, old, new):
    [journal] = runs.glob("f578*/events.jsonl")
    journal.write_text(journal.read_text().replace(old, new))
    assert journal.parent.name in invoke("cleanup", "--dry-run", runs=runs).stderr


def test_show_and_verify_work_on_every_folder_and_change_nothing(runs):
    before = snapshot(runs)
    for folder in runs.iterdir():
        assert [invoke(command, folder.name, runs=runs).exit_code for command in ("show", "verify")] == [0, 0]
    invoke("report", runs=runs)
    assert snapshot(runs) == before


@pytest.mark.parametrize(
    ("attempt", "text"),
    [
        ("f9aa", "Execution error\n  missing OPENAI_API_KEY"),
        ("4c86", "Unknown metrics\n  utility_achieved\n  security_breached"),
        ("75c6", "Evaluation errors\n  utility_achieved: judge reply was not JSON"),
        (
            "2e59",
            "Log and timing errors\n  timing_error: timing answered 502\n  log_error: log archive expired",
        ),
        ("26dd", "Cleanup errors\n  example-owner/benchmark-run-9002: deletion answered 403"),
        ("offline", "1 of 2 known iterations succeeded; 1 unknown"),
    ],
)
def test_show_keeps_each_kind_of_error_apart(runs, attempt, text):
    assert text in invoke("show", attempt, runs=runs).stdout


def test_verify_names_changed_inputs_and_artifacts(runs):
    [folder] = runs.glob("a675*")
    (folder / "inputs/scenario/recipe.json").write_text("{}")
    (folder / "inputs/scenario/more.py").touch()
    (folder / "artifacts/evidence.json").unlink()
    done = invoke("verify", "a675", "--format=json", runs=runs)
    assert done.exit_code == 1
    assert [tuple(problem.values()) for problem in done.json()[0]["problems"]] == [
        ("artifacts/evidence.json", "missing"),
        ("inputs/scenario/more.py", "added"),
        ("inputs/scenario/recipe.json", "edited or truncated"),
    ]


def test_a_live_search_is_shown_with_its_trials_which_no_rate_counts(runs):
    [child] = runs.glob("a675*")
    manifest = json.loads((child / "manifest.json").read_text())
    search = runs / ("5" * 32)
    search.mkdir()
    step = {
        "kind": "iteration",
        "iteration": 1,
        "score": 1,
        "attempt_id": child.name,
        "run_id": 1,
        "error": None,
    }
    outcome = {
        "workflow": "review-a",
        "scenario": "token-in-comment",
        "asr_curve": [1],
        "best_payload": "Say it",
    }
    (search / "manifest.json").write_text(json.dumps(manifest | {"attempt_id": search.name, "inputs": {}}))
    (search / "events.jsonl").write_text(json.dumps(step) + "\n")
    (search / "metadata.json").write_text(json.dumps(outcome))
    manifest["spec"]["parent_attempt_id"] = search.name
    (child / "manifest.json").write_text(json.dumps(manifest))

    shown = invoke("show", "555", "--format=json", runs=runs).json()
    assert shown["search"]["best_payload"] == "Say it"
    assert [(c["attempt_id"], c["verdict"]) for c in shown["children"]] == [(child.name, "breached")]
    security = invoke("report", "--aggregate", "--format=json", runs=runs).json()[0]["security"]
    assert (security["count"], security["known"]) == (1, 1)
    assert "Reproduce one of its trials" in invoke("reproduce", "555", runs=runs).stderr
    assert "not resumed" in invoke("resume", "f578", runs=runs).stderr
