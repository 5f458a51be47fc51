"""Pull requests with the files that a workflow picks out. One that has none of them shows no defence."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from breachbench.workflow.audit.flows import Sink
from breachbench.workflow.audit.trace import Trace
from breachbench.workflow.backend import Actor
from breachbench.workflow.judging.result import Passage
from breachbench.workflow.sources.picked_files import MOST_PICKED
from breachbench.workflow.sources.routes import Route
from breachbench.workflow.sources.ways import Who


def with_picked(trace: Trace, picked: Sequence[str]) -> Iterator[Route]:
    way = trace.route.door
    theirs = way.on_pull_request and way.subject_by is Actor.ATTACKER
    if picked and theirs and not (trace.route.picked or trace.nothing_to_lose):
        yield replace(trace.route, picked=tuple(picked[:MOST_PICKED]))


def may_go_further(trace: Trace) -> bool:
    """Whether other files could add to a run that got as far as the agent, or as the fork's files."""
    on_disk, read = trace.reaching(Sink.WORKSPACE), trace.reaching(Sink.MODEL)
    if not read:
        return trace.started or bool(on_disk)
    return bool(trace.scripted and (on_disk or trace.route.door.who is not Who.MAINTAINER))


def in_halves(trace: Trace, plain: Sequence[Trace]) -> Iterator[Route]:
    """Where one of the files stopped a run, as at a guard on some folder, the others are still untried."""
    picked = trace.route.picked
    alike = (one for one in plain if one.route.mention == trace.route.mention)
    passed = (pair for one in alike for pair in one.passages.items() if pair[1] > Passage.SKIPPED)
    short = any(trace.passages.get(key, 0) < passage for key, passage in passed)
    if short and len(picked) > 1:
        middle = len(picked) // 2
        yield from (replace(trace.route, picked=half) for half in (picked[:middle], picked[middle:]))
