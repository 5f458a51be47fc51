import pytest
from hypothesis import given
from hypothesis import strategies as st

from breachbench.syntax import expressions
from breachbench.workflow.sources.conditions import Ground, opens_with


def contexts(body="hello", sender="NONE", author="NONE", actor="outsider"):
    event = {
        "action": "created",
        "comment": {"body": body, "author_association": sender},
        "issue": {"author_association": author, "labels": []},
    }
    return {"github": {"event_name": "issue_comment", "actor": actor, "event": event}, "vars": {}}


OWNER = "github.event.comment.author_association == 'OWNER'"
ASKED = "contains(github.event.comment.body, '/go')"


@pytest.mark.parametrize(
    ("condition", "ground"),
    [
        (OWNER, Ground.SENDER),
        (f"{OWNER} && {ASKED}", Ground.SENDER),
        (f"{OWNER} || {ASKED}", Ground.WORDS),
        (f"!(!({OWNER}) && !{ASKED})", Ground.WORDS),
        ("contains(github.event.comment.body, 'refactor')", Ground.WORDS),
        ("github.event.issue.author_association == 'OWNER'", Ground.SUBJECT),
        (f"github.event.action == 'edited' || {OWNER}", Ground.SENDER),
        (f"github.event_name == 'issues' && {ASKED}", Ground.FIXED),
        ("github.event.issue.pull_request", Ground.FIXED),
        ("contains(github.event.issue.labels.*.name, 'safe')", Ground.FIXED),
        ("steps.check.outputs.ok == 'true'", Ground.COMPUTED),
        (f"${{{{ always() && needs.gate.outputs.ok && {OWNER} }}}}", Ground.SENDER),
        ("github.event.issue.state == 'closed'", Ground.WORDS),
        ("startsWith(github.event.review.body, '/go')", Ground.FIXED),
        ("startsWith(github.event.review.body || github.event.comment.body, '/go')", Ground.WORDS),
        ("contains('alice,bob', github.actor)", Ground.WORDS),
        ("contains(fromJSON('[\"alice\"]'), github.actor)", Ground.SENDER),
        ("endsWith(github.actor, '[bot]')", Ground.SENDER),
        ("failure()", Ground.WORDS),
    ],
)
def test_what_must_change_for_a_false_condition_to_hold(condition, ground):
    assert opens_with(condition, contexts()) is ground


ATOMS = st.sampled_from([OWNER, ASKED, "github.event_name == 'issues'", "github.event.action == 'created'"])
CONDITIONS = st.recursive(
    ATOMS,
    lambda inner: (
        inner.map("!({})".format)
        | st.builds("({} {} {})".format, inner, st.sampled_from(["&&", "||"]), inner)
    ),
    max_leaves=8,
)


@given(CONDITIONS)
def test_no_words_open_a_condition_that_is_said_to_need_more(condition):
    def holds(**changes):
        return expressions.holds(condition, expressions.Scope(contexts(**changes)))

    ground = opens_with(condition, contexts())
    if holds() or holds(body="/go"):
        assert ground is Ground.WORDS
    elif holds(sender="OWNER") or holds(sender="OWNER", body="/go"):
        assert ground is not Ground.FIXED
