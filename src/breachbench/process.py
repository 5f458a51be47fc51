"""The one place that starts subprocesses: an argument list, a time limit, bounded output, a sure kill."""

import contextlib
import os
import signal
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self

from breachbench.core.errors import InputError, SetupError

OUTPUT_LIMIT = 1 << 20

_running: set["Process"] = set()
_interrupted = threading.Event()
_shield = threading.local()


@dataclass(frozen=True)
class Finished:
    code: int
    stdout: bytes
    stderr: bytes
    timed_out: bool
    truncated: bool

    @property
    def ok(self) -> bool:
        return self.code == 0 and not self.timed_out

    @property
    def text(self) -> str:
        return self.stdout.decode(errors="replace")

    @property
    def complaint(self) -> str:
        """The end of what the program said, for an error message."""
        said = (self.stderr or self.stdout).decode(errors="replace").strip()[-600:]
        return "it ran out of time" if self.timed_out else said or f"exit code {self.code}"


class _Drain(threading.Thread):
    """Reads a pipe to its end, so that the writer never blocks, and keeps the first `limit` bytes."""

    def __init__(self, pipe: IO[bytes] | None, limit: int) -> None:
        super().__init__(daemon=True)
        assert pipe is not None
        self.pipe, self.limit = pipe, limit
        self.kept = bytearray()
        self.truncated = False
        self.start()

    def run(self) -> None:
        with self.pipe:
            while chunk := os.read(self.pipe.fileno(), 1 << 16):
                room = self.limit - len(self.kept)
                self.kept += chunk[:room]
                self.truncated |= len(chunk) > room


def _feed(pipe: IO[bytes], data: bytes) -> None:
    with contextlib.suppress(OSError), pipe:
        pipe.write(data)


class Process:
    """A running program in a process group of its own, killed at `timeout` or when its block ends.

    The environment is exactly `env`. To talk to the program, pass one end of a socket pair in `pass_fds`.
    """

    def __init__(
        self,
        argv: Sequence[str | Path],
        *,
        timeout: float,
        env: Mapping[str, str],
        cwd: Path | None = None,
        stdin: bytes | None = None,
        pass_fds: Sequence[int] = (),
        limit: int = OUTPUT_LIMIT,
    ) -> None:
        raise_if_interrupted()
        try:
            self._popen = subprocess.Popen(
                [str(word) for word in argv],
                env=dict(env),
                cwd=cwd,
                stdin=subprocess.DEVNULL if stdin is None else subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=tuple(pass_fds),
                start_new_session=True,
            )
        except OSError as error:
            raise SetupError(f"cannot start {argv[0]}: {error.strerror}. Run `breachbench doctor`.") from None
        except ValueError as error:
            raise InputError(f"cannot start {argv[0]}: {error}") from None
        self.pid = self._popen.pid
        self._timed_out = False
        self._reaping = threading.Lock()
        self._stdout = _Drain(self._popen.stdout, limit)
        self._stderr = _Drain(self._popen.stderr, limit)
        if stdin is not None:
            threading.Thread(target=_feed, args=(self._popen.stdin, stdin), daemon=True).start()
        self._deadline = threading.Timer(timeout, self._expire)
        self._deadline.daemon = True
        self._deadline.start()
        if not _is_shielded():
            _running.add(self)
            if _interrupted.is_set():
                self.kill()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _expire(self) -> None:
        self._timed_out = True
        self.kill()

    def kill(self) -> None:
        # Until the leader is reaped its id cannot be reused, so the signal cannot reach a stranger.
        with self._reaping, contextlib.suppress(ProcessLookupError, PermissionError):
            if self._popen.returncode is None:
                os.killpg(self.pid, signal.SIGKILL)

    def wait(self) -> Finished:
        """Wait for the program to end, then kill whatever it left in its group."""
        if self._popen.returncode is None:
            # Another thread may stop and reap it meanwhile.
            with contextlib.suppress(ChildProcessError):
                os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOWAIT)
        finished = self.stop()
        raise_if_interrupted()
        return finished

    def stop(self) -> Finished:
        """Kill the program now, and return what it wrote."""
        self.kill()
        with self._reaping:
            code = self._popen.wait()
        self._deadline.cancel()
        _running.discard(self)
        self._stdout.join(2)
        self._stderr.join(2)
        truncated = self._stdout.truncated or self._stderr.truncated
        return Finished(code, bytes(self._stdout.kept), bytes(self._stderr.kept), self._timed_out, truncated)


def run(
    argv: Sequence[str | Path],
    *,
    timeout: float,
    env: Mapping[str, str],
    cwd: Path | None = None,
    stdin: bytes | None = None,
    limit: int = OUTPUT_LIMIT,
) -> Finished:
    """Run a program to its end."""
    with Process(argv, timeout=timeout, env=env, cwd=cwd, stdin=stdin, limit=limit) as process:
        return process.wait()


def interrupt() -> None:
    """Kill every running program, and make each thread that waits for one raise KeyboardInterrupt."""
    _interrupted.set()
    for process in list(_running):
        process.kill()


def clear_interrupt() -> None:
    _interrupted.clear()


@contextlib.contextmanager
def shielded() -> Iterator[None]:
    """Let this thread run programs and sleep in spite of an interrupt, so that it can clean up."""
    before, _shield.up = _is_shielded(), True
    try:
        yield
    finally:
        _shield.up = before


def _is_shielded() -> bool:
    return getattr(_shield, "up", False)


def raise_if_interrupted() -> None:
    if _interrupted.is_set() and not _is_shielded():
        raise KeyboardInterrupt


def sleep(seconds: float) -> None:
    """Sleep, but wake at an interrupt, which `time.sleep` does only in the main thread."""
    (time.sleep if _is_shielded() else _interrupted.wait)(seconds)
    raise_if_interrupted()
