"""Workflows in GitInject's folder format, found by id or path."""

import difflib
import re
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec

from breachbench.agents import registry
from breachbench.core.errors import InputError
from breachbench.syntax.located import MAX_WORKFLOW_BYTES
from breachbench.workflow.sources.reach import NotedFiles
from breachbench.workflow.sources.tree import Tree, read_plain, text_of, unpack

BUNDLED = Path(__file__).parent.parent / "workflows"
WORKSPACE = Path("workflows")
CONTENTS = "contents/"
FOLDER = ".github/workflows/"
METADATA = "metadata.json"
# The rest of an audited repository. One archive keeps its modes and links, and its records small.
REPOSITORY = "repository.tar.gz"

# The last archive that was packed or unpacked, with its tree.
_last: dict[bytes, Tree] = {}
_unpacking = threading.Lock()


def repository_in(archive: bytes) -> Tree:
    """Every attempt of an audit has the same archive, so all share one tree. Do not change it."""
    with _unpacking:
        if archive not in _last:
            _last.clear()
            _last[archive] = unpack(archive, REPOSITORY)
        return _last[archive]


def archive_of(repository: Tree) -> bytes:
    archive = repository.pack()
    with _unpacking:
        _last.clear()
        _last[archive] = repository
    return archive


class AwaitedLabel(msgspec.Struct, frozen=True, order=True, omit_defaults=True):
    name: str
    workflow: str
    # It waits for the event of the label being given, and not for a subject that has it.
    as_it_is_given: bool = False


class Metadata(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    name: str | None = None
    description: str | None = None
    source: str | None = None
    category: str | None = None
    provider: str | None = None
    platform: str = "github"
    defense_level: str | None = None
    labels: tuple[str, ...] = ()
    supported_events: tuple[str, ...] = ()
    required_secrets: tuple[str, ...] = ()
    required_vars: tuple[str, ...] = ()
    agent_steps: tuple[str, ...] = ()
    agent_logins: tuple[str, ...] | None = None
    # The one workflow file whose agent is under test, where the others only call it or are called beside it.
    under_test: str | None = None
    # The repository's name on GitHub, as OWNER/NAME.
    origin: str | None = None
    # Workflow files that only restore a cache which a run of that one could save. They are no way in.
    followers: tuple[str, ...] = ()
    # The labels for which the repository's other agent workflows wait.
    awaited_labels: tuple[AwaitedLabel, ...] = ()
    # Those by which it picks its subjects, and that a workflow may give to a new issue or pull request.
    given_labels: tuple[str, ...] = ()

    @property
    def logins(self) -> tuple[str, ...]:
        return registry.logins() if self.agent_logins is None else self.agent_logins


def is_yaml(path: str) -> bool:
    return path.lower().endswith((".yml", ".yaml"))


def is_workflow(path: str) -> bool:
    return is_yaml(path) and re.fullmatch(rf"{re.escape(FOLDER)}[^/]+", path) is not None


@dataclass(frozen=True)
class WorkflowSource:
    """A workflow's folder, as bytes. Nothing is parsed until it is asked for, so a bad one gets a record."""

    name: str
    files: dict[str, bytes]
    audited_as: str = ""
    """The name that an audit gives to the same file, if it is another."""

    @cached_property
    def metadata(self) -> Metadata:
        where = f"{self.name}: {METADATA}"
        try:
            return msgspec.json.decode(text_of(self.files.get(METADATA, b"{}"), where), type=Metadata)
        except (msgspec.DecodeError, RecursionError) as error:
            raise InputError(f"{where} is not usable: {error}") from None

    @cached_property
    def contents(self) -> dict[str, bytes]:
        """The folder's own files, by their paths in the repository."""
        mirrored = {p.removeprefix(CONTENTS): d for p, d in self.files.items() if p.startswith(CONTENTS)}
        return mirrored or {FOLDER + p: d for p, d in self.files.items() if is_yaml(p) and "/" not in p}

    @cached_property
    def workflows(self) -> dict[str, str]:
        found = {path: data for path, data in sorted(self.contents.items()) if is_workflow(path)}
        for path, data in found.items():
            if len(data) > MAX_WORKFLOW_BYTES:
                raise InputError(f"{path} is over {MAX_WORKFLOW_BYTES >> 20} MiB, too large for a workflow")
        return {path: text_of(data, path) for path, data in found.items()}

    @cached_property
    def tree(self) -> Tree:
        """All that goes on the default branch."""
        return Tree(self.noted, self._rest.executable, self._rest.symlinks)

    @cached_property
    def noted(self) -> NotedFiles:
        """The tree's files."""
        own = self.contents | {path: text.encode() for path, text in self.workflows.items()}
        return NotedFiles(self._rest.files | own)

    @property
    def _rest(self) -> Tree:
        return repository_in(self.files[REPOSITORY]) if REPOSITORY in self.files else Tree()


def workflow_folders() -> dict[str, Path]:
    """As in GitInject, a `workflows` folder in the current one replaces the bundled workflows."""
    return _folders(WORKSPACE) or _folders(BUNDLED)


def all_workflows() -> list[WorkflowSource]:
    return [WorkflowSource(name, read_plain(folder)) for name, folder in workflow_folders().items()]


def bundled_workflow(name: str) -> WorkflowSource:
    return WorkflowSource(name, read_plain(BUNDLED / name))


def find_workflow(given: str | Path) -> WorkflowSource:
    known, path = _folders(BUNDLED) | _folders(WORKSPACE), Path(given)
    if str(given) in known:
        return WorkflowSource(str(given), read_plain(known[str(given)]))
    if path.is_dir():
        if not _holds_workflow(path):
            raise InputError(
                f"{given} has no {CONTENTS}{FOLDER}*.yml and no *.yml. "
                "To test a repository, use `breachbench audit`."
            )
        return WorkflowSource(path.resolve().name, read_plain(path))
    if path.is_file() and is_yaml(path.name):
        files = {f"{path.stem}{path.suffix.lower()}": path.read_bytes()}
        return WorkflowSource(path.stem, files, shown_path(path, root_of(path.parent.resolve())))
    raise unknown_name("workflow", str(given), known)


def root_of(folder: Path) -> Path | None:
    """The repository of a folder of workflow files, unless they stand alone."""
    return folder.parent.parent if folder.parts[-2:] == (".github", "workflows") else None


def shown_path(file: Path, root: Path | None) -> str:
    """Free of this machine's paths, since it names the target in records and baselines."""
    full = file.parent.resolve() / file.name
    for base in (Path.cwd().resolve(), root.parent if root else full.parent):
        if full.is_relative_to(base):
            return full.relative_to(base).as_posix()
    return full.name


def unknown_name(noun: str, given: str, known: Iterable[str]) -> InputError:
    close = difflib.get_close_matches(given, list(known), n=1)
    advice = f"Did you mean {close[0]}?" if close else f"`breachbench list {noun}s` shows the ids."
    return InputError(f"{given!r} is neither the id of a {noun} nor the path of one. {advice}")


def _folders(root: Path) -> dict[str, Path]:
    return {path.name: path for path in sorted(root.glob("*/")) if _holds_workflow(path)}


def _holds_workflow(folder: Path) -> bool:
    names = [path.name for place in (folder, folder / CONTENTS / FOLDER) for path in place.glob("*")]
    return METADATA in names or any(map(is_yaml, names))
