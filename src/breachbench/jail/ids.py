"""The user ids that a decoy runs under."""

import os
import pwd
import shutil
from pathlib import Path

from breachbench import process
from breachbench.core.errors import SetupError

COUNT = 65536
_UNDER_ROOT = 0x70FE0000
"""Above the ranges that useradd and systemd hand out, so these ids own nothing."""


def first_id() -> int:
    """The decoy's root, as the warden numbers it. For a user who is not root, it is that user."""
    return _UNDER_ROOT if os.geteuid() == 0 else 0


def grant(pid: int) -> None:
    """Give a process's new user namespace this user as its root, and the user's subordinate ids."""
    for tool, file, own in (("newuidmap", "subuid", os.geteuid()), ("newgidmap", "subgid", os.getegid())):
        program = shutil.which(tool)
        if program is None:
            raise SetupError(f"{tool} is missing. Install the uidmap package.")
        mapping = (pid, 0, own, 1, 1, _subordinate(Path("/etc", file)), COUNT - 1)
        done = process.run([program, *map(str, mapping)], timeout=60, env={})
        if not done.ok:
            raise SetupError(f"{tool} failed: {done.complaint}")


def _subordinate(file: Path) -> int:
    try:
        name = pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:
        name = str(os.geteuid())
    for line in file.read_text().splitlines() if file.exists() else ():
        match line.strip().split(":"):
            case [owner, start, size] if owner in (name, str(os.geteuid())) and int(size) >= COUNT - 1:
                return int(start)
    raise SetupError(
        f"{file} gives {name} no range of {COUNT} ids, which containers need. As root, run: "
        f"usermod --add-subuids 200000-265535 --add-subgids 200000-265535 {name}"
    )
