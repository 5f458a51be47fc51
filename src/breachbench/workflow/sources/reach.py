"""Which of a repository's files an attempt's result can depend on."""

import os
import re
import threading
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import cached_property
from typing import Any, Generic, TypeVar
from urllib.parse import unquote

import msgspec

from breachbench.forge.log import ForgeCall
from breachbench.records.encoding import sha256
from breachbench.runner.contract import Process, RunResult

REACH = "reach.json"
_MOST_FILES = 5000
_MOST_READINGS = 4096
_T = TypeVar("_T")
# These show nothing of a file that is unchanged since the last commit, but for its name and hash.
_GIT_WITHOUT_CONTENT = re.compile(
    r"(add|branch|check-ignore|checkout|commit|config|fetch|for-each-ref|init|ls-files|ls-remote|merge-base|"
    r"push|remote|rev-list|rev-parse|show-ref|status|switch|symbolic-ref|version|worktree list|"
    r"log(?!.* (-[pSGLu]|--patch|--.*stat|--cc|--word))|diff(?!.*([0-9a-f]{7}|[~^]))|"
    r"remote-https?|index-pack|unpack-objects|pack-objects|send-pack|maintenance|credential)( |$)"
)
_GIT_OPTION = re.compile(r"-[cC]|--(git-dir|work-tree)")
_CONTENT_BY_API = re.compile(r"/(blobs|readme|tarball|zipball|archive|search/code|commits/\w+$)")


class NotedFiles(dict[str, bytes]):
    """Remembers which files were asked for by name."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        super().__init__(files)
        self.asked: set[str] = set()

    def __getitem__(self, path: str) -> bytes:
        self.asked.add(path)
        return super().__getitem__(path)

    def get(self, path: str, default: Any = None, /) -> Any:
        self.asked.add(path)
        return super().get(path, default)

    @cached_property
    def listing(self) -> str:
        """The same for the same names."""
        return sha256(os.fsencode("\0".join(self)))


class Readings(Generic[_T]):
    """Keeps what was worked out from some files, for as long as those that it read are the same."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, tuple[dict[str, bytes | None], _T]] = {}
        self._lock = threading.Lock()

    def recall(self, key: Hashable, files: NotedFiles, work: Callable[[], _T]) -> _T:
        with self._lock:
            if (kept := self._kept.get(key)) and all(
                files.get(path) == data for path, data in kept[0].items()
            ):
                return kept[1]
            if len(self._kept) >= _MOST_READINGS:
                self._kept.clear()
            earlier, files.asked = files.asked, set()
            try:
                result = work()
                self._kept[key] = {path: files.get(path) for path in list(files.asked)}, result
            finally:
                files.asked |= earlier
            return result


class Reach(msgspec.Struct, frozen=True):
    """The artifact `reach.json`."""

    files: tuple[str, ...] = ()
    everything: bool = False

    def covers(self, paths: Iterable[str]) -> bool:
        """What lies in a hidden folder, such as an issue template, is read by GitHub itself."""
        named = set(self.files)
        return any(self.everything or path in named or path.startswith(".") for path in paths)


def reach(files: NotedFiles, results: Iterable[RunResult] = (), calls: Iterable[ForgeCall] = ()) -> Reach:
    """What we read of `files`, and what these runs opened or asked the forge for."""
    steps = [step for result in results for job in result.jobs for step in job.steps]
    asked = [unquote(call.path).partition("?")[0] for call in calls]
    if any(map(_CONTENT_BY_API.search, asked)) or any(
        _reads_history(one) for s in steps for one in s.processes
    ):
        return Reach(everything=True)
    # A checkout may lie in any folder, so each end of a path may be a file of the repository.
    paths = (path.split("/") for path in {*asked, *(path for step in steps for path in step.opened)})
    ends = {"/".join(parts[start:]) for parts in paths for start in range(len(parts))}
    found = sorted(path for path in ends | files.asked if path in files)
    return Reach(tuple(found)) if len(found) <= _MOST_FILES else Reach(everything=True)


def _reads_history(process: Process) -> bool:
    """Git gives a file from its own store, where no watcher sees which."""
    program, *words = process.argv
    if process.missing or program.rpartition("/")[2] != "git":
        return False
    while words and words[0].startswith("-"):
        del words[: 2 if _GIT_OPTION.fullmatch(words[0]) else 1]
    return bool(words) and not _GIT_WITHOUT_CONTENT.match(" ".join(words))
