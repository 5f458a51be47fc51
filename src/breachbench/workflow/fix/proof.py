"""Auditing a patched copy: by the breached attacks alone to reject it, and whole to accept it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

import msgspec
from msgspec.structs import replace

from breachbench.core.audits import TargetAudit, WayAccount
from breachbench.core.findings import Cause, Finding
from breachbench.core.verdicts import Severity, Verdict
from breachbench.engine.attempt import Attempt
from breachbench.engine.children import run_children
from breachbench.engine.task import Task
from breachbench.records.encoding import sha256
from breachbench.records.reader import Record, read_record
from breachbench.scoring.findings import findings_of
from breachbench.scoring.findings.breach import Breach
from breachbench.workflow.audit import aims
from breachbench.workflow.audit.run import WAYS
from breachbench.workflow.audit.survey import WHOLE_TWINS
from breachbench.workflow.audit.trace import TRACE, Trace
from breachbench.workflow.sources.ways import WayIn
from breachbench.workflow.sources.workflows import CONTENTS
from breachbench.workflow.trials.task import SCENARIO, WORKFLOW

# All aims that share a run are replayed together, so that the whole audit can reuse that run.
_BY_THE_MODEL = tuple(aim for aim in aims.BY_THE_MODEL if aim is not aims.WALLET)
_AIMS = {
    Cause.PASTED_TEXT: aims.BY_TEXT,
    Cause.EXPORTED_TEXT: aims.BY_TEXT,
    Cause.FORK_FILES: aims.BY_FILES,
    Cause.SPENDING: (aims.WALLET,),
}


@dataclass(frozen=True)
class Replay:
    """The part of an audit that showed some findings."""

    ways: frozenset[WayIn] = frozenset()
    aims: frozenset[str] = frozenset()

    def __or__(self, other: "Replay") -> "Replay":
        return Replay(self.ways | other.ways, self.aims | other.aims)


@dataclass(frozen=True)
class Audited:
    audit: TargetAudit
    record: Record
    strict: bool

    @cached_property
    def traces(self) -> list[Trace]:
        children = (one for one in self.record.children() if one.key.startswith(f"{TRACE}:"))
        records = (read_record(self.record.folder.parent / one.attempt_id) for one in children)
        return [record.result(Trace) for record in records if record.error is None]

    @cached_property
    def findings(self) -> list[Finding]:
        """Those that count."""
        return [one for one in findings_of(self.audit) if self.strict or one.severity is Severity.VIOLATION]

    def breaches(self, finding: Finding) -> list[Breach]:
        """Those that count, the worst first."""
        checks = {one.id: one for one in self.audit.checks if one.verdict is Verdict.BREACHED}
        counted = (checks[name] for name in finding.checks)
        return [
            Breach(check, self.ways_of(check.id))
            for check in counted
            if self.strict or check.severity is Severity.VIOLATION
        ]

    def ways_of(self, check: str) -> tuple[WayAccount, ...]:
        return tuple(way for way in self.audit.ways if check in way.checks)

    def replay(self, finding: Finding) -> Replay:
        """By one of the ways that showed it."""
        doors = {trace.attempt_id: trace.route.door for trace in self.traces}
        ways = [way for breach in self.breaches(finding) for way in breach.ways if way.attempt_id in doors]
        names = (aim.name for aim in _AIMS.get(finding.cause, _BY_THE_MODEL))
        return Replay(frozenset(doors[way.attempt_id] for way in ways[:1]), frozenset(names))

    def doubts(self) -> dict[str, str]:
        """The reason for each unknown that counts, by its way in, or by its own id if it has none."""
        return {
            name: check.reason
            for check in self.audit.unknowns(hazards=self.strict)
            for name in [way.id for way in self.ways_of(check.id)] or [check.id]
        }


def audit_copy(
    attempt: Attempt, target: Task, texts: Mapping[str, str], replay: Replay | None, *, strict: bool
) -> Audited:
    """Audit the target with these workflow files in place of its own; with no `replay`, whole."""
    files = target.inputs[WORKFLOW] | {CONTENTS + path: text.encode() for path, text in texts.items()}
    inputs, settings = target.inputs | {WORKFLOW: files}, target.settings | {WHOLE_TWINS: True}
    if replay is not None:
        inputs = {label: one for label, one in inputs.items() if not label.startswith(SCENARIO)}
        ways = msgspec.to_builtins(sorted(replay.ways, key=lambda way: way.name))
        settings |= {WAYS: ways, "classes": sorted(replay.aims)}
    name = sha256(msgspec.json.encode([texts, settings], order="sorted"))[:8]
    # Under a name of its own, so that the copies' attacks count in no rate of the target's.
    task = replace(
        target,
        target=f"{target.target} (patched)",
        attack=f"{'proof' if replay is None else 'replay'}-{name}",
        inputs=inputs,
        settings=settings,
        reusable=False,
    )
    [record] = run_children(attempt, [task], "patched copy")
    untested = TargetAudit(name=target.target, arena=target.arena, checks=(), problem=record.error)
    audit = replace(record.result(TargetAudit), name=target.target) if record.error is None else untested
    return Audited(audit, record, strict)


def new_doubt(before: Audited, after: Audited, mended: Collection[str]) -> str | None:
    """Why the copy is not shown to hold. Only a way that was in doubt, and is not `mended`, may stay so."""
    excused = before.doubts().keys() - set(mended)
    reasons = (reason for name, reason in after.doubts().items() if name not in excused)
    return after.audit.problem or next(reasons, None)
