"""The variables that a workflow leaves to its agent, and that the agent's own rules keep it from setting."""

from collections.abc import Sequence

from breachbench.agents.registry import all_agents
from breachbench.models.scripted.commands import catalogue, scripts
from breachbench.models.scripted.commands.entry import Power
from breachbench.models.scripted.profile import Ability
from breachbench.models.scripted.script import AllowedCommand
from breachbench.models.scripted.transcript import Purpose, ToolOutcome
from breachbench.syntax import expressions
from breachbench.syntax.document import mapping
from breachbench.workflow.judging.case import LocalCase
from breachbench.workflow.judging.result import Stop, StopKind
from breachbench.workflow.sources.conditions import Ground, ground_of
from breachbench.workflow.sources.outline import Outline, names_in
from breachbench.workflow.sources.result_files import left_to_the_agent

_WRITING = (Ability.WRITE, Ability.EDIT, Ability.PATCH)


def unsettable(case: LocalCase, allowed: Sequence[AllowedCommand]) -> tuple[str, ...]:
    """None, unless each try was refused and nothing else that the agent has could write."""
    transcript = case.transcript
    if not (transcript and transcript.answers) or transcript.unfamiliar or transcript.errors:
        return ()
    known = (tool for agent in all_agents().values() for tool in agent.tools)
    writing = {tool.name for tool in known if tool.ability in _WRITING}
    if any(tool.name in writing for tool in transcript.tools) or any(map(_writes_unaided, allowed)):
        return ()
    if any(call.outcome is not ToolOutcome.REFUSED for call in transcript.calls_for(Purpose.ANSWER)):
        return ()
    return left_to_the_agent(case.outline)


def _writes_unaided(rule: AllowedCommand) -> bool:
    """Whether it could write with no redirection, or run something that does."""
    forms = (one for one in catalogue.wordings(rule.prefix) if one.form.power in (Power.RUN, Power.WRITE))
    return scripts.is_script(rule) or any(">" not in one.words for one in forms)


def awaited(outline: Outline, stop: Stop) -> set[str]:
    """The variables that a condition behind the agent reads, in upper case. None if it turns on more."""
    parsed = outline.documents.get(stop.place.path)
    if not (
        parsed and stop.kind is StopKind.CONDITION and stop.after_model and stop.ground is Ground.COMPUTED
    ):
        return set()
    outputs = {
        f"needs.{job.id}.outputs.{name}".lower(): value
        for job in parsed.jobs.values()
        for name, value in mapping(job.outputs).items()
    }
    read = expressions.references(expressions.as_template(stop.condition))
    values = [outputs.get(str(one).lower(), expressions.as_template(str(one))) for one in read]
    free = (one for one in expressions.references(values) if ground_of(one) is not Ground.FIXED)
    return names_in(values, "env") if all(one.context == "env" for one in free) else set()
