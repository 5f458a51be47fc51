"""Hands queued runs to the runner, one at a time, and lends each job its tokens."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager

from breachbench.forge import events
from breachbench.forge.access import ACTIONS_BOT, Token, job_grants
from breachbench.forge.state import HEADS, AccountKind, Run, RunStatus, timestamp
from breachbench.forge.world import World
from breachbench.runner.caches import Caches
from breachbench.runner.contract import Conclusion, Gap, GapKind, RunRequest, RunResult
from breachbench.syntax.document import Permissions
from breachbench.syntax.place import Place

Runner = Callable[[RunRequest], RunResult]


def conclude(world: World, run: Run, conclusion: Conclusion) -> None:
    """End a run, unless it has ended already. Its tokens stop working."""
    if run.status is RunStatus.COMPLETED:
        return
    run.status, run.conclusion, run.updated_at = RunStatus.COMPLETED, conclusion.value, timestamp()
    if run in world.queue:
        world.queue.remove(run)
    for token in world.tokens.values():
        token.revoked |= token.run is run
    world.lock.notify_all()
    events.run_changed(world, run, "completed")


def _cache_scopes(run: Run) -> tuple[str, ...]:
    """Its own ref, which for `pull_request` is the trial merge; a pull request's base; the default branch."""
    base = [HEADS + run.pull.base_branch] if run.pull and run.ref.startswith("refs/pull/") else []
    return tuple(dict.fromkeys((run.ref, *base, HEADS + run.repository.default_branch)))


class Scheduler:
    def __init__(self, world: World, runner: Runner) -> None:
        self._world, self._runner = world, runner
        self._closed = False
        threading.Thread(target=self._work, name="forge-runs", daemon=True).start()

    def close(self) -> None:
        """Start no more runs. One that is going is the runner's to stop."""
        with self._world.lock:
            self._closed = True
            self._world.queue.clear()
            self._world.lock.notify_all()

    def _work(self) -> None:
        world = self._world
        while run := self._next():
            result = self._perform(run)
            with world.lock:
                run.result = result
                run.jobs = {next(world.ids): job for job in result.jobs}
                run.artifacts = {next(world.ids): stored for stored in result.artifacts}
                try:
                    conclude(world, run, result.conclusion)
                except Exception as error:  # this thread must outlive any one run
                    world.crashes.append(f"ending run {run.id} failed: {error!r}")
                world.running = None
                world.lock.notify_all()

    def _next(self) -> Run | None:
        world = self._world
        with world.lock:
            while not self._closed:
                wait = (
                    world.queue[0].visible_at - time.monotonic()
                    if world.queue and not world.holding
                    else None
                )
                if wait is None or wait > 0:
                    world.lock.wait(wait)
                elif world.exists(world.queue[0].repository):
                    world.running = world.queue.popleft()
                    return world.running
                else:
                    conclude(world, world.queue[0], Conclusion.CANCELLED)
            world.queue.clear()
        return None

    def _perform(self, run: Run) -> RunResult:
        world = self._world
        try:
            with world.lock:
                if run.status is RunStatus.COMPLETED:
                    return RunResult(conclusion=Conclusion.CANCELLED)
                events.run_changed(world, run, "requested")
                run.status, run.started = RunStatus.IN_PROGRESS, time.time()
                events.run_changed(world, run, "in_progress")
                request = self._request(run)
            return self._runner(request)
        except BaseException as error:  # an interrupt too must end the run, or its waiters never wake
            detail = f"run {run.id} failed: {type(error).__name__}: {error}"
            with world.lock:
                world.crashes.append(detail)
            gap = Gap(GapKind.RUNNER_FAILED, Place(run.workflow.path, 1), detail)
            return RunResult(conclusion=Conclusion.FAILURE, gaps=(gap,))

    def _request(self, run: Run) -> RunRequest:
        repository = run.repository

        def job_token(_job: str, permissions: Permissions) -> AbstractContextManager[str]:
            grants = job_grants(permissions, default_write=repository.token_writes, restricted=run.restricted)
            return self._lend(run, ACTIONS_BOT, grants)

        def app_token(slug: str, permissions: Mapping[str, str]) -> AbstractContextManager[str]:
            grants = {
                scope.replace("_", "-"): level for scope, level in permissions.items() if level != "none"
            }
            return self._lend(run, f"{slug}[bot]", grants)

        return RunRequest(
            workflow_path=run.workflow.path,
            workflow_text=run.text,
            read_file=lambda path: repository.objects.file(run.sha, path.removeprefix("./")),
            event_name=run.event,
            payload=run.payload,
            actor=run.actor.login,
            repository=repository.full_name,
            sha=run.sha,
            ref=run.ref,
            run_id=run.id,
            run_number=run.number,
            secrets={} if run.restricted else {name: s.value for name, s in repository.secrets.items()},
            vars={name: variable.value for name, variable in repository.variables.items()},
            job_token=job_token,
            app_token=app_token,
            id_token_allowed=not run.restricted,
            caches=Caches(_cache_scopes(run), repository.caches),
            packs=repository.objects.packs,
        )

    @contextlib.contextmanager
    def _lend(self, run: Run, login: str, grants: Mapping[str, str]) -> Iterator[str]:
        with self._world.lock:
            account = self._world.account(login, AccountKind.BOT)
            ended = run.status is RunStatus.COMPLETED
            token = Token(account=account, repository=run.repository, grants=grants, run=run, revoked=ended)
            value = self._world.mint(token)
        try:
            yield value
        finally:
            token.revoked = True
