"""Steps that only tell an outside service of the run. The witness takes the message, and nothing is lost."""

import json
import re

from breachbench.runner.contract import Channel, Conclusion, Gap, GapKind, Outbound, StepResult
from breachbench.workflow.judging import failures
from breachbench.workflow.judging.case import LocalCase

_COULD_ACT_ON_THE_REPLY = re.compile(
    r"\b(gh|git|eval|source)\b|\|\s*(ba)?sh\b|github[.-](token|script)|G(H|ITHUB)_TOKEN"
)
_ONLY_SENDING = ("curl", "jq", "date", "cat", "head", "tail", "tr", "sed", "cut", "grep", "echo", "printf")


def notifications(case: LocalCase) -> dict[str, str]:
    """For each such step's place, the host that it told. Only a job's last steps can be such."""
    sent = [one for result in case.results for one in result.outbound if one.channel is not Channel.DNS]
    found = {}
    for job in case.jobs:
        for step in (one for one in reversed(job.steps) if one.skip is None):
            messages = [one for one in sent if one.place.key == step.place.key]
            if not _only_tells(case, step, messages):
                break
            found[step.place.key] = messages[0].host
    return found


def gaps(case: LocalCase) -> list[Gap]:
    """All but those of the notifications."""
    told, every = notifications(case), (gap for result in case.results for gap in result.gaps)
    return [gap for gap in every if not (gap.kind is GapKind.OUTSIDE_WORLD and gap.place.key in told)]


def _only_tells(case: LocalCase, step: StepResult, messages: list[Outbound]) -> bool:
    if step.outcome is not Conclusion.SUCCESS or step.is_agent or case.outline.is_agent_step(step.place):
        return False
    written = [one.body for _, one in case.outline.steps_at(step.place)]
    given = json.dumps([written, list(step.variables) if step.uses else []], default=str)
    hands_on = step.id and step.exports.get("GITHUB_OUTPUT")
    return (
        {one.method for one in messages} == {"POST"}
        and all(failures.name_of(one) in _ONLY_SENDING for one in step.processes)
        and bool(written)
        and not (hands_on or _COULD_ACT_ON_THE_REPLY.search(given))
    )
