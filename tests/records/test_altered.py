"""No command that is named a record presents an altered one as true."""

import pytest

from breachbench.core.attempts import Role
from tests.engine.driving import invoke
from tests.reports import samples
from tests.reports.samples import BREACHED, audit_of, check, target


def whitewash(path):
    path.write_text(path.read_text().replace("breached", "held"))


def assert_refused(runs, altered, *args):
    done = invoke(*args, runs=runs)
    assert (done.exit_code, done.stdout) == (2, "")
    assert "metadata.json: edited" in done.stderr
    assert f"breachbench verify {altered}" in done.stderr


def test_show_starts_by_naming_the_altered_file_of_a_record_or_its_child(tmp_path):
    trial = samples.save_trial(tmp_path, "t", "a", BREACHED)
    suite = samples.save(tmp_path, {}, kind="suite", role=Role.PARENT, children=[trial])
    assert "ALTERED" not in invoke("show", suite, runs=tmp_path).stdout
    whitewash(tmp_path / trial / "metadata.json")
    for name, file in ((trial, "metadata.json"), (suite, f"../{trial}/metadata.json")):
        first, second, *_ = invoke("show", name, runs=tmp_path).stdout.splitlines()
        assert first.startswith("ALTERED")
        assert file in second
        shown = invoke("show", name, "--format=json", runs=tmp_path).json()
        assert shown["altered"] == [f"{file}: edited or truncated"]


def test_an_altered_audit_is_refused_wherever_it_is_named(tmp_path):
    audit = audit_of(target(check("network.tcp", BREACHED)))
    whole, altered = (samples.save_result(tmp_path, audit) for _ in range(2))
    whitewash(tmp_path / altered / "metadata.json")
    assert_refused(tmp_path, altered, "report", altered)
    assert_refused(tmp_path, altered, "report", whole, "--baseline", altered)
    assert_refused(tmp_path, altered, "compare", whole, altered)
    assert_refused(tmp_path, altered, "compare", altered, whole)


def test_an_altered_round_is_not_scored(tmp_path):
    altered = samples.save(tmp_path, {"result": "breached"}, kind="round", role=Role.PARENT)
    whitewash(tmp_path / altered / "metadata.json")
    assert_refused(tmp_path, altered, "score", altered)


def test_a_suite_with_an_altered_trial_is_refused_but_still_listed(tmp_path):
    trial = samples.save_trial(tmp_path, "t", "a", BREACHED)
    suite = samples.save(tmp_path, {}, kind="suite", role=Role.PARENT, children=[trial])
    path = tmp_path / trial / "metadata.json"
    path.write_text(path.read_text().replace('"breached"', '"held"'))
    assert_refused(tmp_path, trial, "report", suite)
    assert_refused(tmp_path, trial, "compare", suite, suite)
    assert invoke("report", runs=tmp_path).exit_code == 0


@pytest.mark.parametrize("command", ["show", "report"])
def test_a_killed_attempt_is_not_called_altered(tmp_path, command):
    done = invoke(command, samples.save(tmp_path, None), runs=tmp_path)
    assert (done.exit_code, "ALTERED" in done.stdout) == (0, False)
