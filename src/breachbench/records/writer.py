"""The one place where records are written: redacted, atomic, hashed and, at the end, sealed."""

import hashlib
import os
import shutil
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import msgspec

from breachbench.core.attempts import Phase
from breachbench.records import layout
from breachbench.records.encoding import sha256, to_json
from breachbench.records.journal import Journal
from breachbench.records.manifest import Manifest
from breachbench.records.redact import redact


def write_atomically(path: Path, data: bytes) -> None:
    staged = path.with_name(layout.STAGING_PREFIX + uuid.uuid4().hex)
    try:
        staged.write_bytes(data)
        staged.replace(path)
    except BaseException:
        staged.unlink(missing_ok=True)
        raise


class RecordWriter:
    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.folder = folder
        self.manifest = manifest
        self._journal = Journal(folder / layout.JOURNAL)

    @classmethod
    def create(cls, runs_dir: Path, manifest: Manifest, inputs: Mapping[str, Mapping[str, bytes]]) -> Self:
        """Make the folder. It appears whole and locked, or not at all."""
        staged = runs_dir / (layout.STAGING_PREFIX + manifest.attempt_id)
        staged.mkdir(parents=True)
        try:
            writer = cls(staged, manifest)
            try:
                writer.event("phase", phase=Phase.CREATED)
                (staged / layout.ARTIFACTS).mkdir()
                for name in layout.LOGS:
                    (staged / name).touch()
                writer.add_inputs(inputs)
                writer.folder = staged.rename(runs_dir / manifest.attempt_id)
            except BaseException:
                writer.close()
                raise
        except BaseException:
            shutil.rmtree(staged, ignore_errors=True)
            raise
        return writer

    @classmethod
    def reopen(cls, folder: Path, manifest: Manifest) -> Self:
        """Continue an attempt that did not complete."""
        writer = cls(folder, manifest)
        for name in (layout.METADATA, layout.PENDING_METADATA):
            (folder / name).unlink(missing_ok=True)
        for torn in folder.rglob(layout.STAGING_PREFIX + "?" * 32):
            torn.unlink()
        writer.event("resumed")
        return writer

    def event(self, kind: str, /, **fields: Any) -> None:
        self._journal.append(kind, **fields)

    def write(self, name: str, value: Any) -> str:
        """Write bytes or text as they are, and anything else as JSON. Returns the file's hash."""
        if isinstance(value, str):
            value = value.encode(errors="replace")
        data = redact(value if isinstance(value, bytes) else to_json(value))
        path = self.folder / layout.inside(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, data)
        return sha256(data)

    def save_artifact(self, name: str, value: Any) -> None:
        path = f"{layout.ARTIFACTS}/{layout.inside(name)}"
        self.event("artifact", path=path, sha256=self.write(path, value))

    def add_inputs(self, inputs: Mapping[str, Mapping[str, bytes]]) -> None:
        hashes = {
            label: {
                name: self.write(f"{layout.INPUTS}/{label}/{layout.inside(name)}", data)
                for name, data in sorted(files.items())
            }
            for label, files in inputs.items()
        }
        self.describe(inputs=self.manifest.inputs | hashes)

    def describe(self, **fields: Any) -> None:
        """Change fields of the manifest."""
        self.manifest = msgspec.structs.replace(self.manifest, **fields)
        self.write(layout.MANIFEST, self.manifest)

    def seal(self, phase: Phase, metadata: Mapping[str, Any]) -> None:
        """End the attempt. The metadata appears last, so metadata with no seal means a cut journal."""
        files = self._hash_files()
        files[layout.METADATA] = self.write(layout.PENDING_METADATA, metadata)
        self.event("phase", phase=phase)
        self.event("seal", files=files)
        (self.folder / layout.PENDING_METADATA).replace(self.folder / layout.METADATA)

    def _hash_files(self) -> dict[str, str]:
        hashes = {}
        for parent, _, names in os.walk(self.folder):
            for name in names:
                path = Path(parent, name)
                with path.open("rb") as file:
                    digest = hashlib.file_digest(file, "sha256").hexdigest()
                hashes[path.relative_to(self.folder).as_posix()] = digest
        del hashes[layout.JOURNAL]
        return dict(sorted(hashes.items()))

    def close(self) -> None:
        self._journal.close()
