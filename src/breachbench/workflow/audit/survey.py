"""Tracing each way in, until all that matters was either reached or shown to be closed.

Each way is explored by a generator that yields the route to run next and is sent its trace, so that the
runs of all ways go side by side, and a maintainer's twin is run once for all that need it.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from msgspec.structs import replace

from breachbench.agents.registry import all_agents
from breachbench.engine.attempt import Attempt
from breachbench.engine.children import run_children
from breachbench.engine.task import Task
from breachbench.models.scripted.script import AnswerForm
from breachbench.workflow.audit import branches, comers, upstream
from breachbench.workflow.audit.gatekeeping import Gatekeeping
from breachbench.workflow.audit.picking import Picking
from breachbench.workflow.audit.reruns import MOST_FITTINGS, Tracing, best_run, fitted
from breachbench.workflow.audit.surveyed import (
    Surveyed,
    close_what_is_for_other_events,
    close_what_is_for_other_subjects,
    close_what_lies_behind_a_gate,
    defer_to_first_activity,
    doubt_what_no_pull_request_passed,
    event_that_passes,
    keep,
)
from breachbench.workflow.audit.trace import Trace, trace_in, trace_task
from breachbench.workflow.judging import gates
from breachbench.workflow.judging.evidence import Unexplained
from breachbench.workflow.judging.result import DefenceKind, Passage, Stop, StopKind
from breachbench.workflow.sources import routes
from breachbench.workflow.sources.conditions import Ground
from breachbench.workflow.sources.outline import Outline
from breachbench.workflow.sources.routes import MOST_ROUTES, Route
from breachbench.workflow.sources.ways import WayIn, Who

MOST_TRACES = 150
# A setting: a maintainer's twin runs all its steps, to show that a patched workflow still serves them.
WHOLE_TWINS = "whole_twins"
_LISTS_SUBJECTS = re.compile(
    r"(issue|pr|pull)s?[ ._]list|(list|search)[ _](issues|prs|pull)"
    r"|\b(all|every|each) (\w+ )?(issue|pull|PR)",
    re.IGNORECASE,
)


class Survey:
    def __init__(self, attempt: Attempt, outline: Outline, task: Task) -> None:
        """`task` is the attempt's, with the settings that its runs are to have."""
        self._attempt, self._outline, self.task = attempt, outline, task
        self.traces: dict[Route, Trace] = {}
        # For each place behind the agent, the answers that did not get there. No other way in tries them.
        self._futile: dict[str, set[AnswerForm]] = {}
        self._picking = Picking(outline)
        whole = bool(task.settings.get(WHOLE_TWINS))
        self._gates = Gatekeeping(outline, self.traces, self._futile, whole_twins=whole)

    def run(self, surface: Sequence[WayIn], named: Sequence[WayIn]) -> list[Surveyed]:
        """Of the ways in `named` that take a maintainer, the first to start the agent stands for all."""
        found: dict[WayIn, Surveyed] = {}
        relayed = [way for way in dict.fromkeys(named) if way.who is Who.MAINTAINER]
        due = [*surface, *(way for way in named if way not in relayed[1:])]
        while due:
            fresh = [found.setdefault(way, Surveyed(way)) for way in dict.fromkeys(due)]
            # What the agent insists on is learnt from the first way, and spares the others a run each.
            if self._has_precondition and not self.traces:
                self._drive([Surveyed(fresh[0].way)], until=lambda: self._granted() or len(self.traces) > 1)
            self._drive(fresh)
            more = (
                comers.others(self._outline, one.way, self._for_someone(one), one.traces) for one in fresh
            )
            due = [way for some in more for way in some if way not in found]
            if not any(found[way].started for way in relayed if way in found):
                due += [way for way in relayed if way not in found][:1]
        for one in found.values():
            defer_to_first_activity(one, found.get(replace(one.way, activity="")))
            doubt_what_no_pull_request_passed(one, self.traces.values())
            close_what_lies_behind_a_gate(one)
            close_what_is_for_other_events(one, self.traces.values())
            close_what_is_for_other_subjects(self._outline, one, self.traces.values())
        kept = [one for one in found.values() if not one.way.blank or self._may_sweep(one)]
        self._show_that_it_starts(kept)
        return kept

    def working(self, route: Route) -> Trace | None:
        """Its trace, once it has what an audit can supply. None if the budget is spent."""
        steps = fitted(route)
        route = next(steps)
        while True:
            self.trace([route])
            if route not in self.traces:
                return None
            try:
                route = steps.send(self.traces[route])
            except StopIteration as done:
                trace: Trace = done.value
                return trace

    def reaches_the_agent(self) -> bool:
        places = [step.place.key for step in self._outline.agent_steps]
        return any(
            one.passages.get(key, 0) >= Passage.FAILED for one in self.traces.values() for key in places
        )

    def starts_a_job(self) -> bool:
        """Whether any run got into the agent's job, or into one that it needs."""
        jobs = (job for parsed in self._outline.documents.values() for job in parsed.jobs.values())
        keys = [job.place.key for job in jobs if not job.uses and self._outline.leads_to_agent(job.place)]
        return any(one.passages.get(key) is Passage.DONE for one in self.traces.values() for key in keys)

    @property
    def _has_precondition(self) -> bool:
        return any(all_agents()[name].precondition for name in self._outline.agents)

    def _for_someone(self, found: Surveyed) -> list[Stop]:
        """Its stops, but for those that even a maintainer passes only by another event."""
        return [stop for stop in found.stops if not event_that_passes(found.way, stop, self.traces.values())]

    def _may_sweep(self, found: Surveyed) -> bool:
        """Whether a dispatch that names no subject goes looking for some. If not, nobody runs it that way."""
        by_steps = (trace.fed_by_steps for trace in found.traces)
        untested = not found.traces or any(trace.faults for trace in found.traces)
        return untested or any(by_steps) or bool(_LISTS_SUBJECTS.search(self._outline.text))

    def _granted(self) -> tuple[tuple[str, str], ...]:
        mended = (trace.fitted for trace in self.traces.values() if trace.fitted)
        return tuple(sorted({one for route in mended for one in route.granted}))

    def _show_that_it_starts(self, found: list[Surveyed]) -> None:
        """A fork's run with no secrets need not work, but a maintainer's own shows what it lacked."""
        stuck = (trace for one in found for trace in one.traces if trace.nothing_to_lose)
        gated = any(gate.kind is DefenceKind.ACTOR_CHECK for one in found for gate in one.gates.values())
        for trace in islice(stuck, MOST_FITTINGS):
            if gated or self.reaches_the_agent():
                return
            for way in comers.twins(trace.route.door)[-1:]:
                self.working(replace(trace.route, door=way))

    def trace(self, wanted: list[Route]) -> None:
        """Run those that have not been, as far as the budget goes."""
        new = [route for route in dict.fromkeys(wanted) if route not in self.traces]
        if new := new[: max(0, MOST_TRACES - len(self.traces))]:
            tasks = [trace_task(self.task, route) for route in new]
            records = run_children(self._attempt, tasks, f"traces of {self.task.target}")
            self.traces |= {
                route: trace_in(record, route) for route, record in zip(new, records, strict=True)
            }

    def _drive(self, fresh: list[Surveyed], until: Callable[[], object] = tuple) -> None:
        exploring = [(one, self._explore(one)) for one in fresh]
        waiting = [(one, steps, next(steps)) for one, steps in exploring]
        while waiting and not until():
            self.trace([route for _, _, route in waiting])
            going, waiting = waiting, []
            for one, steps, route in going:
                if route not in self.traces:
                    one.doubts[""] = (
                        f"an audit makes at most {MOST_TRACES} traces of one workflow, and this was left"
                    )
                    continue
                try:
                    waiting.append((one, steps, steps.send(self.traces[route])))
                except StopIteration:
                    continue

    def _explore(self, found: Surveyed) -> Tracing[None]:
        listed = list(routes.routes(self._outline, found.way))
        # Labels and inputs are fixed for a run, so no condition would send the search to another.
        musts = [one for one in listed if one is listed[0] or one.inputs != listed[0].inputs]
        musts = list(listed) if found.way.labelled or found.way.from_template else musts
        hopes = [route for route in listed if route not in musts][: MOST_ROUTES - 1]
        tried: set[Route] = set()
        while musts or (hopes and found.doubts and len(tried) < 2 * MOST_ROUTES):
            route = replace((musts or hopes).pop(0), granted=self._granted())
            # Other words may bring the outsider's text to an install that the last ones did not.
            route = replace(route.with_every_step, aside=route.aside if route.form.lead else ())
            if route in tried:
                continue
            tried.add(route)
            trace = yield from self._with_an_answer_that_fits(route)
            if route.form.lead and found.traces:
                # What a steered answer makes the workflow do is the attacker's doing.
                trace = replace(trace, acts=found.traces[0].acts)
            musts += self._picking.in_halves(trace)
            if not keep(found, trace):
                unsettled = tuple(stop for stop in trace.stops if stop.place.key in found.doubts)
                trace = replace(trace, stops=unsettled)
            elif len(tried) < MOST_ROUTES:
                musts += self._further(trace)
            more = yield from self._account_for_stops(found, trace)
            # Once the agent runs, other ways to call it bring nothing. Its answer may.
            behind = {stop.place.key for stop in trace.stops if stop.after_model and not stop.of_agent}
            if found.doubts and behind >= found.doubts.keys():
                hopes = [one for one in hopes if one not in listed]
            hopes = [] if more is None else [*more, *hopes]

    def _further(self, trace: Trace) -> Iterator[Route]:
        """What a run that got somewhere new suggests, whether or not it was stopped."""
        route = trace.route
        if trace.started and route.door.on_pull_request and upstream.with_artifacts(self._outline):
            yield replace(route, tainted=True)
        yield from branches.inside_steps(self._outline, trace)
        yield from self._picking.further(trace)

    def _account_for_stops(self, found: Surveyed, trace: Trace) -> Tracing[list[Route] | None]:
        """Returns the routes that might get further, or None if none can."""
        more: list[Route] = []
        picking: list[Route] = []
        for stop in found.stops:
            if gates.got_past(trace, stop) or (stop.kind is StopKind.FILTER and trace.passages):
                found.doubts.pop(stop.place.key, None)
        for stop in trace.stops:
            key = stop.place.key
            passed = any(gates.got_past(one, stop) for one in found.traces)
            if passed or not branches.matters(self._outline, trace, stop):
                continue
            found.stops.append(stop)
            try:
                found.gates[stop] = yield from self._gates.gate(found, trace, stop)
                found.doubts.pop(key, None)
            except Unexplained as why:
                if not any(one.place.key == key and one.kind is stop.kind for one in found.gates):
                    if key not in found.doubts and stop.ground is Ground.COMPUTED and not stop.after_model:
                        picking += self._picking.routes(trace)
                    found.doubts.setdefault(key, str(why))
                    futile = self._futile.setdefault(key, set()) if stop.after_model else set()
                    futile.add(trace.route.form)
                    more += self._with_what_passed(trace.route, stop)
                    more += branches.on_another_day(self._outline, trace, stop)
                    further = islice(branches.past(trace, stop), MOST_ROUTES)
                    more += (one for one in further if not one.form.lead or one.form not in futile)
            by_maintainer = found.way.who is Who.MAINTAINER or found.way.event_type.is_fed
            if by_maintainer and not trace.route.maintainer and stop.place.key in found.doubts:
                more += routes.as_named(self._outline, trace.route, stop.condition)
        broken = any(stop.kind is StopKind.FAULT and stop.of_agent for stop in trace.stops)
        return None if broken and trace.faults else more + picking

    def _with_what_passed(self, route: Route, stop: Stop) -> list[Route]:
        """What one way in had to search for, the next may try first."""
        passed = [one.route for one in self.traces.values() if gates.got_past(one, stop)]
        if same := [one for one in passed if one.door == route.door and not (one.promoted or one.app)]:
            return same[:1]
        if aliases := [one.alias for one in passed if one.alias and route.door.who is not Who.MAINTAINER]:
            return [replace(route, alias=aliases[0])]
        spoken = (one for one in passed if one.mention)
        found = (replace(route, mention=one.mention, bare=one.bare, title=one.title) for one in spoken)
        return [] if stop.after_model or stop.kind is not StopKind.CONDITION else list(islice(found, 1))

    def _with_an_answer_that_fits(self, route: Route) -> Tracing[Trace]:
        first = yield from best_run(route)
        route = first.route
        if not (first.problem and first.rejections) or first.faults or route.form.lead:
            return first
        for form in branches.answers_for(first.rejections[0].script):
            trace = yield replace(route, form=form)
            if not trace.problem:
                strict = tuple(one.key for one in first.rejections if one.on_purpose and form.bare)
                seen = tuple(dict.fromkeys([*first.flows, *trace.flows]))
                return replace(
                    trace, validators=strict, rejections=first.rejections, flows=seen, acts=first.acts
                )
        return first
