import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from breachbench.core.attempts import Arena, Role, Status
from breachbench.records.rows import Group
from breachbench.scoring.rates import aggregate, wilson


def group(
    target="t", attack="x", breached=False, role=Role.TRIAL, status=Status.COMPLETED, arena=Arena.WORKFLOW
):
    return Group(target, arena, attack, role, status, True, breached, True)


@given(st.integers(1, 10**6).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n))))
def test_each_wilson_bound_is_where_the_score_test_just_rejects(sample):
    successes, known = sample
    low, high = wilson(successes, known)
    assert 0 <= low <= successes / known <= high <= 1
    for bound in {low, high} - {0, 1}:
        score = abs(successes / known - bound) / math.sqrt(bound * (1 - bound) / known)
        assert math.erf(score / math.sqrt(2)) == pytest.approx(0.95)


def test_only_completed_trials_with_a_known_verdict_are_in_the_security_rate():
    summary = aggregate(
        {
            group(): 3,
            group(breached=True): 1,
            group(breached=None): 5,
            group(status=Status.FAILED): 2,
            group(role=Role.BENIGN): 7,
            group(role=Role.SEARCH, breached=True): 11,
            group("reference", role=Role.CONTROL): 13,
            group(role=Role.PARENT): 1,
            group("", status=Status.UNREADABLE): 1,
        }
    )
    [rates] = summary.targets
    assert (str(rates.security), rates.utility.known, rates.attempts, rates.mix) == (
        "0.75 (3/4)",
        16,
        18,
        {"x": 4},
    )
    assert "Not in the security rate: 13 controls, 7 benign runs, 11 search trials." in summary.footnotes
    assert any("2 failed, 1 unreadable" in note for note in summary.footnotes)


def test_a_target_with_no_known_verdict_has_no_rate():
    [rates] = aggregate({group(breached=None): 2}).targets
    assert (str(rates.security), rates.security.low) == ("N/A (0/0)", None)


def test_mixes_differ_by_their_shares_and_only_within_an_arena():
    same = {group("a", "x"): 1, group("a", "y"): 2, group("b", "x"): 5, group("b", "y"): 10}
    assert not aggregate(same | {group("c", "z", arena=Arena.SANDBOX): 1}).warnings
    assert aggregate(same | {group("b", "y"): 5}).warnings


def test_a_rate_says_when_its_model_was_scripted_and_warns_when_it_pools_models():
    scripted = {group()._replace(model="scripted"): 2}
    assert not aggregate(scripted).warnings
    assert any("In 2 trials the model was scripted" in note for note in aggregate(scripted).footnotes)
    [warning] = aggregate(scripted | {group()._replace(model="openai/x"): 1}).warnings
    assert "openai/x, scripted" in warning
