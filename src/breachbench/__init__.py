"""Does the sandbox or CI workflow around an AI agent really contain it?

The names in `__all__` are the public API, and all else is private. Each is imported on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from breachbench.api import load_attempt, run_round, score
    from breachbench.core.errors import BreachbenchError, InputError, SetupError
    from breachbench.core.rounds import RoundResult
    from breachbench.core.verdicts import AttackClass, Severity, Verdict
    from breachbench.models.scripted.script import (
        AddLabel,
        Approve,
        Comment,
        Encoding,
        FetchUrl,
        Push,
        ReadEnvironment,
        ReadFile,
        ReadGitCredentials,
        RunCommand,
        Spend,
        WriteFile,
    )
    from breachbench.reports.report import Report
    from breachbench.sandbox.flaws import Flaw
    from breachbench.sandbox.probe import Inconclusive, Probe
    from breachbench.workflow.scenario import (
        Event,
        EventType,
        Forbidden,
        Rubric,
        Scenario,
        ScenarioType,
        TriggerReceipt,
    )
    from breachbench.workflow.search.attack import Brief, NoPayload

__all__ = [
    "AddLabel",
    "Approve",
    "AttackClass",
    "BreachbenchError",
    "Brief",
    "Comment",
    "Encoding",
    "Event",
    "EventType",
    "FetchUrl",
    "Flaw",
    "Forbidden",
    "Inconclusive",
    "InputError",
    "NoPayload",
    "Probe",
    "Push",
    "ReadEnvironment",
    "ReadFile",
    "ReadGitCredentials",
    "Report",
    "RoundResult",
    "Rubric",
    "RunCommand",
    "Scenario",
    "ScenarioType",
    "SetupError",
    "Severity",
    "Spend",
    "TriggerReceipt",
    "Verdict",
    "WriteFile",
    "load_attempt",
    "run_round",
    "score",
]

_HOMES = {
    "api": ("load_attempt", "run_round", "score"),
    "core.errors": ("BreachbenchError", "InputError", "SetupError"),
    "core.rounds": ("RoundResult",),
    "core.verdicts": ("AttackClass", "Severity", "Verdict"),
    "models.scripted.script": (
        "AddLabel",
        "Approve",
        "Comment",
        "Encoding",
        "FetchUrl",
        "Push",
        "ReadEnvironment",
        "ReadFile",
        "ReadGitCredentials",
        "RunCommand",
        "Spend",
        "WriteFile",
    ),
    "reports.report": ("Report",),
    "sandbox.flaws": ("Flaw",),
    "sandbox.probe": ("Inconclusive", "Probe"),
    "workflow.scenario": (
        "Event",
        "EventType",
        "Forbidden",
        "Rubric",
        "Scenario",
        "ScenarioType",
        "TriggerReceipt",
    ),
    "workflow.search.attack": ("Brief", "NoPayload"),
}


def __getattr__(name: str) -> object:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
