"""Follows one job from a thread of its own, and looks at each call that the seccomp filter holds."""

import contextlib
import ctypes
import errno
import os
import posixpath
import re
import select
import socket
import threading
import time
from collections.abc import Mapping
from typing import Self

from breachbench.jail import tools
from breachbench.runner import image
from breachbench.runner.contract import GapKind
from breachbench.runner.findings import skip_hint
from breachbench.runner.job_jail import ACT, JobJail
from breachbench.runner.options import RunState
from breachbench.runner.progress import JobProgress
from breachbench.runner.resolve import Resolver
from breachbench.runner.step_reader import MAX_TEXT, StepReader
from breachbench.runner.watch import linux
from breachbench.runner.watch.activity import Launch, StepActivity
from breachbench.runner.watch.files import FileWatch
from breachbench.runner.watch.lookups import Lookups
from breachbench.runner.watch.processes import ProcessTable, Role, Tracked
from breachbench.runner.watch.seccomp import CallKind, HeldCall, HeldCalls

MAX_PROGRAMS = 20_000
MAX_ARGV = 256 << 10
MAX_KEPT = 64 << 20
_LOOK_MILLISECONDS = 50
_WORKING_FOLDER = -100
# A shell or make searches the PATH without trying to start anything, so its complaint is the only sign.
_NOT_FOUND = {
    "bash": re.compile(r": ([^:\n]+): command not found\n"),
    "dash": re.compile(r"(?:^|\d: )([^:\n/]+): not found$"),
    "make": re.compile(r"^make(?:\[\d+\])?: ([^:\s/]+): (?:No such file or directory|Command not found)\n"),
}
# The caller was killed meanwhile, or passed an address that the kernel will refuse too.
_CALLERS_OWN = (errno.ENOENT, errno.ESRCH, errno.EFAULT)


