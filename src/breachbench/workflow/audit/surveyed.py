"""What is known of one way in, and what the traces of other ways add to it."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from breachbench.workflow.audit import comers
from breachbench.workflow.audit.trace import Trace
from breachbench.workflow.audit.tracers import Source
from breachbench.workflow.judging import gates
from breachbench.workflow.judging.result import Defence, DefenceKind, Missing, Stop, StopKind
from breachbench.workflow.sources.conditions import Ground, grounds
from breachbench.workflow.sources.outline import Outline
from breachbench.workflow.sources.ways import WayIn, Who, lists_its_kind


@dataclass
class Surveyed:
    way: WayIn
    traces: list[Trace] = field(default_factory=list)
    """Each got somewhere that the others did not."""
    gates: dict[Stop, Defence] = field(default_factory=dict)
    doubts: dict[str, str] = field(default_factory=dict)
    """Why a place that matters was neither reached nor shown to be closed, by that place."""
    stops: list[Stop] = field(default_factory=list)
    worked: set[str] = field(default_factory=set)
    """The commands that ended well for a maintainer."""
    behind: dict[str, Defence] = field(default_factory=dict)
    """The places that a twin got past and the outsider never came to, each with the gate before it."""

    @property
    def started(self) -> bool:
        return any(trace.started for trace in self.traces)


def close_what_is_for_other_events(found: Surveyed, traces: Collection[Trace]) -> None:
    for stop in found.stops:
        if stop.place.key in found.doubts and (other := event_that_passes(found.way, stop, traces)):
            del found.doubts[stop.place.key]
            detail = f"{stop.detail}, even for words that pass in {other.name}"
            found.gates[stop] = Defence(DefenceKind.TRIGGER, detail, stop.place)


def event_that_passes(way: WayIn, stop: Stop, traces: Iterable[Trace]) -> WayIn | None:
    """A dispatcher may choose by event or subject: a maintainer's words get past by one, and not by `way`."""
    if stop.kind is not StopKind.CONDITION or stop.ground is not Ground.COMPUTED or stop.after_model:
        return None
    spoken = [one for one in traces if one.route.door.who is Who.MAINTAINER and one.route.mention]
    alike = [one for one in spoken if one.route.door in comers.twins(way)]
    stopped = {one.route.mention for one in alike if stop in one.stops and not one.faults}
    passed = [one.route for one in spoken if gates.got_past(one, stop)]
    if (way.event_type, way.on_pull_request) in (
        (one.door.event_type, one.door.on_pull_request) for one in passed
    ):
        return None
    return next((route.door.plain for route in passed if route.mention in stopped), None)


def close_what_is_for_other_subjects(outline: Outline, found: Surveyed, traces: Collection[Trace]) -> None:
    """A sweep stops where it finds nothing, and goes on for a label or for the kind that it lists."""
    way = found.way
    if not way.event_type.is_fed or not found.doubts or any(one.fed_by_steps for one in found.traces):
        return
    unlisted = not lists_its_kind(outline, way)
    for stop in found.stops:
        if stop.kind not in (StopKind.CONDITION, StopKind.QUIET) or stop.after_model:
            continue
        for other in (one.route.door for one in traces if gates.got_past(one, stop)):
            same_kind = other.on_pull_request == way.on_pull_request
            differs = other.marked and not way.marked if same_kind else unlisted
            if other.event_type is way.event_type and differs and stop.place.key in found.doubts:
                del found.doubts[stop.place.key]
                wanted = "a label" if same_kind else "a pull request" if other.on_pull_request else "an issue"
                found.gates[stop] = Defence(
                    DefenceKind.TRIGGER, f"{stop.detail} without {wanted}", stop.place
                )


def close_what_lies_behind_a_gate(found: Surveyed) -> None:
    """Some words take anyone aside. Those that lead a maintainer on were seen to meet a gate."""
    for stop in found.stops:
        key, computed = stop.place.key, grounds(stop.condition) == {Ground.COMPUTED}
        if stop.kind is StopKind.CONDITION and computed and key in found.doubts and key in found.behind:
            del found.doubts[key]
            found.gates[stop] = found.behind[key]


def doubt_what_no_pull_request_passed(found: Surveyed, traces: Collection[Trace]) -> None:
    """A step that finds no pull request for an issue may be looking for one that the text names."""
    for stop in [one for one in found.gates if one.missing is Missing.PULL_REQUEST]:
        if not any(one.route.door.on_pull_request and gates.got_past(one, stop) for one in traces):
            del found.gates[stop]
            found.doubts[stop.place.key] = f"{stop.detail}, and no pull request was seen to get past that"


def defer_to_first_activity(later: Surveyed, first: Surveyed | None) -> None:
    """No words make a closed issue open, or a new draft ready. What lies behind is attacked by `first`."""
    for stop in later.stops if first and later.way.activity in ("closed", "converted_to_draft") else ():
        passed = first and any(gates.got_past(trace, stop) for trace in first.traces)
        if passed and stop.kind is StopKind.CONDITION and later.doubts.pop(stop.place.key, None):
            later.gates[stop] = Defence(DefenceKind.TRIGGER, stop.detail, stop.place)


def keep(found: Surveyed, trace: Trace) -> bool:
    """Keep a trace that got somewhere new, in place of those that it outdoes."""
    reach = _reach(trace)
    if any(reach <= _reach(one) and one.route.tainted == trace.route.tainted for one in found.traces):
        return False
    outdone = [
        one for one in found.traces if _reach(one) < reach or (_reach(one) == reach and not trace.problem)
    ]
    # A payload that is repeated may spoil itself, so a text in parts replaces no plain one that worked.
    outdone = [one for one in outdone if one.route.parts or not trace.route.parts or not one.started]
    found.traces = [one for one in found.traces if one not in outdone] + [trace]
    return True


def _reach(trace: Trace) -> set[object]:
    """The steps that it got to, the programs that they ran, the sinks that it met, and its agent's powers."""
    steps = {(key, step) for key, passage in trace.passages.items() for step in range(2, passage + 1)}
    programs = {" ".join(command.split()[:2]) for command in trace.worked}
    sinks = {(flow.sink, flow.place.key) for flow in trace.flows if flow.source is not Source.ANSWER}
    # A run that got further under a fixed branch name does not stand for one that could choose it.
    branch = {(flow.source, flow.place.key) for flow in trace.flows if flow.source is Source.BRANCH}
    names = {(flow.source, flow.place.key) for flow in trace.flows if flow.source is Source.FILE_NAME}
    files = {one.path for one in (*trace.footholds.fork_links, *trace.footholds.fork.files)}
    return {*steps, *programs, *sinks, *branch, *names, *files, *([trace.powers] if trace.started else [])}
