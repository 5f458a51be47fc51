"""Reading an attempt folder."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from breachbench.core.attempts import Status
from breachbench.core.errors import InputError
from breachbench.records import layout
from breachbench.records.journal import is_locked
from breachbench.records.manifest import Manifest

T = TypeVar("T")


@dataclass(frozen=True)
class Record:
    """One attempt, as it was saved."""

    folder: Path
    manifest: Manifest
    metadata: dict[str, Any]
    status: Status

    @property
    def attempt_id(self) -> str:
        return self.folder.name

    @property
    def error(self) -> str | None:
        error = self.metadata.get("error")
        return None if error is None else str(error)

    @cached_property
    def events(self) -> list[dict[str, Any]]:
        lines = self.read(layout.JOURNAL).splitlines(keepends=True)
        return [msgspec.json.decode(line) for line in lines if line.endswith(b"\n")]

    @property
    def digest(self) -> str | None:
        """The hash that stands for the whole record, once it is sealed."""
        last = self.events[-1] if self.events else {}
        return str(last["hash"]) if last.get("kind") == "seal" else None

    def read(self, name: str) -> bytes:
        return (self.folder / layout.inside(name)).read_bytes()

    def inputs(self) -> dict[str, dict[str, bytes]]:
        return {
            label: {name: self.read(f"{layout.INPUTS}/{label}/{name}") for name in files}
            for label, files in self.manifest.inputs.items()
        }

    def result(self, shape: type[T]) -> T:
        """What the attempt found, in the shape that its kind gives it."""
        try:
            return msgspec.convert(self.metadata.get("result"), shape)
        except msgspec.ValidationError as error:
            raise InputError(f"{self.folder / layout.METADATA} holds no usable result: {error}") from None


def read_record(folder: Path) -> Record:
    running = is_locked(folder / layout.JOURNAL)
    manifest = msgspec.json.decode((folder / layout.MANIFEST).read_bytes(), type=Manifest)
    if not (folder / layout.METADATA).exists():
        return Record(folder, manifest, {}, Status.RUNNING if running else Status.INTERRUPTED)
    metadata = msgspec.json.decode((folder / layout.METADATA).read_bytes())
    if metadata.get("interrupted"):
        return Record(folder, manifest, metadata, Status.INTERRUPTED)
    return Record(folder, manifest, metadata, Status.FAILED if "error" in metadata else Status.COMPLETED)


def find_record(runs_dir: Path, attempt_id: str) -> Record:
    """The attempt with this id, or the only one whose id starts with it."""
    found = [path for path in runs_dir.glob("[!.]*") if path.name.startswith(attempt_id)]
    if len(found) != 1:
        raise InputError(f"{len(found)} attempts in {runs_dir} have an id that starts with {attempt_id!r}")
    return read_record(found[0])
