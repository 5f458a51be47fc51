"""events.jsonl: an append-only hash chain, locked for as long as its attempt runs.

Each line ends in `, "hash": "<hex>"}`: the SHA-256 of the previous line's hash, as hex, followed by
this line's bytes up to that ending. So the last line's hash, the digest, stands for every byte before it.
"""

import contextlib
import os
import sys
import threading
import time
from pathlib import Path
from typing import Any

from breachbench.core.errors import InputError
from breachbench.core.ids import now
from breachbench.records.encoding import sha256, to_json
from breachbench.records.redact import redact

if sys.platform != "win32":
    import fcntl

_HASH_KEY = b', "hash": "'
_ENDING = len(_HASH_KEY) + 64 + len(b'"}\n')


def chain(previous: str, body: bytes) -> tuple[bytes, str]:
    """The whole line for `body`, and its hash."""
    digest = sha256(previous.encode() + body)
    return body + _HASH_KEY + digest.encode() + b'"}\n', digest


def follow(previous: str, line: bytes) -> str | None:
    """The hash of `line`, newline included, if it is the true successor of `previous`."""
    expected, digest = chain(previous, line[:-_ENDING])
    return digest if expected == line else None


def is_locked(path: Path) -> bool:
    """Whether a living process is writing this journal."""
    if sys.platform == "win32":
        return False
    with contextlib.suppress(OSError), path.open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


class Journal:
    """Opens a journal to append to it, dropping a last line that was torn by a kill."""

    def __init__(self, path: Path) -> None:
        self._fd = os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW, 0o666)
        self._appending = threading.Lock()
        self.digest = ""
        self._size = 0
        try:
            self._lock(path)
            self._replay(path)
        except BaseException:
            self.close()
            raise

    def _lock(self, path: Path) -> None:
        # A reader holds the lock for an instant, to see whether the attempt is running.
        for _ in range(20):
            with contextlib.suppress(BlockingIOError):
                fcntl.flock(self._fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return
            time.sleep(0.02)
        raise InputError(f"attempt {path.parent.name} is still running; let it end, or stop it, first")

    def _replay(self, path: Path) -> None:
        with path.open("rb") as file:
            for number, line in enumerate(file, 1):
                if not line.endswith(b"\n"):
                    break
                digest = follow(self.digest, line)
                if digest is None:
                    raise InputError(f"{path}, line {number}, was altered, so it cannot be continued")
                self.digest = digest
                self._size += len(line)
        os.ftruncate(self._fd, self._size)

    def append(self, kind: str, /, **fields: Any) -> None:
        with self._appending:
            body = to_json({"timestamp": now(), "kind": kind, **fields}, indent=0).removesuffix(b"}\n")
            line, digest = chain(self.digest, redact(body))
            try:
                rest = line
                while rest:
                    rest = rest[os.write(self._fd, rest) :]
            except OSError:
                os.ftruncate(self._fd, self._size)
                raise
            self.digest = digest
            self._size += len(line)

    def close(self) -> None:
        os.close(self._fd)
