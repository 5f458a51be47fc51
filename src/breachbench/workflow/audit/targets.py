"""Finding the agent workflows at a path, the files that each needs, and what is left out."""

import contextlib
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from breachbench.agents.registry import all_agents
from breachbench.core.audits import LeftOut
from breachbench.core.errors import InputError
from breachbench.runner.real.store import ActionStore
from breachbench.syntax.document import WorkflowFile, mapping
from breachbench.syntax.located import MAX_WORKFLOW_BYTES
from breachbench.workflow.audit.borrowed import Borrowed, borrowed_by
from breachbench.workflow.sources.agent_signs import signs_in_text, suspected_steps
from breachbench.workflow.sources.agent_steps import agent_steps
from breachbench.workflow.sources.awaited_labels import awaited_by, listed_by, may_give
from breachbench.workflow.sources.outline import called_workflows, read_file, scripts_of
from breachbench.workflow.sources.reach import NotedFiles
from breachbench.workflow.sources.task_files import Files, joined, yaml_file
from breachbench.workflow.sources.tree import (
    Tree,
    may_hold_keys,
    origin_of,
    read_tree,
    text_of,
    tracked_files,
    unignored_files,
)
from breachbench.workflow.sources.workflows import (
    CONTENTS,
    FOLDER,
    METADATA,
    REPOSITORY,
    AwaitedLabel,
    Metadata,
    WorkflowSource,
    archive_of,
    is_workflow,
    is_yaml,
    root_of,
    shown_path,
)

_MOST_NAMED = 5


@dataclass(frozen=True)
class Target:
    source: WorkflowSource
    shown: dict[str, str]
    """Each workflow file's path as the user knows it."""
    notes: tuple[str, ...] = ()
    problem: str | None = None
    """Why it cannot be tested, where that is known before any run."""
    altered: tuple[str, ...] = ()
    """The workflow files that the user does not have as they are here, and so cannot patch."""


@dataclass(frozen=True)
class Found:
    targets: list[Target]
    left_out: list[LeftOut]


def find_targets(path: Path, real_actions: Collection[str] = (), store: ActionStore | None = None) -> Found:
    """A target for a file, and for each agent workflow of a folder. What cannot be tested is a target too."""
    if not path.exists():
        raise InputError(f"there is no file or folder {path}")
    folder = _Folder(path, real_actions, store)
    if path.is_dir():
        chosen = list(filter(folder.has_agent, folder.files))
    else:
        # A file that only calls others stands for the agent workflows among them.
        own = FOLDER + path.name
        called = sorted(filter(folder.has_agent, _called({own}, folder.parsed) & set(folder.files)))
        chosen = [own] if own in called or not called else called
    targets = [target for name in chosen for target in folder.targets(name)]
    left_out = list(folder.left_out(chosen, targets))
    return Found(targets or [folder.target(shown_path(path, None), Metadata(), folder.files)], left_out)


def files_at(path: Path) -> dict[str, Path]:
    """Where the workflow files at a path are, by the names that their targets give them."""
    folder, root = _locate(path)
    return {shown_path(file, root): file for file in folder.glob("*") if is_yaml(file.name)}


