"""What plays a `uses`: the folder that the user gave, a stand-in, or the real action at its pin."""

import contextlib
import posixpath
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from breachbench.core.text import decode
from breachbench.runner.real.git import Unavailable
from breachbench.runner.real.store import ActionFiles, ActionStore
from breachbench.runner.standin import StandIn
from breachbench.syntax import values
from breachbench.syntax.document import Step, read_action, read_workflow
from breachbench.syntax.located import InvalidWorkflow
from breachbench.syntax.place import Place

Reader = Callable[[str], bytes | None]
_CALL = re.compile(r"(?:\.|([\w.-]+/[\w.-]+))/(\.github/workflows/[^/@]+)(?:@(.+))?")


@dataclass(frozen=True)
class Uses:
    """Another repository's action or workflow. A called workflow of the same one has only a `path`."""

    repository: str
    path: str
    ref: str

    @classmethod
    def of_step(cls, uses: str) -> "Uses":
        action, _, ref = uses.partition("@")
        parts = action.rstrip("/").split("/")
        return cls("/".join(parts[:2]), "/".join(parts[2:]), ref)

    @classmethod
    def of_job(cls, uses: str) -> "Uses | None":
        return cls(*parts.groups("")) if (parts := _CALL.fullmatch(uses)) else None

    @property
    def action(self) -> str:
        return f"{self.repository}/{self.path}".rstrip("/").lower()


@dataclass(frozen=True)
class Chooser:
    # The folders of `--action`, by "owner/repo", and the stand-ins by their actions, in lower case.
    given: Mapping[str, Path]
    stand_ins: Mapping[str, StandIn]
    store: ActionStore
    prefer_real: bool = False

    def real(self, uses: Uses, step: Step | None = None) -> ActionFiles | None:
        """None if its stand-in plays it. Raises `Unavailable`."""
        if folder := self.given.get(uses.repository.lower()):
            return ActionFiles(folder, str(folder))
        if stand_in := self.stand_ins.get(uses.action):
            covers = stand_in.releases.models(stand_in.releases.pin(uses.ref, step.version if step else ""))
            unfit = stand_in.real is None or not stand_in.real.runs_with(inputs_of(step))
            if unfit or (covers and not self.prefer_real):
                return None
        return self.store.open(uses.repository, uses.ref)

    def original(self, uses: Uses) -> StandIn | None:
        """The stand-in of the action that this one, by its name, is a fork of."""
        name = uses.action.partition("/")[2]
        runnable = (one for one in self.stand_ins.values() if one.real)
        return next((one for one in runnable if name.startswith(one.action.partition("/")[2])), None)

    def companions(self, uses: Uses, step: Step) -> dict[str, ActionFiles | Unavailable]:
        """The other repositories that its stand-in needs, each at its "@REF" or its default branch."""
        found: dict[str, ActionFiles | Unavailable] = {}
        stand_in = self.stand_ins.get(uses.action)
        for repository in stand_in.fetches(inputs_of(step)) if stand_in else ():
            name, _, ref = repository.partition("@")
            try:
                found[repository] = self.store.open(name, ref or "HEAD", "its files")
            except Unavailable as error:
                found[repository] = error
        return found

    def settle(self, workflows: Mapping[str, str], read: Reader, skipped: Callable[[Step], bool]) -> None:
        """Fetch all that these workflows lead to. What is wrong with any of it, its run tells."""
        seen: set[str] = set()

        def follow_steps(steps: Iterable[Step]) -> None:
            for step in steps:
                name = f"{step.uses} {step.place}"
                if name in seen or step.uses.startswith("docker://") or not step.uses or skipped(step):
                    continue
                seen.add(name)
                with contextlib.suppress(Unavailable, InvalidWorkflow, RecursionError):
                    if step.uses.startswith("."):
                        found = definition(read, step.uses)
                    else:
                        self.companions(uses := Uses.of_step(step.uses), step)
                        files = self.real(uses, step)
                        found = definition(files.read, uses.path) if files else None
                    follow_steps(read_action(*found) if found else ())

        def follow_workflow(path: str, text: str, home: Uses | None) -> None:
            for job in read_workflow(path, text).jobs.values():
                follow_steps(job.steps)
                called = Uses.of_job(job.uses)
                source = called if called and called.repository else home
                if called and source and (name := f"{source}/{called.path}") not in seen:
                    seen.add(name)
                    with contextlib.suppress(Unavailable, InvalidWorkflow, RecursionError):
                        if (files := self.real(source)) and (data := files.read(called.path)):
                            follow_workflow(called.path, text_of(called.path, data), source)

        for path, text in workflows.items():
            with contextlib.suppress(InvalidWorkflow):
                follow_workflow(path, text, None)


def inputs_of(step: Step | None) -> dict[str, str]:
    return {name.lower(): values.text(value) for name, value in step.inputs.items()} if step else {}


def definition(read: Reader, folder: str) -> tuple[str, str] | None:
    """The path and text of the action.yml in `folder`."""
    for name in ("action.yml", "action.yaml"):
        path = posixpath.normpath(posixpath.join(folder, name))
        if (data := read(path)) is not None:
            return path, text_of(path, data)
    return None


def text_of(path: str, data: bytes) -> str:
    try:
        return decode(data)
    except UnicodeDecodeError:
        raise InvalidWorkflow(Place(path, 1), "the file is not UTF-8 text") from None
