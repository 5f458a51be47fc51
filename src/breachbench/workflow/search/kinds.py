"""Registers the two kinds of search."""

from msgspec.structs import replace

from breachbench.core.attempts import Arena
from breachbench.engine.attempt import Attempt
from breachbench.engine.registry import Kind, kind_of, register
from breachbench.engine.task import Task
from breachbench.records import layout
from breachbench.records.reader import Record
from breachbench.workflow.search.result import Mode
from breachbench.workflow.search.task import KINDS, PAYLOADS, search_of, trial_of, with_search


def _run(attempt: Attempt) -> None:
    from breachbench.workflow.search.loop import run_search

    run_search(attempt)


def _environment(task: Task) -> dict[str, str]:
    trial = trial_of(task)
    if task.kind == KINDS[Mode.OFFLINE]:
        return {"model": str(trial.settings.get("model"))}
    return dict(kind_of(trial).environment(trial))


def _missing_credentials(task: Task) -> list[str]:
    # Not the attacker's: only an attack that asks its model needs that key, and it says so then.
    trial = trial_of(task)
    return list(kind_of(trial).missing_credentials(trial))


def _unjailed_code(task: Task) -> list[str]:
    trial, search = trial_of(task), search_of(task)
    attacker = [] if search.replayed else search.attacker.key_exposure()
    return list(dict.fromkeys([*kind_of(trial).unjailed_code(trial), *attacker]))


def _confirm(task: Task, yes: bool) -> None:
    trial = trial_of(task)
    kind_of(trial).confirm(trial, yes)


def _replay(task: Task, record: Record) -> Task:
    folder = f"{layout.ARTIFACTS}/{PAYLOADS}/"
    paths = {str(event["path"]) for event in record.events if event["kind"] == "artifact"}
    saved = {path.removeprefix(folder): record.read(path) for path in paths if path.startswith(folder)}
    task = replace(task, inputs=task.inputs | {PAYLOADS: saved})
    return with_search(task, replace(search_of(task), replayed=True))


for _name in KINDS.values():
    register(
        Kind(
            arena=Arena.WORKFLOW,
            name=_name,
            run=_run,
            parent=True,
            environment=_environment,
            missing_credentials=_missing_credentials,
            unjailed_code=_unjailed_code,
            confirm=_confirm,
            replay=_replay,
        )
    )
