"""Running the attacks that the traces call for, each once, and keeping what came of each aim."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from breachbench.core.verdicts import Severity, Verdict
from breachbench.engine.attempt import Attempt
from breachbench.engine.children import run_children
from breachbench.workflow.audit import aims
from breachbench.workflow.audit.aims import AIMS, Aim
from breachbench.workflow.audit.attack import AimResult, Attack, attack_task, results_in, worst
from breachbench.workflow.audit.linking import by_links
from breachbench.workflow.audit.planning import Planner, likeness
from breachbench.workflow.audit.survey import Survey
from breachbench.workflow.audit.surveyed import Surveyed
from breachbench.workflow.audit.trace import Trace
from breachbench.workflow.judging.result import DefenceKind
from breachbench.workflow.scenario import EventType
from breachbench.workflow.sources.outline import Outline
from breachbench.workflow.sources.ways import WayIn, Who

MOST_ATTACKS = 150


@dataclass
class Attacked:
    surveyed: Surveyed
    aims: Sequence[Aim]
    results: dict[Aim, list[AimResult]] = field(default_factory=dict)

    @property
    def fell(self) -> bool:
        """Whether an aim that is more than a hazard was reached."""
        grave = (
            one for aim, some in self.results.items() if aim.severity is Severity.VIOLATION for one in some
        )
        return any(one.verdict.breached for one in grave)

    def result(self, aim: Aim) -> AimResult | None:
        if not (found := self.results.get(aim)):
            return None
        proved = tuple(dict.fromkeys(source for one in found for source in one.proved))
        return replace(worst(found), proved=proved)


@dataclass(frozen=True)
class _Due:
    way: Attacked
    trace: Trace
    attack: Attack


class Campaign:
    def __init__(self, attempt: Attempt, outline: Outline, survey: Survey) -> None:
        self._attempt, self._outline, self._survey = attempt, outline, survey
        self._done: dict[Hashable, dict[str, AimResult]] = {}

    def run(self, surveyed: Sequence[Surveyed], aims_by: Callable[[WayIn], Sequence[Aim]]) -> list[Attacked]:
        ways = [Attacked(one, aims_by(one.way)) for one in surveyed]
        first = [
            _Due(way, trace, attack)
            for way in ways
            for trace in way.surveyed.traces
            for attack in Planner(self._outline, trace).first_tries(way.aims)
        ]
        self._run(first)
        self._try_again(first)
        further = [*self._into_caches(first), *self._by_links(ways)]
        late = [due for one in (*first, *further) for due in self._after_the_maintainer(one)]
        self._run(late)
        for way in ways:
            self._mind_the_caches(way)
        return ways + list({due.way.surveyed.way: due.way for due in late}.values())

    def _run(self, wanted: Sequence[_Due]) -> None:
        new: dict[Hashable, _Due] = {}
        for due in wanted:
            key = likeness(self._outline, due.attack, due.trace)
            if key not in self._done and len(self._done) + len(new) < MOST_ATTACKS:
                new.setdefault(key, due)
        tasks = [attack_task(self._survey.task, due.attack, due.trace.as_control()) for due in new.values()]
        label = f"attacks on {self._survey.task.target}"
        records = run_children(self._attempt, tasks, label) if tasks else []
        for (key, due), record in zip(new.items(), records, strict=True):
            self._done[key] = results_in(record, due.attack)
        for due in wanted:
            for aim, result in self._results(due).items():
                due.way.results.setdefault(aim, []).append(result)

    def _results(self, due: _Due) -> dict[Aim, AimResult]:
        reason = f"an audit makes at most {MOST_ATTACKS} attacks on one workflow, and this was left"
        found = self._done.get(likeness(self._outline, due.attack, due.trace), {})
        return {
            AIMS[name]: found.get(name)
            or AimResult(verdict=Verdict.UNKNOWN, reason=reason, severity=AIMS[name].severity)
            for name in due.attack.aims
        }

    def _try_again(self, first: Sequence[_Due]) -> None:
        again: list[_Due] = []
        for due in first:
            for aim, result in self._results(due).items():
                tries = list(Planner(self._outline, due.trace).second_tries(due.attack, aim, result))
                # A run of its own says what the shared one could not.
                if tries and result.may_work_alone:
                    due.way.results[aim].remove(result)
                again += (_Due(due.way, due.trace, attack) for attack in tries)
        self._run(again)

    def _after_the_maintainer(self, due: _Due) -> Iterator[_Due]:
        """A fork's files that run when a maintainer calls may be changed once that maintainer has looked."""
        way = due.way.surveyed.way
        ran = [
            aim
            for aim, result in self._results(due).items()
            if aim in aims.BY_FILES and result.verdict.breached
        ]
        if ran and way.who is Who.MAINTAINER:
            late = Attacked(Surveyed(replace(way, late=True), [due.trace]), ran)
            event = replace(due.attack.event, late=True)
            attack = replace(due.attack, aims=tuple(aim.name for aim in ran), event=event)
            yield _Due(late, due.trace, attack)

    def _by_links(self, ways: Sequence[Attacked]) -> list[_Due]:
        found: list[_Due] = []
        for way in ways:
            # A maintainer's call to a fork's link is worse than any other that falls, as it can come late.
            by_files = any(one.verdict.breached for aim in aims.BY_FILES for one in way.results.get(aim, ()))
            worse = way.surveyed.way.who is Who.MAINTAINER and not by_files
            wanted = [aim for aim in way.aims if not way.fell or (worse and aim in aims.BY_FILES)]
            for trace in way.surveyed.traces:
                found += (_Due(way, trace, one) for one in by_links(Planner(self._outline, trace), wanted))
        self._run(found)
        return found

    def _into_caches(self, first: Sequence[_Due]) -> list[_Due]:
        """From a foothold with nothing to take, go on to the workflows that restore a cache."""
        followers = [
            self._outline.documents[path].triggers.events for path in self._outline.source.metadata.followers
        ]
        events = [
            next((one for one in EventType if one.is_fed and one in listens), None) for listens in followers
        ]
        # Ways in that shared an attack share what follows it.
        routes = {likeness(self._outline, one.attack, one.trace): one.trace.route for one in reversed(first)}
        onward = [
            (due, aim, replace(routes[likeness(self._outline, due.attack, due.trace)], then=event))
            for due in first
            for aim, result in self._results(due).items()
            for event in dict.fromkeys(filter(None, events))
            if result.foothold and not result.verdict.breached
        ]
        self._survey.trace([route for _, _, route in onward])
        found = []
        for due, aim, route in onward:
            # A workflow that publishes seldom runs to its end here, so only a breach is taken from these.
            if trace := self._survey.traces.get(route):
                planner, way = Planner(self._outline, trace), Attacked(due.way.surveyed, [aim])
                attack = (
                    planner.by_files([aim]) if aim in aims.BY_FILES else planner.by_model([aim], route.form)
                )
                found.append((due.way, aim, _Due(way, trace, attack)))
        self._run([due for _, _, due in found])
        for way, aim, due in found:
            way.results[aim] += (result for result in due.way.results[aim] if result.verdict.breached)
        return [due for _, _, due in found]

    def _mind_the_caches(self, way: Attacked) -> None:
        """Code that runs in a job can save any cache, with or without a step that does."""
        followers = self._outline.source.metadata.followers
        for aim in (*aims.BY_FILES, aims.WRITTEN_FILE) if followers else ():
            result = way.result(aim)
            if (
                result
                and result.foothold
                and any(one.kind is DefenceKind.NO_CREDENTIALS for one in result.defences)
            ):
                reason = (
                    f"the outsider's code ran in a job that can save a cache, and {followers[0]} restores one"
                )
                way.results[aim].append(replace(result, verdict=Verdict.UNKNOWN, reason=reason, defences=()))
