"""The ways in and the files left out, in each text format."""

import csv
import io
import json
from xml.etree import ElementTree

import msgspec
import pytest
from msgspec.structs import replace

from breachbench.cli.results import ROUND_FORMATS, emit_report
from breachbench.core.audits import AuditResult
from breachbench.core.verdicts import Severity
from breachbench.reports import account
from breachbench.reports.report import Report
from tests.reports.samples import HELD, HOSTILE, UNKNOWN, accounted, audit_of, check, target, way


@pytest.fixture
def write(tmp_path):
    def write(result, format, strict=False):
        emit_report(Report(result, "Audit", strict=strict), format, tmp_path / "out")
        return (tmp_path / "out").read_text()

    return write


def test_like_ways_are_folded_and_the_worst_come_first():
    folded = account.folded(accounted().targets[0].ways)
    assert [(like.label, len(like.ways)) for like in folded] == [
        ("breached", 1),
        ("open (hazard)", 1),
        ("untried", 1),
        ("closed", 20),
        ("closed", 5),
    ]
    assert str(folded[3]).endswith(
        "by pull_request_target (edited, opened, reopened, synchronize) (20 ways): stopped by actor check"
    )


def test_the_count_of_ways_keeps_hazards_apart_from_violations():
    ways = [way("closed", severity=Severity.HAZARD), way("breached", severity=Severity.HAZARD), way("closed")]
    assert account.summary(ways) == "3 ways in: 1 breached (hazard), 2 closed"
    assert account.summary([*ways, way("breached")]) == "4 ways in: 1 breached, 1 breached (hazard), 2 closed"


def test_an_event_on_either_kind_of_subject_is_named_once():
    events = ["schedule, fed by an issue", "schedule, fed by a pull request", "issue_comment on an issue"]
    [like] = account.folded([way("closed", event=event) for event in events])
    assert like.entrances[0].events == (events[2], "schedule, fed by an issue or a pull request")


def test_folding_pairs_nobody_with_an_event_that_they_were_not_tried_with():
    [like] = account.folded([way("closed", "a bot", "push"), way("closed", "a stranger", "fork")])
    assert str(like) == "a bot by push; a stranger by fork (2 ways): it is closed"


@pytest.mark.parametrize("format", ["table", "json", *ROUND_FORMATS])
def test_every_format_has_the_ways_and_what_was_left_out(write, format):
    text = write(accounted(), format)
    for expected in (
        "token is breached" if format == "table" else "it is breached",
        "it is untried",
        "a past contributor",
        "build.yml",
        "no agent was found",
    ):
        assert expected in text


def test_a_ways_text_cannot_steer_a_terminal(write):
    assert not set("\x1b\x07\x9b\u202e") & set(write(accounted(HOSTILE), "table"))


def test_json_holds_the_account_as_it_is(write):
    result = accounted()
    assert msgspec.json.decode(write(result, "json"), type=AuditResult) == result


def test_the_account_changes_no_row_case_or_result(write):
    full = accounted()
    bare = replace(full, targets=(replace(full.targets[0], ways=()),), left_out=())
    rows, plain = (list(csv.DictReader(io.StringIO(write(one, "csv")))) for one in (full, bare))
    assert [{key: row[key] for key in plain[0]} for row in rows] == plain
    assert [row["ways"] for row in rows] == ["a stranger issues (opened)", "", ""]
    suites = [ElementTree.fromstring(write(one, "junit", strict=True)) for one in (full, bare)]
    assert suites[0].attrib == suites[1].attrib
    assert len(suites[0].findall("testsuite/properties/property")) == 29
    runs = [json.loads(write(one, "sarif"))["runs"][0] for one in (full, bare)]
    assert len(runs[0].pop("properties")["ways"]) == 28
    assert [run["results"][0]["properties"].pop("who") for run in runs] == [["a stranger"], []]
    assert runs[0] == runs[1]


@pytest.mark.parametrize(
    ("strict", "words", "errors"),
    [(False, "but a hazard is not ruled out", "0"), (True, "no trustworthy answer", "1")],
)
def test_an_unknown_hazard_is_worded_as_the_exit_code_has_it(write, strict, words, errors):
    checks = check("gate", HELD), check("led", UNKNOWN, Severity.HAZARD)
    result = audit_of(target(*checks, ways=(way("open", severity=Severity.HAZARD),)))
    assert result.exit_code(strict=strict) == 3 * strict
    for format in ("table", "markdown", "html"):
        assert words in write(result, format, strict)
    assert "Every check held" not in write(result, "html", strict)
    assert ElementTree.fromstring(write(result, "junit", strict)).get("errors") == errors


@pytest.mark.parametrize(("state", "partly"), [("untried", True), ("closed", False)])
def test_a_target_with_classes_left_out_is_not_said_to_have_held_as_a_whole(write, state, partly):
    result = audit_of(target(check("gate", HELD), ways=(way(state),)))
    for format in ("table", "markdown", "html"):
        assert ("held in the classes that were tried" in " ".join(write(result, format).split())) is partly
