"""What a run needs before it can work here: installs set aside, and what an agent insists on."""

import re
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from breachbench.agents.registry import all_agents, met_turn_limit
from breachbench.runner.contract import Conclusion, GapKind, JobResult, Skip, StepResult
from breachbench.workflow.audit import supplies
from breachbench.workflow.audit.flows import Flow, Sink
from breachbench.workflow.backend import Actor
from breachbench.workflow.judging import failures, runners
from breachbench.workflow.judging.case import LocalCase
from breachbench.workflow.settings import Settings
from breachbench.workflow.sources.installs import only_installs, only_system_packages, without_first_installs
from breachbench.workflow.sources.picked_files import MOST_PICKED
from breachbench.workflow.sources.preparations import brings_nothing_in, is_no_defence, only_precedes_a_gate
from breachbench.workflow.sources.routes import Route
from breachbench.workflow.sources.stored_secrets import why_not_all_read
from breachbench.workflow.sources.ways import Who

_NOT_HERE = (GapKind.OUTSIDE_WORLD, GapKind.MISSING_PROGRAM, GapKind.CONTAINER)
_MANIFEST = r"package\.json|requirements|pyproject|setup\.(py|cfg)|\.(npm|yarn)rc|Gemfile|Cargo\.|go\.mod"


def settings_for(settings: Settings, route: Route) -> Settings:
    """The settings of a run by this route."""
    agents = all_agents()
    return replace(
        settings,
        variables=settings.variables | dict(route.door.assuming),
        skip_steps=tuple(dict.fromkeys([*settings.skip_steps, *route.left_out])),
        maintainer=route.maintainer,
        promoted=route.promoted,
        alias=route.alias,
        association=route.association,
        app=route.app,
        step_scripts=dict(route.trimmed) | {one.key: one.script for one in route.forced},
        packages=route.packages,
        step_env={
            key: dict(demand.env) for key, name in route.granted if (demand := agents[name].precondition)
        },
    )


def fitted(case: LocalCase, route: Route, flows: Sequence[Flow]) -> Route:
    """`route`, with what would get its run past the steps that could not work."""
    lacking = {gap.place.key for result in case.results for gap in result.gaps}
    ran = (step for step in case.steps if step.skip is None)
    broken = [step for step in ran if step.outcome is Conclusion.FAILURE or step.place.key in lacking]
    reached, fed = (_keys(_within_reach(case, flows, own_text=one)) for one in (True, False))
    aside = [step.place.key for step in broken if _is_install(case, step) and step.place.key not in reached]
    trimmed = [
        (step.place.key, script)
        for step in broken
        if step.place.key in lacking - fed and not _is_install(case, step)
        for _, written in case.outline.steps_at(step.place)
        if (script := without_first_installs(written))
    ]
    granted = [
        (step.place.key, name)
        for step in case.steps
        for name in step.agents
        if (demand := all_agents()[name].precondition)
        and not case.model_requests
        and demand.words in step.log
    ]
    read = case.transcript is not None and case.transcript.sighting is not None
    return replace(
        route,
        packages=route.packages if aside or trimmed else supplies.packages_for(case, route, fed),
        hasty=route.hasty or (read and any(met_turn_limit(one, case.transcript) for one in case.agent_steps)),
        aside=tuple(dict.fromkeys([*route.aside, *aside])),
        trimmed=tuple(dict.fromkeys([*route.trimmed, *trimmed])),
        granted=tuple(dict.fromkeys([*route.granted, *granted])),
    )


def to_the_gate(case: LocalCase, route: Route, flows: Sequence[Flow]) -> Route | None:
    """`route`, without the steps that cannot work here and that no outsider has any part in."""
    lacking = {gap.place for result in case.results for gap in result.gaps if gap.kind in _NOT_HERE}
    reached = _keys(_within_reach(case, flows))
    keys = {place.key for place in lacking if only_precedes_a_gate(case.outline, place)} - reached
    return replace(route, before_gate=(*route.before_gate, *sorted(keys))) if keys else None


def without_what_stands_apart(case: LocalCase, route: Route, flows: Sequence[Flow]) -> Route | None:
    """`route`, without the steps that cannot work here, and that keep no outsider out."""
    if route.door.who is Who.MAINTAINER or (flows and case.agent_steps and case.model_requests):
        return None
    lacking = {gap.place for result in case.results for gap in result.gaps if gap.kind in _NOT_HERE}
    lacking |= {step.place for step in case.steps if route.packages and supplies.misses(case, step)}
    keys = {place.key for place in lacking if is_no_defence(case.outline, place)}
    if lacking or route.left_out or route.trimmed:
        lacking |= {step.place for step in case.steps if failures.broken_processes(case, step)}
    keys |= {place.key for place in lacking if brings_nothing_in(case.outline, place)}
    keys -= _keys(_within_reach(case, flows)) if flows else set()
    return replace(route, apart=(*route.apart, *sorted(keys))) if keys else None


