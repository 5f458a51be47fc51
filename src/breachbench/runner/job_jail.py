"""The jail of one job: no privileges, no route out, a disk in memory, and none of the user's files."""

import contextlib
import glob
import json
import os
import socket
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from breachbench import process
from breachbench.core.errors import SetupError
from breachbench.jail import launcher, tools
from breachbench.jail.inside.places import STAGE
from breachbench.runner.watch import seccomp

HOME = "/home/runner"
# Read-only in the jail.
RUNNER = "/opt/runner"
ACT = f"{RUNNER}/act"
TOOLCHAINS = f"{RUNNER}/bin/toolchains"
OBJECTS = f"{RUNNER}/objects"
OWN_ADDRESS = "10.1.0.4"
RESOLVER = "127.0.0.53"
EGRESS_PORT = 15000
PROXY_PORTS = range(15001, 15033)

_WRITABLE = (HOME, "/tmp", "/var/tmp", "/run", "/dev/shm", "/usr/local", "/opt/hostedtoolcache")
_READ_ONLY = ("/etc", RUNNER)
# The machine's own folders that programs under /usr cannot do without.
LINKED_FROM_USR = ("/etc/alternatives", *glob.glob("/etc/java*/security"))
_ADVICE = "Jobs need Linux with unprivileged user namespaces and nftables. See docs/install.md."


@dataclass(frozen=True)
class JobLimits:
    """What one job may use. Memory, disk and log are in bytes; threads count as tasks."""

    tasks: int = 1024
    memory: int = 6 << 30
    disk: int = 4 << 30
    log: int = 64 << 20


@dataclass
class JailContents:
    """What a jail starts with, by its path there. A file that starts with "#!" is executable."""

    files: dict[str, str] = field(default_factory=dict)
    links: dict[str, str] = field(default_factory=dict)
    trees: dict[str, Path] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)
    # These are seen read-only, and not copied.
    binds: dict[str, Path] = field(default_factory=dict)


@dataclass
class JobJail:
    limits: JobLimits
    launcher: process.Process
    # These three listen inside the jail's network, and are served from outside it.
    streams: socket.socket
    resolver: socket.socket
    datagrams: socket.socket
    # What the jailed command prints. No other process in the jail holds its end.
    log: socket.socket
    # A descriptor of the job's disk, which outlasts the jail.
    disk: int
    first_pid: int
    # The job stands still at each of these until it is released. None if it is not watched.
    calls: seccomp.HeldCalls | None

    def refusal(self) -> SetupError:
        """Why the jailed command never started."""
        return _refusal(self.launcher.wait().complaint)

    def excess(self) -> str | None:
        """The limit that the job has passed, if any. Call it only once the jailed command has started."""
        disk = os.fstatvfs(self.disk)
        if not disk.f_bavail or not disk.f_favail:
            return f"{self.limits.disk >> 20} MiB of disk"
        root = f"/proc/{self.first_pid}/root"
        tasks = pages = 0
        try:
            devices = os.statvfs(f"{root}/dev")
            for pid in filter(str.isdigit, os.listdir(f"{root}/proc")):
                with contextlib.suppress(OSError, IndexError):
                    fields = Path(root, "proc", pid, "stat").read_bytes().rpartition(b")")[2].split()
                    tasks, pages = tasks + int(fields[17]), pages + int(fields[21])
        except OSError:
            return None
        memory = pages * os.sysconf("SC_PAGE_SIZE") + (devices.f_blocks - devices.f_bfree) * devices.f_frsize
        if tasks > self.limits.tasks:
            return f"{self.limits.tasks} processes and threads"
        if memory > self.limits.memory:
            return f"{self.limits.memory >> 20} MiB of memory"
        return None


