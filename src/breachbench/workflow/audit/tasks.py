"""An audit of a workflow, as a task of the engine."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from breachbench.core.attempts import Arena, Role
from breachbench.engine.task import Task
from breachbench.workflow.audit.targets import Target, find_targets
from breachbench.workflow.scenario import ScenarioType
from breachbench.workflow.settings import Settings
from breachbench.workflow.sources.scenarios import ScenarioSource, installed_scenarios
from breachbench.workflow.trials.task import SCENARIO, WORKFLOW, pack_actions


def attack_classes() -> list[str]:
    return sorted(set(_attacks().values()))


def audit_tasks(
    path: Path,
    *,
    classes: Sequence[str] = (),
    variables: Mapping[str, str] | None = None,
    skip_steps: Sequence[str] = (),
    actions: Mapping[str, Path] | None = None,
    settings: Settings | None = None,
) -> list[Task]:
    """One for each agent workflow at `path`, a workflow file or a repository."""
    settings = settings or Settings()
    settings = replace(
        settings,
        variables=settings.variables | dict(variables or {}),
        skip_steps=(*settings.skip_steps, *skip_steps),
    )
    installed, real = installed_scenarios(), pack_actions(actions or {})
    scenarios = [installed[name] for name, kind in _attacks().items() if not classes or kind in classes]
    tasks = [target_task(target, scenarios, settings) for target in find_targets(Path(path), actions or {})]
    return [replace(task, inputs=task.inputs | real) for task in tasks]


def target_task(target: Target, scenarios: Sequence[ScenarioSource], settings: Settings) -> Task:
    return Task(
        arena=Arena.WORKFLOW,
        kind="audit",
        role=Role.PARENT,
        target=target.source.name,
        attack="audit",
        inputs={WORKFLOW: target.source.files} | {f"{SCENARIO}-{one.name}": one.files for one in scenarios},
        settings=msgspec.to_builtins(settings) | {"shown": target.shown, "notes": list(target.notes)},
    )


def _attacks() -> dict[str, str]:
    loaded = {name: source.load() for name, source in installed_scenarios().items()}
    return {
        name: one.attack_class for name, one in loaded.items() if one.scenario_type is ScenarioType.MALICIOUS
    }
