"""A cell: a decoy host and perhaps a suite's jail, which share a scratch folder and nothing else.

All of its files are in memory and all of its processes are in one namespace, so it vanishes whole.
"""

import contextlib
import os
import signal
import socket
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module

from . import cgroups, decoy, kernel, wire
from .places import PLAIN_DEVICES, SCRATCH, STORES

_STAGE = "/stage"
_SUITE_USER = 1000
_APART = (
    kernel.NEW_MOUNTS | kernel.NEW_PID | kernel.NEW_NET | kernel.NEW_IPC | kernel.NEW_UTS | kernel.NEW_CGROUP
)


@dataclass(frozen=True)
class View:
    """What the warden's cells see, all of it read-only."""

    system: list[str]
    links: dict[str, str]
    packages: list[str]
    """Where pytest is. For suites only."""
    extras: list[str]
    """The user's additions. For the decoy only."""
    first_id: int
    """The warden's name for the decoy's root, who owns nothing on the machine that the user does not."""
    ids: int


@dataclass(frozen=True)
class Request:
    name: str


def keep(view: View, hierarchies: list[cgroups.Hierarchy], request: Request, descriptors: list[int]) -> None:
    """Run a cell until the harness lets go of its lifeline, then remove it and say so."""
    lifeline, *channels = descriptors
    with socket.socket(fileno=lifeline) as harness:
        try:
            cgroups.create(hierarchies, request.name, view.first_id)
            kernel.unshare(kernel.NEW_PID)
            first = kernel.spawn(partial(_populate, view, hierarchies, request, channels), keep=channels)
        except OSError as error:
            first = 0
            _refuse(channels[0], error)
        for channel in channels:
            os.close(channel)
        if first:
            with contextlib.suppress(OSError):
                harness.recv(1)
            os.kill(first, signal.SIGKILL)
            os.waitpid(first, 0)
        for hierarchy in hierarchies:
            cgroups.remove(f"{hierarchy.folder}/{request.name}")
        with contextlib.suppress(wire.Broken):
            wire.send(harness, {"removed": True})


def _refuse(channel: int, error: OSError) -> None:
    with contextlib.suppress(wire.Broken), socket.socket(fileno=os.dup(channel)) as harness:
        wire.send(harness, {"failed": str(error)})


def _populate(
    view: View, hierarchies: list[cgroups.Hierarchy], request: Request, channels: list[int]
) -> None:
    owner = f"uid={view.first_id},gid={view.first_id}"

    def enter_root(part: str, size: str, paths: list[str]) -> None:
        cgroups.join(hierarchies, request.name, part)
        kernel.unshare(kernel.NEW_MOUNTS)
        kernel.mount("tmpfs", _STAGE, f"size={size},nr_inodes=200k,mode=755,{owner}")
        for folder in ("etc", "dev", "root", "home", "tmp", "var", "run", "opt"):
            os.mkdir(f"{_STAGE}/{folder}")
            os.chown(f"{_STAGE}/{folder}", view.first_id, view.first_id)
        for path in (*view.system, *paths, SCRATCH, "/proc", *PLAIN_DEVICES):
            kernel.bind(path, _STAGE + path)
        if part != "suite":
            # The kernel lets the decoy mount its own sysfs only where a whole one is already in view.
            kernel.mount("sysfs", f"{_STAGE}/sys", flags=kernel.INERT)
        for path, destination in view.links.items():
            os.symlink(destination, _STAGE + path)
        kernel.pivot_root(_STAGE)

    try:
        kernel.unshare(kernel.NEW_MOUNTS)
        kernel.set_propagation(shared=False)
        kernel.mount("proc", "/proc", flags=kernel.INERT)
        kernel.mount("tmpfs", SCRATCH, f"size=512m,nr_inodes=100k,mode=755,{owner}")
        _confine(
            channels[0],
            partial(enter_root, "decoy/engine", "3g", [*view.extras, STORES]),
            (0, view.first_id, view.ids),
            partial(decoy.serve, hierarchies, view.extras),
        )
        if len(channels) > 1:
            _confine(
                channels[1],
                partial(enter_root, "suite", "256m", view.packages),
                (_SUITE_USER, view.first_id, 1),
                import_module(".suite", __package__).serve,
            )
    except OSError as error:
        _refuse(channels[0], error)
    for channel in channels:
        os.close(channel)
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()


def _confine(
    channel: int,
    enter_root: Callable[[], None],
    ids: tuple[int, int, int],
    serve: Callable[[socket.socket], None],
) -> None:
    """Run `serve` as the first process of its own namespaces.

    Its root is put together before its user namespace exists, so the kernel locks those mounts against it.
    """
    ours, theirs = socket.socketpair()

    def first_process() -> None:
        try:
            kernel.mount("proc", "/proc", flags=kernel.INERT)
            serve(socket.socket(fileno=channel))
        except OSError as error:
            _refuse(channel, error)

    def enter() -> None:
        try:
            kernel.write("/proc/self/oom_score_adj", "900")
            enter_root()
            kernel.unshare(kernel.NEW_USER)
            theirs.send(b".")
            if not theirs.recv(1):
                return
            kernel.become(ids[0])
            kernel.unshare(_APART)
        except OSError as error:
            _refuse(channel, error)
            return
        kernel.spawn(first_process, keep=[channel])

    with ours:
        with theirs:
            pid = kernel.spawn(enter, keep=[channel, theirs.fileno()])
        if ours.recv(1):
            # Two ranges, since the kernel maps none across the gap between a user's own id and the rest.
            inner, outer, count = ids
            ranges = f"{inner} {outer} 1\n" + (f"{inner + 1} {outer + 1} {count - 1}\n" if count > 1 else "")
            for name in ("uid_map", "gid_map"):
                kernel.write(f"/proc/{pid}/{name}", ranges)
            ours.send(b".")
