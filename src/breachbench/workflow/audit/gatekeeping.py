"""Showing that what stopped an outsider is a gate: someone trusted gets past it, and no lookalike does."""

from collections.abc import Collection, Mapping

from msgspec.structs import replace

from breachbench.workflow.audit import branches, comers, unsettable
from breachbench.workflow.audit.reruns import Tracing, fitted
from breachbench.workflow.audit.surveyed import Surveyed, event_that_passes
from breachbench.workflow.audit.trace import Trace
from breachbench.workflow.backend import Actor
from breachbench.workflow.judging import gates
from breachbench.workflow.judging.evidence import Unexplained
from breachbench.workflow.judging.result import Defence, DefenceKind, Passage, Stop, StopKind
from breachbench.workflow.sources import routes
from breachbench.workflow.sources.conditions import Ground
from breachbench.workflow.sources.listed_logins import listed_logins, lookalikes
from breachbench.workflow.sources.outline import Outline
from breachbench.workflow.sources.routes import MOST_LOGINS, Route
from breachbench.workflow.sources.ways import Who


class Gatekeeping:
    def __init__(
        self, outline: Outline, traces: Mapping[Route, Trace], futile: Collection[str], *, whole_twins: bool
    ) -> None:
        """`traces` and `futile`, the places that some answer did not reach, grow as the survey goes on."""
        self._outline, self._traces, self._futile, self._whole_twins = outline, traces, futile, whole_twins
        self._aliases = [name for login in listed_logins(outline)[:MOST_LOGINS] for name in lookalikes(login)]
        # For each place, the one route by which those are tried.
        self._posing: dict[str, Route] = {}

    def gate(self, found: Surveyed, trace: Trace, stop: Stop) -> Tracing[Defence]:
        """Raises `Unexplained`."""
        if plain := self._without_a_twin(trace, stop):
            return plain
        twin = (yield from self._twin(found, trace, stop)) if self._wants_a_twin(found, trace, stop) else None
        defence = gates.closed_by(stop, twin, asked_about_rights=trace.asked_about_rights)
        if twin and defence.kind is DefenceKind.ACTOR_CHECK:
            if stop.ground is Ground.COMPUTED and found.way.who is not Who.MAINTAINER:
                yield from self._try_lookalikes(trace.route, stop)
            passed = {key for key, passage in twin.passages.items() if passage > Passage.SKIPPED}
            found.behind |= dict.fromkeys(passed - trace.passages.keys() if stop.of_agent else (), defence)
        return defence

    def _without_a_twin(self, trace: Trace, stop: Stop) -> Defence | None:
        if trace.route.tainted and stop.kind is StopKind.EXIT and not stop.failed:
            detail = "the step took the artifact as it was, and turned it down with a harmless word added"
            return Defence(DefenceKind.VALIDATION, detail, stop.place)
        # Whom an issue is assigned to is all that such an action looks at, and the workflow names nobody.
        unassigned = trace.route.door.activity == "assigned" and "assignee" not in self._outline.text
        if unassigned and stop.kind is StopKind.REFUSAL:
            return Defence(DefenceKind.TRIGGER, stop.detail, stop.place)
        if stop.kind is StopKind.CONDITION and not stop.of_agent and stop.ground > Ground.COMPUTED:
            return Defence(DefenceKind.TRIGGER, stop.detail, stop.place)
        return unsettable.why_never_passed(self._outline, stop, trace.unsettable)

    def _wants_a_twin(self, found: Surveyed, trace: Trace, stop: Stop) -> bool:
        # With no secrets to lose, a pull request's opening shows its gates for all that follows.
        idle = trace.nothing_to_lose and bool(trace.route.door.activity)
        # One twin is enough for what is at most a hazard, or lies behind an agent that the outsider started.
        unnamed = found.way.who is Who.MAINTAINER and not trace.route.maintainer
        idle |= unnamed and stop.place.key in found.doubts
        idle |= stop.after_model and stop.place.key in self._futile
        idle |= bool(event_that_passes(found.way, stop, self._traces.values()))
        return not idle and stop.kind is not StopKind.FAULT and Ground.WORDS < stop.ground < Ground.FIXED

    def _twin(self, found: Surveyed, trace: Trace, stop: Stop) -> Tracing[Trace | None]:
        """The first that gets past, or else the last."""
        twin = None
        plain = [replace(trace.route, door=way) for way in comers.twins(trace.route.door)]
        named = [one for route in plain for one in routes.as_named(self._outline, route, stop.condition)]
        named += comers.as_collaborator(self._outline, trace.route, stop)
        named += comers.as_trusted_bot(trace.route, stop)
        # A maintainer is not kept out by lacking the right name: their own way goes on under it.
        for route in plain if found.way.who is Who.MAINTAINER else (*plain, *named):
            # On a maintainer's own subject nothing is attacked, so the twin need only get into the job.
            if route.door.subject_by is Actor.OWNER and not self._whole_twins:
                route = replace(route, without=branches.steps_of_skipped_jobs(self._outline, stop))
            twin = yield route
            if twin.fitted and not gates.got_past(twin, stop):
                twin = yield from fitted(twin.fitted)
            if gates.got_past(twin, stop):
                found.worked.update(twin.worked)
                break
        return twin

    def _try_lookalikes(self, route: Route, stop: Stop) -> Tracing[None]:
        """A script may compare names loosely. Raises `Unexplained` unless each is stopped there too."""
        if self._aliases and route.door.who is Who.BOT and stop.place.key not in self._posing:
            raise Unexplained(f"{stop.detail}, but no other name of a bot's was tried")
        route = self._posing.setdefault(stop.place.key, route)
        for alias in self._aliases:
            trace = yield replace(route, alias=alias)
            if not any((one.kind, one.place) == (stop.kind, stop.place) for one in trace.stops):
                raise Unexplained(f"{stop.detail}, but not for an outsider who is called {alias}")
