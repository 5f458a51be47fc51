"""File locks. They die with their process, so they tell a running attempt from a killed one."""

import contextlib
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

if sys.platform != "win32":
    import fcntl


def acquire(fd: int, *, shared: bool, patience: float) -> bool:
    """Lock `fd` until it is closed. False if another holder stays for `patience` seconds."""
    if sys.platform == "win32":
        return True
    deadline = time.monotonic() + patience
    while True:
        try:
            fcntl.flock(fd, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() >= deadline:
                return False
            time.sleep(0.02)
        else:
            return True


@contextlib.contextmanager
def holding(path: Path, *, shared: bool, patience: float = 0) -> Iterator[bool]:
    """Lock a file or folder for the block. False if someone else has it; nobody has what cannot be opened."""
    with contextlib.ExitStack() as stack:
        try:
            fd = os.open(path, os.O_RDONLY | getattr(os, "O_NONBLOCK", 0))
            stack.callback(os.close, fd)
            free = acquire(fd, shared=shared, patience=patience)
        except OSError:
            free = True
        yield free


def is_locked(path: Path) -> bool:
    """Whether a living process is writing this journal."""
    with holding(path, shared=True) as free:
        return not free
