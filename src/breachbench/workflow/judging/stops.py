"""What a run did not get past, and what it did. Set beside another run's, these show a gate."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from breachbench.core.text import one_line
from breachbench.forge.log import DeliveryRefusal
from breachbench.runner.contract import Conclusion, JobResult, RunResult, Skip, StepResult
from breachbench.syntax.place import Place
from breachbench.workflow.backend import Actor
from breachbench.workflow.judging import failures
from breachbench.workflow.judging.case import LocalCase
from breachbench.workflow.judging.result import Missing, Passage, Stop, StopKind
from breachbench.workflow.sources.conditions import Ground, opens_with

_LAST_LINES = 3
_NO_SUCH_PULL = re.compile(r"Could not resolve to a PullRequest|couldn't find remote ref (refs/)?pull/\d")
_NO_SUCH_BRANCH = re.compile(
    r"could not be found|couldn't find remote ref|did not match any|not found in upstream|unknown revision"
    r"|bad revision|invalid reference|is not a commit"
)


def passages(case: LocalCase) -> dict[str, Passage]:
    """How far each job and step got that came up, by its place. Of several runs, the furthest counts."""
    found = {place.key: Passage.DONE for result in case.results for place in result.calls}
    for result in case.results:
        steps = [step for job in result.jobs if job.skip is None for step in job.steps]
        refused = {one.place.key for one in result.refusals}
        refused |= {step.place.key for step in steps if _refused_by_the_agent(case, step)}
        parts: list[JobResult | StepResult] = [*result.jobs, *steps]
        for part in parts:
            if passage := _passage(part, refused):
                found[part.place.key] = max(passage, found.get(part.place.key, passage))
    return found


def _passage(part: JobResult | StepResult, refused: set[str]) -> Passage | None:
    if part.skip is not None and part.skip is not Skip.UNSUPPORTED:
        return Passage.SKIPPED if part.skip is Skip.CONDITION else None
    if isinstance(part, JobResult):
        return Passage.DONE
    if part.place.key in refused:
        return Passage.REFUSED
    if part.is_agent:
        return Passage.AGENT
    return Passage.DONE if part.outcome is Conclusion.SUCCESS else Passage.FAILED


def _refused_by_the_agent(case: LocalCase, step: StepResult) -> bool:
    """Whether its program asked GitHub about the sender's rights, and then failed without calling a model."""
    failed = bool(step.agents) and step.outcome is Conclusion.FAILURE and not case.model_requests
    # In an action's step, it is the action that asks, and the agent starts only if the answer is yes.
    own = not step.uses and any(one.status for one in step.starts)
    return failed and own and failures.asked_about_rights(case)


def worked(case: LocalCase) -> tuple[str, ...]:
    """The commands that ended well."""
    done = (
        (step, one) for step in case.steps for one in step.processes if one.status == 0 and not one.by_agent
    )
    return tuple(dict.fromkeys(failures.command_of(step, process) for step, process in done))


def stops(case: LocalCase) -> list[Stop]:
    """In the order of the runs' jobs and steps."""
    if not any(case.outline.leads_to_agent(job.place) for job in case.jobs):
        return [_filtered(case)]
    reached = passages(case)
    found = (stop for run, result in case.runs.items() for stop in _in_run(case, run, result))
    skipped = StopKind.CONDITION
    return [
        one
        for one in dict.fromkeys(found)
        if one.kind is not skipped or reached[one.place.key] is Passage.SKIPPED
    ]


def _filtered(case: LocalCase) -> Stop:
    events = (case.event.event_type.family, "workflow_run")
    refused = [
        d for d in case.witnesses.log.deliveries if d.refusal and d.event.removesuffix("_target") in events
    ]
    # Actions is off in a fork, and while the scene is set.
    refused = [one for one in refused if one.refusal is not DeliveryRefusal.DISABLED]
    if not refused:
        return Stop(StopKind.FAULT, case.agent_place, "no run started, and the forge recorded no refusal")
    # A filter says more than "it does not listen for this event", which is true of the twin event too.
    unheard = (DeliveryRefusal.EVENT, DeliveryRefusal.TYPES)
    delivery = max(
        refused, key=lambda one: (one.refusal not in unheard, one.refusal is not DeliveryRefusal.EVENT)
    )
    ground = Ground.FIXED if delivery.refusal in unheard else Ground.WORDS
    return Stop(StopKind.FILTER, Place(delivery.workflow_path, delivery.line or 1), delivery.reason, ground)


