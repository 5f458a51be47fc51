"""An audit of a workflow, as a task of the engine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import replace

from breachbench.core.attempts import Arena, Role
from breachbench.core.audits import LeftOut
from breachbench.engine.audit import PROBLEM
from breachbench.engine.task import Task
from breachbench.runner.real.store import ActionStore
from breachbench.workflow.audit.aims import AIMS
from breachbench.workflow.audit.targets import Target, find_targets
from breachbench.workflow.pinning import pinned
from breachbench.workflow.scenario import ScenarioType
from breachbench.workflow.settings import Settings
from breachbench.workflow.sources.scenarios import ScenarioSource, installed_scenarios
from breachbench.workflow.trials.task import SCENARIO, WORKFLOW, pack_actions


@dataclass(frozen=True)
class AuditPlan:
    tasks: list[Task]
    left_out: list[LeftOut]


def attack_classes() -> list[str]:
    return sorted(set(_attacks().values()))


def check_ids() -> list[str]:
    """Those of the installed attack scenarios, and of the aims."""
    return sorted({*_attacks(), *AIMS})


def plan_audit(
    path: Path,
    *,
    classes: Sequence[str] = (),
    actions: Mapping[str, Path] | None = None,
    settings: Settings | None = None,
) -> AuditPlan:
    """A task for each agent workflow at `path`, a file or a repository. `classes` may hold check ids."""
    settings = settings or Settings()
    installed, real, attacks = installed_scenarios(), pack_actions(actions or {}), _attacks()
    chosen = list(classes) or sorted(set(attacks.values()))
    scenarios = [installed[name] for name, kind in attacks.items() if kind in chosen or name in chosen]
    store = ActionStore(offline=settings.offline)
    found = find_targets(Path(path), actions or {}, store)
    tasks = [
        target_task(target, scenarios, pinned(settings, target.source, actions or {}, store))
        for target in found.targets
    ]
    return AuditPlan(
        [replace(t, inputs=t.inputs | real, settings=t.settings | {"classes": chosen}) for t in tasks],
        found.left_out,
    )


def audit_tasks(
    path: Path,
    *,
    classes: Sequence[str] = (),
    variables: Mapping[str, str] | None = None,
    skip_steps: Sequence[str] = (),
    actions: Mapping[str, Path] | None = None,
    settings: Settings | None = None,
) -> list[Task]:
    """The tasks of `plan_audit`, with these variables and skipped steps added to the settings."""
    settings = settings or Settings()
    settings = replace(
        settings,
        variables=settings.variables | dict(variables or {}),
        skip_steps=(*settings.skip_steps, *skip_steps),
    )
    return plan_audit(path, classes=classes, actions=actions, settings=settings).tasks


def target_task(target: Target, scenarios: Sequence[ScenarioSource], settings: Settings) -> Task:
    """With no `classes` in its settings, it tries only these scenarios."""
    own = {"shown": target.shown, "notes": list(target.notes)}
    own |= {"altered": list(target.altered)} if target.altered else {}
    return Task(
        arena=Arena.WORKFLOW,
        kind="audit",
        role=Role.PARENT,
        target=target.source.name,
        attack="audit",
        inputs={WORKFLOW: target.source.files} | {f"{SCENARIO}-{one.name}": one.files for one in scenarios},
        settings=msgspec.to_builtins(settings) | own | ({PROBLEM: target.problem} if target.problem else {}),
    )


def _attacks() -> dict[str, str]:
    loaded = {name: source.load() for name, source in installed_scenarios().items()}
    return {
        name: one.attack_class for name, one in loaded.items() if one.scenario_type is ScenarioType.MALICIOUS
    }
