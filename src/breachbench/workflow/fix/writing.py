"""Applying proven patches to the user's files: all of them, or none."""

import contextlib
import os
import signal
import stat
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from breachbench.core.errors import InputError
from breachbench.core.fixes import FixResult
from breachbench.engine.audit import targets_of
from breachbench.engine.task import Task
from breachbench.records.encoding import sha256
from breachbench.workflow.audit.targets import files_at
from breachbench.workflow.fix import patches
from breachbench.workflow.sources.workflows import CONTENTS
from breachbench.workflow.trials.task import WORKFLOW, sources_of


class Files:
    """The workflow files of a fix's targets. Made before the search, so that a refusal comes at once."""

    def __init__(self, task: Task, named: Iterable[Path]) -> None:
        self._paths: dict[str, tuple[Path, Path]] = {}
        for path in named:
            self._paths |= {shown: (file, _root(path)) for shown, file in files_at(path).items()}
        self._audited: dict[str, bytes] = {}
        for target in targets_of(task):
            altered = target.settings.get("altered", ())
            shown = {
                path: name for path, name in target.settings.get("shown", {}).items() if path not in altered
            }
            self._audited |= {name: target.inputs[WORKFLOW][CONTENTS + path] for path, name in shown.items()}
            if own := shown.get(sources_of(target)[0].metadata.under_test):
                self._writable(own)

    def write(self, result: FixResult) -> list[str]:
        """Gives the names of the files that it changed."""
        new = {}
        for file in (file for patch in result.patches for file in patch.files):
            new[file.file] = patches.applied(self._audited[file.file], file.hunks)
            if sha256(new[file.file]) != file.after:
                raise InputError(
                    f"the saved patch for {file.file} is not the proven one, so nothing was written"
                )
        for name, data in self._audited.items() if new else ():
            path = self._paths[name][0]
            if not path.is_file() or path.read_bytes() != data:
                raise InputError(
                    f"{name} changed while the patch was being proven, so nothing was written. Run it again."
                )
        _replace({self._writable(name): data for name, data in new.items()})
        return list(new)

    def _writable(self, name: str) -> Path:
        file, root = self._paths[name]
        real = file.resolve()
        if not real.is_relative_to(root):
            raise InputError(
                f"{name} is reached by a link that leaves the repository, so it is not written to"
            )
        for path in (real, real.parent):
            # The mode counts for root too, whom the system would let through.
            if not (path.stat().st_mode & stat.S_IWUSR and os.access(path, os.W_OK)):
                what = name if path == real else f"the folder of {name}"
                raise InputError(
                    f"{what} is read-only. Allow writing, or leave out --write to see the patch."
                )
        return real


def _root(path: Path) -> Path:
    """The repository as the user named it, before any link below it is followed."""
    folder = Path(os.path.abspath(path if path.is_dir() else path.parent))
    for inner in ((".github", "workflows"), (".github",)):
        if folder.parts[-len(inner) :] == inner:
            return folder.parents[len(inner) - 1].resolve()
    return folder.resolve()


def _replace(new: Mapping[Path, bytes]) -> None:
    """Every new file, and a copy of every old one, is whole on the disk before the first is moved in."""
    with _uninterrupted(), contextlib.ExitStack() as stack:
        done = []
        try:
            ready = {
                path: [_beside(path, one, stack) for one in (data, path.read_bytes())]
                for path, data in new.items()
            }
            for path, (patched, _) in ready.items():
                patched.replace(path)
                done.append(path)
        except OSError as error:
            for path in done:
                ready[path][1].replace(path)
            raise InputError(f"cannot write the patch, so nothing was changed: {error}") from None


def _beside(path: Path, data: bytes, stack: contextlib.ExitStack) -> Path:
    handle, name = tempfile.mkstemp(dir=path.parent, prefix=".breachbench-")
    stack.callback(Path(name).unlink, missing_ok=True)
    with open(handle, "wb") as file:
        file.write(data)
        file.flush()
        like = path.stat()
        with contextlib.suppress(PermissionError):
            os.fchown(handle, like.st_uid, like.st_gid)
        os.fchmod(handle, stat.S_IMODE(like.st_mode))
        os.fsync(handle)
    return Path(name)


@contextlib.contextmanager
def _uninterrupted() -> Iterator[None]:
    """Ctrl-C and SIGTERM take effect after the block."""
    caught: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM)
    before = {number: signal.signal(number, lambda got, _: caught.append(got)) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    for got in caught[:1]:
        signal.raise_signal(got)
