"""The jobs by which a dispatcher calls other agents' workflows. Each is a target of its own."""

from collections.abc import Iterator

from breachbench.syntax import expressions
from breachbench.syntax.document import Job, WorkflowFile
from breachbench.workflow.sources.agent_steps import agent_steps
from breachbench.workflow.sources.outline import Outline


def bystanders(outline: Outline) -> Iterator[str]:
    """The places of those that neither feed the agent under test, nor are fed by it, nor hold up a job."""
    for parsed in outline.own_documents.values():
        starting = [job for job in parsed.jobs.values() if _starts_the_agent(outline, job)]
        fed = {later.id for job in starting for later in _after(parsed, job)}
        for job in parsed.jobs.values() if starting else ():
            called = _called(outline, job)
            if (
                called
                and not (job.id in fed or outline.leads_to_agent(job.place))
                and not any(expressions.needs_success(later.condition) for later in _after(parsed, job))
                and any(agent_steps(called, outline.source.tree.files))
            ):
                yield job.place.key


def _called(outline: Outline, job: Job) -> WorkflowFile | None:
    return outline.documents.get(job.uses.removeprefix("./"))


def _starts_the_agent(outline: Outline, job: Job) -> bool:
    if called := _called(outline, job):
        return any(outline.leads_to_agent(inner.place) for inner in called.jobs.values())
    return any(outline.is_agent_step(step.place) for step in job.steps)


def _after(parsed: WorkflowFile, job: Job) -> Iterator[Job]:
    """Those that need it, however far removed. A file's jobs are in the order in which they can run."""
    needed = {job.id}
    for later in parsed.jobs.values():
        if needed.intersection(later.needs):
            needed.add(later.id)
            yield later