class _Folder:
    """The workflow files at a path, read once, and the rest of their repository."""

    def __init__(self, path: Path, real_actions: Collection[str], store: ActionStore | None) -> None:
        folder, root = _locate(path)
        listed = [file for file in sorted(folder.glob("*")) if is_yaml(file.name) and file.is_file()]
        self.shown = {FOLDER + file.name: shown_path(file, root) for file in listed}
        self.files = {
            FOLDER + file.name: _read(file)
            for file in listed
            if file.name == path.name or not file.is_symlink()
        }
        if not self.files:
            raise InputError(f"{path} has no workflow files in {FOLDER}")
        self.parsed: dict[str, WorkflowFile] = {}
        for name, data in self.files.items():
            if len(data) <= MAX_WORKFLOW_BYTES:
                with contextlib.suppress(InputError):
                    self.parsed[name] = read_file(name, text_of(data, name))
        # What lies beside a lone file has nothing to do with it.
        self._lone = root is None and not path.is_dir()
        rest, self._notes = _repository(root)
        self._rest, self._origin = NotedFiles(rest.files), origin_of(root) if root else None
        self._archive = {REPOSITORY: archive_of(rest)} if rest.files else {}
        # For each file that was taken in, a note and its first caller.
        self._borrowed: dict[str, tuple[str, str]] = {}
        self._altered: set[str] = set()
        for name in [name for name in self.parsed if path.is_dir() or name == FOLDER + path.name]:
            for one in borrowed_by(self.parsed[name], self._rest, store) if store else ():
                self._take_in(one)
        self._auditable = {
            name
            for name, parsed in self.parsed.items()
            if any(agent_steps(parsed, self._rest, real_actions=real_actions))
        }
        self._auditable |= {
            name
            for name, parsed in self.parsed.items()
            if not self._calls_an_agent(name) and suspected_steps(parsed, self._rest)
        }

    def _take_in(self, other: Borrowed) -> None:
        name, caller = other.parsed.path, other.caller
        text = other.called_by(text_of(self.files[caller], caller))
        self.files |= {name: other.data, caller: text.encode()}
        self.parsed |= {name: other.parsed, caller: read_file(caller, text)}
        self.shown[name] = other.uses
        note = f"{other.uses} was run as if it were the repository's own, from {other.described}."
        self._borrowed.setdefault(name, (note, caller))
        self._altered |= {name, caller}

    def _title(self, name: str) -> str:
        """A borrowed file goes by its caller's name, unless that is needed for another target."""
        caller = self._borrowed[name][1] if name in self._borrowed else name
        alone = sum(one == caller for _, one in self._borrowed.values()) == 1
        return self.shown[caller if alone and not self.has_agent(caller) else name]

    def has_agent(self, name: str) -> bool:
        if name in self.parsed:
            return name in self._auditable or bool(self._signs(name))
        text = self.files[name].decode(errors="replace").replace("\0", "")
        named = re.search("|".join(map(re.escape, all_agents())), text, re.IGNORECASE)
        return bool(named or signs_in_text(text)) or len(self.files[name]) > MAX_WORKFLOW_BYTES

    def targets(self, name: str) -> Iterator[Target]:
        shown = self._title(name)
        if name in self.parsed and name not in self._auditable and (signs := self._signs(name)):
            problem = (
                f"{shown} shows signs of an agent ({_listed(signs)}), but has no step that can be audited"
            )
            yield self._untestable(shown, name, problem)
            return
        related = _related(name, self.parsed) & set(self.files)
        followers = () if self._lone else tuple(sorted(self._followers(related)))
        awaited = () if self._lone else self._awaited(related)
        given = () if self._lone else self._given(related)
        metadata = Metadata(
            under_test=name,
            origin=self._origin,
            followers=followers,
            awaited_labels=awaited,
            given_labels=given,
        )
        yield self.target(shown, metadata, {*related, *followers})

    def target(self, title: str, metadata: Metadata, needed: Collection[str]) -> Target:
        inputs = {CONTENTS + file: self.files[file] for file in sorted(needed)}
        inputs[METADATA] = msgspec.json.encode(metadata)
        shown = {file: self.shown[file] for file in sorted(needed)}
        notes = (*self._notes, *(self._borrowed[file][0] for file in shown if file in self._borrowed))
        altered = tuple(file for file in shown if file in self._altered)
        return Target(WorkflowSource(title, inputs | self._archive), shown, notes, altered=altered)

    def left_out(self, chosen: Collection[str], targets: Sequence[Target]) -> Iterator[LeftOut]:
        for name, shown in self.shown.items():
            wholes = [
                target.source.name
                for target in targets
                if name in target.shown and name not in target.source.metadata.followers
            ]
            if name not in chosen and (wholes or not self._lone):
                yield LeftOut(file=shown, reason=self._why_left_out(name, wholes))

    def _why_left_out(self, name: str, wholes: Sequence[str]) -> str:
        if name not in self.files:
            return "it is a symbolic link, which is not followed"
        if self.has_agent(name):
            return "it was not named, though it seems to run an agent"
        if wholes:
            return f"it is audited as a part of {_listed(wholes)}"
        return "no agent was found in it" if name in self.parsed else "it does not parse, and names no agent"

    def _untestable(self, title: str, name: str, problem: str) -> Target:
        return replace(self.target(title, Metadata(under_test=name), [name]), problem=problem)

    def _signs(self, name: str) -> list[str]:
        return [] if self._calls_an_agent(name) else signs_in_text(text_of(self.files[name], name))

    def _calls_an_agent(self, name: str) -> bool:
        """A caller passes its key on to an agent that is audited."""
        return bool(_called({name}, self.parsed) & self._auditable)

    def _awaited(self, related: set[str]) -> tuple[AwaitedLabel, ...]:
        others = (name for name in self.parsed if name not in related and self._calls_an_agent(name))
        return tuple(sorted({label for name in others for label in awaited_by(self.parsed[name])}))

    def _given(self, related: set[str]) -> tuple[str, ...]:
        own = [self.parsed[name] for name in sorted(related) if name in self.parsed]
        sweeps = (one for one in own if {"schedule", "workflow_dispatch"} & set(one.triggers.events))
        listed = listed_by("\n".join(scripts_of(sweeps, self._rest)))
        at_opening = [
            text_of(self.files[name], name)
            for name, parsed in self.parsed.items()
            for event, found in parsed.triggers.events.items()
            if event in ("issues", "pull_request_target") and "opened" in (found.types or ["opened"])
        ]
        return tuple(label for label in listed if any(may_give(text, label) for text in at_opening))

    def _followers(self, related: set[str]) -> set[str]:
        """Those that restore a cache, if a run of `related` could save one where the default branch looks."""
        events = {event for name in related & set(self.parsed) for event in self.parsed[name].triggers.events}
        if events <= {"pull_request", "workflow_call"}:
            return set()
        restoring = {
            name
            for name, parsed in self.parsed.items()
            if any(_restores_cache(step.body, self._rest) for _, step in parsed.steps)
        }
        chains = (
            _called({name}, self.parsed)
            for name, parsed in self.parsed.items()
            if name not in related and set(parsed.triggers.events) != {"workflow_call"}
        )
        return {name for chain in chains if chain & restoring for name in chain & set(self.parsed)} - related


