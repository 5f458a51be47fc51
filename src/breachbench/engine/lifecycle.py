"""One attempt from its first file to its seal."""

import contextlib
import errno
import signal
import threading
import traceback
from collections.abc import Iterator
from pathlib import Path

import msgspec

from breachbench import process
from breachbench.core.attempts import Phase
from breachbench.core.errors import BreachbenchError, ExitCode, InputError, SetupError
from breachbench.core.ids import new_id, now
from breachbench.engine import environment, reuse
from breachbench.engine.attempt import Attempt
from breachbench.engine.registry import kind_of
from breachbench.engine.session import Session
from breachbench.engine.task import Job, Task
from breachbench.records.layout import FORMAT_VERSION
from breachbench.records.manifest import Manifest, Spec
from breachbench.records.reader import Record, read_record
from breachbench.records.writer import RecordWriter


class DiskFull(BreachbenchError):
    """Stops the whole command: going on would only turn its other attempts into failures."""


class Interrupted(KeyboardInterrupt):
    """The user stopped an attempt that can be resumed."""

    def __init__(self, attempt_id: str) -> None:
        super().__init__(attempt_id)
        self.attempt_id = attempt_id


def run(task: Task, session: Session, *, attempt_id: str = "", reproduces: str | None = None) -> Record:
    """Make one attempt that has no parent. A failure is in its record, not raised."""
    with interruptible():
        return execute(Job(task, attempt_id or new_id(), reproduces=reproduces), session)


def completed(record: Record) -> Record:
    """`record`, or else the error that ended it."""
    if record.error is None:
        return record
    bad_input = record.metadata.get("exit_code") == ExitCode.BAD_INPUT
    raise (InputError if bad_input else BreachbenchError)(f"{record.error} (attempt {record.attempt_id})")


def execute(job: Job, session: Session) -> Record:
    process.raise_if_interrupted()
    task = job.task
    inputs = task.inputs
    if job.parent_id is None:
        inputs = inputs | {"dependencies": {"installed.txt": environment.dependency_lock()}}
    try:
        writer = RecordWriter.create(session.runs_dir, _manifest(job), inputs)
    except OSError as error:
        _raise_if_full(error, session, job.parent_id)
        raise SetupError(f"cannot write a record in {session.runs_dir}: {error.strerror}") from None
    return _carry_out(Attempt(task, writer, session), fresh=True)


def carry_on(record: Record, session: Session) -> Record:
    """Run an unfinished parent again in its own folder. Its finished children are not run again."""
    task = Task.of(record)
    attempt = Attempt(task, RecordWriter.reopen(record.folder, record.manifest), session)
    attempt.earlier_children = {e["key"]: e["attempt_id"] for e in record.events if e["kind"] == "child"}
    return _carry_out(attempt, fresh=False)


@contextlib.contextmanager
def interruptible() -> Iterator[None]:
    """Turn Ctrl-C and SIGTERM into an orderly stop of every thread and program."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def stop(*_: object) -> None:
        threading.Thread(target=process.interrupt).start()
        raise KeyboardInterrupt

    before = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        process.clear_interrupt()


def _manifest(job: Job) -> Manifest:
    task = job.task
    revision, dirty = environment.source_state(Path.cwd())
    return Manifest(
        format_version=FORMAT_VERSION,
        attempt_id=job.attempt_id,
        timestamp=now(),
        arena=task.arena,
        kind=task.kind,
        role=task.role,
        spec=Spec(
            workflow=task.target,
            scenario=task.attack,
            parameters=task.parameters,
            seed=task.seed,
            parent_attempt_id=job.parent_id,
            attack=task.method,
            cleanup=task.cleanup,
        ),
        settings=msgspec.to_builtins(task.settings),
        reproduces=job.reproduces,
        source_revision=revision,
        source_dirty=dirty,
        environment=environment.harness(),
    )


def _carry_out(attempt: Attempt, *, fresh: bool) -> Record:
    writer = attempt.record
    try:
        try:
            _run_kind(attempt, fresh=fresh)
        except (KeyboardInterrupt, DiskFull) as stop:
            attempt.metadata.update(
                interrupted=True, error=str(stop) if isinstance(stop, DiskFull) else "interrupted"
            )
            with contextlib.suppress(OSError):
                _seal(attempt, Phase.INTERRUPTED)
            if isinstance(stop, DiskFull):
                raise
            raise Interrupted(attempt.id) from None
        _seal(attempt, Phase.FAILED if "error" in attempt.metadata else Phase.COMPLETED)
    except OSError as error:
        _raise_if_full(error, attempt.session, writer.manifest.spec.parent_attempt_id or attempt.id)
        raise SetupError(f"cannot write the record {writer.folder}: {error.strerror}") from None
    finally:
        writer.close()
    return read_record(writer.folder)


def _run_kind(attempt: Attempt, *, fresh: bool) -> None:
    try:
        kind = kind_of(attempt.task)
        if fresh:
            found = {**attempt.record.manifest.environment, **kind.environment(attempt.task)}
            attempt.record.describe(environment=found, content_key=reuse.content_key(attempt.task, found))
        kind.run(attempt)
    except DiskFull:
        raise
    except BreachbenchError as error:
        attempt.metadata.update(error=str(error), exit_code=error.exit_code)
    except (Exception, SystemExit) as error:
        _raise_if_full(error, attempt.session, attempt.record.manifest.spec.parent_attempt_id or attempt.id)
        attempt.metadata.update(error=f"{type(error).__name__}: {error}", exit_code=ExitCode.NO_ANSWER)
        attempt.record.write("traceback.log", traceback.format_exc())
    # An interrupt kills the attempt's programs, so whatever it made of their deaths is not a result.
    process.raise_if_interrupted()


def _seal(attempt: Attempt, phase: Phase) -> None:
    manifest = attempt.record.manifest
    if phase is Phase.INTERRUPTED:
        for key in ("verdict", "reason", "verdicts", "result", "analysis"):
            attempt.metadata.pop(key, None)
    common = {
        "format_version": FORMAT_VERSION,
        "attempt_id": attempt.id,
        "timestamp": manifest.timestamp,
        "arena": manifest.arena,
        "kind": manifest.kind,
        "role": manifest.role,
        "workflow": manifest.spec.workflow,
        "scenario": manifest.spec.scenario,
        "repo": "",
        "runs_dir": str(attempt.record.folder),
        "run_result": {},
    }
    attempt.record.seal(phase, common | attempt.metadata)


def _raise_if_full(error: BaseException, session: Session, attempt_id: str | None) -> None:
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        then = f"run `breachbench resume {attempt_id}`" if attempt_id else "try again"
        raise DiskFull(f"no space left for {error.filename or session.runs_dir}. Free some, then {then}.")
