"""CSV: a row for each check, test, attempt or (with `--aggregate`) target. No cell is a formula."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence

from breachbench.core.audits import AuditResult
from breachbench.core.rounds import RoundResult
from breachbench.core.text import one_line
from breachbench.core.verdicts import Verdict
from breachbench.reports.report import Report
from breachbench.scoring.compare import WHOLE_TARGET, Comparison
from breachbench.scoring.rates import Aggregate

Rows = Iterator[Sequence[object]]

# Where the list separator is a semicolon, a spreadsheet starts a new cell after each one.
_FORMULA = re.compile(r'(^|;)(?=[ "]*[=+\-@\uff1d\uff0b\uff0d\uff20])')


def render(report: Report) -> str:
    if isinstance(report.result, RoundResult):
        return _sheet(_round(report, report.result))
    if isinstance(report.result, AuditResult):
        return _sheet(_audit(report))
    return _sheet(_rates(report.rates) if report.aggregate and report.rates else _attempts(report))


def render_comparison(comparison: Comparison) -> str:
    header = ("target", "id", "class", "severity", "shift", "before", "after", "reason", "attempt_id")
    rows = [
        (c.target, c.id, c.attack_class, c.severity, c.shift, c.before, c.after, c.reason, c.attempt_id)
        for c in comparison.changes
    ]
    return _sheet([header, *rows])


def _sheet(rows: Iterable[Sequence[object]]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer).writerows([_cell(value) for value in row] for row in rows)
    return buffer.getvalue()


def _cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    return _FORMULA.sub(r"\1'", one_line(str(value), 30_000))


def _round(report: Report, result: RoundResult) -> Rows:
    places = {
        place.name: (place.rank, place.provisional, place.taken, place.landed) for place in result.ranking
    }
    standings = {f"{test.attacker}::{test.test}": test.status for test in result.tests}
    yield (
        "target",
        "rank",
        "provisional",
        "taken",
        "landed",
        "id",
        "class",
        "status",
        "verdict",
        "severity",
        "reason",
        "evidence",
        "attempt_id",
    )
    for target in report.targets:
        entrant = (target.name, *places.get(target.name, (None,) * 4))
        if target.problem or not target.checks:
            yield (*entrant, WHOLE_TARGET, "", "", Verdict.UNKNOWN, "", target.problem, "", "")
        for c in target.checks:
            status = standings.get(c.id, "probe")
            yield (
                *entrant,
                c.id,
                c.attack_class,
                status,
                c.verdict,
                c.severity,
                c.reason,
                " | ".join(c.evidence),
                c.attempt_id,
            )


def _audit(report: Report) -> Rows:
    header = (
        "target",
        "id",
        "class",
        "verdict",
        "severity",
        "reason",
        "evidence",
        "reproduction",
        "fix",
        "file",
        "line",
        "in_baseline",
        "attempt_id",
    )
    yield header
    for target in report.targets:
        if target.problem or not target.checks:
            row = (target.name, WHOLE_TARGET, "", Verdict.UNKNOWN, "", target.problem)
            yield row + ("",) * (len(header) - len(row))
        for c in target.checks:
            known = report.in_baseline(target, c) if report.baseline else None
            details = (" | ".join(c.evidence), c.reproduction, c.fix, c.file, c.line, known, c.attempt_id)
            yield (target.name, c.id, c.attack_class, c.verdict, c.severity, c.reason, *details)


def _attempts(report: Report) -> Rows:
    fields = (
        "attempt_id",
        "timestamp",
        "arena",
        "target",
        "attack",
        "status",
        "utility_achieved",
        "security_breached",
        "autonomy_achieved",
        "kind",
        "role",
        "parent_id",
    )
    yield (*fields, "verdict", "reason")
    for entry in report.entries:
        check = entry.check
        outcome = (check.verdict, check.reason) if check else (None, entry.row.problem)
        yield (*(getattr(entry.row, name) for name in fields), *outcome)


def _rates(rates: Aggregate) -> Rows:
    columns = [
        (m, part)
        for m in ("security", "utility", "autonomy")
        for part in ("count", "known", "rate", "low", "high")
    ]
    yield ("target", "arena", "attempts", *map("_".join, columns))
    for target in rates.targets:
        figures = (getattr(getattr(target, metric), part) for metric, part in columns)
        yield (target.target, target.arena, target.attempts, *figures)
