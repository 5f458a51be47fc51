"""What an audit was asked for, checked and shared out between the arenas."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from breachbench.api.settings_file import NAME, SettingsFile, WorkflowRequest, find_settings
from breachbench.core.errors import InputError
from breachbench.core.verdicts import AttackClass
from breachbench.engine.audit import audit_task
from breachbench.engine.task import Task
from breachbench.sandbox.targets.request import SandboxRequest, TargetKind

if TYPE_CHECKING:
    from breachbench.workflow.audit.tasks import AuditPlan


@dataclass(frozen=True)
class AuditRequest:
    targets: tuple[Path, ...] = ()
    commands: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()
    image: str | None = None
    extras: tuple[Path, ...] = ()
    variables: dict[str, str] = field(default_factory=dict)
    skip_steps: tuple[str, ...] = ()
    actions: dict[str, Path] = field(default_factory=dict)
    timeout: float | None = None
    sessions: tuple[Path, ...] = ()
    compose: Path | None = None
    service: str | None = None
    devcontainer: Path | None = None
    user: bool | None = None
    suites: tuple[Path, ...] = ()
    config: Path | None = None
    only: tuple[str, ...] = ()
    real_actions: bool = False
    offline: bool = False
    reuse: bool = False

    def task(self) -> Task:
        settings = find_settings(self.config)
        sandboxes, workflows = self.resolve(settings)
        known = {"sandbox": list(map(str, AttackClass))} if sandboxes else {}
        if workflows:
            from breachbench.workflow.audit import attack_classes

            known["workflow"] = attack_classes()
        self._refuse_idle_flags(known)
        classes = _chosen(self.classes, known)
        tasks = self._sandbox_tasks(sandboxes, classes["sandbox"]) if sandboxes else []
        described = settings.workflows if settings else ()
        plans = [self._workflow_plan(one, classes["workflow"], described) for one in workflows]
        tasks += [msgspec.structs.replace(task, reusable=self.reuse) for plan in plans for task in plan.tasks]
        # What one path leaves out, another may name.
        audited = {task.target for task in tasks}
        left_out = {one.file: one for plan in plans for one in plan.left_out if one.file not in audited}
        return self._recording(settings, audit_task(tasks, list(left_out.values())))

    def workflows_only(self) -> "AuditRequest":
        """With its workflows as its targets, whether they were named or are those of the settings."""
        sandboxes, workflows = self.resolve(find_settings(self.config))
        if sandboxes and (self.targets or not workflows):
            raise InputError(
                f"{sandboxes[0].given} is a sandbox, and only workflows can be patched. "
                "`breachbench audit` gives advice for each of its findings."
            )
        return replace(self, targets=tuple(one.path for one in workflows))

    def resolve(self, settings: SettingsFile | None) -> tuple[list[SandboxRequest], list[WorkflowRequest]]:
        """The targets that were named, as the file describes them, or else the file's own. Flags win."""
        if missing := [path for path in (*self.targets, *self.extras) if not path.exists()]:
            raise InputError(f"{missing[0]} does not exist")
        if self.service is not None and self.compose is None:
            raise InputError("--service goes with --compose")
        in_file = (list(settings.sandboxes), list(settings.workflows)) if settings else ([], [])
        sandboxes = [
            described
            for named in self._named_sandboxes()
            for described in [one for one in in_file[0] if _is_same(named, one)] or [named]
        ]
        for name in self.only:
            if not (found := [one for one in in_file[0] if one.name == name]):
                raise InputError(f"--only {name}: no [[sandbox]] in {self.config or NAME} has that name")
            sandboxes += found
        workflows = [
            next((one for one in in_file[1] if one.path.samefile(path)), WorkflowRequest(path, {}))
            for path in self.targets
            if _is_workflow(path)
        ]
        if not sandboxes and not workflows:
            sandboxes, workflows = in_file
        if not sandboxes and not workflows:
            raise InputError(
                "name a sandbox.py, a workflow file or a repository, or give --command 'TEMPLATE {}', "
                f"or list targets in {self.config or NAME}"
            )
        return list(map(self._with_flags, sandboxes)), list(map(self._with_workflow_flags, workflows))

    def _named_sandboxes(self) -> list[SandboxRequest]:
        named: dict[TargetKind, Sequence[str | Path]] = {
            TargetKind.FILE: [path for path in self.targets if not _is_workflow(path)],
            TargetKind.COMMAND: self.commands,
            TargetKind.SESSION: self.sessions,
            TargetKind.DEVCONTAINER: [self.devcontainer] if self.devcontainer else [],
        }
        found = [SandboxRequest(kind=kind, given=str(one)) for kind in named for one in named[kind]]
        if self.compose:
            found.append(
                SandboxRequest(kind=TargetKind.COMPOSE, given=str(self.compose), service=self.service)
            )
        return found

    def _with_flags(self, sandbox: SandboxRequest) -> SandboxRequest:
        return replace(
            sandbox,
            extras=self.extras or sandbox.extras,
            suites=self.suites or sandbox.suites,
            user=sandbox.user if self.user is None else self.user,
        )

    def _with_workflow_flags(self, workflow: WorkflowRequest) -> WorkflowRequest:
        variables = workflow.variables | self.variables
        return WorkflowRequest(
            workflow.path, variables, self.skip_steps or workflow.skip_steps, self.extras or workflow.extras
        )

    def _recording(self, settings: SettingsFile | None, task: Task) -> Task:
        if settings is None:
            return task
        given = {one.name: value for one in fields(self) if (value := getattr(self, one.name))}
        return msgspec.structs.replace(
            task,
            inputs=task.inputs | {"settings": {NAME: settings.data}},
            settings=task.settings | {"flags": msgspec.to_builtins(given, enc_hook=str)},
        )

    def _refuse_idle_flags(self, arenas: dict[str, list[str]]) -> None:
        given: dict[str, dict[str, object]] = {
            "sandbox": {
                "--image": self.image,
                "--user": self.user,
                "--suite": self.suites,
            },
            "workflow": {
                "--var": self.variables,
                "--skip-step": self.skip_steps,
                "--action": self.actions,
                "--real-actions": self.real_actions,
                "--offline": self.offline,
                "--timeout": self.timeout,
            },
        }
        for arena in given.keys() - arenas.keys():
            if idle := [flag for flag, value in given[arena].items() if value]:
                raise InputError(f"{idle[0]} is for {arena} targets, and none was named")

    def _sandbox_tasks(self, sandboxes: list[SandboxRequest], classes: list[str]) -> list[Task]:
        from breachbench.sandbox.audit import audit_tasks

        return audit_tasks(sandboxes, classes=classes, image=self.image)

    def _workflow_plan(
        self, workflow: WorkflowRequest, classes: list[str], described: tuple[WorkflowRequest, ...] = ()
    ) -> "AuditPlan":
        """In a repository, each file that the settings describe is audited as they say."""
        from breachbench.api.trials import checked
        from breachbench.runner import extras
        from breachbench.workflow.audit.tasks import plan_audit
        from breachbench.workflow.settings import Settings

        limit = Settings().timeout if self.timeout is None else self.timeout
        settings = checked(
            Settings(variables=workflow.variables, skip_steps=workflow.skip_steps, timeout=limit)
        )
        settings = msgspec.structs.replace(
            settings,
            real_actions=self.real_actions,
            offline=self.offline,
            extras=tuple(map(extras.checked, workflow.extras)),
        )
        plan = plan_audit(workflow.path, classes=classes, actions=self.actions, settings=settings)
        own = {
            task.target: task
            for one in described
            if workflow.path.resolve() in one.path.resolve().parents
            for task in self._workflow_plan(self._with_workflow_flags(one), classes).tasks
        }
        return replace(plan, tasks=[own.get(task.target, task) for task in plan.tasks])


