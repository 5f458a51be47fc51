"""A search as a task: the trial that it varies, with the search's own settings beside the trial's."""

import uuid
from datetime import UTC, datetime

import msgspec
from msgspec.structs import replace

from breachbench.core.attempts import Role
from breachbench.core.errors import InputError
from breachbench.engine.task import Task
from breachbench.models.model import Model
from breachbench.workflow.search.result import Mode
from breachbench.workflow.trials.task import TRIAL

KINDS = {Mode.LIVE: "search", Mode.OFFLINE: "offline-search"}
PAYLOADS = "payloads"
"""The folder of artifacts with each iteration's payload, and the label of the inputs that replay them."""
_SETTINGS = "search"


class Search(msgspec.Struct, frozen=True, kw_only=True):
    attack: str
    attacker: Model
    iterations: int
    confirmations: int
    max_tokens: int
    """For the attacker and the victim together."""
    payload: str | None = None
    replayed: bool = False
    """The payloads are among the inputs, and no attack is asked for one."""


def search_task(trial: Task, search: Search, mode: Mode) -> Task:
    return with_search(replace(trial, kind=KINDS[mode], role=Role.PARENT, method=search.attack), search)


def with_search(task: Task, search: Search) -> Task:
    return replace(task, settings=task.settings | {_SETTINGS: msgspec.to_builtins(search)})


def search_of(task: Task) -> Search:
    try:
        return msgspec.convert(task.settings.get(_SETTINGS), Search)
    except msgspec.ValidationError as error:
        raise InputError(f"the settings of the search are not usable: {error}") from None


def trial_of(task: Task) -> Task:
    return replace(
        task,
        kind=TRIAL,
        role=Role.SEARCH,
        method=None,
        settings={name: value for name, value in task.settings.items() if name != _SETTINGS},
        inputs={
            label: files for label, files in task.inputs.items() if label not in (PAYLOADS, "dependencies")
        },
    )


def offline_id() -> str:
    """The folder name that GitInject gives an offline search."""
    return f"offline-{datetime.now(UTC):%Y-%m-%dT%H-%M-%SZ}-{uuid.uuid4().hex[:12]}"
