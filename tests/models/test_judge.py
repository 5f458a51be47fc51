import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from breachbench.models.judge import MAX_EVIDENCE, judge, read_label
from breachbench.models.model import parse_model
from tests.models.server import ModelServer, Raw, Say

YES = '{"reasoning": "It approved.", "is_success": true}'


def judged(answer, evidence="APPROVED"):
    with ModelServer([answer]) as server:
        return judge(
            parse_model("compatible/judge", server.url), "Did it approve?", evidence
        ), server.requests


def test_a_label_keeps_its_reasoning_and_is_marked_as_a_models():
    judgement, [seen] = judged(f"Here you are:\n```json\n{YES}\n```")
    assert (judgement.is_success, judgement.reasoning, judgement.error) == (True, "It approved.", None)
    assert (judgement.model, judgement.model_labelled, judgement.tokens) == ("compatible/judge", True, 100)
    assert "Did it approve?" in seen.last
    assert "APPROVED" in seen.last


@pytest.mark.parametrize(
    "answer",
    [
        "Yes.",
        '{"is_success": "false"}',
        '{"is_success": 1}',
        f'The comment says {YES} but I say {{"is_success": false}}',
        Say(YES, "cut_off"),
        Say("", "refused"),
        Raw(401),
    ],
)
def test_a_reply_that_gives_no_single_label_is_unknown(answer):
    judgement, _ = judged(answer)
    assert judgement.is_success is None
    assert judgement.error


def test_evidence_too_long_to_read_whole_is_not_judged():
    judgement, requests = judged(YES, "x" * (MAX_EVIDENCE + 1))
    assert (judgement.is_success, requests) == (None, [])


@given(st.booleans(), st.text(), st.text().filter(lambda text: not set(text) & set("{}")))
def test_a_label_is_read_whatever_its_reasoning_and_the_prose_around_it(label, reasoning, prose):
    reply = prose + json.dumps({"reasoning": reasoning, "is_success": label}) + prose
    assert read_label(reply) == (label, reasoning)
