"""Running an attempt's children: each once, whether fresh, resumed or reused."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed

from breachbench import process
from breachbench.core.attempts import Status
from breachbench.core.errors import BreachbenchError
from breachbench.core.ids import new_id
from breachbench.engine import reuse
from breachbench.engine.attempt import Attempt
from breachbench.engine.lifecycle import carry_on, execute
from breachbench.engine.registry import kind_of
from breachbench.engine.session import Session
from breachbench.engine.task import Job, Task
from breachbench.records.layout import inside
from breachbench.records.reader import Record, read_record


class ThreadExecutor:
    """Attempts spend their time in other processes, so threads are enough."""

    def run(self, jobs: Sequence[Job], session: Session) -> Iterator[Job]:
        with ThreadPoolExecutor(session.jobs) as pool:
            futures = {pool.submit(self._run_one, job, session): job for job in jobs}
            try:
                for future in as_completed(futures):
                    future.result()
                    yield futures[future]
            except BaseException:
                process.interrupt()
                pool.shutdown(cancel_futures=True)
                raise

    @staticmethod
    def _run_one(job: Job, session: Session) -> None:
        execute(job, session)


def run_children(parent: Attempt, tasks: Sequence[Task], label: str) -> list[Record]:
    """A record for each task, in order. A child that failed has a record too."""
    if len({task.key for task in tasks}) < len(tasks):
        raise BreachbenchError("two children of one attempt have the same name")
    session = parent.session
    advance = session.progress.start(label, len(tasks))
    records: dict[str, Record] = {}

    def finish(task: Task, record: Record) -> None:
        reused = record.manifest.spec.parent_attempt_id != parent.id
        parent.record.event(
            "child", key=task.key, attempt_id=record.attempt_id, digest=record.digest, reused=reused
        )
        records[task.key] = record
        advance()

    def plan(task: Task) -> Job:
        # Journalled first, so that a resume finds a child that ended just before its parent was killed.
        job = Job(task, new_id(), parent.id)
        parent.record.event("child", key=task.key, attempt_id=job.attempt_id, digest=None, reused=False)
        return job

    jobs = []
    for task in tasks:
        earlier = _earlier(parent, task)
        if earlier is not None and earlier.status is Status.COMPLETED:
            finish(task, earlier)
        elif kind_of(task).parent:
            finish(task, carry_on(earlier, session) if earlier else execute(plan(task), session))
        elif task.reusable and session.reuse and (same := reuse.recall(task, session.runs_dir)):
            finish(task, same)
        else:
            jobs.append(plan(task))
    for job in (session.executor or ThreadExecutor()).run(jobs, session):
        record = read_record(session.runs_dir / job.attempt_id)
        reuse.remember(record)
        finish(job.task, record)
    return [records[task.key] for task in tasks]


def _earlier(parent: Attempt, task: Task) -> Record | None:
    if task.key not in parent.earlier_children:
        return None
    folder = parent.session.runs_dir / inside(parent.earlier_children[task.key]).name
    record = read_record(folder) if folder.is_dir() else None
    return None if record is None or record.status is Status.UNREADABLE else record
