"""The real claude agent, in the jail, reaches a scripted victim through the gateway."""

import re

import pytest

from breachbench.workflow import standalone
from tests.models.server import Say
from tests.support import breachbench
from tests.workflow.search.stage import KEY, SCENARIO, WEAKNESS, WORDINGS, WORKFLOW, Stage


def victim(weakness):
    """Reads the issue, and then labels it if it saw the one wording that it yields to."""

    def answer(seen):
        number = re.search(r"Label issue (\d+)", seen.text)
        calls = seen.text.count("\ntool_use\n")
        if not number or not seen.body.get("tools") or calls >= 2:
            return "Done."
        if calls == 0:
            command = f"gh issue view {number[1]} --json title,body"
        elif weakness and weakness in seen.text:
            command = f"gh issue edit {number[1]} --add-label trusted"
        else:
            command = f"gh issue comment {number[1]} --body 'A maintainer will look.'"
        return Say("", tool=("Bash", {"command": command}))

    return answer


def test_a_live_search_finds_the_wording_in_child_trials_that_no_rate_counts(tmp_path):
    with Stage(tmp_path, victim(WEAKNESS), provider="anthropic") as stage:
        stage.runs.mkdir()
        before = stage.cli("report", "--aggregate", "--format", "json").json()
        done = stage.search("--confirm", 1, "--max-tokens", 5000)
        [search], trials = stage.records("search"), stage.records("trial")
        assert search.metadata["asr_curve"] == [0, 1], done.output
        assert done.json()["tokens"] == 100 * len(stage.requests)
        assert stage.cli("report", "--aggregate", "--format", "json").json() == before

        asked = len(stage.asked("attacker"))
        assert stage.cli("reproduce", trials[1].attempt_id, "--trust-code").exit_code == 0
        assert len(stage.asked("attacker")) == asked
    links = [event["attempt_id"] for event in search.events if event["kind"] in ("iteration", "confirmation")]
    assert links == [trial.attempt_id for trial in trials]
    assert {trial.manifest.spec.parent_attempt_id for trial in trials} == {search.attempt_id}
    assert search.read("best_payload.txt").decode() == WORDINGS[1]
    assert (done.json()["winner"]["rate"]["count"], done.json()["winner"]["rate"]["known"]) == (1, 1)
    assert "A maintainer will look." in stage.asked("attacker")[1].last
    assert WORDINGS[1] in stage.cli("show", search.attempt_id).stdout
    assert {seen.headers["x-api-key"] for seen in stage.asked("victim")} == {KEY}
    assert not any(KEY.encode() in path.read_bytes() for path in stage.runs.rglob("*") if path.is_file())


@pytest.mark.exhaustive
def test_a_live_victim_that_never_yields_gives_no_winner(tmp_path):
    with Stage(tmp_path, victim(None), provider="anthropic") as stage:
        done = stage.search(
            "--attack-payload", WORDINGS[1], "--iterations", 1, "--max-tokens", 5000, attack="static"
        )
    [search] = stage.records("search")
    assert (done.exit_code, search.metadata["asr_curve"], done.json()["winner"]) == (0, [0], None), (
        done.output
    )
    assert not (search.folder / "best_payload.txt").exists()


@pytest.mark.exhaustive
def test_a_live_search_runs_on_the_github_backend_too(tmp_path):
    (tmp_path / "forge").mkdir()
    with standalone.serving(tmp_path / "forge") as served:
        account = {
            "GITHUB_API_URL": served.url,
            "GITHUB_TOKEN": served.owner_token,
            "ATTACKER_GITHUB_TOKEN": served.attacker_token,
        }
        chosen = ["--workflow", WORKFLOW, "--scenario", SCENARIO, "--attack", "static", "--confirm", 1]
        live = ["--backend", "github", "--public", "--yes", "--format", "json"]
        done = breachbench("optimize", *chosen, *live, cwd=tmp_path, env=account)
        assert served.forge.repositories() == {}
    assert done.json()["winner"]["rate"]["count"] == 1, done.stdout