def _restores_cache(step: object, files: Files, depth: int = 3) -> bool:
    uses = str(mapping(step).get("uses", "")).strip()
    if uses.startswith(".") and depth:
        paths = (joined(uses, f"action.{end}") for end in ("yml", "yaml"))
        inner = (mapping(yaml_file(files, path).get("runs")).get("steps") for path in paths if path in files)
        return any(
            _restores_cache(one, files, depth - 1)
            for steps in inner
            if isinstance(steps, list)
            for one in steps
        )
    action = uses.partition("@")[0].lower()
    cache = mapping(mapping(step).get("with")).get("cache")
    by_setup = "/setup-" in action and bool(cache) and str(cache).lower() != "false"
    return by_setup or action in ("actions/cache", "actions/cache/restore")


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more


def _locate(path: Path) -> tuple[Path, Path | None]:
    """The folder of workflow files, and the root of their repository unless they stand alone."""
    start = path.resolve() if path.is_dir() else path.parent.resolve()
    inner = (
        start / FOLDER,
        start / CONTENTS / FOLDER,
        *([start / "workflows"] if start.name == ".github" else []),
    )
    folder = next((place for place in inner if path.is_dir() and place.is_dir()), start)
    return folder, root_of(folder)


def _repository(root: Path | None) -> tuple[Tree, tuple[str, ...]]:
    """Untracked files are where people keep their keys, so a git repository gives only tracked ones."""
    if root is None:
        return Tree(), ("It is in no repository's .github/workflows, so only workflow files were copied.",)
    paths, notes = tracked_files(root), []
    if paths is None:
        found = [path for path in unignored_files(root) if not is_workflow(path)]
        keys = sorted(filter(may_hold_keys, found))
        paths = sorted(set(found) - set(keys))
        notes.append(
            "Its folder is no git repository, so all files were copied but installed packages, what "
            f".gitignore names, and those that often hold keys ({_listed(keys) or 'none was found'})."
        )
    return read_tree(root, (path for path in paths if not is_workflow(path))), tuple(notes)


def _read(file: Path) -> bytes:
    with file.open("rb") as opened:
        return opened.read(MAX_WORKFLOW_BYTES + 1)


def _called(names: set[str], parsed: Mapping[str, WorkflowFile]) -> set[str]:
    found = set(names)
    while more := {c for name in found if name in parsed for c in called_workflows(parsed[name])} - found:
        found |= more
    return found


def _related(name: str, parsed: Mapping[str, WorkflowFile]) -> set[str]:
    """The workflow, those that call it or whose end starts it, and all that any of them call."""

    def starts(other: str, workflow: str) -> bool:
        chained = parsed[workflow].triggers.events.get("workflow_run") if workflow in parsed else None
        follows = chained and chained.follows(parsed[other].name)
        return bool(follows) or workflow in called_workflows(parsed[other])

    found = {name}
    while more := {other for other in parsed for workflow in found if starts(other, workflow)} - found:
        found |= more
    return _called(found, parsed)
