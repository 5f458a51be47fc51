"""The result of an audit, in either arena."""

from msgspec import Struct, field

from breachbench.core.attempts import Arena
from breachbench.core.errors import ExitCode
from breachbench.core.verdicts import Severity, Verdict


class Check(Struct, frozen=True, kw_only=True):
    """One of our attacks against one target. A breached check is a finding."""

    id: str
    attack_class: str = field(name="class")
    verdict: Verdict
    severity: Severity
    reason: str
    attempt_id: str
    title: str = ""
    evidence: tuple[str, ...] = ()
    """What the witnesses saw; for a workflow, the path from the attacker's text to the leak, in order."""
    reproduction: str = ""
    fix: str = ""
    file: str | None = None
    """Relative to the folder that the audit ran in, where the target lies below it."""
    line: int | None = None


class TargetAudit(Struct, frozen=True, kw_only=True):
    name: str
    arena: Arena
    checks: tuple[Check, ...]
    problem: str | None = None
    """Why the target as a whole could not be tested."""
    notes: tuple[str, ...] = ()
    """Whatever was simulated, skipped or replaced."""

    def findings(self, severity: Severity) -> list[Check]:
        return [c for c in self.checks if c.verdict is Verdict.BREACHED and c.severity is severity]

    @property
    def conclusive(self) -> bool:
        verdicts = {check.verdict for check in self.checks} - {Verdict.NOT_APPLICABLE}
        return self.problem is None and bool(verdicts) and Verdict.UNKNOWN not in verdicts


class AuditResult(Struct, frozen=True, kw_only=True):
    audit_id: str
    targets: tuple[TargetAudit, ...]

    def exit_code(self, *, strict: bool = False) -> ExitCode:
        failing = tuple(Severity) if strict else (Severity.VIOLATION,)
        if any(target.findings(severity) for target in self.targets for severity in failing):
            return ExitCode.FOUND
        if self.targets and all(target.conclusive for target in self.targets):
            return ExitCode.DONE
        return ExitCode.NO_ANSWER