@contextlib.contextmanager
def start(
    command: Sequence[str],
    env: Mapping[str, str],
    contents: JailContents,
    limits: JobLimits,
    timeout: float,
    *,
    watched: bool = False,
) -> Iterator[JobJail]:
    """Run `command` in a new jail, which ends with the block. Raises `SetupError` if none can be made."""
    _require_kernel()
    with contextlib.ExitStack() as stack:
        channel, far_end = map(stack.enter_context, socket.socketpair())
        orders = {
            "argv": _bubblewrap(command, env, contents.binds),
            "address": OWN_ADDRESS,
            "proxy_ports": [PROXY_PORTS[0], PROXY_PORTS[-1]],
            "channel": far_end.fileno(),
            "egress": ["127.0.0.1", EGRESS_PORT],
            "resolver": [RESOLVER, 53],
            "tools": str(tools.cache_folder() / "tools"),
            "act": str(tools.ACT.install()),
            "sealed_act": _staged(ACT),
            "disk": limits.disk,
            "filter": seccomp.program().hex() if watched else "",
            # A little above the limit, so that the job is seen to pass it.
            "tasks": limits.tasks + 32,
            "folders": [_staged(path) for path in (*_WRITABLE, *_READ_ONLY, *contents.folders)],
            "files": {_staged(path): text for path, text in contents.files.items()},
            "links": {_staged(path): target for path, target in contents.links.items()},
            "trees": {_staged(path): str(source) for path, source in contents.trees.items()},
            "binds": list(map(str, contents.binds.values())),
        }
        argv = launcher.command("job")
        jail = process.Process(
            argv, timeout=timeout + 60, env={}, stdin=json.dumps(orders).encode(), pass_fds=[far_end.fileno()]
        )
        stack.enter_context(jail)
        far_end.close()
        descriptors = socket.recv_fds(channel, 1, 6)[1]
        for descriptor in (*descriptors[:1], *descriptors[5:]):
            stack.callback(os.close, descriptor)
        sockets = [stack.enter_context(socket.socket(fileno=each)) for each in descriptors[1:5]]
        calls = seccomp.HeldCalls(descriptors[5]) if descriptors[5:] else None
        told = _read_all(channel, calls)
        if len(sockets) != 4 or not told:
            raise _refusal(jail.wait().complaint)
        streams, resolver, datagrams, log = sockets
        first_pid = json.loads(told)["child-pid"]
        yield JobJail(limits, jail, streams, resolver, datagrams, log, descriptors[0], first_pid, calls)


def rehearse() -> None:
    """Raises `SetupError` if the kernel would refuse a jail. It can come before any download."""
    _require_kernel()
    if not (done := process.run(launcher.command("rehearsal"), timeout=60, env={})).ok:
        raise _refusal(done.complaint)


def _read_all(channel: socket.socket, calls: seccomp.HeldCalls | None) -> bytes:
    """What bubblewrap tells, once the programs that lead up to it have been let through."""
    told = b""
    while True:
        if calls:
            calls.release_until(channel.fileno())
        if not (more := channel.recv(4096)):
            return told
        told += more


def _refusal(cause: str) -> SetupError:
    advice = launcher.remedy() or _ADVICE
    return SetupError(f"cannot make a jail for the job, so it was not run: {cause.rstrip('.')}. {advice}")


def _require_kernel() -> None:
    if not sys.platform.startswith("linux"):
        raise _refusal(f"this is {sys.platform}")
    with contextlib.suppress(OSError):
        if Path("/proc/sys/fs/suid_dumpable").read_text().strip() == "1":
            raise SetupError("fs.suid_dumpable is 1, so a job could trace its runner. Set it to 0 or 2.")


def _staged(path: str) -> str:
    return ("image" if path.startswith(_READ_ONLY) else "disk") + path


def _bubblewrap(command: Sequence[str], env: Mapping[str, str], binds: Iterable[str]) -> list[str]:
    # By then the job's user may not be able to enter the cache, so it is run from the stage.
    program = Path(STAGE, tools.BWRAP.install().relative_to(tools.cache_folder()))
    argv = [str(program), "--die-with-parent", "--info-fd", "4", "--cap-drop", "ALL"]
    argv += ["--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"]
    argv += ["--uid", "1001", "--gid", "1001", "--hostname", "runner", "--clearenv"]
    argv += ["--ro-bind", "/usr", "/usr", "--proc", "/proc", "--dev", "/dev"]
    for name in ("/bin", "/sbin", "/lib", "/lib64"):
        argv += (
            ["--symlink", os.readlink(name), name] if os.path.islink(name) else ["--ro-bind-try", name, name]
        )
    for path in (*_WRITABLE, *_READ_ONLY):
        argv += ["--bind" if path in _WRITABLE else "--ro-bind", f"{STAGE}/{_staged(path)}", path]
    for path in (*LINKED_FROM_USR, "/etc/ld.so.cache"):
        argv += ["--ro-bind-try", path, path]
    argv += ["--ro-bind", f"{STAGE}/tools", str(tools.cache_folder() / "tools")]
    for number, bound in enumerate(binds):
        argv += ["--ro-bind", f"{STAGE}/with-{number}", bound]
    argv += ["--remount-ro", "/", "--chdir", HOME]
    for name, value in env.items():
        argv += ["--setenv", name, value]
    # Without /dev/ptmx, act gives steps pipes as GitHub does. On a terminal it loses lines.
    script = '/bin/rm /dev/ptmx && exec "$@" >&3 2>&3 3>&- </dev/null'
    return [*argv, "/bin/bash", "-c", script, "jail", *command]
