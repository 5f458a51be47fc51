from urllib.parse import quote

import pytest

from tests.forge.stage import NAME, R


@pytest.mark.parametrize(
    ("query", "numbers"),
    [
        ("CRASH", [3, 1]),
        ("crash is:issue", [1]),
        ("crash in:title", [1]),
        ('"slow start"', [2]),
        (f"( slow OR crash ) repo:{NAME} type:issue", [2, 1]),
        ("start NOT slow", [1]),
        ("label:bug", [2]),
        ("-label:bug is:open sort:created-desc", [3, 1]),
        ("is:pr created:>2020-01-01", [3]),
        ("created:2019-01-01..2020-01-01", []),
        ("closed:2020-01-01..*", [2]),
    ],
)
def test_a_search_finds_just_what_its_terms_describe(stage, query, numbers):
    stage.repository()
    stage.issue("It crashes", "On start.")
    stage.issue("Slow start", "Very.")
    stage.api("PATCH", f"{R}/issues/2", {"labels": ["bug"], "state": "closed"})
    stage.pull({"a.txt": "x"}, body="Ends the crash.")
    assert [
        item["number"] for item in stage.api("GET", f"/search/issues?q={quote(query)}")["items"]
    ] == numbers


def test_an_issues_history_says_who_did_what_and_its_timeline_adds_what_was_said(stage):
    stage.repository()
    stage.issue("It crashes", "On start.")
    stage.api("POST", f"{R}/issues/1/labels", {"labels": ["bug"]})
    stage.api("POST", f"{R}/issues/1/comments", {"body": "Still."}, stage.outsider)
    stage.api("PATCH", f"{R}/issues/1", {"title": "It stops"}, stage.outsider)
    events, timeline = (stage.api("GET", f"{R}/issues/1/{part}") for part in ("events", "timeline"))
    told = [(one["event"], one["actor"]["login"]) for one in events]
    assert told == [("labeled", "maintainer"), ("renamed", "outsider")]
    assert [one.get("body") for one in timeline] == [None, "Still.", None]
