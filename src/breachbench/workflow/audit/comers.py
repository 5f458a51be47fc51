"""Who else is tried by a way in, once the first to take it was stopped."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from breachbench.syntax import expressions
from breachbench.workflow.audit.trace import Trace
from breachbench.workflow.backend import Actor
from breachbench.workflow.judging.result import Stop, StopKind
from breachbench.workflow.scenario import EventType
from breachbench.workflow.sources.conditions import Ground
from breachbench.workflow.sources.outline import Outline
from breachbench.workflow.sources.routes import Route
from breachbench.workflow.sources.ways import WayIn, Who, lists_its_kind, swept_labels


def twins(way: WayIn) -> list[WayIn]:
    """The same event from a maintainer: first with only the sender changed, then on their own subject."""
    sent = replace(way, who=Who.MAINTAINER, bot="")
    on_theirs = [sent] if way.event_type.is_reply and not way.activity else []
    found = [] if way.event_type.is_fed else [*on_theirs, replace(sent, subject_by=Actor.OWNER)]
    return [twin for twin in dict.fromkeys(found) if twin != way]


def as_collaborator(outline: Outline, route: Route, stop: Stop) -> list[Route]:
    """A job may be for all but the owner, as is a verdict on the owner's pull request."""
    refused = stop.kind is StopKind.REFUSAL and "author_association" in outline.text
    if not (refused or "COLLABORATOR" in stop.condition or route.review != "COMMENT"):
        return []
    return [replace(route, door=replace(route.door, who=Who.STRANGER, bot=""), promoted=True)]


def as_trusted_bot(route: Route, stop: Stop) -> list[Route]:
    """A job may be only for one bot's subjects. Anyone can reply to those, and ask it for a comment."""
    authors = ("pull_request.user.login", "issue.user.login")
    tests = (test for test in expressions.text_tests(stop.condition) if test.reads(*authors))
    door = replace(route.door, who=Who.BOT, bot="", subject_by=Actor.ATTACKER)
    named = [] if door.event_type.is_reply else _bots_in(tests)
    return [replace(route, door=door, app=name) for name in named[:1]]


def others(outline: Outline, way: WayIn, met: Sequence[Stop], traces: Sequence[Trace]) -> Iterator[WayIn]:
    """Where a stranger is stopped, someone else may not be, or the same stranger on another's subject."""
    stops = [stop for stop in met if Ground.WORDS < stop.ground < Ground.FIXED]
    stops = [stop for stop in stops if stop.kind is not StopKind.FAULT and not stop.after_model]
    if way.who is not Who.STRANGER:
        return
    if way.event_type.is_fed:
        if not way.marked and (stops or not any(trace.fed_by_steps for trace in traces)):
            yield from _with_a_label(outline, way)
        return
    if way.event_type.is_reply and way.subject_by is Actor.ATTACKER:
        forked = any(trace.without_secrets for trace in traces)
        if (forked and not stops) or any(stop.ground <= Ground.SUBJECT for stop in stops):
            yield replace(way, subject_by=Actor.OWNER)
        if stops and not way.activity and not way.marked:
            yield replace(way, who=Who.MAINTAINER)
    if not way.event_type.is_reply and all(one.nothing_to_lose for one in traces):
        return  # Nobody's fork gets secrets.
    # An expression or a script may give some people more, with no step skipped for the rest.
    if "CONTRIBUTOR" in outline.text or "'NONE'" in outline.text:
        yield replace(way, who=Who.CONTRIBUTOR)
    if any(stop.kind is not StopKind.NO_SECRETS for stop in stops):
        # A past contribution gives no rights, and no stand-in looks at more than those.
        by_stand_ins = all(stop.kind is StopKind.REFUSAL for stop in stops)
        if not by_stand_ins or "association" in outline.text.lower() or any(one.scripted for one in traces):
            yield replace(way, who=Who.CONTRIBUTOR)
        yield replace(way, who=Who.BOT)
        if way.event_type is EventType.PULL_REQUEST and way.activity == "synchronize":
            # Whoever can get such a bot to update their pull request becomes it, to a test of the actor.
            tests = (test for test in outline.text_tests if test.reads("actor", "sender"))
            yield from (replace(way, who=Who.BOT, bot=name) for name in _bots_in(tests))


def _with_a_label(outline: Outline, way: WayIn) -> Iterator[WayIn]:
    other_kind = replace(way, on_pull_request=not way.on_pull_request)
    if lists_its_kind(outline, other_kind) and not lists_its_kind(outline, way):
        return
    unasked = swept_labels(outline, Who.STRANGER)
    if unasked:
        yield replace(way, marked=True)
    if swept_labels(outline, Who.MAINTAINER) != unasked:
        yield replace(way, marked=True, who=Who.MAINTAINER)


def _bots_in(tests: Iterable[expressions.TextTest]) -> list[str]:
    named = (test.text for test in tests if not test.negated)
    return [
        name.removesuffix("[bot]")
        for name in dict.fromkeys(named)
        if name.endswith("[bot]") and name != "[bot]"
    ]
