"""A repository's files as one git pack, made once and laid into each forge that needs them."""

import hashlib
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from breachbench.core.errors import BreachbenchError
from breachbench.forge.git.objects import ObjectStore

# It never leaves this machine, so compressing would only cost time.
_IMPORT = (
    "-c",
    "core.compression=0",
    "-c",
    "fastimport.unpackLimit=0",
    "fast-import",
    "--quiet",
    "--depth=0",
)


@dataclass(frozen=True)
class Snapshot:
    names: Mapping[str, str]
    """Each path's object name."""
    blobs: Mapping[str, bytes]
    pack: Mapping[str, bytes]
    """The files of `objects/pack`."""


def snapshot(files: Mapping[str, bytes]) -> Snapshot:
    names = {path: _name(data) for path, data in files.items()}
    blobs = {names[path]: data for path, data in files.items()}
    with tempfile.TemporaryDirectory(prefix="breachbench-") as scratch:
        store = ObjectStore(Path(scratch))
        stream = b"".join(part for data in blobs.values() for part in (b"blob\ndata %d\n" % len(data), data))
        if not (made := store.git(*_IMPORT, stdin=stream)).ok:
            raise BreachbenchError(f"git cannot pack the repository's files: {made.complaint}")
        pack = {file.name: file.read_bytes() for file in store.folder.glob("objects/pack/pack-*")}
    return Snapshot(names, blobs, pack)


def _name(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%s" % (len(data), data), usedforsecurity=False).hexdigest()
