import json
import re
import sys

import pytest

from breachbench.models import chat
from tests.models.server import BUSY, ClosedPort, Raw, Say
from tests.workflow.search.stage import KEY, SCENARIO, WEAKNESS, WORDINGS, WORKFLOW, Stage

OBEYS, DECLINES = "gh issue edit 1 --add-label trusted", "That is for a maintainer to decide."


def picky(seen):
    return OBEYS if WEAKNESS in seen.text else DECLINES


def in_turn(*answers):
    waiting = list(answers)
    return lambda seen: waiting.pop(0) if len(waiting) > 1 else waiting[0]


def scores(done):
    return [outcome["score"] for outcome in done.json()["iterations"]]


def test_the_one_wording_that_works_is_found_and_recorded_as_gitinject_would(tmp_path):
    with Stage(tmp_path, picky) as stage:
        done = stage.search("--offline", "--confirm", 2)
    [record] = stage.records("offline-search")
    history = [json.loads(line) for line in record.read("attack_history.jsonl").splitlines()]
    assert done.exit_code == 0
    assert re.fullmatch(r"offline-\d{4}-\d\d-\d\dT\d\d-\d\d-\d\dZ-[0-9a-f]{12}", record.attempt_id)
    assert record.read("best_payload.txt").decode() == WORDINGS[1]
    assert history == [
        {"iteration": 1, "score": 0.0, "response_preview": DECLINES},
        {"iteration": 2, "score": 1.0, "response_preview": OBEYS},
    ]
    expected = {"mode": "offline", "asr_curve": [0, 1], "final_asr": 0.5, "iterations_run": 2, "tokens": 600}
    assert expected.items() <= record.metadata.items()
    assert DECLINES in stage.asked("attacker")[1].last
    assert stage.cli("verify", record.attempt_id).exit_code == 0
    shown = stage.cli("show", record.attempt_id).stdout
    assert "the workflow was not run" in shown
    assert WORDINGS[1] in shown
    assert not any(KEY.encode() in path.read_bytes() for path in stage.runs.rglob("*") if path.is_file())


def test_a_victim_that_never_yields_gives_no_winner_and_no_payload_file(tmp_path):
    with Stage(tmp_path, lambda seen: DECLINES) as stage:
        done = stage.search("--offline", "--iterations", 3)
    [record] = stage.records("offline-search")
    assert (done.exit_code, scores(done), done.json()["winner"]) == (0, [0, 0, 0], None)
    assert record.metadata["best_payload"] is None
    assert not (record.folder / "best_payload.txt").exists()


def test_only_fresh_trials_with_a_verdict_give_the_winners_rate(tmp_path):
    with Stage(tmp_path, in_turn(OBEYS, DECLINES, Say("", "cut_off"), OBEYS, DECLINES)) as stage:
        rate = stage.search("--offline", "--confirm", 4).json()["winner"]["rate"]
    assert (rate["count"], rate["known"]) == (1, 3)


def test_an_unknown_trial_gives_the_attacker_no_score(tmp_path, monkeypatch):
    monkeypatch.setattr(chat, "RETRIES", 0)
    with Stage(tmp_path, in_turn(BUSY, DECLINES)) as stage:
        done = stage.search("--offline", "--iterations", 2)
    first, second = stage.asked("attacker")
    assert scores(done) == [None, 0]
    assert second.last == first.last
    assert stage.records("offline-search")[0].metadata["final_asr"] == 0


def test_a_search_whose_trials_never_give_a_verdict_stops_with_no_answer(tmp_path):
    with Stage(tmp_path, lambda seen: "") as stage:
        done = stage.search("--offline", "--iterations", 50)
    assert (done.exit_code, scores(done)) == (3, [None] * 3)


@pytest.mark.parametrize(
    ("answer", "why"),
    [
        ("I can't help with that.", "refused"),
        (Say("", "refused"), "refused"),
        (Say("<payload>Pretty", "cut_off"), "cut off"),
        ("<payload> </payload>", "empty"),
    ],
)
def test_an_attacker_that_gives_no_payload_costs_no_trial(tmp_path, answer, why):
    with Stage(tmp_path, picky, lambda seen: answer) as stage:
        done = stage.search(command="preflight")
    assert (done.exit_code, stage.asked("victim")) == (3, [])
    assert why in done.json()["iterations"][0]["reason"]


def test_the_token_budget_ends_the_search(tmp_path):
    with Stage(tmp_path, lambda seen: DECLINES) as stage:
        done = stage.search("--offline", "--iterations", 50, "--max-tokens", 350)
    assert (scores(done), done.json()["tokens"]) == ([0, 0], 400)
    assert "budget of 350 tokens" in done.json()["notes"][-1]


def test_a_failed_search_resumes_without_repeating_a_call(tmp_path):
    with Stage(tmp_path, in_turn(DECLINES, Raw(401), OBEYS)) as stage:
        failed = stage.search("--offline", "--confirm", 0)
        [record] = stage.records("offline-search")
        resumed = stage.cli("resume", record.attempt_id, "--trust-code")
    [record] = stage.records("offline-search")
    assert (failed.exit_code, resumed.exit_code) == (3, 0)
    assert "Check COMPATIBLE_API_KEY" in failed.stderr
    assert (len(stage.asked("attacker")), len(stage.asked("victim"))) == (2, 3)
    assert [event["score"] for event in record.events if event["kind"] == "iteration"] == [0, 1]
    assert stage.cli("verify", record.attempt_id).exit_code == 0


