"""Where the repository's files lay on a job's disk."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from breachbench.runner.contract import StepResult

# The folders that lie beside a workspace are not one.
_WORKSPACE = re.compile(r"/home/runner/work/(?!_temp/|_actions/)[^/]+/(?!(?:tmp|act)(?:/|$))[^/]+")
_TEMPORARY = re.compile(r"^/home/runner/work/[^/]+/tmp/")
_UNSEEN_WORKSPACE = "/home/runner/work/repository/repository"
_INSTALLED = frozenset({"node_modules", "site-packages", "dist-packages"})
_DEEPEST_CHECKOUT = 2


def absolute(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path))


def is_installed(path: str) -> bool:
    """Whether it belongs to a package that a package manager unpacked."""
    return not _INSTALLED.isdisjoint(path.split("/"))


class Layout:
    """The workspace and the checkouts of one job. Every path given to it is absolute."""

    def __init__(self, steps: Sequence[StepResult], tree: Mapping[str, bytes]) -> None:
        self._tree = tree
        innermost = map(PurePosixPath, {path.rpartition("/")[0] for path in tree})
        self._folders = {str(one) for folder in innermost for one in (folder, *folder.parents)}
        seen = list(dict.fromkeys(path for step in steps for path in _paths(step)))
        self.workspace = next((one[0] for one in map(_WORKSPACE.match, seen) if one), _UNSEEN_WORKSPACE)
        roots = {posixpath.dirname(path) for step in steps for path in step.found}
        roots.update(root for path in seen for root in self._checkouts_around(path))
        self._roots = sorted({*roots, self.workspace}, key=len, reverse=True)

    def root_of(self, path: str) -> str | None:
        """The innermost checkout that holds it, or else the workspace if that does."""
        return next((root for root in self._roots if f"{path}/".startswith(f"{root}/")), None)

    def relative(self, path: str) -> str:
        """From its root. One that has none stays absolute, by a name that holds in another run too."""
        if root := self.root_of(path):
            return posixpath.relpath(path, root)
        return _TEMPORARY.sub("/home/runner/work/_temp/", path)

    def folder_of(self, path: str) -> str:
        root = self.root_of(path)
        return posixpath.relpath(root, self.workspace) if root and root != self.workspace else ""

    def has(self, path: str) -> bool:
        return self.relative(path) in self._tree

    def has_folder(self, path: str) -> bool:
        return self.relative(path) in self._folders

    def text(self, path: str) -> str:
        """Empty for a file that the repository does not have."""
        return self._tree.get(self.relative(path), b"").decode(errors="replace")

    def upwards(self, folder: str) -> Iterator[str]:
        """The folder and those above it, as far as its root."""
        root = self.root_of(folder)
        yield folder
        while root and folder != root:
            folder = posixpath.dirname(folder)
            yield folder

    def project_of(self, folder: str, manifest: str) -> str:
        """The nearest folder upwards that has this file, or else the folder itself."""
        return next((one for one in self.upwards(folder) if self.has(f"{one}/{manifest}")), folder)

    def _checkouts_around(self, path: str) -> Iterator[str]:
        if not path.startswith(f"{self.workspace}/") or is_installed(path):
            return
        parts = posixpath.relpath(path, self.workspace).split("/")
        if parts[0] in self._folders:
            return
        for depth in range(1, _DEEPEST_CHECKOUT + 1):
            if "/".join(parts[depth:]) in self._tree:
                yield posixpath.join(self.workspace, *parts[:depth])
                return


def _paths(step: StepResult) -> Iterator[str]:
    yield from (process.cwd for process in step.processes)
    yield from (*step.found, *step.opened, *step.exports.get("GITHUB_PATH", "").splitlines())
    for process in step.processes:
        yield from (absolute(process.cwd, word) for word in process.argv[:3])