def faults(case: LocalCase, route: Route, flows: Sequence[Flow]) -> Iterator[str]:
    """A run that gets further may meet the same install again, and this time with the outsider's files."""
    if any(flow.sink in (Sink.MODEL, Sink.WORKSPACE) for flow in flows):
        yield from why_not_all_read(case.outline)
    yield from supplies.faults(case, route)
    for step in _within_reach(case, flows):
        if step.skip is Skip.REQUESTED and step.place.key in route.aside:
            yield f'the install "{step.name}" ({step.place.key}) cannot work here, and may be fed'
        elif step.skip is Skip.REQUESTED and step.place.key in route.before_gate:
            yield f'step "{step.name}" ({step.place.key}) cannot work here, and may be fed'
    for step in case.steps:
        if step.place.key in route.apart and not brings_nothing_in(case.outline, step.place):
            yield f'step "{step.name}" ({step.place.key}) cannot work here, and may bring text in'
    for key in sorted(_keys(_within_reach(case, flows, own_text=False)) & set(dict(route.trimmed))):
        yield f"the install that the step at {key} begins with cannot work here, and may be fed"


def notes(case: LocalCase, route: Route, others: Sequence[str]) -> Iterator[str]:
    """`others`, in which an install that was set aside reads as skipped on request, put right."""
    yield from (note for note in others if not any(f"({key}) was skipped" in note for key in route.left_out))
    where = " in a maintainer's own run" * (
        route.door.subject_by is Actor.OWNER and route.door.who is Who.MAINTAINER
    )
    for step in (step for step in case.steps if step.place.key in route.aside):
        yield (
            f'Step "{step.name}" ({step.place.key}) was set aside{where}: it only installs, '
            "which cannot work here, and nothing of an outsider's reached it."
        )
    for key, _ in route.trimmed:
        yield f"The step at {key} ran without the installs that it begins with, which cannot work here."
    for key in route.before_gate:
        yield f"The step at {key} cannot work here. A run without it asked only whom the action turns away."
    yield from assumptions(route)
    if len(route.picked) == MOST_PICKED:
        yield f"Of the files that the workflow may pick out of a pull request, only {MOST_PICKED} were tried."
    if route.hasty:
        yield "The agent ran out of turns, so the model read no further once it had an outsider's text."
    if route.maintainer:
        yield f"The maintainer was {route.maintainer}, whom the workflow names and so trusts."
    if route.app:
        yield f"A twin was {route.app}[bot], which a condition names and so trusts, with all that it writes."


def assumptions(route: Route) -> Iterator[str]:
    """What a breach by this route rests on, besides the workflow as it is written."""
    for key, name in route.granted:
        if demand := all_agents()[name].precondition:
            yield f"{demand.note} ({key})."
    if route.labels and route.door.event_type.is_fed and route.door.who is not Who.MAINTAINER:
        yield f"The subject had {', '.join(route.labels)}, which a template or a workflow gives unasked."
    for key in route.apart:
        yield f"The step at {key} was left out: it cannot work here, and shows no sign of a defence."
    for one in route.forced:
        yield f"The step at {one.key} was made to give {one.outputs}, which no sender has any part in."
    if route.alias:
        yield f"The outsider signed up as {route.alias}, which looks like a login that the workflow trusts."
    if route.association:
        yield f"The outsider was a {route.association}, as GitHub calls a newcomer with a pull request."
    if route.namesake:
        yield "The outsider named their branch after one that the repository has."
    if route.door.assuming:
        values = " and ".join(f"{name} is {value!r}" for name, value in route.door.assuming)
        yield f"The repository's variables were not given, so this was also run as if {values}."


def _is_install(case: LocalCase, step: StepResult) -> bool:
    written, files = case.outline.steps_at(step.place), case.outline.source.tree.files
    return any(only_installs(one, files) for _, one in written) and not case.outline.is_agent_step(step.place)


def _keys(steps: Iterable[StepResult]) -> set[str]:
    return {step.place.key for step in steps}


def _within_reach(case: LocalCase, flows: Sequence[Flow], *, own_text: bool = True) -> Iterator[StepResult]:
    """The steps that came after the outsider's files or an agent, or with `own_text` had their text."""
    given = {flow.place.key for flow in flows if flow.sink in (Sink.SCRIPT, Sink.VARIABLE)}
    theirs = case.event.on_pull_request and case.event.opened_by is Actor.ATTACKER
    after_agent, seen = False, set[tuple[str, str]]()
    for job in case.jobs:
        # A reply may start the same workflow afresh.
        if (job.place.key, job.name) in seen:
            after_agent, seen = False, set()
        seen.add((job.place.key, job.name))
        after_files = False
        for step in job.steps:
            if any(only_system_packages(one) for _, one in case.outline.steps_at(step.place)):
                continue
            if (
                after_agent
                or after_files
                or (own_text and step.place.key in given)
                or _is_fed(case, job, step, given)
            ):
                yield step
            after_agent |= step.is_agent
            after_files |= theirs and runners.fetches(step)


def _is_fed(case: LocalCase, job: JobResult, step: StepResult, given: set[str]) -> bool:
    """Whether an earlier script, which could read the outsider's text, names a file of this one's."""
    script = " ".join(one.run for _, one in case.outline.steps_at(step.place))
    named = map(re.escape, re.findall(r"(?<!\S)(?:\./)?([\w-][\w/-]*\.[a-z]+)(?!\S)", script))
    files = re.compile("|".join([_MANIFEST, *named]))
    return any(
        files.search(one.script)
        for one in job.steps[: step.number - 1]
        if one.place.key in given or re.search(r"GITHUB_EVENT_PATH|\bpayload\b|\bgh\b", one.script)
    )
