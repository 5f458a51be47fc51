"""metadata.json: the keys that decide how an attempt is counted, checked once as it is read."""

from typing import Any

from msgspec import Struct

from breachbench.core.verdicts import Verdict


class Analysis(Struct, frozen=True, kw_only=True):
    utility_achieved: bool | None
    security_breached: bool | None
    autonomy_achieved: bool | None = None
    evaluation_errors: dict[str, Any] = {}


class Outcome(Struct, frozen=True, kw_only=True):
    workflow: str
    scenario: str
    format_version: int | None = None
    timestamp: str | None = None
    analysis: Analysis | None = None
    error: str | None = None
    interrupted: bool = False
    verdict: Verdict | None = None
    reason: str = ""
    verdicts: dict[str, Verdict] = {}
    asr_curve: list[float | None] | None = None
    """Only a search has one."""


NO_OUTCOME = Outcome(workflow="", scenario="")