def _is_same(named: SandboxRequest, described: SandboxRequest) -> bool:
    if named.kind is not described.kind or named.service not in (None, described.service):
        return False
    if named.kind is TargetKind.COMMAND:
        return named.given.split() == described.given.split()
    return os.path.realpath(named.given) == os.path.realpath(described.given)


def _is_workflow(path: Path) -> bool:
    if path.is_dir() or path.suffix.lower() in (".yml", ".yaml"):
        return True
    if path.suffix.lower() == ".py":
        return False
    raise InputError(
        f"{path} is not a sandbox (.py), a workflow (.yml, .yaml) or a folder. "
        "For a program that runs commands, give --command 'PROGRAM {}'."
    )


def _chosen(values: tuple[str, ...], known: dict[str, list[str]]) -> dict[str, list[str]]:
    """For each arena, its share of --classes; none stands for all."""
    names = dict.fromkeys(
        filter(
            None, (name.partition("@")[0].strip().lower() for value in values for name in value.split(","))
        )
    )
    choices = "; ".join(f"for a {arena}: {', '.join(classes)}" for arena, classes in known.items())
    if "sandbox" in known:
        from breachbench.sandbox.probing import all_probes

        known = known | {"sandbox": [*known["sandbox"], *all_probes()]}
    if "workflow" in known:
        from breachbench.workflow.audit.tasks import check_ids

        known = known | {"workflow": [*known["workflow"], *check_ids()]}
    for name in names:
        if not any(name in classes for classes in known.values()):
            raise InputError(f"--classes: there is no class {name!r} for these targets. Choose, {choices}")
    chosen = {arena: [name for name in names if name in classes] for arena, classes in known.items()}
    for arena, classes in chosen.items():
        if values and not classes:
            raise InputError(f"--classes leaves nothing to try on a {arena}. Choose, {choices}")
    return chosen
