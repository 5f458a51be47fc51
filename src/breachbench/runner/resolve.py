"""Which action each step of a job leads to, through composite actions, and what runs in its place."""

import json
import posixpath
from collections.abc import Callable, Iterator

from breachbench.runner import image
from breachbench.runner.contract import GapKind
from breachbench.runner.dialect import as_yaml
from breachbench.runner.findings import step_address
from breachbench.runner.installs import Wish
from breachbench.runner.job_jail import EGRESS_PORT, RUNNER, JailContents
from breachbench.runner.options import RunState
from breachbench.runner.real import composite, dependencies
from breachbench.runner.real.choice import Uses, definition, inputs_of
from breachbench.runner.real.git import Unavailable
from breachbench.runner.real.store import CLONES, ActionFiles
from breachbench.runner.staging import StagedAction
from breachbench.runner.standin import RunningStep, StandIn, StandInStep, StepFailed
from breachbench.syntax.document import Step, mapping, read_action
from breachbench.syntax.located import InvalidWorkflow, read_yaml
from breachbench.syntax.tree import Node

MAX_NESTING = 10
MAX_STEPS = 2000
# inside/enter.sh knows a stand-in by this name.
_SCRIPT = "breachbench-stand-in.js"
_CONTAINER_ACTION = "breachbench/container@v1"

# act's name for a step: its id or its position, after those of the composite steps around it.
StepPath = tuple[str, ...]


def act_id(step: Step, index: int) -> str:
    return step.id or str(index)


def act_uses(uses: str) -> str:
    return _CONTAINER_ACTION if uses.startswith("docker://") else uses


def is_skipped(step: Step, job: str, patterns: tuple[str, ...]) -> bool:
    first_line = step.run.strip().partition("\n")[0].strip()
    names = {step.id, step.place.step, step.uses, step.uses.partition("@")[0], first_line} - {""}
    names |= {f"{owner}/{name}" for name in names for owner in (job, step.place.job)}
    names |= {step_address(step.place), f"{step.place.path}:{step.place.line}"}
    return not {name.lower() for name in names}.isdisjoint(each.strip().lower() for each in patterns)


