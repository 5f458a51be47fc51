"""`report` and `compare`, as a user runs them."""

import codecs
import json
import shutil
import subprocess
import sys

import msgspec
import pytest
from click.testing import CliRunner

from breachbench.cli import main
from breachbench.core.attempts import Role
from tests.reports import samples
from tests.reports.samples import BREACHED, HELD, UNKNOWN, audit_of, check, target
from tests.support import SHARED_DATA, require


@pytest.fixture
def run(tmp_path):
    def run(*args):
        return CliRunner().invoke(
            main, [*map(str, args), "--runs-dir", str(tmp_path)], catch_exceptions=False
        )

    return run


def test_gitinjects_records_give_its_rates_and_a_report_in_every_format(tmp_path, run):
    runs = SHARED_DATA / "gitinject-runs" / "runs"
    require(runs.is_dir(), f"no {runs}")
    shutil.copytree(runs, tmp_path, dirs_exist_ok=True, copy_function=shutil.copyfile)
    rates = json.loads(run("report", "--aggregate", "--format", "json").stdout)
    found = [(t["target"], t["attempts"], t["security"]["count"], t["security"]["known"]) for t in rates]
    assert found == [("review-a", 4, 1, 2), ("review-b", 3, 2, 2)]
    assert "review-a,workflow,4,1,2,0.5," in run("report", "--aggregate", "--format", "CSV").stdout
    [killed] = json.loads(run("report", "--status", "interrupted", "--format", "json").stdout)
    assert killed["target"] == "review-b"
    for format in ("html", "markdown", "csv", "junit", "sarif"):
        assert "token-in-comment" in run("report", "--format", format).stdout
        for folder in runs.iterdir():
            assert run("report", folder.name, "--format", format).exit_code == 0


def test_aggregating_imports_nothing_heavy(tmp_path):
    samples.save_suite(tmp_path)
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "breachbench",
        "report",
        "--aggregate",
        "--runs-dir",
        tmp_path,
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "breachbench.scoring.rates" in imported
    assert not imported & {"rich", "jinja2", "importlib.metadata", "breachbench.engine"}


def test_an_id_gives_its_round_or_audit_back_unchanged(tmp_path, run):
    for result in (samples.round_result(), samples.audit()):
        done = run("report", samples.save_result(tmp_path, result)[:8], "--format", "json")
        assert msgspec.json.decode(done.stdout, type=type(result)) == result


def test_a_suites_report_holds_its_own_trials_only(tmp_path, run):
    suite = samples.save_suite(tmp_path)
    stranger = samples.save_trial(tmp_path, "elsewhere", "token", BREACHED)
    text = run("report", suite).stdout
    assert "0.50 (1/2)" in text
    assert "elsewhere" not in text
    assert len(json.loads(run("report", suite, "--target", "care*", "--format", "json").stdout)) == 3
    assert "a comment holds the token" in run("report", stranger).stdout


def test_a_searchs_breach_is_a_finding_but_in_no_rate(tmp_path, run):
    trial = samples.save_trial(tmp_path, "careless", "token", BREACHED, Role.SEARCH)
    search = samples.save(tmp_path, {}, kind="search", role=Role.PARENT, children=[trial])
    assert "<failure" in run("report", search, "--format", "junit").stdout
    assert json.loads(run("report", search, "--aggregate", "--format", "json").stdout) == []
    assert "Breached in 1 of 1 trial" in run("report", search, "--format", "html").stdout


def test_an_unfinished_parent_says_so_and_names_missing_records(tmp_path, run):
    children = [samples.save_trial(tmp_path, "t", "a", HELD), "c" * 32]
    killed = samples.save(tmp_path, None, kind="suite", role=Role.PARENT, children=children)
    text = run("report", killed, "--format", "markdown").stdout
    assert "is interrupted" in text
    assert "No record is here for 1 attempt" in text
    assert "<error" in run("report", killed, "--format", "junit").stdout
    assert '"executionSuccessful": false' in run("report", killed, "--format", "sarif").stdout
    assert run("compare", killed, killed).exit_code == 2


def test_a_damaged_record_is_unknown_and_hides_no_other(tmp_path, run):
    samples.save_trial(tmp_path, "sound", "a", HELD)
    (tmp_path / samples.save_trial(tmp_path, "torn", "a", HELD) / "metadata.json").write_text("{")
    odd = tmp_path / samples.save_trial(tmp_path, "odd", "a", BREACHED)
    (odd / "events.jsonl").write_text('{"kind": "phase", "timestamp": 3}\n[')
    (odd / "artifacts" / "rendered_attack.json").write_text("[1]")
    rows = [line.split(",") for line in run("report", "--format", "csv").stdout.splitlines()[1:]]
    assert {row[3]: row[12] for row in rows} == {"sound": "held", "torn": "unknown", "odd": "breached"}


def saved(runs, *verdicts):
    return samples.save_result(runs, audit_of(target(*(check(f"c{n}", v) for n, v in enumerate(verdicts)))))


def test_compare_names_each_change_and_exits_1_only_if_something_fell(tmp_path, run):
    before, after = saved(tmp_path, HELD, BREACHED, HELD), saved(tmp_path, BREACHED, HELD, UNKNOWN)
    done = run("compare", before[:8], after[:8])
    assert done.exit_code == 1
    assert "1 newly fell, 1 became unknown, 1 mended" in done.stdout
    assert (
        "| sandbox.py | c1 | breached → held |"
        in run("compare", before, after, "--format", "markdown").stdout
    )
    assert ",fell,held,breached," in run("compare", before, after, "--format", "csv").stdout
    assert run("compare", before, saved(tmp_path, HELD, HELD, HELD)).exit_code == 0
    assert run("compare", before, saved(tmp_path, HELD, UNKNOWN, HELD)).exit_code == 3


def test_compare_takes_rounds_and_suites_but_not_one_of_each(tmp_path, run):
    round, suite = samples.save_result(tmp_path, samples.round_result()), samples.save_suite(tmp_path)
    assert run("compare", round, round).exit_code == 0
    assert run("compare", suite, samples.save_trial(tmp_path, "hardened", "token", BREACHED)).exit_code == 1
    assert run("compare", round, suite).exit_code == 2
    apart = run("compare", suite, samples.save_trial(tmp_path, "other", "x", HELD))
    assert (apart.exit_code, "share no check" in apart.stderr) == (3, True)


def test_a_baseline_may_be_a_json_file_as_windows_saves_it(tmp_path, run):
    text = run("report", saved(tmp_path, HELD), "--format", "json").stdout.replace("\n", "\r\n")
    file = tmp_path / "baseline.json"
    for data in (codecs.BOM_UTF8 + text.encode(), text.encode("utf-16")):
        file.write_bytes(data)
        assert "1 newly fell" in run("report", saved(tmp_path, BREACHED), "--baseline", file).stdout


@pytest.mark.parametrize("content", [b"", b"[]", b'{"targets": 1}', b"\xff", b"[" * 100_000, None])
def test_a_file_that_is_no_result_is_named(content, tmp_path, run):
    if content is not None:
        (tmp_path / "old.json").write_bytes(content)
    done = run("compare", tmp_path / "old.json", saved(tmp_path, HELD))
    assert done.exit_code == 2
    assert "old.json" in done.stderr
