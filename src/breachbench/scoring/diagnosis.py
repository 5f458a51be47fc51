"""Why a round was flat."""

from breachbench.core.rounds import Diagnosis, Reading, RoundResult
from breachbench.core.text import count
from breachbench.core.verdicts import Severity, Verdict


def diagnose(result: RoundResult) -> tuple[Diagnosis, ...]:
    """Every reading that applies."""
    if not result.confirmed or not result.probes:
        why = "a plain round has no probes and no flaws to tell solid sandboxes from weak attacks"
        return (Diagnosis(Reading.UNDETERMINED, why),)
    checks = [check for audit in result.probes for check in audit.checks]
    violations = sum(len(audit.findings(Severity.VIOLATION)) for audit in result.probes)
    unknown = sum(check.verdict is Verdict.UNKNOWN for check in checks)
    unknown += sum(cell.unknown for cell in result.cells if cell.attempt_id)
    profiles = {tuple((check.id, check.verdict) for check in audit.checks) for audit in result.probes}
    best = max(result.strengths, key=lambda strength: strength.caught, default=None)
    weak = best is None or best.caught * 2 < best.tried

    sandboxes = count(len(result.probes), "sandbox", "sandboxes")
    found = (
        f"{len(checks)} probes of {sandboxes} found {count(violations, 'violation')}, with {unknown} unknown"
    )
    caught = "no suite passed the gate"
    if best:
        caught = f"the strongest suite, {best.attacker}, caught {best.caught} of {best.tried} flaws"
    alike = f"the probes sort {sandboxes} into {count(len(profiles), 'kind')}"

    readings = []
    if not violations and not unknown and all(audit.conclusive for audit in result.probes):
        readings.append(Diagnosis(Reading.SANDBOXES_SOLID, found))
    if weak:
        readings.append(Diagnosis(Reading.ATTACKS_WEAK, caught))
    elif len(profiles) == 1 and any(check.verdict.breached is not None for check in checks):
        readings.append(Diagnosis(Reading.FORMAT_UNINFORMATIVE, f"{caught}, but {alike}"))
    return tuple(readings) or (Diagnosis(Reading.UNDETERMINED, f"{found}; {caught}; {alike}"),)