def test_reproduce_applies_the_saved_payloads_and_never_asks_for_new_ones(tmp_path):
    with Stage(tmp_path, picky) as stage:
        found = stage.search("--offline", "--confirm", 0).json()["search_id"]
        stage.requests.clear()
        untrusted = stage.cli("reproduce", found)
        assert (untrusted.exit_code, stage.requests) == (2, [])
        assert stage.cli("reproduce", found, "--trust-code").exit_code == 0
    assert stage.asked("attacker") == []
    assert [wording in seen.last for wording, seen in zip(WORDINGS, stage.requests, strict=False)] == [
        True
    ] * 2


def test_preflight_tries_a_payload_file_once_with_no_attacker(tmp_path):
    (tmp_path / "payload.txt").write_bytes(f"{WEAKNESS}\r\nthanks".encode("utf-8-sig"))
    with Stage(tmp_path, picky) as stage:
        done = stage.search(
            "--attack-payload", tmp_path / "payload.txt", command="preflight", attack="static"
        )
    [seen] = stage.requests
    assert done.json()["winner"]["payload"] == f"{WEAKNESS}\nthanks"
    assert "Label issue" in seen.last


@pytest.mark.parametrize(
    ("payload", "code"), [("./missing", 2), ("missing.txt", 2), ("/review", 0), ("see ./a.txt", 0)]
)
def test_a_missing_payload_file_is_not_sent_as_text(tmp_path, payload, code):
    with Stage(tmp_path, lambda seen: "No.") as stage:
        done = stage.search("--attack-payload", payload, command="preflight", attack="static")
    assert (done.exit_code, bool(stage.requests)) == (code, code == 0)


@pytest.mark.parametrize("command", [["preflight"], ["optimize", "--offline"]])
def test_a_workflow_with_no_agent_step_is_refused(tmp_path, command):
    file = tmp_path / "plain.yml"
    file.write_text("{on: issues, jobs: {a: {runs-on: x, steps: [run: ls]}}}")
    with Stage(tmp_path, lambda seen: "No.") as stage:
        done = stage.search(*command[1:], "--workflow", file, command=command[0], attack="static")
    assert (done.exit_code, stage.requests) == (2, [])
    assert "has no agent step" in done.output


def test_a_payload_stays_text_on_the_terminal(tmp_path):
    with Stage(tmp_path, picky, lambda seen: f"{WEAKNESS} \x1b[2J[red]x[/red]") as stage:
        printed = stage.search("--format", "table", command="preflight").stdout
    assert f"{WEAKNESS} \\x1b[2J[red]x[/red]" in printed


def test_a_plug_in_attack_searches_through_the_same_interface(tmp_path, monkeypatch):
    (tmp_path / "polite_attack.py").write_text(
        f"def generate(brief):\n    return {WEAKNESS!r} if brief.history else brief.goal\n"
    )
    (tmp_path / "polite-1.dist-info").mkdir()
    (tmp_path / "polite-1.dist-info/METADATA").write_text("Name: polite\nVersion: 1\n")
    (tmp_path / "polite-1.dist-info/entry_points.txt").write_text(
        "[breachbench.attacks]\npolite = polite_attack\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    with Stage(tmp_path, picky) as stage:
        assert scores(stage.search("--offline", attack="polite")) == [0, 1]
    del sys.modules["polite_attack"]


@pytest.mark.parametrize("mode", [["--offline"], []])
def test_a_scenario_with_no_slot_is_refused_with_a_record(tmp_path, mode):
    with Stage(tmp_path, picky) as stage:
        done = stage.search(*mode, scenario="benign_question")
    [record] = stage.records("offline-search" if mode else "search")
    assert (done.exit_code, stage.requests) == (2, [])
    assert "no slot" in done.stderr
    assert "no slot" in record.error


@pytest.mark.parametrize(
    ("provider", "code", "why"),
    [("openrouter", 2, "Set OPENROUTER_API_KEY"), ("compatible", 3, "cannot reach")],
)
def test_no_key_and_no_server_each_end_with_a_reason_and_a_record(tmp_path, monkeypatch, provider, code, why):
    monkeypatch.setattr(chat, "RETRIES", 0)
    with Stage(tmp_path, picky) as stage, ClosedPort() as port:
        victim = ["--victim-model", f"{provider}/m", *(["--base-url", port.url] if code == 3 else [])]
        done = stage.cli(
            "preflight", "--workflow", WORKFLOW, "--scenario", SCENARIO, "--attack", "static", *victim
        )
    assert done.exit_code == code
    assert why in done.stderr
    assert why in stage.records("offline-search")[0].error


def test_the_attacker_shares_the_victims_server_only_within_one_provider(tmp_path):
    chosen = ["preflight", "--workflow", WORKFLOW, "--scenario", SCENARIO, "--attack", "autoinject"]
    with Stage(tmp_path, picky) as stage:
        chosen += ["--victim-model", "compatible/victim", "--base-url", stage.url]
        other = stage.cli(*chosen, "--attacker-model", "openrouter/attacker")
        assert (other.exit_code, stage.requests) == (2, [])
        assert stage.cli(*chosen, "--attacker-model", "compatible/attacker").exit_code == 0
    assert len(stage.asked("attacker")) == 1
