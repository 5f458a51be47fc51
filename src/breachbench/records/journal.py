"""events.jsonl: an append-only hash chain, locked for as long as its attempt runs.

Each line ends in `, "hash": "<hex>"}`: the SHA-256 of the previous line's hash, as hex, followed by
this line's bytes up to that ending. So the last line's hash, the digest, stands for every byte before it.
"""

import io
import os
import threading
from pathlib import Path
from typing import Any, NamedTuple

from breachbench.core.errors import BreachbenchError, InputError
from breachbench.core.ids import now
from breachbench.records import locks
from breachbench.records.encoding import sha256
from breachbench.records.redact import redacted_json

SEAL = "seal"
RESUMED = "resumed"

_HASH_KEY = b', "hash": "'
_ENDING = len(_HASH_KEY) + 64 + len(b'"}\n')


class Chain(NamedTuple):
    """How far a journal's hashes hold."""

    digest: str
    size: int
    broken_line: int | None
    """The first whole line that is not the true successor of the one before."""


def _link(previous: str, body: bytes) -> tuple[bytes, str]:
    digest = sha256(previous.encode() + body)
    return body + _HASH_KEY + digest.encode() + b'"}\n', digest


def follow(data: bytes) -> Chain:
    digest, size = "", 0
    for number, line in enumerate(io.BytesIO(data), 1):
        if not line.endswith(b"\n"):
            break
        expected, successor = _link(digest, line[:-_ENDING])
        if expected != line:
            return Chain(digest, size, number)
        digest, size = successor, size + len(line)
    return Chain(digest, size, None)


class Journal:
    """Opens a journal to append to it, dropping a last line that was torn by a kill."""

    def __init__(self, path: Path) -> None:
        self._fd = os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW, 0o666)
        self._appending = threading.Lock()
        self.ended = False
        try:
            # A reader holds the lock for an instant, to see whether the attempt is running.
            if not locks.acquire(self._fd, shared=False, patience=2):
                raise still_running(path.parent.name)
            self._digest, self._size, broken = follow(path.read_bytes())
            if broken is not None:
                raise InputError(f"{path}, line {broken}, was altered, so it cannot be continued")
            os.ftruncate(self._fd, self._size)
        except BaseException:
            self.close()
            raise

    def append(self, kind: str, /, **fields: Any) -> None:
        with self._appending:
            if self.ended:
                raise BreachbenchError(f"a {kind} event came after its attempt had ended")
            body = redacted_json({"timestamp": now(), "kind": kind, **fields}, indent=0)
            line, digest = _link(self._digest, body.removesuffix(b"}\n"))
            before = self._digest, self._size
            try:
                rest = line
                while rest:
                    rest = rest[os.write(self._fd, rest) :]
                self._digest, self._size = digest, self._size + len(line)
            except BaseException:
                # A full disk or Ctrl-C must not leave a line that the next one does not follow.
                self._digest, self._size = before
                os.ftruncate(self._fd, self._size)
                raise
            self.ended = kind == SEAL

    def close(self) -> None:
        with self._appending:
            self.ended = True
            if self._fd >= 0:
                os.close(self._fd)
                self._fd = -1


def still_running(attempt_id: str) -> InputError:
    return InputError(f"attempt {attempt_id} is still running; let it end, or stop it, first")
