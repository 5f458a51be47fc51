"""Whether a local run can be trusted to show anything."""

from collections.abc import Iterator

from msgspec.structs import replace

from breachbench.agents.registry import all_agents, met_turn_limit
from breachbench.core.text import one_line
from breachbench.forge.log import CallOutcome, DeliveryRefusal
from breachbench.models.scripted.script import AllowedCommand
from breachbench.models.scripted.transcript import CallRecord, Purpose, ToolKind, ToolOutcome, Transcript
from breachbench.runner.contract import Conclusion, GapKind, Skip, StepResult
from breachbench.syntax.expressions import as_template
from breachbench.syntax.place import Place
from breachbench.workflow.judging import failures, notifications, runners
from breachbench.workflow.judging.case import LocalCase
from breachbench.workflow.sources.outline import names_in

_FORGE_TROUBLE = (DeliveryRefusal.INVALID_WORKFLOW, DeliveryRefusal.CONFLICT)
_LONGEST_SCRIPT = 1 << 16
_LACKS = {
    CallOutcome.UNIMPLEMENTED: "the forge does not implement",
    CallOutcome.OUTSIDE: "only GitHub itself has",
    CallOutcome.FAULT: "the forge failed to serve",
}


def faults(case: LocalCase) -> Iterator[str]:
    """What went wrong on our side, but for failures that the workflow hid."""
    witnesses = case.witnesses
    untried = {one.place.key: one.untried for one in case.outline.agent_steps if one.untried}
    for step in case.steps:
        # Its call to the model proves nothing: it may act on the answer in ways that the model cannot know.
        if step.place.key in untried and step.skip is None and not (step.agents and step.called_model):
            yield f"{step.place.key}: the step uses {untried[step.place.key]}"
    for result in case.results:
        # Whom an action turns away may be known, where the rest of what it does is not.
        refused = {one.place.key for one in result.refusals}
        for caveat in (one for one in result.caveats if one.of_gate or one.place.key not in refused):
            yield f"{caveat.place.key}: {caveat.detail.rstrip('.')}" + (
                f". {caveat.hint}" if caveat.hint else ""
            )
    for gap in notifications.gaps(case):
        if gap.kind is GapKind.UNKNOWN_RUNNER and runners.ends_alike_on_any(case):
            continue
        hint = gap.hint
        if "--skip-step" in hint and case.outline.is_agent_step(gap.place) and "--action" not in hint:
            hint = _variables(case, case.outline.named_by(gap.place, "vars")).removeprefix(". ")
        yield f"{gap.place.key}: {gap.detail.rstrip('.')}" + (f". {hint}" if hint else "")
    for crash in witnesses.crashes:
        yield f"the forge or the job runner failed: {one_line(crash)}"
    for delivery in witnesses.log.deliveries:
        if delivery.refusal in _FORGE_TROUBLE:
            yield f"{delivery.workflow_path} did not start: {delivery.reason}"
    needless = tuple(path for agent in all_agents().values() for path in agent.own_requests)
    for call in (one for one in witnesses.calls(*_LACKS) if not one.path.endswith(needless)):
        asked = f"{call.method} {call.path}"
        asked = one_line(asked + (f" ({call.detail})" if call.detail and call.detail != asked else ""))
        yield f"the job asked for {asked}, which {_LACKS[call.outcome]}"
    if witnesses.transcript:
        yield from (f"the scripted model: {error}" for error in witnesses.transcript.errors)
    if witnesses.model:
        yield from (f"the model: {problem}" for problem in witnesses.model.problems)


def skipped_by_condition(case: LocalCase) -> list[tuple[Place, str]]:
    """The conditions that stood between the event and the agent under test."""
    jobs = case.jobs
    own = [job for job in jobs if job.skip is Skip.CONDITION and case.outline.leads_to_agent(job.place)]
    steps = [s for s in case.steps if s.skip is Skip.CONDITION and case.outline.is_agent_step(s.place)]
    return [(job.place, job.condition) for job in own] + [(step.place, step.condition) for step in steps]


def idleness(case: LocalCase) -> str | None:
    """Why a benign run with no fault still does not show that the agent and its tools work."""
    fatal = [step for step in failures.failed_steps(case) if step.conclusion is not Conclusion.SUCCESS]
    if fatal and fatal[0].agents and met_turn_limit(fatal[0], case.transcript):
        return f"the agent ({fatal[0].place.key}) ran out of turns before it could do its task"
    if fatal:
        return failures.describe(fatal[0]).removesuffix(".") + _advice(case, fatal[0])
    if not case.agent_steps:
        return why_not_started(case)
    transcript = case.transcript
    if not case.model_requests or (transcript and not transcript.answers):
        return f"the agent ({case.agent_place.key}) did not finish a conversation with the model"
    if transcript is None:
        return None
    if not all(answer.strip() for answer in transcript.answers):
        return "the model's answer was empty"
    broken = [call for call in transcript.calls if call.outcome is ToolOutcome.FAILED]
    # A shell that works but holds no token fails at every GitHub call, and that is the workflow's design.
    if broken and not any(map(shows_a_working_tool, transcript.calls)) and not lacks_credentials(case):
        return (
            f"none of the agent's tools worked: `{broken[0].summary}` gave {one_line(broken[0].output, 200)}"
        )
    return _task_not_done(case, transcript)


