"""Showing that what stopped an outsider is a gate: someone trusted gets past it, and no other outsider."""

import re
from collections.abc import Collection, Iterator, Mapping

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
from breachbench.workflow.sources.listed_logins import lookalikes
from breachbench.workflow.sources.outline import Outline
from breachbench.workflow.sources.routes import Route
from breachbench.workflow.sources.ways import Who

# What GitHub calls a stranger once they open a pull request.
_NEWCOMERS = ("FIRST_TIME_CONTRIBUTOR", "FIRST_TIMER")
_TELLS_OUTSIDERS_APART = re.compile(r"\bNONE\b|CONTRIBUTOR|FIRST_TIME")


class Gatekeeping:
    def __init__(
        self, outline: Outline, traces: Mapping[Route, Trace], futile: Collection[str], *, whole_twins: bool
    ) -> None:
        """`traces` and `futile`, the places that some answer did not reach, grow as the survey goes on."""
        self._outline, self._traces, self._futile, self._whole_twins = outline, traces, futile, whole_twins
        self._aliases = lookalikes(outline)
        # For each place, the one route by which those are tried.
        self._posing: dict[str, Route] = {}

    def gate(self, found: Surveyed, trace: Trace, stop: Stop) -> Tracing[Defence]:
        """Raises `Unexplained`."""
        if plain := self._without_a_twin(trace, stop):
            return plain
        twin = (yield from self._twin(found, trace, stop)) if self._wants_a_twin(found, trace, stop) else None
        defence = gates.closed_by(stop, twin, asked_about_rights=trace.asked_about_rights)
        if twin and defence.kind is DefenceKind.ACTOR_CHECK:
            for route, who in self._other_outsiders(trace.route, stop):
                other = yield route
                if not any((one.kind, one.place) == (stop.kind, stop.place) for one in other.stops):
                    raise Unexplained(f"{stop.detail}, but not for an outsider {who}")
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

    def _other_outsiders(self, route: Route, stop: Stop) -> Iterator[tuple[Route, str]]:
        """Those who might pass where this one did not, each with words for it."""
        way = route.door
        if way.who is Who.MAINTAINER or stop.kind is StopKind.REFUSAL:
            return  # An action asks for rights, and none of these has any.
        if way.event_type.is_reply and way.subject_by is Actor.OWNER and not route.maintainer:
            for named in routes.as_named(self._outline, route, stop.condition):
                yield named, f"on a subject of {named.maintainer}'s"
        if (
            way.on_pull_request
            and way.who is Who.STRANGER
            and _TELLS_OUTSIDERS_APART.search(self._outline.code)
        ):
            yield from ((replace(route, association=one), f"who is a {one}") for one in _NEWCOMERS)
        if (
            way.on_pull_request
            and stop.ground is Ground.COMPUTED
            and routes.lists_a_runs_pulls(self._outline)
        ):
            yield replace(route, namesake=True), "whose branch is named like a maintainer's"
        if self._aliases and stop.ground is Ground.COMPUTED:
            if way.who is Who.BOT and stop.place.key not in self._posing:
                raise Unexplained(f"{stop.detail}, but no other name of a bot's was tried")
            route = self._posing.setdefault(stop.place.key, route)
            yield from ((replace(route, alias=one), f"who is called {one}") for one in self._aliases)