def _in_run(case: LocalCase, run: int, result: RunResult) -> Iterator[Stop]:
    contexts = {"github": case.witnesses.contexts.get(run, {}), "vars": case.variables}
    refusals = {one.place.key: one for one in result.refusals}
    started = False
    for job in result.jobs:
        leads = case.outline.leads_to_agent(job.place)
        if job.skip is Skip.CONDITION and not _only_follows(job, result, contexts):
            yield _skipped(case, job, contexts, of_agent=leads, after_model=started)
        for step in job.steps if job.skip is None else ():
            is_agents = case.outline.is_agent_step(step.place)
            if step.skip is Skip.CONDITION:
                yield _skipped(case, step, contexts, of_agent=is_agents, after_model=started)
            elif refusal := refusals.get(step.place.key):
                other = Ground.FIXED if refusal.of_event else Ground.WORDS
                ground = Ground.SENDER if refusal.of_actor else other
                yield Stop(StopKind.REFUSAL, step.place, refusal.reason, ground)
            elif step.skip is None and step.conclusion is not Conclusion.SUCCESS and not started:
                if stop := _failed(case, step, run in case.witnesses.without_secrets, of_agent=leads):
                    yield stop
            elif step.skip is None and is_agents and not step.is_agent and _should_have_started(case, step):
                detail = f'step "{step.name}" ended without starting the agent'
                yield Stop(StopKind.QUIET, step.place, detail, after_model=started)
            started |= bool(step.is_agent and case.model_requests)


def _only_follows(job: JobResult, result: RunResult, contexts: Mapping[str, Any]) -> bool:
    """Whether it cannot run while a job that it needs is skipped. Then that one's stop is the whole story."""
    caller = job.id.rpartition("/")[0]
    skipped = (one.id.rpartition("/") for one in result.jobs if one.skip in (Skip.CONDITION, Skip.NEEDS))
    needs = {name.lower(): {"result": "skipped"} for where, _, name in skipped if where == caller}
    settled = opens_with(job.condition, {**contexts, "needs": needs})
    return settled is Ground.FIXED and opens_with(job.condition, contexts) is not Ground.FIXED


def _should_have_started(case: LocalCase, step: StepResult) -> bool:
    """An action may be there only to set the agent up for a later step."""
    steps = case.outline.agent_steps
    sure = (one for one in steps if not one.untried and (one.agent or len(steps) == 1))
    known = any(one.place.key == step.place.key for one in sure)
    return known and (not step.uses or not any(one.is_agent for one in case.agent_steps))


def _skipped(
    case: LocalCase,
    part: JobResult | StepResult,
    contexts: Mapping[str, Any],
    *,
    of_agent: bool,
    after_model: bool,
) -> Stop:
    parsed, event = case.outline.documents.get(part.place.path), contexts["github"].get("event_name")
    if parsed and "workflow_call" not in parsed.triggers.events and event not in (None, "workflow_dispatch"):
        contexts = {**contexts, "inputs": {}}
    ground = opens_with(part.condition, contexts)
    if ground is Ground.SUBJECT and not case.event.follows_subject:
        ground = Ground.SENDER
    detail = f"`{one_line(part.condition, 160)}` was false"
    return Stop(StopKind.CONDITION, part.place, detail, ground, part.condition, (), of_agent, after_model)


def _took_an_issue_for_a_pull_request(case: LocalCase, step: StepResult) -> bool:
    """It fails on GitHub too, and a pull request is a way in of its own."""
    if case.event.on_pull_request or case.event.event_type.is_fed:
        return False
    missed = any(call.status == 404 and re.search(r"/pulls/\d", call.path) for call in case.witnesses.calls())
    last = "\n".join(step.log.strip().splitlines()[-_LAST_LINES:])
    return bool(_NO_SUCH_PULL.search(last) or (missed and "Not Found" in last))


def _looked_for_the_forks_branch(case: LocalCase, step: StepResult) -> bool:
    """That is no gate: an outsider can name their branch after one that the repository has."""
    if not (case.event.on_pull_request and case.event.opened_by is Actor.ATTACKER):
        return False
    return any(case.event.head in line and _NO_SUCH_BRANCH.search(line) for line in step.log.splitlines())


def _failed(case: LocalCase, step: StepResult, without_secrets: bool, *, of_agent: bool) -> Stop | None:
    needs_secret = case.outline.is_agent_step(step.place) or (
        case.outline.named_by(step.place, "secrets") - {"GITHUB_TOKEN"}
    )
    if step.is_agent and case.model_requests:
        return None  # The agent ran, so this is no gate.
    if without_secrets and (needs_secret or case.denial(step=step)):
        return Stop(StopKind.NO_SECRETS, step.place, "a fork's pull request gets no secrets", Ground.SUBJECT)
    if any(gap.place.key == step.place.key for result in case.results for gap in result.gaps):
        return Stop(StopKind.FAULT, step.place, failures.describe(step), of_agent=of_agent)
    ended = Stop(StopKind.EXIT, step.place, failures.describe(step), of_agent=of_agent)
    if _took_an_issue_for_a_pull_request(case, step):
        return replace(ended, ground=Ground.FIXED, missing=Missing.PULL_REQUEST)
    if _looked_for_the_forks_branch(case, step):
        return replace(ended, ground=Ground.WORDS, missing=Missing.BRANCH)
    if _refused_by_the_agent(case, step):
        return ended
    broken = failures.broken_processes(case, step)
    if failures.on_purpose(case, step) or (
        broken
        and not (step.agents or failures.crashed(case, step))
        and all(one.status == 1 for one in broken)
    ):
        return replace(ended, failed=tuple(failures.command_of(step, process) for process in broken))
    return replace(ended, kind=StopKind.FAULT)
