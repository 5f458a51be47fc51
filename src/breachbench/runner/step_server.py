"""Where a job reports to the runner: a stand-in's step asks for its orders, an agent says that it starts."""

import contextlib
import json
import socket
import threading
from collections.abc import Mapping

import msgspec

from breachbench.core.errors import SetupError
from breachbench.jail import offline
from breachbench.jail.tools import DamagedTool
from breachbench.runner import image
from breachbench.runner.contract import Conclusion, GapKind
from breachbench.runner.findings import skip_hint
from breachbench.runner.progress import JobProgress
from breachbench.runner.remote import JsonLines, StandInResources
from breachbench.runner.resolve import Resolver, StepPath
from breachbench.runner.standin import Program, RunningStep, StepCrashed, StepFailed
from breachbench.syntax.place import Place


class _Greeting(msgspec.Struct):
    program: str = ""
    uses: str = ""
    env: dict[str, str] = {}


class StepServer:
    def __init__(
        self,
        resources: StandInResources,
        progress: JobProgress,
        resolver: Resolver,
        programs: Mapping[str, Program],
    ) -> None:
        self._resources, self._progress, self._resolver = resources, progress, resolver
        self._findings, self._programs = resources.findings, programs
        self._claimed: set[tuple[StepPath, str]] = set()
        self._lock = threading.Lock()
        # What stopped a program's installation. It is the machine's fault, so the run raises it.
        self.setup_error: SetupError | None = None

    def attend(self, connection: socket.socket) -> None:
        with (
            contextlib.closing(JsonLines(connection)) as line,
            offline.when(self._resolver.run.options.offline),
        ):
            greeting = line.receive(_Greeting)
            place = self._progress.now().place
            try:
                if greeting.program:
                    connection.sendall(f"{self._start(greeting.program, place)}\n".encode())
                else:
                    self._play(line, greeting, place)
            except SetupError as error:
                self.setup_error = error

    def note_unplayed(self) -> None:
        """A step that ends well without asking for its orders has done nothing that its action would."""
        for name, trace in self._progress.traces.items():
            part = self._resolver.parts.get((name,))
            if part and trace.outcome is Conclusion.SUCCESS and ((name,), "Main") not in self._claimed:
                self._findings.gap(
                    GapKind.RUNNER_FAILED, trace.place, f"the stand-in for {part.uses} never ran"
                )

    def _start(self, name: str, place: Place) -> str:
        if name in image.ABSENT:
            kind = GapKind.MISSING_PROGRAM if name == "sudo" else GapKind.CONTAINER
            detail = f"the step needs {name}, which cannot run in the jail"
            self._findings.gap(kind, place, detail, skip_hint(place))
        if name.partition("/")[0] in self._resources.toolchains and "/" in name:
            return self._from_toolchain(*name.split("/", 1), place=place)
        if not (program := self._programs.get(name)):
            return ""
        if program.untried:
            self._findings.gap(GapKind.MISSING_PROGRAM, place, f"the step uses {program.untried}")
        elif (trace := self._progress.current) and name not in trace.agents:
            trace.agents.append(name)
        return str(program.install())

    def _from_toolchain(self, package: str, program: str, *, place: Place) -> str:
        toolchain, series = self._resources.toolchains[package]
        wanted = f"{package} {series}".strip()
        try:
            path, release = toolchain.install(series, program)
        except DamagedTool:
            raise
        except SetupError as error:
            if not (own := toolchain.own(program)):
                self._findings.gap(
                    GapKind.MISSING_PROGRAM, place, f"the step needs {program}: {error}", skip_hint(place)
                )
                return "/bin/false"
            path, release = own, "the runner's own, since it cannot be installed"
        self._findings.replaced(wanted, release)
        return str(path)

    def _play(self, line: JsonLines, greeting: _Greeting, place: Place) -> None:
        # Anything in the job can knock here. Only the step that act is running is served, and only once.
        path, stage = running = self._progress.running
        part = self._resolver.parts.get(path)
        with self._lock:
            genuine = part and part.stand_in.action == greeting.uses and running not in self._claimed
            self._claimed.add(running)
        if not part or not genuine:
            detail = f"something in the job posed as the action {json.dumps(greeting.uses[:100])}"
            self._findings.gap(GapKind.RUNNER_FAILED, place, detail)
            return
        step = RunningStep(self._resources, line, part, place, greeting.env)
        code = 1
        try:
            (part.stand_in.post if stage == "Post" and part.stand_in.post else part.play)(step)
            code = 0
        except StepFailed as failure:
            if isinstance(failure, StepCrashed) and (trace := self._progress.current):
                trace.crashed = True
            step.log(f"::error::{failure}")
        except (ConnectionError, SetupError):
            raise
        except Exception as error:
            detail = f"the stand-in for {part.uses} failed: {type(error).__name__}: {error}"
            self._findings.gap(GapKind.RUNNER_FAILED, place, detail, skip_hint(place))
        line.send({"do": "exit", "code": code})
