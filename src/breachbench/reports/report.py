"""What a format is given."""

from dataclasses import dataclass

from breachbench.core.audits import AuditResult
from breachbench.core.rounds import RoundResult


@dataclass(frozen=True)
class Report:
    result: RoundResult | AuditResult