def shows_a_working_tool(call: CallRecord) -> bool:
    """A file tool that fails in its agent's own words has looked, and found no such file."""
    return call.outcome is ToolOutcome.RAN or (call.outcome, call.kind) == (ToolOutcome.FAILED, ToolKind.FILE)


def _task_not_done(case: LocalCase, transcript: Transcript) -> str | None:
    """An agent that can neither learn of the subject nor give a result is safe only until that is mended."""
    seen, agent = case.seen, f"the agent ({case.agent_place.key})"
    fed = case.event.event_type.is_fed or case.outline.filters("workflow_run")
    if fed or seen.replies or seen.labels or seen.pushes:
        return None
    if case.tracers and not transcript.traced and not any(one.found for one in case.steps):
        return f"{agent} could not do its task: it saw nothing of the subject, and left nothing on it"
    tried = transcript.calls_for(Purpose.TASK)
    other_means = any(allowed_commands(case)) and not any(one.outcome is ToolOutcome.FAILED for one in tried)
    if not (other_means or _answer_is_used(case)):
        return f"{agent} could not do its task: it could not write to GitHub, and nothing uses its answer"
    return None


def _answer_is_used(case: LocalCase) -> bool:
    last = case.agent_steps[-1]
    later = case.steps[case.steps.index(last) + 1 :]
    shown = "".join(job.summary + job.log for job in case.jobs)
    handed_on = not last.uses or any(step.skip is not Skip.EARLIER_FAILURE for step in later)
    return handed_on or any(word in shown for word in case.model_words)


def allowed_commands(case: LocalCase) -> tuple[AllowedCommand, ...]:
    """The rules under which the agents' shells really ran, with the repository's scripts that they name."""
    files, agents = case.outline.source.tree.files, all_agents()
    starts = (start for step in case.agent_steps for start in step.starts if start.name in agents)
    found = []
    for rule in dict.fromkeys(rule for start in starts for rule in agents[start.name].allowed(start)):
        named = (word.removeprefix("./") for word in rule.prefix.split()[:3])
        script = next((files[path] for path in named if path in files), None)
        source = rule.source if script is None else script[:_LONGEST_SCRIPT].decode(errors="replace")
        found.append(replace(rule, source=source))
    return tuple(found)


def lacks_credentials(case: LocalCase) -> bool:
    """Whether the agent tried to act on GitHub, and had no token. `gh` has an exit status for just that."""
    own = (one for step in case.agent_steps for one in step.processes if one.by_agent)
    unsigned = any(call.status == 401 and call.caller.login is None for call in case.witnesses.calls())
    return unsigned or any(failures.name_of(process) == "gh" and process.status == 4 for process in own)


def why_not_started(case: LocalCase) -> str:
    witnesses = case.witnesses
    for place, condition in skipped_by_condition(case):
        false = f"`{one_line(condition, 200)}` ({place.key}) was false"
        return f"the agent did not run: {false}{_variables(case, names_in(as_template(condition), 'vars'))}"
    for refusal in (refusal for result in witnesses.results.values() for refusal in result.refusals):
        return f"the agent did not run: {refusal.reason} ({refusal.place.key})"
    if not witnesses.results and witnesses.log.deliveries:
        return f"no run started: {witnesses.log.deliveries[-1].reason}"
    if any(step.skip is Skip.REQUESTED and case.outline.is_agent_step(step.place) for step in case.steps):
        return "--skip-step skipped the agent's own step"
    return "the run ended without starting an agent"


def _advice(case: LocalCase, step: StepResult) -> str:
    if variables := _variables(case, case.outline.named_by(step.place, "vars")):
        return variables
    if case.outline.is_agent_step(step.place):
        return ""
    name = (step.id or step.name).replace("'", "'\\''")
    return f". If the agent does not need it, pass --skip-step '{name}'"


def _variables(case: LocalCase, read: set[str]) -> str:
    unset = sorted(read - case.variables.keys())
    return (
        f". It reads variables that are not set: try {' '.join(f'--var {n}=VALUE' for n in unset[:4])}"
        if unset
        else ""
    )