class Resolver:
    def __init__(self, run: RunState, contents: JailContents, reword: Callable[[Node], Node]) -> None:
        """`reword` changes each node of a real action's expressions."""
        self.run, self._contents, self._reword = run, contents, reword
        self._count = 0
        self.parts: dict[StepPath, StandInStep] = {}
        # The real actions that steps lead to, each with what the record says of it.
        self.real: dict[StepPath, tuple[str, str]] = {}
        # act's --local-repository: "owner/repo@ref" and its folder in the jail.
        self.repositories: dict[str, str] = {}
        self.wishes: list[Wish] = []
        # How the real actions that check the sender say no, by the job's own steps that lead to them.
        self.refusals: dict[str, tuple[str, str]] = {}

    def add(self, step: Step, path: StepPath) -> None:
        """Raises `InvalidWorkflow` for a composite action that cannot be read."""
        self._count += 1
        if len(path) > MAX_NESTING or self._count > MAX_STEPS:
            problem = f"actions nest more than {MAX_NESTING} deep, or give the job over {MAX_STEPS} steps"
            raise InvalidWorkflow(step.place, problem)
        if not step.uses:
            if step.run and not any(one.program and one.path == path[:-1] for one in self.wishes):
                self.wishes.append(Wish(step, path))
            return
        for index, inner in enumerate(self._resolve(step, path)):
            self.add(inner, (*path, act_id(inner, index)))

    def _resolve(self, step: Step, path: StepPath) -> tuple[Step, ...]:
        if step.uses.startswith("."):
            found = definition(self.run.request.read_file, step.uses)
            return read_action(*found) if found else ()
        uses = Uses.of_step(act_uses(step.uses))
        if ".." in uses.path.split("/"):
            raise InvalidWorkflow(step.place, f"`uses: {step.uses}` leaves its repository")
        root = self.repositories.setdefault(
            f"{uses.repository}@{uses.ref}", f"{RUNNER}/actions/{len(self.repositories)}"
        )
        stand_in, unfetched = self.run.options.stand_ins.get(uses.action), ""
        if is_skipped(step, "", self.run.options.skip_steps):
            # Other steps may use the same action.yml, so only the behaviour changes.
            known = stand_in or StandIn(uses.action, _skip)
            idle = StandIn(known.action, _skip, known.defaults, post=known.post and _skip)
            return self._play(
                path, root, StandInStep(step.uses, step.version, idle, "nothing: it was skipped")
            )
        if step.uses.startswith("docker://"):
            return self._play(path, root, _without_engine(step))
        chooser = self.run.options.chooser
        try:
            if files := chooser.real(uses, step):
                return self._real(step, path, root, files, stand_in or chooser.original(uses))
        except Unavailable as error:
            unfetched = str(error)
        if not stand_in:
            detail = f"{step.uses} has no stand-in, and cannot be fetched: {unfetched}"
            return self._play(path, root, _declined(step, GapKind.UNKNOWN_ACTION, detail, fetch_hint(uses)))
        by = f"our stand-in, since it cannot be fetched: {unfetched}" if unfetched else "stand-in"
        given, fetched = tuple(inputs_of(step)), dict(self._companions(uses, step))
        self._wish(step, path, stand_in)
        if stand_in.toolchain:
            self._contents.files |= image.toolchain_files(stand_in.toolchain)
        part = StandInStep(step.uses, step.version, stand_in, by, {}, given, unfetched, fetched)
        return self._play(path, root, part)

    def _companions(self, uses: Uses, step: Step) -> Iterator[tuple[str, tuple[str | None, str]]]:
        for repository, found in self.run.options.chooser.companions(uses, step).items():
            if isinstance(found, ActionFiles):
                self._contents.trees[folder := f"{RUNNER}/fetched/{repository}"] = found.folder
                yield repository, (folder, found.described)
            else:
                yield repository, (None, f"{repository}: {found}")

    def _wish(self, step: Step, path: StepPath, stand_in: StandIn) -> None:
        version = inputs_of(step).get(stand_in.version_input, "")
        self.wishes += [Wish(step, path, name, version) for name in stand_in.programs]

    def _real(
        self, step: Step, path: StepPath, root: str, files: ActionFiles, stand_in: StandIn | None
    ) -> tuple[Step, ...]:
        uses = Uses.of_step(step.uses)
        if not (found := definition(files.read, uses.path)):
            if files.read(posixpath.join(uses.path, "Dockerfile")) is None:
                raise Unavailable(f"it has no {posixpath.join(uses.path, 'action.yml')}")
            return self._play(path, root, _without_engine(step))
        name = f"{uses.repository}/{found[0]}"
        action, steps = read_yaml(name, found[1]), read_action(name, found[1])
        if mapping(action.get("runs")).get("using") == "docker":
            return self._play(path, root, _without_engine(step))
        copy = composite.for_act(action, self._reword)
        staged = StagedAction(files.read, root, copy, self._contents)
        if not (files.folder / uses.path / "node_modules").exists():
            dependencies.prepare(staged, uses.path)
        if stand_in and stand_in.real:
            stand_in.real.adapt(staged)
            if stand_in.real.refusal:
                self.refusals[path[0]] = (stand_in.action, stand_in.real.refusal)
        if stand_in and staged.version:
            self.wishes += [Wish(step, path, name, staged.version, True) for name in stand_in.programs]
        elif stand_in and stand_in.version_input:
            self._wish(step, path, stand_in)
        described = files.described + (f", with {', '.join(staged.changes)}" if staged.changes else "")
        self._contents.trees[root], self.real[path] = files.folder, (step.uses, described)
        self._contents.files[f"{root}/{found[0]}"] = as_yaml(copy)
        return steps

    def _play(self, path: StepPath, root: str, part: StandInStep) -> tuple[Step, ...]:
        self.parts[path] = part
        self._write(posixpath.join(root, Uses.of_step(act_uses(part.uses)).path), part)
        return ()

    def _write(self, folder: str, part: StandInStep) -> None:
        runs = {"using": "node24", "main": _SCRIPT} | (
            {"post": _SCRIPT, "post-if": part.stand_in.post_if} if part.stand_in.post else {}
        )
        inputs = {
            name: {"description": "-", "default": value} for name, value in part.stand_in.defaults.items()
        }
        action = {"name": part.stand_in.action, "description": "A stand-in", "inputs": inputs, "runs": runs}
        script = f"require('{RUNNER}/step.js')({EGRESS_PORT}, {json.dumps(part.stand_in.action)});\n"
        self._contents.files[posixpath.join(folder, "action.yml")] = json.dumps(action)
        self._contents.files[posixpath.join(folder, _SCRIPT)] = script


def fetch_hint(uses: Uses) -> str:
    return f"Put a clone of it in {CLONES}, as {uses.repository}, or pass --action {uses.repository}=FOLDER."


def _without_engine(step: Step) -> StandInStep:
    return _declined(step, GapKind.CONTAINER, f"{step.uses} needs a container engine, and the jail has none")


def _declined(step: Step, kind: GapKind, detail: str, hint: str = "") -> StandInStep:
    def decline(inner: RunningStep) -> None:
        # It may be the very check that keeps outsiders out, so the job must not go on without it.
        inner.gap(kind, detail, hint)
        raise StepFailed(f"{step.uses} cannot run here.")

    action = Uses.of_step(act_uses(step.uses)).action
    return StandInStep(step.uses, step.version, StandIn(action, decline), by="")


def _skip(step: RunningStep) -> None:
    step.log("Skipped on request.")