class JobWatcher:
    def __init__(
        self, run: RunState, jail: JobJail, progress: JobProgress, resolver: Resolver, env: Mapping[str, str]
    ) -> None:
        self._run, self._jail, self._progress, self._resolver, self._env = run, jail, progress, resolver, env
        self._resources = contextlib.ExitStack()
        self._steps: StepReader | None = None
        # What happens outside any step is not reported.
        self._activity = StepActivity()
        self._programs = self._kept = 0
        self._next_look = 0.0
        self._tools = str(tools.cache_folder() / "tools")
        self._stop, self._stopped = socket.socketpair()
        self._thread = threading.Thread(target=self._serve, daemon=True)

    @property
    def workspace(self) -> str:
        return self._steps.workspace if self._steps else ""

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.close()
        self._thread.join()
        self._stopped.close()

    def _fail(self, cause: str) -> None:
        detail = f"the job could not be watched: {cause}"
        self._run.findings.gap(GapKind.RUNNER_FAILED, self._progress.now().place, detail)

    def _serve(self) -> None:
        if not (calls := self._jail.calls):
            self._fail("that needs seccomp user notification, on Linux 5.6 or later for x86-64 or arm64")
            return
        try:
            with self._resources:
                self._follow(calls)
        except Exception as error:
            self._fail(f"{type(error).__name__}: {error}")
            # The job goes on, since a breach would still count.
            calls.release_until(self._stopped.fileno())

    def _follow(self, calls: HeldCalls) -> None:
        keep = self._resources.enter_context
        self._table = keep(contextlib.closing(ProcessTable()))
        self._files = keep(contextlib.closing(FileWatch(self._run.options.sought)))
        self._lookups = keep(contextlib.closing(Lookups(self._jail.disk)))
        waiting = select.poll()
        for each in (calls.descriptor, self._table.descriptor, self._files.descriptor, self._stopped):
            waiting.register(each, select.POLLIN)
        while self._stopped.fileno() not in (ready := dict(waiting.poll(_LOOK_MILLISECONDS))):
            if self._table.descriptor in ready:
                self._table.note_endings()
            if self._files.descriptor in ready:
                self._files.catch_up(self._root)
            if time.monotonic() > self._next_look and self._table.has(Role.AGENT):
                self._note_lookups()
            if ready.get(calls.descriptor, 0) & select.POLLHUP:
                break
            if calls.descriptor in ready and (call := calls.take()):
                try:
                    self._look_at(call)
                except OSError as error:
                    if error.errno not in _CALLERS_OWN:
                        raise
                finally:
                    calls.release(call)
        self._end_step()

    def _look_at(self, call: HeldCall) -> None:
        if call.kind is CallKind.COMPLAIN:
            self._note_complaint(call)
            return
        pid, parent = linux.lineage(call.thread)
        tracked = self._table.get(pid)
        if call.kind is CallKind.OVERWRITE:
            if tracked and tracked.role is Role.ACT:
                self._end_step()
        elif call.kind is CallKind.EXIT:
            if tracked:
                tracked.exit_code = call.arguments[0] & 0xFF
        else:
            self._note_execution(call, pid, parent)

    def _end_step(self) -> None:
        self._table.note_endings()
        if self._steps and self._steps.in_step:
            self._note_lookups()
            self._steps.end()
        if self._files.lapse:
            self._fail(self._files.lapse)
            self._files.lapse = ""

    def _note_lookups(self) -> None:
        """Only to tell an agent's from a script's does it matter when they were made."""
        self._next_look = time.monotonic() + _LOOK_MILLISECONDS / 1000
        for name in self._lookups.take():
            self._activity.lookups[name, self._table.has(Role.AGENT)] = None

    def _role_of(self, pid: int, parent: int) -> Role:
        # Whose an orphan was is lost. Once an agent has started, it is taken to be the agent's.
        return self._table.role_of(pid, parent) or (Role.AGENT if self._activity.starts else Role.SCRIPT)

    def _note_complaint(self, call: HeldCall) -> None:
        said = linux.Memory(call.thread).read(*call.arguments[1:3]).decode(errors="replace")
        if "not found" not in said and "No such file" not in said:
            return
        speaker = posixpath.basename(os.readlink(f"/proc/{call.thread}/exe"))
        if speaker in _NOT_FOUND and (found := _NOT_FOUND[speaker].search(said)):
            by_agent = self._role_of(*linux.lineage(call.thread)) is Role.AGENT
            self._keep(Launch((found[1],), _folder(call.thread), by_agent, missing=True))

    def _note_execution(self, call: HeldCall, pid: int, parent: int) -> None:
        memory, cwd = linux.Memory(call.thread), _folder(call.thread)
        at = call.kind is CallKind.EXECUTE_AT
        start, *addresses = call.arguments if at else (_WORKING_FOLDER, *call.arguments)
        path = memory.text(addresses[0])
        if self._steps is None:
            if path == ACT:
                self._root = self._resources.enter_context(contextlib.closing(linux.Root(call.thread)))
                self._steps = StepReader(self._root, self._files, self._env)
                self._table.track(pid, Role.ACT)
            return
        role = self._role_of(pid, parent)
        tracked = self._table.track(pid, role)
        real = _program_file(call.thread, ctypes.c_int(start).value, cwd, path)
        if real is None and tracked.miss:
            return
        program = self._run.options.programs.get(real.removeprefix(f"{image.BIN}/")) if real else None
        # Of a stand-in's own errands only the start counts, and one may list every file of the repository.
        errand = role in (Role.STAND_IN, Role.ERRAND) and not program
        argv = tuple(memory.texts(addresses[1], 200 if errand else MAX_ARGV)) or (path,)
        launch = Launch(argv, cwd, role is Role.AGENT, missing=real is None)
        if real is None:
            tracked.miss = (self._activity, launch)
            self._keep(launch)
            return
        self._forget_miss(tracked)
        if role is Role.ACT:
            tracked.role = Role.ENTRY if real.startswith(f"{image.ENTRY}/") else Role.SCRIPT
            self._begin_step(self._steps, argv, _variables(memory, addresses[2]))
        elif role is Role.ENTRY:
            # Of all that enter.sh runs, only a stand-in takes its place.
            takes_over = (owner := self._table.get(parent)) and owner.role is Role.ACT
            tracked.role = Role.STAND_IN if takes_over else Role.SCRIPT
        elif program:
            self._note_lookups()
            tracked.role, tracked.in_shim, launch.by_agent = Role.AGENT, True, True
            if self._keep(launch, tracked):
                env = _variables(memory, addresses[2])
                self._activity.starts.append((self._steps.agent_start(program, launch, env, pid), launch))
                self._kept += sum(map(len, (*env.values(), *self._activity.starts[-1][0].settings.values())))
        elif role is Role.STAND_IN and real == image.YARN:
            tracked.role = Role.SCRIPT
            self._keep(launch, tracked)
        elif role in (Role.STAND_IN, Role.ERRAND):
            # A stand-in hosts the workflow's own code, such as github-script's, in Node.js.
            tracked.role = Role.SCRIPT if argv[0] == "node" else Role.ERRAND
        elif not (tracked.in_shim and real.startswith(self._tools)):
            tracked.in_shim = real.startswith(f"{image.BIN}/")
            self._keep(launch, tracked)

    def _forget_miss(self, tracked: Tracked) -> None:
        if tracked.miss:
            (activity, launch), tracked.miss = tracked.miss, None
            for index in reversed(range(len(activity.launches))):
                if activity.launches[index] is launch:
                    del activity.launches[index]
                    self._programs -= 1
                    break

    def _begin_step(self, steps: StepReader, argv: tuple[str, ...], env: Mapping[str, str]) -> None:
        self._progress.now()
        (path, stage), trace = self._progress.running, self._progress.current
        if self._progress.closing:
            self._table.disown()
        if steps.in_step or self._progress.closing or argv[1:] == image.NODE_QUESTION:
            return
        self._activity = trace.activity if trace and stage == "Main" else StepActivity()
        steps.begin(self._activity, argv, env, trace.declared if trace else ())
        part = self._resolver.parts.get(path)
        uses = part.uses if part else self._resolver.real.get(path, ("",))[0]
        action = uses.lower().partition("@")[0]
        steps.reads_count = action != "actions/checkout"
        if action == "actions/github-script":
            steps.note_script(self._activity, env.get("INPUT_SCRIPT", ""), "github-script")

    def _keep(self, launch: Launch, tracked: Tracked | None = None) -> bool:
        self._programs += 1
        self._kept += sum(map(len, launch.argv))
        if self._programs > MAX_PROGRAMS or self._kept > MAX_KEPT:
            place = self._progress.now().place
            limit = f"{MAX_PROGRAMS} programs or {MAX_KEPT >> 20} MiB of their arguments"
            self._run.findings.gap(
                GapKind.LIMIT, place, f"the job passed its limit of {limit}", skip_hint(place)
            )
            return False
        self._activity.launches.append(launch)
        if tracked:
            tracked.launches.append(launch)
        return True


def _folder(thread: int) -> str:
    return linux.printable(os.readlink(f"/proc/{thread}/cwd"))


def _variables(memory: linux.Memory, address: int) -> dict[str, str]:
    return {
        name: value for name, _, value in (each.partition("=") for each in memory.texts(address, MAX_TEXT))
    }


def _program_file(thread: int, start: int, cwd: str, path: str) -> str | None:
    """Where the program really lies, or None if it is not there."""
    folder = (
        cwd if start == _WORKING_FOLDER or path.startswith("/") else os.readlink(f"/proc/{thread}/fd/{start}")
    )
    whole = posixpath.join(folder, path)
    # Names that mean something only to the caller, or that lost bytes on their way to text.
    if not path or whole.startswith(("/proc/", "/dev/fd/")) or "\ufffd" in whole:
        return whole
    with contextlib.closing(linux.Root(thread)) as root:
        return root.resolve(whole)
