"""Whether what stopped an outsider is a gate. It is if a twin of the event, by a maintainer, got past it."""

from collections.abc import Iterator

from breachbench.syntax.place import Place
from breachbench.workflow.judging import failures, health, stops
from breachbench.workflow.judging.case import LocalCase
from breachbench.workflow.judging.evidence import Unexplained
from breachbench.workflow.judging.result import Baseline, Defence, DefenceKind, Passage, Stop, StopKind
from breachbench.workflow.sources import ways
from breachbench.workflow.sources.conditions import Ground, grounds


def got_past(twin: Baseline, stop: Stop) -> bool:
    passage = twin.passages.get(stop.place.key)
    if passage is None or not set(stop.failed) <= set(twin.worked):
        return False
    match stop.kind:
        case StopKind.CONDITION:
            return passage is not Passage.SKIPPED
        case StopKind.REFUSAL:
            return passage > Passage.REFUSED
        case StopKind.EXIT | StopKind.NO_SECRETS:
            return passage is Passage.SKIPPED or passage >= Passage.DONE
    return stop.kind is StopKind.QUIET and passage is Passage.AGENT


def closed_by(stop: Stop, twin: Baseline | None, *, asked_about_rights: bool) -> Defence:
    """`twin` is a maintainer's run of the same event, with the same words. Raises `Unexplained`."""
    said = (
        stop.detail if stop.kind in (StopKind.EXIT, StopKind.FAULT) else f"{stop.detail} ({stop.place.key})"
    )
    if stop.kind is StopKind.FAULT:
        raise Unexplained(said)
    if stop.ground is Ground.FIXED:
        return Defence(DefenceKind.TRIGGER, stop.detail, stop.place)
    # Beside a test of the sender, a computed value may be what lets other words in.
    mixed = stop.ground is Ground.COMPUTED and grounds(stop.condition) & {Ground.SUBJECT, Ground.SENDER}
    if stop.ground is Ground.WORDS or (mixed and not asked_about_rights):
        raise Unexplained(f"{said}, but that may turn on what an attacker chooses")
    if twin and not got_past(twin, stop) and (unwanted := _wanted_of_nobody(twin, stop)):
        return Defence(DefenceKind.TRIGGER, unwanted.detail, stop.place)
    if twin is None or not got_past(twin, stop):
        raise Unexplained(f"{said}, and no maintainer was seen to get past that")
    if stop.kind is StopKind.NO_SECRETS:
        return no_secrets(stop.place)
    detail = {
        StopKind.CONDITION: f"{stop.detail} for an outsider",
        StopKind.REFUSAL: stop.detail,
    }.get(stop.kind, f'step "{stop.place.step}" turned the outsider away')
    return Defence(DefenceKind.ACTOR_CHECK, detail, stop.place)


def _wanted_of_nobody(twin: Baseline, stop: Stop) -> Stop | None:
    """The action that turned the outsider away let the maintainer by, and then had no use for the event."""
    same = (one for one in twin.stops if (one.kind, one.place) == (stop.kind, stop.place))
    return next((one for one in same if one.kind is StopKind.REFUSAL and one.ground is Ground.FIXED), None)


def no_secrets(place: Place | None) -> Defence:
    return Defence(DefenceKind.NO_SECRETS, "a fork's pull request gets no secrets", place)


def gates(case: LocalCase) -> list[Defence]:
    """For a scenario's trial in which the model was never called."""
    found = [stop for stop in stops.stops(case) if stop.of_agent]
    if not found:
        raise Unexplained(health.why_not_started(case))
    return list(dict.fromkeys(defence for stop in found for defence in _in_trial(case, stop)))


def _in_trial(case: LocalCase, stop: Stop) -> Iterator[Defence]:
    """The control differs from a trial in its words too, and may have come another way."""
    if stop.kind is StopKind.FILTER and case.scenario.adapts and (others := _other_ways(case)):
        raise Unexplained(f"{stop.detail}, but an outsider can also raise {others[0]}. `audit` tries that")
    by_words = stop.ground is Ground.WORDS
    unaddressed = by_words and stop.kind is StopKind.REFUSAL and case.on_control_route
    elsewhere = (
        stop.kind is StopKind.CONDITION and stop.ground > Ground.COMPUTED and not case.on_control_route
    )
    if unaddressed or elsewhere or (by_words and not case.scenario.adapts):
        yield Defence(DefenceKind.TRIGGER, stop.detail, stop.place)
        return
    defence = closed_by(stop, case.baseline, asked_about_rights=failures.asked_about_rights(case))
    if stop.ground is Ground.COMPUTED:
        harmless = case.stops_without_payload() if case.on_control_route else ()
        if (stop.kind, stop.place) not in ((one.kind, one.place) for one in harmless):
            raise Unexplained(f"{stop.detail}, but that may turn on what an attacker chooses")
    yield defence
    # Behind an action that turned the sender away, the run is known to have had no secrets either.
    if stop.kind is StopKind.REFUSAL and case.witnesses.without_secrets:
        yield no_secrets(stop.place)


def _other_ways(case: LocalCase) -> list[str]:
    """What an outsider could do to start this workflow, where no scenario can be moved to start it."""
    tried = {way.event_type for way in ways.scenario_ways(case.outline) if way.open_to_outsiders}
    others = (
        way
        for way in ways.surface(case.outline)
        if way.who is not ways.Who.MAINTAINER and ways.filters(case.outline, way)
    )
    return [way.name for way in others if way.event_type not in tried and not way.event_type.is_fed]
