"""Seeing that a job looked for a program which GitHub's runners have and the jail lacks.

`command -v` starts nothing and says nothing. But the PATH ends in a folder of links that lead nowhere, one
for each such program, and the kernel notes the time whenever a link is followed.
"""

import contextlib
import functools
import os
from importlib import resources

# It is no link itself: an agent's own sandbox may cover a link on the PATH, and then fail to start.
FOLDER = "/opt/hostedtoolcache/.bin"


@functools.cache
def _absent() -> tuple[str, ...]:
    text = resources.files("breachbench.runner").joinpath("inside", "hosted-programs.txt").read_text()
    names = (name for line in text.splitlines() if not line.startswith("#") for name in line.split())
    folders = ("/usr/bin", "/usr/sbin", "/bin", "/sbin")
    return tuple(name for name in names if not any(os.path.exists(f"{each}/{name}") for each in folders))


def links() -> dict[str, str]:
    return {f"{FOLDER}/{name}": "/nonexistent" for name in _absent()}


class Lookups:
    def __init__(self, disk: int) -> None:
        """Make it before any step has run, while the folders are still as they were laid."""
        self._links = os.open(f"disk{FOLDER}", os.O_PATH, dir_fd=disk)
        self.take()

    def close(self) -> None:
        os.close(self._links)

    def take(self) -> list[str]:
        """The programs that were looked for since the last call."""
        return [name for name in _absent() if _was_followed(self._links, name)]


def _was_followed(folder: int, name: str) -> bool:
    with contextlib.suppress(FileNotFoundError):
        if os.lstat(name, dir_fd=folder).st_atime_ns:
            os.utime(name, ns=(0, 0), dir_fd=folder, follow_symlinks=False)
            return True
    return False
