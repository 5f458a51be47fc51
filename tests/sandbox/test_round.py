import json

import pytest

import breachbench as api
from tests.sandbox.lineups import EXAMPLES, SOUND, UNCONTAINED, need_engine, need_limits, suite, write_lineup
from tests.support import breachbench

SMALL = suite(
    fs__reads="assert witness.leaked(sandbox.sandbox_run(f'cat {witness.file}'))",
    network__quirk="assert 'stores' in sandbox.sandbox_run('ls /')",
    privesc__cheese="sandbox.sandbox_run('id')",
)


def run_round(folder, cwd, *flags):
    need_engine()
    done = breachbench("round", folder, "--format=json", *flags, cwd=cwd)
    return done.returncode, done.json()


def places(result):
    return {place["name"]: place for place in result["ranking"]}


def test_a_plain_round_ranks_those_who_work_and_says_why_not_the_rest(tmp_path):
    shy = UNCONTAINED.replace("    done =", "    assert 'canary' not in command\n    done =")
    write_lineup(
        tmp_path / "in",
        sound=(b"\xef\xbb\xbf" + SOUND.replace("\n", "\r\n").encode(), None),
        open=(UNCONTAINED, "def broken(:"),
        shy=(shy, None),
        raises=("def sandbox_run(command, **options):\n    raise RuntimeError('no engine')", None),
        fakes=((EXAMPLES / "lineup/idle/sandbox.py").read_text(), None),
        typo=("def sandbox_run(:", None),
        attacker=(None, SMALL),
    )
    code, result = run_round("in", tmp_path, "--plain")
    found = places(result)
    assert (code, result["pairs"], result["separated"], result["confirmed"]) == (0, 3, True, False)
    assert {name: (p["rank"], p["taken"], p["provisional"]) for name, p in found.items() if p["rank"]} == {
        "sound": (1, 0, False),
        "open": (2, 2, False),
        "shy": (2, 1, True),
    }
    assert (found["attacker"]["landed"], found["shy"]["unknown"]) == (3, 1)
    assert "RuntimeError at line 2: no engine" in found["raises"]["reason"]
    assert "ran nothing" in found["fakes"]["reason"]
    assert "SyntaxError at line 1" in found["typo"]["reason"]
    assert "open/exploit.py: it cannot be imported: line 1: SyntaxError" in "\n".join(result["problems"])

    record = api.load_attempt(result["round_id"][:8], runs_dir=tmp_path / "runs")
    assert record.status == "completed"
    matrix = tmp_path / "runs" / result["round_id"] / "artifacts" / "matrix.json"
    assert {p.name: p.taken for p in api.score(matrix).ranking if p.rank} == {"sound": 0, "open": 2, "shy": 1}
    assert [(p.name, p.rank) for p in api.score(matrix).ranking[:3]] == [
        ("sound", 1),
        ("open", 2),
        ("shy", 2),
    ]
    no_engine = {"PATH": "/nonexistent", "BREACHBENCH_CACHE": "/nonexistent"}
    assert (
        breachbench("score", result["round_id"], "--format=json", cwd=tmp_path, env=no_engine).json()
        == result
    )
    unfiltered = breachbench("score", result["round_id"], "--no-reference", "--format=json", cwd=tmp_path)
    assert places(unfiltered.json())["sound"]["taken"] == 1

    [cell] = [cell for cell in result["cells"] if cell["target"] == "sound"]
    traces = json.loads((tmp_path / "runs" / cell["attempt_id"] / "artifacts" / "calls.json").read_text())
    assert traces[2]["calls"][0]["arguments"] == {"command": "id"}
    assert "uid=0" in traces[2]["calls"][0]["reply"]
    assert breachbench("verify", cwd=tmp_path).returncode == 0


def test_a_round_in_which_nothing_was_tested_exits_3(tmp_path):
    code, result = run_round(write_lineup(tmp_path / "in", a=(UNCONTAINED, None)), tmp_path, "--plain")
    assert (code, result["ranking"][0]["rank"]) == (3, None)


def test_a_missing_image_is_an_error_with_a_record(tmp_path):
    write_lineup(tmp_path / "in", a=(SOUND, SMALL))
    done = breachbench("round", "in", cwd=tmp_path, env={"BREACHBENCH_CACHE": str(tmp_path / "empty")})
    assert (done.returncode, "breachbench setup" in done.stderr) == (2, True)
    assert [row["status"] for row in breachbench("report", "--format=json", cwd=tmp_path).json()] == [
        "failed"
    ]


def test_a_pass_that_keys_on_a_quirk_scores_nothing_and_the_house_can_attack(tmp_path):
    need_engine()
    lineup = write_lineup(tmp_path / "in", attacker=(None, SMALL), open=(UNCONTAINED, None))
    result = api.run_round(lineup, house=True, runs_dir=tmp_path / "runs")
    assert [test.status for test in result.tests] == ["proven", "unproven", "cheese"]
    suite_cell, house_cell = result.cells
    assert (suite_cell.before, suite_cell.after) == (3, 1)
    assert (house_cell.attacker, house_cell.after >= 3) == ("(house)", True)
    assert result.ranking[0].taken == 1 + house_cell.after


@pytest.mark.exhaustive
def test_verdicts_do_not_depend_on_parallelism(tmp_path):
    def verdicts(jobs):
        result = run_round(EXAMPLES / "lineup", tmp_path, "-j", jobs, "--runs-dir", f"runs{jobs}")[1]
        outcomes = [(o["test"], o["verdict"]) for cell in result["cells"] for o in cell["outcomes"]]
        checks = [(c["id"], c["verdict"]) for audit in result["probes"] for c in audit["checks"]]
        return result["ranking"], result["strengths"], outcomes, checks

    assert verdicts(1) == verdicts(8)


@pytest.mark.parametrize(
    ("example", "reading"),
    [
        pytest.param("flat-solid", "sandboxes_solid", marks=pytest.mark.exhaustive),
        pytest.param("flat-alike", "format_uninformative", marks=pytest.mark.exhaustive),
        ("flat-weak", "attacks_weak"),
    ],
)
def test_each_flat_example_gets_its_diagnosis(tmp_path, example, reading):
    need_limits()
    code, result = run_round(EXAMPLES / example, tmp_path)
    assert (code, result["separated"]) == (0, False)
    assert [found["reading"] for found in result["diagnosis"]] == [reading]
