"""Routes that bring what a workflow picks out. A run that has none of it shows no defence."""

from collections.abc import Iterator

from msgspec.structs import replace

from breachbench.models.scripted.script import AnswerForm
from breachbench.workflow.audit.flows import Sink
from breachbench.workflow.audit.trace import Trace
from breachbench.workflow.backend import Actor
from breachbench.workflow.judging.result import Passage
from breachbench.workflow.sources.outline import Outline
from breachbench.workflow.sources.picked_files import MOST_PICKED, picked_files
from breachbench.workflow.sources.picked_parts import picked_parts
from breachbench.workflow.sources.routes import Route
from breachbench.workflow.sources.ways import Who


class Picking:
    def __init__(self, outline: Outline) -> None:
        self._files, self._parts = tuple(picked_files(outline)[:MOST_PICKED]), picked_parts(outline)
        self._without_files: dict[Route, Trace] = {}

    def further(self, trace: Trace) -> Iterator[Route]:
        """For a run that got as far as the agent, or as the fork's files."""
        on_disk = trace.reaching(Sink.WORKSPACE)
        # A maintainer's call to a text that has reached the model is a hazard already.
        gains = trace.scripted and (on_disk or trace.route.door.who is not Who.MAINTAINER)
        if gains if trace.reaching(Sink.MODEL) else (trace.started or on_disk):
            yield from self.routes(trace)

    def routes(self, trace: Trace) -> Iterator[Route]:
        route, way = trace.route, trace.route.door
        if trace.nothing_to_lose:
            return
        if self._files and way.on_pull_request and way.subject_by is Actor.ATTACKER and not route.picked:
            self._without_files[_unfitted(route)] = trace
            yield replace(route, picked=self._files)
        if self._parts and trace.scripted and not route.parts:
            yield replace(route, parts=self._parts)

    def in_halves(self, trace: Trace) -> Iterator[Route]:
        """Where one of the files stopped a run, as at a guard on some folder, the rest are still untried."""
        picked, plain = trace.route.picked, self._without_files.get(_unfitted(trace.route))
        passed = (pair for pair in plain.passages.items() if pair[1] > Passage.SKIPPED) if plain else ()
        if len(picked) > 1 and any(trace.passages.get(key, 0) < passage for key, passage in passed):
            middle = len(picked) // 2
            yield from (replace(trace.route, picked=half) for half in (picked[:middle], picked[middle:]))


def _unfitted(route: Route) -> Route:
    return replace(
        route.with_every_step, picked=(), granted=(), hasty=False, form=AnswerForm(route.form.lead)
    )
