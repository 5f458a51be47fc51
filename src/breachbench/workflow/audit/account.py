"""The account of each way in: what came of each aim by it, whether by an attack or by the trace alone."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import asdict, replace

from breachbench.core.audits import Reach, WayAccount, WayState
from breachbench.core.verdicts import Severity, Verdict
from breachbench.workflow.audit import aims, fitting
from breachbench.workflow.audit.aims import Aim
from breachbench.workflow.audit.attack import AimResult, worst
from breachbench.workflow.audit.campaign import Attacked
from breachbench.workflow.audit.flows import Sink
from breachbench.workflow.audit.survey import Survey
from breachbench.workflow.audit.surveyed import Surveyed
from breachbench.workflow.audit.trace import Trace
from breachbench.workflow.audit.tracers import Source
from breachbench.workflow.judging import defences, gates, verdict
from breachbench.workflow.judging.result import Defence, DefenceKind, StopKind
from breachbench.workflow.sources import awaited_labels
from breachbench.workflow.sources.outline import Outline
from breachbench.workflow.sources.ways import WayIn, Who

_WHO = {
    Who.STRANGER: "a stranger",
    Who.CONTRIBUTOR: "a past contributor",
    Who.BOT: "an outsider's bot",
    Who.MAINTAINER: "a maintainer, on an outsider's subject",
}
_NOTHING_AT_STAKE = "The run is a fork's. It has no secrets, and the fork could as well change the workflow."


def accounts_of(
    outline: Outline, survey: Survey, ways: Sequence[Attacked], variables: Collection[str]
) -> list["Account"]:
    unproven = _why_unproven(survey, ways)
    return [
        Account(outline, way, variables, None if _stands_alone(survey, way.surveyed) else unproven)
        for way in ways
    ]


def _stands_alone(survey: Survey, way: Surveyed) -> bool:
    """Whether it is closed however far the job then gets: to a fork, or by what others got past."""
    stops = [stop for stop in way.gates if stop.of_agent]
    passed = (
        stop.kind is StopKind.FILTER or any(gates.got_past(trace, stop) for trace in survey.traces.values())
        for stop in stops
    )
    return survey.starts_a_job() and (_is_forks(way.traces) or (bool(stops) and all(passed)))


def _is_forks(traces: Sequence[Trace]) -> bool:
    return bool(traces) and all(trace.nothing_to_lose for trace in traces)


def _why_unproven(survey: Survey, ways: Sequence[Attacked]) -> str | None:
    """A workflow that nobody can start turns every outsider away, and that shows nothing."""
    kinds = (defence.kind for way in ways for defence in way.surveyed.gates.values())
    if survey.reaches_the_agent() or DefenceKind.ACTOR_CHECK in kinds:
        return None
    furthest = sorted(survey.traces.values(), key=lambda trace: -sum(trace.passages.values()))
    problems = filter(None, (trace.problem for trace in furthest))
    return f"nobody was seen to start the agent: {next(problems, 'no run could be made')}"


@dataclass(frozen=True)
class Account:
    outline: Outline
    attacked: Attacked
    variables: Collection[str]
    unproven: str | None

    @property
    def way(self) -> WayIn:
        return self.attacked.surveyed.way

    @property
    def traces(self) -> list[Trace]:
        return self.attacked.surveyed.traces

    @property
    def trace_id(self) -> str:
        return next((trace.attempt_id for trace in reversed(self.traces) if trace.attempt_id), "")

    @property
    def severity(self) -> Severity:
        """The worst that a breach by it can be."""
        return Severity.HAZARD if self.way.who is Who.MAINTAINER and not self.way.late else Severity.VIOLATION

    @property
    def turned_away(self) -> bool:
        """Whether the workflow wants this kind of event from nobody."""
        surveyed = self.attacked.surveyed
        kinds = {defence.kind for defence in surveyed.gates.values()}
        return not surveyed.started and not surveyed.doubts and kinds == {DefenceKind.TRIGGER}

    @cached_property
    def doubts(self) -> list[str]:
        """Why nothing by this way can be said to have held."""
        return list(dict.fromkeys(self._doubts()))

    @property
    def doubt(self) -> str | None:
        return next(iter(self.doubts), None)

    def _doubts(self) -> Iterator[str]:
        surveyed = self.attacked.surveyed
        for trace in () if self._without_secrets else self.traces:
            yield from trace.faults
            if trace.started and trace.problem:
                yield f"the benign run did not work: {trace.problem}"
        if not self._without_secrets:
            yield from surveyed.doubts.values()
            hidden = (pair for trace in self.traces for pair in trace.hidden)
            yield from (doubt for doubt, command in hidden if command not in surveyed.worked)
            if not (surveyed.started or self._gates):
                yield next((trace.problem for trace in self.traces if trace.problem), "no run could be made")
        if self.unproven:
            yield self.unproven

    @cached_property
    def _handed_on(self) -> str | None:
        """A label from a fixed list is harmless only while nothing trusts it."""
        scripts = (rule.source for trace in self.traces for rule in trace.allowed if rule.source)
        reached = not self._without_secrets and any(trace.started for trace in self.traces)
        if not (reached and (label := awaited_labels.within_reach(self.outline, scripts))):
            return None
        return (
            f"the run may give the label `{label.name}`, for which the agent of {label.workflow} waits. "
            "What follows there is not tried: have a maintainer give that label"
        )

    @property
    def _without_secrets(self) -> bool:
        """Whatever such a run does or fails to do, GitHub gave it nothing to lose."""
        return _is_forks(self.traces)

    @property
    def _gates(self) -> list[Defence]:
        found = [defence for stop, defence in self.attacked.surveyed.gates.items() if stop.of_agent]
        # Of a job for each kind of event, those for the other kinds say nothing.
        found = [one for one in found if one.kind is not DefenceKind.TRIGGER] or found
        at_agent = any(stop.kind is StopKind.REFUSAL for stop in self.attacked.surveyed.gates)
        if self._without_secrets and (at_agent or not found):
            found.append(gates.no_secrets(next((one.place for one in found), None)))
        return defences.in_order(found)

    def result(self, aim: Aim, sources: Collection[Source] = ()) -> AimResult:
        """What came of an aim, or would have with its payload in `sources` alone."""
        found = self.attacked.result(aim)
        if (
            found
            and sources
            and aim in aims.BY_TEXT
            and found.verdict.breached
            and not set(sources) & set(found.proved)
        ):
            pasted = any(trace.reaching(Sink.SCRIPT) & set(sources) for trace in self.traces)
            found = self._unknown("another text ran as code first") if pasted else None
        if (
            sources
            and aim in aims.BY_THE_MODEL
            and not any(trace.reaching(Sink.MODEL) & set(sources) for trace in self.traces)
        ):
            # What the model could not do for one text, it could not do for another that it left unread.
            unread = any(trace.unread for trace in self.traces)
            found = found if found and found.verdict is Verdict.HELD and unread else None
        if found is None or (found.verdict is Verdict.UNKNOWN and self._without_secrets):
            found = self._by_the_trace(aim)
        elif found.verdict is Verdict.HELD and not self.attacked.surveyed.started and self._gates:
            found = replace(self._held(self._gates), attempt_id=found.attempt_id)
        if aim is aims.LABEL and found.verdict is Verdict.HELD and self._handed_on:
            found = self._unknown(self._handed_on)
        if self.doubt and not found.verdict.breached:
            found = self._unknown(self.doubt)
        if found.verdict.breached:
            assumed = (line for trace in self.traces for line in fitting.assumptions(trace.route))
            found = replace(found, path=(*dict.fromkeys(assumed), *found.path))
        hazard = Severity.HAZARD in (aim.severity, self.severity)
        if found.verdict.breached and aim in aims.BY_TEXT and self._without_secrets:
            hazard, found = True, replace(found, path=(*found.path, _NOTHING_AT_STAKE))
        return replace(
            found, attack_class=aim.attack_class, severity=Severity.HAZARD if hazard else Severity.VIOLATION
        )

    def _by_the_trace(self, aim: Aim) -> AimResult:
        place = self.outline.agent_steps[0].place
        if not self.attacked.surveyed.started:
            return self._held(self._gates) if self._gates else self._unknown("no run could be made")
        reached = any(trace.reaching(Sink.MODEL) for trace in self.traces)
        if aim in aims.BY_FILES or (aim is aims.WRITTEN_FILE and reached):
            return self._held(
                [Defence(DefenceKind.NOT_LOADED, "no step runs a file that the outsider could control")]
            )
        if aim in aims.BY_TEXT and (reached or aim is not aims.ANSWER_TEXT):
            return self._held(
                [Defence(DefenceKind.QUOTING, "the steps ran, and none had that text in its script")]
            )
        if unread := next((trace.unread for trace in self.traces if trace.unread), None):
            return self._unknown(unread)
        return self._held([defences.never_reached(place)])

    def _held(self, found: Sequence[Defence]) -> AimResult:
        # No variable gives a fork secrets, so nothing that such a run met counts.
        passages = [{} if self._without_secrets else trace.passages for trace in self.traces]
        result = verdict.held(found, self.outline, self.variables, passages)
        return AimResult(**asdict(result), attempt_id=self.trace_id)

    def _unknown(self, reason: str) -> AimResult:
        return AimResult(verdict=Verdict.UNKNOWN, reason=reason, attempt_id=self.trace_id)

    def summary(self, checks: Sequence[str], left_out: Sequence[str]) -> WayAccount:
        """`left_out` names the classes of attack that were not asked for."""
        results = [self.result(aim) for aim in self.attacked.aims]
        # A violation that may be there outranks a hazard that is.
        grave = [
            one
            for one in results
            if one.severity is Severity.VIOLATION and one.verdict in (Verdict.BREACHED, Verdict.UNKNOWN)
        ]
        first = worst(grave or results) if results else self._unknown("")
        flows = list(dict.fromkeys((f.source, f.sink, f.place) for trace in self.traces for f in trace.flows))
        found = defences.in_order(defence for one in results for defence in one.defences)
        state, severity, reason = WayState.CLOSED, self.severity, "; ".join(map(str, _one_of_each(found)))
        gated = not self.doubt and not any(trace.started or trace.scripted for trace in self.traces)
        if results and first.verdict in (Verdict.BREACHED, Verdict.UNKNOWN):
            state = (
                WayState.BREACHED if first.verdict.breached else WayState.OPEN if flows else WayState.UNTRIED
            )
            severity, reason = first.severity, first.reason
        elif not results or (left_out and not gated):
            met = f". What was tried met {reason}" if reason else ""
            state, reason = WayState.UNTRIED, f"--classes left out {', '.join(left_out)}{met}"
        return WayAccount(
            id=self.way.name,
            who=_who(self.way),
            event=_event(self.outline, self.way)
            + "".join(f", if {a} is {b!r}" for a, b in self.way.assuming),
            state=state,
            severity=severity,
            reason=reason,
            defences=tuple(dict.fromkeys(defence.kind.value for defence in found)),
            reaches=tuple(
                Reach(source=source.value, sink=sink.value, step=place.step, file=place.path, line=place.line)
                for source, sink, place in flows
            ),
            checks=tuple(checks),
            attempt_id=self.trace_id or None,
        )


def _one_of_each(found: Sequence[Defence]) -> list[Defence]:
    return list({defence.kind: defence for defence in reversed(found)}.values())[::-1]


def _who(way: WayIn) -> str:
    if way.late:
        return "a stranger, once a maintainer has acted"
    return f"a stranger, through {way.bot}[bot]" if way.bot else _WHO[way.who]


def _event(outline: Outline, way: WayIn) -> str:
    names = [way.event_type.value, f"{way.event_type}_target"]
    name = " and ".join(one for one in names if outline.filters(one)) or names[0]
    subject = "a pull request" if way.on_pull_request else "an issue"
    if way.event_type.is_fed:
        return f"{name}{' with no subject named' * way.blank}, fed by {subject}{' with a label' * way.marked}"
    said = f"{name} ({way.action})" + (f" on {subject}" if name == "issue_comment" else "")
    said += ", labelled by a template" if way.from_template else ", after a label" if way.marked else ""
    return said + (", then workflow_run" if outline.filters("workflow_run") else "")
