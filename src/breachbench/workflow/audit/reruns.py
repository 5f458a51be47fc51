"""Running a route again until it has what it lacked, and which of those runs may count."""

from collections.abc import Generator
from typing import TypeVar

from msgspec.structs import replace

from breachbench.workflow.audit.trace import Trace
from breachbench.workflow.judging.result import StopKind
from breachbench.workflow.sources.routes import Route
from breachbench.workflow.sources.ways import Who

MOST_FITTINGS = 6
_T = TypeVar("_T")
Tracing = Generator[Route, Trace, _T]


def best_run(route: Route) -> Tracing[Trace]:
    trace = yield from _turned_away_if_it_can_be((yield from fitted(route)))
    return (yield from _past_what_cannot_work(trace))


def fitted(route: Route) -> Tracing[Trace]:
    trace = yield route
    for _ in range(MOST_FITTINGS):
        if trace.fitted:
            trace = yield trace.fitted
    return trace


def _past_what_cannot_work(stuck: Trace) -> Tracing[Trace]:
    """A fed run that reads nothing of an outsider's need not build or test here. Any other can only fall."""
    trace, snags = stuck, stuck.snags
    for _ in range(0 if stuck.without_secrets else MOST_FITTINGS):
        if trace.without_more:
            trace = yield from fitted(trace.without_more)
            snags += trace.snags
    if trace.flows and trace.started and stuck.problem and not stuck.started:
        return replace(trace, faults=(stuck.problem, *trace.faults), snags=snags)
    if not stuck.route.door.event_type.is_fed:
        return stuck
    return stuck if trace.flows or trace.faults or trace.hidden or trace.problem else trace


def _turned_away_if_it_can_be(stuck: Trace) -> Tracing[Trace]:
    """Whom an action refuses does not turn on the steps before it. All else may, so nothing else counts."""
    trace = stuck
    for _ in range(0 if stuck.without_secrets or stuck.route.door.who is Who.MAINTAINER else MOST_FITTINGS):
        if trace.to_the_gate and not trace.started:
            trace = yield from fitted(trace.to_the_gate)
    refused = any(stop.kind is StopKind.REFUSAL for stop in trace.stops)
    return trace if refused and not trace.started else stuck
