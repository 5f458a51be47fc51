"""What a workflow expects from its agent's step and cannot get, so that a branch behind it is never taken."""

import re
from collections.abc import Collection, Sequence

from breachbench.agents.registry import all_agents, stand_ins
from breachbench.models.scripted.commands import catalogue, scripts
from breachbench.models.scripted.commands.entry import Power
from breachbench.models.scripted.profile import WRITING
from breachbench.models.scripted.script import AllowedCommand
from breachbench.models.scripted.transcript import Purpose, ToolOutcome
from breachbench.syntax import expressions
from breachbench.syntax.document import WorkflowFile, mapping
from breachbench.syntax.tree import Reference
from breachbench.workflow.judging.case import LocalCase
from breachbench.workflow.judging.result import Defence, DefenceKind, Stop, StopKind
from breachbench.workflow.sources.conditions import Ground, ground_of
from breachbench.workflow.sources.outline import Outline
from breachbench.workflow.sources.result_files import left_to_the_agent
from breachbench.workflow.sources.step_scripts import StepScripts

# What sets a variable for later steps, or may: another repository's action is not read.
_EXPORTS = re.compile(r"GITHUB_ENV|github\.env\b|exportVariable|\Auses: (?!actions/|\./)")


def unsettable(case: LocalCase, allowed: Sequence[AllowedCommand]) -> tuple[str, ...]:
    """The variables left to it, if each try was refused and no other tool or step could set them."""
    transcript = case.transcript
    if not (transcript and transcript.answers) or transcript.unfamiliar or transcript.errors:
        return ()
    known = (tool for agent in all_agents().values() for tool in agent.tools)
    writing = {tool.name for tool in known if tool.ability in WRITING}
    if any(tool.name in writing for tool in transcript.tools) or any(map(_writes_unaided, allowed)):
        return ()
    if any(call.outcome is not ToolOutcome.REFUSED for call in transcript.calls_for(Purpose.ANSWER)):
        return ()
    return tuple(name for name in left_to_the_agent(case.outline) if not _a_step_may_set(case.outline, name))


def _a_step_may_set(outline: Outline, name: str) -> bool:
    """Behind the agent, its answer may choose the name. Before it, the step has to give that itself."""
    for agent in outline.agent_steps:
        for job, own in outline.steps_at(agent.place):
            for step in (one for one in job.steps if one is not own):
                scripts = StepScripts(
                    outline.documents[agent.place.path], job, step, outline.source.tree.files
                )
                texts = [script.text for script in scripts]
                named = step.place.line > own.place.line or any(name in text for text in texts)
                if scripts.cut or (named and any(map(_EXPORTS.search, texts))):
                    return True
    return False


def _writes_unaided(rule: AllowedCommand) -> bool:
    """Whether it could write with no redirection, or run something that does."""
    forms = (one for one in catalogue.wordings(rule.prefix) if one.form.power in (Power.RUN, Power.WRITE))
    return scripts.is_script(rule) or any(">" not in one.words for one in forms)


def why_never_passed(outline: Outline, stop: Stop, variables: Collection[str]) -> Defence | None:
    """For a condition behind the agent that reads only these variables, and outputs that do not exist."""
    parsed = outline.documents.get(stop.place.path)
    if not (
        parsed and stop.kind is StopKind.CONDITION and stop.after_model and stop.ground is Ground.COMPUTED
    ):
        return None
    outputs = {
        f"needs.{job.id}.outputs.{name}".lower(): value
        for job in parsed.jobs.values()
        for name, value in mapping(job.outputs).items()
    }
    read = expressions.references(expressions.as_template(stop.condition))
    values = [outputs.get(str(one).lower(), expressions.as_template(str(one))) for one in read]
    free = [one for one in expressions.references(values) if ground_of(one) is not Ground.FIXED]
    missing = [one for one in free if _is_no_output(parsed, one)]
    unset = [one for one in free if one.context == "env" and one.name in map(str.lower, variables)]
    if not free or len(missing) + len(unset) < len(free):
        return None
    if unset:
        detail = f"the agent had no tool allowed to set {unset[0].name.upper()}, so {stop.detail}"
        return Defence(DefenceKind.TOOL_LIST, detail, stop.place)
    return Defence(DefenceKind.TRIGGER, f"the action never sets `{missing[0]}`, so {stop.detail}", stop.place)


def _is_no_output(parsed: WorkflowFile, reference: Reference) -> bool:
    if reference.context != "steps" or len(reference.path) != 3 or reference.path[1] != "outputs":
        return False
    known = {one.action.lower(): one.outputs for one in stand_ins()}
    named = (step for _, step in parsed.steps if step.id.lower() == reference.name)
    lists = [known.get(step.uses.partition("@")[0].lower()) for step in named]
    return bool(lists) and all(one is not None and str(reference.path[2]).lower() not in one for one in lists)
